package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A memberRange is the values of one member that some rows of a Variant hold.
type memberRange struct {
	tag         uint32
	first, last int
	values      mem.Cursor
}

type memberRanges []memberRange

func (ranges memberRanges) find(tag uint32) *memberRange {
	for i := range ranges {
		if ranges[i].tag == tag {
			return &ranges[i]
		}
	}
	return nil
}

// decodeVariants converts each member's share of the rows in one call, and deals out the results.
//
//go:noinline
func decodeVariants(g reflect.Type, style style) decoder {
	if style == forDriver {
		style = plain
	}
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		column := c.(*native.VariantColumn)
		tags, positions := column.Tags[first:first+dst.Len()], column.Positions[first:first+dst.Len()]
		ranges := make(memberRanges, 0, 8)
		for i, tag := range tags {
			position := int(positions[i])
			if known := ranges.find(tag); known != nil {
				known.last = position
			} else {
				ranges = append(ranges, memberRange{tag: tag, first: position, last: position})
			}
		}
		for i := range ranges {
			r := &ranges[i]
			r.values = dst.Type().New(r.last - r.first + 1)
			if err := decodeMember(s, column.Members[r.tag], r.first, r.values, g, style); err != nil {
				row := 0
				for tags[row] != r.tag || int(positions[row]) < AsCell(err).Row {
					row++
				}
				return atRow(err, first+row)
			}
		}
		for i, tag := range tags {
			r := ranges.find(tag)
			dst.Set(i, r.values, int(positions[i])-r.first)
		}
		return nil
	}
}

func decodeMember(s *State, member native.Column, first int, dst mem.Cursor, g reflect.Type, style style) error {
	if gotype.IsAny(g) && style != plain && !gotype.ImpliesType(member.Type()) {
		style = withType
	}
	plan, err := decodePlanFor(member.Type(), g, style)
	if err != nil {
		return decodeError(s, member, first, err)
	}
	return plan.decode(s, member, first, dst)
}

var variantValue = mem.TypeFor[native.Variant]().Field(1)

// decodeWithType decodes into native.Variant.
func decodeWithType(t *native.Type, style style) (decoder, error) {
	values, err := decodeValues(t, gotype.AnyType, style)
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		variants := mem.View[native.Variant](dst)
		for i := range variants.Len() {
			variants.At(i).Type = t.String()
		}
		return values(s, c, first, dst.Field(variantValue))
	}, err
}
