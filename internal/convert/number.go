package convert

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// Numbers that a machine word holds on both sides take a cast. All others meet
// as a decimal.Decimal, which can hold any of them exactly.

func isMachineNumber(t *native.Type) bool {
	return t.Storage() != reflect.Invalid && t.Kind != native.KindDecimal
}

func decodeNumbers(t *native.Type, g reflect.Type) decoder {
	switch class := classOf(g); {
	case !class.number():
		return nil
	case class.machineNumber() && isMachineNumber(t):
		return decodeStored(t, g)
	case class.machineNumber() && t.Kind == native.KindBFloat16:
		cast := castBetween(reflect.Float64, sizedKind(g))
		return decodeCells(func(s *state, dst cursor, cell []byte) error {
			s.float = loadFloat(cell)
			return unless(cast(dst, overOne(&s.float), 1) == 1, errInexact)
		})
	case class == classFloat && t.Kind == native.KindDecimal:
		return decodeCells(func(s *state, dst cursor, cell []byte) error {
			return s.nearestFloat(dst.bytes(0, int(g.Size())), cell, t.Scale)
		})
	case class == classDecimal && !isFloat(t):
		return decodeBigInts(t, true)
	case class == classBigInt && !isFloat(t) && t.Scale == 0:
		return decodeBigInts(t, false)
	}
	return decodeCells(func(s *state, dst cursor, cell []byte) error {
		if !isFloat(t) && t.Scale == 0 {
			return storeInteger(g, dst, wire.BigInt(&s.a, cell, isSigned(t)))
		}
		if !isFloat(t) {
			return storeNumber(g, dst, newDecimal(wire.BigInt(new(big.Int), cell, isSigned(t)), int32(-t.Scale)))
		}
		d, err := floatAsDecimal(loadFloat(cell), max(8*t.Width, 32), classOf(g) == classDecimal)
		if err != nil {
			return err
		}
		return storeNumber(g, dst, d)
	})
}

func unless(ok bool, err error) error {
	if ok {
		return nil
	}
	return err
}

// decodeBigInts takes the integers and their digits from slabs.
//
//go:noinline
func decodeBigInts(t *native.Type, asDecimals bool) decoder {
	const perSlab = 1000
	words, signed, exp := max(t.Width*8/strconv.IntSize, 1), isSigned(t), int32(-t.Scale)
	return func(_ *state, c native.Column, lo, hi int, dst cursor) error {
		for start := lo; start < hi; start += perSlab {
			n, out := min(perSlab, hi-start), dst.from(start-lo)
			data, digits := c.(*native.FixedColumn).Data[start*t.Width:][:n*t.Width], make([]big.Word, n*words)
			if !asDecimals && out.stride == sizeOf[big.Int]() {
				wire.BigInts(asSlice[big.Int](out, n), digits, data, signed)
				continue
			}
			ints := make([]big.Int, n)
			wire.BigInts(ints, digits, data, signed)
			for i := range ints {
				if asDecimals {
					*at[decimal.Decimal](out, i) = newDecimal(&ints[i], exp)
				} else {
					*at[big.Int](out, i) = ints[i]
				}
			}
		}
		return nil
	}
}

// nearestFloat stores the Decimal in cell as the float that out has room for.
func (s *state) nearestFloat(out, cell []byte, scale int) error {
	if len(cell) <= 8 && len(out) == 8 {
		// Both operands are exact, so the quotient is correctly rounded.
		if v := wire.Int(cell, true); -1<<53 <= v && v <= 1<<53 {
			return storeFloat(out, float64(v)/math.Pow10(scale), true)
		}
	}
	s.text = s.appendScaled(s.text[:0], cell, true, scale)
	return parseFloat(out, s.text)
}

// storeNumber sets a Go number of type g to d.
func storeNumber(g reflect.Type, dst cursor, d decimal.Decimal) error {
	if classOf(g) == classDecimal {
		*at[decimal.Decimal](dst, 0) = d
		return nil
	}
	if !d.IsInteger() {
		return errInexact
	}
	return storeInteger(g, dst, d.BigInt())
}

