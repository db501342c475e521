package sqlvalue

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// A Literal writes a value whose column is not known.
type Literal struct {
	sqltext.Use
	Server Era
	// Advice is set by Append if the server may refuse the spelling for some
	// columns. It says why, and what to write instead.
	Advice string

	out   []byte
	times timeSurvey
	// nested says that the value at hand is in more than a set or a set's tuple.
	nested bool
}

// An Era is a range of server versions that take the same literals.
type Era uint8

// The eras.
const (
	Current        Era = iota
	BeforeAnalyzer     // which skips no shard by a constant that depends on a column's type
	BeforeDate32       // which may also lack DateTime64, Bool and the wide integers
)

// EraOf returns the era of a server's version.
func EraOf(major, minor int) Era {
	switch {
	case major < 21 || major == 21 && minor < 9:
		return BeforeDate32
	case major < 24 || major == 24 && minor < 3:
		return BeforeAnalyzer
	}
	return Current
}

// Append appends value as a SQL expression or, for a set, as a list of them.
func (l *Literal) Append(out []byte, value any) ([]byte, error) {
	l.out = out
	v, err := resolve(reflect.ValueOf(value))
	switch {
	case err != nil:
	case l.Set != sqltext.NotSet && isList(v):
		err = l.set(v)
	case l.Set != sqltext.NotSet && mayBeSet(v):
		err = fmt.Errorf("this %v could be the set or its only member: pass a slice of the members, such as an []int or a []string", v.Type())
	case l.Set != sqltext.NotSet:
		err = l.members([]reflect.Value{v})
	case l.Column != "" && l.Server == Current && v.IsValid():
		err = l.byColumnType(v)
	default:
		err = l.value(v, l.Tuple, 0)
	}
	return l.out, err
}

var errTooDeep = fmt.Errorf("the value is nested more than %d deep", native.DefaultMaxDepth)

// resolve follows pointers, sql.Null and Valuers. For NULL it returns the zero Value.
func resolve(v reflect.Value) (reflect.Value, error) {
	for range native.DefaultMaxDepth {
		switch {
		case !v.IsValid():
			return v, nil
		case v.Kind() == reflect.Pointer, v.Kind() == reflect.Interface:
			v = v.Elem()
		case v.Type().PkgPath() == "" && v.Kind() != reflect.Struct:
			return v, nil // it has no methods
		case gotype.IsNullStruct(v.Type()):
			if !v.Field(1).Bool() {
				return reflect.Value{}, nil
			}
			v = v.Field(0)
		case gotype.IsValuer(v.Type()):
			value, err := gotype.Resolve(pointerTo(v).Interface().(driver.Valuer))
			if err != nil {
				return v, err
			}
			v = reflect.ValueOf(value)
		default:
			return v, nil
		}
	}
	return v, errTooDeep
}

// pointerTo returns the address of v, or of a copy.
func pointerTo(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v.Addr()
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer
}

func as[T any](v reflect.Value) T { return v.Convert(reflect.TypeFor[T]()).Interface().(T) }

// isList reports whether v is a slice or an array that is not a string of bytes.
func isList(v reflect.Value) bool {
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Array {
		return false
	}
	return v.Type().Elem() != reflect.TypeFor[byte]() && !gotype.HasText(v.Type())
}

// IsList reports whether value is a list of others, or a pointer to one.
func IsList(value any) bool { return isList(reflect.Indirect(reflect.ValueOf(value))) }

// mayBeSet reports whether v, which is no list, was perhaps meant as one, where the server
// would not object: a map used as a set, or small numbers whose bytes spell another.
func mayBeSet(v reflect.Value) bool {
	if !v.IsValid() {
		return false
	}
	if class := gotype.ClassOf(v.Type()); class == gotype.Bytes || class == gotype.ByteArray && !gotype.HasText(v.Type()) {
		_, err := strconv.ParseFloat(string(pointerTo(v).Elem().Bytes()), 64)
		return err == nil
	}
	return v.Kind() == reflect.Map && (v.Type().Elem().Kind() == reflect.Bool || v.Type().Elem().Size() == 0)
}

func (l *Literal) set(v reflect.Value) error {
	if v.Len() == 0 {
		// The server takes an empty array for a set of anything but tuples.
		if l.Tuple || gotype.IsRecord(v.Type().Elem()) {
			l.out = append(l.out, "NULL"...)
		} else {
			l.out = append(l.out, "[]"...)
		}
		return nil
	}
	return l.members(elements(v))
}

func (l *Literal) members(members []reflect.Value) error {
	start := len(l.out)
	if err := l.list("", "", members, l.Tuple, 0); err != nil || !l.times.needSubquery() || l.Server == BeforeDate32 {
		return err
	}
	// A list can hold no day that both a Date32 and a DateTime64 match, but a subquery can.
	l.out = l.out[:start]
	l.times.inSubquery = true
	return l.list("SELECT arrayJoin([", "])", members, l.Tuple, 0)
}

func elements(v reflect.Value) []reflect.Value {
	items := make([]reflect.Value, v.Len())
	for i := range items {
		items[i] = v.Index(i)
	}
	return items
}

