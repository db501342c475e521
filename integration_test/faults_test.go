package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/proto"
	"github.com/chnative/chnative/sqldriver"
)

// A job is a call that is run again and again under faults.
type job struct {
	name string
	run  func(ctx context.Context, attempt int) error
	// wrong reports an attempt that succeeded with wrong values.
	wrong *atomic.Bool
}

const mixedQuery = `SELECT number AS id, toLowCardinality(toString(number % 2)) AS lc, [toNullable(number)] AS list, map('k', 'v') AS m,
	number::Dynamic AS dyn, arrayJoin([1, 2]) AS x FROM numbers(4) SETTINGS max_block_size = 2, max_threads = 1`

func (e *env) selectJobs() []job {
	want := string(must(json.Marshal(all[chnative.Row](e, mixedQuery))))
	typed := job{name: "typed select", wrong: new(atomic.Bool)}
	viaSQL := job{name: "sql select", wrong: new(atomic.Bool)}
	typed.run = func(ctx context.Context, _ int) error {
		rows, err := chnative.QueryAll[chnative.Row](ctx, e.client, mixedQuery)
		got, _ := json.Marshal(rows)
		typed.wrong.Store(err == nil && string(got) != want)
		return err
	}
	viaSQL.run = func(ctx context.Context, _ int) error {
		viaSQL.wrong.Store(false)
		rows, err := e.db.QueryContext(ctx, mixedQuery)
		if err != nil {
			return err
		}
		var result []chnative.Row
		for err == nil && rows.Next() {
			row := chnative.Row{Columns: must(rows.Columns())}
			row.Values = make([]any, len(row.Columns))
			dests := make([]any, len(row.Values))
			for i := range dests {
				dests[i] = &row.Values[i]
			}
			err = rows.Scan(dests...)
			result = append(result, row)
		}
		got, _ := json.Marshal(result)
		err = errors.Join(err, rows.Err(), rows.Close())
		viaSQL.wrong.Store(err == nil && string(got) != want)
		return err
	}
	return []job{typed, viaSQL}
}

// insertJobs store two rows with the attempt's number, in a table of "id UInt32, v String".
func (e *env) insertJobs(table string) []job {
	rows := func(attempt int) []cell[string] { return []cell[string]{{attempt, "a"}, {attempt, "b"}} }
	return []job{
		{name: "typed insert", run: func(ctx context.Context, attempt int) error {
			return chnative.Insert(ctx, e.client, table, rows(attempt))
		}},
		{name: "sql insert", run: func(ctx context.Context, attempt int) error {
			return errorOf(e.db.ExecContext(ctx, "INSERT INTO "+table, sqldriver.Rows(rows(attempt))))
		}},
		{name: "sql insert as text", run: func(ctx context.Context, attempt int) error {
			return errorOf(e.db.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%d, 'a'), (%[2]d, 'b')", table, attempt)))
		}},
	}
}

// A campaign runs jobs with a fault at one offset after another, and keeps what each insert reported.
type campaign struct {
	*env
	relay    *relay
	table    string
	attempts int
	reported map[int]error
}

func newCampaign(t *testing.T, change func(*chnative.Config)) *campaign {
	e, r := newEnv(t).relayed(change)
	return &campaign{env: e, relay: r, table: e.table("id UInt32, v String"), attempts: 100_000, reported: map[int]error{}}
}

func (c *campaign) jobs() []job { return append(c.selectJobs(), c.insertJobs(c.table)...) }

func (c *campaign) attempt(ctx context.Context, j job) error {
	c.attempts++
	err := j.run(ctx, c.attempts)
	if j.wrong == nil {
		c.reported[c.attempts] = err
	}
	return err
}

// sweep passes check a fault at each offset of j's bytes in a direction. A short run takes every stride-th.
func (c *campaign) sweep(j job, d direction, stride int64, try func(f *fault)) {
	check(c, c.attempt(c.ctx, j))
	c.relay.set(nil)
	check(c, c.attempt(c.ctx, j))
	size := c.relay.set(nil)[d]
	struck := 0
	for offset := int64(0); offset < size && !c.Failed(); offset++ {
		if nearEnd := offset < 4 || size-offset < 4; scaled(1, 0) == 1 && offset%stride != 0 && !nearEnd {
			continue
		}
		f := &fault{direction: d, offset: offset}
		try(f)
		if f.hasStruck() {
			struck++
		}
		c.relay.set(nil)
		if d == toServer && (f.action == flip || f.action == halfClose) {
			// The server may have answered in full, and be about to hang up.
			_ = c.client.Ping(c.ctx)
			_ = c.db.Ping()
		}
		c.works()
	}
	if struck == 0 {
		c.Errorf("%s: no fault struck", j.name)
	}
	c.Logf("%s, %v: %d faults in %d bytes", j.name, d, struck, size)
}

// audit has the server confirm what each insert reported.
func (c *campaign) audit() {
	eventually(c, "the server is idle", func() bool {
		return c.http("SELECT count() FROM system.processes WHERE current_database = currentDatabase() AND query_kind = 'Insert'") == "0"
	})
	stored := map[string]string{}
	for line := range strings.Lines(c.raw("SELECT id, arrayStringConcat(groupArray(v)) FROM " + c.table + " GROUP BY id")) {
		id, values, _ := strings.Cut(strings.TrimSpace(line), "\t")
		stored[id] = values
	}
	for attempt, err := range c.reported {
		got := stored[fmt.Sprint(attempt)]
		unknown := errors.Is(err, chnative.ErrOutcomeUnknown)
		if !(got == "ab" && (err == nil || unknown) || got == "" && err != nil) || unknown && chnative.SafeToRetry(err) {
			c.Errorf("insert %d: the server has %q, and the error was %v", attempt, got, err)
		}
	}
}

