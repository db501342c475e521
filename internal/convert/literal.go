package convert

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// AppendLiteral appends value as a SQL expression. If set is true, a slice
// becomes its elements, separated by commas.
func AppendLiteral(out []byte, value any, set bool) ([]byte, error) {
	l := literal{out: out}
	l.value(reflect.ValueOf(value), set, 0)
	return l.out, l.err
}

type literal struct {
	out []byte
	err error
}

func (l *literal) value(v reflect.Value, set bool, depth int) {
	switch {
	case l.err != nil:
	case depth > native.DefaultMaxDepth:
		l.err = fmt.Errorf("the value is nested more than %d deep", native.DefaultMaxDepth)
	case !v.IsValid():
		l.out = append(l.out, "NULL"...)
	case v.Kind() == reflect.Pointer, v.Kind() == reflect.Interface:
		l.value(v.Elem(), set, depth+1)
	case isNullStruct(v.Type()) && v.Field(1).Bool():
		l.value(v.Field(0), set, depth+1)
	case isNullStruct(v.Type()), v.Type() == ipType && v.IsNil():
		l.out = append(l.out, "NULL"...)
	case v.Type() == variantType:
		l.variant(v.Interface().(native.Variant), depth)
	case isValuer(v.Type()):
		var value any
		value, l.err = addressable(v).Addr().Interface().(driver.Valuer).Value()
		l.value(reflect.ValueOf(value), set, depth+1)
	case !l.scalar(v):
		l.composite(v, set, depth+1)
	}
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}

func (l *literal) scalar(v reflect.Value) bool {
	switch g, class := v.Type(), classOf(v.Type()); {
	case g == durationType:
		l.duration(time.Duration(v.Int()))
	case class == classFloat:
		// Every digit of a float32, as the server compares it widened.
		start := len(l.out)
		if l.out = appendFloat(l.out, v.Float(), 64); !bytes.ContainsAny(l.out[start:], ".en") {
			l.out = append(l.out, ".0"...)
		}
	case class.machineNumber():
		l.out = appendNumber(l.out, v)
	case class == classTime:
		l.time(v.Convert(timeType).Interface().(time.Time))
	case class == classDecimal:
		l.decimal(v.Convert(decimalType).Interface().(decimal.Decimal))
	case class == classBigInt:
		l.bigInt(new(v.Convert(bigIntType).Interface().(big.Int)))
	case class == classString && !marshalsText(g):
		l.out = sqltext.AppendString(l.out, v.String())
	case textOf(g) != nil:
		var text []byte
		text, l.err = textOf(g)(new(state), overValue(addressable(v).Addr()))
		l.out = sqltext.AppendString(l.out, text)
	default:
		return false
	}
	return true
}

func (l *literal) composite(v reflect.Value, set bool, depth int) {
	var items []reflect.Value
	open, end := "[", "]"
	switch v.Kind() {
	case reflect.Slice, reflect.Array:
		for _, item := range v.Seq2() {
			items = append(items, item)
		}
		if set && items != nil {
			open, end = "", ""
		}
	case reflect.Map:
		for _, entry := range sortedEntries(v) {
			items = append(items, entry[:]...)
		}
		open, end = "map(", ")"
	case reflect.Struct:
		var fields []field
		fields, l.err = fieldsOf(v.Type())
		for _, f := range fields {
			items = append(items, f.of(overValue(addressable(v).Addr())))
		}
		open, end = "tuple(", ")"
	}
	if items == nil && v.Kind() != reflect.Slice && v.Kind() != reflect.Array && v.Kind() != reflect.Map && l.err == nil {
		l.err = fmt.Errorf("%v has no SQL form", v.Type())
	}
	l.out = append(l.out, open...)
	for i, item := range items {
		if i > 0 {
			l.out = append(l.out, ", "...)
		}
		l.value(item, false, depth)
	}
	l.out = append(l.out, end...)
}

// of returns the field of one struct, or no value if it lies behind a nil pointer.
func (f field) of(record cursor) reflect.Value {
	for _, pointer := range f.pointers {
		var ok bool
		if record, ok = record.field(pointer.offset).pointee(0); !ok {
			return reflect.Value{}
		}
	}
	return record.field(f.offset).value(f.typ, 0)
}

// variant checks the value against the chosen type, since CAST would wrap it.
func (l *literal) variant(v native.Variant, depth int) {
	if v.Type == "" || v.Value == nil {
		l.value(reflect.ValueOf(v.Value), false, depth+1)
		return
	}
	t, err := native.ParseType(v.Type)
	if l.err = err; err != nil {
		return
	}
	arg, err := NewArgument(v.Type, t, v.Value, "", true)
	if l.err = err; err == nil {
		l.out, l.err = arg.appendCast(l.out, t)
	}
}

// time binds the instant, at the smallest scale that is exact.
func (l *literal) time(t time.Time) {
	if t.IsZero() {
		t = time.Unix(0, 0)
	}
	for _, form := range timeLiterals {
		if ticks, ok := form.ticks(&t); ok && int64(t.Nanosecond())%form.tickNanos == 0 {
			l.out = fmt.Appendf(l.out, form.format, ticks)
			return
		}
	}
	l.err = fmt.Errorf("%v is %w", t, errRange)
}

var timeLiterals = []struct {
	*clock
	format string
}{
	{clockOf(mustParseType("DateTime")), "toDateTime(%d, 'UTC')"},
	{clockOf(mustParseType("DateTime64(3)")), "fromUnixTimestamp64Milli(toInt64(%d), 'UTC')"},
	{clockOf(mustParseType("DateTime64(6)")), "fromUnixTimestamp64Micro(toInt64(%d), 'UTC')"},
	{clockOf(mustParseType("DateTime64(9)")), "fromUnixTimestamp64Nano(toInt64(%d), 'UTC')"},
}

func (l *literal) duration(d time.Duration) {
	for _, unit := range []string{"Second", "Millisecond", "Microsecond", "Nanosecond"} {
		if d%intervalUnits[unit] == 0 {
			l.out = fmt.Appendf(l.out, "toInterval%s(%d)", unit, d/intervalUnits[unit])
			return
		}
	}
}

func (l *literal) decimal(d decimal.Decimal) {
	precision, scale := decimalShape(d)
	if scale > 76 || int64(d.NumDigits())+max(int64(d.Exponent()), 0) > 76 {
		l.err = fmt.Errorf("%s has more than 76 digits", decimalSummary(d))
		return
	}
	l.out = fmt.Appendf(l.out, "toDecimal%d('%s', %d)", precision/38*128, d.String(), scale)
}

func (l *literal) bigInt(n *big.Int) {
	switch cell := make([]byte, 32); {
	case n.IsInt64() || n.IsUint64():
		l.out = n.Append(l.out, 10)
	case wire.PutBigInt(cell, n, true):
		l.out = fmt.Appendf(l.out, "toInt256('%v')", n)
	case wire.PutBigInt(cell, n, false):
		l.out = fmt.Appendf(l.out, "toUInt256('%v')", n)
	default:
		l.err = errors.New("the integer does not fit in 256 bits")
	}
}