// list writes items between brackets. tuples says that each stands for a tuple.
func (l *Literal) list(open, end string, items []reflect.Value, tuples bool, depth int) error {
	if depth >= native.DefaultMaxDepth {
		return errTooDeep
	}
	l.out = append(l.out, open...)
	for i, item := range items {
		if i > 0 {
			l.out = append(l.out, ", "...)
		}
		item, err := resolve(item)
		if err == nil {
			err = l.value(item, tuples, depth+1)
		}
		if err != nil {
			return err
		}
	}
	l.out = append(l.out, end...)
	return nil
}

// value writes a value that has been resolved.
func (l *Literal) value(v reflect.Value, tuple bool, depth int) error {
	if !v.IsValid() {
		l.out = append(l.out, "NULL"...)
		return nil
	}
	guard := l.chainGuard(v.Type())
	if guard == "" {
		return l.byKind(v, tuple, depth)
	}
	l.out = append(append(l.out, guard...), '(')
	err := l.byKind(v, tuple, depth)
	l.out = append(l.out, ')')
	return err
}

// chainGuard returns a function that keeps the server from making an IN of
// comparisons with a g, which IN would refuse or truncate. Indexes see through it.
func (l *Literal) chainGuard(g reflect.Type) string {
	if !l.Chained {
		return ""
	}
	switch class := gotype.ClassOf(g); {
	case l.Server == Current && (class == gotype.Time || class == gotype.Float || class == gotype.Decimal):
		return "materialize"
	case class == gotype.Float:
		return "toFloat64" // without the analyzer, only bare literals are gathered
	}
	return ""
}

func (l *Literal) byKind(v reflect.Value, tuple bool, depth int) error {
	switch g, class := v.Type(), gotype.ClassOf(v.Type()); {
	case g == gotype.VariantType:
		return l.variant(as[native.Variant](v), depth)
	case g == gotype.DurationType:
		return l.duration(time.Duration(v.Int()))
	case class == gotype.Time:
		return l.time(as[time.Time](v))
	case embedsTime(v):
		return l.value(v.Field(0), false, depth)
	case class == gotype.Decimal:
		return l.decimal(as[decimal.Decimal](v))
	case class == gotype.BigInt:
		return l.bigInt(new(as[big.Int](v)))
	case class == gotype.Int:
		return l.integer(v)
	case class == gotype.Float:
		l.float(v.Float())
	case class == gotype.Bool:
		l.bool(v.Bool())
	case v.Kind() == reflect.String:
		l.out = sqltext.AppendString(l.out, v.String())
	case v.Kind() == reflect.Slice && v.IsNil() && !isList(v) && class != gotype.Other:
		l.out = append(l.out, "NULL"...)
	case class == gotype.Addr:
		return l.text(reflect.ValueOf(as[netip.Addr](v)))
	case gotype.HasText(g) && !(tuple && gotype.IsRecord(g)):
		return l.text(v)
	case class == gotype.Other && gotype.Implements[encoding.BinaryMarshaler](g) && !tuple:
		data, err := pointerTo(v).Interface().(encoding.BinaryMarshaler).MarshalBinary()
		l.out = sqltext.AppendString(l.out, data)
		return err
	case (class == gotype.Bytes || class == gotype.ByteArray) && !isList(v):
		l.out = sqltext.AppendString(l.out, pointerTo(v).Elem().Bytes())
	default:
		return l.composite(v, tuple, depth)
	}
	return nil
}

func (l *Literal) bool(b bool) {
	switch {
	case l.Server != BeforeDate32:
		l.out = strconv.AppendBool(l.out, b)
	case b:
		l.out = append(l.out, '1')
	default:
		l.out = append(l.out, '0')
	}
}

func (l *Literal) text(v reflect.Value) error {
	text, err := gotype.Text(pointerTo(v).Interface())
	l.out = sqltext.AppendString(l.out, text)
	return err
}

func (l *Literal) composite(v reflect.Value, tuple bool, depth int) error {
	outer := l.nested
	defer func() { l.nested = outer }()
	l.nested = depth > 1 || !tuple && v.Kind() != reflect.Struct

	var items []reflect.Value
	switch {
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && tuple:
		return l.list("tuple(", ")", elements(v), false, depth)
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Array:
		return l.list("[", "]", elements(v), false, depth)
	case v.Kind() == reflect.Map:
		for _, entry := range gotype.SortedEntries(v) {
			items = append(items, entry[:]...)
		}
		return l.list("map(", ")", items, false, depth)
	case gotype.IsSeq2(v.Type()) && !v.IsNil():
		for key, value := range v.Seq2() {
			items = append(items, key, value)
		}
		return l.list("map(", ")", items, false, depth)
	case v.Kind() == reflect.Struct:
		fields, err := gotype.Fields(v.Type())
		if err != nil {
			return err
		}
		for _, f := range fields {
			items = append(items, f.Value(mem.OverValue(pointerTo(v)), 0))
		}
	}
	if items == nil {
		return fmt.Errorf("%v has no SQL form", v.Type())
	}
	return l.list("tuple(", ")", items, false, depth)
}

// variant checks the value against the chosen type, since CAST would wrap it.
func (l *Literal) variant(v native.Variant, depth int) error {
	if v.Type == "" || v.Value == nil {
		return l.list("", "", []reflect.Value{reflect.ValueOf(v.Value)}, false, depth)
	}
	t, err := native.ParseType(v.Type)
	if err != nil {
		return err
	}
	value, err := Convert(v.Value, Target{Name: v.Type, Type: t})
	if err != nil {
		return err
	}
	l.out, err = value.AppendSQL(l.out)
	return err
}
