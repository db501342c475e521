package convert

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// A columnEncoder is the plan for one column of a row.
type columnEncoder struct {
	encode encoder
	offset uintptr // in the row
	goType reflect.Type
	// certain says that encoding cannot fail, and flat that a copy of the row owns the value.
	certain, flat bool
}

// A rowEncoder is the plan for all the columns of a row.
type rowEncoder struct {
	columns []columnEncoder
	// flatStrings are the offsets of the strings that are certain and flat.
	flatStrings []uintptr
	// pointers says that the rows are pointers to structs, which must not be nil.
	pointers bool
}

var rowEncoders bounded.Cache[schemaKey, *rowEncoder]

func rowEncoderFor(g reflect.Type, target Target) (*rowEncoder, error) {
	header := target.Header
	return rowEncoders.Load(keyOf(g, header, target.Chosen), func() (*rowEncoder, error) {
		s, plan := schemaOf(header), new(rowEncoder)
		bindings, err := bindRow(g, s, !target.Chosen)
		for i, b := range bindings {
			// Adding the field's offset here saves each call a closure.
			inPlace := *b.field
			var offset uintptr
			if b.pointers == nil {
				offset, inPlace.offset = b.offset, 0
			}
			encode, err := binding{&inPlace, b.nested}.encoder(s.types[i])
			if err != nil {
				return nil, explain(err, header.Fields[i], b.typ, 0, true)
			}
			plan.pointers = g.Kind() == reflect.Pointer && b.typ != g
			column := columnEncoder{encode, offset, b.typ, b.pointers == nil && infallible(s.types[i], b.typ), b.pointers == nil && memoryOf(b.typ).flat}
			if plan.columns = append(plan.columns, column); column.certain && column.flat && b.typ.Kind() == reflect.String {
				plan.flatStrings = append(plan.flatStrings, b.offset)
			}
		}
		return plan, err
	})
}

// An Encoder builds blocks from rows of type T.
type Encoder[T any] struct {
	builder
	*rowEncoder
	recent []recentEncoder // if T is native.Row
	names  []string

	// Add encodes at once only the columns that it must. The others wait in
	// this window, to be encoded a column at a time.
	waiting      []T
	waitingBytes int
	eager, lazy  []int
	warmed       byte // keeps the reads of cursor.warm from being optimized away
	size         int  // of block, when last measured
}

// NewEncoder returns an encoder for target.
func NewEncoder[T any](target Target) (e *Encoder[T], err error) {
	e = &Encoder[T]{builder: newBuilder(target)}
	if reflect.TypeFor[T]() == rowType {
		e.rowEncoder, e.recent, e.names = new(rowEncoder), make([]recentEncoder, len(e.block.Fields)), schemaOf(e.block).names
		return e, nil
	}
	if e.rowEncoder, err = rowEncoderFor(reflect.TypeFor[T](), target); err != nil {
		return nil, err
	}
	for i, column := range e.columns {
		if column.certain && column.flat {
			e.lazy = append(e.lazy, i)
		} else {
			e.eager = append(e.eager, i)
		}
	}
	return e, nil
}

// encode appends n rows to the columns at indexes, or to none of them.
func (b *builder) encode(plan *rowEncoder, indexes []int, rows cursor, n int) error {
	for done, i := range indexes {
		column := &plan.columns[i]
		if err := column.encode(&b.state, b.block.Fields[i].Column, rows.field(column.offset), n); err != nil {
			if err = b.resume(i, column, rows, n, err); err != nil {
				for _, j := range indexes[:done+1] {
					b.truncate(j)
				}
				return err
			}
		}
	}
	return nil
}

// resume goes on after each NULL that may become a zero.
func (b *builder) resume(i int, column *columnEncoder, rows cursor, n int, err error) error {
	f := b.block.Fields[i]
	for start := 0; err != nil; err = column.encode(&b.state, f.Column, rows.from(start).field(column.offset), n-start) {
		if b.orDefault(i, err) != nil {
			return explain(err, f, column.goType, b.taken+b.rows+start, true)
		}
		if start += asCell(err).row + 1; start == n {
			break
		}
	}
	return nil
}

// Add adds a row, whole or not at all. It keeps nothing that the caller could change.
func (e *Encoder[T]) Add(row *T) error {
	if e.waiting == nil {
		e.waiting = make([]T, 0, min(windowRows(int(reflect.TypeFor[T]().Size())), 256))
	}
	last := e.waiting[len(e.waiting) : len(e.waiting)+1]
	last[0] = *row
	added := over(last)
	var err error
	switch {
	case e.recent != nil:
		err = e.addRow(at[native.Row](added, 0))
	case e.pointers && added.isNil(0):
		err = fmt.Errorf("row %d is nil", e.taken+e.rows)
	default:
		if err = e.encode(e.rowEncoder, e.eager, added, 1); err == nil {
			e.rows++
		}
	}
	if err != nil {
		return err
	}
	e.waiting = e.waiting[:len(e.waiting)+1]
	for _, offset := range e.flatStrings {
		e.waitingBytes += len(*at[string](added.field(offset), 0))
	}
	if len(e.waiting) == cap(e.waiting) || e.waitingBytes >= blockBytes {
		e.settle()
	} else if e.rows <= firstRows || e.size >= e.rows*largeRow {
		e.size = e.block.Size()
	}
	return nil
}

// A block is measured after each row only while it is new, or if its rows are large.
const (
	firstRows = 8
	largeRow  = 4 << 10
)

func (e *Encoder[T]) addRow(row *native.Row) error {
	values := row.Values
	if row.Columns != nil && !slices.Equal(row.Columns, e.names) {
		values = make([]any, len(e.names))
		for i, name := range e.names {
			var found bool
			if values[i], found = row.Get(name); !found || len(row.Values) != len(e.names) {
				return fmt.Errorf("row %d has the columns %q, not %q", e.taken+e.rows, row.Columns, e.names)
			}
		}
	}
	return e.add(values, e.recent)
}

// settle encodes what waits.
func (e *Encoder[T]) settle() {
	if len(e.waiting) == 0 {
		return
	}
	if err := e.encode(e.rowEncoder, e.lazy, over(e.waiting), len(e.waiting)); err != nil {
		panic("convert: a conversion that cannot fail did: " + err.Error())
	}
	clear(e.waiting)
	e.waiting, e.waitingBytes, e.size = e.waiting[:0], 0, e.block.Size()
}

// Size returns about how many bytes the current block takes.
func (e *Encoder[T]) Size() int { return e.size + e.waitingBytes }

// Full reports whether the current block is big enough to send.
func (e *Encoder[T]) Full() bool { return isFull(e.rows, e.Size()) }

// Block returns the current block, which is still the encoder's.
func (e *Encoder[T]) Block() *native.Block {
	e.settle()
	return e.block
}

// Reset starts the next block in the memory of the current one, after Block.
func (e *Encoder[T]) Reset() {
	e.reset()
	e.size = 0
}

// Take returns the current block for good, and starts another.
func (e *Encoder[T]) Take() *native.Block {
	e.settle()
	e.size = 0
	return e.take()
}
