package rowcodec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Values that wait and values that cannot share columns here, around refusals, truncations and cuts.
func TestRowsAddedOneByOneEqualTheirSlice(t *testing.T) {
	type name string
	target := table("text Nullable(String), label LowCardinality(String), n Int64, any Dynamic, last UInt8")
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		// usually returns its first value in runs that grow with the seed.
		usually := func(values ...any) any {
			if random.Uint64N(2+seed*seed/4) > 0 {
				return values[0]
			}
			return values[random.IntN(len(values))]
		}
		e := must(NewEncoder[Row](target))
		var kept []Row
		for i := range 1000 {
			text := fmt.Sprint("text", i)
			row := Row{Values: []any{
				usually(text, nil, &text, name(text)),
				usually(text[:5], []byte("bytes"), nil),
				usually(int64(i), int8(1), "7", "no number"),
				usually(text, int64(i), nil, []int64{1}),
				usually(uint8(i), 256),
			}}
			given := Row{Values: slices.Clone(row.Values)}
			_, refusal := EncodeSlice(target, []Row{row})
			if err := e.Add(&given); (err == nil) != (refusal == nil) {
				t.Fatalf("seed %d: %v gives %v, and in a slice %v", seed, row, err, refusal)
			}
			clear(given.Values) // the caller's to use again
			if refusal == nil {
				kept = append(kept, row)
			}
			switch random.IntN(300) {
			case 0:
				kept = kept[:random.IntN(len(kept)+1)]
				e.Truncate(len(kept))
			case 1:
				expect(t, show(e.Take()), outcome(EncodeSlice(target, kept)))
				kept = nil
			}
		}
		expect(t, show(e.Block()), outcome(EncodeSlice(target, kept)))
	}
}

func TestTheSizeOfRowsCountsEachValueOnce(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for structure, values := range map[string][]any{
		"v Nullable(String)": {long, long, nil},
		"v Array(UInt8)":     {[1000]byte{}},
	} {
		e := must(NewEncoder[Row](table(structure)))
		for i := range 100 {
			must(0, e.Add(&Row{Values: []any{values[i%len(values)]}}))
		}
		if got, want := e.Size(), e.Block().Size(); got < want*9/10 || got > want*11/10 {
			t.Errorf("%s: the size is %d, and the block's %d", structure, got, want)
		}
	}
}
