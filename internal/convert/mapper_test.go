package convert

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// listsInOrder feeds one list runs of maps whose keys now stay and now change.
func listsInOrder[K cmp.Ordered, V comparable](t *testing.T, key func(int) K, value func(int) V) {
	random, list := rand.New(rand.NewPCG(1, 1)), mapperOf(reflect.TypeFor[map[K]V]()).newList()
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
			if n := list.add(overOne(&m)); n != len(wantKeys) {
				t.Fatalf("%T: the list has %d entries, not %d", m, n, len(wantKeys))
			}
		}
		if len(wantKeys) > 0 {
			keys, values := list.cursors()
			for i := range wantKeys {
				if k, v := *at[K](keys, i), *at[V](values, i); k != wantKeys[i] || v != wantValues[i] {
					t.Fatalf("entry %d is %v: %v, not %v: %v", i, k, v, wantKeys[i], wantValues[i])
				}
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
