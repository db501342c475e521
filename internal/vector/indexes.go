package vector

import (
	"encoding/binary"

	"github.com/chnative/chnative/internal/wire"
)

// IndexWidth returns the bytes needed to tell count things apart.
func IndexWidth(count int) int {
	switch {
	case count <= 1<<8:
		return 1
	case count <= 1<<16:
		return 2
	}
	return 4
}

// Widen appends the numbers of width bytes in raw, and returns the largest.
func Widen(dst []uint32, raw []byte, width int) (_ []uint32, largest uint64) {
	start := len(dst)
	dst = wire.Extend(dst, len(raw)/width)
	switch out := dst[start:]; width {
	case 1:
		for i, v := range raw[:len(out)] {
			out[i] = uint32(v)
			largest = max(largest, uint64(v))
		}
	case 2:
		for i := range out {
			v := binary.LittleEndian.Uint16(raw[2*i:])
			out[i] = uint32(v)
			largest = max(largest, uint64(v))
		}
	default:
		for i := range out {
			v := uint64(wire.Int(raw[i*width:(i+1)*width], false))
			out[i] = uint32(v)
			largest = max(largest, v)
		}
	}
	return dst, largest
}

// Narrow appends indexes as numbers of width bytes, with limit in place of any above it.
func Narrow(dst []byte, indexes []uint32, width int, limit uint32) []byte {
	start := len(dst)
	dst = wire.Extend(dst, len(indexes)*width)
	switch out := dst[start:]; width {
	case 1:
		for i, v := range indexes {
			out[i] = byte(min(v, limit))
		}
	case 2:
		for i, v := range indexes {
			binary.LittleEndian.PutUint16(out[2*i:], uint16(min(v, limit)))
		}
	default:
		for i, v := range indexes {
			binary.LittleEndian.PutUint32(out[4*i:], min(v, limit))
		}
	}
	return dst
}

// Renumber replaces each index, all of which are below limit, with what
// translate returns for it. It asks once for each, unless indexes are few.
func Renumber(indexes []uint32, limit int, translate func(uint32) uint32) {
	if len(indexes) < 8+limit/16 {
		for i, index := range indexes {
			indexes[i] = translate(index)
		}
		return
	}
	known := make([]uint32, limit) // one more than the result, or 0
	for i, index := range indexes {
		if known[index] == 0 {
			known[index] = translate(index) + 1
		}
		indexes[i] = known[index] - 1
	}
}
