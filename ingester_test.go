package chnative_test

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// A slowTable is a Querier with one column of numbers, whose inserts take a second.
type slowTable struct {
	chnative.Querier
	// refuse, if set, decides the fate of each insert.
	refuse func(rows []uint32) error

	mu      sync.Mutex
	inserts [][]uint32
}

func (*slowTable) Describe(context.Context, string, ...chnative.Option) (*chnative.Table, error) {
	t, err := native.ParseType("UInt32")
	return &chnative.Table{Columns: []chnative.Column{{Name: "n", Type: t}}}, err
}

func (s *slowTable) InsertBlocks(_ context.Context, _ string, blocks iter.Seq2[*native.Block, error], _ ...chnative.Option) error {
	time.Sleep(time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	for block := range blocks {
		rows, err := native.Values[uint32](block, "n")
		if err == nil && s.refuse != nil {
			err = s.refuse(rows)
		}
		if err != nil {
			return err
		}
		s.inserts = append(s.inserts, slices.Clone(rows))
	}
	return nil
}

func ingesterOn(t *testing.T, table *slowTable, config chnative.IngesterConfig) *chnative.Ingester[uint32] {
	t.Helper()
	in, err := chnative.NewIngester[uint32](t.Context(), table, "t", config)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestWaitingBatchesShareAnInsert(t *testing.T) {
	for _, c := range []struct {
		config chnative.IngesterConfig
		sizes  []int
	}{
		{chnative.IngesterConfig{MaxRows: 10}, []int{10, 40, 25}},
		{chnative.IngesterConfig{MaxRows: 10, MaxBytes: 80}, []int{10, 20, 20, 20, 5}},
		{chnative.IngesterConfig{MaxRows: 25, MaxQueued: 2}, []int{25, 25, 25}},
	} {
		synctest.Test(t, func(t *testing.T) {
			table := new(slowTable)
			in := ingesterOn(t, table, c.config)
			var err error
			for n := range uint32(75) {
				err = errors.Join(err, in.Add(t.Context(), n))
			}
			err = errors.Join(err, in.Close(t.Context()))
			var sizes []int
			for _, rows := range table.inserts {
				sizes = append(sizes, len(rows))
			}
			if err != nil || !slices.Equal(sizes, c.sizes) || !slices.IsSorted(slices.Concat(table.inserts...)) {
				t.Errorf("%+v: inserts of %v rows, and %v", c.config, sizes, err)
			}
		})
	}
}

func TestAReceiptCostsOneAllocation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := ingesterOn(t, new(slowTable), chnative.IngesterConfig{})
		rows := make([]uint32, 50)
		allocations := testing.AllocsPerRun(1000, func() { _, _ = in.Submit(t.Context(), rows...) })
		if err := in.Close(t.Context()); err != nil || allocations > 1 || in.Stats().Stored < 50_000 {
			t.Errorf("%v allocations, %+v, %v", allocations, in.Stats(), err)
		}
	})
}

func TestEachRowIsStoredOrHandedBack(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) { storeOrHandBack(t, seed) })
	}
}

// storeOrHandBack has producers add, submit and flush at random, while inserts fail at random.
func storeOrHandBack(t *testing.T, seed uint64) {
	const producers, each = 4, 60
	random := rand.New(rand.NewPCG(seed, 0))
	config := chnative.IngesterConfig{MaxRows: 1 + random.IntN(20), MaxQueued: random.IntN(10), MaxInFlight: random.IntN(3)}
	failures := []error{nil, nil, nil, &chnative.ServerError{Code: 252}, &chnative.ServerError{Code: 469}, errors.New("for good")}
	table := &slowTable{refuse: func([]uint32) error { return failures[random.IntN(len(failures))] }}
	in := ingesterOn(t, table, config)

	var mu sync.Mutex
	var back []uint32
	note := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if undelivered, ok := errors.AsType[*chnative.UndeliveredError[uint32]](err); ok {
			back = append(back, undelivered.Rows...)
		}
	}
	var group sync.WaitGroup
	for p := range uint32(producers) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(p)+1))
			for n := p * each; n < (p+1)*each; n += 2 {
				switch random.IntN(8) {
				case 0:
					note(in.Flush(t.Context()))
				case 1:
					time.Sleep(700 * time.Millisecond)
				case 2, 3, 4:
					receipt, _ := in.Submit(t.Context(), n, n+1)
					group.Go(func() { note(receipt.Wait(t.Context())) })
					continue
				}
				note(in.Add(t.Context(), n))
				note(in.Add(t.Context(), n+1))
			}
		})
	}
	group.Wait()
	closed := in.Close(t.Context())
	note(closed)

	stored := slices.Concat(table.inserts...)
	all := slices.Sorted(slices.Values(slices.Concat(stored, back)))
	if len(all) != producers*each || len(slices.Compact(all)) != producers*each || (closed == nil) != (len(back) == 0) {
		t.Errorf("seed %d: %d rows are stored, %d came back, and Close says %v", seed, len(stored), len(back), closed)
	}
	if stats := in.Stats(); stats.Stored != int64(len(stored)) || stats.Queued != 0 {
		t.Errorf("seed %d: %d rows are stored, with %+v", seed, len(stored), stats)
	}
	for p := range uint32(producers) {
		own := slices.DeleteFunc(slices.Clone(stored), func(n uint32) bool { return n/each != p })
		if config.MaxInFlight < 2 && !slices.IsSorted(own) {
			t.Errorf("seed %d: rows are stored in the order %v", seed, own)
		}
	}
}
