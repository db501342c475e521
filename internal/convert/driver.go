package convert

import (
	"fmt"
	"math"
	"reflect"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// DriverType returns the Go type that database/sql is given for t's values that are not NULL.
func DriverType(t *native.Type) reflect.Type {
	switch t = t.Base(); t.Kind {
	case native.KindUUID, native.KindDecimal:
		return stringType
	case native.KindIPv4, native.KindIPv6:
		return ipType
	case native.KindJSON:
		return bytesType
	}
	return naturalType(t, typed)
}

// ScanType returns a Go type that database/sql can scan every value of t into.
func ScanType(t *native.Type) reflect.Type {
	if t.Nullable() {
		return orNil(DriverType(t))
	}
	return DriverType(t)
}

var driverDecoders bounded.Cache[*native.Type, decoder]

// driverDecoder decodes into interfaces, as database/sql and Scanners want them.
func driverDecoder(t *native.Type) (decoder, error) {
	return driverDecoders.Load(t, func() (decoder, error) {
		g, style := DriverType(t), typed
		if isAny(g) {
			style = plain
		}
		values, err := decodeBoxed(t, g, style)
		if t.Nullable() {
			values = skipNulls(values)
		}
		return values, err
	})
}

// widen makes a number one of those that the contract of sql.Scanner lists.
func widen(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return value
}

const cellWindow = 256

// Cells serves the values of a block one at a time, as database/sql asks for
// them, out of windows that it converts a column at a time.
type Cells struct {
	state
	block   *native.Block
	before  int // the rows of earlier blocks
	rows    int
	windows []window
}

// A window holds a column's rows lo to hi, converted for one destination type.
type window struct {
	lo, hi int
	values cursor

	dest   typeID
	memory *memory
	decode decoder // nil if dest needs database/sql's own rules
}

// Start makes b the block to serve.
func (c *Cells) Start(b *native.Block) {
	c.startBlock(b)
	c.block, c.before, c.rows = b, c.before+c.rows, b.Rows()
	c.windows = append(c.windows[:0], make([]window, len(b.Fields))...)
}

// Values fills out with a column's rows from lo, as driver values. If one
// fails, it returns how many came before it.
func (c *Cells) Values(column, lo int, out []any) (n int, err error) {
	f := c.block.Fields[column]
	values, err := driverDecoder(f.Column.Type())
	if err != nil {
		return 0, explain(err, f, anyType, 0, false)
	}
	for n = len(out); n > 0; {
		clear(out[:n])
		failure := values(&c.state, f.Column, lo, lo+n, over(out))
		if failure == nil {
			break
		}
		n, err = AsCell(failure).Row-lo, explain(failure, f, DriverType(f.Column.Type()), c.before, false)
	}
	return n, err
}

// Assign stores a value in *dest and returns true, if dest has a type for
// which that is sure to do what database/sql would do with the driver value.
func (c *Cells) Assign(column, row int, dest any) bool {
	w := &c.windows[column]
	if typeOf(dest) != w.dest {
		*w = newWindow(c.block.Fields[column].Column.Type(), dest)
	}
	if w.decode == nil || (row < w.lo || row >= w.hi) && !c.refill(w, column, row) {
		return false
	}
	target, ok := pointeeOf(dest)
	if ok {
		w.memory.set(target, 0, w.values, row-w.lo)
	}
	return ok
}

func (c *Cells) refill(w *window, column, row int) bool {
	n := min(cellWindow, c.rows-row)
	if w.hi-w.lo >= n {
		w.memory.clear(w.values, n)
	} else {
		w.values = w.memory.alloc(n)
	}
	if w.lo, w.hi = row, row+n; w.decode(&c.state, c.block.Fields[column].Column, w.lo, w.hi, w.values) != nil {
		w.decode = nil // database/sql will meet the bad value, and say why
	}
	return w.decode != nil
}

func newWindow(t *native.Type, dest any) window {
	w := window{dest: typeOf(dest)}
	if g := reflect.TypeOf(dest); g != nil && g.Kind() == reflect.Pointer && assignsAlike(t, g.Elem()) {
		w.memory = memoryOf(g.Elem())
		if decode, err := decoderFor(t, g.Elem(), typed); err == nil {
			w.decode = decode
		}
	}
	return w
}

// assignsAlike reports whether database/sql gives a g the same values as a plan, whenever the plan succeeds.
func assignsAlike(t *native.Type, g reflect.Type) bool {
	own := DriverType(t)
	switch {
	case isAny(own):
		return false
	case g == own:
		// Unlike a plan, database/sql refuses NULL for most slices and maps.
		return !t.Nullable() || g.Kind() != reflect.Slice && g.Kind() != reflect.Map
	case g.Kind() == reflect.Pointer:
		return g.Elem().Kind() != reflect.Pointer && assignsAlike(t.Base(), g.Elem())
	case isNullStruct(g):
		return assignsAlike(t.Base(), g.Field(0).Type)
	case g == uuidType:
		return t.Base().Kind == native.KindUUID
	case g == decimalType:
		return false // its text has no trailing zeros, so the exponents would differ
	}
	return classOf(g) == classInt && g.PkgPath() == "" && classOf(own) == classInt && own != durationType
}

// Convert stores a value in *dest by the rules of the typed API.
func (c *Cells) Convert(column, row int, dest any) error {
	return c.convert(c.block.Fields[column], row, dest)
}

func (c *Cells) convert(f native.Field, row int, dest any) error {
	v := reflect.ValueOf(dest)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("cannot scan into %T: it needs a pointer that is not nil", dest)
	}
	values, err := decoderFor(f.Column.Type(), v.Type().Elem(), declared)
	if err == nil {
		if !isScanner(v.Type().Elem()) { // which may have been set up
			v.Elem().SetZero()
		}
		err = values(&c.state, f.Column, row, row+1, overValue(v))
	}
	if err != nil {
		return explain(err, f, v.Type().Elem(), c.before, false)
	}
	return nil
}

// StoreNull stores NULL in *dest by the rules of the typed API.
func StoreNull(dest any) error {
	null := native.NewColumn(mustParseType("Nullable(Nothing)"))
	null.AppendZeros(1)
	return new(Cells).convert(native.Field{Name: "NULL", Column: null}, 0, dest)
}
