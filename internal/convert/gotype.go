package convert

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/native"
)

var (
	anyType      = reflect.TypeFor[any]()
	stringType   = reflect.TypeFor[string]()
	bytesType    = reflect.TypeFor[[]byte]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	decimalType  = reflect.TypeFor[decimal.Decimal]()
	bigIntType   = reflect.TypeFor[big.Int]()
	uuidType     = reflect.TypeFor[uuid.UUID]()
	addrType     = reflect.TypeFor[netip.Addr]()
	ipType       = reflect.TypeFor[net.IP]()
	variantType  = reflect.TypeFor[native.Variant]()
	rowType      = reflect.TypeFor[native.Row]()
	objectType   = reflect.TypeFor[map[string]any]()
	listType     = reflect.TypeFor[[]any]()
)

// A class is a family of Go types, named ones included, that hold one value.
type class uint8

const (
	classOther class = iota
	classBool
	classInt
	classFloat
	classBigInt
	classDecimal
	classString
	classBytes
	classByteArray
	classTime
	classAddr
	classIP
)

func classOf(g reflect.Type) class {
	switch kind := g.Kind(); {
	case kind == reflect.Bool:
		return classBool
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return classInt
	case kind == reflect.Float32, kind == reflect.Float64:
		return classFloat
	case kind == reflect.String:
		return classString
	case g == ipType:
		return classIP
	case kind == reflect.Slice && g.Elem().Kind() == reflect.Uint8:
		return classBytes
	case kind == reflect.Array && g.Elem().Kind() == reflect.Uint8:
		return classByteArray
	case kind != reflect.Struct:
	case g.ConvertibleTo(timeType):
		return classTime
	case g.ConvertibleTo(decimalType):
		return classDecimal
	case g.ConvertibleTo(bigIntType):
		return classBigInt
	case g.ConvertibleTo(addrType):
		return classAddr
	}
	return classOther
}

func (c class) machineNumber() bool { return c >= classBool && c <= classFloat }

func (c class) number() bool { return c >= classBool && c <= classDecimal }

func (c class) text() bool { return c == classString || c == classBytes }

func implements[I any](g reflect.Type) bool {
	return reflect.PointerTo(g).Implements(reflect.TypeFor[I]())
}

// The methods of the types that plans know are passed over, as the plans give the same results faster.
func isKnown(g reflect.Type) bool { return g == uuidType || g == decimalType || isNullStruct(g) }

// isLibraryValue matches the immutable types whose methods are not the user's.
func isLibraryValue(g reflect.Type) bool {
	return g == timeType || g == uuidType || g == decimalType || g == addrType
}

func isScanner(g reflect.Type) bool { return implements[sql.Scanner](g) && !isKnown(g) }

func isValuer(g reflect.Type) bool { return implements[driver.Valuer](g) && !isKnown(g) }

func marshalsText(g reflect.Type) bool { return implements[encoding.TextMarshaler](g) }

func unmarshalsText(g reflect.Type) bool { return implements[encoding.TextUnmarshaler](g) }

// isNullStruct matches sql.Null[T] and its older kin: a value, then Valid.
func isNullStruct(g reflect.Type) bool {
	return g.Kind() == reflect.Struct && g.NumField() == 2 && g.Field(1).Name == "Valid" &&
		(g.PkgPath() == "database/sql" || g.PkgPath() == uuidType.PkgPath() || g.PkgPath() == decimalType.PkgPath())
}

func isAny(g reflect.Type) bool { return g.Kind() == reflect.Interface && g.NumMethod() == 0 }

// pointsToItself matches a type such as "type P *P".
func pointsToItself(g reflect.Type) bool {
	for range native.DefaultMaxDepth {
		if g.Kind() != reflect.Pointer {
			return false
		}
		g = g.Elem()
	}
	return true
}

// isRecord reports whether g is a struct whose fields stand for columns, rather than one value.
func isRecord(g reflect.Type) bool {
	if g.Kind() != reflect.Struct || classOf(g) != classOther || isNullStruct(g) || g == variantType || g == rowType {
		return false
	}
	if !convertsItself(g) {
		return true
	}
	// The methods may merely be promoted from one field among several. A tag settles it too.
	for field := range g.Fields() {
		if _, tagged := field.Tag.Lookup("ch"); tagged || field.Anonymous && g.NumField() > 1 && convertsItself(field.Type) {
			return true
		}
	}
	return false
}

