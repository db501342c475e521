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
}

// A rowEncoder is the plan for all the columns of a row.
type rowEncoder struct {
	columns []columnEncoder
	// These list columns by index. Of all, the certain cannot fail, and the risky can.
	// For single rows, the lazy wait for more rows, thanks to deferrals, and the eager do not.
	all, certain, risky, lazy, eager []int
	deferrals                        []deferral
	// pointers says that the rows are pointers to structs, which must not be nil.
	pointers bool
	rowSize  int // of the struct, if so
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
			plan.pointers = g.Kind() == reflect.Pointer && b.pointers != nil
			plan.columns = append(plan.columns, columnEncoder{encode, offset, b.typ})
			plan.classify(i, s.types[i], b)
		}
		if plan.rowSize = int(g.Size()); plan.pointers {
			plan.rowSize = int(g.Elem().Size())
		}
		return plan, err
	})
}

func (plan *rowEncoder) classify(i int, t *native.Type, b binding) {
	inPlace := b.pointers == nil
	if plan.all = append(plan.all, i); (inPlace || plan.pointers && len(b.pointers) == 1) && infallible(t, b.typ) {
		plan.certain = append(plan.certain, i)
	} else {
		plan.risky = append(plan.risky, i)
	}
	d, ok := deferralFor(t, b.typ)
	if !ok || !inPlace {
		plan.eager = append(plan.eager, i)
		return
	}
	if plan.lazy, d.offset = append(plan.lazy, i), b.offset; d.look != nothing || d.pointee != nil {
		plan.deferrals = append(plan.deferrals, d)
	}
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
	deferred     []deferral // with room for waiting
	warmed       byte       // keeps the reads of cursor.warm from being optimized away
	size         int        // of block, when last measured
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
		e.makeWindow()
	}
	n := len(e.waiting)
	e.waiting[:n+1][n] = *row
	added := over(e.waiting).from(n)
	var bytes int
	if len(e.deferred) > 0 {
		var sure bool
		if bytes, sure = deferAll(e.deferred, added, n); !sure {
			return e.addAtOnce(added)
		}
	}
	if len(e.eager) == 0 && e.recent == nil {
		e.rows++
	} else if err := e.addEager(added); err != nil {
		return err
	}
	e.waiting = e.waiting[:n+1]
	e.waitingBytes += bytes
	if len(e.waiting) == cap(e.waiting) || e.waitingBytes >= e.fullSize {
		e.settle()
	} else if e.rows <= firstRows || e.size >= e.rows*largeRow {
		e.size = e.block.Size()
	}
	return nil
}

func (e *Encoder[T]) makeWindow() {
	e.waiting, e.deferred = make([]T, 0, min(windowRows(int(sizeOf[T]())), 256)), slices.Clone(e.deferrals)
	for i, d := range e.deferred {
		if d.pointee != nil {
			e.deferred[i].room = d.pointee.alloc(cap(e.waiting))
		}
	}
}

func (e *Encoder[T]) addEager(row cursor) error {
	switch {
	case e.recent != nil:
		return e.addRow(at[native.Row](row, 0))
	case e.pointers && row.isNil(0):
		return fmt.Errorf("row %d is nil", e.taken+e.rows)
	}
	err := e.encode(e.rowEncoder, e.eager, row, 1)
	if err == nil {
		e.rows++
	}
	return err
}

func (e *Encoder[T]) addAtOnce(row cursor) error {
	e.settle()
	if err := e.encode(e.rowEncoder, e.all, row, 1); err != nil {
		return err
	}
	e.rows, e.size = e.rows+1, e.block.Size()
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
	for _, d := range e.deferred {
		if d.pointee != nil {
			d.pointee.clear(d.room, len(e.waiting))
		}
	}
	clear(e.waiting)
	e.waiting, e.waitingBytes, e.size = e.waiting[:0], 0, e.block.Size()
}

// Size returns about how many bytes the current block takes.
func (e *Encoder[T]) Size() int { return e.size + e.waitingBytes }

// Full reports whether the current block is big enough to send.
func (e *Encoder[T]) Full() bool { return e.isFull(e.Size()) }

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
