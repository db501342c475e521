package convert

import (
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/jsontext"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A jsonNode is what has been learnt about one place in the documents of a
// column. Rows mostly have the keys of the row before, and asking a map for
// those costs far less than ranging over it, spelling out paths and sorting them.
type jsonNode struct {
	key, path string
	typed     int // the index among the typed paths, or -1
	skipped   bool
	index     uint32 // of path in the column, when last seen
	encoder   AnyEncoder

	children map[string]*jsonNode
	last     []*jsonNode // the members of the last object here, in order
}

// A jsonShape is the tree of nodes for one JSON type.
type jsonShape struct {
	root        jsonNode
	bytes       int
	encoder     *jsonEncoder
	escapedDots bool
	// hasDots says that some key has a dot, so that its path depends on a setting.
	hasDots bool
}

// shapeFor starts afresh once a shape has grown large, as it does if keys never repeat.
func (s *State) shapeFor(e *jsonEncoder) *jsonShape {
	const maxBytes = 4 << 20
	shape := s.jsonShapes.at(e)
	if shape.bytes > maxBytes {
		delete(s.jsonShapes, e)
		shape = s.jsonShapes.at(e)
	}
	shape.encoder = e
	shape.escapedDots = s.printer.EscapedDots
	return shape
}

// A jsonMember is a value and its place.
type jsonMember struct {
	*jsonNode
	value any
}

func byPath(a, b jsonMember) int { return strings.Compare(a.path, b.path) }

// members returns those of an object that stands at node, in order, in the memory of out, which is empty.
func (shape *jsonShape) members(out []jsonMember, node *jsonNode, object any) []jsonMember {
	parsed, ok := object.(*jsontext.Object)
	if !ok {
		return shape.mapMembers(out, node, object.(map[string]any))
	}
	for _, m := range parsed.Members {
		out = append(out, jsonMember{shape.child(node, m.Key), m.Value})
	}
	slices.SortStableFunc(out, byPath)
	// Of equal keys the last counts, as in encoding/json.
	kept := out[:0]
	for i, m := range out {
		if i+1 == len(out) || m.jsonNode != out[i+1].jsonNode {
			kept = append(kept, m)
		}
	}
	return kept
}

func (shape *jsonShape) mapMembers(out []jsonMember, node *jsonNode, object map[string]any) []jsonMember {
	for i := 0; i < len(object) && len(object) == len(node.last); i++ {
		value, found := object[node.last[i].key]
		if !found {
			break
		}
		out = append(out, jsonMember{node.last[i], value})
	}
	if len(out) == len(object) {
		return out
	}
	out = out[:0]
	for key, value := range object {
		out = append(out, jsonMember{shape.child(node, key), value})
	}
	slices.SortFunc(out, byPath)
	node.last = node.last[:0]
	for _, m := range out {
		node.last = append(node.last, m.jsonNode)
	}
	return out
}

func (shape *jsonShape) child(parent *jsonNode, key string) *jsonNode {
	const nodeBytes = 200
	if node := parent.children[key]; node != nil {
		return node
	}
	// The copy keeps a key from holding on to a whole document.
	node := &jsonNode{key: strings.Clone(key), typed: -1}
	node.path = node.key
	if shape.escapedDots {
		node.path = jsontext.EscapeDots(node.key)
	}
	if parent != &shape.root {
		node.path = parent.path + "." + node.path
	}
	if i, typed := slices.BinarySearch(shape.encoder.t.Names, node.path); typed {
		node.typed = i
	} else {
		node.skipped = shape.encoder.skips(node.path)
	}
	if parent.children == nil {
		parent.children = map[string]*jsonNode{}
	}
	parent.children[node.key] = node
	shape.bytes += nodeBytes + len(node.key) + len(node.path)
	shape.hasDots = shape.hasDots || strings.Contains(key, ".")
	return node
}

func (n *jsonNode) indexIn(c *native.JSONColumn) uint32 {
	if int(n.index) >= len(c.Names) || c.Names[n.index] != n.path {
		n.index = c.PathIndex(mem.StringBytes(n.path))
		n.path = c.Names[n.index] // which makes the next comparison one of pointers
	}
	return n.index
}
