package rowcodec

import (
	"fmt"
	"reflect"
	"time"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
)

// maxPendingRows is how many rows wait to be encoded together.
const maxPendingRows = 256

// A structAdder adds rows whose Go type settles their columns: structs, pointers
// to them, and the values of a single column.
//
// Encoding many values in one call costs a third as much as one at a time. So a
// value waits for those of later rows, if a copy of it shares nothing with the
// caller and its plan is sure to take it.
type structAdder struct {
	*rowBuilder
	window mem.Cursor
	// copies has the pending rows. It is the window, unless that holds pointers to structs.
	copies   mem.Cursor
	indirect bool
	// stale counts the slots that may still hold a row which has been encoded.
	stale int

	immediate, deferred []int
	// Of the deferred fields in copies, these need a range check, and point to values that must be copied.
	bounded  []boundedField
	pointers []pointerField
	// deferredBytes is the part of rowBytes that the deferred columns account for.
	deferredBytes int
}

type boundedField struct {
	values mem.Cursor
	plan   *convert.EncodePlan
	// times is empty unless the plan has SureTimes.
	times mem.Values[time.Time]
}

type pointerField struct {
	values, pointees mem.Cursor
	toString         bool
}

func newStructAdder(b *rowBuilder, window mem.Cursor) (adder, error) {
	structType := structOf(window.Type())
	plan, err := rowPlan(structType.Reflect(), b.target)
	if err != nil {
		return nil, err
	}
	b.use(plan)
	a := &structAdder{rowBuilder: b, window: window, copies: window}
	if structType != window.Type() {
		a.indirect = true
		a.copies = structType.New(window.Len())
	}
	a.deferred = make([]int, 0, len(plan.columns))
	for i := range plan.columns {
		if a.deferColumn(&plan.columns[i]) {
			a.deferred = append(a.deferred, i)
			a.deferredBytes += leastBytes(plan.header.Fields[i].Column.Type())
		} else {
			a.immediate = append(a.immediate, i)
			b.measure(i)
		}
	}
	b.copyIsEnough = !a.indirect && len(a.immediate)+len(a.bounded)+len(a.pointers) == 0
	return a, nil
}

// deferColumn arranges for a column's values to wait, and reports whether they can.
func (a *structAdder) deferColumn(column *columnPlan) bool {
	field := a.copies.Field(column.place)
	values, valueType := field, field.Type()
	isPointer := valueType.Reflect().Kind() == reflect.Pointer
	if isPointer {
		valueType = valueType.Elem()
	} else if gotype.IsNullStruct(valueType.Reflect()) {
		values = field.Field(valueType.Field(0))
		valueType = values.Type()
	}
	if !valueType.Flat() || column.CallsUser || column.CanFail && !column.HasBounds {
		return false
	}
	if column.CanFail {
		f := boundedField{values: field, plan: column.EncodePlan}
		if column.SureTimes != (convert.Period{}) {
			f.times = mem.View[time.Time](field)
		}
		a.bounded = append(a.bounded, f)
	}
	isString := valueType.Reflect().Kind() == reflect.String
	if isPointer {
		a.pointers = append(a.pointers, pointerField{field, valueType.New(field.Len()), isString})
	} else if isString {
		a.strings = append(a.strings, mem.View[string](values))
	}
	return true
}

func (a *structAdder) add() error {
	slot := a.pending
	row := a.window.One(slot)
	if a.indirect {
		var ok bool
		if row, ok = row.Pointee(0); !ok {
			return errNilRow(a.row())
		}
		a.copyDeferred(row)
	}
	for i := range a.bounded {
		f := &a.bounded[i]
		if f.times.Len() > 0 && f.plan.SureTimes.Holds(f.times.At(slot)) {
			continue
		}
		if !f.plan.Sure(f.values.One(slot)) {
			return a.addAtOnce(row)
		}
	}
	for _, i := range a.immediate {
		column := &a.plan.columns[i]
		if err := column.Encode(&a.state, a.block.Fields[i].Column, row.Field(column.place)); err != nil {
			if err = a.recoverNull(err, i, row.Field(column.place)); err != nil {
				return err
			}
		}
	}
	for i := range a.pointers {
		f := &a.pointers[i]
		if f.values.MovePointee(slot, f.pointees) && f.toString {
			a.extraBytes += len(*mem.At[string](f.pointees, slot))
		}
	}
	if len(a.measured) > 0 {
		a.remeasure()
	}
	a.countPending()
	if a.pending == a.window.Len() {
		a.catchUp()
	}
	return nil
}

func errNilRow(row int) error { return fmt.Errorf("row %d is nil", row) }

// copyDeferred leaves the other fields of row alone, since other goroutines may be using them.
func (a *structAdder) copyDeferred(row mem.Cursor) {
	own := a.copies.One(a.pending)
	for _, i := range a.deferred {
		place := a.plan.columns[i].place
		own.Field(place).Set(0, row.Field(place), 0)
	}
}

// addAtOnce leaves it to the plans to take or refuse a row that is not sure to encode.
func (a *structAdder) addAtOnce(row mem.Cursor) error {
	a.stale = max(a.stale, a.pending+1)
	a.catchUp()
	for i := range a.plan.columns {
		if err := a.appendValues(i, row.Field(a.plan.columns[i].place)); err != nil {
			return err
		}
	}
	a.rows++
	a.catchUp()
	return nil
}

func (a *structAdder) flush() {
	a.catchUp()
	a.forgetRows()
}

// catchUp is flush, but leaves the copies for later rows to overwrite.
func (a *structAdder) catchUp() {
	if a.pending > 0 {
		a.encodePending()
	}
	a.extraBytes = a.sizeOf(a.deferred) - a.rows*a.deferredBytes
	a.remeasure()
}

func (a *structAdder) encodePending() {
	rows := a.copies.Range(0, a.pending)
	for _, i := range a.deferred {
		a.appendSure(i, rows.Field(a.plan.columns[i].place))
	}
	a.stale = max(a.stale, a.pending)
	a.pending = 0
}

// forgetRows lets go of what the copies of encoded rows point to.
func (a *structAdder) forgetRows() {
	a.copies.Range(0, a.stale).Clear()
	if a.indirect {
		a.window.Range(0, a.stale).Clear()
	}
	for _, f := range a.pointers {
		f.pointees.Range(0, a.stale).Clear()
	}
	a.stale = 0
}
