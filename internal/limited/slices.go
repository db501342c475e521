package limited

import (
	"math"
	"slices"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/internal/wire"
)

// Indexes appends n numbers of width bytes and returns the largest.
func (r *Reader) Indexes(dst []uint32, n, width int) (_ []uint32, largest uint64) {
	const piece = 4096
	for ; n > 0 && r.Charge(min(n, piece), max(4-width, 0)); n -= piece {
		var top uint64
		dst, top = vector.Widen(dst, r.Borrow(min(n, piece), width), width)
		largest = max(largest, top)
	}
	return dst, largest
}

// Offsets reads n offsets into the memory of reuse. It returns none after an error.
func (r *Reader) Offsets(reuse []uint64, n int) []uint64 {
	offsets := mem.FromBytes[uint64](r.Append(mem.Bytes(reuse[:cap(reuse)])[:0], n, 8))
	switch {
	case r.Err() != nil, n == 0:
		return nil
	case !slices.IsSorted(offsets):
		r.Failf("offsets decrease")
		return nil
	case offsets[n-1] > uint64(r.budget):
		r.Charge(math.MaxInt, 2) // for its error
		return nil
	}
	return offsets
}

// EndOfGaps marks the last gap of a sparse column.
const EndOfGaps = 1 << 62

// Gaps returns the number of zeros before each value of a sparse column, and after the last.
func (r *Reader) Gaps(rows int) (gaps []int) {
	left := uint64(rows)
	for last := false; !last && r.Err() == nil; {
		gap := r.Uvarint()
		last = gap&EndOfGaps != 0
		gap &^= EndOfGaps
		if last && gap != left || !last && gap >= left {
			r.Failf("sparse offsets do not add up to %d rows", rows)
		}
		gaps = append(gaps, int(gap))
		left -= gap + 1
	}
	return gaps
}

// Strings appends n strings to data, each after its length, and their ends to
// ends. It copies about as many bytes as they should take, and then scans those.
func (r *Reader) Strings(data []byte, ends []int, n int) ([]byte, []int) {
	const leastRead, mostRead = 64, 1 << 30
	first, start := len(ends), len(data)
	end := start // of the last whole value
	lacking := 0 // of the value after it
	r.Charge(n, 8)
	for n > 0 && r.Err() == nil {
		done := len(ends)
		average := (end-start)/(done-first+1) + 1
		expected := min(n, mostRead/average) * average
		data = r.Guess(data, max(min(lacking, mostRead), expected, leastRead))

		ends = wire.Extend(ends, min(n, len(data)-end))
		found, next := vector.ScanStrings(ends[done:], data, end)
		ends = ends[:done+found]
		if found > 0 {
			r.Charge(ends[len(ends)-1]-end, 1)
			end = ends[len(ends)-1]
		}
		n -= found
		lacking = next - len(data)
		if next < 0 {
			r.Failf("VarUInt overflows 64 bits")
		} else if next-end > r.available() {
			r.Charge(next-end, 1) // for its error
		}
	}
	if r.Err() == nil {
		r.Unread(data[end:])
		r.received(end - start)
	}
	return data[:end], ends
}
