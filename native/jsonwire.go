package native

import (
	"cmp"
	"slices"
	"sync"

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
	// pools has a member for each type, with the values of all paths.
	pools    *VariantColumn
	resolver resolver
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
	shared, unpacked := newSharedData(), &VariantColumn{typed: c.Values.typed}
	if !c.flattened {
		shared.readData(d, rows)
	}
	var value wire.Reader
	for i := 0; i < shared.values.Len() && d.Err() == nil; i++ {
		value.ResetBytes(shared.values.At(i))
		d.within(&value, "shared JSON data", func() { unpacked.readValue(d) })
	}
	if d.charge(rows, 8) {
		c.merge(d, rows, shared, unpacked)
	}
}

// pool moves the values of from to the pools, and points its rows there.
func (p *jsonPrefix) pool(d *decoder, from *VariantColumn) (values int) {
	moved := make([]group, len(from.Members))
	for i, member := range from.Members {
		if member.Len() > 0 && d.charge(member.Len(), 12) {
			pool := p.pools.Member(member.Type())
			moved[i] = group{member: uint32(pool), base: uint32(p.pools.Members[pool].Len())}
			p.pools.Members[pool].AppendRange(member, 0, member.Len())
			values += member.Len()
		}
	}
	tags, positions := from.Tags, from.Positions
	for row, tag := range tags {
		if tag != NullTag {
			tags[row], positions[row] = moved[tag].member, moved[tag].base+positions[row]
		}
	}
	return values
}

// merge turns a column for each path into entries for each row.
func (c *JSONColumn) merge(d *decoder, rows int, shared sharedData, unpacked *VariantColumn) {
	p := &c.prefix
	if p.pools == nil {
		p.pools = &VariantColumn{typed: c.Values.typed}
	}
	p.pools.Truncate(0)
	total := p.pool(d, unpacked)
	for _, entry := range p.listed {
		total += p.pool(d, entry.values)
	}
	if d.Err() != nil {
		return
	}
	paths, tags, positions := wire.Extend(c.Paths, total), wire.Extend(c.Values.Tags, total), wire.Extend(c.Values.Positions, total)
	c.Offsets = wire.Extend(c.Offsets, rows)
	var mixed []jsonEntry
	for row, n := 0, 0; row < rows; row++ {
		entries := p.listed
		if !c.flattened && shared.Offsets.Start(row) < shared.Offsets.Start(row+1) {
			mixed = c.mix(d, mixed[:0], row, shared, unpacked)
			entries = mixed
		}
		for _, entry := range entries {
			if at := row + entry.shift; entry.values.Tags[at] != NullTag {
				paths[n], tags[n], positions[n] = entry.path, entry.values.Tags[at], entry.values.Positions[at]
				n++
			}
		}
		c.Offsets[row] = uint64(n)
	}
	c.Paths, c.Values.Tags, c.Values.Positions, p.resolver.sources = paths, tags, positions, p.pools.Members
	p.resolver.resolve(c.Values, 0)
}

// mix appends the entries of a row that has shared data, in order.
func (c *JSONColumn) mix(d *decoder, entries []jsonEntry, row int, shared sharedData, unpacked *VariantColumn) []jsonEntry {
	for _, entry := range c.prefix.listed {
		if entry.values.Tags[row] != NullTag {
			entries = append(entries, entry)
		}
	}
	for i := shared.Offsets.Start(row); i < shared.Offsets.Start(row+1); i++ {
		entries = append(entries, jsonEntry{c.PathIndex(shared.paths.At(i)), unpacked, i - row})
	}
	c.sortEntries(d, entries)
	return entries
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
	for _, path := range paths {
		e.String(c.Names[path])
	}
	listed, shared := c.split(e.inMemory(), paths)
	parts := slices.Concat(c.Typed, listed)
	if !c.flattened {
		parts = append(parts, shared.ArrayColumn)
	}
	writeData := columns(parts).encode(e)
	return func() {
		writeData()
		for _, column := range listed {
			column.Truncate(0)
			pathColumns.Put(column)
		}
	}
}

// pathColumns are empty Dynamic columns for split, which would otherwise make several times a block's size in garbage.
var pathColumns = sync.Pool{New: func() any { return new(VariantColumn) }}

// split is the counterpart of merge. It makes a column for each of paths.
func (c *JSONColumn) split(value *encoder, paths []uint32) (listed []Column, shared sharedData) {
	rows, byPath := len(c.Offsets), make([]*VariantColumn, len(c.Names))
	for _, path := range paths {
		column := pathColumns.Get().(*VariantColumn)
		byPath[path], column.typed, column.flattened = column, c.Values.typed, c.flattened
		column.AppendZeros(rows)
	}
	shared = newSharedData()
	shared.Offsets = make(Offsets, rows)
	for row, i := 0, 0; row < rows; row++ {
		for end := int(c.Offsets[row]); i < end; i++ {
			if to := byPath[c.Paths[i]]; to != nil {
				to.Tags[row], to.Positions[row] = c.Values.Tags[i], c.Values.Positions[i]
			} else {
				shared.paths.Append(wire.StringBytes(c.Path(i)))
				shared.values.Append(value.value(c.Values, i))
			}
		}
		shared.Offsets[row] = uint64(shared.paths.Len())
	}
	r := resolver{sources: c.Values.Members}
	for _, path := range paths {
		r.resolve(byPath[path], 0)
		listed = append(listed, byPath[path])
	}
	return listed, shared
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
