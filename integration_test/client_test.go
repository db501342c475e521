package integration

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
	"github.com/chnative/chnative/sqldriver"
)

const (
	failsAfterRows = "SELECT number + throwIf(number = 3) FROM numbers(9) SETTINGS max_block_size = 1, max_threads = 1"
	slowQuery      = "SELECT sleepEachRow(0.05) FROM numbers(1000) SETTINGS max_block_size = 1"
	endlessQuery   = "SELECT number FROM system.numbers"
)

func oneConnection(c *chnative.Config) { c.MaxOpenConns = 1 }

// An api streams the one column of a query, until use returns false.
type api func(ctx context.Context, use func(uint64) bool, query string, args ...any) error

func (e *env) apis() map[string]api {
	return map[string]api{
		"typed": func(ctx context.Context, use func(uint64) bool, query string, args ...any) error {
			for n, err := range chnative.Query[uint64](ctx, e.client, query, args...) {
				if err != nil || !use(n) {
					return err
				}
			}
			return nil
		},
		"sql": func(ctx context.Context, use func(uint64) bool, query string, args ...any) error {
			rows, err := e.db.QueryContext(ctx, query, args...)
			if err != nil {
				return err
			}
			for n := uint64(0); err == nil && rows.Next(); {
				if err = rows.Scan(&n); err == nil && !use(n) {
					break
				}
			}
			return errors.Join(err, rows.Close(), rows.Err())
		},
	}
}

func (run api) all(ctx context.Context, query string, args ...any) (rows []uint64, err error) {
	err = run(ctx, func(n uint64) bool {
		rows = append(rows, n)
		return true
	}, query, args...)
	return rows, err
}

func TestConnectErrors(t *testing.T) {
	e := newEnv(t)
	host := e.config.Hosts[0]
	for dsn, want := range map[string]error{
		"clickhouse://app:s3cret@" + host:                    proto.CodeAuthenticationFailed,
		"clickhouse://app:p@ss/w:rd@" + host + "/nowhere":    proto.CodeUnknownDatabase,
		"clickhouse://app:s3cret@" + freeAddress(t).String(): syscall.ECONNREFUSED,
	} {
		db := must(sql.Open("clickhouse-native", dsn))
		for _, err := range []error{errorOf(chnative.Open(e.ctx, dsn)), db.Ping()} {
			is(t, err, want)
			if strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "w:rd") {
				t.Errorf("the password is in %q", err)
			}
			equal(t, chnative.SafeToRetry(err), errors.Is(want, syscall.ECONNREFUSED))
		}
		check(t, db.Close())
	}
	fails(t, errorOf(chnative.Open(e.ctx, strings.Replace(e.httpURL, "http", "clickhouse", 1)+"?dial_timeout=1s")), "HTTP port")
	fails(t, errorOf(sql.Open("clickhouse-native", "clickhouse://"+host+"?compress=junk")), "compress")

	client := must(chnative.Open(e.ctx, "tcp://app:p@ss/w:rd@"+host+"/system?log_comment=007&secure=false&block_buffer_size=2&max_compression_buffer=9&client_info_product=shop/1.2"))
	defer client.Close()
	const who = "SELECT [currentUser(), currentDatabase(), toString(getSetting('log_comment')), client_name] FROM system.processes WHERE query_id = queryID()"
	equal(t, must(chnative.QueryOne[[]string](e.ctx, client, who)), []string{"app", "system", "007", "shop/1.2 chnative"})
}

