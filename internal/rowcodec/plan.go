package rowcodec

import (
	"reflect"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// An encodePlan is how one Go type is encoded for one target. Encoders share it.
type encodePlan struct {
	// header has the columns that the rows set.
	header  *native.Block
	columns []columnPlan
	// provisional says that a column added to the table, or moved, would change the plan.
	provisional bool
	// byPosition says that the values found their columns by the table's order.
	byPosition bool
	// callsUser says that a method of the user's may run, and so may panic.
	callsUser bool
	stages    stages
	// fullBytes is the size at which a block is full.
	fullBytes int

	// blocks is for whole blocks, and parts for those with only the columns that can fail.
	blocks, parts blockPool

	keys keyIndex // for Records
}

// A columnPlan is how one column is encoded.
type columnPlan struct {
	// EncodePlan is nil for Records, whose values bring their own types.
	*convert.EncodePlan
	// place is the part of the row that the plan takes.
	place mem.Field
	// field is the one that the values come from.
	field      *gotype.Field
	hasDefault bool
}

// stages say when the columns of a slice of rows are encoded.
type stages struct {
	// Of the owned columns, early are those that can fail, and so come before anything is sent.
	owned, early, late []int
}

// newEncodePlan returns a plan for some columns of t, without their conversions.
func newEncodePlan(t Target, indexes []int) *encodePlan {
	p := &encodePlan{header: new(native.Block), columns: make([]columnPlan, len(indexes))}
	for i, index := range indexes {
		f := t.Header.Fields[index]
		p.header.Fields = append(p.header.Fields, native.Field{Name: f.Name, Column: native.NewColumn(f.Column.Type())})
		p.columns[i].hasDefault = t.kindOf(f.Name) != plainColumn
	}
	p.fullBytes = fullBytes(len(indexes))
	p.blocks.header = p.header
	p.parts.header = p.header
	return p
}

// compile returns the plan for the bound fields of a selection.
func compile(t Target, s selection) (*encodePlan, error) {
	p := newEncodePlan(t, s.indexes)
	p.provisional = s.provisional
	p.byPosition = s.byPosition
	for i, b := range s.bindings {
		f := p.header.Fields[i]
		place, inner := locate(b)
		values, err := convert.EncodePlanForField(f.Column.Type(), inner)
		if err != nil {
			return nil, convert.Explain(err, f.Name, f.Column.Type(), b.Field.Type, 0, true)
		}
		column := &p.columns[i]
		column.EncodePlan = values
		column.place = place
		column.field = b.Field
		p.callsUser = p.callsUser || values.CallsUser
		p.stages.owned = append(p.stages.owned, i)
		if values.CanFail || values.CallsUser {
			p.stages.early = append(p.stages.early, i)
		} else {
			p.stages.late = append(p.stages.late, i)
		}
	}
	return p, nil
}

// locate splits a binding into a part of the row and the way on from there. The
// plan of a plain field then sees the values alone, and its traits are theirs.
func locate(b gotype.Binding) (mem.Field, gotype.Binding) {
	inner := *b.Field
	place := inner.Place
	if len(inner.Pointers) == 0 {
		inner.Place = place.Type().Whole()
	} else {
		place = inner.Pointers[0]
		inner.Pointers = append([]mem.Field{place.Type().Whole()}, inner.Pointers[1:]...)
	}
	return place, gotype.Binding{Field: &inner, Nested: b.Nested}
}

// rowPlan returns the plan for rows of type g, which is neither Row nor Record.
func rowPlan(g reflect.Type, t Target) (*encodePlan, error) {
	return cachedPlan(encodeRows, g, t, nil, func() (*encodePlan, error) {
		s, err := t.selectRow(g)
		if err != nil {
			return nil, err
		}
		p, err := compile(t, s)
		if err != nil {
			return nil, err
		}
		pointee := structOf(mem.TypeOf(g)).Reflect()
		if pointee == g {
			return p, nil
		}
		// A nil row is refused beforehand, so only the struct's own values can fail.
		direct, err := rowPlan(pointee, t)
		if err != nil {
			return nil, err
		}
		p.stages = direct.stages
		return p, nil
	})
}
