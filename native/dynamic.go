package native

import (
	"slices"

	"github.com/chnative/chnative/internal/wire"
)

// On the wire a Dynamic column is a list of types and then a Variant of them.
// Except in the flattened form, that Variant has one more member, a String
// named SharedVariant, whose values each start with their own type.

const (
	dynamicV1        = 1
	dynamicV2        = 2
	dynamicFlattened = 3

	sharedVariant = "SharedVariant"
)

func (c *VariantColumn) readTypes(d *decoder) {
	version := d.Uint(8)
	if version < dynamicV1 || version > dynamicFlattened {
		d.Failf("unsupported Dynamic serialization version %d", version)
	}
	if version == dynamicV1 {
		d.Uvarint()
	}
	n := d.Length()
	c.flattened = version == dynamicFlattened
	if !c.flattened && n > maxListedTypes {
		d.Failf("Dynamic lists %d types, more than %d", n, maxListedTypes)
	}
	for i := 0; i < n && d.Err() == nil; i++ {
		if t := d.typeName(); c.listedMember(d, t) != i {
			d.Failf("Dynamic lists %v twice", t)
		}
	}
	if !c.flattened {
		c.Members, c.shared = withShared(c.Members)
		c.byName = nil
	}
}

// listedMember is Member for a type that the stream names.
func (c *VariantColumn) listedMember(d *decoder, t *Type) int {
	known := len(c.Members)
	member := c.Member(t)
	if member < 0 {
		d.Failf("Dynamic cannot hold %v", t)
	} else if member == known {
		d.Charge(1+t.depth+len(t.Elems), typeCost)
	}
	return member
}

// withShared returns members and a new SharedVariant, in discriminator order.
func withShared(members []Column) (all []Column, index int) {
	all = slices.Clone(members)
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Type().String()
	}
	sortTogether(names, all)
	index, _ = slices.BinarySearch(names, sharedVariant)
	return slices.Insert(all, index, NewColumn(plainTypes["string"])), index
}

// unpackShared gives the types in SharedVariant members of their own.
func (c *VariantColumn) unpackShared(d *decoder) {
	packed := *c
	shared := packed.Members[c.shared].(*StringColumn)
	c.Members = slices.Delete(slices.Clone(c.Members), c.shared, c.shared+1)
	if shared.Len() == 0 {
		tags, removed := c.Tags, uint32(c.shared)
		for row, tag := range tags {
			if tag != NullTag && tag > removed {
				tags[row] = tag - 1
			}
		}
		return
	}
	for i, member := range c.Members {
		c.Members[i] = NewColumn(member.Type())
	}
	c.Tags = nil
	c.Positions = nil
	d.Copy(packed.Size(), 1)
	var value wire.Reader
	for row := 0; row < packed.Len() && d.Err() == nil; row++ {
		if packed.Tags[row] != uint32(c.shared) {
			c.AppendRange(&packed, row, row+1)
			continue
		}
		value.ResetBytes(shared.At(int(packed.Positions[row])))
		d.Within(&value, "shared variant", func() { c.readValue(d) })
	}
}

// writeTypes starts a Dynamic's prefix, and returns the Variant to write after it.
func (c *VariantColumn) writeTypes(e *encoder) *VariantColumn {
	if c.flattened {
		e.Uint(8, dynamicFlattened)
		e.typeList(c.Members)
		return c
	}
	var listed []Column
	for _, member := range c.Members {
		if member.Len() > 0 && len(listed) < c.t.MaxTypes {
			listed = append(listed, member)
		}
	}
	packed := &VariantColumn{compact: c.compact, Tags: make([]uint32, len(c.Tags))}
	packed.Members, packed.shared = withShared(listed)
	if e.Revision >= revisionDynamicV2 {
		e.Uint(8, dynamicV2)
	} else {
		e.Uint(8, dynamicV1)
		e.Count(len(listed))
	}
	e.typeList(slices.Delete(slices.Clone(packed.Members), packed.shared, packed.shared+1))

	moved := make([]int, len(c.Members))
	for i, member := range c.Members {
		moved[i] = slices.Index(packed.Members, member)
	}
	value := e.inMemory()
	for row, tag := range c.Tags {
		switch {
		case tag == NullTag:
			packed.Tags[row] = NullTag
		case moved[tag] >= 0:
			packed.Tags[row] = uint32(moved[tag])
		default:
			packed.Tags[row] = uint32(packed.shared)
			packed.Members[packed.shared].(*StringColumn).Append(value.value(c, row))
		}
	}
	return packed
}

func (e *encoder) typeList(members []Column) {
	e.Count(len(members))
	for _, member := range members {
		e.typeName(member.Type())
	}
}
