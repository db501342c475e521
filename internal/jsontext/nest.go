package jsontext

import (
	"strings"

	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// A Nester builds objects from dotted paths.
type Nester struct {
	// EscapedDots says that the paths' keys have their own dots escaped.
	EscapedDots bool

	// open has the root, and then the objects that the last path lay in.
	open []openObject
	last string
}

type openObject struct {
	members map[string]any
	prefix  int // the length of the path that leads here
}

// Start begins an object with room for about size members, and returns it.
func (n *Nester) Start(size int) map[string]any {
	root := make(map[string]any, size)
	n.open = append(n.open[:0], openObject{members: root})
	return root
}

// Set adds a value to the object. Paths must come in order.
func (n *Nester) Set(path string, value any) {
	for !strings.HasPrefix(path, n.last[:n.open[len(n.open)-1].prefix]) {
		n.open = n.open[:len(n.open)-1]
	}
	n.last = path
	parent := n.open[len(n.open)-1]
	for len(n.open) <= native.DefaultMaxDepth {
		part, _, dotted := strings.Cut(path[parent.prefix:], ".")
		if !dotted {
			break
		}
		// If a has a value of its own, a.b stays a dotted key beside it.
		key := n.key(part)
		if _, taken := parent.members[key]; taken {
			break
		}
		child := openObject{map[string]any{}, parent.prefix + len(part) + 1}
		parent.members[key] = child.members
		parent = child
		n.open = append(n.open, child)
	}
	parent.members[n.key(path[parent.prefix:])] = value
}

func (n *Nester) key(part string) string {
	if n.EscapedDots {
		return valuetext.UnescapeKey(part)
	}
	return part
}

// EscapeDots returns a key as a part of a path, with the setting json_type_escape_dots_in_keys.
func EscapeDots(key string) string { return strings.ReplaceAll(key, ".", "%2E") }
