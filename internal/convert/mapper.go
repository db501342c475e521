package convert

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/chnative/chnative/internal/wire"
)

// A mapper makes and takes apart the Go maps of one type.
type mapper struct {
	// fill sets *dst to a map of entries lo to hi. The first of equal keys wins.
	fill    func(dst, keys, values cursor, lo, hi int)
	newList func() entryList
}

// An entryList is the entries of some maps, each in key order.
type entryList interface {
	// add appends the entries of a map, and returns the length of the list.
	add(m cursor) int
	// cursors is for a list that is not empty.
	cursors() (keys, values cursor)
	reset()
}

// The commonest maps are handled by compiled code, and all others by reflection.
var typedMappers = map[reflect.Type]mapper{
	reflect.TypeFor[map[string]string]():   typedMapper[string](),
	reflect.TypeFor[map[string]int]():      typedMapper[int](),
	reflect.TypeFor[map[string]int64]():    typedMapper[int64](),
	reflect.TypeFor[map[string]uint64]():   typedMapper[uint64](),
	reflect.TypeFor[map[string]float64]():  typedMapper[float64](),
	reflect.TypeFor[map[string]uint32]():   typedMapper[uint32](),
	reflect.TypeFor[map[string][]string](): typedMapper[[]string](),
	objectType:                             typedMapper[any](),
}

func mapperOf(g reflect.Type) mapper {
	if m, ok := typedMappers[reflect.MapOf(g.Key(), g.Elem())]; ok {
		return m
	}
	return reflectedMapper(g)
}

//go:noinline
func typedMapper[V any]() mapper {
	return mapper{
		fill: func(dst, keys, values cursor, lo, hi int) {
			m := make(map[string]V, hi-lo)
			for i := hi - 1; i >= lo; i-- {
				m[*at[string](keys, i)] = *at[V](values, i)
			}
			*at[map[string]V](dst, 0) = m
		},
		newList: func() entryList { return new(typedList[V]) },
	}
}

type entry[V any] struct {
	key   string
	value V
}

type typedList[V any] struct {
	entries []entry[V]
	// keys are those of the last map. If the one before had them too, they are
	// steady, and asking the next for them beats ranging over it and sorting.
	keys   []string
	steady bool
}

func (l *typedList[V]) add(src cursor) int {
	m, start := *at[map[string]V](src, 0), len(l.entries)
	l.entries = wire.Extend(l.entries, len(m))
	if added := l.entries[start:]; len(m) > 0 && !l.guess(added, m) {
		n := 0
		for key, value := range m {
			if added[n], n = (entry[V]{key, value}), n+1; n == len(added) {
				break // without searching the map's empty slots
			}
		}
		slices.SortFunc(added, func(a, b entry[V]) int { return cmp.Compare(a.key, b.key) })
		l.steady, l.keys = len(l.keys) == n, wire.Extend(l.keys[:0], n)
		for i := range added {
			l.steady, l.keys[i] = l.steady && l.keys[i] == added[i].key, added[i].key
		}
	}
	return len(l.entries)
}

func (l *typedList[V]) guess(entries []entry[V], m map[string]V) bool {
	found := l.steady && len(l.keys) == len(entries)
	for i := 0; found && i < len(entries); i++ {
		entries[i].key = l.keys[i]
		entries[i].value, found = m[l.keys[i]]
	}
	return found
}

func (l *typedList[V]) cursors() (keys, values cursor) {
	stride := sizeOf[entry[V]]()
	return cursor{overOne(&l.entries[0].key).p, stride}, cursor{overOne(&l.entries[0].value).p, stride}
}

func (l *typedList[V]) reset() {
	clear(l.entries)
	l.entries = l.entries[:0]
}

func reflectedMapper(g reflect.Type) mapper {
	maps, keys, values := addresserOf(g), addresserOf(g.Key()), addresserOf(g.Elem())
	keyMemory, valueMemory, compare := memoryOf(g.Key()), memoryOf(g.Elem()), keyOrder(g.Key())
	return mapper{
		fill: func(dst, k, v cursor, lo, hi int) {
			m := reflect.MakeMapWithSize(g, hi-lo)
			for i := hi - 1; i >= lo; i-- {
				m.SetMapIndex(keys.value(k, i), values.value(v, i))
			}
			maps.value(dst, 0).Set(m)
		},
		newList: func() entryList {
			return &reflectedList{maps: maps, compare: compare, keys: listPart{addresser: keys, memory: keyMemory}, values: listPart{addresser: values, memory: valueMemory}}
		},
	}
}

type reflectedList struct {
	maps         addresser
	compare      func(a, b cursor) int
	keys, values listPart
	iterator     reflect.MapIter
	order        []uint32 // of the entries found, and with the capacity of the parts
}

// A listPart is the keys or the values of a reflectedList.
type listPart struct {
	addresser
	*memory
	found, sorted cursor
}

func (p *listPart) grow(n, room int) {
	old := p.found
	p.found, p.sorted = p.alloc(room), p.alloc(room)
	for i := range n {
		p.set(p.found, i, old, i)
	}
}

func (l *reflectedList) add(src cursor) int {
	m, start := l.maps.value(src, 0), len(l.order)
	end := start + m.Len()
	if end > cap(l.order) {
		l.order = slices.Grow(l.order, max(m.Len(), start))
		l.keys.grow(start, cap(l.order))
		l.values.grow(start, cap(l.order))
	}
	for l.iterator.Reset(m); len(l.order) < end && l.iterator.Next(); l.order = append(l.order, uint32(len(l.order))) {
		l.keys.value(l.keys.found, len(l.order)).SetIterKey(&l.iterator)
		l.values.value(l.values.found, len(l.order)).SetIterValue(&l.iterator)
	}
	slices.SortFunc(l.order[start:], func(a, b uint32) int { return l.compare(l.keys.found.from(int(a)), l.keys.found.from(int(b))) })
	return len(l.order)
}

func (l *reflectedList) cursors() (keys, values cursor) {
	l.keys.gather(l.keys.sorted, l.keys.found, l.order)
	l.values.gather(l.values.sorted, l.values.found, l.order)
	return l.keys.sorted, l.values.sorted
}

func (l *reflectedList) reset() {
	if l.iterator.Reset(reflect.Value{}); len(l.order) == 0 {
		return
	}
	for _, p := range [...]*listPart{&l.keys, &l.values} {
		p.clear(p.found, len(l.order))
		p.clear(p.sorted, len(l.order))
	}
	l.order = l.order[:0]
}

// keyOrder is compareKeys for one type.
func keyOrder(g reflect.Type) func(a, b cursor) int {
	if g.Kind() == reflect.String {
		return func(a, b cursor) int { return cmp.Compare(*at[string](a, 0), *at[string](b, 0)) }
	}
	keys := addresserOf(g)
	return func(a, b cursor) int { return compareKeys(keys.value(a, 0), keys.value(b, 0), 0) }
}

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
	case !a.IsValid() || !b.IsValid() || depth > 0 && a.Type() != b.Type() || depth > 16:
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
