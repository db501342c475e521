package convert

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A style says what a value becomes in an interface. It matters most for Variant, Dynamic and JSON.
type style uint8

const (
	declared  style = iota // not inside an interface yet
	typed                  // a member is a native.Variant, unless the plain value implies its type
	plain                  // a member is its plain value, and an array is []any
	forDriver              // a DriverType
	withType               // a native.Variant
)

var numberTypes = [...]reflect.Type{
	reflect.Bool:    reflect.TypeFor[bool](),
	reflect.Int8:    reflect.TypeFor[int8](),
	reflect.Int16:   reflect.TypeFor[int16](),
	reflect.Int32:   reflect.TypeFor[int32](),
	reflect.Int64:   reflect.TypeFor[int64](),
	reflect.Uint8:   reflect.TypeFor[uint8](),
	reflect.Uint16:  reflect.TypeFor[uint16](),
	reflect.Uint32:  reflect.TypeFor[uint32](),
	reflect.Uint64:  reflect.TypeFor[uint64](),
	reflect.Float32: reflect.TypeFor[float32](),
	reflect.Float64: reflect.TypeFor[float64](),
}

var (
	anyValues      = mem.TypeFor[any]()
	rawMessageType = reflect.TypeFor[json.RawMessage]()
)

// GoType returns the Go type that holds every value of t.
func GoType(t *native.Type) reflect.Type { return ownType(t, typed) }

// DriverType returns the Go type that database/sql and Scanners are given for t's values that are not NULL.
func DriverType(t *native.Type) reflect.Type {
	switch t.Base().Kind {
	case native.KindUUID, native.KindDecimal:
		return gotype.StringType
	case native.KindIPv4, native.KindIPv6:
		return gotype.IPType
	case native.KindJSON:
		return gotype.BytesType
	}
	return GoType(t.Base())
}

func ownType(t *native.Type, style style) reflect.Type {
	switch t.Kind {
	case native.KindUInt128, native.KindUInt256, native.KindInt128, native.KindInt256:
		return reflect.PointerTo(gotype.BigIntType)
	case native.KindBFloat16:
		return numberTypes[reflect.Float32]
	case native.KindDecimal:
		return gotype.DecimalType
	case native.KindDate, native.KindDate32, native.KindDateTime, native.KindDateTime64:
		return gotype.TimeType
	case native.KindTime, native.KindTime64:
		return gotype.DurationType
	case native.KindUUID:
		return gotype.UUIDType
	case native.KindIPv4, native.KindIPv6:
		return gotype.AddrType
	case native.KindEnum8, native.KindEnum16, native.KindFixedString, native.KindString:
		return gotype.StringType
	case native.KindAggregateFunction:
		return gotype.BytesType
	case native.KindNothing, native.KindVariant, native.KindDynamic:
		return gotype.AnyType
	case native.KindJSON:
		return gotype.ObjectType
	case native.KindLowCardinality:
		return ownType(t.Elems[0], style)
	case native.KindNullable:
		return orNil(ownType(t.Elems[0], style))
	case native.KindArray, native.KindQBit:
		if style == plain {
			return gotype.ListType
		}
		return reflect.SliceOf(ownType(t.Elems[0], style))
	case native.KindTuple:
		return ownTupleType(t)
	case native.KindMap:
		return ownMapType(t, style)
	}
	return numberTypes[t.Storage()]
}

func ownTupleType(t *native.Type) reflect.Type {
	switch {
	case t.Alias == "Point":
		return reflect.TypeFor[[2]float64]()
	case t.Names != nil:
		return gotype.ObjectType
	}
	return gotype.ListType
}

// ownMapType is a Go map only for keys that encoding/json accepts. The others are not all comparable.
func ownMapType(t *native.Type, style style) reflect.Type {
	key := ownType(t.Elems[0], style)
	switch gotype.ClassOf(key) {
	case gotype.Int, gotype.String, gotype.Time, gotype.Addr, gotype.ByteArray:
		return reflect.MapOf(key, ownType(t.Elems[1], style))
	}
	return reflect.TypeFor[[]native.Pair]()
}

// orNil returns a type that holds a g or NULL.
func orNil(g reflect.Type) reflect.Type {
	if g.Kind() == reflect.Pointer || g.Kind() == reflect.Interface {
		return g
	}
	return reflect.PointerTo(g)
}

// hasUserMethods reports whether g or a part of it has a method that a conversion might call.
// An interface counts, as it can hold anything.
func hasUserMethods(g reflect.Type) bool {
	return gotype.Contains(g, func(g reflect.Type) bool {
		if gotype.IsLibraryValue(g) || gotype.IsNullStruct(g) {
			return false
		}
		return g.Kind() == reflect.Interface || gotype.IsScanner(g) || gotype.IsValuer(g) || gotype.HasText(g) || gotype.ReadsText(g) ||
			gotype.Implements[json.Marshaler](g) || gotype.Implements[json.Unmarshaler](g) ||
			gotype.Implements[encoding.BinaryMarshaler](g) || gotype.Implements[encoding.BinaryUnmarshaler](g)
	})
}

// isSimple reports whether values of g can be copied freely, and convert without the user's code.
func isSimple(g reflect.Type) bool { return mem.TypeOf(g).Flat() && !hasUserMethods(g) }

func isSignedInt(g reflect.Type) bool { return g.Kind() >= reflect.Int && g.Kind() <= reflect.Int64 }

func isList(g reflect.Type) bool { return g.Kind() == reflect.Slice || g.Kind() == reflect.Array }
