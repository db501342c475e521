package convert

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// impliesType reports whether t is the type that its own Go values are given in a Dynamic.
func impliesType(t *native.Type) bool {
	return t.Alias == "" && (isNumeric(t) && isMachineNumber(t) ||
		t.Kind == native.KindString || t.Kind == native.KindUUID || t.Kind == native.KindIPv4 || t.Kind == native.KindIPv6)
}

// decodeVariants converts each member's share of the rows in one call, and deals out the results.
//
//go:noinline
func decodeVariants(g reflect.Type, style style) decoder {
	m := memoryOf(g)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(*native.VariantColumn)
		type share struct {
			tag         uint32
			first, last int
			values      cursor
		}
		shares := make([]share, 0, 8)
		find := func(tag uint32) *share {
			for i := range shares {
				if shares[i].tag == tag {
					return &shares[i]
				}
			}
			return nil
		}
		for row := lo; row < hi; row++ {
			position := int(column.Positions[row])
			if known := find(column.Tags[row]); known != nil {
				known.last = position + 1
			} else {
				shares = append(shares, share{tag: column.Tags[row], first: position, last: position + 1})
			}
		}
		for i, share := range shares {
			member := column.Members[share.tag]
			shares[i].values = m.alloc(share.last - share.first)
			values, err := memberDecoder(member.Type(), g, style)
			if err != nil {
				err = refuse(s, member, share.first, err)
			} else {
				err = values(s, member, share.first, share.last, shares[i].values)
			}
			if err != nil {
				row := lo
				for column.Tags[row] != share.tag || int(column.Positions[row]) != asCell(err).row {
					row++
				}
				return atRow(err, row)
			}
		}
		for row := lo; row < hi; row++ {
			share := find(column.Tags[row])
			m.set(dst, row-lo, share.values, int(column.Positions[row])-share.first)
		}
		return nil
	}
}

var wrappingDecoders bounded.Cache[*native.Type, decoder]

func memberDecoder(t *native.Type, g reflect.Type, style style) (decoder, error) {
	if !isAny(g) || style == plain || impliesType(t) {
		return decoderFor(t, g, style)
	}
	return wrappingDecoders.Load(t, func() (decoder, error) { return decodeBoxed(t, variantType, typed) })
}

// decodeWithType decodes into native.Variant.
func decodeWithType(t *native.Type, style style) (decoder, error) {
	values, err := compileDecoder(t, anyType, style, false)
	valueOffset := variantType.Field(1).Offset
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		for i := range hi - lo {
			at[native.Variant](dst, i).Type = t.String()
		}
		return values(s, c, lo, hi, dst.field(valueOffset))
	}, err
}

// encodeWithType encodes native.Variant. A column of one type has no use for the choice.
func encodeWithType(s *state, c native.Column, src cursor, n int) error {
	for i := range n {
		v := at[native.Variant](src, i)
		column, chooses := c.(*native.VariantColumn)
		if !chooses || v.Type == "" || v.Value == nil {
			if err := encodeAny(s, c, v.Value); err != nil {
				return atRow(err, i)
			}
			continue
		}
		t, err := native.ParseType(v.Type)
		if err != nil {
			return reject(i, v.Value, err)
		}
		if err := appendMember(column, t, func(member native.Column) error { return encodeAny(s, member, v.Value) }); err != nil {
			return inside(err, i)
		}
	}
	return nil
}

// appendMember adds a row of type t, which encode supplies, or changes nothing.
func appendMember(c *native.VariantColumn, t *native.Type, encode func(member native.Column) error) error {
	i := c.Member(t)
	if i < 0 {
		return reject(0, t.String(), errors.New("the column has no member of that type"))
	}
	rows := c.Members[i].Len()
	if err := encode(c.Members[i]); err != nil {
		c.Members[i].Truncate(rows)
		return err
	}
	c.Select(i)
	return nil
}

// encodeVariants gives each value to the closest member that can hold it.
func encodeVariants(t *native.Type, g reflect.Type) (encoder, error) {
	type candidate struct {
		t      *native.Type
		values encoder
	}
	var candidates []candidate
	for _, member := range t.Elems {
		if values, err := encodeValues(member, g); err == nil {
			candidates = append(candidates, candidate{member, values})
		}
	}
	if candidates == nil {
		return nil, errMismatch(t, g)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(distance(a.t, g), distance(b.t, g)) })
	if t.Alias == "Geometry" && len(candidates) > 1 && g.Name() != "" {
		// Several geo types have one shape; a Go type named like one settles it.
		if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.t.Alias == g.Name() }); i >= 0 {
			candidates = candidates[i : i+1]
		}
	}
	passes := []bool{true}
	if classOf(g).text() || marshalsText(g) {
		passes = append(passes, false)
	}
	return func(s *state, c native.Column, src cursor, n int) error {
		defer func(strict bool) { s.strict = strict }(s.strict)
		outer := s.strict
	rows:
		for i := range n {
			var first error
			for _, strict := range passes {
				for _, candidate := range candidates {
					s.strict = strict || outer
					err := appendMember(c.(*native.VariantColumn), candidate.t, func(member native.Column) error {
						return candidate.values(s, member, src.from(i), 1)
					})
					if err == nil {
						continue rows
					}
					first = cmp.Or(first, err)
				}
			}
			return reject(i, src.value(g, i).Interface(), fmt.Errorf("no member can hold it: %w", asCell(first).err))
		}
		return nil
	}, nil
}

// distance ranks members for a Go type: its own type, then its family, with
// those that would round it last.
func distance(t *native.Type, g reflect.Type) int {
	t = t.Base()
	if g.Kind() == reflect.Pointer {
		g = g.Elem()
	}
	natural := naturalType(t, typed)
	switch {
	case t.Kind == native.KindArray && (g.Kind() == reflect.Slice || g.Kind() == reflect.Array):
		if classOf(g) == classBytes {
			return 1 + distance(t.Elems[0], g.Elem())
		}
		return distance(t.Elems[0], g.Elem())
	case t.Kind == native.KindMap && g.Kind() == reflect.Map:
		return distance(t.Elems[0], g.Key()) + distance(t.Elems[1], g.Elem())
	case t.Kind == native.KindString && classOf(g).text(), impliesType(t) && sizedKind(g) == natural.Kind() && g != durationType:
		return 0
	}
	rounding := 64 - t.Width - t.Scale
	if t.Kind == native.KindDate32 {
		rounding++ // as wide as DateTime, but coarser
	} else if t.Kind == native.KindDecimal {
		rounding = 64 - min(t.Scale, 30)
	}
	if natural == g || classOf(natural) == classOf(g) && classOf(g) != classOther && g != durationType {
		return 100 + rounding
	}
	return 200 + rounding
}
