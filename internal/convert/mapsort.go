package convert

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
)

// A keySorter appends the indexes of the keys of several maps, those of each map
// in the order of the keys. Map i ends at key ends[i]-base.
type keySorter func(order []uint32, keys mem.Cursor, base int, ends []uint64) []uint32

func keySorterFor(g reflect.Type) keySorter {
	switch mem.SizedKind(g) {
	case reflect.String:
		return sortOrdered[string]
	case reflect.Uint8:
		return sortOrdered[uint8]
	case reflect.Uint16:
		return sortOrdered[uint16]
	case reflect.Uint32:
		return sortOrdered[uint32]
	case reflect.Uint64:
		return sortOrdered[uint64]
	case reflect.Int32:
		return sortOrdered[int32]
	case reflect.Int64:
		return sortOrdered[int64]
	}
	return func(order []uint32, keys mem.Cursor, base int, ends []uint64) []uint32 {
		return sortRuns(order, base, ends, func(a, b uint32) int { return gotype.Compare(keys.Value(int(a)), keys.Value(int(b))) })
	}
}

func sortOrdered[K cmp.Ordered](order []uint32, keys mem.Cursor, base int, ends []uint64) []uint32 {
	values := mem.Slice[K](keys)
	return sortRuns(order, base, ends, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
}

func sortRuns(order []uint32, base int, ends []uint64, compare func(a, b uint32) int) []uint32 {
	for _, end := range ends {
		start := len(order)
		for i := start; i < int(end)-base; i++ {
			order = append(order, uint32(i))
		}
		if len(order)-start > 1 {
			slices.SortFunc(order[start:], compare)
		}
	}
	return order
}
