// Package gotype says what a Go type is: which kind of value it holds, which
// of its methods count, and which of its fields stands for which column.
package gotype

import (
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

// The types that conversions single out.
var (
	AnyType        = reflect.TypeFor[any]()
	StringType     = reflect.TypeFor[string]()
	BytesType      = reflect.TypeFor[[]byte]()
	TimeType       = reflect.TypeFor[time.Time]()
	DurationType   = reflect.TypeFor[time.Duration]()
	DecimalType    = reflect.TypeFor[decimal.Decimal]()
	BigIntType     = reflect.TypeFor[big.Int]()
	UUIDType       = reflect.TypeFor[uuid.UUID]()
	AddrType       = reflect.TypeFor[netip.Addr]()
	IPType         = reflect.TypeFor[net.IP]()
	JSONNumberType = reflect.TypeFor[json.Number]()
	VariantType    = reflect.TypeFor[native.Variant]()
	ObjectType     = reflect.TypeFor[map[string]any]()
	ListType       = reflect.TypeFor[[]any]()
)

// A Class is a family of Go types, named ones included, that hold one value.
type Class uint8

// The classes. Other is for containers, and for types that only their methods can convert.
const (
	Other Class = iota
	Bool
	Int
	Float
	BigInt
	Decimal
	JSONNumber
	String
	Bytes
	ByteArray
	Time
	Addr
	IP
)

// ClassOf returns the class of g.
func ClassOf(g reflect.Type) Class {
	switch kind := g.Kind(); {
	case kind == reflect.Bool:
		return Bool
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return Int
	case kind == reflect.Float32, kind == reflect.Float64:
		return Float
	case g == JSONNumberType:
		return JSONNumber
	case kind == reflect.String:
		return String
	case g == IPType:
		return IP
	case kind == reflect.Slice && isByte(g.Elem()):
		return Bytes
	case kind == reflect.Array && isByte(g.Elem()):
		return ByteArray
	case kind != reflect.Struct:
		return Other
	case g.ConvertibleTo(TimeType):
		return Time
	case g.ConvertibleTo(DecimalType):
		return Decimal
	case g.ConvertibleTo(BigIntType):
		return BigInt
	case g.ConvertibleTo(AddrType):
		return Addr
	}
	return Other
}

// isByte leaves out the types that convert themselves, as a list of those is not text.
func isByte(g reflect.Type) bool {
	return g.Kind() == reflect.Uint8 && (g.PkgPath() == "" || !HasText(g) && !convertsItself(g))
}

// IsMachineNumber reports whether c is Bool, Int or Float.
func (c Class) IsMachineNumber() bool { return c >= Bool && c <= Float }

// IsNumber reports whether c is a machine number, BigInt or Decimal.
func (c Class) IsNumber() bool { return c >= Bool && c <= Decimal }

// IsText reports whether c's values are their own text: String, Bytes or JSONNumber.
func (c Class) IsText() bool { return c >= JSONNumber && c <= Bytes }

// IsAny reports whether g is an empty interface.
func IsAny(g reflect.Type) bool { return g.Kind() == reflect.Interface && g.NumMethod() == 0 }

// IsSeq2 reports whether g has the form of an iter.Seq2.
func IsSeq2(g reflect.Type) bool { return g.Kind() == reflect.Func && g.CanSeq2() }

// IsNullStruct matches sql.Null[T] and its older kin: a value, then Valid.
func IsNullStruct(g reflect.Type) bool {
	if g.Kind() != reflect.Struct || g.NumField() != 2 {
		return false
	}
	pkg := g.PkgPath()
	return (pkg == "database/sql" || pkg == UUIDType.PkgPath() || pkg == DecimalType.PkgPath()) && g.Field(1).Name == "Valid"
}

// PointsToItself matches a type such as "type P *P".
func PointsToItself(g reflect.Type) bool {
	for range native.DefaultMaxDepth {
		if g.Kind() != reflect.Pointer {
			return false
		}
		g = g.Elem()
	}
	return true
}

// Contains reports whether a value of g can contain a type that matches.
func Contains(g reflect.Type, match func(reflect.Type) bool) bool {
	return contains(g, match, map[reflect.Type]bool{})
}

func contains(g reflect.Type, match func(reflect.Type) bool, seen map[reflect.Type]bool) bool {
	if seen[g] {
		return false
	}
	seen[g] = true
	if match(g) {
		return true
	}
	switch g.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return contains(g.Elem(), match, seen)
	case reflect.Map:
		return contains(g.Key(), match, seen) || contains(g.Elem(), match, seen)
	case reflect.Struct:
		for f := range g.Fields() {
			if contains(f.Type, match, seen) {
				return true
			}
		}
	}
	return false
}

// IsSigned reports whether g is a signed integer.
func IsSigned(g reflect.Type) bool { return g.Kind() >= reflect.Int && g.Kind() <= reflect.Int64 }

// IsList reports whether g is a slice or an array.
func IsList(g reflect.Type) bool { return g.Kind() == reflect.Slice || g.Kind() == reflect.Array }

// IsLibraryStruct matches the classes whose named types lose the text methods of their library.
func (c Class) IsLibraryStruct() bool { return c == BigInt || c == Decimal || c == Addr }
