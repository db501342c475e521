package native

import (
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/internal/wire"
)

// A resolver completes rows of a Variant or Dynamic column whose Tags and
// Positions still point into sources. It copies the values a member at a time.
type resolver struct {
	sources []Column // of distinct types

	groups  []group // by source, and zero between calls
	indexes []uint32
}

// A group is the values that are taken from one source.
type group struct {
	member uint32 // that they go to
	base   uint32 // the position there of the first
	first  uint32 // their place in indexes
	count  uint32
}

// resolve completes the rows of c from start on.
func (r *resolver) resolve(c *VariantColumn, start int) {
	r.groups = vector.AppendZeros(r.groups, max(len(r.sources)-len(r.groups), 0))
	groups := r.groups
	tags := c.Tags[start:]
	positions := c.Positions[start:][:len(tags)]
	var used []uint32
	for _, tag := range tags {
		if tag == NullTag {
			continue
		}
		if groups[tag].count == 0 {
			used = append(used, tag)
		}
		groups[tag].count++
	}
	var total uint32
	for _, tag := range used {
		member, count := c.Member(r.sources[tag].Type()), groups[tag].count
		groups[tag] = group{member: uint32(member), base: uint32(c.Members[member].Len()), first: total}
		total += count
	}
	indexes := wire.Extend(r.indexes[:0], int(total))
	for row, tag := range tags {
		if tag == NullTag {
			continue
		}
		g := &groups[tag]
		indexes[g.first+g.count] = positions[row]
		tags[row] = g.member
		positions[row] = g.base + g.count
		g.count++
	}
	for _, tag := range used {
		g := groups[tag]
		gather(c.Members[g.member], r.sources[tag], indexes[g.first:g.first+g.count])
		groups[tag] = group{}
	}
	r.indexes = indexes
}
