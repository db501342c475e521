package rowcodec

import (
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// A ColumnDecoder turns blocks into a T as for [EncodeColumns]. The slices of a
// Record have their columns' own Go types. The zero ColumnDecoder is ready.
type ColumnDecoder[T any] struct {
	Options
	state  convert.State
	plan   *columnsDecodePlan
	before int // the rows of earlier blocks
	// buffers has the memory of each slice, which every block uses again.
	buffers []mem.Cursor
	printer valuetext.BlockPrinter
}

type columnsDecodePlan struct {
	*decodePlan
	lists []gotype.Field
	// sources has, for each of the plan's columns, the index of its slice.
	sources []int
}

func compileColumnsDecoder(g reflect.Type, t Target) (*columnsDecodePlan, error) {
	var lists []gotype.Field
	var err error
	if g == recordType {
		lists = ownSlices(t.Header)
	} else if lists, err = sliceFields(g); err != nil {
		return nil, err
	}
	elements := elementFields(lists)
	var bindings []gotype.Binding
	switch {
	case g == recordType:
		bindings = bindFirst(elements, t.Header)
	case g.Kind() == reflect.Slice:
		bindings, err = bindOnly(g, elements[0], t.Header)
	default:
		bindings, err = bindResult(g, elements, t)
	}
	if err != nil {
		return nil, err
	}
	p := &columnsDecodePlan{lists: lists}
	p.decodePlan, err = compileDecoder(t.Header, bindings)
	p.sources = sourcesOf(slices.DeleteFunc(bindings, func(b gotype.Binding) bool { return b.Field == nil }), elements)
	return p, err
}

// ownSlices returns a slice of each column's own Go type.
func ownSlices(header *native.Block) []gotype.Field {
	var lists []gotype.Field
	positions := positionsOf(schema.Names(header))
	for i, f := range header.Fields {
		if positions[f.Name] == i {
			lists = append(lists, gotype.Field{Name: f.Name, Type: reflect.SliceOf(convert.GoType(f.Column.Type()))})
		}
	}
	return lists
}

// bindFirst binds fields, in order, to the first column of each name.
func bindFirst(fields []gotype.Field, header *native.Block) []gotype.Binding {
	bindings := make([]gotype.Binding, len(header.Fields))
	for i, f := range header.Fields {
		if len(fields) > 0 && fields[0].Name == f.Name {
			bindings[i].Field = &fields[0]
			fields = fields[1:]
		}
	}
	return bindings
}

// Decode returns the columns of block. Their slices are valid until the next
// call, and only as long as the block is.
func (d *ColumnDecoder[T]) Decode(block *native.Block) (columns T, err error) {
	if d.Text && reflect.TypeFor[T]() == recordType {
		if block, err = d.printer.Print(block); err != nil {
			return columns, err
		}
	}
	if err := d.prepare(block); err != nil {
		return columns, err
	}
	rows := block.Rows()
	values := make([]mem.Cursor, len(d.plan.lists))
	for n, column := range d.plan.columns {
		source := d.plan.sources[n]
		f := block.Fields[column.index]
		if column.Verbatim {
			values[source] = column.Borrow(f.Column)
			continue
		}
		first := values[source].Type() == nil // of the columns of a Nested, which share a slice
		if first {
			values[source] = d.buffer(source, rows)
		}
		for lo := 0; lo < rows; lo += columnWindow {
			window := values[source].Range(lo, min(lo+columnWindow, rows))
			if first {
				window.Clear()
			}
			if err := column.Decode(&d.state, f.Column, lo, window); err != nil {
				return columns, column.explain(err, f, d.before)
			}
		}
	}
	d.before += rows
	return assemble[T](d.plan.lists, values), nil
}

func (d *ColumnDecoder[T]) prepare(block *native.Block) (err error) {
	d.start(&d.state, block)
	if d.plan != nil && schema.Same(block, d.plan.header) {
		return nil
	}
	g := reflect.TypeFor[T]()
	t := Target{Header: block, Options: d.Options}
	d.plan, err = cachedPlan(decodeColumns, g, t, nil, func() (*columnsDecodePlan, error) {
		return compileColumnsDecoder(g, t)
	})
	if err == nil {
		d.buffers = make([]mem.Cursor, len(d.plan.lists))
	}
	return err
}

func (d *ColumnDecoder[T]) buffer(source, rows int) mem.Cursor {
	buffer := &d.buffers[source]
	if buffer.Type() == nil || buffer.Len() < rows {
		*buffer = mem.TypeOf(d.plan.lists[source].Type.Elem()).New(max(rows, buffer.Len()*5/4))
	}
	return buffer.Range(0, rows)
}

// assemble returns a T whose slices are values. Those without any stay nil.
func assemble[T any](lists []gotype.Field, values []mem.Cursor) (columns T) {
	if record, ok := any(&columns).(*native.Record); ok {
		*record = make(native.Record, len(lists))
		for i, f := range lists {
			list := mem.TypeOf(f.Type).New(1)
			list.SetSlice(0, values[i])
			(*record)[f.Name] = list.Value(0).Interface()
		}
		return columns
	}
	whole := mem.One(mem.TypeFor[T](), &columns)
	for i, f := range lists {
		if values[i].Type() != nil {
			reach(whole, f).SetSlice(0, values[i])
		}
	}
	return columns
}

// reach returns a field of one struct, and makes the structs on the way to it.
func reach(at mem.Cursor, f gotype.Field) mem.Cursor {
	for _, place := range f.Pointers {
		pointer := at.Field(place)
		if pointer.IsNil(0) {
			pointer.PointTo(place.Type().Elem().New(1))
		}
		at, _ = pointer.Pointee(0)
	}
	return at.Field(f.Place)
}
