package native

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A Kind is a family of types that share a layout. Aliases have the kind of
// what they stand for: Point is a KindTuple, and Nested a KindArray.
type Kind uint8

// The kinds. Those up to KindFixedString have a fixed width.
const (
	KindNothing Kind = iota
	KindUInt8
	KindUInt16
	KindUInt32
	KindUInt64
	KindUInt128
	KindUInt256
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindInt128
	KindInt256
	KindFloat32
	KindFloat64
	KindBFloat16
	KindBool
	KindDecimal
	KindDate
	KindDate32
	KindDateTime
	KindDateTime64
	KindTime
	KindTime64
	KindInterval
	KindUUID
	KindIPv4
	KindIPv6
	KindEnum8
	KindEnum16
	KindFixedString
	KindString
	KindNullable
	KindLowCardinality
	KindArray
	KindTuple
	KindMap
	KindQBit
	KindVariant
	KindDynamic
	KindJSON
	KindAggregateFunction
)

type kindInfo struct {
	name  string
	width int
	tag   byte // in the binary type encoding
}

var kinds = [...]kindInfo{
	KindNothing:           {"Nothing", 1, 0x00},
	KindUInt8:             {"UInt8", 1, 0x01},
	KindUInt16:            {"UInt16", 2, 0x02},
	KindUInt32:            {"UInt32", 4, 0x03},
	KindUInt64:            {"UInt64", 8, 0x04},
	KindUInt128:           {"UInt128", 16, 0x05},
	KindUInt256:           {"UInt256", 32, 0x06},
	KindInt8:              {"Int8", 1, 0x07},
	KindInt16:             {"Int16", 2, 0x08},
	KindInt32:             {"Int32", 4, 0x09},
	KindInt64:             {"Int64", 8, 0x0a},
	KindInt128:            {"Int128", 16, 0x0b},
	KindInt256:            {"Int256", 32, 0x0c},
	KindFloat32:           {"Float32", 4, 0x0d},
	KindFloat64:           {"Float64", 8, 0x0e},
	KindBFloat16:          {"BFloat16", 2, 0x31},
	KindBool:              {"Bool", 1, 0x2d},
	KindDecimal:           {"Decimal", 0, tagDecimal32},
	KindDate:              {"Date", 2, 0x0f},
	KindDate32:            {"Date32", 4, 0x10},
	KindDateTime:          {"DateTime", 4, 0x11},
	KindDateTime64:        {"DateTime64", 8, 0x13},
	KindTime:              {"Time", 4, 0x32},
	KindTime64:            {"Time64", 8, 0x34},
	KindInterval:          {"Interval", 8, 0x22},
	KindUUID:              {"UUID", 16, 0x1d},
	KindIPv4:              {"IPv4", 4, 0x28},
	KindIPv6:              {"IPv6", 16, 0x29},
	KindEnum8:             {"Enum8", 1, 0x17},
	KindEnum16:            {"Enum16", 2, 0x18},
	KindFixedString:       {"FixedString", 0, 0x16},
	KindString:            {"String", 0, 0x15},
	KindNullable:          {"Nullable", 0, 0x23},
	KindLowCardinality:    {"LowCardinality", 0, 0x26},
	KindArray:             {"Array", 0, 0x1e},
	KindTuple:             {"Tuple", 0, 0x1f},
	KindMap:               {"Map", 0, 0x27},
	KindQBit:              {"QBit", 0, 0x36},
	KindVariant:           {"Variant", 0, 0x2a},
	KindDynamic:           {"Dynamic", 0, 0x2b},
	KindJSON:              {"JSON", 0, 0x30},
	KindAggregateFunction: {"AggregateFunction", 0, 0x25},
}

// String returns the name that types of this kind start with.
func (k Kind) String() string { return kinds[k].name }

// intervalUnits are in the order of their binary encoding.
var intervalUnits = []string{"Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year"}

