package convert

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chnative/chnative/native"
)

// A mapper makes and takes apart the Go maps of one type.
type mapper struct {
	// fill sets *dst to a map of entries lo to hi. The first of equal keys wins.
	fill func(dst, keys, values cursor, lo, hi int)
	// flatten lists the entries of n maps, each in key order, and adds their
	// ends to offsets. The list is valid until done is called.
	flatten func(src cursor, n int, offsets *native.Offsets) (keys, values cursor, count int, done func())
}

// The commonest maps are handled by compiled code, and all others by reflection.
var typedMappers = map[reflect.Type]mapper{
	reflect.TypeFor[map[string]string]():   typedMapper[string, string](),
	reflect.TypeFor[map[string]int]():      typedMapper[string, int](),
	reflect.TypeFor[map[string]int64]():    typedMapper[string, int64](),
	reflect.TypeFor[map[string]uint64]():   typedMapper[string, uint64](),
	reflect.TypeFor[map[string]float64]():  typedMapper[string, float64](),
	reflect.TypeFor[map[string]uint32]():   typedMapper[string, uint32](),
	reflect.TypeFor[map[string][]string](): typedMapper[string, []string](),
	objectType:                             typedMapper[string, any](),
}

func mapperOf(g reflect.Type) mapper {
	if m, ok := typedMappers[reflect.MapOf(g.Key(), g.Elem())]; ok {
		return m
	}
	return reflectedMapper(g)
}

//go:noinline
func typedMapper[K cmp.Ordered, V any]() mapper {
	type entry struct {
		key   K
		value V
	}
	valueOffset := reflect.TypeFor[entry]().Field(1).Offset
	type list struct {
		entries []entry
		done    func()
	}
	var lists sync.Pool
	lists.New = func() any {
		l := &list{entries: make([]entry, 0, 16)}
		l.done = func() {
			clear(l.entries)
			lists.Put(l)
		}
		return l
	}
	return mapper{
		fill: func(dst, keys, values cursor, lo, hi int) {
			m := make(map[K]V, hi-lo)
			for i := hi - 1; i >= lo; i-- {
				m[*at[K](keys, i)] = *at[V](values, i)
			}
			*at[map[K]V](dst, 0) = m
		},
		flatten: func(src cursor, n int, offsets *native.Offsets) (keys, values cursor, count int, done func()) {
			l := lists.Get().(*list)
			entries, base := l.entries[:0], offsets.Start(len(*offsets))
			for i, previous := 0, 0; i < n; i++ {
				m, start := *at[map[K]V](src, i), len(entries)
				// Maps mostly have the keys of the one before, and asking for those beats ranging and sorting.
				for j := previous; j < start && len(m) == start-previous; j++ {
					value, found := m[entries[j].key]
					if !found {
						break
					}
					entries = append(entries, entry{entries[j].key, value})
				}
				if previous = start; len(entries)-start < len(m) {
					entries = entries[:start]
					for key, value := range m {
						if entries = append(entries, entry{key, value}); len(entries)-start == len(m) {
							break // without searching the map's empty slots
						}
					}
					slices.SortFunc(entries[start:], func(a, b entry) int { return cmp.Compare(a.key, b.key) })
				}
				*offsets = append(*offsets, uint64(base+len(entries)))
			}
			l.entries = entries
			return over(entries), over(entries).field(valueOffset), len(entries), l.done
		},
	}
}

