package rowcodec

import (
	"fmt"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
)

// maxPendingRows is how many rows wait to be encoded together.
const maxPendingRows = 256

// A rowSplit divides the columns of a row that is added by itself.
//
// Encoding many values in one call costs a third as much as one at a time. So a
// value waits for those of later rows, if a copy of it shares nothing with the
// caller and its plan is sure to take it.
type rowSplit struct {
	all, immediate, deferred []int
	// Of the deferred columns, these have values that need a range check,
	// strings that count towards the size, and pointers to values that must be copied.
	bounded  []int
	strings  []mem.Field
	pointers []deferredPointer
}

type deferredPointer struct {
	place    mem.Field
	toString bool
}

func splitColumns(p *encodePlan) (s rowSplit) {
	for i, column := range p.columns {
		s.all = append(s.all, i)
		value := column.place
		g := value.Type().Reflect()
		isPointer := g.Kind() == reflect.Pointer
		if isPointer {
			value = value.Type().Elem().Whole()
		} else if gotype.IsNullStruct(g) {
			value = value.Then(value.Type().Field(0))
		}
		if !value.Type().Flat() || column.CallsUser || column.CanFail && !column.HasBounds {
			s.immediate = append(s.immediate, i)
			continue
		}
		s.deferred = append(s.deferred, i)
		if column.CanFail {
			s.bounded = append(s.bounded, i)
		}
		isString := value.Type().Reflect().Kind() == reflect.String
		if isPointer {
			s.pointers = append(s.pointers, deferredPointer{column.place, isString})
		} else if isString {
			s.strings = append(s.strings, value)
		}
	}
	return s
}

// A structAdder adds rows whose Go type settles their columns: structs, pointers
// to them, and the values of a single column.
type structAdder struct {
	*rowBuilder
	*rowSplit
	window mem.Cursor
	// copies has the pending rows. It is the window, unless that holds pointers to structs.
	copies   mem.Cursor
	indirect bool
	// pointees has, for each of the split's pointers, what those of the pending rows point to.
	pointees []mem.Cursor
	// deferredBytes is the part of rowBytes that the deferred columns account for.
	deferredBytes int
}

func newStructAdder(b *rowBuilder, window mem.Cursor) (adder, error) {
	structType := structOf(window.Type())
	plan, err := rowPlan(structType.Reflect(), b.target)
	if err != nil {
		return nil, err
	}
	b.use(plan)
	a := &structAdder{rowBuilder: b, rowSplit: &plan.split, window: window, copies: window}
	if structType != window.Type() {
		a.indirect = true
		a.copies = structType.New(window.Len())
	}
	for _, i := range a.immediate {
		b.measure(i)
	}
	for _, i := range a.deferred {
		a.deferredBytes += leastBytes(plan.header.Fields[i].Column.Type())
	}
	for _, pointer := range a.pointers {
		a.pointees = append(a.pointees, pointer.place.Type().Elem().New(window.Len()))
	}
	return a, nil
}

func (a *structAdder) add() error {
	row := a.window.One(a.pending)
	if a.indirect {
		var ok bool
		if row, ok = row.Pointee(0); !ok {
			return errNilRow(a.row())
		}
	}
	for _, i := range a.bounded {
		if column := &a.plan.columns[i]; !column.Sure(row.Field(column.place)) {
			return a.addAtOnce(row)
		}
	}
	if err := a.appendRows(a.immediate, row); err != nil {
		return err
	}
	a.keep(row)
	a.rows++
	a.pending++
	if a.pending == a.window.Len() {
		a.flush()
	}
	return nil
}

func errNilRow(row int) error { return fmt.Errorf("row %d is nil", row) }

// addAtOnce leaves it to the plans to take or refuse a row that is not sure to encode.
func (a *structAdder) addAtOnce(row mem.Cursor) error {
	slot := a.window.One(a.pending)
	defer slot.Clear()
	a.flush() // which leaves the row's slot alone
	if err := a.appendRows(a.all, row); err != nil {
		return err
	}
	a.rows++
	a.flush()
	return nil
}

func (a *structAdder) appendRows(columns []int, rows mem.Cursor) error {
	for _, i := range columns {
		if err := a.appendValues(i, rows.Field(a.plan.columns[i].place)); err != nil {
			return err
		}
	}
	return nil
}

// keep makes the deferred values of the row that follows the pending ones the adder's own.
func (a *structAdder) keep(row mem.Cursor) {
	own := row
	if a.indirect {
		// Other fields may be in use by other goroutines.
		own = a.copies.One(a.pending)
		for _, i := range a.deferred {
			place := a.plan.columns[i].place
			own.Field(place).Set(0, row.Field(place), 0)
		}
	}
	for _, place := range a.strings {
		a.extraBytes += len(*mem.At[string](own.Field(place), 0))
	}
	for i, pointer := range a.pointers {
		field := own.Field(pointer.place)
		value, ok := field.Pointee(0)
		if !ok {
			continue
		}
		a.pointees[i].Set(a.pending, value, 0)
		field.SetPointer(0, a.pointees[i], a.pending)
		if pointer.toString {
			a.extraBytes += len(*mem.At[string](value, 0))
		}
	}
}

func (a *structAdder) flush() {
	a.encodePending()
	a.extraBytes = a.sizeOf(a.deferred) - a.rows*a.deferredBytes
}

func (a *structAdder) encodePending() {
	if a.pending == 0 {
		return
	}
	if err := a.appendRows(a.deferred, a.copies.Range(0, a.pending)); err != nil {
		panic("rowcodec: a plan refused a value that it was sure of: " + err.Error())
	}
	a.window.Range(0, a.pending).Clear()
	if a.indirect {
		a.copies.Range(0, a.pending).Clear()
	}
	for _, values := range a.pointees {
		values.Range(0, a.pending).Clear()
	}
	a.pending = 0
}