const (
	aliasNested = "Nested"
	aliasSimple = "SimpleAggregateFunction"

	defaultMaxTypes = 32
	defaultMaxPaths = 1024
	maxListedTypes  = 254
	maxFixedSize    = 1<<24 - 1 // the server's own limit for FixedString
)

// A Type is a parsed ClickHouse type. Get one from [ParseType] or a column.
// Types are shared, and must not be changed.
type Type struct {
	Kind Kind
	// Alias is the name of a geo type, "Nested" or "SimpleAggregateFunction".
	Alias string
	// Elems are the inner types: the element, a Map's key and value, the
	// members of a Tuple or Variant, JSON's typed paths, or a function's arguments.
	Elems []*Type
	// Names go with Elems in a named Tuple and in JSON.
	Names []string
	// Width is the size of a value in bytes, or 0 if that varies.
	Width int
	// Precision is a Decimal's number of digits.
	Precision int
	// Scale is the number of digits after the point in Decimal, DateTime64 and Time64.
	Scale int
	// Zone is the time zone that a DateTime or DateTime64 names, if any.
	Zone string
	// Unit is an Interval's unit, such as "Second".
	Unit string
	// Enum lists an enum's members by rising value.
	Enum []EnumMember
	// Dimension is the length of a QBit's vectors.
	Dimension int
	// MaxTypes and MaxPaths are the limits of Dynamic and JSON.
	MaxTypes, MaxPaths int
	// SkipPaths and SkipPatterns are JSON's SKIP and SKIP REGEXP clauses.
	SkipPaths, SkipPatterns []string

	stride   int       // QBit
	function *function // AggregateFunction and SimpleAggregateFunction
	simple   *Type     // what a SimpleAggregateFunction wraps
	entry    *Type     // a Map's Tuple(key, value), or the Dynamic of JSON's values
	state    stateReader
	depth    int
	name     func() string
}

// An EnumMember is a name in an Enum8 or Enum16, and its number.
type EnumMember struct {
	Name  string
	Value int16
}

// String returns the type's name as the server spells it.
func (t *Type) String() string { return t.name() }

// Nullable reports whether the type can hold NULL.
func (t *Type) Nullable() bool {
	switch t.Kind {
	case KindNullable, KindVariant, KindDynamic, KindNothing:
		return true
	case KindLowCardinality:
		return t.Elems[0].Nullable()
	}
	return false
}

// Base returns the type without LowCardinality and Nullable around it.
func (t *Type) Base() *Type {
	for t.Kind == KindLowCardinality || t.Kind == KindNullable {
		t = t.Elems[0]
	}
	return t
}

// Element returns the type of an [ArrayColumn]'s values: for a Map, a Tuple
// of its key and value.
func (t *Type) Element() *Type {
	if t.Kind == KindMap {
		return t.entry
	}
	return t.Elems[0]
}

func (t *Type) contains(match func(*Type) bool) bool {
	return match(t) || slices.ContainsFunc(t.Elems, func(e *Type) bool { return e.contains(match) })
}

// finish checks what a parser has filled in and derives the rest.
func (t *Type) finish() error {
	t.Width = cmp.Or(t.Width, kinds[t.Kind].width)
	if err := t.normalize(); err != nil {
		return fmt.Errorf("%v: %w", t.Kind, err)
	}
	t.seal()
	return nil
}

// seal makes the name lazily, because a name at each level of a deep type
// would take quadratic space.
func (t *Type) seal() *Type {
	for _, e := range t.Elems {
		t.depth = max(t.depth, e.depth+1)
	}
	if t.Kind == KindMap {
		t.entry = (&Type{Kind: KindTuple, Elems: t.Elems}).seal()
	}
	if t.Kind == KindJSON {
		t.entry = (&Type{Kind: KindDynamic, MaxTypes: t.MaxTypes}).seal()
	}
	t.name = sync.OnceValue(func() string { return string(t.appendName(nil)) })
	return t
}