func TestACutAtEveryOffset(t *testing.T) {
	for _, method := range []compress.Method{compress.None, compress.LZ4} {
		c := newCampaign(t, func(config *chnative.Config) { config.Compression = method })
		for _, j := range c.jobs() {
			for d, stride := range []int64{toServer: 11, toClient: 97} {
				c.sweep(j, direction(d), stride, func(f *fault) {
					f.action = []action{cut, reset}[f.offset%2]
					c.relay.set(f)
					err := c.attempt(c.ctx, j)
					if errors.Is(err, io.EOF) || j.wrong != nil && (j.wrong.Load() || f.hasStruck() && !chnative.SafeToRetry(err)) {
						t.Errorf("%s cut at %d %v: the error is %v", j.name, f.offset, f.direction, err)
					}
				})
			}
		}
		c.audit()
	}
}

// A half-closed stream can make the server acknowledge an insert that it never got.
func TestAHalfCloseAtEveryOffset(t *testing.T) {
	c := newCampaign(t, func(*chnative.Config) {})
	for _, j := range c.insertJobs(c.table)[:2] {
		c.sweep(j, toServer, 1, func(f *fault) {
			f.action = halfClose
			c.relay.set(f)
			_ = c.attempt(c.ctx, j)
		})
	}
	c.audit()
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestAChangedByteAtEveryOffset(t *testing.T) {
	for _, method := range []compress.Method{compress.None, compress.LZ4} {
		t.Run(method.String(), func(t *testing.T) { changeEachByte(t, method) })
	}
}

func changeEachByte(t *testing.T, method compress.Method) {
	// A changed length leaves the client waiting for bytes that never come, until this ends it.
	c := newCampaign(t, func(config *chnative.Config) {
		config.Compression = method
		config.ReadTimeout = 400 * time.Millisecond
	})
	random := rand.New(rand.NewPCG(5, uint64(method)))
	for _, j := range c.jobs()[:4] {
		for d, stride := range []int64{toServer: 29, toClient: 61} {
			c.sweep(j, direction(d), stride, func(f *fault) {
				f.action = flip
				f.mask = []byte{0x01, 0x80, 0xff, byte(1 + random.IntN(255))}[random.IntN(4)]
				c.relay.set(f)
				before := allocatedBytes()
				err := c.attempt(c.ctx, j)
				if allocated := allocatedBytes() - before; allocated > 16<<20 {
					t.Errorf("%s, byte %d %v: %d bytes were allocated", j.name, f.offset, f.direction, allocated)
				}
				// No checksum covers the SQL, nor any block without compression.
				if method != compress.None && f.direction == toClient && j.wrong != nil && j.wrong.Load() {
					t.Errorf("%s, byte %d %v changed by %#x: wrong values, and the error is %v", j.name, f.offset, f.direction, f.mask, err)
				}
				if j.wrong == nil && f.direction == toServer {
					delete(c.reported, c.attempts)
				}
			})
		}
	}
	// Without a checksum, a changed id can be any other attempt's.
	if method != compress.None {
		c.audit()
	}
}

// Some damage makes the server fail a statement and then wait for the rest of it, while it still answers pings.
func TestAServerThatStillWaitsIsNotReused(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, func(config *chnative.Config) {
		config.Compression = compress.None
		config.ReadTimeout = 400 * time.Millisecond
	})
	j := c.insertJobs(c.table)[0]
	c.sweep(j, toServer, 3, func(f *fault) {
		f.action = flip
		f.mask = 1
		c.relay.set(f)
		_ = c.attempt(c.ctx, j)
	})
}

func TestAnExceptionKeepsTheConnection(t *testing.T) {
	for _, revision := range []int{54225, 54226, packet.DefaultRevision} {
		e, r := newEnv(t).relayed(func(c *chnative.Config) { c.Revision = revision })
		e.works()
		before := r.accepted.Load()
		is(t, e.client.Exec(e.ctx, "SELECT * FROM missing"), proto.CodeUnknownTable)
		e.works()
		equal(t, r.accepted.Load(), before)
	}
}

// No checksum covers a packet's type, so each of those bytes is also changed into every other type.
func TestAChangedPacketType(t *testing.T) {
	c := newCampaign(t, func(config *chnative.Config) { config.ReadTimeout = 200 * time.Millisecond })
	tapped, received := c.recorded(func(config *chnative.Config) { config.Compression = compress.LZ4 })
	received.Reset()
	tapped.exec(mixedQuery)
	// A Data packet is 01 00, a checksum, and a frame's method.
	var starts []int64
	for reply, i := received.Bytes(), 0; i+18 < len(reply) && len(starts) < 3; i++ {
		if reply[i] == 1 && reply[i+1] == 0 && reply[i+18] == 0x82 {
			starts = append(starts, int64(i))
		}
	}
	equal(t, len(starts), 3)
	for _, j := range c.selectJobs() {
		for _, offset := range starts {
			for _, kind := range []byte{4, 5, 7, 8, 10, 14} {
				c.works()
				c.relay.set(&fault{direction: toClient, offset: offset, action: flip, mask: 1 ^ kind})
				if err := c.attempt(c.ctx, j); j.wrong.Load() {
					t.Errorf("%s: wrong values after Data at %d became type %d, and the error is %v", j.name, offset, kind, err)
				}
			}
		}
	}
}
