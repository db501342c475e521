package gotype

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/mem"
)

// An EntrySorter lists the entries of maps of one type, in the order of [Compare].
// It belongs to one goroutine.
type EntrySorter struct {
	maps     *mem.Maps
	keyOrder keyOrder

	// The last map that was sorted: its entries as they came, and their order.
	lastKeys               mem.Cursor
	keyMemory, valueMemory mem.Buffer
	order                  []uint32
	// steady says that it started with the same key as the one before. Asking the next
	// map for the same keys is then likely to work, at a third of the cost of sorting.
	steady bool
}

// NewEntrySorter returns a sorter for a map type.
func NewEntrySorter(t *mem.Type) *EntrySorter {
	return &EntrySorter{maps: mem.MapsOf(t), keyOrder: keyOrderOf(t.Key().Reflect())}
}

// List stores the entries of map i of src in keys and values, which have its length.
func (s *EntrySorter) List(src mem.Cursor, i int, keys, values mem.Cursor) {
	n := keys.Len()
	if n < 2 {
		s.maps.List(src, i, keys, values)
		return
	}
	mayRepeat := s.keyOrder.exact && n == len(s.order)
	if mayRepeat {
		keys.Gather(s.lastKeys, s.order)
		if s.steady && s.maps.Find(src, i, keys, values) == n {
			return
		}
	}
	s.lastKeys = s.keyMemory.Room(keys.Type(), n)
	lastValues := s.valueMemory.Room(values.Type(), n)
	s.maps.List(src, i, s.lastKeys, lastValues)
	s.order = s.order[:0]
	for index := range uint32(n) {
		s.order = append(s.order, index)
	}
	s.keyOrder.sort(s.order, s.lastKeys)
	s.steady = mayRepeat && s.keyOrder.equal(keys.One(0), s.lastKeys.One(int(s.order[0])))
	keys.Gather(s.lastKeys, s.order)
	values.Gather(lastValues, s.order)
	lastValues.Clear()
}

// A keyOrder compares the keys of one type.
type keyOrder struct {
	sort func(indexes []uint32, keys mem.Cursor)
	// exact says that equal keys cannot differ, as 0 and -0 do. Only then is there an equal.
	exact bool
	equal func(a, b mem.Cursor) bool
}

func keyOrderOf(g reflect.Type) keyOrder {
	switch mem.SizedKind(g) {
	case reflect.String:
		return naturalOrder[string]()
	case reflect.Uint8:
		return naturalOrder[uint8]()
	case reflect.Uint16:
		return naturalOrder[uint16]()
	case reflect.Uint32:
		return naturalOrder[uint32]()
	case reflect.Uint64:
		return naturalOrder[uint64]()
	case reflect.Int32:
		return naturalOrder[int32]()
	case reflect.Int64:
		return naturalOrder[int64]()
	}
	return keyOrder{sort: func(indexes []uint32, keys mem.Cursor) {
		slices.SortFunc(indexes, func(a, b uint32) int { return Compare(keys.Value(int(a)), keys.Value(int(b))) })
	}}
}

//go:noinline
func naturalOrder[K cmp.Ordered]() keyOrder {
	return keyOrder{
		sort: func(indexes []uint32, keys mem.Cursor) {
			values := mem.Slice[K](keys)
			if len(indexes) > 12 {
				slices.SortFunc(indexes, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
				return
			}
			// SortFunc does the same for so few, but with a call for each comparison.
			for i := 1; i < len(indexes); i++ {
				for j := i; j > 0 && values[indexes[j]] < values[indexes[j-1]]; j-- {
					indexes[j], indexes[j-1] = indexes[j-1], indexes[j]
				}
			}
		},
		exact: true,
		equal: func(a, b mem.Cursor) bool { return *mem.At[K](a, 0) == *mem.At[K](b, 0) },
	}
}
