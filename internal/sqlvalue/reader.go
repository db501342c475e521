package sqlvalue

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// windowRows is how many rows of a column are converted at once.
const windowRows = 256

// A Reader serves a result's values one at a time, as database/sql asks for
// them, out of windows of rows that it converts a column at a time.
type Reader struct {
	state convert.State
	// row is the current one of the block's rows; before counts those of earlier blocks.
	row, rows, before int
	windows           []window
	dest              any // Assign's, which would escape as a local

	// mu guards the following against [Reader.ScanServed], which any goroutine may call.
	mu        sync.Mutex
	block     *native.Block
	boxes     []boxWindow
	scanState convert.State
	served    atomic.Int64 // the row that driver values were last taken from
}

// A boxWindow holds a column's rows from first on, as driver values.
type boxWindow struct {
	first int
	// values is nil beyond its length.
	values []any
	plan   driverPlan
}

// A window holds a column's rows from first on, for destinations of one type.
type window struct {
	first   int
	values  mem.Cursor
	pointer *mem.Type
	plan    *convert.DecodePlan // nil if the destinations need database/sql's own rules
}

var idleReaders = sync.Pool{New: func() any { return new(Reader) }}

// NewReader returns a reader, which may have the plans and the memory of one that was
// released. timeUnit is that of a number for a DateTime64, if one was stated.
func NewReader(timeUnit time.Duration) *Reader {
	r := idleReaders.Get().(*Reader)
	r.scanState.TimeUnit = timeUnit
	return r
}

// Release ends the use of r, which keeps nothing of the blocks or the values.
func (r *Reader) Release() {
	r.Start(nil)
	r.before = 0
	r.dest = nil
	clear(r.windows)
	r.state.Reset()
	r.scanState.Reset()
	idleReaders.Put(r)
}

// Start makes b the block to serve, before its first row. Call it with nil
// before the memory of the last block is used again.
func (r *Reader) Start(b *native.Block) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.block = b
	r.before += r.rows
	r.row = -1
	r.rows = 0
	for i := range r.boxes {
		clear(r.boxes[i].values)
		r.boxes[i].values = r.boxes[i].values[:0]
	}
	if b == nil {
		return
	}
	r.rows = b.Rows()
	r.state.StartBlock(b)
	r.scanState.StartBlock(b)
	r.windows = append(r.windows[:0], make([]window, len(b.Fields))...)
	if len(r.boxes) != len(b.Fields) {
		r.boxes = make([]boxWindow, len(b.Fields))
	}
}

// Next moves to the next row, and reports whether the block has one.
func (r *Reader) Next() bool {
	r.row++
	return r.row < r.rows
}

// Values fills dest with the row's driver values, from a column on.
func (r *Reader) Values(first int, dest []driver.Value) error {
	r.served.Store(int64(r.row))
	for i := range dest {
		w := &r.boxes[first+i]
		if uint(r.row-w.first) >= uint(len(w.values)) {
			if err := r.refillBoxes(w, r.block.Fields[first+i]); err != nil {
				return err
			}
		}
		dest[i] = w.values[r.row-w.first]
	}
	return nil
}

// refillBoxes ends the window before a value that fails, unless that is the current row's.
func (r *Reader) refillBoxes(w *boxWindow, f native.Field) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.first = r.row
	for n := min(windowRows, r.rows-r.row); ; {
		clear(w.values)
		w.values = slices.Grow(w.values[:0], n)[:n]
		err := w.plan.decode(&r.state, f.Column, r.row, w.values)
		if err == nil {
			return nil
		}
		clear(w.values)
		w.values = w.values[:0]
		good := failedRow(err) - r.row
		if good <= 0 || good >= n {
			return convert.Explain(err, f.Name, f.Column.Type(), ScanType(f.Column.Type()), r.before, false)
		}
		n = good
	}
}

// Assign stores the row's value in *dest and returns true, if dest has a type
// for which that is sure to do what database/sql would do with the driver value.
func (r *Reader) Assign(column int, dest any) bool {
	w := &r.windows[column]
	if w.pointer == nil || !w.pointer.Holds(dest) {
		*w = newWindow(r.block.Fields[column].Column.Type(), dest)
	}
	if w.plan == nil || uint(r.row-w.first) >= uint(w.values.Len()) && !r.refill(w, column) {
		return false
	}
	r.dest = dest
	target, ok := mem.Unbox(w.pointer, &r.dest).Pointee(0)
	if ok {
		target.Set(0, w.values, r.row-w.first)
	}
	return ok
}

func newWindow(t *native.Type, dest any) (w window) {
	g := reflect.TypeOf(dest)
	if g == nil || g.Kind() != reflect.Pointer {
		return w
	}
	w.pointer = mem.TypeOf(g)
	if assignsAlike(t, g.Elem()) {
		if plan, err := convert.DriverPlanFor(t, g.Elem()); err == nil {
			w.plan = plan
		}
	}
	return w
}

func (r *Reader) refill(w *window, column int) bool {
	n := min(windowRows, r.rows-r.row)
	if w.values.Len() >= n {
		w.values = w.values.Range(0, n)
		w.values.Clear()
	} else {
		w.values = w.pointer.Elem().New(n)
	}
	w.first = r.row
	if w.plan.Decode(&r.state, r.block.Fields[column].Column, r.row, w.values) != nil {
		w.plan = nil // database/sql will meet the bad value, and say why
	}
	return w.plan != nil
}

// Scan stores the row's value in *dest by the rules of the typed API.
func (r *Reader) Scan(column int, dest any) error {
	return scan(&r.scanState, r.block.Fields[column], r.row, r.before, dest)
}

// ScanServed is Scan for the column that a driver value of the current row came
// from. It returns false if the value is not one of r's.
func (r *Reader) ScanServed(value, dest any) (found bool, err error) {
	r.mu.Lock()
	row := int(r.served.Load())
	for i, w := range r.boxes {
		if uint(row-w.first) < uint(len(w.values)) && mem.SameBox(w.values[row-w.first], value) {
			// The value is the caller's, so r is too. A Scanner in dest may come back here.
			f := r.block.Fields[i]
			r.mu.Unlock()
			return true, scan(&r.scanState, f, row, r.before, dest)
		}
	}
	r.mu.Unlock()
	return false, nil
}

// ScanNull stores NULL in *dest by the rules of the typed API.
func ScanNull(dest any) error {
	return scan(new(convert.State), native.Field{Name: "NULL", Column: nullColumn()}, 0, 0, dest)
}

func scan(s *convert.State, f native.Field, row, rowsBefore int, dest any) error {
	v := reflect.ValueOf(dest)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("cannot scan into %T: it needs a pointer that is not nil", dest)
	}
	g := v.Type().Elem()
	plan, err := convert.DecodePlanFor(f.Column.Type(), g)
	if err == nil {
		if !plan.CallsUser || !gotype.IsScanner(g) { // a Scanner may have been set up
			v.Elem().SetZero()
		}
		err = plan.Decode(s, f.Column, row, mem.OverValue(v))
	}
	if err != nil {
		return convert.Explain(err, f.Name, f.Column.Type(), g, rowsBefore, false)
	}
	return nil
}
