package deepcopy

import (
	"reflect"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// Copying a map or a slice costs more than encoding it. So a field whose column
// holds its very value is not copied, but read back if it is ever needed.

// An encodedField is a field of the row's struct whose copy is in the block.
type encodedField struct {
	index, column int
	goType        *mem.Type
	plan          *convert.DecodePlan
}

func encodedFields(row reflect.Type, header *native.Block) (fields []encodedField) {
	if row.Kind() == reflect.Pointer {
		row = row.Elem()
	}
	names := make([]string, len(header.Fields))
	for i, f := range header.Fields {
		names[i] = f.Name
	}
	bindings, _, err := gotype.Bind(row, names)
	if err != nil {
		return nil // so all is copied
	}
	for column, b := range bindings {
		t := header.Fields[column].Column.Type()
		if b.Field == nil || b.Field.Pointers != nil || b.Nested != nil || !holdsContainer(t.Base(), b.Field.Type) {
			continue
		}
		plan, err := convert.DecodePlanFor(t, b.Field.Type)
		for index := range row.NumField() {
			if err == nil && mem.TypeOf(row).Field(index) == b.Field.Place {
				fields = append(fields, encodedField{index, column, b.Field.Place.Type(), plan})
			}
		}
	}
	return fields
}

// holdsContainer reports whether a column gives back a pointer, slice or map as it was, but for being nil.
func holdsContainer(t *native.Type, g reflect.Type) bool {
	switch {
	case hasMethods(g):
		return false
	case g.Kind() == reflect.Pointer:
		return holdsValue(t, g.Elem())
	case g.Kind() == reflect.Slice && g.Elem().Kind() == reflect.Uint8: // which other columns may parse
		return t.Kind == native.KindString && !hasMethods(g.Elem())
	case g.Kind() == reflect.Slice && t.Kind == native.KindArray:
		return holdsValue(t.Elems[0].Base(), g.Elem())
	case g.Kind() == reflect.Map && t.Kind == native.KindMap:
		return holdsValue(t.Elems[0].Base(), g.Key()) && holdsValue(t.Elems[1].Base(), g.Elem())
	}
	return false
}

func holdsValue(t *native.Type, g reflect.Type) bool {
	switch kind := g.Kind(); {
	case hasMethods(g):
		return false
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return t.Kind >= native.KindUInt8 && t.Kind <= native.KindInt256
	}
	same, known := sameKinds[g.Kind()]
	return known && same == t.Kind
}

var sameKinds = map[reflect.Kind]native.Kind{
	reflect.Bool:    native.KindBool,
	reflect.Float32: native.KindFloat32,
	reflect.Float64: native.KindFloat64,
	reflect.String:  native.KindString,
}

func hasMethods(g reflect.Type) bool {
	return g.NumMethod() > 0 || reflect.PointerTo(g).NumMethod() > 0
}

// Restore gives rows the fields that Detach left to block, which has those very rows.
func (c *Copier[T]) Restore(rows *List[T], block *native.Block) {
	var state convert.State
	state.StartBlock(block)
	for _, f := range c.encoded {
		decoded := f.goType.New(rows.Len())
		if err := f.plan.Decode(&state, block.Fields[f.column].Column, 0, decoded); err != nil {
			panic("deepcopy: a column does not give back what it took: " + err.Error())
		}
		for i := range rows.Len() {
			field := reflect.Indirect(reflect.ValueOf(rows.At(i)).Elem()).Field(f.index)
			switch value := decoded.Value(i); {
			case field.IsNil():
			case !value.IsNil():
				field.Set(value)
			case field.Kind() == reflect.Map:
				field.Set(reflect.MakeMap(field.Type()))
			default:
				field.Set(reflect.MakeSlice(field.Type(), 0, 0))
			}
		}
	}
}
