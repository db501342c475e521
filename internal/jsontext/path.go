package jsontext

import (
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A Path is what has been learnt about one place in the documents of a
// column. Rows mostly have the keys of the row before, and asking a map for
// those costs far less than ranging over it, spelling out paths and sorting them.
type Path[E any] struct {
	Name string
	// Typed is the index among the typed paths, or -1.
	Typed int
	// Memo is the user's.
	Memo E

	key     string
	skipped bool
	index   uint32 // of Name in the column, when last seen

	children map[string]*Path[E]
	last     []*Path[E] // the members of the last object here, in order
}

// members returns those of an object that stands at node, in order, in the memory of out, which is empty.
func (f *Flattener[E]) members(out []Entry[E], node *Path[E], object any) []Entry[E] {
	parsed, ok := object.(*Object)
	if !ok {
		return f.mapMembers(out, node, object.(map[string]any))
	}
	for _, m := range parsed.Members {
		out = append(out, Entry[E]{f.child(node, m.Key), m.Value})
	}
	slices.SortStableFunc(out, byPath)
	// Of equal keys the last counts, as in encoding/json.
	kept := out[:0]
	for i, m := range out {
		if i+1 == len(out) || m.Path != out[i+1].Path {
			kept = append(kept, m)
		}
	}
	return kept
}

func (f *Flattener[E]) mapMembers(out []Entry[E], node *Path[E], object map[string]any) []Entry[E] {
	for i := 0; i < len(object) && len(object) == len(node.last); i++ {
		value, found := object[node.last[i].key]
		if !found {
			break
		}
		out = append(out, Entry[E]{node.last[i], value})
	}
	if len(out) == len(object) {
		return out
	}
	out = out[:0]
	for key, value := range object {
		out = append(out, Entry[E]{f.child(node, key), value})
	}
	slices.SortFunc(out, byPath)
	node.last = node.last[:0]
	for _, m := range out {
		node.last = append(node.last, m.Path)
	}
	return out
}

func (f *Flattener[E]) child(parent *Path[E], key string) *Path[E] {
	const nodeBytes = 200
	if node := parent.children[key]; node != nil {
		return node
	}
	// The copy keeps a key from holding on to a whole document.
	node := &Path[E]{key: strings.Clone(key), Typed: -1}
	node.Name = node.key
	if f.escapedDots {
		node.Name = EscapeDots(node.key)
	}
	if parent != &f.root {
		node.Name = parent.Name + "." + node.Name
	}
	if i, typed := slices.BinarySearch(f.schema.t.Names, node.Name); typed {
		node.Typed = i
	} else {
		node.skipped = f.schema.skips(node.Name)
	}
	if parent.children == nil {
		parent.children = map[string]*Path[E]{}
	}
	parent.children[node.key] = node
	f.bytes += nodeBytes + len(node.key) + len(node.Name)
	f.SawDots = f.SawDots || strings.Contains(key, ".")
	return node
}

// IndexIn returns the path's index in c.Names, where it adds it if need be.
func (n *Path[E]) IndexIn(c *native.JSONColumn) uint32 {
	if int(n.index) >= len(c.Names) || c.Names[n.index] != n.Name {
		n.index = c.PathIndex(mem.StringBytes(n.Name))
		n.Name = c.Names[n.index] // which makes the next comparison one of pointers
	}
	return n.index
}
