package rowcodec

import (
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// An Encoder builds blocks from rows that come one at a time. T is a struct, a
// pointer to one, a Row, a Record, or the value of the only column.
type Encoder[T any] struct {
	rowBuilder
	adder adder
	// window has copies of the pending rows, and of the one being added.
	window []T
}

// An adder knows where one kind of row has its values. It sees the rows through
// a cursor over the encoder's window.
type adder interface {
	// add counts and appends the row that follows the pending ones, or makes it
	// pending too. After an error the caller truncates the columns.
	add() error
	// flush brings the columns up to the number of rows, and the size up to date.
	flush()
}

// A rowBuilder is a builder that knows its size after each row.
type rowBuilder struct {
	builder
	// pending counts the last rows, whose deferred values are only in the window.
	pending int
	// strings are the deferred fields whose lengths count towards the size.
	strings []mem.Values[string]
	// copyIsEnough says that a row in the window needs nothing more to be pending.
	copyIsEnough bool
	// The size is rowBytes for each row, extraBytes, and that of the measured columns.
	rowBytes, extraBytes, measuredBytes int
	measured                            []int
	// pool is the plan's, for other goroutines.
	pool atomic.Pointer[blockPool]
}

// use starts an empty block for plan, with no column measured.
func (b *rowBuilder) use(plan *encodePlan) {
	b.plan = plan
	b.pool.Store(&plan.blocks)
	b.begin(&plan.blocks, nil)
	b.measured = b.measured[:0]
	b.measuredBytes = 0
	b.rowBytes = 0
	for _, f := range plan.header.Fields {
		b.rowBytes += leastBytes(f.Column.Type())
	}
}

// measure makes the size follow that of column i, which must never be behind the rows.
func (b *rowBuilder) measure(i int) {
	if t := b.plan.header.Fields[i].Column.Type(); !isFixed(t) {
		b.measured = append(b.measured, i)
		b.rowBytes -= leastBytes(t)
	}
}

// countPending makes the row that follows the pending ones pending too.
func (b *rowBuilder) countPending() {
	for i := range b.strings {
		b.extraBytes += len(*b.strings[i].At(b.pending))
	}
	b.rows++
	b.pending++
}

// remeasure follows a change in the measured columns.
func (b *rowBuilder) remeasure() { b.measuredBytes = b.sizeOf(b.measured) }

// NewEncoder returns an encoder for t.
func NewEncoder[T any](t Target) (*Encoder[T], error) {
	e := new(Encoder[T])
	e.target = t
	e.resetState()
	rowType := mem.TypeFor[T]()
	newAdder, windowSize := newStructAdder, min(windowRows(structOf(rowType).Size()), maxPendingRows)
	switch g := rowType.Reflect(); {
	case gotype.IsRow(g):
		newAdder, windowSize = newRowAdder, 1
	case g == recordType:
		newAdder, windowSize = newRecordAdder, 1
	}
	e.window = make([]T, windowSize)
	var err error
	if e.adder, err = newAdder(&e.rowBuilder, mem.Over(rowType, e.window)); err != nil {
		return nil, err
	}
	return e, nil
}

var errOtherColumns = errors.New("later rows would set other columns than the earlier ones")

// Successor returns an encoder for the rows that follow e's in one insert, whose
// table has become t. Except for Records, they must set the same columns.
func (e *Encoder[T]) Successor(t Target) (*Encoder[T], error) {
	next, err := NewEncoder[T](t)
	if err != nil || e.row() == 0 {
		return next, err
	}
	next.before = e.row()
	names := schema.Names(e.plan.header)
	if rows, ok := next.adder.(*rowAdder); ok {
		if err := rows.choose(names); err != nil {
			return nil, err
		}
	}
	nextNames := schema.Names(next.plan.header)
	slices.Sort(names)
	slices.Sort(nextNames)
	if !e.plan.blocks.sparse && !slices.Equal(names, nextNames) {
		return nil, errOtherColumns
	}
	return next, nil
}

// CheckType returns the error that [NewEncoder] would.
func CheckType[T any](t Target) error {
	rowType := mem.TypeFor[T]()
	if formOf(rowType) >= asRow {
		return nil
	}
	_, err := rowPlan(structOf(rowType).Reflect(), t)
	return err
}

// structOf returns the struct that a row points to, or else the row's own type.
func structOf(row *mem.Type) *mem.Type {
	if g := row.Reflect(); g.Kind() == reflect.Pointer && gotype.IsRecord(g) {
		return row.Elem()
	}
	return row
}

// Add adds a row, whole or not at all, even if one of its methods panics. It
// keeps nothing that the caller could change. The first good Row chooses the columns.
func (e *Encoder[T]) Add(row *T) error {
	e.window[e.pending] = *row
	if e.copyIsEnough && e.pending+1 < len(e.window) {
		e.countPending()
		return nil
	}
	if e.plan.callsUser {
		return e.addGuarded()
	}
	err := e.adder.add()
	if err != nil {
		e.discard(false)
	}
	return err
}

func (e *Encoder[T]) addGuarded() (err error) {
	added := false
	defer func() {
		if !added {
			e.discard(err == nil)
		}
	}()
	if err = e.adder.add(); err != nil {
		return err
	}
	added = true
	return nil
}

// discard removes what a row that was not added has left behind.
func (e *Encoder[T]) discard(panicked bool) {
	e.truncate(e.rows)
	clear(e.window[e.pending:][:1])
	if panicked {
		e.resetState()
	}
}

// Rows returns the number of rows in the current block.
func (b *rowBuilder) Rows() int { return b.rows }

// Size returns about how many bytes the current block takes, with the row just added.
func (b *rowBuilder) Size() int {
	return b.rows*b.rowBytes + b.extraBytes + b.measuredBytes
}

// Full reports whether the current block is big enough to send.
func (b *rowBuilder) Full() bool { return b.plan.isFull(b.rows, b.Size()) }

// NeedsFreshHeader reports whether any row so far depends on something that may
// have changed since the target was described, and that the server would not notice.
func (e *Encoder[T]) NeedsFreshHeader() bool {
	e.adder.flush()
	return e.needsFreshHeader()
}

// NeedsFreshTypes is [Encoder.NeedsFreshHeader] for the types of the columns
// alone, whatever other columns and defaults the table may have by now.
func (e *Encoder[T]) NeedsFreshTypes() bool {
	e.adder.flush()
	return e.state.Assumed
}

// ByPosition reports whether the values found their columns by the table's order.
func (e *Encoder[T]) ByPosition() bool { return e.plan.byPosition }

// Truncate keeps the first rows of the current block.
func (e *Encoder[T]) Truncate(rows int) {
	e.adder.flush()
	e.rows = rows
	e.truncate(rows)
	e.adder.flush()
}

// Block returns the current block, which is still the encoder's. That of Records
// has only the columns that its rows set: see [Trim].
func (e *Encoder[T]) Block() *native.Block {
	e.adder.flush()
	if e.plan.blocks.sparse {
		return setColumns(e.block, e.rows)
	}
	return e.block
}

// Reset starts the next block in the memory of the current one.
func (e *Encoder[T]) Reset() {
	e.before += e.rows
	e.Truncate(0)
}

// Take returns the current block for good, and starts another.
func (e *Encoder[T]) Take() *native.Block {
	taken := e.Block()
	e.before += e.rows
	e.begin(&e.plan.blocks, e.block)
	e.adder.flush()
	return taken
}

// Recycle lets later blocks use the memory of some that nothing refers to any
// more. Unlike the other methods, it may be called from any goroutine.
func (b *rowBuilder) Recycle(blocks ...*native.Block) {
	for _, block := range blocks {
		b.pool.Load().put(block)
	}
}