func reflectedMapper(g reflect.Type) mapper {
	keyType, valueType := g.Key(), g.Elem()
	keyMemory, valueMemory := memoryOf(keyType), memoryOf(valueType)
	return mapper{
		fill: func(dst, keys, values cursor, lo, hi int) {
			m := reflect.MakeMapWithSize(g, hi-lo)
			for i := hi - 1; i >= lo; i-- {
				m.SetMapIndex(keys.value(keyType, i), values.value(valueType, i))
			}
			dst.value(g, 0).Set(m)
		},
		flatten: func(src cursor, n int, offsets *native.Offsets) (keys, values cursor, count int, done func()) {
			total, base := 0, offsets.Start(len(*offsets))
			for i := range n {
				total += src.value(g, i).Len()
				*offsets = append(*offsets, uint64(base+total))
			}
			found, foundValues, order := keyMemory.alloc(max(total, 1)), valueMemory.alloc(max(total, 1)), make([]uint32, 0, total)
			compare := func(a, b uint32) int {
				return compareKeys(found.value(keyType, int(a)), found.value(keyType, int(b)), 0)
			}
			if keyType.Kind() == reflect.String {
				compare = func(a, b uint32) int { return cmp.Compare(*at[string](found, int(a)), *at[string](found, int(b))) }
			}
			var entry reflect.MapIter
			for i := range n {
				start := len(order)
				for entry.Reset(src.value(g, i)); len(order) < total && entry.Next(); order = append(order, uint32(len(order))) {
					found.value(keyType, len(order)).SetIterKey(&entry)
					foundValues.value(valueType, len(order)).SetIterValue(&entry)
				}
				slices.SortFunc(order[start:], compare)
			}
			keys, values = keyMemory.alloc(max(total, 1)), valueMemory.alloc(max(total, 1))
			keyMemory.gather(keys, found, order)
			valueMemory.gather(values, foundValues, order)
			return keys, values, total, func() {}
		},
	}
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

func decodeMaps(t *native.Type, g reflect.Type, style style) (decoder, error) {
	keys, keyErr := compileDecoder(t.Elems[0], g.Key(), style, t.Elems[0].Nullable())
	values, valueErr := compileDecoder(t.Elems[1], g.Elem(), style, t.Elems[1].Nullable())
	keyMemory, valueMemory, fill := memoryOf(g.Key()), memoryOf(g.Elem()), mapperOf(g).fill
	perSlab := min(keyMemory.perSlab(), valueMemory.perSlab())
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(*native.ArrayColumn)
		entries := column.Values.(*native.TupleColumn).Elems
		for row := lo; row < hi; {
			end := rowsWithin(column.Offsets, row, hi, perSlab)
			first, last := column.Offsets.Start(row), column.Offsets.Start(end)
			var k, v cursor
			if last > first {
				k, v = keyMemory.alloc(last-first), valueMemory.alloc(last-first)
				err := cmp.Or(keys(s, entries[0], first, last, k), values(s, entries[1], first, last, v))
				for i := 0; err == nil && !keyMemory.flat && i < last-first; i++ {
					if !k.value(g.Key(), i).Comparable() {
						err = refuse(s, entries[0], first+i, errors.New("it cannot be the key of a Go map; use []chnative.Pair"))
					}
				}
				if err != nil {
					return moved(err, func(element int) int { return rowOf(column.Offsets, element) })
				}
			}
			for ; row < end; row++ {
				fill(dst.from(row-lo), k, v, column.Offsets.Start(row)-first, column.Offsets.Start(row+1)-first)
			}
		}
		return nil
	}, cmp.Or(keyErr, valueErr)
}

func encodeMaps(t *native.Type, g reflect.Type) (encoder, error) {
	keys, keyErr := compileEncoder(t.Elems[0], g.Key())
	values, valueErr := compileEncoder(t.Elems[1], g.Elem())
	flatten := mapperOf(g).flatten
	return func(s *state, c native.Column, src cursor, n int) error {
		column := c.(*native.ArrayColumn)
		rows := len(column.Offsets)
		k, v, count, done := flatten(src, n, &column.Offsets)
		defer done()
		if count == 0 {
			return nil
		}
		entries := column.Values.(*native.TupleColumn).Elems
		if err := cmp.Or(keys(s, entries[0], k, count), values(s, entries[1], v, count)); err != nil {
			return inside(err, rowOf(column.Offsets, column.Offsets.Start(rows)+asCell(err).row)-rows)
		}
		return nil
	}, cmp.Or(keyErr, valueErr)
}