func TestAnHTTPPortIsToldFromASlowLogin(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	var logins sync.WaitGroup
	defer logins.Wait()
	slow := e.config
	slow.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		return &lateReader{Conn: socket, delay: time.Duration(scaled(3, 12)) * time.Second}, err
	}
	logins.Go(func() {
		client, err := chnative.OpenConfig(e.ctx, &slow)
		if err != nil {
			t.Error(err)
			return
		}
		client.Close()
	})
	logins.Go(func() {
		db := sql.OpenDB(must(sqldriver.NewConnector(&slow)))
		if err := errors.Join(db.Ping(), db.Close()); err != nil {
			t.Error(err)
		}
	})
	logins.Go(func() {
		hurried := slow
		hurried.DialTimeout = time.Second
		_, err := chnative.OpenConfig(e.ctx, &hurried)
		if !chnative.SafeToRetry(err) || strings.Contains(err.Error(), "HTTP") {
			t.Errorf("a login that outlasts dial_timeout gives %v", err)
		}
	})
	err := errorOf(chnative.Open(e.ctx, strings.Replace(e.httpURL, "http", "clickhouse", 1)))
	fails(t, err, "this is an HTTP port;")
	equal(t, chnative.SafeToRetry(err), false)
}

// A lateReader delays the answer to a Hello.
type lateReader struct {
	net.Conn
	delay time.Duration
}

func (r *lateReader) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("GET")) {
		r.delay = 0
	}
	return r.Conn.Write(p)
}

func (r *lateReader) Read(p []byte) (int, error) {
	time.Sleep(r.delay)
	r.delay = 0
	return r.Conn.Read(p)
}

func TestTheClientWorksAfterEachFailure(t *testing.T) {
	e := newEnv(t).with(t, oneConnection)
	e.db.SetMaxOpenConns(1)
	for _, user := range []*env{e, e.with(t, asReader)} {
		for name, run := range user.apis() {
			user.run(name, func(e *env) {
				_, err := run.all(e.ctx, "SELECT FROM FROM")
				if server, ok := errors.AsType[*chnative.ServerError](err); !ok || server.Code != proto.CodeSyntaxError || chnative.SafeToRetry(err) {
					e.Errorf("the error is %v", err)
				}
				e.works()

				fails(e, errorOf(run.all(e.ctx, "SELECT 1", chnative.Settings{"max_thraeds": 1})), "max_thraeds")
				e.works()

				ctx, cancel := context.WithCancel(e.ctx)
				id := fmt.Sprint("cancelled", tables.Add(1))
				is(e, run(ctx, func(uint64) bool {
					cancel()
					return true
				}, "SELECT number FROM system.numbers LIMIT 1e12", chnative.WithQueryID(id)), context.Canceled)
				eventually(e, "the query has stopped", func() bool { return e.http("SELECT count() FROM system.processes WHERE query_id = '%s'", id) == "0" })
				e.works()

				check(e, run(e.ctx, func(n uint64) bool { return n < 10 }, endlessQuery))
				e.works()

				ctx, cancel = context.WithTimeout(e.ctx, time.Minute)
				defer cancel()
				equal(e, must(run.all(ctx, "SELECT 7")), []uint64{7})
			})
		}
	}
}

func TestAnExceptionAfterRows(t *testing.T) {
	e := newEnv(t)
	for _, user := range []*env{e, e.with(t, asReader)} {
		for _, run := range user.apis() {
			rows, err := run.all(e.ctx, "SELECT number + sleep(0.02) + throwIf(number = 200000) FROM numbers(300000)")
			is(t, err, proto.Code(395))
			if len(rows) == 0 || rows[len(rows)-1] != uint64(len(rows)-1) {
				t.Errorf("%d rows came before the exception", len(rows))
			}
			user.works()
		}
	}
	is(t, errorOf(chnative.QueryAll[int](e.ctx, e.client, failsAfterRows)), proto.Code(395))
}

