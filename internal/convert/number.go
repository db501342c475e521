package convert

import (
	"math/big"
	"reflect"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// Numbers that a machine word holds on both sides take a cast. All others meet
// as a big integer and a power of ten, which can hold any of them exactly.

func numberColumnType(kind reflect.Kind) *native.Type {
	return mustParseType(gotype.ColumnType(mem.NumberType(kind)))
}

func numberParser(t *native.Type) parser {
	return func(s *State, cell, text []byte) error { return s.numbers.Parse(t, cell, text) }
}

func encodeNumbers(t *native.Type, g reflect.Type) *EncodePlan {
	switch class := gotype.ClassOf(g); {
	case class == gotype.JSONNumber:
		return encodeParsed(textOf(g), numberParser(t))
	case !class.IsNumber():
		return nil
	case class == gotype.Float && scalar.IsFloat(t) && t.Width < int(g.Size()):
		return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
			return scalar.StoreFloat(cell, valuetext.Float(src.Bytes(i)))
		})
	case class.IsMachineNumber() && scalar.IsMachineNumber(t):
		return encodeStored(t, g)
	case class == gotype.Float:
		bits := g.Bits()
		return encodeCells(func(s *State, cell []byte, src mem.Cursor, i int) error {
			return s.numbers.StoreFloat(t, cell, valuetext.Float(src.Bytes(i)), bits)
		})
	case class == gotype.Decimal && scalar.IsFloat(t):
		return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
			d := mem.At[decimal.Decimal](src, i)
			return scalar.NearestFloat(cell, mem.Coefficient(d), int(d.Exponent()))
		})
	case class == gotype.Decimal:
		return encodeDecimals(t)
	}
	return encodeIntegers(t, g)
}

// encodeIntegers encodes bools, integers and big integers as any numeric type.
//
//go:noinline
func encodeIntegers(t *native.Type, g reflect.Type) *EncodePlan {
	isBig := gotype.ClassOf(g) == gotype.BigInt
	signed := gotype.IsSigned(g)
	return encodeCells(func(s *State, cell []byte, src mem.Cursor, i int) error {
		var n *big.Int
		if isBig {
			n = mem.At[big.Int](src, i)
		} else {
			n = s.numbers.Load(src.Bytes(i), signed)
		}
		if scalar.IsFloat(t) {
			return scalar.StoreIntAsFloat(cell, n)
		}
		return s.numbers.Store(t, cell, n, 0)
	})
}

//go:noinline
func encodeDecimals(t *native.Type) *EncodePlan {
	ownDigits := scalar.WordDigits(t.Precision)
	sharedDigits := scalar.WordDigits(scalar.LeastPrecision(t))
	plan := fallible(func(s *State, c native.Column, src mem.Cursor) error {
		cells := newCells(c, src.Len())
		values := mem.View[decimal.Decimal](src)
		for i := 0; ; i++ {
			digits := sharedDigits
			if s.Assumed {
				digits = ownDigits
			}
			i = storeSmallDecimals(t, cells, values, i, digits)
			if i == values.Len() {
				return nil
			}
			d, cell := values.At(i), cells[i*t.Width:][:t.Width]
			if err := s.numbers.Store(t, cell, mem.Coefficient(d), int(d.Exponent())); err != nil {
				return encodeError(src, i, err)
			}
			s.Assumed = s.Assumed || !s.numbers.FitAnyPrecision(t, cell)
		}
	})
	if ownDigits == 0 || ownDigits < int64(t.Precision) { // ordinary values would not be sure
		return plan
	}
	return plan.boundedBy(func(value mem.Cursor) bool {
		d := mem.At[decimal.Decimal](value, 0)
		n := mem.PeekCoefficient(d)
		if n == nil {
			n = d.Coefficient()
		}
		_, ok := scalar.ScaleWord(n, int64(d.Exponent())+int64(t.Scale), ownDigits)
		return ok
	})
}

// storeSmallDecimals fills cells from i on, and returns the index of the first value that needs
// more digits or a division. Store does the same for one value, but the call costs as much as the work.
func storeSmallDecimals(t *native.Type, cells []byte, values mem.Values[decimal.Decimal], i int, digits int64) int {
	width, scale := t.Width, int64(t.Scale)
	for ; i < values.Len() && digits > 0; i++ {
		d := values.At(i)
		n := mem.PeekCoefficient(d)
		if n == nil {
			break
		}
		v, ok := scalar.ScaleWord(n, int64(d.Exponent())+scale, digits)
		if !ok {
			break
		}
		scalar.StoreWord(cells[i*width:(i+1)*width], v)
	}
	return i
}