// storeInteger is storeNumber for the types other than decimal.Decimal.
func storeInteger(g reflect.Type, dst cursor, n *big.Int) error {
	switch class := classOf(g); class {
	case classBigInt:
		at[big.Int](dst, 0).Set(n)
		return nil
	case classFloat:
		return storeIntAsFloat(dst.bytes(0, int(g.Size())), n)
	default:
		fits := class != classBool || n.BitLen() <= 1
		return unless(fits && wire.PutBigInt(dst.bytes(0, int(g.Size())), n, class == classInt && g.Kind() <= reflect.Int64), errRange)
	}
}

func encodeNumbers(t *native.Type, g reflect.Type) encoder {
	class, size, signed := classOf(g), int(g.Size()), classOf(g) == classInt && g.Kind() <= reflect.Int64
	switch {
	case !class.number():
		return nil
	case class == classFloat && isFloat(t) && t.Width < int(g.Size()):
		return encodeCells(g, func(_ *state, cell []byte, src cursor) error {
			return storeFloat(cell, loadFloat(src.bytes(0, size)), true)
		})
	case class.machineNumber() && isMachineNumber(t):
		return encodeStored(t, g, nil)
	case class == classDecimal && !isFloat(t):
		return encodeDecimals(t)
	}
	return encodeCells(g, func(s *state, cell []byte, src cursor) error {
		switch class {
		case classDecimal:
			d := at[decimal.Decimal](src, 0)
			return parseFloat(cell, []byte(coefficientOf(*d).String()+"e"+strconv.Itoa(int(d.Exponent()))))
		case classFloat:
			v := loadFloat(src.bytes(0, size))
			if n, ok := shortFloat(v, t.Scale); ok && size == 8 && t.Kind == native.KindDecimal {
				return s.storeScaled(t, cell, s.a.SetInt64(n), -t.Scale)
			}
			d, err := floatForScale(v, 8*size, t)
			if err != nil {
				return err
			}
			return s.storeScaled(t, cell, coefficientOf(d), int(d.Exponent()))
		}
		n := at[big.Int](src, 0)
		if class != classBigInt {
			n = wire.BigInt(&s.a, src.bytes(0, size), signed)
		}
		if isFloat(t) {
			return storeIntAsFloat(cell, n)
		}
		return s.storeScaled(t, cell, n, 0)
	})
}

//go:noinline
func encodeDecimals(t *native.Type) encoder {
	digits, scale := wordDigits(t), int64(t.Scale)
	return func(s *state, c native.Column, src cursor, n int) error {
		out := newCells(c, n)
		for i := range n {
			d := at[decimal.Decimal](src, i)
			if n := peekCoefficient(d); n != nil {
				if v, ok := scaleWord(n, int64(d.Exponent())+scale, digits); ok {
					storeWord(out.from(i), v)
					continue
				}
			}
			if err := s.storeScaled(t, out.bytes(i, t.Width), coefficientOf(*d), int(d.Exponent())); err != nil {
				return reject(i, *d, err)
			}
		}
		return nil
	}
}

// wordDigits returns how many digits are sure to fit both an int64 and a Decimal type, or -1 for other types.
func wordDigits(t *native.Type) int64 {
	if t.Kind != native.KindDecimal {
		return -1
	}
	return int64(min(t.Precision, len(tenTo)-1))
}

// scaleWord returns n × 10^shift, unless that needs a division or more digits.
func scaleWord(n *big.Int, shift, digits int64) (int64, bool) {
	words := n.Bits()
	if len(words) != 1 || shift < 0 || shift > digits {
		return 0, len(words) == 0 && digits > 0
	}
	return int64(words[0]) * tenTo[shift] * int64(n.Sign()), uint64(words[0]) < uint64(tenTo[digits-shift])
}

// storeWord fills the cell of a Decimal, which is as wide as the cursor's stride.
func storeWord(cell cursor, v int64) {
	if cell.stride == 4 {
		*at[int32](cell, 0) = int32(v)
		return
	}
	for i := uintptr(0); i < cell.stride; i, v = i+8, v>>63 {
		*at[int64](cell.field(i), 0) = v
	}
}

