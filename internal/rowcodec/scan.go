package rowcodec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// An origin is what the Rows of one result know of it.
//
// A Row keeps it in the spare capacity of its Values. So a Row needs no field for
// it, and equals one with the same columns and values that was built by hand.
type origin struct {
	names   []string
	types   []*native.Type
	context native.Block // no columns, but their zone
	options Options
	// idle is the scanner that was used last, unless it is in use.
	idle atomic.Pointer[scanner]
}

func newOrigin(block *native.Block, options Options) *origin {
	o := &origin{names: schema.Names(block), types: make([]*native.Type, len(block.Fields)), options: options}
	for i, f := range block.Fields {
		o.types[i] = f.Column.Type()
	}
	schema.CopyContext(&o.context, block)
	return o
}

// describes reports whether o is that of block's rows.
func (o *origin) describes(block *native.Block) bool {
	if len(block.Fields) != len(o.names) || !schema.SameContext(block, &o.context) {
		return false
	}
	for i, f := range block.Fields {
		if f.Name != o.names[i] || !schema.SameType(f.Column.Type(), o.types[i]) {
			return false
		}
	}
	return true
}

// makeRows divides cells, which has a spare one after each row's, among Rows.
func (o *origin) makeRows(rows mem.Cursor, cells []any) {
	columns, values := rowFields(rows)
	n := len(o.names)
	for i := range rows.Len() {
		cells[n] = o
		*columns.At(i) = o.names
		*values.At(i) = cells[: n : n+1]
		cells = cells[n+1:]
	}
}

// origin returns nil unless r's Values are those that a Decoder made.
func (r Row) origin() *origin {
	n := len(r.Values)
	if cap(r.Values) != n+1 {
		return nil
	}
	if o, ok := r.Values[:n+1][n].(*origin); ok && len(o.types) == n {
		return o
	}
	return nil
}

// Types returns the types of the columns that r was decoded from, or nil.
func (r Row) Types() []*native.Type {
	if o := r.origin(); o != nil {
		return slices.Clone(o.types)
	}
	return nil
}

// Scan converts each value to what the pointer at its position points to. A nil one is skipped.
func (r Row) Scan(dest ...any) error {
	if len(dest) != len(r.Values) {
		return fmt.Errorf("the row has %d values, but Scan was given %d pointers", len(r.Values), len(dest))
	}
	for i, value := range r.Values {
		if assignSame(dest[i], value) {
			continue
		}
		if err := r.convert(i, dest[i]); err != nil {
			return err
		}
	}
	return nil
}

// assignSame stores value in *dest if it needs no conversion. It knows the commonest types.
func assignSame(dest, value any) bool {
	switch value := value.(type) {
	case string:
		return assign(dest, value)
	case time.Time:
		return assign(dest, value)
	case uuid.UUID:
		return assign(dest, value)
	case bool:
		return assign(dest, value)
	case float32:
		return assign(dest, value)
	case float64:
		return assign(dest, value)
	case int8:
		return assign(dest, value)
	case int16:
		return assign(dest, value)
	case int32:
		return assign(dest, value)
	case int64:
		return assign(dest, value)
	case uint8:
		return assign(dest, value)
	case uint16:
		return assign(dest, value)
	case uint32:
		return assign(dest, value)
	case uint64:
		return assign(dest, value)
	}
	return false
}

func assign[V any](dest any, value V) bool {
	if p, ok := dest.(*V); ok && p != nil {
		*p = value
		return true
	}
	if p, ok := dest.(**V); ok && p != nil {
		*p = new(value)
		return true
	}
	return false
}

// convert puts value i back into a column of its type, so that it is read by the
// rules of every other query. Without an origin, it is read as a Dynamic's value is.
func (r Row) convert(i int, dest any) error {
	if dest == nil {
		return nil
	}
	pointer := reflect.ValueOf(dest)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("cannot scan value %d into %T: it needs a pointer that is not nil", i, dest)
	}
	target := pointer.Elem()
	value := r.Values[i]
	if value == nil && target.Kind() == reflect.Pointer {
		target.SetZero()
		return nil
	}
	o := r.origin()
	if o == nil {
		o = &origin{types: slices.Repeat([]*native.Type{dynamicType}, len(r.Values))}
	}
	// In a map of its own, JSON has plain values; in an interface they keep their types.
	isOwnType := target.Type() == reflect.TypeOf(value) && !strings.Contains(o.types[i].String(), "JSON")
	if isOwnType || gotype.IsAny(target.Type()) && value != nil {
		target.Set(reflect.ValueOf(value))
		return nil
	}
	s := o.idle.Swap(nil)
	if s == nil {
		s = &scanner{columns: make([]scannedColumn, len(o.types))}
	}
	o.options.start(&s.state, &o.context)
	if err := s.columns[i].scan(&s.state, o.types[i], value, pointer); err != nil {
		return r.explain(err, i, o.types[i], target.Type())
	}
	o.idle.Store(s)
	return nil
}

var dynamicType, _ = native.ParseType("Dynamic")

func (r Row) explain(err error, i int, t *native.Type, g reflect.Type) error {
	name := fmt.Sprint(i)
	if i < len(r.Columns) {
		name = r.Columns[i]
	}
	return convert.Explain(err, name, t, g, 0, false)
}

// A scanner is the memory that converting the values of Rows takes.
type scanner struct {
	state   convert.State
	columns []scannedColumn
}

type scannedColumn struct {
	column  native.Column
	value   any
	encoder convert.AnyEncoder
	goType  reflect.Type
	decoder *convert.DecodePlan
}

func (c *scannedColumn) scan(s *convert.State, t *native.Type, value any, pointer reflect.Value) (err error) {
	target := pointer.Elem()
	if c.goType != target.Type() {
		if c.decoder, err = convert.DecodePlanFor(t, target.Type()); err != nil {
			return err
		}
		c.goType = target.Type()
		c.column = native.NewColumn(t)
	}
	c.column.Truncate(0)
	c.value = value
	if instant, ok := value.(time.Time); ok && instant.IsZero() && t.Base().Kind == native.KindDateTime64 {
		c.value = instant.UTC().Format(time.RFC3339) // the zero time itself would be taken for 1970
	}
	if err := c.encoder.Encode(s, c.column, &c.value); err != nil {
		return err
	}
	if !gotype.IsScanner(c.goType) { // which may have been set up
		target.SetZero()
	}
	return c.decoder.Decode(s, c.column, 0, mem.OverValue(pointer))
}