func (t *Type) normalize() error {
	switch t.Kind {
	case KindDecimal:
		if t.Precision < 1 || t.Precision > 76 || t.Scale > t.Precision {
			return fmt.Errorf("precision %d and scale %d are out of range", t.Precision, t.Scale)
		}
		class, _ := slices.BinarySearch(decimalPrecisions, t.Precision)
		t.Width = 4 << class
	case KindDateTime64, KindTime64:
		if t.Scale > 9 {
			return fmt.Errorf("scale %d is above 9", t.Scale)
		}
	case KindFixedString:
		if t.Width < 1 || t.Width > maxFixedSize {
			return fmt.Errorf("size %d is out of range", t.Width)
		}
	case KindEnum8, KindEnum16:
		return t.normalizeEnum()
	case KindNullable:
		if e := t.Elems[0]; e.Kind == KindLowCardinality || e.Nullable() && e.Kind != KindNothing {
			return fmt.Errorf("cannot hold %v", e)
		}
	case KindLowCardinality:
		if t.Elems[0].Kind == KindLowCardinality || t.Base().Kind > KindString {
			return fmt.Errorf("cannot hold %v", t.Elems[0])
		}
	case KindTuple:
		return distinct("element", t.Names)
	case KindQBit:
		t.stride = cmp.Or(t.stride, t.Dimension)
		if !slices.Contains([]Kind{KindInt8, KindBFloat16, KindFloat32, KindFloat64}, t.Elems[0].Kind) ||
			t.Dimension < 1 || t.Dimension > 8*maxFixedSize || t.Dimension%t.stride != 0 {
			return fmt.Errorf("cannot hold %d of %v in strides of %d", t.Dimension, t.Elems[0], t.stride)
		}
	case KindVariant:
		return t.normalizeVariant()
	case KindDynamic, KindJSON:
		if t.MaxTypes > maxListedTypes {
			return fmt.Errorf("%d types are more than %d", t.MaxTypes, maxListedTypes)
		}
		sortTogether(t.Names, t.Elems)
		slices.Sort(t.SkipPaths)
		return distinct("path", t.Names)
	case KindAggregateFunction:
		t.state = stateLayout(t)
	}
	return nil
}

var decimalPrecisions = []int{9, 18, 38, 76}

func (t *Type) normalizeEnum() error {
	slices.SortFunc(t.Enum, func(a, b EnumMember) int { return cmp.Compare(a.Value, b.Value) })
	names := make([]string, len(t.Enum))
	for i, m := range t.Enum {
		if names[i] = m.Name; i > 0 && m.Value == t.Enum[i-1].Value || t.Width == 1 && int16(int8(m.Value)) != m.Value {
			return fmt.Errorf("value %d is repeated or out of range", m.Value)
		}
	}
	if len(names) == 0 {
		return errors.New("no members")
	}
	return distinct("member", names)
}

func (t *Type) normalizeVariant() error {
	if len(t.Elems) > nullDiscriminator {
		return fmt.Errorf("%d members are more than %d", len(t.Elems), nullDiscriminator)
	}
	names := make([]string, len(t.Elems))
	for i, e := range t.Elems {
		if names[i] = e.String(); e.Nullable() {
			return fmt.Errorf("cannot hold %v", e)
		}
	}
	// A state's version can change its name without changing its place.
	if t.Alias == "" && !t.contains(func(e *Type) bool { return e.Kind == KindAggregateFunction }) {
		sortTogether(names, t.Elems)
	}
	return distinct("member", names)
}

func distinct(what string, names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("%s %q is repeated", what, name)
		}
		seen[name] = true
	}
	return nil
}

// sortTogether sorts names, which are distinct, and keeps values in step.
func sortTogether[T any](names []string, values []T) {
	if slices.IsSorted(names) {
		return
	}
	byName := make(map[string]T, len(names))
	for i, name := range names {
		byName[name] = values[i]
	}
	slices.Sort(names)
	for i, name := range names {
		values[i] = byName[name]
	}
}
