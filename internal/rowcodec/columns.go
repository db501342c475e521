package rowcodec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// columnWindow is how many values of one column are converted in a call.
const columnWindow = 2048

// sliceFields returns the slices in g, which is a struct of them or a single one.
func sliceFields(g reflect.Type) ([]gotype.Field, error) {
	if g.Kind() == reflect.Slice {
		return []gotype.Field{gotype.Whole(g)}, nil
	}
	if !gotype.IsRecord(g) {
		return nil, fmt.Errorf("%v does not hold columns: use a struct of slices, a chnative.Record of slices, or one slice", g)
	}
	fields, err := gotype.Fields(g)
	for _, f := range fields {
		if f.Type.Kind() != reflect.Slice {
			return nil, fmt.Errorf("field %s of %v is not a slice, so it holds no column: leave it out with `ch:\"-\"`", f.Name, g)
		}
	}
	return fields, err
}

// elementFields returns fields with the names of some slices, and the types of
// their elements. Those are matched and converted as the fields of a row are.
func elementFields(lists []gotype.Field) []gotype.Field {
	elements := make([]gotype.Field, len(lists))
	for i, list := range lists {
		elements[i] = gotype.Whole(list.Type.Elem())
		elements[i].Name = list.Name
		elements[i].Tagged = list.Tagged
		elements[i].Unit = list.Unit
	}
	return elements
}

// A columnsPlan is how a set of slices is encoded.
type columnsPlan struct {
	*encodePlan
	lists []gotype.Field
	// sources has, for each column, the index of its slice.
	sources []int
}

func compileColumns(g reflect.Type, lists []gotype.Field, t Target) (*columnsPlan, error) {
	elements := elementFields(lists)
	var s selection
	var err error
	if g.Kind() == reflect.Slice {
		s, err = t.selectOnly(g, elements[0], t.columnsUpTo(defaultColumn))
	} else {
		s, err = t.selectFields(g, elements)
	}
	if err != nil {
		return nil, err
	}
	p := &columnsPlan{lists: lists, sources: sourcesOf(s.bindings, elements)}
	p.encodePlan, err = compile(t, s)
	return p, err
}

// sourcesOf returns the index of each binding's field.
func sourcesOf(bindings []gotype.Binding, fields []gotype.Field) []int {
	indexes := make(map[string]int, len(fields))
	for i, f := range fields {
		indexes[f.Name] = i
	}
	sources := make([]int, len(bindings))
	for i, b := range bindings {
		sources[i] = indexes[b.Field.Name]
	}
	return sources
}

// EncodeColumns checks columns: a struct of slices, a pointer to one, a Record of
// slices, or the slice of the only column.
func EncodeColumns[T any](t Target, columns T) (*Encoded, error) {
	record, isRecord := any(columns).(native.Record)
	var plan *columnsPlan
	var lists []reflect.Value
	var err error
	if isRecord {
		plan, lists, err = recordColumns(t, record)
	} else {
		plan, lists, err = structColumns(t, mem.One(mem.TypeFor[T](), &columns))
	}
	if err != nil {
		return nil, err
	}
	e := &Encoded{plan: plan.encodePlan, target: t, window: columnWindow, fromJSON: isRecord}
	for i, source := range plan.sources {
		values := mem.OverValue(lists[source])
		if i > 0 && values.Len() != e.rows {
			first, name := plan.lists[plan.sources[0]].Name, plan.lists[source].Name
			return nil, fmt.Errorf("the columns differ in length: %s has %d values, and %s has %d", first, e.rows, name, values.Len())
		}
		e.rows = values.Len()
		e.values = append(e.values, values)
	}
	return e.checked()
}

func structColumns(t Target, columns mem.Cursor) (*columnsPlan, []reflect.Value, error) {
	g := columns.Type().Reflect()
	plan, err := cachedPlan(encodeColumns, g, t, nil, func() (*columnsPlan, error) {
		fields, err := sliceFields(g)
		if err != nil {
			return nil, err
		}
		return compileColumns(g, fields, t)
	})
	if err != nil {
		return nil, nil, err
	}
	lists := make([]reflect.Value, len(plan.lists))
	for i := range lists {
		lists[i] = plan.lists[i].Value(columns, 0)
		if !lists[i].IsValid() {
			return nil, nil, fmt.Errorf("field %s of %v lies behind a nil pointer", plan.lists[i].Name, g)
		}
	}
	return plan, lists, nil
}

func recordColumns(t Target, record native.Record) (*columnsPlan, []reflect.Value, error) {
	var fields []gotype.Field
	var lists []reflect.Value
	var shape []string
	for _, name := range slices.Sorted(maps.Keys(record)) {
		list := reflect.ValueOf(record[name])
		if list.Kind() != reflect.Slice {
			return nil, nil, fmt.Errorf("the key %q holds %T, and not the slice of a column", name, record[name])
		}
		fields = append(fields, gotype.Field{Name: name, Type: list.Type()})
		lists = append(lists, list)
		// Different types can have one name, but a type's address is for good.
		shape = append(shape, name, fmt.Sprintf("%p", list.Type()))
	}
	plan, err := cachedPlan(encodeColumns, recordType, t, shape, func() (*columnsPlan, error) {
		return compileColumns(recordType, fields, t)
	})
	return plan, lists, err
}
