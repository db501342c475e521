package convert

import (
	"cmp"
	"maps"
	oldrand "math/rand"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"testing/quick"
)

// listsInOrder feeds one list runs of maps whose keys now stay and now change.
func listsInOrder[K cmp.Ordered, V comparable](t *testing.T, key func(int) K, value func(int) V) {
	random, list := rand.New(rand.NewPCG(1, 1)), emptyEntryList(reflect.TypeFor[map[K]V]())
	var chosen []int
	for range 500 {
		var wantKeys []K
		var wantValues []V
		for range random.IntN(8) {
			if random.IntN(4) == 0 {
				chosen = random.Perm(12)[:[]int{0, 1, 3, 3, 3, 11}[random.IntN(6)]]
			}
			m := map[K]V{}
			for _, n := range chosen {
				m[key(n)] = value(random.Int())
			}
			for _, k := range slices.Sorted(maps.Keys(m)) {
				wantKeys, wantValues = append(wantKeys, k), append(wantValues, m[k])
			}
			if list.add(overOne(&m)); list.count != len(wantKeys) {
				t.Fatalf("%T: the list has %d entries, not %d", m, list.count, len(wantKeys))
			}
		}
		for i := range wantKeys {
			if k, v := *at[K](list.keys.cursor, i), *at[V](list.values.cursor, i); k != wantKeys[i] || v != wantValues[i] {
				t.Fatalf("entry %d is %v: %v, not %v: %v", i, k, v, wantKeys[i], wantValues[i])
			}
		}
		list.reset()
	}
}

func TestMapsAreListedInKeyOrder(t *testing.T) {
	name := func(n int) string { return "abcdefghijklm"[n%12:] }
	listsInOrder(t, name, name)
	listsInOrder(t, name, func(n int) int8 { return int8(n) })
	listsInOrder(t, func(n int) int16 { return int16(n - 5) }, name)
	listsInOrder(t, func(n int) float64 { return float64(n) / 3 }, func(n int) [2]int { return [2]int{n, -n} })
}

// The maps that compiled code makes as another type must be good maps of their own, and the reverse.
func TestMappersAgreeWithReflection(t *testing.T) {
	type name string
	random := oldrand.New(oldrand.NewSource(1))
	for _, key := range []any{name(""), int8(0), uint8(0), int16(0), int32(0), uint32(0), 0, uint64(0)} {
		for _, value := range []any{false, int8(0), int16(0), float32(0), 0, 0.0, name(""), []string{}, new(any), [3]int{}} {
			g := reflect.MapOf(reflect.TypeOf(key), reflect.TypeOf(value))
			source := g.Elem()
			if source.Kind() == reflect.Pointer {
				g, source = reflect.MapOf(g.Key(), anyType), stringType
			}
			for _, tries := range []int{1, 8, 1500} {
				want, got := reflect.New(g), reflect.New(g)
				for want.Elem().Set(reflect.MakeMap(g)); tries > 0; tries-- {
					k, _ := quick.Value(g.Key(), random)
					v, _ := quick.Value(source, random)
					want.Elem().SetMapIndex(k, v)
				}
				maps := mapperOf(g)
				n := maps.size(overValue(want))
				keys, values := memoryOf(g.Key()).alloc(n), memoryOf(g.Elem()).alloc(n)
				maps.list(overValue(want), keys, memoryOf(g.Elem()).alloc(n), n)
				found := maps.find(overValue(want), keys, values, n)
				maps.fill(overValue(got), keys, values, 0, n)
				if n > 8 {
					runtime.GC()
				}
				// The second map is the one that DeepEqual looks keys up in.
				if found != n || !reflect.DeepEqual(want.Interface(), got.Interface()) {
					t.Errorf("%v of %d entries came back changed", g, n)
				}
			}
		}
	}
}
