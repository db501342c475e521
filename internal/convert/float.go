package convert

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// loadFloat reads a BFloat16, Float32 or Float64, told apart by their size.
func loadFloat(cell []byte) float64 {
	bits := uint64(wire.Int(cell, false))
	if len(cell) == 8 {
		return math.Float64frombits(bits)
	}
	return float64(math.Float32frombits(uint32(bits) << (32 - 8*len(cell))))
}

// storeFloat fills cell with v or, if round is set, with the nearest value.
func storeFloat(cell []byte, v float64, round bool) error {
	nearest := v
	switch len(cell) {
	case 8:
		wire.PutInt(cell, int64(math.Float64bits(v)))
	case 4:
		wire.PutInt(cell, int64(math.Float32bits(float32(v))))
		nearest = loadFloat(cell)
	default:
		// Eight significant bits, and fewer below the smallest normal number.
		_, exp := math.Frexp(v)
		step := math.Ldexp(1, max(exp-8, -133))
		wire.PutInt(cell, int64(math.Float32bits(float32(math.RoundToEven(v/step)*step))>>16))
		nearest = loadFloat(cell)
	}
	if math.IsInf(nearest, 0) && !math.IsInf(v, 0) {
		return errRange
	}
	return unless(round || nearest == v, errInexact)
}

func storeIntAsFloat(cell []byte, n *big.Int) error {
	v, accuracy := n.Float64()
	if accuracy != big.Exact {
		return errInexact
	}
	return storeFloat(cell, v, false)
}

func parseFloat(cell, text []byte) error {
	v, err := strconv.ParseFloat(string(text), max(8*len(cell), 32))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errRange
	case err != nil:
		return errNotNumber
	}
	return storeFloat(cell, v, true)
}

// floatAsDecimal returns the shortest decimal that reads back as v, or else v's every digit.
func floatAsDecimal(v float64, bits int, shortest bool) (decimal.Decimal, error) {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return decimal.Decimal{}, errRange
	case !shortest:
		return decimal.NewFromFloatWithExponent(v, -1074), nil
	case bits == 32:
		return decimal.NewFromFloat32(float32(v)), nil
	}
	return decimal.NewFromFloat(v), nil
}

// shortFloat returns n if n / 10^scale is the shortest decimal that reads back
// as v. No two decimals of up to 15 digits read back as the same float64.
func shortFloat(v float64, scale int) (n int64, ok bool) {
	if scale >= len(tenTo) {
		return 0, false
	}
	scaled := math.Round(v * float64(tenTo[scale]))
	return int64(scaled), math.Abs(scaled) < 1e15 && scaled/float64(tenTo[scale]) == v
}

// floatForScale returns what a float means to a column: 0.1 for 0.1, rounded
// only if it has more digits than a Decimal does.
func floatForScale(v float64, bits int, t *native.Type) (decimal.Decimal, error) {
	d, err := floatAsDecimal(v, bits, t.Kind == native.KindDecimal)
	if err != nil || t.Kind != native.KindDecimal || int(-d.Exponent()) <= t.Scale {
		return d, err
	}
	return decimal.NewFromString(strconv.FormatFloat(v, 'f', t.Scale, 64))
}

// appendFloat appends the shortest text that reads back as v, spelt as the server does.
func appendFloat(out []byte, v float64, bits int) []byte {
	switch abs := math.Abs(v); {
	case math.IsNaN(v):
		return append(out, "nan"...)
	case math.IsInf(v, 1):
		return append(out, "inf"...)
	case math.IsInf(v, -1):
		return append(out, "-inf"...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		return strconv.AppendFloat(out, v, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, v, 'f', -1, bits)
}
