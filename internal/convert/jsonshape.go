package convert

import (
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/wire"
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
	recent    recentEncoder

	children map[string]*jsonNode
	last     []*jsonNode // the members of the last object here, in order
}

// A jsonShape is the tree of nodes for one type.
type jsonShape struct {
	root  jsonNode
	nodes int
}

// maxJSONNodes bounds a shape whose keys never repeat.
const maxJSONNodes = 1 << 14

func (s *state) shapeFor(w *jsonWriter) *jsonShape {
	shape := s.shapes[w]
	if shape == nil || shape.nodes > maxJSONNodes {
		if shape = new(jsonShape); s.shapes == nil {
			s.shapes = map[*jsonWriter]*jsonShape{}
		}
		s.shapes[w] = shape
	}
	return shape
}

// A jsonMember is a value and its place.
type jsonMember struct {
	*jsonNode
	value any
}

func byPath(a, b jsonMember) int { return strings.Compare(a.path, b.path) }

// members returns those of an object that stands at node, in order, in the memory of out, which is empty.
func (shape *jsonShape) members(out []jsonMember, w *jsonWriter, node *jsonNode, object any) []jsonMember {
	text, isText := object.(*textField)
	if !isText {
		return shape.mapMembers(out, w, node, object.(map[string]any))
	}
	for f := text.next; f != nil; f = f.next {
		out = append(out, jsonMember{shape.child(w, node, f.key), f.value})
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

func (shape *jsonShape) mapMembers(out []jsonMember, w *jsonWriter, node *jsonNode, object map[string]any) []jsonMember {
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
		out = append(out, jsonMember{shape.child(w, node, key), value})
	}
	slices.SortFunc(out, byPath)
	node.last = node.last[:0]
	for _, m := range out {
		node.last = append(node.last, m.jsonNode)
	}
	return out
}

func (shape *jsonShape) child(w *jsonWriter, parent *jsonNode, key string) *jsonNode {
	if node := parent.children[key]; node != nil {
		return node
	}
	// The copy keeps a key from holding on to a whole document.
	node := &jsonNode{path: strings.Clone(key), typed: -1}
	if parent != &shape.root {
		node.path = parent.path + "." + key
	}
	if i, typed := slices.BinarySearch(w.t.Names, node.path); typed {
		node.typed = i
	}
	if node.key, node.skipped = node.path[len(node.path)-len(key):], node.typed < 0 && w.skips(node.path); parent.children == nil {
		parent.children = map[string]*jsonNode{}
	}
	parent.children[node.key] = node
	shape.nodes++
	return node
}

func (n *jsonNode) indexIn(c *native.JSONColumn) uint32 {
	if int(n.index) >= len(c.Names) || c.Names[n.index] != n.path {
		n.index = c.PathIndex(wire.StringBytes(n.path))
		n.path = c.Names[n.index] // which makes the next comparison one of pointers
	}
	return n.index
}
