package convert

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/native"
)

// Add adds a row, whole or not at all. It keeps nothing that the caller could change.
func (e *Encoder[T]) Add(row *T) error {
	if e.waiting == nil {
		e.makeWindow()
	}
	n := len(e.waiting)
	e.waiting[:n+1][n] = *row
	added := over(e.waiting).from(n)
	own := added
	if e.pointers {
		original, ok := added.pointee(0)
		if !ok {
			return fmt.Errorf("row %d is nil", e.taken+e.rows)
		}
		own = e.copies.from(n)
		for _, f := range e.lazyFields {
			f.set(own.field(f.offset), 0, original.field(f.offset), 0)
		}
	}
	var bytes int
	if len(e.deferred) > 0 {
		var sure bool
		if bytes, sure = deferAll(e.deferred, own, n); !sure {
			return e.addAtOnce(added)
		}
	}
	if len(e.eager) == 0 && e.recent == nil {
		e.rows++
	} else if err := e.addEager(added); err != nil {
		return err
	}
	if e.pointers {
		added.setPointer(0, own)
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
	e.waiting, e.deferred = make([]T, 0, min(windowRows(e.rowSize), 256)), slices.Clone(e.deferrals)
	if e.pointers {
		e.structs = memoryOf(reflect.TypeFor[T]().Elem())
		e.copies = e.structs.alloc(cap(e.waiting))
	}
	for i, d := range e.deferred {
		if d.pointee != nil {
			e.deferred[i].room = d.pointee.alloc(cap(e.waiting))
		}
	}
}

func (e *Encoder[T]) addEager(row cursor) error {
	if e.recent != nil {
		return e.addRow(at[native.Row](row, 0))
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
	if e.pointers {
		e.structs.clear(e.copies, len(e.waiting))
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
