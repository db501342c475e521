package convert

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/wire"
)

// An entryList gathers the entries of maps of one type, each in key order.
type entryList struct {
	mapper
	compare      func(a, b cursor) int
	keys, values room
	count        int

	// The last map that was sorted: its entries as they came, and their order.
	lastKeys, lastValues room
	order                []uint32
	// Maps mostly have the keys of the one before. While they are steady,
	// asking the next for them beats ranging over it and sorting.
	guesses, steady bool
}

// A room is memory for a growing number of values.
type room struct {
	cursor
	memory *memory
	size   int
}

// reserve makes room for n values, and keeps the first few.
func (r *room) reserve(n, keep int) {
	if n > r.size {
		r.grow(n, keep)
	}
}

func (r *room) grow(n, keep int) {
	old := r.cursor
	r.size = max(n, 2*r.size)
	r.cursor = r.memory.alloc(r.size)
	for i := range keep {
		r.memory.set(r.cursor, i, old, i)
	}
}

func emptyEntryList(g reflect.Type) entryList {
	keys, values, class := room{memory: memoryOf(g.Key())}, room{memory: memoryOf(g.Elem())}, classOf(g.Key())
	return entryList{
		mapper: mapperOf(g), compare: keyOrder(g.Key()), keys: keys, values: values, lastKeys: keys, lastValues: values,
		guesses: class == classString || class == classInt, // other keys can be equal and yet differ, as 0 and -0 do
	}
}

func (l *entryList) add(m cursor) {
	n, start := l.size(m), l.count
	if n == 0 {
		return
	}
	l.count += n
	l.keys.reserve(l.count, start)
	l.values.reserve(l.count, start)
	keys, values := l.keys.from(start), l.values.from(start)
	if n == 1 {
		l.list(m, keys, values, 1)
		return
	}
	if l.steady && n == len(l.order) {
		if l.keys.memory.gather(keys, l.lastKeys.cursor, l.order); l.find(m, keys, values, n) == n {
			return
		}
	}
	// The first key is enough to tell when guessing is worth a try.
	if l.steady = l.guesses && n == len(l.order); l.steady {
		l.keys.memory.set(keys, 0, l.lastKeys.cursor, int(l.order[0]))
	}
	l.sort(m, n)
	l.steady = l.steady && l.compare(keys, l.lastKeys.from(int(l.order[0]))) == 0
	l.keys.memory.gather(keys, l.lastKeys.cursor, l.order)
	l.values.memory.gather(values, l.lastValues.cursor, l.order)
	l.values.memory.clear(l.lastValues.cursor, n)
}

func (l *entryList) sort(m cursor, n int) {
	l.lastKeys.reserve(n, 0)
	l.lastValues.reserve(n, 0)
	l.list(m, l.lastKeys.cursor, l.lastValues.cursor, n)
	l.order = wire.Extend(l.order[:0], n)
	for i := range l.order {
		l.order[i] = uint32(i)
	}
	slices.SortFunc(l.order, func(a, b uint32) int { return l.compare(l.lastKeys.from(int(a)), l.lastKeys.from(int(b))) })
}

func (l *entryList) reset() {
	if l.count > 0 {
		l.keys.memory.clear(l.keys.cursor, l.count)
		l.values.memory.clear(l.values.cursor, l.count)
		l.count = 0
	}
}

// keyOrder is compareKeys for one type.
func keyOrder(g reflect.Type) func(a, b cursor) int {
	switch sizedKind(g) {
	case reflect.String:
		return func(a, b cursor) int { return strings.Compare(*at[string](a, 0), *at[string](b, 0)) }
	case reflect.Uint16:
		return compareAs[uint16]
	case reflect.Uint32:
		return compareAs[uint32]
	case reflect.Uint64:
		return compareAs[uint64]
	case reflect.Int32:
		return compareAs[int32]
	case reflect.Int64:
		return compareAs[int64]
	}
	keys := addresserOf(g)
	return func(a, b cursor) int { return compareKeys(keys.value(a, 0), keys.value(b, 0), 0) }
}

func compareAs[K cmp.Ordered](a, b cursor) int { return cmp.Compare(*at[K](a, 0), *at[K](b, 0)) }

func sortedEntries(m reflect.Value) [][2]reflect.Value {
	entries := make([][2]reflect.Value, 0, m.Len())
	for key, value := range m.Seq2() {
		entries = append(entries, [2]reflect.Value{key, value})
	}
	slices.SortFunc(entries, func(a, b [2]reflect.Value) int { return compareKeys(a[0], b[0], 0) })
	return entries
}

// compareKeys orders any comparable values by what they hold, never by address.
func compareKeys(a, b reflect.Value, depth int) (order int) {
	switch {
	case !a.IsValid() || !b.IsValid() || a.Type() != b.Type() || depth > 16:
		return cmp.Compare(typeName(a), typeName(b))
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.Type() == timeType && a.CanInterface():
		return a.Interface().(time.Time).Compare(b.Interface().(time.Time))
	}
	switch a.Kind() {
	case reflect.String:
		return cmp.Compare(a.String(), b.String())
	case reflect.Bool:
		return cmp.Compare(strconv.FormatBool(a.Bool()), strconv.FormatBool(b.Bool()))
	case reflect.Pointer, reflect.Interface:
		return compareKeys(a.Elem(), b.Elem(), depth+1)
	case reflect.Array, reflect.Slice:
		order = cmp.Compare(a.Len(), b.Len())
		for i := 0; order == 0 && i < a.Len(); i++ {
			order = compareKeys(a.Index(i), b.Index(i), depth+1)
		}
	case reflect.Struct:
		for i := 0; order == 0 && i < a.NumField(); i++ {
			order = compareKeys(a.Field(i), b.Field(i), depth+1)
		}
	}
	return order
}

func typeName(v reflect.Value) string {
	if !v.IsValid() {
		return ""
	}
	return v.Type().String()
}
