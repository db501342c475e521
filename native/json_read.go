package native

import (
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
	p.text = version == jsonText
	p.listed = p.listed[:0]
	c.flattened = version == jsonFlattened
	switch {
	case p.text:
		return
	case version > jsonFlattened:
		d.Failf("unsupported JSON serialization version %d", version)
	case version == jsonV1:
		d.Uvarint()
	}
	d.Repeat(func() {
		d.Charge(1, typeCost)
		p.listed = wire.Extend(p.listed, 1)
		entry := &p.listed[len(p.listed)-1]
		entry.path = c.PathIndex(d.Borrow(d.Length(), 1))
		if entry.values == nil {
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
	unpacked := &VariantColumn{typed: c.Values.typed}
	if !c.flattened {
		shared.readData(d, rows)
	}
	var value wire.Reader
	for i := 0; i < shared.values.Len() && d.Err() == nil; i++ {
		value.ResetBytes(shared.values.At(i))
		d.Within(&value, "shared JSON data", func() { unpacked.readValue(d) })
	}
	if d.Expand(rows, 8) {
		c.merge(d, rows, shared, unpacked)
	}
}

// pool moves the values of from to the pools, and points its rows there.
func (p *jsonPrefix) pool(d *decoder, from *VariantColumn) (values int) {
	moved := make([]group, len(from.Members))
	for i, member := range from.Members {
		if member.Len() > 0 && d.Charge(member.Len(), 12) && d.Copy(member.Size(), 2) {
			pool := p.pools.Member(member.Type())
			moved[i] = group{member: uint32(pool), base: uint32(p.pools.Members[pool].Len())}
			p.pools.Members[pool].AppendRange(member, 0, member.Len())
			values += member.Len()
		}
	}
	tags, positions := from.Tags, from.Positions
	for row, tag := range tags {
		if tag != NullTag {
			tags[row] = moved[tag].member
			positions[row] += moved[tag].base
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
	paths := wire.Extend(c.Paths, total)
	tags := wire.Extend(c.Values.Tags, total)
	positions := wire.Extend(c.Values.Positions, total)
	c.Offsets = wire.Extend(c.Offsets, rows)
	var mixed []jsonEntry
	n := 0
	for row := range rows {
		entries := p.listed
		if !c.flattened && shared.Offsets.Start(row) < shared.Offsets.Start(row+1) {
			mixed = c.mix(d, mixed[:0], row, shared, unpacked)
			entries = mixed
		}
		for _, entry := range entries {
			if at := row + entry.shift; entry.values.Tags[at] != NullTag {
				paths[n] = entry.path
				tags[n] = entry.values.Tags[at]
				positions[n] = entry.values.Positions[at]
				n++
			}
		}
		c.Offsets[row] = uint64(n)
	}
	c.Paths = paths
	c.Values.Tags = tags
	c.Values.Positions = positions
	p.resolver.sources = p.pools.Members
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
