package wire

import (
	"math/big"
	"math/bits"
)

const wordSize = bits.UintSize / 8

// BigInt sets z to the little-endian integer in b, reusing z's memory, and returns z.
func BigInt(z *big.Int, b []byte, signed bool) *big.Int {
	negative := signed && b[len(b)-1] >= 0x80
	words := Extend(z.Bits()[:0], (len(b)+wordSize-1)/wordSize)
	if words[len(words)-1] = 0; negative {
		words[len(words)-1] = ^big.Word(0)
	}
	copy(Bytes(words), b)
	if !negative {
		return z.SetBits(words)
	}
	negate(words)
	return z.Neg(z.SetBits(words))
}

// PutBigInt fills b, of at most 32 bytes, with z and reports whether z fits.
func PutBigInt(b []byte, z *big.Int, signed bool) bool {
	negative := z.Sign() < 0
	if z.BitLen() > 8*len(b) || negative && !signed {
		return false
	}
	var words [32 / wordSize]big.Word
	if copy(words[:], z.Bits()); negative {
		negate(words[:])
	}
	copy(b, Bytes(words[:]))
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
