package native

import (
	"math"
	"slices"

	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/internal/wire"
)

// NullTag is the tag of a NULL row in a [VariantColumn].
const NullTag = math.MaxUint32

const (
	nullDiscriminator = 255

	modeBasic   = 0
	modeCompact = 1
)

// A VariantColumn holds a value of one of several types, or NULL, in each row.
// A Variant's members are fixed by its type; a Dynamic's grow as needed.
type VariantColumn struct {
	typed
	// Members has one column for each type, with its values in row order.
	Members []Column
	// Tags has each row's index in Members, or NullTag.
	Tags []uint32
	// Positions has each row's index within its member.
	Positions []uint32

	byName map[string]int
	former map[*Type]Column
	// counts has how many of the first counted rows are in each member.
	counts  []int
	counted int
	// compact and flattened are how the column was read, and so how it is written.
	compact, flattened bool
	shared             int // the index of SharedVariant while a Dynamic is read
}

// Member returns the index in Members of type t, which a Dynamic column adds
// if need be. It returns -1 if the column cannot hold t.
func (c *VariantColumn) Member(t *Type) int {
	for i, m := range c.Members[:min(len(c.Members), 8)] {
		if m.Type() == t {
			return i
		}
	}
	if c.byName == nil {
		c.byName = map[string]int{}
	}
	for i := len(c.byName); i < len(c.Members); i++ {
		c.byName[c.Members[i].Type().String()] = i
	}
	if i, ok := c.byName[t.String()]; ok {
		return i
	}
	if c.t.Kind != KindDynamic || t.Nullable() {
		return -1
	}
	c.Members = append(c.Members, c.newMember(t))
	return len(c.Members) - 1
}

// newMember reuses the memory of a member from before the last Truncate, if it can.
func (c *VariantColumn) newMember(t *Type) Column {
	member := c.former[t]
	if member == nil {
		return NewColumn(t)
	}
	delete(c.former, t)
	member.Truncate(0)
	return member
}

// Select adds a row whose value is the one last appended to a member.
func (c *VariantColumn) Select(member int) {
	c.Tags = append(c.Tags, uint32(member))
	c.Positions = append(c.Positions, uint32(c.Members[member].Len()-1))
}

// Len implements [Column].
func (c *VariantColumn) Len() int { return len(c.Tags) }

// Size implements [Column].
func (c *VariantColumn) Size() int { return 8*len(c.Tags) + columns(c.Members).size() }

// Truncate implements [Column].
func (c *VariantColumn) Truncate(n int) {
	if n == 0 {
		c.reset()
		return
	}
	c.countRows(n)
	c.Tags = c.Tags[:n]
	c.Positions = c.Positions[:n]
	for last := len(c.Members) - 1; c.t.Kind == KindDynamic && last >= 0 && c.counts[last] == 0; last-- {
		delete(c.byName, c.Members[last].Type().String())
		c.Members = slices.Delete(c.Members, last, last+1)
	}
	for i, member := range c.Members {
		member.Truncate(c.counts[i])
	}
}

// countRows makes counts those of the first n rows. It goes on from the last
// call, so that dropping a row now and then does not cost a pass over all.
func (c *VariantColumn) countRows(n int) {
	c.counts = vector.AppendZeros(c.counts, max(len(c.Members)-len(c.counts), 0))
	step := 1
	if n < c.counted {
		step = -1
	}
	for _, tag := range c.Tags[min(n, c.counted):max(n, c.counted)] {
		if tag != NullTag {
			c.counts[tag] += step
		}
	}
	c.counted = n
}

// reset empties the column. A Dynamic sets its members aside for newMember.
func (c *VariantColumn) reset() {
	c.Tags = c.Tags[:0]
	c.Positions = c.Positions[:0]
	c.counts = c.counts[:0]
	c.counted = 0
	c.compact = false
	c.flattened = false
	if c.t.Kind != KindDynamic {
		columns(c.Members).truncate(0)
		return
	}
	if len(c.Members) > 0 {
		c.former = make(map[*Type]Column, len(c.Members))
	}
	for _, member := range c.Members {
		c.former[member.Type()] = member
	}
	c.Members = nil
	c.byName = nil
}

// AppendZeros implements [Column].
func (c *VariantColumn) AppendZeros(n int) {
	c.Tags = vector.AppendRepeated(c.Tags, NullTag, n)
	c.Positions = vector.AppendZeros(c.Positions, n)
}

