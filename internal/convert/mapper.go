package convert

import "reflect"

// A mapper makes and takes apart the Go maps of one type. Each m is a cursor over one map.
type mapper struct {
	// fill sets m to a map of entries lo to hi. The first of equal keys wins.
	fill func(m, keys, values cursor, lo, hi int)
	size func(m cursor) int
	// list stores all the n entries, at least one, in any order.
	list func(m, keys, values cursor, n int)
	// find stores the values of up to n keys. It stops at one that is missing, and returns how many it found.
	find func(m, keys, values cursor, n int) int
}

// mapperOf returns compiled code for keys that are strings or integers and for
// most values, and otherwise reflection. A map's layout and hashing depend only
// on the memory of its keys and values, so map[int32]float32 can be handled as
// map[uint32]uint32; TestMappersAgreeWithReflection guards that.
func mapperOf(g reflect.Type) mapper {
	switch key := g.Key(); {
	case classOf(key) == classString:
		return mapperWithKeys[string](g)
	case classOf(key) == classInt:
		return [...]func(reflect.Type) mapper{1: mapperWithKeys[uint8], 2: mapperWithKeys[uint16], 4: mapperWithKeys[uint32], 8: mapperWithKeys[uint64]}[key.Size()](g)
	}
	return reflectedMapper(g)
}

func mapperWithKeys[K comparable](g reflect.Type) mapper {
	switch memoryOf(g.Elem()) {
	case numberMemory[1]:
		return typedMapper[K, uint8]()
	case numberMemory[2]:
		return typedMapper[K, uint16]()
	case numberMemory[4]:
		return typedMapper[K, uint32]()
	case numberMemory[8]:
		return typedMapper[K, uint64]()
	case stringMemory:
		return typedMapper[K, string]()
	case sliceMemory:
		return typedMapper[K, []byte]()
	case anyMemory:
		return typedMapper[K, any]()
	}
	return reflectedMapper(g)
}

//go:noinline
func typedMapper[K comparable, V any]() mapper {
	return mapper{
		fill: func(m, keys, values cursor, lo, hi int) {
			filled := make(map[K]V, hi-lo)
			for i := hi - 1; i >= lo; i-- {
				filled[*at[K](keys, i)] = *at[V](values, i)
			}
			*at[map[K]V](m, 0) = filled
		},
		size: func(m cursor) int { return len(*at[map[K]V](m, 0)) },
		list: func(m, keys, values cursor, n int) {
			for key, value := range *at[map[K]V](m, 0) {
				n--
				if *at[K](keys, n), *at[V](values, n) = key, value; n == 0 {
					break // without searching the map's empty slots
				}
			}
		},
		find: func(m, keys, values cursor, n int) int {
			for i := range n {
				var found bool
				if *at[V](values, i), found = (*at[map[K]V](m, 0))[*at[K](keys, i)]; !found {
					return i
				}
			}
			return n
		},
	}
}

func reflectedMapper(g reflect.Type) mapper {
	maps, key, elem := addresserOf(g), addresserOf(g.Key()), addresserOf(g.Elem())
	return mapper{
		fill: func(m, keys, values cursor, lo, hi int) {
			filled := reflect.MakeMapWithSize(g, hi-lo)
			for i := hi - 1; i >= lo; i-- {
				filled.SetMapIndex(key.value(keys, i), elem.value(values, i))
			}
			maps.value(m, 0).Set(filled)
		},
		size: func(m cursor) int { return maps.value(m, 0).Len() },
		list: func(m, keys, values cursor, n int) {
			for entry := maps.value(m, 0).MapRange(); n > 0 && entry.Next(); n-- {
				key.value(keys, n-1).SetIterKey(entry)
				elem.value(values, n-1).SetIterValue(entry)
			}
		},
		find: func(m, keys, values cursor, n int) int {
			for i := range n {
				value := maps.value(m, 0).MapIndex(key.value(keys, i))
				if !value.IsValid() {
					return i
				}
				elem.value(values, i).Set(value)
			}
			return n
		},
	}
}
