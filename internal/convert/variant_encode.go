package convert

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// encodeWithType encodes native.Variant. A column of one type has no use for the choice.
func encodeWithType(s *State, c native.Column, src mem.Cursor) error {
	_, hasMembers := c.(*native.VariantColumn)
	values := src.Field(variantValue)
	for i := range src.Len() {
		v := mem.At[native.Variant](src, i)
		if !hasMembers || v.Type == "" || v.Value == nil {
			if err := encodeBoxed(s, c, values.One(i)); err != nil {
				return atRow(err, i)
			}
			continue
		}
		t, err := native.ParseType(v.Type)
		if err != nil {
			return encodeError(values, i, err)
		}
		if err := (member{t, encodeBoxed}).encode(s, c, values.One(i)); err != nil {
			return inside(err, i)
		}
	}
	return nil
}

// A member encodes values as one of the types of a Variant or Dynamic.
type member struct {
	t      *native.Type
	values encoder
}

var errNoMember = errors.New("the column has no member of that type")

// encode adds all the values, or changes nothing.
func (m member) encode(s *State, c native.Column, src mem.Cursor) error {
	column := c.(*native.VariantColumn)
	tag := column.Member(m.t)
	if tag < 0 {
		return &CellError{Err: errNoMember, value: describe(m.t.String())}
	}
	values := column.Members[tag]
	first := values.Len()
	if err := m.values(s, values, src); err != nil {
		values.Truncate(first)
		return err
	}
	for i := range src.Len() {
		column.Tags = append(column.Tags, uint32(tag))
		column.Positions = append(column.Positions, uint32(first+i))
	}
	return nil
}

// encodeVariants gives each value to the closest member that can hold it.
func encodeVariants(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	var members []member
	var parts []*EncodePlan
	for _, elem := range t.Elems {
		if values, err := encodeValues(elem, g); err == nil {
			members = append(members, member{elem, values.encode})
			parts = append(parts, values)
		}
	}
	if members == nil {
		return nil, errMismatch(t, g)
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(gotype.Distance(a.t, g), gotype.Distance(b.t, g)) })
	// Several geo types have one shape; a Go type named like one settles it.
	if i := slices.IndexFunc(members, func(m member) bool { return m.t.Alias == g.Name() }); i >= 0 && t.Alias == "Geometry" {
		members = members[i : i+1]
	}
	hasText := gotype.ClassOf(g).IsText() || gotype.HasText(g)
	plan := composed(func(s *State, c native.Column, src mem.Cursor) error {
		for i := range src.Len() {
			err := encodeFirstFit(s, c, src.One(i), members, true)
			if err != nil && hasText && !s.directOnly && encodeFirstFit(s, c, src.One(i), members, false) == nil {
				continue
			}
			if err != nil {
				return encodeError(src, i, fmt.Errorf("no member can hold it: %w", AsCell(err).Err))
			}
		}
		return nil
	}, parts...)
	plan.CanFail = true
	return plan, nil
}

// encodeFirstFit returns the error of the first member if none takes the value.
func encodeFirstFit(s *State, c native.Column, value mem.Cursor, members []member, directOnly bool) (first error) {
	outer := s.directOnly
	s.directOnly = directOnly
	for _, m := range members {
		err := m.encode(s, c, value)
		if err == nil {
			first = nil
			break
		}
		first = cmp.Or(first, err)
	}
	s.directOnly = outer
	return first
}
