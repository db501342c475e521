package lookup

import (
	"math/rand/v2"
	"testing"
)

// Strings of two letters differ in single bytes, at every place and length.
func TestAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var table Table
	for _, count := range []int{0, 3, 50_000, 10, 1000} {
		table.Reset()
		want := map[string]uint32{}
		for i := range 2*count + 1 {
			s := make([]byte, random.IntN(24))
			for range min(len(s), random.IntN(4)) {
				s[random.IntN(len(s))] = 1
			}
			number, known := want[string(s)]
			if got, ok := table.Find(s); ok != known || got != number {
				t.Fatalf("%q is %d, %v; want %d, %v", s, got, ok, number, known)
			}
			if i%2 == 1 {
				want[string(s)] = uint32(i)
				table.Set(s, uint32(i))
			}
		}
	}
}
