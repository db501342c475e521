package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/proto"
)

const (
	plainEngine         = "MergeTree ORDER BY ()"
	deduplicatingEngine = plainEngine + " SETTINGS non_replicated_deduplication_window = 1000"
)

func handedBack[T any](err error) []T {
	if undelivered, ok := errors.AsType[*chnative.UndeliveredError[T]](err); ok {
		return undelivered.Rows
	}
	return nil
}

func TestIngesterFlushes(t *testing.T) {
	e := newEnv(t)
	for name, config := range map[string]chnative.IngesterConfig{
		"by rows":  {MaxRows: 3, MaxDelay: time.Hour},
		"by bytes": {MaxBytes: 2500, MaxDelay: time.Hour},
		"by time":  {MaxDelay: 10 * time.Millisecond},
		"default":  {},
	} {
		e.run(name, func(e *env) {
			table := e.tableWith("id UInt8, v String", deduplicatingEngine)
			in := must(chnative.NewIngester[cell[string]](e.ctx, e.client, table, config))
			// The second batch equals the first, and must not be taken for its repeat.
			for _, want := range []string{"3", "6"} {
				for range 3 {
					check(e, in.Add(e.ctx, cell[string]{1, strings.Repeat("x", 1000)}))
					fails(e, in.Add(e.ctx, cell[string]{ID: 256}), "256")
				}
				eventually(e, "the rows are stored", func() bool { return e.http("SELECT count() FROM %s", table) == want })
				e.http("ALTER TABLE %s ADD COLUMN added%s UInt8 DEFAULT 7", table, want)
			}
			check(e, in.Add(e.ctx, cell[string]{}))
			check(e, in.Flush(e.ctx))
			e.holds("SELECT count(), min(added3), min(added6) FROM "+table, "7\t7\t7")
			check(e, errors.Join(in.Close(e.ctx), in.Close(e.ctx), in.Flush(e.ctx)))
			is(e, in.Add(e.ctx, cell[string]{}), chnative.ErrClosed)
			stats := in.Stats()
			equal(e, stats, chnative.IngesterStats{Accepted: 7, Stored: 7, Refused: 6, Batches: max(stats.Batches, 3)})
		})
	}
	fails(t, errorOf(chnative.NewIngester[int](e.ctx, e.client, "t", chnative.IngesterConfig{}, chnative.Settings{"insert_deduplication_token": "x"})), "one insert")
}

func TestIngesterHandsRowsBack(t *testing.T) {
	e := newEnv(t)
	type row struct {
		V      *string
		Offset int `ch:"-"`
	}
	table := e.table("v String")
	in := must(chnative.NewIngester[row](e.ctx, e.client, table, chnative.IngesterConfig{MaxRows: 2}))
	e.http("RENAME TABLE %s TO away", table)
	shared := new("a")
	check(t, in.Add(e.ctx, row{shared, 1}))
	*shared = "b"
	check(t, in.Add(e.ctx, row{shared, 2}))
	eventually(t, "the batch has failed", func() bool { return in.Stats().Undelivered == 2 })
	err := in.Add(e.ctx, row{new("c"), 3})
	is(t, err, proto.CodeUnknownTable)
	equal(t, handedBack[row](err), []row{{new("a"), 1}, {new("b"), 2}, {new("c"), 3}})

	e.http("RENAME TABLE away TO %s", table)
	check(t, in.Add(e.ctx, row{new("d"), 4}))
	// Another caller's Add may have taken the rows, so Flush must tell too.
	err = in.Flush(e.ctx)
	is(t, err, proto.CodeUnknownTable)
	equal(t, handedBack[row](err), nil)
	check(t, in.Flush(e.ctx))
	e.holds("SELECT v FROM "+table, "d")
	fails(t, in.Close(e.ctx), "2 rows were not delivered")
}

func TestIngesterPushesBack(t *testing.T) {
	e, r := newEnv(t).relayed(func(*chnative.Config) {})
	in := must(chnative.NewIngester[int](e.ctx, e.client, e.table("n UInt8"), chnative.IngesterConfig{MaxRows: 2, MaxQueued: 2, MaxDelay: time.Hour}))
	r.set(&fault{action: stall})
	for n := range 6 {
		check(t, in.Add(e.ctx, n))
	}
	ctx, cancel := context.WithTimeout(e.ctx, 50*time.Millisecond)
	defer cancel()
	is(t, in.Add(ctx, 6), context.DeadlineExceeded)
	is(t, in.Flush(ctx), context.DeadlineExceeded)
	err := in.Close(ctx)
	is(t, err, context.DeadlineExceeded)
	equal(t, handedBack[int](err), []int{0, 1, 2, 3, 4, 5})
	equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)
}

func TestIngesterUnderRandomCuts(t *testing.T) {
	const producers = 16
	total := scaled(320_000, 5_000_000)
	for _, engine := range []string{deduplicatingEngine, plainEngine} {
		e, r := newEnv(t).relayed(func(*chnative.Config) {})
		table := e.tableWith("id UInt32, v String", engine)
		in := must(chnative.NewIngester[cell[string]](e.ctx, e.client, table, chnative.IngesterConfig{MaxRows: total / 50}))

		ctx, stopCutting := context.WithCancel(e.ctx)
		var cutter, group sync.WaitGroup
		cuts := 0
		cutter.Go(func() {
			for random := rand.New(rand.NewPCG(7, 8)); ; cuts++ {
				f := &fault{direction: direction(cuts % 2), offset: random.Int64N([]int64{toServer: int64(total), toClient: 12_000}[cuts%2]), action: action(random.IntN(2))}
				r.set(f)
				select {
				case <-f.struck:
				case <-ctx.Done():
					return
				}
			}
		})
		var mu sync.Mutex
		var back, surelyNot []int
		note := func(err error) {
			mu.Lock()
			defer mu.Unlock()
			for _, row := range handedBack[cell[string]](err) {
				if back = append(back, row.ID); !errors.Is(err, chnative.ErrOutcomeUnknown) {
					surelyNot = append(surelyNot, row.ID)
				}
			}
		}
		for p := range producers {
			group.Go(func() {
				for id := p; id < total; id += producers {
					if err := in.Add(e.ctx, cell[string]{id, fmt.Sprint(id)}); err != nil {
						note(err)
					}
				}
			})
		}
		group.Wait()
		closed := in.Close(e.ctx)
		note(closed)
		stopCutting()
		cutter.Wait()
		r.set(nil)
		t.Logf("%s: %d cuts, %d rows handed back, %+v", engine, cuts, len(back), in.Stats())
		if cuts < 3 {
			t.Errorf("only %d cuts", cuts)
		}
		if engine == deduplicatingEngine {
			check(t, closed)
		}
		equal(t, closed == nil, len(back) == 0)
		e.holds("SELECT count() - uniqExact(id), countIf(v != toString(id)) FROM "+table, "0\t0")
		equal(t, one[[]int](e, "SELECT [(SELECT count() FROM numbers(?) WHERE number NOT IN (SELECT id FROM "+table+") AND number NOT IN back), "+
			"(SELECT count() FROM "+table+" WHERE id IN surely_not)]", total,
			chnative.WithExternalRows("back", "id UInt64", back), chnative.WithExternalRows("surely_not", "id UInt32", surelyNot)), []int{0, 0})
	}
}
