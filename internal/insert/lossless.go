package insert

import (
	"math"
	"slices"

	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// lossless reports whether the server's cast from one type to another keeps every value.
func lossless(from, to *native.Type) bool {
	switch {
	case schema.SameType(from, to):
		return true
	case from.Kind == native.KindLowCardinality:
		return lossless(from.Elems[0], to)
	case to.Kind == native.KindLowCardinality:
		return lossless(from, to.Elems[0])
	case to.Kind == native.KindNullable:
		return from.Base().Kind == native.KindNothing || from.Kind != native.KindVariant && lossless(from.Base(), to.Elems[0])
	case scalar.IsNumeric(from) && scalar.IsNumeric(to):
		return holdsNumbers(to, from)
	case scalar.IsEnum(from) && scalar.IsEnum(to):
		return holdsMembers(to, from)
	}
	switch to.Kind {
	case native.KindString:
		return from.Kind == native.KindString || scalar.IsEnum(from) || from.Kind == native.KindUUID
	case native.KindAggregateFunction:
		return from.Kind == native.KindString // the server parses each state
	case native.KindDate32:
		return from.Kind == native.KindDate || from.Kind == to.Kind
	case native.KindIPv6:
		return from.Kind == native.KindIPv4 || from.Kind == to.Kind
	case native.KindDateTime64:
		// Above scale 7, 64 bits no longer reach every year.
		finer := from.Scale < to.Scale && to.Scale <= 7
		return from.Kind == native.KindDateTime || from.Kind == to.Kind && (from.Scale == to.Scale || finer)
	case native.KindArray, native.KindMap, native.KindTuple:
		// Named tuples are cast by name.
		sameNames := from.Names == nil || to.Names == nil || slices.Equal(from.Names, to.Names)
		return from.Kind == to.Kind && sameNames && slices.EqualFunc(from.Elems, to.Elems, losslessElement)
	case native.KindDynamic:
		return from.Kind == native.KindDynamic || from.Kind == native.KindVariant
	case native.KindJSON:
		return from.Kind == to.Kind && slices.Equal(from.Names, to.Names) && slices.EqualFunc(from.Elems, to.Elems, lossless) &&
			slices.Equal(from.SkipPaths, to.SkipPaths) && slices.Equal(from.SkipPatterns, to.SkipPatterns)
	}
	return to.Width > 0 && from.Kind == to.Kind && from.Width == to.Width && from.Scale == to.Scale && from.Unit == to.Unit
}

// losslessElement allows for [], whose type is Array(Nothing).
func losslessElement(from, to *native.Type) bool {
	return from.Kind == native.KindNothing || lossless(from, to)
}

func holdsMembers(to, from *native.Type) bool {
	members := make(map[native.EnumMember]bool, len(to.Enum))
	for _, member := range to.Enum {
		members[member] = true
	}
	return !slices.ContainsFunc(from.Enum, func(member native.EnumMember) bool { return !members[member] })
}

func holdsNumbers(to, from *native.Type) bool {
	switch {
	case scalar.IsFloat(from):
		return scalar.IsFloat(to) && to.Width >= from.Width
	case from.Kind == native.KindDecimal:
		return to.Kind == from.Kind && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == native.KindDecimal:
		return math.Pow10(to.Precision-to.Scale) > math.Ldexp(1, magnitudeBits(from))
	}
	return magnitudeBits(to) >= magnitudeBits(from) && (scalar.IsSigned(to) || !scalar.IsSigned(from))
}

// magnitudeBits returns how many bits of a whole number, without its sign, a type holds exactly.
func magnitudeBits(t *native.Type) int {
	switch {
	case t.Kind == native.KindBool:
		return 1
	case scalar.IsFloat(t):
		return [...]int{2: 8, 4: 24, 8: 53}[t.Width]
	case scalar.IsSigned(t):
		return 8*t.Width - 1
	}
	return 8 * t.Width
}
