package convert

import (
	"slices"

	"github.com/chnative/chnative/native"
)

// Lossless reports whether the server's cast from one type to another keeps every value.
func Lossless(from, to *native.Type) bool {
	switch {
	case from == to || from.String() == to.String():
		return true
	case from.Kind == native.KindLowCardinality:
		return Lossless(from.Elems[0], to)
	case to.Kind == native.KindLowCardinality:
		return Lossless(from, to.Elems[0])
	case to.Kind == native.KindNullable:
		return from.Base().Kind == native.KindNothing || from.Kind != native.KindVariant && Lossless(from.Base(), to.Elems[0])
	case isNumeric(from) && isNumeric(to):
		return holdsNumbers(to, from)
	case isEnum(from) && isEnum(to):
		numbers := numbersByName(to)
		return !slices.ContainsFunc(from.Enum, func(m native.EnumMember) bool {
			number, ok := numbers.Find([]byte(m.Name))
			return !ok || int16(number) != m.Value
		})
	}
	switch to.Kind {
	case native.KindString:
		return from.Kind == native.KindString || isEnum(from) || from.Kind == native.KindUUID
	case native.KindAggregateFunction:
		return from.Kind == native.KindString // the server parses each state
	case native.KindDate32:
		return from.Kind == native.KindDate || from.Kind == to.Kind
	case native.KindIPv6:
		return from.Kind == native.KindIPv4 || from.Kind == to.Kind
	case native.KindDateTime64:
		// Above scale 7, 64 bits no longer reach every year.
		return from.Kind == native.KindDateTime || from.Kind == to.Kind && (from.Scale == to.Scale || from.Scale < to.Scale && to.Scale <= 7)
	case native.KindArray, native.KindMap, native.KindTuple:
		// Named tuples are cast by name.
		return from.Kind == to.Kind && (from.Names == nil || to.Names == nil || slices.Equal(from.Names, to.Names)) &&
			slices.EqualFunc(from.Elems, to.Elems, func(a, b *native.Type) bool { return a.Kind == native.KindNothing || Lossless(a, b) })
	case native.KindDynamic:
		return from.Kind == native.KindDynamic || from.Kind == native.KindVariant
	case native.KindJSON:
		return from.Kind == to.Kind && slices.Equal(from.Names, to.Names) && slices.EqualFunc(from.Elems, to.Elems, Lossless) &&
			slices.Equal(from.SkipPaths, to.SkipPaths) && slices.Equal(from.SkipPatterns, to.SkipPatterns)
	}
	return to.Width > 0 && from.Kind == to.Kind && from.Width == to.Width && from.Scale == to.Scale && from.Unit == to.Unit
}

func holdsNumbers(to, from *native.Type) bool {
	bits := func(t *native.Type) int {
		switch {
		case t.Kind == native.KindBool:
			return 1
		case isFloat(t):
			return [...]int{2: 8, 4: 24, 8: 53}[t.Width]
		case isSigned(t):
			return 8*t.Width - 1
		}
		return 8 * t.Width
	}
	switch {
	case isFloat(from):
		return isFloat(to) && to.Width >= from.Width
	case from.Kind == native.KindDecimal:
		return to.Kind == from.Kind && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == native.KindDecimal:
		return powersOfTen[to.Precision-to.Scale].BitLen() > bits(from)+1
	}
	return bits(to) >= bits(from) && (isSigned(to) || !isSigned(from))
}
