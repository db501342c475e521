package integration

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"net"
	"os"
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
	"github.com/chnative/chnative/sqldriver"
)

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
		e := base.with(t, func(c *chnative.Config) {
			c.Hosts = []string{r.address()}
			c.MaxOpenConns = 1
		})
		e.db.SetMaxOpenConns(1)
		random := rand.New(rand.NewPCG(3, 4))
		for name, run := range e.apis() {
			start := time.Now()
			must(run.all(e.ctx, "SELECT 1"))
			usual := time.Since(start)
			expired := 0
			for n := range uint64(scaled(200, 1000)) {
				ctx, cancel := context.WithTimeout(e.ctx, time.Duration(random.Int64N(int64(2*usual))))
				rows, err := run.all(ctx, "SELECT ?", 2*n)
				cancel()
				// Keep the deadlines near the time that a query takes.
				if err != nil {
					is(t, err, context.DeadlineExceeded)
					expired++
					usual += usual / 20
				} else {
					equal(t, rows, []uint64{2 * n})
					usual -= usual / 20
				}
				equal(t, must(run.all(e.ctx, "SELECT ?", 2*n+1)), []uint64{2*n + 1})
			}
			t.Logf("%s: %d deadlines expired", name, expired)
			if expired == 0 {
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
				cancel()
				if err != nil {
					failed.Add(1)
					time.Sleep(50 * time.Millisecond)
					continue
				}
				right.Add(1)
				if !slices.Equal(rows, []uint64{first, first + 1, first + 2}) {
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
