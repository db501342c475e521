package scalar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// MaxNumberText bounds the quadratic cost of parsing digits.
const MaxNumberText = 2000

var (
	errNotNumber = errors.New("not a number")
	errNotBool   = errors.New("not a boolean")
)

// tenTo holds the powers of ten that fit an int64.
var tenTo = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// powersOfTen reach past the 78 digits of the widest integer.
var powersOfTen = func() (all [80]big.Int) {
	for i := range all {
		all[i].Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
	}
	return all
}()

// Numbers is scratch memory for exact arithmetic. The zero Numbers is ready.
type Numbers struct {
	operand, result big.Int
}

// Load returns the integer in cell. It is valid until the next use of x, to which it may be passed.
func (x *Numbers) Load(cell []byte, signed bool) *big.Int {
	return wire.BigInt(&x.operand, cell, signed)
}

// Int returns n, under the same terms as Load.
func (x *Numbers) Int(n int64) *big.Int { return x.operand.SetInt64(n) }

// Unscale returns n / 10^scale, which must be whole, under the same terms as Load.
func (x *Numbers) Unscale(n *big.Int, scale int) (*big.Int, error) {
	if scale == 0 {
		return n, nil
	}
	n, rest := x.operand.QuoRem(n, &powersOfTen[scale], &x.result)
	if rest.Sign() != 0 {
		return nil, ErrInexact
	}
	return n, nil
}

// LeastPrecision returns that of the narrowest Decimal with the width and scale of t, or 0 for an integer type.
func LeastPrecision(t *native.Type) int {
	if t.Kind != native.KindDecimal {
		return 0
	}
	return max(t.Scale, [...]int{4: 1, 8: 10, 16: 19, 32: 39}[t.Width])
}

// FitAnyPrecision reports whether cells of t would also fit with [LeastPrecision].
func (x *Numbers) FitAnyPrecision(t *native.Type, cells []byte) bool {
	digits := LeastPrecision(t)
	if digits >= t.Precision {
		return true
	}
	switch t.Width {
	case 4:
		return allBelow(mem.FromBytes[int32](cells), tenTo[digits])
	case 8:
		return allBelow(mem.FromBytes[int64](cells), tenTo[digits])
	}
	// A cell whose upper words only extend the sign has at most 19 digits.
	words, perCell := mem.FromBytes[int64](cells), t.Width/8
	for start := 0; start < len(words); start += perCell {
		var upper int64
		for _, word := range words[start+1 : start+perCell] {
			upper |= word ^ words[start]>>63
		}
		if upper != 0 && x.Load(cells[8*start:][:t.Width], true).CmpAbs(&powersOfTen[digits]) >= 0 {
			return false
		}
	}
	return true
}

func allBelow[T int32 | int64](values []T, limit int64) bool {
	for _, v := range values {
		if uint64(int64(v)+limit-1) >= uint64(2*limit-1) {
			return false
		}
	}
	return true
}

// Store fills a cell of an integer or Decimal column with n × 10^exp.
func (x *Numbers) Store(t *native.Type, cell []byte, n *big.Int, exp int) error {
	shift := int64(exp) + int64(t.Scale)
	if t.Kind == native.KindDecimal {
		if v, ok := ScaleWord(n, shift, WordDigits(t.Precision)); ok {
			StoreWord(cell, v)
			return nil
		}
	}
	switch {
	case shift == 0 || n.Sign() == 0:
	case shift >= int64(len(powersOfTen)):
		return ErrRange
	case shift > 0:
		n = x.result.Mul(n, &powersOfTen[shift])
	case -shift > int64(n.BitLen()):
		return ErrInexact
	default:
		var divisor, rest big.Int
		divisor.Exp(&powersOfTen[1], big.NewInt(-shift), nil)
		n, _ = x.result.QuoRem(n, &divisor, &rest)
		if rest.Sign() != 0 {
			return ErrInexact
		}
	}
	switch {
	case t.Kind == native.KindDecimal && n.CmpAbs(&powersOfTen[t.Precision]) >= 0,
		t.Kind == native.KindBool && n.BitLen() > 1,
		!wire.PutBigInt(cell, n, IsSigned(t)):
		return ErrRange
	}
	return nil
}

// WordDigits returns how many digits are sure to fit both an int64 and a precision.
func WordDigits(precision int) int64 { return int64(min(precision, len(tenTo)-1)) }

// ScaleWord returns n × 10^shift, unless that needs a division or more digits.
func ScaleWord(n *big.Int, shift, digits int64) (int64, bool) {
	words := n.Bits()
	if len(words) != 1 || shift < 0 || shift > digits {
		return 0, len(words) == 0
	}
	return int64(words[0]) * tenTo[shift] * int64(n.Sign()), uint64(words[0]) < uint64(tenTo[digits-shift])
}

// StoreWord fills the cell of a Decimal.
func StoreWord(cell []byte, v int64) {
	if len(cell) == 4 {
		binary.LittleEndian.PutUint32(cell, uint32(v))
		return
	}
	binary.LittleEndian.PutUint64(cell, uint64(v))
	for i := 8; i < len(cell); i += 8 {
		binary.LittleEndian.PutUint64(cell[i:], uint64(v>>63))
	}
}

// Parse fills a cell of a numeric column, or of an Interval, from text.
func (x *Numbers) Parse(t *native.Type, cell, text []byte) error {
	switch {
	case bytes.EqualFold(text, []byte("true")), t.Kind == native.KindBool && bytes.EqualFold(text, []byte("t")):
		text = []byte("1")
	case bytes.EqualFold(text, []byte("false")), t.Kind == native.KindBool && bytes.EqualFold(text, []byte("f")):
		text = []byte("0")
	}
	if IsFloat(t) {
		return ParseFloat(cell, text)
	}
	n, exp, err := x.parseDecimal(text)
	if err != nil && t.Kind == native.KindBool {
		return errNotBool
	}
	if err != nil {
		return err
	}
	return x.Store(t, cell, n, exp)
}

// parseDecimal reads digits with an optional sign, point and exponent, as n × 10^exp.
func (x *Numbers) parseDecimal(text []byte) (n *big.Int, exp int, err error) {
	if len(text) > MaxNumberText {
		return nil, 0, errNotNumber
	}
	in := scanner{text: text}
	negative := in.take('-')
	if !negative {
		in.take('+')
	}
	whole := in.digits()
	var fraction []byte
	if in.take('.') {
		fraction = in.digits()
	}
	if in.take('e') || in.take('E') {
		written, err := strconv.ParseInt(string(in.text), 10, 30)
		if err != nil {
			return nil, 0, errNotNumber
		}
		exp = int(written)
		in.text = nil
	}
	n = &x.operand
	switch count := len(whole) + len(fraction); {
	case count == 0 || !in.done():
		return nil, 0, errNotNumber
	case count < len(tenTo):
		n.SetInt64(valueOf(whole)*tenTo[len(fraction)] + valueOf(fraction))
	default:
		n.SetString(string(whole)+string(fraction), 10)
	}
	if negative {
		n.Neg(n)
	}
	return n, exp - len(fraction), nil
}

// DecimalShape returns the precision, 38 or 76, and the scale that d needs.
func DecimalShape(d decimal.Decimal) (precision, scale int) {
	exp := int64(d.Exponent())
	scale = int(min(max(-exp, 0), math.MaxInt32))
	if scale > 38 || int64(d.NumDigits())+max(exp, 0) > 38 {
		return 76, scale
	}
	return 38, scale
}
