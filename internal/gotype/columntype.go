package gotype

import (
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// This file is the rule for a Go value's ClickHouse type, where no column gives one.

const dynamicName = "Dynamic"

var numberNames = [...]string{
	reflect.Bool:    "Bool",
	reflect.Int8:    "Int8",
	reflect.Int16:   "Int16",
	reflect.Int32:   "Int32",
	reflect.Int64:   "Int64",
	reflect.Uint8:   "UInt8",
	reflect.Uint16:  "UInt16",
	reflect.Uint32:  "UInt32",
	reflect.Uint64:  "UInt64",
	reflect.Float32: "Float32",
	reflect.Float64: "Float64",
}

// ColumnType names the ClickHouse type for the values of g: Dynamic if they differ, and "" if there is none.
func ColumnType(g reflect.Type) string { return typeNameAt(g, 0) }

func typeNameAt(g reflect.Type, depth int) string {
	const maxDepth = 4 // below which Dynamic takes over, as g may be recursive
	inner := func(g reflect.Type) string { return typeNameAt(g, depth+1) }
	switch class := ClassOf(g); {
	case depth > maxDepth, g.Kind() == reflect.Interface, g == VariantType, IsValuer(g):
		return dynamicName
	case g == DurationType:
		return "Time64(9)"
	case g == UUIDType:
		return "UUID"
	case class == Time:
		return "DateTime64(9)"
	case class == JSONNumber, class == IP, class.IsLibraryStruct():
		return dynamicName
	case class.IsText(), GoesByName(g), HasText(g) && !class.IsMachineNumber():
		return "String"
	case class.IsMachineNumber():
		return numberNames[mem.SizedKind(g)]
	case g.Kind() == reflect.Pointer:
		return OrNull(inner(g.Elem()))
	case IsNullStruct(g):
		return OrNull(inner(g.Field(0).Type))
	case IsList(g):
		return "Array(" + inner(g.Elem()) + ")"
	case g.Kind() == reflect.Map:
		return "Map(" + inner(g.Key()) + ", " + inner(g.Elem()) + ")"
	case IsSeq2(g):
		return "Map(" + inner(g.In(0).In(0)) + ", " + inner(g.In(0).In(1)) + ")"
	case g.Kind() == reflect.Struct:
		return tupleName(g, inner)
	}
	return ""
}

func tupleName(g reflect.Type, inner func(reflect.Type) string) string {
	fields, _ := Fields(g) // an unusable struct has no type
	if len(fields) == 0 {
		return ""
	}
	elems := make([]string, len(fields))
	for i, f := range fields {
		elems[i] = sqltext.QuoteName(f.Name) + " " + inner(f.Type)
	}
	return "Tuple(" + strings.Join(elems, ", ") + ")"
}

// OrNull returns the type that holds the values of a named one, and NULL.
func OrNull(name string) string {
	if t, err := native.ParseType(name); err == nil && t.Kind > native.KindString {
		return dynamicName
	}
	return "Nullable(" + name + ")"
}

// ColumnTypeOfValue returns the type of a value whose Go type does not settle it, or else "".
func ColumnTypeOfValue(class Class, value mem.Cursor) string {
	switch class {
	case Time:
		if t := mem.At[time.Time](value, 0); !t.IsZero() && (t.Year() < 1678 || t.Year() > 2261) {
			return "DateTime64(7)"
		}
	case Addr:
		return addressName(mem.At[netip.Addr](value, 0).Is4())
	case IP:
		return addressName(mem.At[net.IP](value, 0).To4() != nil)
	case BigInt:
		if n := mem.At[big.Int](value, 0); n.Sign() > 0 && n.BitLen() == 256 {
			return "UInt256"
		}
		return "Int256"
	case Decimal:
		precision, scale := scalar.DecimalShape(*mem.At[decimal.Decimal](value, 0))
		return fmt.Sprintf("Decimal(%d, %d)", precision, min(scale, precision))
	}
	return ""
}

func addressName(is4 bool) string {
	if is4 {
		return "IPv4"
	}
	return "IPv6"
}

// ImpliesType reports whether t is the type that its own Go values are given in a Dynamic.
func ImpliesType(t *native.Type) bool {
	switch t.Kind {
	case native.KindString, native.KindUUID, native.KindIPv4, native.KindIPv6:
		return t.Alias == ""
	}
	return t.Alias == "" && scalar.IsMachineNumber(t)
}
