// Package vector has the loops over the flat slices that columns are made of.
package vector

import (
	"bytes"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/wire"
)

// AppendZeros appends n zero values.
func AppendZeros[T any](s []T, n int) []T {
	s = wire.Extend(s, n)
	clear(s[len(s)-n:])
	return s
}

// AppendRepeated appends v, n times.
func AppendRepeated[T any](s []T, v T, n int) []T {
	s = wire.Extend(s, n)
	added := s[len(s)-n:]
	for i := range added {
		added[i] = v
	}
	return s
}

// AreFlags reports whether each byte is 0 or 1.
func AreFlags(flags []byte) bool {
	return bytes.Count(flags, []byte{0})+bytes.Count(flags, []byte{1}) == len(flags)
}

// NormalizeFlags turns any non-zero byte into 1, so that it is a valid Go bool.
func NormalizeFlags(flags []byte) {
	if AreFlags(flags) {
		return
	}
	for i, b := range flags {
		flags[i] = min(b, 1)
	}
}

// Gather appends the listed values of src.
func Gather[T any](dst, src []T, rows []uint32) []T {
	start := len(dst)
	dst = wire.Extend(dst, len(rows))
	gather(dst[start:], src, rows)
	return dst
}

func gather[T any](dst, src []T, rows []uint32) {
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// GatherCells is Gather for values of width bytes.
func GatherCells(dst, src []byte, width int, rows []uint32) []byte {
	start := len(dst)
	dst = wire.Extend(dst, len(rows)*width)
	switch added := dst[start:]; width {
	case 1:
		gather(added, src, rows)
	case 2:
		gatherAs[uint16](added, src, rows)
	case 4:
		gatherAs[[4]byte](added, src, rows)
	case 8:
		gatherAs[[8]byte](added, src, rows)
	case 16:
		gatherAs[[16]byte](added, src, rows)
	default:
		for i, row := range rows {
			copy(added[i*width:(i+1)*width], src[int(row)*width:])
		}
	}
	return dst
}

func gatherAs[T mem.PointerFree](dst, src []byte, rows []uint32) {
	gather(mem.FromBytes[T](dst), mem.FromBytes[T](src), rows)
}