func TestQueryHelpers(t *testing.T) {
	e := newEnv(t)
	is(t, errorOf(chnative.QueryOne[int](e.ctx, e.client, "SELECT 1 WHERE 0")), sql.ErrNoRows)
	equal(t, len(all[int](e, "SELECT 1 WHERE 0")), 0)
	equal(t, one[int](e, endlessQuery), 0)

	var sum uint64
	var shapes []int
	blocks := e.client.Blocks(e.ctx, "SELECT number AS id FROM numbers(5) SETTINGS max_block_size = 3")
	for block, err := range blocks {
		check(t, err)
		shapes = append(shapes, block.Rows())
		for _, id := range must(native.Values[uint64](block, "id")) {
			sum += id
		}
	}
	equal(t, shapes, []int{0, 3, 2})
	equal(t, sum, 10)
	for _, err := range blocks {
		fails(t, err, "only once")
	}

	// Rows stay whole when their block's memory is used again.
	type row struct {
		S string
		L []string
		P *uint64
	}
	var kept []row
	for r, err := range chnative.Query[row](e.ctx, e.client, "SELECT toString(number) s, [s, s] l, toNullable(number) p FROM numbers(200000)") {
		check(t, err)
		r.L = append(r.L, "own")
		kept = append(kept, r)
	}
	for i, r := range kept {
		if text := fmt.Sprint(i); r.S != text || !slices.Equal(r.L, []string{text, text, "own"}) || *r.P != uint64(i) {
			t.Fatalf("row %d is %v", i, r)
		}
	}
}

func TestAPanicInTheLoopFreesTheConnection(t *testing.T) {
	e := newEnv(t).with(t, oneConnection)
	table := e.table("n UInt8")
	for _, panics := range []func(){
		func() {
			for range chnative.Query[int](e.ctx, e.client, endlessQuery) {
				panic("mine")
			}
		},
		func() {
			_ = chnative.InsertSeq(e.ctx, e.client, table, func(yield func(int, error) bool) {
				yield(1, nil)
				panic("mine")
			})
		},
	} {
		func() {
			defer func() { equal(t, recover(), any("mine")) }()
			panics()
		}()
		e.works()
	}
	e.holds("SELECT count() FROM "+table, "0")
}

func TestOptions(t *testing.T) {
	e := newEnv(t)
	for name, run := range e.apis() {
		e.run(name, func(e *env) {
			equal(e, must(run.all(e.ctx, "SELECT getSetting('max_threads') + ?", chnative.Settings{"max_threads": 2}, 10, chnative.Settings{"max_threads": 3})), []uint64{13})
			const identity = "SELECT query_id = 'mine' AND quota_key = 'tenant' FROM system.processes WHERE query_id = queryID()"
			equal(e, must(run.all(e.ctx, identity, chnative.WithQueryID("mine"), chnative.WithQuotaKey("tenant"))), []uint64{1})

			var progress chnative.Progress
			var summary chnative.Summary
			var logs []chnative.Log
			var selected int64
			var extras []uint64
			rows := must(run.all(e.ctx, "SELECT count() FROM numbers(10) GROUP BY number < 3 WITH TOTALS ORDER BY 1 LIMIT 2 SETTINGS extremes = 1, rows_before_aggregation = 1",
				chnative.WithQueryID("watched"), chnative.Settings{"send_logs_level": "trace"},
				chnative.WithProgress(func(p chnative.Progress) { progress = p }),
				chnative.WithSummary(func(s chnative.Summary) { summary = s }),
				chnative.WithLogs(func(line chnative.Log) { logs = append(logs, line) }),
				chnative.WithProfileEvents(func(event chnative.ProfileEvent) {
					if event.Name == "SelectedRows" && event.ThreadID == 0 && !event.Gauge {
						selected += event.Value
					}
				}),
				chnative.WithTotals(func(n uint64) { extras = append(extras, n) }),
				chnative.WithExtremes(func(least, greatest uint64) { extras = append(extras, least, greatest) })))
			equal(e, rows, []uint64{3, 7})
			equal(e, extras, []uint64{10, 3, 7})
			equal(e, []uint64{progress.ReadRows, uint64(selected), summary.ReadRows, summary.ResultRows, summary.RowsBeforeLimit, summary.RowsBeforeAggregation}, []uint64{10, 10, 10, 2, 2, 10})
			if len(logs) == 0 || logs[0].QueryID != "watched" || logs[0].Text == "" || logs[0].Priority == 0 || time.Since(logs[0].Time).Abs() > time.Hour {
				e.Errorf("the logs are %+v", logs)
			}

			equal(e, must(run.all(e.ctx, "SELECT sum(x) FROM a UNION ALL SELECT 3 + count() FROM none",
				chnative.WithExternalRows("a", "x UInt8, y String", []pointXY{{1, "a"}, {2, "b"}}),
				chnative.WithExternalRows("none", "x UInt8", []int{}))), []uint64{3, 3})
			many := e.client.Blocks(e.ctx, "SELECT number FROM numbers(3000) SETTINGS max_block_size = 1")
			equal(e, must(run.all(e.ctx, "SELECT sum(number) FROM many", chnative.WithExternalTable("many", many))), []uint64{4498500})
			fails(e, errorOf(run.all(e.ctx, "SELECT 1 FROM a", chnative.WithExternalRows("a", "x UInt8", []int{256}))), "external table a", "256")

			ctx := chnative.Context(chnative.Context(e.ctx, chnative.Settings{"max_threads": 5, "max_block_size": 6}), chnative.Settings{"max_threads": 7})
			equal(e, must(run.all(ctx, "SELECT getSetting('max_threads') * 10 + getSetting('max_block_size')")), []uint64{76})
			for _, once := range []chnative.Option{chnative.WithQueryID("a"), chnative.Settings{"insert_deduplication_token": "a"}, chnative.WithExternalRows("a", "x UInt8", []int{})} {
				fails(e, errorOf(run.all(chnative.Context(e.ctx, once), "SELECT 1")), "belongs to one")
			}
		})
	}
	table := e.table("n UInt8")
	var written uint64
	check(t, chnative.Insert(e.ctx, e.client, table, []int{1, 2}, chnative.WithAsyncInsert(true), chnative.WithSummary(func(s chnative.Summary) { written = s.WrittenRows })))
	must(e.db.Exec("INSERT INTO "+table, 3, chnative.WithAsyncInsert(true)))
	equal(t, written, 2)
	e.holds("SELECT sum(n) FROM "+table, "6")
}

