package lookup

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestDeleteLeavesTheOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var table Table
	want := map[string]uint32{}
	for i := range uint32(200_000) {
		n := random.IntN(4000)
		s := fmt.Appendf(nil, "%0*d", 4+n%2*20, n)
		number, known := want[string(s)]
		if got, ok := table.Find(s); ok != known || got != number {
			t.Fatalf("%q is %d, %v; want %d, %v", s, got, ok, number, known)
		}
		if known {
			delete(want, string(s))
			table.Delete(s)
		} else {
			want[string(s)] = i
			table.Set(s, i)
		}
	}
}
