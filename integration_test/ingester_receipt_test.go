package integration

import (
	"context"
	"errors"
	"iter"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

func TestEachReceiptTellsOfItsOwnRows(t *testing.T) {
	e := newEnv(t)
	for _, engine := range []string{plainEngine, deduplicatingEngine, "MergeTree PARTITION BY n % 3 ORDER BY n"} {
		table := e.tableWith("n UInt64, CONSTRAINT lucky CHECK n NOT IN (13, 130, 1013)", engine)
		in := ingester[int](e, table, chnative.IngesterConfig{})
		var receipts []*chnative.Receipt
		for n := 0; n < 200; n += 2 {
			receipts = append(receipts, must(in.Submit(e.ctx, n, n+1)))
			check(t, in.Add(e.ctx, 1000+n+1))
		}
		fails(t, errorOf(in.Submit(e.ctx, 500, -1)), "-1")
		ended, cancel := context.WithCancel(e.ctx)
		cancel()
		is(t, receipts[0].Wait(ended), context.Canceled)

		equal(t, handedBack[int](in.Flush(e.ctx)), []int{1013})
		for i, receipt := range receipts {
			err := receipt.Wait(ended)
			if i != 6 && i != 65 {
				check(t, err)
				continue
			}
			fails(t, err, "lucky")
			equal(t, handedBack[int](err), []int{2 * i, 2*i + 1})
			equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)
		}
		e.hasOnce(table, 295)
		e.holds("SELECT count() FROM "+table+" WHERE n IN (12, 131, 500)", "0")
		check(t, must(in.Submit(e.ctx)).Wait(e.ctx))
	}
}

func TestARefusalInAViewIsNotSplit(t *testing.T) {
	e := newEnv(t)
	source, target := e.tableWith("n UInt64", plainEngine), e.tableWith("n UInt64, CONSTRAINT c CHECK n != 2", plainEngine)
	e.http("CREATE MATERIALIZED VIEW v TO %s AS SELECT n FROM %s", target, source)
	in := ingester[int](e, source, chnative.IngesterConfig{})
	innocent := must(in.Submit(e.ctx, 1))
	check(t, errorOf(in.Submit(e.ctx, 2)))
	fails(t, in.Flush(e.ctx), "2 rows")
	is(t, innocent.Wait(e.ctx), chnative.ErrOutcomeUnknown)
	e.holds("SELECT count() - uniqExact(n) FROM "+source, "0")
}

// A watched Querier notes the rows of each insert, and how many ran at once.
type watched struct {
	chnative.Querier
	// before runs ahead of each insert.
	before func()

	mu            sync.Mutex
	running, most int
}

func (w *watched) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...chnative.Option) error {
	w.count(1)
	defer w.count(-1)
	w.before()
	return w.Querier.InsertBlocks(ctx, table, blocks, options...)
}

func (w *watched) count(change int) (most int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running += change
	w.most = max(w.most, w.running)
	return w.most
}

func TestMaxInFlight(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt64", deduplicatingEngine)
	w := &watched{Querier: e.client}
	w.before = func() { eventually(t, "three inserts run at once", func() bool { return w.count(0) >= 3 }) }
	in := must(chnative.NewIngester[int](e.ctx, w, table, chnative.IngesterConfig{MaxRows: 100, MaxInFlight: 3}))
	check(t, errors.Join(ingest(e, in, upTo(5000)...), in.Close(e.ctx)))
	equal(t, w.most, 3)
	e.hasOnce(table, 5000)
}

func TestBatchesOverlapAndStayInOrder(t *testing.T) {
	e, s := newEnv(t).sabotaged(unchanged)
	table := e.tableWith("n UInt64", deduplicatingEngine)
	e.http("SYSTEM STOP MERGES " + table)
	w := &watched{Querier: e.client}
	inserts := 0
	w.before = func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		inserts++
		if inserts%5 == 0 {
			s.next.Store([]*mishap{lostReply(), {cutAt: 100}}[inserts/5%2])
		}
	}
	in := must(chnative.NewIngester[int](e.ctx, w, table, chnative.IngesterConfig{MaxRows: 100}))
	check(t, errors.Join(ingest(e, in, upTo(8000)...), in.Close(e.ctx)))
	e.hasOnce(table, 8000)
	e.holds("SELECT groupArray(n) = range(8000) FROM (SELECT n FROM "+table+" ORDER BY _block_number, _part_offset)", "1")
	if stats := in.Stats(); w.most != 2 || stats.Batches > 40 || stats.Retries == 0 {
		t.Errorf("%d inserts ran at once, with %+v", w.most, stats)
	}
}

