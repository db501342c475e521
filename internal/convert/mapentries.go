package convert

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
)

// An entryList is the memory in which the entries of maps of one type are put in key order.
type entryList struct {
	inUse        bool
	keys, values buffer

	// The last map that was sorted: its entries as they came, and their order.
	lastKeys, lastValues buffer
	order                []uint32
	// steady says that it started with the same key as the one before. Asking the next
	// map for the same keys is then likely to work, at a third of the cost of sorting.
	steady bool
}

// collect stores the entries of map i of src, in order, in keys and values, which have its length.
func (l *entryList) collect(e *mapEncoder, src mem.Cursor, i int, keys, values mem.Cursor) {
	n := keys.Len()
	if n < 2 {
		e.maps.List(src, i, keys, values)
		return
	}
	mayRepeat := e.keyOrder.exact && n == len(l.order)
	if mayRepeat {
		keys.Gather(l.lastKeys.values, l.order)
		if l.steady && e.maps.Find(src, i, keys, values) == n {
			return
		}
	}
	lastKeys, lastValues := l.lastKeys.room(keys.Type(), n), l.lastValues.room(values.Type(), n)
	e.maps.List(src, i, lastKeys, lastValues)
	l.order = l.order[:0]
	for index := range uint32(n) {
		l.order = append(l.order, index)
	}
	e.keyOrder.sort(l.order, lastKeys)
	l.steady = mayRepeat && e.keyOrder.equal(keys.One(0), lastKeys.One(int(l.order[0])))
	keys.Gather(lastKeys, l.order)
	values.Gather(lastValues, l.order)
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
		slices.SortFunc(indexes, func(a, b uint32) int { return gotype.Compare(keys.Value(int(a)), keys.Value(int(b))) })
	}}
}

//go:noinline
func naturalOrder[K cmp.Ordered]() keyOrder {
	return keyOrder{
		sort: func(indexes []uint32, keys mem.Cursor) {
			values := mem.Slice[K](keys)
			slices.SortFunc(indexes, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
		},
		exact: true,
		equal: func(a, b mem.Cursor) bool { return *mem.At[K](a, 0) == *mem.At[K](b, 0) },
	}
}
