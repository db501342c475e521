package integration

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/compress"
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
	typed, viaSQL := job{name: "typed select", wrong: new(atomic.Bool)}, job{name: "sql select", wrong: new(atomic.Bool)}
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
			err, result = rows.Scan(dests...), append(result, row)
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
	size, struck := c.relay.set(nil)[d], 0
	for offset := int64(0); offset < size && !c.Failed(); offset++ {
		if nearEnd := offset < 4 || size-offset < 4; scaled(1, 0) == 1 && offset%stride != 0 && !nearEnd {
			continue
		}
		f := &fault{direction: d, offset: offset}
		if try(f); f.hasStruck() {
			struck++
		}
		if c.relay.set(nil); d == toServer && (f.action == flip || f.action == halfClose) {
			// The server may have answered in full, and be about to hang up.
			_, _ = c.client.Ping(c.ctx), c.db.Ping()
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
		got, unknown := stored[fmt.Sprint(attempt)], errors.Is(err, chnative.ErrOutcomeUnknown)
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
	c := newCampaign(t, func(config *chnative.Config) { config.Compression, config.ReadTimeout = method, 400*time.Millisecond })
	random := rand.New(rand.NewPCG(5, uint64(method)))
	for _, j := range c.jobs()[:4] {
		for d, stride := range []int64{toServer: 29, toClient: 61} {
			c.sweep(j, direction(d), stride, func(f *fault) {
				f.action, f.mask = flip, []byte{0x01, 0x80, 0xff, byte(1 + random.IntN(255))}[random.IntN(4)]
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
		config.Compression, config.ReadTimeout = compress.None, 400*time.Millisecond
	})
	j := c.insertJobs(c.table)[0]
	c.sweep(j, toServer, 3, func(f *fault) {
		f.action, f.mask = flip, 1
		c.relay.set(f)
		_ = c.attempt(c.ctx, j)
	})
}

func TestAnExceptionKeepsTheConnection(t *testing.T) {
	for _, revision := range []int{54225, 54226, proto.DefaultRevision} {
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

// stalled cancels a call once a fault has stalled it, and returns how long it then took.
func stalled(e *env, r *relay, f *fault, call func(context.Context) error) time.Duration {
	e.Helper()
	f.action = stall
	r.set(f)
	defer r.cutAll()
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	select {
	case <-f.struck:
	case err := <-done: // the reply was shorter this time
		check(e, err)
		return 0
	}
	time.Sleep(5 * time.Millisecond)
	cancelled := time.Now()
	cancel()
	select {
	case err := <-done:
		is(e, err, context.Canceled)
	case <-time.After(time.Minute):
		e.Fatalf("the call hangs after a stall at %d %v", f.offset, f.direction)
	}
	return time.Since(cancelled)
}

func TestCancelDuringAStall(t *testing.T) {
	c := newCampaign(t, func(config *chnative.Config) { config.Compression = compress.None })
	var worst time.Duration
	for _, j := range c.jobs() {
		for d, stride := range []int64{toServer: 53, toClient: 499} {
			c.sweep(j, direction(d), stride, func(f *fault) {
				if f.offset%int64(scaled(1, 7)) == 0 {
					worst = max(worst, stalled(c.env, c.relay, f, func(ctx context.Context) error { return c.attempt(ctx, j) }))
					eventually(t, "the sockets are gone", func() bool { return c.relay.open.Load() == 0 })
				}
			})
		}
	}
	c.audit()

	large := slices.Repeat([]cell[string]{{V: strings.Repeat("x", 1<<20)}}, 64)
	db := sql.OpenDB(must(sqldriver.NewConnector(&c.config)))
	defer db.Close()
	silentDialer := c.config
	for name, stage := range map[string]struct {
		fault
		call func(context.Context) error
	}{
		"typed handshake": {fault{direction: toClient, offset: 5}, func(ctx context.Context) error { return errorOf(chnative.OpenConfig(ctx, &c.config)) }},
		"sql handshake":   {fault{direction: toServer, offset: 5}, db.PingContext},
		"typed write":     {fault{offset: 1 << 20}, func(ctx context.Context) error { return chnative.Insert(ctx, c.client, c.table, large) }},
		"sql write": {fault{offset: 1 << 20}, func(ctx context.Context) error {
			return errorOf(c.db.ExecContext(ctx, "INSERT INTO "+c.table, sqldriver.Rows(large)))
		}},
	} {
		c.works()
		took := stalled(c.env, c.relay, &stage.fault, stage.call)
		t.Logf("%s: %v", name, took)
		worst = max(worst, took)
		eventually(t, "the sockets are gone", func() bool { return c.relay.open.Load() == 0 })
	}
	silentDialer.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, errors.New("gave up")
	}
	ctx, cancel := context.WithTimeout(c.ctx, 10*time.Millisecond)
	defer cancel()
	is(t, errorOf(chnative.OpenConfig(ctx, &silentDialer)), context.DeadlineExceeded)
	t.Logf("the slowest return after a cancel took %v", worst)
}

func TestASilentServerTimesOut(t *testing.T) {
	e, r := newEnv(t).relayed(func(c *chnative.Config) { c.ReadTimeout = 300 * time.Millisecond })
	for _, run := range e.apis() {
		e.works()
		r.set(&fault{direction: toClient, offset: 3, action: stall})
		_, err := run.all(e.ctx, "SELECT 1")
		is(t, err, os.ErrDeadlineExceeded)
		fails(t, err, "read_timeout")
	}
	e.works()
}

func TestRacingDeadlines(t *testing.T) {
	base := newEnv(t)
	r := newRelay(t, base.config.Hosts[0])
	before := goleak.IgnoreCurrent()
	t.Run("race", func(t *testing.T) {
		e := base.with(t, func(c *chnative.Config) { c.Hosts, c.MaxOpenConns = []string{r.address()}, 1 })
		e.db.SetMaxOpenConns(1)
		random := rand.New(rand.NewPCG(3, 4))
		for name, run := range e.apis() {
			start := time.Now()
			must(run.all(e.ctx, "SELECT 1"))
			usual, expired := time.Since(start), 0
			for n := range uint64(scaled(200, 1000)) {
				ctx, cancel := context.WithTimeout(e.ctx, time.Duration(random.Int64N(int64(2*usual))))
				rows, err := run.all(ctx, "SELECT ?", 2*n)
				// Keep the deadlines near the time that a query takes.
				if cancel(); err != nil {
					is(t, err, context.DeadlineExceeded)
					expired, usual = expired+1, usual+usual/20
				} else {
					equal(t, rows, []uint64{2 * n})
					usual -= usual / 20
				}
				equal(t, must(run.all(e.ctx, "SELECT ?", 2*n+1)), []uint64{2*n + 1})
			}
			if t.Logf("%s: %d deadlines expired", name, expired); expired == 0 {
				t.Error("no deadline expired")
			}
		}
	})
	eventually(t, "every socket is closed", func() bool { return r.open.Load() == 0 })
	goleak.VerifyNone(t, before)
}

func TestManyGoroutinesThroughARestart(t *testing.T) {
	server := privateServer(t, chtest.Config{})
	e := envOn(t, server).with(t, func(c *chnative.Config) { c.MaxOpenConns = 8 })
	e.db.SetMaxOpenConns(8)
	e.db.SetMaxIdleConns(8)
	apis := []api{e.apis()["typed"], e.apis()["sql"]}
	var right, failed atomic.Int64
	var group sync.WaitGroup
	stop := make(chan struct{})
	for g := range uint64(256) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(g, 0))
			for call := uint64(0); ; call++ {
				select {
				case <-stop:
					return
				default:
				}
				ctx, cancel := context.WithCancel(e.ctx)
				if random.IntN(5) == 0 {
					time.AfterFunc(time.Duration(random.Int64N(int64(100*time.Millisecond))), cancel)
				}
				first := g<<32 + call<<8
				rows, err := apis[g%2].all(ctx, "SELECT number FROM numbers(?, 3)", first)
				if cancel(); err != nil {
					failed.Add(1)
					time.Sleep(50 * time.Millisecond)
				} else if right.Add(1); !slices.Equal(rows, []uint64{first, first + 1, first + 2}) {
					t.Errorf("asked for %d and got %v", first, rows)
				}
			}
		})
	}
	calls := int64(scaled(1000, 20_000))
	eventually(t, "some calls are done", func() bool { return right.Load() > calls })
	restarted := server.Restart(e.ctx)
	before := right.Load()
	eventually(t, "more calls are done", func() bool { return restarted != nil || right.Load() > before+calls })
	close(stop)
	group.Wait()
	check(t, restarted)
	t.Logf("%d results were right, and %d calls failed", right.Load(), failed.Load())

	// Between calls, a restart costs nothing.
	check(t, server.Restart(e.ctx))
	for range 10 {
		e.works()
	}
}