// An INSERT into a Log table locks it, so one that is held back could stall the one before.
func TestBatchesForALogTableDoNotOverlap(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt64", "Log")
	w := &watched{Querier: e.client, before: func() {}}
	in := must(chnative.NewIngester[int](e.ctx, w, table, chnative.IngesterConfig{MaxRows: 100}))
	check(t, errors.Join(ingest(e, in, upTo(3000)...), in.Close(e.ctx)))
	equal(t, w.most, 1)
	e.hasOnce(table, 3000)
}

func TestIngesterOnOneConnection(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.MaxOpenConns = 1 })
	table := e.tableWith("n UInt64", deduplicatingEngine)
	check(t, ingest(e, ingester[int](e, table, chnative.IngesterConfig{MaxRows: 100}), upTo(2000)...))
	e.hasOnce(table, 2000)

	c := must(e.client.Acquire(e.ctx))
	defer c.Release()
	check(t, c.Exec(e.ctx, "CREATE TEMPORARY TABLE scratch (n UInt64)"))
	in := must(chnative.NewIngester[int](e.ctx, c, "scratch", chnative.IngesterConfig{MaxRows: 100}))
	check(t, errors.Join(ingest(e, in, upTo(2000)...), in.Close(e.ctx)))
	equal(t, must(chnative.QueryOne[int](e.ctx, c, "SELECT uniqExact(n) FROM scratch")), 2000)
}

// A halving Querier makes two inserts of each block.
type halving struct{ chnative.Querier }

func (h halving) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...chnative.Option) (err error) {
	for block := range blocks {
		for row := range uint32(2) {
			half := block.Header()
			half.AppendRows(block, []uint32{row})
			err = errors.Join(err, h.Querier.InsertBlocks(ctx, table, seqOf(half), options...))
		}
	}
	return err
}

// A deaf Querier drops the options.
type deaf struct{ chnative.Querier }

func (d deaf) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], _ ...chnative.Option) error {
	return d.Querier.InsertBlocks(ctx, table, blocks)
}

func TestAWrapperCannotMakeTheIngesterLoseRows(t *testing.T) {
	e, s := newEnv(t).sabotaged(unchanged)
	for reason, q := range map[string]chnative.Querier{"several INSERTs": halving{e.client}, "options": deaf{e.client}} {
		table := e.tableWith("n UInt64", deduplicatingEngine)
		in := must(chnative.NewIngester[int](e.ctx, q, table, chnative.IngesterConfig{MaxDelay: time.Hour}))
		check(t, errors.Join(ingest(e, in, 1, 2), ingest(e, in, 5, 6)))
		e.holds("SELECT count() FROM "+table, "4")
		s.next.Store(lostReply())
		check(t, errors.Join(in.Add(e.ctx, 3), in.Add(e.ctx, 4)))
		fails(t, in.Close(e.ctx), reason)
		e.holds("SELECT count() FROM "+table, "6")
	}
}

func TestIngesterRoundTrips(t *testing.T) {
	t.Parallel()
	e, trips := newEnv(t).counted(unchanged)
	table := e.tableWith("id UInt64, v String", plainEngine)
	var in *chnative.Ingester[entry]
	trips.takes(t, 1, "NewIngester", func() { in = ingester[entry](e, table, chnative.IngesterConfig{}) })
	trips.takes(t, 1, "a batch", func() { check(t, ingest(e, in, entry{})) })
	in = ingester[entry](e, e.tableWith("id UInt64, v String", deduplicatingEngine), chnative.IngesterConfig{})
	trips.takes(t, 1, "a batch with a token", func() { check(t, ingest(e, in, entry{})) })
}
