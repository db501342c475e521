package wire

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/chnative/chnative/internal/mem"
)

const wordSize = bits.UintSize / 8

// Int reads a little-endian integer of 1, 2, 4 or 8 bytes.
func Int(b []byte, signed bool) int64 {
	var v uint64
	switch len(b) {
	case 8:
		v = binary.LittleEndian.Uint64(b)
	case 4:
		v = uint64(binary.LittleEndian.Uint32(b))
	case 2:
		v = uint64(binary.LittleEndian.Uint16(b))
	default:
		v = uint64(b[0])
	}
	if unused := 64 - 8*len(b); signed {
		return int64(v<<unused) >> unused
	}
	return int64(v)
}

// PutInt fills 1, 2, 4 or 8 bytes with the low bytes of v.
func PutInt(b []byte, v int64) {
	switch len(b) {
	case 8:
		binary.LittleEndian.PutUint64(b, uint64(v))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(v))
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(v))
	default:
		b[0] = byte(v)
	}
}

// BigInt sets z to the little-endian integer in b, reusing z's memory, and returns z.
func BigInt(z *big.Int, b []byte, signed bool) *big.Int {
	var one [1]big.Int
	BigInts(one[:], Extend(z.Bits()[:0], (len(b)+wordSize-1)/wordSize), b, signed)
	*z = one[0]
	return z
}

// BigInts divides b among ints. They keep their digits in words, which are just enough.
func BigInts(ints []big.Int, words []big.Word, b []byte, signed bool) {
	each := 1
	if len(b) == len(words)*wordSize {
		copy(mem.Bytes(words), b)
		each = len(words) / len(ints)
	} else {
		for i, width := 0, len(b)/len(ints); i < len(words); i++ {
			words[i] = big.Word(Int(b[i*width:][:width], signed))
		}
	}
	for i := range ints {
		own := words[i*each:][:each:each]
		negative := signed && int(own[each-1]) < 0
		if negative {
			negate(own)
		}
		if z := ints[i].SetBits(own); negative {
			z.Neg(z)
		}
	}
}

// PutBigInt fills b, whose size is a power of two, with z and reports whether z fits.
func PutBigInt(b []byte, z *big.Int, signed bool) bool {
	negative := z.Sign() < 0
	if z.BitLen() > 8*len(b) || negative && !signed {
		return false
	}
	var short [1]big.Word
	words := short[:]
	if len(b) >= wordSize {
		words = mem.FromBytes[big.Word](b)
	}
	for i, digits := 0, z.Bits(); i < len(words); i++ {
		words[i] = 0
		if i < len(digits) {
			words[i] = digits[i]
		}
	}
	if negative {
		negate(words)
	}
	if len(b) < wordSize {
		PutInt(b, int64(short[0]))
	}
	return !signed || negative == (b[len(b)-1] >= 0x80)
}

// negate takes the two's complement.
func negate(words []big.Word) {
	carry := uint(1)
	for i, w := range words {
		var sum uint
		sum, carry = bits.Add(^uint(w), 0, carry)
		words[i] = big.Word(sum)
	}
}
