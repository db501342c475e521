package vector

import (
	"encoding/binary"
	"math"

	"github.com/chnative/chnative/internal/wire"
)

// Strings lie one after another, each after its length as a VarUInt, and a
// second slice has the offset at which each ends.

// ScanStrings fills ends with those of the whole values in data from start. If
// the next value is cut short, it also returns where that will end, at the
// least; that is negative if its length is no VarUInt.
func ScanStrings(ends []int, data []byte, start int) (found, next int) {
	for next = start; found < len(ends) && next < len(data); found++ {
		if size := int(data[next]); size < 0x80 {
			next += 1 + size
		} else {
			size, prefix := binary.Uvarint(data[next:])
			if prefix == 0 {
				return found, len(data) + 1
			}
			if prefix < 0 {
				return found, -1
			}
			next += prefix + int(min(size, uint64(math.MaxInt-next-prefix)))
		}
		if next > len(data) {
			break
		}
		ends[found] = next
	}
	return found, next
}

// FirstBadString returns the first row whose bytes are not a length and that many more, or -1.
func FirstBadString(data []byte, ends []int) int {
	start := 0
	for row, end := range ends {
		// Most strings have a length of one byte.
		short := uint(start) < uint(len(data)) && int(int8(data[start])) == end-start-1 && end > start
		if !short && !isString(data, start, end) {
			return row
		}
		start = end
	}
	return -1
}

func isString(data []byte, start, end int) bool {
	if start >= end || end > len(data) {
		return false
	}
	size, prefix := binary.Uvarint(data[start:end])
	return prefix > 0 && size == uint64(end-start-prefix)
}

// GatherStrings appends the listed strings of fromData and fromEnds.
func GatherStrings(data []byte, ends []int, fromData []byte, fromEnds []int, rows []uint32) ([]byte, []int) {
	ends = wire.Extend(ends, len(rows))
	added := ends[len(ends)-len(rows):][:len(rows)]
	start := len(data)
	end := start
	for i, row := range rows {
		end += fromEnds[row]
		if row > 0 {
			end -= fromEnds[row-1]
		}
		added[i] = end
	}
	data = wire.Extend(data, end-start)
	for i, row := range rows {
		size := added[i] - start
		to, from := data[start:], fromData[fromEnds[row]-size:]
		if size <= 32 && len(to) >= 32 && len(from) >= 32 {
			// A copy of fixed size has no branch to mispredict. The next string overwrites the excess.
			*(*[16]byte)(to) = [16]byte(from)
			*(*[16]byte)(to[16:]) = [16]byte(from[16:])
		} else {
			copy(to[:size], from)
		}
		start += size
	}
	return data, ends
}
