package convert

import (
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// A rowDecoder is the plan for all the columns of a row.
type rowDecoder struct {
	schema
	columns []decoder
	goTypes []reflect.Type
	// pointee is set if the rows are pointers to structs. The columns then fill the structs.
	pointee *memory
}

var rowDecoders bounded.Cache[schemaKey, *rowDecoder]

func rowDecoderFor(g reflect.Type, b *native.Block) (*rowDecoder, error) {
	return rowDecoders.Load(keyOf(g, b, true), func() (_ *rowDecoder, err error) {
		plan := &rowDecoder{schema: schemaOf(b)}
		var bindings []binding
		if g == rowType {
			bindings = bindArray(reflect.ArrayOf(len(b.Fields), anyType))
		} else if bindings, err = bindRow(g, plan.schema, false); err != nil {
			return nil, err
		}
		if g.Kind() == reflect.Pointer && len(bindings) > 0 && bindings[0].pointers != nil {
			plan.pointee = memoryOf(g.Elem())
			bindings, _ = bindRow(g.Elem(), plan.schema, false) // as it bound for the pointer
		}
		for _, b := range bindings {
			plan.goTypes = append(plan.goTypes, b.typ)
		}
		var failed int
		if plan.columns, failed, err = decodersOf(bindings, plan.types, declared); err != nil {
			return nil, explain(err, b.Fields[failed], plan.goTypes[failed], 0, false)
		}
		return plan, nil
	})
}

// A Decoder turns a sequence of blocks into rows. The zero Decoder is ready.
type Decoder[T any] struct {
	state
	plan    *rowDecoder
	block   *native.Block
	next    int // in block
	window  int
	before  int      // the rows of earlier blocks
	columns []string // what each native.Row shares
}

// Start makes b the block to decode.
func (d *Decoder[T]) Start(b *native.Block) (err error) {
	d.startBlock(b)
	d.block, d.before, d.next = b, d.before+d.next, 0
	if d.plan == nil || !d.plan.matches(b) {
		d.columns = nil
		d.plan, err = rowDecoderFor(reflect.TypeFor[T](), b)
	}
	// These two kinds of row point into a slab that the window shares.
	switch {
	case reflect.TypeFor[T]() == rowType:
		d.window = min(max(anyMemory.perSlab()/max(len(b.Fields), 1), 1), sharing(b.Rows(), b.Size()))
	case err == nil && d.plan.pointee != nil:
		d.window = min(d.plan.pointee.perSlab(), sharing(b.Rows(), b.Size()))
	default:
		d.window = windowRows(int(sizeOf[T]()))
	}
	return err
}

// Window returns how many rows to decode next: as many as stay in the
// processor's cache, or 0 at the end of the block.
func (d *Decoder[T]) Window() int { return min(d.block.Rows()-d.next, d.window) }

func windowRows(size int) int { return min(max(slabSize/max(size, 1), 64), 1024) }

// Decode fills rows, which are zeroed, with the next ones. If one fails, it returns those before it.
func (d *Decoder[T]) Decode(rows []T) (n int, err error) {
	for n = len(rows); n > 0; {
		row, failure := d.fill(rows[:n])
		if failure == nil {
			break
		}
		clear(rows[:n])
		n, err = row-d.next, failure
	}
	d.next += n
	return n, err
}

func (d *Decoder[T]) fill(rows []T) (failedRow int, err error) {
	dst := over(rows)
	if reflect.TypeFor[T]() == rowType {
		dst = d.startRows(dst, len(rows))
	} else if d.plan.pointee != nil {
		dst = d.plan.pointee.alloc(len(rows))
		for i := range rows {
			over(rows).setPointer(i, dst.from(i))
		}
	}
	for i, column := range d.plan.columns {
		f := d.block.Fields[i]
		if err := column(&d.state, f.Column, d.next, d.next+len(rows), dst); err != nil {
			return AsCell(err).Row, explain(err, f, d.plan.goTypes[i], d.before, false)
		}
	}
	return 0, nil
}

// startRows gives each row its values, and returns a cursor over them as arrays.
func (d *Decoder[T]) startRows(rows cursor, count int) cursor {
	n := len(d.plan.names)
	if d.columns == nil {
		d.columns = slices.Clip(slices.Clone(d.plan.names))
	}
	values := make([]any, n*count)
	for i := range count {
		*at[native.Row](rows, i) = native.Row{Columns: d.columns, Values: values[i*n : (i+1)*n : (i+1)*n]}
	}
	return cursor{over(values).p, uintptr(n) * anyMemory.size}
}
