package native

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/chnative/chnative/internal/aggregate"
)

// intervalUnits are in the order of their binary encoding.
var intervalUnits = []string{"Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year"}

const (
	aliasNested = "Nested"
	aliasSimple = "SimpleAggregateFunction"

	defaultMaxTypes = 32
	defaultMaxPaths = 1024
	maxListedTypes  = 254
	maxFixedSize    = 1<<24 - 1 // the server's own limit for FixedString

	// A Variant keeps the names of its members, so each level repeats all below it.
	maxNestedVariants = 32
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

	stride   int                 // QBit
	function *aggregate.Function // AggregateFunction and SimpleAggregateFunction
	simple   *Type               // what a SimpleAggregateFunction wraps
	entry    *Type               // a Map's Tuple(key, value), or the Dynamic of JSON's values
	state    aggregate.Layout
	depth    int
	variants int // how many Variants are nested here, at most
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

// Storage returns the kind of Go number that has the layout of t's values, or
// reflect.Invalid if there is none.
func (t *Type) Storage() reflect.Kind {
	switch t.Kind {
	case KindBool:
		return reflect.Bool
	case KindFloat32:
		return reflect.Float32
	case KindFloat64:
		return reflect.Float64
	case KindUInt8, KindUInt16, KindUInt32, KindUInt64, KindDate, KindDateTime, KindIPv4:
		return [...]reflect.Kind{1: reflect.Uint8, 2: reflect.Uint16, 4: reflect.Uint32, 8: reflect.Uint64}[t.Width]
	case KindInt8, KindInt16, KindInt32, KindInt64, KindDate32, KindDateTime64, KindTime, KindTime64, KindInterval, KindEnum8, KindEnum16, KindDecimal:
		return [...]reflect.Kind{1: reflect.Int8, 2: reflect.Int16, 4: reflect.Int32, 8: reflect.Int64, 32: reflect.Invalid}[t.Width]
	}
	return reflect.Invalid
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
		t.variants = max(t.variants, e.variants)
	}
	if t.Kind == KindVariant {
		t.variants++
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
		names[i] = m.Name
		repeated := i > 0 && m.Value == t.Enum[i-1].Value
		if repeated || t.Width == 1 && int16(int8(m.Value)) != m.Value {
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
		if e.variants == maxNestedVariants {
			return fmt.Errorf("more than %d are nested in one another", maxNestedVariants)
		}
		names[i] = e.String()
		if e.Nullable() {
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
