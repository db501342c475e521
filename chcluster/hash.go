package chcluster

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"github.com/dchest/siphash"
	"github.com/go-faster/city"
	"github.com/twmb/murmur3"

	"github.com/chnative/chnative/native"
)

// A hashFunction is one of the server's functions that take any number of arguments.
type hashFunction struct {
	bytes func([]byte) uint64
	// number, if set, takes the bits of numbers, enums and dates other than DateTime64, in place of bytes.
	number func(uint64) uint64
	// combine adds the hash of the next argument to that of those before it.
	combine func(before, next uint64) uint64
}

var hashFunctions = map[string]hashFunction{
	"cityHash64":     {bytes: city.CH64, number: intHash64, combine: hash128to64},
	"sipHash64":      {bytes: sipHash64, combine: sipCombine},
	"xxHash64":       {bytes: xxhash.Sum64, combine: hash128to64},
	"murmurHash3_64": {bytes: murmurHash64, combine: murmurCombine},
}

// column returns the hash of each value of a column that is not a tuple.
func (h hashFunction) column(column native.Column) []uint64 {
	switch column := column.(type) {
	case *native.LowCardinalityColumn:
		return lookUp(h.column(column.Dictionary), column.Keys)
	case *native.StringColumn:
		hashes := make([]uint64, column.Len())
		for row := range hashes {
			hashes[row] = h.bytes(column.At(row))
		}
		return hashes
	}
	fixed := column.(*native.FixedColumn)
	t := fixed.Type()
	if h.number != nil && t.Width <= 8 && t.Kind != native.KindFixedString && t.Kind != native.KindDateTime64 {
		return apply(h.number, bitsOf(fixed))
	}
	hashes := make([]uint64, fixed.Len())
	for row := range hashes {
		hashes[row] = h.bytes(fixed.At(row))
	}
	return hashes
}

// values returns the hash of each of values, as an integer of width bytes. It may reuse their memory.
func (h hashFunction) values(values []uint64, width int) []uint64 {
	if h.number != nil {
		return apply(h.number, values)
	}
	cell := make([]byte, 8)
	return apply(func(value uint64) uint64 {
		binary.LittleEndian.PutUint64(cell, value)
		return h.bytes(cell[:width])
	}, values)
}

func sipHash64(data []byte) uint64 { return siphash.Hash(0, 0, data) }

func sipCombine(before, next uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], before)
	binary.LittleEndian.PutUint64(both[8:], next)
	return sipHash64(both[:])
}

func murmurHash64(data []byte) uint64 {
	low, high := murmur3.Sum128(data)
	return low ^ high
}

func murmurCombine(before, next uint64) uint64 { return intHash64(before) ^ next }

// hash128to64 is CityHash's Hash128to64, which its Go libraries do not export.
func hash128to64(low, high uint64) uint64 {
	const multiplier = 0x9ddfea08eb382d69
	a := (low ^ high) * multiplier
	a ^= a >> 47
	b := (high ^ a) * multiplier
	b ^= b >> 47
	return b * multiplier
}

// intHash64 is MurmurHash3's finalizer, with the server's salt.
func intHash64(x uint64) uint64 {
	x ^= 0x4CF2D2BAAE6DA887
	x ^= x >> 33
	x *= 0xff51afd7ed558ccd
	x ^= x >> 33
	x *= 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

// intHash32 is Thomas Wang's hash from 64 to 32 bits, with the server's salt, and rotations for its right shifts.
func intHash32(x uint64) uint64 {
	x ^= 0x75D9543DE018BF45
	x = ^x + x<<18
	x ^= bits.RotateLeft64(x, -31)
	x *= 21
	x ^= bits.RotateLeft64(x, -11)
	x += x << 6
	x ^= bits.RotateLeft64(x, -22)
	return uint64(uint32(x))
}

// bitsOf returns the values of a column that is 1, 2, 4 or 8 bytes wide, zero-extended.
func bitsOf(column native.Column) []uint64 {
	if coded, ok := column.(*native.LowCardinalityColumn); ok {
		return lookUp(bitsOf(coded.Dictionary), coded.Keys)
	}
	data := column.(*native.FixedColumn).Data
	values := make([]uint64, column.Len())
	switch column.Type().Width {
	case 1:
		for row := range values {
			values[row] = uint64(data[row])
		}
	case 2:
		for row := range values {
			values[row] = uint64(binary.LittleEndian.Uint16(data[2*row:]))
		}
	case 4:
		for row := range values {
			values[row] = uint64(binary.LittleEndian.Uint32(data[4*row:]))
		}
	default:
		for row := range values {
			values[row] = binary.LittleEndian.Uint64(data[8*row:])
		}
	}
	return values
}

func lookUp(dictionary []uint64, keys []uint32) []uint64 {
	values := make([]uint64, len(keys))
	for row, key := range keys {
		values[row] = dictionary[key]
	}
	return values
}

// apply replaces each of values with f of it.
func apply(f func(uint64) uint64, values []uint64) []uint64 {
	for i, value := range values {
		values[i] = f(value)
	}
	return values
}
