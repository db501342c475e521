package native

import (
	"cmp"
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
	text bool
	// listed has a Dynamic column for each path, which the next block reuses.
	listed []jsonEntry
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
	p := &c.prefix
	p.text, p.listed, c.flattened = version == jsonText, p.listed[:0], version == jsonFlattened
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
		p.listed = wire.Extend(p.listed, 1)
		entry := &p.listed[len(p.listed)-1]
		if entry.path = c.PathIndex(d.borrow(d.length(), 1)); entry.values == nil {
			entry.values = &VariantColumn{typed: c.Values.typed}
		}
		entry.values.Truncate(0)
	})
	c.sortEntries(d, slices.Clone(p.listed))
	columns(c.Typed).readPrefix(d)
	for _, entry := range p.listed {
		entry.values.readPrefix(d)
	}
}

func (c *JSONColumn) readData(d *decoder, rows int) {
	if c.prefix.text {
		c.Text.readData(d, rows)
		return
	}
	listed := c.prefix.listed
	columns(c.Typed).readData(d, rows)
	for _, entry := range listed {
		entry.values.readData(d, rows)
	}
	c.sortEntries(d, listed)
	shared := newSharedData()
	if !c.flattened {
		shared.readData(d, rows)
	}
	unpacked := &VariantColumn{typed: c.Values.typed}
	var entries []jsonEntry
	var value wire.Reader
	for row := 0; row < rows && d.charge(1, 8); row++ {
		entries = entries[:0]
		for _, entry := range listed {
			if entry.row = row; entry.values.Tags[row] != NullTag {
				entries = append(entries, entry)
			}
		}
		sorted := len(entries)
		for i := unpacked.Len(); !c.flattened && i < shared.Offsets.Start(row+1) && d.Err() == nil; i++ {
			value.ResetBytes(shared.values.At(i))
			d.within(&value, "shared JSON data", func() { unpacked.readValue(d) })
			entries = append(entries, jsonEntry{c.PathIndex(shared.paths.At(i)), unpacked, i})
		}
		if len(entries) > sorted {
			c.sortEntries(d, entries)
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
	e.Count(len(paths))
	parts, listed, rows := slices.Clone(c.Typed), make([]*VariantColumn, len(c.Names)), len(c.Offsets)
	for _, path := range paths {
		e.String(c.Names[path])
		listed[path] = &VariantColumn{typed: c.Values.typed, flattened: c.flattened, Tags: make([]uint32, 0, rows), Positions: make([]uint32, 0, rows)}
		parts = append(parts, listed[path])
	}
	shared, value := newSharedData(), e.inMemory()
	shared.Offsets = make(Offsets, rows)
	for row := range rows {
		for i := c.Offsets.Start(row); i < c.Offsets.Start(row+1); i++ {
			dynamic := listed[c.Paths[i]]
			if dynamic == nil {
				shared.paths.Append(wire.StringBytes(c.Path(i)))
				shared.values.Append(value.value(c.Values, i))
				continue
			}
			if dynamic.Len() < row {
				dynamic.AppendZeros(row - dynamic.Len())
			}
			dynamic.appendValue(c.Values, i)
		}
		shared.Offsets[row] = uint64(shared.paths.Len())
	}
	for _, path := range paths {
		listed[path].AppendZeros(rows - listed[path].Len())
	}
	if !c.flattened {
		parts = append(parts, shared.ArrayColumn)
	}
	return columns(parts).encode(e)
}

// pathsToList picks the paths that get a column of their own, by rising name.
func (c *JSONColumn) pathsToList() (paths []uint32) {
	uses := make([]int, len(c.Names))
	for _, path := range c.Paths {
		if uses[path]++; uses[path] == 1 {
			paths = append(paths, path)
		}
	}
	byName := func(a, b uint32) int { return cmp.Compare(c.Names[a], c.Names[b]) }
	slices.SortFunc(paths, func(a, b uint32) int { return cmp.Or(cmp.Compare(uses[b], uses[a]), byName(a, b)) })
	// A listed path costs a byte in every row. Past the first few, rare ones go
	// to the shared data, so that the block grows with its entries alone.
	const rarity = 64
	for n, path := range paths {
		if !c.flattened && (n == c.t.MaxPaths || n >= rarity && uses[path] < len(c.Offsets)/rarity) {
			paths = paths[:n]
			break
		}
	}
	slices.SortFunc(paths, byName)
	return paths
}
