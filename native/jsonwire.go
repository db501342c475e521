package native

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chnative/chnative/internal/wire"
)

// On the wire a JSON column is its typed paths, a Dynamic column for each
// listed path and, except in the flattened form, shared data: a
// Map(String, String) of the remaining paths, whose values start with their type.

const (
	jsonV1        = 0
	jsonText      = 1
	jsonV2        = 2
	jsonFlattened = 3
)

// A jsonPrefix is what reading a prefix leaves for reading the data.
type jsonPrefix struct {
	text    bool
	paths   []string
	dynamic []Column
}

// sharedData is the Map of a JSON column's unlisted paths.
type sharedData struct {
	*ArrayColumn
	paths, values *StringColumn
}

func newSharedData() sharedData {
	text := plainTypes["string"]
	m := NewColumn((&Type{Kind: KindMap, Elems: []*Type{text, text}}).seal()).(*ArrayColumn)
	pair := m.Values.(*TupleColumn).Elems
	return sharedData{m, pair[0].(*StringColumn), pair[1].(*StringColumn)}
}

func (c *JSONColumn) readPrefix(d *decoder) {
	version := d.Uint(8)
	p := &jsonPrefix{text: version == jsonText}
	c.prefix, c.flattened = p, version == jsonFlattened
	switch {
	case p.text:
		return
	case version > jsonFlattened:
		d.Failf("unsupported JSON serialization version %d", version)
	case version == jsonV1:
		d.Uvarint()
	}
	d.repeat(func() {
		d.charge(1, typeCost)
		p.paths = append(p.paths, d.text())
		p.dynamic = append(p.dynamic, &VariantColumn{typed: c.Values.typed})
	})
	if err := distinct("JSON path", slices.Concat(p.paths, c.t.Names)); err != nil {
		d.Fail(err)
	}
	columns(c.Typed).readPrefix(d)
	columns(p.dynamic).readPrefix(d)
}

func (c *JSONColumn) readData(d *decoder, rows int) {
	p := c.prefix
	if c.prefix = nil; d.Err() != nil {
		return
	}
	if p.text {
		c.Text.readData(d, rows)
		return
	}
	columns(c.Typed).readData(d, rows)
	columns(p.dynamic).readData(d, rows)
	shared := newSharedData()
	if !c.flattened {
		shared.readData(d, rows)
	}
	unpacked, names := &VariantColumn{typed: c.Values.typed}, map[string]string{}
	var entries []jsonEntry
	var value wire.Reader
	for row := 0; row < rows && d.charge(1, 8); row++ {
		entries = entries[:0]
		for i, dynamic := range p.dynamic {
			if values := dynamic.(*VariantColumn); values.Tags[row] != NullTag {
				entries = append(entries, jsonEntry{p.paths[i], values, row})
			}
		}
		for i := unpacked.Len(); !c.flattened && i < shared.Offsets.Start(row+1) && d.Err() == nil; i++ {
			path, seen := names[string(shared.paths.At(i))]
			if !seen {
				path = string(shared.paths.At(i))
				names[path] = path
			}
			value.ResetBytes(shared.values.At(i))
			d.within(&value, "shared JSON data", func() { unpacked.readValue(d) })
			entries = append(entries, jsonEntry{path, unpacked, i})
		}
		c.appendEntries(d, entries)
	}
}

func (c *JSONColumn) encode(e *encoder) func() {
	if c.Text.Len() > 0 {
		e.Uint(8, jsonText)
		return c.Text.encode(e)
	}
	paths := c.pathsToList()
	switch {
	case c.flattened:
		e.Uint(8, jsonFlattened)
	case e.Revision >= revisionDynamicV2:
		e.Uint(8, jsonV2)
	default:
		e.Uint(8, jsonV1)
		e.Count(len(paths))
	}
	e.strings(paths)

	parts, listed := slices.Clone(c.Typed), make(map[string]*VariantColumn, len(paths))
	for _, path := range paths {
		listed[path] = &VariantColumn{typed: c.Values.typed, flattened: c.flattened}
		parts = append(parts, listed[path])
	}
	shared, value := newSharedData(), e.inMemory()
	for row := range c.Offsets {
		for i := c.Offsets.Start(row); i < c.Offsets.Start(row+1); i++ {
			if dynamic := listed[c.Paths[i]]; dynamic != nil {
				dynamic.AppendZeros(row - dynamic.Len())
				dynamic.AppendRange(c.Values, i, i+1)
			} else {
				shared.paths.Append([]byte(c.Paths[i]))
				shared.values.Append(value.value(c.Values, i))
			}
		}
		shared.Offsets = append(shared.Offsets, uint64(shared.paths.Len()))
	}
	for _, dynamic := range listed {
		dynamic.AppendZeros(len(c.Offsets) - dynamic.Len())
	}
	if !c.flattened {
		parts = append(parts, shared.ArrayColumn)
	}
	return columns(parts).encode(e)
}

// pathsToList picks the paths that get a column of their own, in rising order.
func (c *JSONColumn) pathsToList() []string {
	uses := map[string]int{}
	for _, path := range c.Paths {
		uses[path]++
	}
	paths := slices.SortedFunc(maps.Keys(uses), func(a, b string) int {
		return cmp.Or(cmp.Compare(uses[b], uses[a]), cmp.Compare(a, b))
	})
	// A listed path costs a byte in every row. Past the first few, rare ones go
	// to the shared data, so that the block grows with its entries alone.
	const rarity = 64
	for n, path := range paths {
		if !c.flattened && (n == c.t.MaxPaths || n >= rarity && uses[path] < len(c.Offsets)/rarity) {
			paths = paths[:n]
			break
		}
	}
	slices.Sort(paths)
	return paths
}
