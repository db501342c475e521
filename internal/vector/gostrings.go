package vector

import (
	"encoding/binary"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/wire"
)

// AppendStrings appends Go strings to a String column's data and ends.
// It takes their addresses since storing a slice that has not moved writes no pointer.
func AppendStrings(allData *[]byte, allEnds *[]int, values mem.Values[string]) {
	const shortString = 16
	*allEnds = wire.Extend(*allEnds, values.Len())
	ends := (*allEnds)[len(*allEnds)-values.Len():]
	size, firstBytes := survey(values)
	end := len(*allData)
	if room := size + shortString; room > cap(*allData)-end {
		*allData = wire.Extend(*allData, room)
	}
	data := (*allData)[:cap(*allData)]
	data[end+size] = firstBytes // past the end, only so that survey's reads are not optimized away
	for i := range ends {
		value := *values.At(i)
		if len(value) < 0x80 {
			data[end] = byte(len(value))
			end++
		} else {
			end += binary.PutUvarint(data[end:], uint64(len(value)))
		}
		if n := len(value); n >= 4 && n <= shortString {
			mem.CopyShort((*[shortString]byte)(data[end:]), value)
		} else if n > 0 {
			copy(data[end:], value)
		}
		end += len(value)
		ends[i] = end
	}
	*allData = (*allData)[:end]
}

// survey returns the most bytes that values take in a column. It reads the first byte of
// each, because so short a loop waits for many cache misses at once, where copying waits for each.
func survey(values mem.Values[string]) (size int, firstBytes byte) {
	for i := range values.Len() {
		value := *values.At(i)
		size += 1 + len(value)>>7 + len(value)
		if len(value) > 0 {
			firstBytes += value[0]
		}
	}
	return size, firstBytes
}

// CutStrings divides a copy of a String column's data, which started at base.
// Inlined, its loop would run out of registers and take twice as long.
//
//go:noinline
func CutStrings[S string | []byte](out mem.Values[S], slab S, base int, ends []int) {
	start := 0
	for i, end := range ends {
		for slab[start] >= 0x80 {
			start++
		}
		// An empty value need not keep the slab alive.
		if value := slab[start+1 : end-base]; len(value) > 0 {
			*out.At(i) = value
		}
		start = end - base
	}
}
