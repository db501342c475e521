package native

import (
	"errors"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/lookup"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/vector"
)

// A JSONColumn holds objects as flat, dotted paths and their values. A row has
// every typed path, and any number of other entries, which are never NULL.
type JSONColumn struct {
	typed
	// Typed has a column for each path that the type declares.
	Typed []Column
	// Offsets divides Paths and Values into rows.
	Offsets Offsets
	// Paths has each entry's index in Names. Within a row, the names rise.
	Paths []uint32
	Names []string
	// Values is a Dynamic column of the entries' values.
	Values *VariantColumn
	// Text has the rows instead, as JSON text, if they were sent that way.
	Text *StringColumn

	flattened bool
	prefix    jsonPrefix
	byName    lookup.Table
	used      vector.HighWater // of Paths
}

func newJSONColumn(t *Type) *JSONColumn {
	return &JSONColumn{
		typed:  typed{t},
		Typed:  newColumns(t.Elems),
		Values: &VariantColumn{typed: typed{t.entry}},
		Text:   &StringColumn{typed: typed{plainTypes["string"]}},
	}
}

// Path returns the name of an entry.
func (c *JSONColumn) Path(entry int) string { return c.Names[c.Paths[entry]] }

// PathIndex returns the index of path in Names, where it adds it if need be.
func (c *JSONColumn) PathIndex(path []byte) uint32 {
	index, ok := c.byName.Find(path)
	if !ok {
		index = uint32(len(c.Names))
		c.Names = append(c.Names, string(path))
		c.byName.Set(path, index)
	}
	return index
}

// Len implements [Column].
func (c *JSONColumn) Len() int { return len(c.Offsets) + c.Text.Len() }

// Size implements [Column].
func (c *JSONColumn) Size() int {
	return 8*len(c.Offsets) + 4*len(c.Paths) + 32*len(c.Names) + columns(c.Typed).size() + c.Values.Size() + c.Text.Size()
}

// Truncate implements [Column].
func (c *JSONColumn) Truncate(n int) {
	c.Text.Truncate(min(n, c.Text.Len()))
	c.Offsets = c.Offsets[:min(n, len(c.Offsets))]
	c.Paths = c.Paths[:c.Offsets.total()]
	c.Values.Truncate(len(c.Paths))
	columns(c.Typed).truncate(len(c.Offsets))

	if n == 0 {
		c.flattened = false
		c.byName.Reset()
	}
	keep := c.used.After(c.Paths)
	for i := len(c.Names) - 1; i >= keep && n > 0; i-- {
		c.byName.Delete(mem.StringBytes(c.Names[i]))
	}
	clear(c.Names[keep:])
	c.Names = c.Names[:keep]
}

// AppendZeros implements [Column].
func (c *JSONColumn) AppendZeros(n int) {
	if c.Text.Len() > 0 {
		for range n {
			c.Text.Append([]byte("{}"))
		}
		return
	}
	c.Offsets = vector.AppendRepeated(c.Offsets, uint64(len(c.Paths)), n)
	columns(c.Typed).appendZeros(n)
}

// AppendRange implements [Column].
func (c *JSONColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*JSONColumn)
	if from.Text.Len() > 0 {
		c.Text.AppendRange(from.Text, lo, hi)
		return
	}
	first, last := from.Offsets.Start(lo), from.Offsets.Start(hi)
	c.Offsets = c.Offsets.appendRange(from.Offsets, lo, hi)
	start := len(c.Paths)
	c.Paths = append(c.Paths, from.Paths[first:last]...)
	c.adoptPaths(c.Paths[start:], from)
	c.Values.AppendRange(from.Values, first, last)
	columns(c.Typed).appendRange(from.Typed, lo, hi)
}

// adoptPaths turns indexes of another column's Names into indexes of c's.
func (c *JSONColumn) adoptPaths(paths []uint32, from *JSONColumn) {
	vector.Renumber(paths, len(from.Names), func(path uint32) uint32 {
		return c.PathIndex(mem.StringBytes(from.Names[path]))
	})
}

// A jsonEntry is a path, and where its values are to be copied from.
type jsonEntry struct {
	path   uint32
	values *VariantColumn
	shift  int // from a row to its value
}

// sortEntries also refuses a path that is repeated.
func (c *JSONColumn) sortEntries(d *decoder, entries []jsonEntry) {
	slices.SortFunc(entries, func(a, b jsonEntry) int {
		return strings.Compare(c.Names[a.path], c.Names[b.path])
	})
	for i, entry := range entries {
		_, typed := slices.BinarySearch(c.t.Names, c.Names[entry.path])
		if typed || i > 0 && entry.path == entries[i-1].path {
			d.Failf("JSON path %q is repeated", c.Names[entry.path])
		}
	}
}

func (c *JSONColumn) readValue(d *decoder) {
	var entries []jsonEntry
	values := &VariantColumn{typed: c.Values.typed}
	rows := len(c.Offsets)
	d.Repeat(func() {
		path := d.Text()
		if i, typed := slices.BinarySearch(c.t.Names, path); !typed {
			entries = append(entries, jsonEntry{c.PathIndex(mem.StringBytes(path)), values, values.Len() - rows})
			values.readValue(d)
		} else if c.Typed[i].Len() == rows {
			c.Typed[i].readValue(d)
		} else {
			d.Failf("JSON path %q is repeated", path)
		}
	})
	for _, typed := range c.Typed {
		if typed.Len() == rows {
			d.appendZero(typed)
		}
	}
	c.sortEntries(d, entries)
	if !d.Charge(len(entries), 12) || !d.Copy(values.Size(), 1) {
		return
	}
	for _, entry := range entries {
		if at := rows + entry.shift; values.Tags[at] != NullTag {
			c.Paths = append(c.Paths, entry.path)
			c.Values.appendValue(values, at)
		}
	}
	c.Offsets = append(c.Offsets, uint64(len(c.Paths)))
}

func (c *JSONColumn) writeValue(e *encoder, row int) {
	if c.Text.Len() > 0 {
		e.fail(errors.New("JSON text cannot be written inside a shared variant"))
		return
	}
	lo, hi := c.Offsets.Start(row), c.Offsets.Start(row+1)
	e.Count(len(c.Typed) + hi - lo)
	for i, typed := range c.Typed {
		e.String(c.t.Names[i])
		typed.writeValue(e, row)
	}
	for i := lo; i < hi; i++ {
		e.String(c.Path(i))
		c.Values.writeValue(e, i)
	}
}
