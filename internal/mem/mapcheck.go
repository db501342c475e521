package mem

import (
	"reflect"
	"strconv"
	"sync"
	"unsafe"
)

// mapsArePointers says that a map is one pointer.
var mapsArePointers = !forcePlain && checkMapPointers()

func checkMapPointers() bool {
	m := map[int]int{1: 1}
	return unsafe.Sizeof(m) == unsafe.Sizeof(unsafe.Pointer(nil)) &&
		*(*unsafe.Pointer)(unsafe.Pointer(&m)) == reflect.ValueOf(m).UnsafePointer()
}

// mapsGoByLayout reports whether [mapOperationsByLayout] may be used. It is
// tested before the first map is converted, so that other programs do not pay.
var mapsGoByLayout = sync.OnceValue(func() bool {
	type name string
	text := func(i int) name { return name(strconv.Itoa(i)) }
	return mapsArePointers &&
		checkMaps(func(i int) int8 { return int8(-i) }, func(i int) bool { return i%2 == 0 }) &&
		checkMaps(func(i int) int16 { return int16(-i) }, text) &&
		checkMaps(func(i int) int32 { return int32(-i) }, func(i int) float32 { return float32(i) }) &&
		checkMaps(func(i int) int64 { return int64(-i) }, func(i int) any { return i }) &&
		checkMaps(text, func(i int) float64 { return float64(i) }) &&
		checkMaps(text, func(i int) []name { return []name{text(i)} })
})

// checkMaps tests that maps which are made by layout work as their own type, and the reverse.
// The sizes lie on both sides of where the runtime starts to hash.
func checkMaps[K comparable, V any](key func(int) K, value func(int) V) bool {
	t := TypeFor[map[K]V]()
	ops := mapOperationsByLayout(t)
	for _, n := range []int{3, 40} {
		want := map[K]V{}
		for i := range n {
			want[key(i)] = value(i)
		}
		if ops == nil || ops.size(unsafe.Pointer(&want)) != n {
			return false
		}
		var got map[K]V
		keys, values := t.key.New(n), t.elem.New(n)
		ops.list(unsafe.Pointer(&want), keys, t.elem.New(n))
		if ops.find(unsafe.Pointer(&want), keys, values) != n {
			return false
		}
		ops.fill(unsafe.Pointer(&got), keys, values)
		// The second map is the one that DeepEqual looks keys up in.
		if !reflect.DeepEqual(want, got) {
			return false
		}
	}
	return true
}
