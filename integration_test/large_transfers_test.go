package integration

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/native"
)

// These tests are about the work that large transfers give to other goroutines.

func withProcessors(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// dawdle reads large blocks slowly enough that each next one is read ahead. It
// checks each after that has had its time, and calls between unless it returns false.
func dawdle(ctx context.Context, e *env, query string, between func(rows int) bool, args ...any) (rows int, err error) {
	for block, err := range e.client.Blocks(ctx, query+" SETTINGS max_block_size = 50000, max_threads = 1", args...) {
		if err != nil {
			return rows, err
		}
		time.Sleep(2 * time.Millisecond)
		for _, n := range must(native.Values[uint64](block, "number")) {
			rows++
			if n != uint64(rows-1) {
				e.Fatalf("row %d is %d", rows-1, n)
			}
		}
		if between != nil && !between(rows) {
			break
		}
	}
	return rows, nil
}

func TestReadingAhead(t *testing.T) {
	withProcessors(t, 4)
	for _, method := range []compress.Method{compress.None, compress.LZ4} {
		e, relay := newEnv(t).relayed(func(c *chnative.Config) {
			c.Compression = method
			c.MaxOpenConns = 1
		})
		const million = "SELECT number FROM numbers(1000000)"
		e.run("to the end", func(e *env) {
			var progress uint64
			rows, err := dawdle(e.ctx, e, million, nil, chnative.Settings{"interactive_delay": 1000},
				chnative.WithProgress(func(p chnative.Progress) { progress = p.ReadRows }))
			check(e, err)
			equal(e, [2]int{rows, int(progress)}, [2]int{1e6, 1e6})
		})
		e.run("break", func(e *env) {
			rows, err := dawdle(e.ctx, e, "SELECT number FROM system.numbers", func(rows int) bool { return rows < 300_000 })
			check(e, err)
			equal(e, rows, 300_000)
			e.works()
		})
		e.run("cancel", func(e *env) {
			ctx, cancel := context.WithCancel(e.ctx)
			defer cancel()
			rows, err := dawdle(ctx, e, million, func(rows int) bool {
				if rows == 300_000 {
					cancel()
				}
				return true
			})
			is(e, err, context.Canceled)
			equal(e, rows, 300_000)
			e.works()
		})
		e.run("exception", func(e *env) {
			_, err := dawdle(e.ctx, e, million+" WHERE NOT throwIf(number = 700000, 'late')", nil)
			fails(e, err, "late")
			e.works()
		})
		e.run("cut", func(e *env) {
			relay.set(&fault{direction: toClient, offset: 2 << 20, action: cut})
			rows, err := dawdle(e.ctx, e, million, nil)
			if err == nil || errors.Is(err, io.EOF) || rows == 0 {
				e.Errorf("%d rows, and then %v", rows, err)
			}
			relay.set(nil)
			e.works()
		})
		e.run("silence", func(e *env) {
			impatient := e.with(e.T, func(c *chnative.Config) { c.ReadTimeout = time.Second })
			relay.set(&fault{direction: toClient, offset: 2 << 20, action: stall})
			_, err := dawdle(e.ctx, impatient, million, nil)
			fails(e, err, "read_timeout")
			relay.set(nil)
		})
	}
}

// A counter is not safe for concurrent use, as a user's type need not be.
type counter struct{ calls *int64 }

func (c counter) Value() (driver.Value, error) {
	*c.calls++
	return *c.calls, nil
}

func TestALongInsertIsCheckedInParts(t *testing.T) {
	withProcessors(t, 4)
	e := newEnv(t)
	type row struct {
		ID    uint32
		Small int
	}
	rows := make([]row, 1_200_000)
	table := e.table("id UInt32, small UInt8")
	for i := range rows {
		rows[i] = row{uint32(i), i % 256}
	}
	rows[1_190_000].Small = 256
	rows[400_001].Small = -1
	fails(t, chnative.Insert(e.ctx, e.client, table, rows), "row 400001", "-1")
	e.holds("SELECT count() FROM "+table, "0")

	rows[1_190_000].Small = 1_190_000 % 256
	rows[400_001].Small = 400_001 % 256
	check(t, chnative.Insert(e.ctx, e.client, table, rows))
	e.holds("SELECT uniqExact(id), countIf(small = id % 256) FROM "+table, "1200000\t1200000")

	var calls int64
	counted := make([]struct{ N counter }, 1_200_000)
	for i := range counted {
		counted[i].N.calls = &calls
	}
	table = e.table("n Int64")
	check(t, chnative.Insert(e.ctx, e.client, table, counted))
	e.holds("SELECT uniqExact(n) FROM "+table, "1200000")
}