func TestSessions(t *testing.T) {
	e := newEnv(t).with(t, oneConnection)
	for _, query := range []string{"SET max_threads = 3", "/* x */ use system;", "create or replace temporary table t (a UInt8)"} {
		fails(t, e.client.Exec(e.ctx, query), "Acquire")
	}
	conn := must(e.client.Acquire(e.ctx))
	check(t, conn.Exec(e.ctx, "CREATE TEMPORARY TABLE scratch (n UInt8)"))
	check(t, chnative.Insert(e.ctx, conn, "scratch", []int{1, 2}))
	is(t, conn.Exec(e.ctx, "SELECT * FROM missing"), proto.CodeUnknownTable)
	for range conn.Blocks(e.ctx, endlessQuery) {
		fails(t, conn.Exec(e.ctx, "SELECT 1"), "busy")
		break
	}
	equal(t, must(chnative.QueryAll[int](e.ctx, conn, "SELECT n FROM scratch")), []int{1, 2})
	conn.Release()
	conn.Release()
	is(t, conn.Ping(e.ctx), chnative.ErrClosed)
	is(t, e.client.Exec(e.ctx, "SELECT * FROM scratch"), proto.CodeUnknownTable)
}

func TestReadTimeoutMeasuresSilence(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.ReadTimeout = time.Second })
	for name, run := range e.apis() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			equal(t, len(must(run.all(e.ctx, "SELECT sleepEachRow(0.2) FROM numbers(7) SETTINGS max_block_size = 1"))), 7)
			rows := 0
			check(t, run(e.ctx, func(n uint64) bool {
				rows++
				if n == 0 {
					time.Sleep(1300 * time.Millisecond)
				}
				return true
			}, "SELECT number FROM numbers(1000000)"))
			equal(t, rows, 1000000)
		})
	}
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAnIdleConnectionGivesItsBuffersBack(t *testing.T) {
	e := newEnv(t).with(t, oneConnection)
	table := e.table("s String")
	before := liveHeap()
	check(t, chnative.Insert(e.ctx, e.client, table, []string{strings.Repeat("x", 50<<20)}))
	equal(t, len(one[string](e, "SELECT s FROM "+table)), 50<<20)
	if kept := liveHeap() - before; kept > 1<<20 {
		t.Errorf("%d bytes are still held", kept)
	}
}