// maxNumberText bounds the quadratic cost of parsing digits.
const maxNumberText = 2000

var errNotNumber = errors.New("not a number")

func parseDecimal(text []byte) (decimal.Decimal, error) {
	if len(text) <= maxNumberText {
		if d, err := decimal.NewFromString(string(text)); err == nil {
			return d, nil
		}
	}
	return decimal.Decimal{}, errNotNumber
}

func numberParser(t *native.Type) parser {
	return func(s *state, cell, text []byte) error {
		if isFloat(t) {
			return parseFloat(cell, text)
		}
		if t.Kind == native.KindBool {
			v, err := strconv.ParseBool(string(text))
			*at[bool](overBytes(cell, 1), 0) = v
			return unless(err == nil, errors.New("not a boolean"))
		}
		d, err := parseDecimal(text)
		if err != nil {
			return err
		}
		return s.storeScaled(t, cell, coefficientOf(d), int(d.Exponent()))
	}
}

// powersOfTen reach past the 78 digits of the widest integer.
var powersOfTen = func() (all [80]big.Int) {
	for i := range all {
		all[i].Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
	}
	return all
}()

// storeScaled fills a cell of an integer or Decimal column with n × 10^exp.
func (s *state) storeScaled(t *native.Type, cell []byte, n *big.Int, exp int) error {
	shift := int64(exp) + int64(t.Scale)
	if v, ok := scaleWord(n, shift, wordDigits(t)); ok {
		storeWord(overBytes(cell, len(cell)), v)
		return nil
	}
	switch {
	case shift == 0 || n.Sign() == 0:
	case shift >= int64(len(powersOfTen)):
		return errRange
	case shift > 0:
		n = s.b.Mul(n, &powersOfTen[shift])
	case -shift > int64(n.BitLen()):
		return errInexact
	default:
		var divisor, rest big.Int
		if n, _ = s.b.QuoRem(n, divisor.Exp(&powersOfTen[1], big.NewInt(-shift), nil), &rest); rest.Sign() != 0 {
			return errInexact
		}
	}
	if t.Kind == native.KindDecimal && n.CmpAbs(&powersOfTen[t.Precision]) >= 0 || t.Kind == native.KindBool && n.BitLen() > 1 {
		return errRange
	}
	return unless(wire.PutBigInt(cell, n, isSigned(t)), errRange)
}

// appendScaled appends the integer in cell, divided by 10^scale, without trailing zeros.
func (s *state) appendScaled(out, cell []byte, signed bool, scale int) []byte {
	start := len(out)
	switch {
	case len(cell) > 8:
		out = s.appendBig(out, wire.BigInt(&s.a, cell, signed))
	case signed:
		out = strconv.AppendInt(out, wire.Int(cell, true), 10)
	default:
		out = strconv.AppendUint(out, uint64(wire.Int(cell, false)), 10)
	}
	if scale == 0 {
		return out
	}
	if out[start] == '-' {
		start++
	}
	for len(out)-start <= scale {
		out = slices.Insert(out, start, '0')
	}
	out = slices.Insert(out, len(out)-scale, '.')
	return bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte{'.'})
}

// appendBig uses up n. For a few words it is several times quicker than [big.Int.Append].
func (s *state) appendBig(out []byte, n *big.Int) []byte {
	const digits = 18
	if n.IsInt64() {
		return strconv.AppendInt(out, n.Int64(), 10)
	}
	n.QuoRem(n, &powersOfTen[digits], &s.b)
	// A leading 1 keeps the zeros that follow it.
	last := strconv.AppendInt(make([]byte, 0, digits+1), tenTo[digits]+s.b.Abs(&s.b).Int64(), 10)
	return append(s.appendBig(out, n), last[1:]...)
}

// decimalSummary avoids spelling out the zeros of a huge exponent.
func decimalSummary(value any) string {
	d := value.(decimal.Decimal)
	if exp := d.Exponent(); exp > maxValueText || exp < -maxValueText {
		return shorten(d.Coefficient().String()) + "e" + strconv.Itoa(int(exp))
	}
	return shorten(d.String())
}
