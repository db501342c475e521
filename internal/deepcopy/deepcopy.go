// Package deepcopy detaches a row from the memory that its owner may reuse.
//
// Slices, maps and pointers are copied, in unexported fields too. What stands
// for something live, such as a connection, a channel or a function, is kept.
package deepcopy

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A Copier copies rows of type T. It is not for concurrent use.
type Copier[T any] struct {
	copier
	rowType *mem.Type
	row     step
	encoded []encodedField
}

// A step replaces what value i shares with a copy. Types that share nothing have none.
type step func(values mem.Cursor, i int)

type copier struct {
	steps map[stepKey]*step
	slabs map[*mem.Type]*slab

	// These are for the current row.
	kept   bool
	depth  int
	copies map[reference]mem.Cursor
}

type stepKey struct {
	goType reflect.Type
	// column says that the value is stored, and does not merely ride along.
	column bool
}

// New returns a Copier for rows that are also encoded into blocks with this header.
func New[T any](header *native.Block) *Copier[T] {
	c := &Copier[T]{rowType: mem.TypeFor[T]()}
	c.steps = map[stepKey]*step{}
	c.slabs = map[*mem.Type]*slab{}
	c.copies = map[reference]mem.Cursor{}
	if g := reflect.TypeFor[T](); gotype.IsRecord(g) {
		c.encoded = encodedFields(g, header)
		c.row = c.recordStep(c.rowType, c.encoded)
	} else {
		c.row = c.stepFor(g, true)
	}
	return c
}

// Detach gives *row copies of all that it shares, or leaves that to [Copier.Restore].
// It returns false if the value of some column may still change: an iterator, for example.
func (c *Copier[T]) Detach(row *T) bool { return c.row == nil || c.detach(row) }

func (c *Copier[T]) detach(row *T) bool {
	c.kept = false
	c.row(mem.One(c.rowType, row), 0)
	if len(c.copies) > 0 {
		c.copies = map[reference]mem.Cursor{}
	}
	return !c.kept
}

// Release starts new memory, so that later copies do not keep earlier ones alive.
func (c *Copier[T]) Release() {
	for _, s := range c.slabs {
		*s = slab{t: s.t}
	}
}

// A slab hands out values from allocations that double, up to slabBytes.
type slab struct {
	t    *mem.Type
	all  mem.Cursor
	used int
}

const slabBytes = 32 << 10

func (c *copier) slabFor(t *mem.Type) *slab {
	if c.slabs[t] == nil {
		c.slabs[t] = &slab{t: t}
	}
	return c.slabs[t]
}

func (s *slab) take(n int) mem.Cursor {
	if n > s.all.Len()-s.used {
		most := slabBytes / max(s.t.Size(), 1)
		if n > most/4 {
			return s.t.New(n)
		}
		s.all = s.t.New(min(2*s.all.Len()+4*n, most))
		s.used = 0
	}
	s.used += n
	return s.all.Range(s.used-n, s.used)
}

// A reference is a pointer, slice or map, by what it refers to.
type reference struct {
	t       *mem.Type
	address uintptr
	length  int
}

// trackDepth is the nesting from which a value is suspected of containing itself.
const trackDepth = 8

// follow returns the step of a pointer or a slice. The function replace gives
// it new memory with the same contents, which inner, if not nil, then detaches.
//
// It ends on a cycle. Until a row turns out to be deep, that costs only a counter.
func (c *copier) follow(t *mem.Type, replace func(values mem.Cursor, i int) mem.Cursor, inner step) step {
	return func(values mem.Cursor, i int) {
		if values.IsNil(i) {
			return
		}
		if inner == nil {
			replace(values, i)
			return
		}
		key, seen := c.lookUp(t, values, i)
		if seen {
			return
		}
		contents := replace(values, i)
		c.remember(key, values, i)
		c.depth++
		for j := range contents.Len() {
			inner(contents, j)
		}
		c.depth--
	}
}

// lookUp sets value i to its copy, if there is one. The key is zero while the row is shallow.
func (c *copier) lookUp(t *mem.Type, values mem.Cursor, i int) (key reference, seen bool) {
	if c.depth < trackDepth && len(c.copies) == 0 {
		return key, false
	}
	key = referenceOf(t, values.Value(i))
	copied, seen := c.copies[key]
	if seen {
		values.Set(i, copied, 0)
	}
	return key, seen
}

// remember makes value i the copy of what key stands for.
func (c *copier) remember(key reference, values mem.Cursor, i int) {
	if key.t == nil {
		return
	}
	copied := key.t.New(1)
	copied.Set(0, values, i)
	c.copies[key] = copied
}

func referenceOf(t *mem.Type, v reflect.Value) reference {
	key := reference{t: t, address: v.Pointer()}
	if v.Kind() == reflect.Slice {
		key.length = v.Len()
	}
	return key
}