// AppendRange implements [Column].
func (c *VariantColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*VariantColumn)
	for row := lo; row < hi; row++ {
		if from.Tags[row] == NullTag {
			c.AppendZeros(1)
		} else {
			c.appendValue(from, row)
		}
	}
}

func (c *VariantColumn) appendValue(from *VariantColumn, row int) {
	values := from.Members[from.Tags[row]]
	at := int(from.Positions[row])
	member := c.Member(values.Type())
	c.Members[member].AppendRange(values, at, at+1)
	c.Select(member)
}

func (c *VariantColumn) readPrefix(d *decoder) {
	if c.t.Kind == KindDynamic {
		defer d.Leave()
		if !d.Enter() {
			return
		}
		c.readTypes(d)
	}
	if !c.flattened {
		mode := d.Uint(8)
		c.compact = mode == modeCompact
		if mode > modeCompact {
			d.Failf("unknown Variant discriminator mode %d", mode)
		}
	}
	columns(c.Members).readPrefix(d)
}

// discriminators returns their width on the wire, and the one that means NULL.
func (c *VariantColumn) discriminators() (width int, null uint32) {
	if c.flattened {
		return vector.IndexWidth(len(c.Members) + 1), uint32(len(c.Members))
	}
	return 1, nullDiscriminator
}

func (c *VariantColumn) readData(d *decoder, rows int) {
	width, null := c.discriminators()
	d.Charge(rows, 4)
	if c.compact {
		c.readCompactTags(d, rows)
	} else {
		c.Tags, _ = d.Indexes(c.Tags, rows, width)
	}
	c.Positions = wire.Extend(c.Positions, len(c.Tags))
	counts := make([]uint32, len(c.Members))
	tags, positions := c.Tags, c.Positions
	for row, tag := range tags {
		switch {
		case tag == null:
			tags[row] = NullTag
			positions[row] = 0
		case tag >= uint32(len(counts)):
			d.Failf("discriminator %d is outside the %d types", tag, len(counts))
			return
		default:
			positions[row] = counts[tag]
			counts[tag]++
		}
	}
	for i, member := range c.Members {
		member.readData(d, int(counts[i]))
	}
	if c.t.Kind == KindDynamic && !c.flattened && d.Err() == nil {
		c.unpackShared(d)
	}
}

func (c *VariantColumn) readCompactTags(d *decoder, rows int) {
	for len(c.Tags) < rows && d.Err() == nil {
		n := d.Count("size of a discriminator group", rows-len(c.Tags))
		switch format := d.Byte(); {
		case format > 1 || n == 0:
			d.Failf("invalid discriminator group of format %d and size %d", format, n)
		case format == 0:
			c.Tags, _ = d.Indexes(c.Tags, n, 1)
		case d.Grow(n, 8):
			c.Tags = vector.AppendRepeated(c.Tags, uint32(d.Byte()), n)
		}
	}
}

func (c *VariantColumn) encode(e *encoder) func() {
	if c.t.Kind == KindDynamic {
		c = c.writeTypes(e)
	}
	if c.compact {
		e.Uint(8, modeCompact)
	} else if !c.flattened {
		e.Uint(8, modeBasic)
	}
	members := columns(c.Members).encode(e)
	return func() {
		if c.compact && len(c.Tags) > 0 {
			e.Count(len(c.Tags))
			e.Byte(0)
		}
		width, null := c.discriminators()
		e.indexes(c.Tags, width, null)
		members()
	}
}

func (c *VariantColumn) readValue(d *decoder) {
	defer d.Leave()
	if !d.Enter() || !d.Charge(1, 8) {
		return
	}
	member := -1
	if c.t.Kind == KindDynamic {
		if t := d.binaryType(); t.Kind != KindNothing {
			member = c.listedMember(d, t)
		}
	} else if tag := int(d.Byte()); tag < len(c.Members) {
		member = tag
	} else if tag != nullDiscriminator {
		d.Failf("discriminator %d is outside the %d types", tag, len(c.Members))
	}
	if member < 0 {
		c.AppendZeros(1)
		return
	}
	c.Members[member].readValue(d)
	c.Select(member)
}

func (c *VariantColumn) writeValue(e *encoder, row int) {
	switch tag := c.Tags[row]; {
	case c.t.Kind == KindVariant:
		e.Byte(byte(tag))
	case tag == NullTag:
		e.Byte(kinds[KindNothing].tag)
	default:
		e.binaryType(c.Members[tag].Type())
	}
	if tag := c.Tags[row]; tag != NullTag {
		c.Members[tag].writeValue(e, int(c.Positions[row]))
	}
}