func decodeNumbers(t *native.Type, g reflect.Type) decoder {
	signed := scalar.IsSigned(t)
	switch class := gotype.ClassOf(g); {
	case !class.IsNumber():
		return nil
	case class.IsMachineNumber() && scalar.IsMachineNumber(t):
		return decodeStored(t, g)
	case class == gotype.Float && t.Kind == native.KindBFloat16:
		return decodeCells(func(_ *State, dst mem.Cursor, i int, cell []byte) error {
			return scalar.StoreFloat(dst.Bytes(i), valuetext.Float(cell))
		})
	case class == gotype.Float && t.Kind == native.KindDecimal:
		return decodeCells(func(s *State, dst mem.Cursor, i int, cell []byte) error {
			return s.numbers.DecimalAsFloat(dst.Bytes(i), cell, t.Scale)
		})
	case scalar.IsFloat(t):
		return decodeFloatsExactly(g)
	case class == gotype.Decimal, class == gotype.BigInt && t.Scale == 0:
		return decodeBigInts(t, class == gotype.Decimal)
	}
	store := integerStore(g)
	return decodeCells(func(s *State, dst mem.Cursor, i int, cell []byte) error {
		n, err := s.numbers.Unscale(s.numbers.Load(cell, signed), t.Scale)
		if err != nil {
			return err
		}
		return store(dst, i, n)
	})
}

// decodeFloatsExactly decodes floats into the Go numbers that no cast covers.
func decodeFloatsExactly(g reflect.Type) decoder {
	toDecimal := gotype.ClassOf(g) == gotype.Decimal
	store := integerStore(g)
	return decodeCells(func(_ *State, dst mem.Cursor, i int, cell []byte) error {
		d, err := scalar.FloatAsDecimal(valuetext.Float(cell), max(8*len(cell), 32), toDecimal)
		switch {
		case err != nil:
			return err
		case toDecimal:
			*mem.At[decimal.Decimal](dst, i) = d
			return nil
		case !d.IsInteger():
			return scalar.ErrInexact
		}
		return store(dst, i, d.BigInt())
	})
}

// integerStore returns a function that sets a machine number or a big integer to exactly n.
func integerStore(g reflect.Type) func(dst mem.Cursor, i int, n *big.Int) error {
	class := gotype.ClassOf(g)
	signed := gotype.IsSigned(g)
	return func(dst mem.Cursor, i int, n *big.Int) error {
		switch {
		case class == gotype.BigInt:
			mem.At[big.Int](dst, i).Set(n)
		case class == gotype.Float:
			return scalar.StoreIntAsFloat(dst.Bytes(i), n)
		case class == gotype.Bool && n.BitLen() > 1, !wire.PutBigInt(dst.Bytes(i), n, signed):
			return scalar.ErrRange
		}
		return nil
	}
}

// decodeBigInts takes the integers and their digits from slabs.
//
//go:noinline
func decodeBigInts(t *native.Type, asDecimals bool) decoder {
	const perSlab = 1000
	words := max(t.Width*8/strconv.IntSize, 1)
	signed, exp := scalar.IsSigned(t), int32(-t.Scale)
	return func(_ *State, c native.Column, first int, dst mem.Cursor) error {
		for start := 0; start < dst.Len(); start += perSlab {
			out := dst.Range(start, min(start+perSlab, dst.Len()))
			cells := cellsOf(c, first+start, out.Len())
			digits := make([]big.Word, out.Len()*words)
			if !asDecimals && out.Contiguous() {
				wire.BigInts(mem.Slice[big.Int](out), digits, cells, signed)
				continue
			}
			ints := make([]big.Int, out.Len())
			wire.BigInts(ints, digits, cells, signed)
			if asDecimals {
				decimals := mem.View[decimal.Decimal](out)
				for i := range ints {
					*decimals.At(i) = mem.NewDecimal(&ints[i], exp)
				}
				continue
			}
			for i := range ints {
				*mem.At[big.Int](out, i) = ints[i]
			}
		}
		return nil
	}
}
