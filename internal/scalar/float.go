package scalar

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// MaxExactFloat is where float64 stops holding every integer.
const MaxExactFloat = 1 << 53

// StoreFloat fills the cell of a BFloat16, Float32 or Float64 with the value nearest to v.
func StoreFloat(cell []byte, v float64) error {
	switch len(cell) {
	case 8:
		wire.PutInt(cell, int64(math.Float64bits(v)))
		return nil
	case 4:
		wire.PutInt(cell, int64(math.Float32bits(float32(v))))
	default:
		// Eight significant bits, and fewer below the smallest normal number.
		_, exp := math.Frexp(v)
		step := math.Ldexp(1, max(exp-8, -133))
		wire.PutInt(cell, int64(math.Float32bits(float32(math.RoundToEven(v/step)*step))>>16))
	}
	if math.IsInf(valuetext.Float(cell), 0) && !math.IsInf(v, 0) {
		return ErrRange
	}
	return nil
}

// StoreIntAsFloat fills a float's cell with exactly n.
func StoreIntAsFloat(cell []byte, n *big.Int) error {
	v, accuracy := n.Float64()
	if accuracy != big.Exact {
		return ErrInexact
	}
	if err := StoreFloat(cell, v); err != nil {
		return err
	}
	if valuetext.Float(cell) != v {
		return ErrInexact
	}
	return nil
}

// ParseFloat fills a float's cell with the value nearest to a decimal number, or with inf or nan.
func ParseFloat(cell, text []byte) error {
	v, err := strconv.ParseFloat(string(text), max(8*len(cell), 32))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return ErrRange
	case err != nil, bytes.IndexByte(text, '_') >= 0, bytes.ContainsAny(text[:min(len(text), 3)], "xX"): // Go's own spellings
		return errNotNumber
	}
	return StoreFloat(cell, v)
}

// DecimalAsFloat fills a float's cell with the value nearest to that in a Decimal's.
func (x *Numbers) DecimalAsFloat(out, cell []byte, scale int) error {
	if len(cell) <= 8 && len(out) == 8 {
		// Both operands are exact, so the quotient is correctly rounded.
		if v := wire.Int(cell, true); -1<<53 <= v && v <= 1<<53 {
			return StoreFloat(out, float64(v)/math.Pow10(scale))
		}
	}
	return NearestFloat(out, x.Load(cell, true), -scale)
}

// NearestFloat fills a float's cell with the value nearest to n × 10^exp.
func NearestFloat(cell []byte, n *big.Int, exp int) error {
	text := make([]byte, 0, 32)
	if n.IsInt64() {
		text = strconv.AppendInt(text, n.Int64(), 10) // which does not allocate
	} else {
		text = append(text, n.String()...)
	}
	return ParseFloat(cell, strconv.AppendInt(append(text, 'e'), int64(exp), 10))
}

// FloatAsDecimal returns the shortest decimal that reads back as v, or else v's every digit.
func FloatAsDecimal(v float64, bits int, shortest bool) (decimal.Decimal, error) {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return decimal.Decimal{}, ErrRange
	case !shortest:
		return decimal.NewFromFloatWithExponent(v, -1074), nil
	case bits == 32:
		return decimal.NewFromFloat32(float32(v)), nil
	}
	return decimal.NewFromFloat(v), nil
}

// StoreFloat fills a cell of an integer or Decimal column with what a float of so many
// bits means: 0.1 for 0.1, rounded only if it has more digits than a Decimal does.
func (x *Numbers) StoreFloat(t *native.Type, cell []byte, v float64, bits int) error {
	isDecimal := t.Kind == native.KindDecimal
	if n, ok := shortFloat(v, t.Scale); ok && bits == 64 {
		return x.Store(t, cell, x.operand.SetInt64(n), -t.Scale)
	}
	d, err := FloatAsDecimal(v, bits, isDecimal)
	if err != nil {
		return err
	}
	if isDecimal && int(-d.Exponent()) > t.Scale {
		return x.Parse(t, cell, strconv.AppendFloat(nil, v, 'f', t.Scale, 64))
	}
	return x.Store(t, cell, mem.Coefficient(&d), int(d.Exponent()))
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
