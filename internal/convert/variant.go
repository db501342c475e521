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
				for column.Tags[row] != share.tag || int(column.Positions[row]) != AsCell(err).Row {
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
	_, chooses := c.(*native.VariantColumn)
	for i := range n {
		v := at[native.Variant](src, i)
		if !chooses || v.Type == "" || v.Value == nil {
			if err := encodeBoxed(s, c, overOne(&v.Value), 1); err != nil {
				return atRow(err, i)
			}
			continue
		}
		t, err := native.ParseType(v.Type)
		if err != nil {
			return reject(i, v.Value, err)
		}
		member := memberPlan{t: t, values: encodeBoxed}
		if err := member.encode(s, c, overOne(&v.Value), 1); err != nil {
			return inside(err, i)
		}
	}
	return nil
}

// A memberPlan encodes values as one member of a Variant or Dynamic.
type memberPlan struct {
	t      *native.Type
	values encoder
	err    error // from compiling values
}

// encode adds all the values, or changes nothing.
func (p *memberPlan) encode(s *state, c native.Column, src cursor, n int) error {
	column := c.(*native.VariantColumn)
	tag := column.Member(p.t)
	if tag < 0 {
		return reject(0, p.t.String(), errors.New("the column has no member of that type"))
	}
	member := column.Members[tag]
	first := member.Len()
	if err := p.values(s, member, src, n); err != nil {
		member.Truncate(first)
		return err
	}
	for i := range n {
		column.Tags, column.Positions = append(column.Tags, uint32(tag)), append(column.Positions, uint32(first+i))
	}
	return nil
}

// encodeVariants gives each value to the closest member that can hold it.
func encodeVariants(t *native.Type, g reflect.Type) (encoder, error) {
	var candidates []*memberPlan
	for _, member := range t.Elems {
		if values, err := encodeValues(member, g); err == nil {
			candidates = append(candidates, &memberPlan{t: member, values: values})
		}
	}
	if candidates == nil {
		return nil, errMismatch(t, g)
	}
	slices.SortStableFunc(candidates, func(a, b *memberPlan) int { return cmp.Compare(distance(a.t, g), distance(b.t, g)) })
	if t.Alias == "Geometry" && len(candidates) > 1 && g.Name() != "" {
		// Several geo types have one shape; a Go type named like one settles it.
		if i := slices.IndexFunc(candidates, func(c *memberPlan) bool { return c.t.Alias == g.Name() }); i >= 0 {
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
					err := candidate.encode(s, c, src.from(i), 1)
					if err == nil {
						continue rows
					}
					first = cmp.Or(first, err)
				}
			}
			return reject(i, src.value(g, i).Interface(), fmt.Errorf("no member can hold it: %w", AsCell(first).Err))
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