func convertsItself(g reflect.Type) bool {
	return implements[sql.Scanner](g) || implements[driver.Valuer](g) || marshalsText(g) || unmarshalsText(g)
}

// callsUser reports whether encoding a g may run a method that is not ours or a library's.
func callsUser(g reflect.Type) bool {
	return holds(g, func(g reflect.Type) bool {
		own := isLibraryValue(g) || isNullStruct(g) || g == bigIntType || g == ipType
		return g.Kind() == reflect.Interface || !own && (convertsItself(g) || implements[json.Marshaler](g))
	}, nil)
}

var numberTypes = [...]reflect.Type{
	reflect.Bool: reflect.TypeFor[bool](), reflect.Float32: reflect.TypeFor[float32](), reflect.Float64: reflect.TypeFor[float64](),
	reflect.Int8: reflect.TypeFor[int8](), reflect.Int16: reflect.TypeFor[int16](),
	reflect.Int32: reflect.TypeFor[int32](), reflect.Int64: reflect.TypeFor[int64](),
	reflect.Uint8: reflect.TypeFor[uint8](), reflect.Uint16: reflect.TypeFor[uint16](),
	reflect.Uint32: reflect.TypeFor[uint32](), reflect.Uint64: reflect.TypeFor[uint64](),
}

// naturalType returns the Go type that holds every value of t, and that a value takes in an interface.
func naturalType(t *native.Type, style style) reflect.Type {
	switch t.Kind {
	case native.KindUInt128, native.KindUInt256, native.KindInt128, native.KindInt256:
		return reflect.PointerTo(bigIntType)
	case native.KindBFloat16:
		return numberTypes[reflect.Float32]
	case native.KindDecimal:
		return decimalType
	case native.KindDate, native.KindDate32, native.KindDateTime, native.KindDateTime64:
		return timeType
	case native.KindTime, native.KindTime64:
		return durationType
	case native.KindUUID:
		return uuidType
	case native.KindIPv4, native.KindIPv6:
		return addrType
	case native.KindEnum8, native.KindEnum16, native.KindFixedString, native.KindString:
		return stringType
	case native.KindAggregateFunction:
		return bytesType
	case native.KindNothing, native.KindVariant, native.KindDynamic:
		return anyType
	case native.KindJSON:
		return objectType
	case native.KindLowCardinality:
		return naturalType(t.Elems[0], style)
	case native.KindNullable:
		return orNil(naturalType(t.Elems[0], style))
	case native.KindArray, native.KindQBit:
		if style == plain {
			return listType
		}
		return reflect.SliceOf(naturalType(t.Elems[0], style))
	case native.KindTuple:
		return naturalTuple(t)
	case native.KindMap:
		// Only keys that encoding/json accepts; the others are not all comparable, either.
		key := naturalType(t.Elems[0], style)
		if class := classOf(key); class != classInt && class != classString && class != classTime && class != classAddr && key != uuidType {
			return reflect.TypeFor[[]native.Pair]()
		}
		return reflect.MapOf(key, naturalType(t.Elems[1], style))
	}
	return numberTypes[t.Storage()]
}

func naturalTuple(t *native.Type) reflect.Type {
	switch {
	case t.Alias == "Point":
		return reflect.TypeFor[[2]float64]()
	case t.Names != nil:
		return objectType
	}
	return listType
}

// orNil returns a type that holds a g or NULL.
func orNil(g reflect.Type) reflect.Type {
	if g.Kind() == reflect.Pointer || g.Kind() == reflect.Interface {
		return g
	}
	return reflect.PointerTo(g)
}

// isNumeric reports whether t's values are plain numbers.
func isNumeric(t *native.Type) bool {
	return t.Kind >= native.KindUInt8 && t.Kind <= native.KindDecimal
}

func isFloat(t *native.Type) bool {
	return t.Kind >= native.KindFloat32 && t.Kind <= native.KindBFloat16
}

func isInstant(t *native.Type) bool {
	return t.Kind >= native.KindDate && t.Kind <= native.KindDateTime64
}

func isSigned(t *native.Type) bool { return t.Kind >= native.KindInt8 && t.Kind != native.KindBool }

func isEnum(t *native.Type) bool { return t.Kind == native.KindEnum8 || t.Kind == native.KindEnum16 }
