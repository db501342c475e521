package gotype

import (
	"reflect"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// Own returns the Go type that holds every value of t. With anyLists, that of an array is []any.
func Own(t *native.Type, anyLists bool) reflect.Type {
	switch t.Kind {
	case native.KindUInt128, native.KindUInt256, native.KindInt128, native.KindInt256:
		return reflect.PointerTo(BigIntType)
	case native.KindBFloat16:
		return mem.NumberType(reflect.Float32)
	case native.KindDecimal:
		return DecimalType
	case native.KindDate, native.KindDate32, native.KindDateTime, native.KindDateTime64:
		return TimeType
	case native.KindTime, native.KindTime64:
		return DurationType
	case native.KindUUID:
		return UUIDType
	case native.KindIPv4, native.KindIPv6:
		return AddrType
	case native.KindEnum8, native.KindEnum16, native.KindFixedString, native.KindString:
		return StringType
	case native.KindAggregateFunction:
		return BytesType
	case native.KindNothing, native.KindVariant, native.KindDynamic:
		return AnyType
	case native.KindJSON:
		return ObjectType
	case native.KindLowCardinality:
		return Own(t.Elems[0], anyLists)
	case native.KindNullable:
		return orNil(Own(t.Elems[0], anyLists))
	case native.KindArray, native.KindQBit:
		if anyLists {
			return ListType
		}
		return reflect.SliceOf(Own(t.Elems[0], anyLists))
	case native.KindTuple:
		return ownTupleType(t)
	case native.KindMap:
		return ownMapType(t, anyLists)
	}
	return mem.NumberType(t.Storage())
}

func ownTupleType(t *native.Type) reflect.Type {
	switch {
	case t.Alias == "Point":
		return reflect.TypeFor[[2]float64]()
	case t.Names != nil:
		return ObjectType
	}
	return ListType
}

// ownMapType is a Go map only for keys that encoding/json accepts. The others are not all comparable.
func ownMapType(t *native.Type, anyLists bool) reflect.Type {
	key := Own(t.Elems[0], anyLists)
	switch ClassOf(key) {
	case Int, String, Time, Addr, ByteArray:
		return reflect.MapOf(key, Own(t.Elems[1], anyLists))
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
