// Package scalar knows the bytes of single fixed-width values: how numbers,
// times and addresses are stored in a cell of a column, and how their text is read.
package scalar

import (
	"errors"
	"reflect"

	"github.com/chnative/chnative/native"
)

// Why a value does not fit.
var (
	ErrRange   = errors.New("out of range")
	ErrInexact = errors.New("not exactly representable")
)

// IsNumeric reports whether t's values are plain numbers.
func IsNumeric(t *native.Type) bool {
	return t.Kind >= native.KindUInt8 && t.Kind <= native.KindDecimal
}

// IsFloat reports whether t is Float32, Float64 or BFloat16.
func IsFloat(t *native.Type) bool {
	return t.Kind >= native.KindFloat32 && t.Kind <= native.KindBFloat16
}

// IsSigned reports whether t, a numeric type or an Interval, has negative values.
func IsSigned(t *native.Type) bool {
	return t.Kind >= native.KindInt8 && t.Kind != native.KindBool
}

// IsInstant reports whether t is one of the Date and DateTime types.
func IsInstant(t *native.Type) bool {
	return t.Kind >= native.KindDate && t.Kind <= native.KindDateTime64
}

// IsClockTime reports whether t is Time or Time64.
func IsClockTime(t *native.Type) bool {
	return t.Kind == native.KindTime || t.Kind == native.KindTime64
}

// IsEnum reports whether t is Enum8 or Enum16.
func IsEnum(t *native.Type) bool {
	return t.Kind == native.KindEnum8 || t.Kind == native.KindEnum16
}

// IsMachineNumber reports whether t is numeric, and its values are stored as Go numbers are.
func IsMachineNumber(t *native.Type) bool {
	return IsNumeric(t) && t.Storage() != reflect.Invalid && t.Kind != native.KindDecimal
}
