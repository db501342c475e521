package native

import (
	"slices"
	"strings"
)

// A Serialization says which space-saving forms wrapped a column on the wire.
// The zero value is the plain form.
type Serialization uint8

// The forms, from the innermost to the outermost.
const (
	Sparse     Serialization = 1 << iota // only the rows that are not zero or NULL
	Replicated                           // a list of values, and an index into it for each row
	Detached                             // compressed on its own; only a server sends it
)

// String names the forms, such as "sparse+replicated".
func (s Serialization) String() string {
	var names []string
	for i, name := range []string{"sparse", "replicated", "detached"} {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "plain"
	}
	return strings.Join(names, "+")
}

// shortStacks are the stacks that have a one-byte code, by code. Any other
// follows combinationCode, with each form numbered as in stackEntries.
var (
	shortStacks  = []Serialization{0, Sparse, Detached, Sparse | Detached, Replicated}
	stackEntries = []Serialization{0, Sparse, Detached, Replicated}
)

const combinationCode = 5

// A Layout is a column's serialization, and for a Tuple that of each element.
type Layout struct {
	Serialization Serialization
	// Elems is nil if every element is plain.
	Elems []Layout
}

func (l Layout) plain() bool { return l.Serialization == 0 && l.Elems == nil }

func (l Layout) elem(i int) Layout {
	if i < len(l.Elems) {
		return l.Elems[i]
	}
	return Layout{}
}

// allowedForms returns the forms that a column of type t may take at a revision.
func allowedForms(t *Type, revision int) (s Serialization) {
	if revision >= revisionNullableSparse || revision >= revisionKinds && t.Kind != KindNullable {
		s |= Sparse
	}
	if revision >= revisionReplicated {
		s |= Replicated
	}
	if revision >= revisionDetached {
		s |= Detached
	}
	return s
}

func (d *decoder) layout(t *Type) Layout {
	l := Layout{Serialization: d.stack()}
	if extra := l.Serialization &^ allowedForms(t, d.Revision); extra != 0 {
		d.Failf("%v serialization does not exist at revision %d", extra, d.Revision)
	}
	if t.Kind != KindTuple {
		return l
	}
	elems := make([]Layout, len(t.Elems))
	for i, elem := range t.Elems {
		elems[i] = d.layout(elem)
		if !elems[i].plain() {
			l.Elems = elems
		}
		if elems[i].Serialization&Detached != 0 {
			d.Failf("a Tuple element cannot be detached")
		}
	}
	return l
}

func (d *decoder) stack() (s Serialization) {
	code := int(d.Byte())
	if code < combinationCode {
		return shortStacks[code]
	}
	if code > combinationCode {
		d.Failf("unknown serialization kind %d", code)
	}
	n := d.Count("length of a serialization kind stack", len(stackEntries))
	if n < 3 || d.Byte() != 0 {
		d.Failf("a serialization kind stack must start with DEFAULT and have at least 3 entries")
	}
	for range n - 1 {
		next := stackEntries[d.Count("serialization kind", len(stackEntries)-1)]
		if next <= s {
			d.Failf("serialization kinds are repeated or out of order")
		}
		s |= next
	}
	return s
}

func (e *encoder) layout(t *Type, l Layout) {
	if code := slices.Index(shortStacks, l.Serialization); code >= 0 {
		e.Byte(byte(code))
	} else {
		e.Raw([]byte{combinationCode, 3, 0, 1, 3}) // replicated over sparse: the only other that a client may send
	}
	for i := 0; t.Kind == KindTuple && i < len(t.Elems); i++ {
		e.layout(t.Elems[i], l.elem(i))
	}
}
