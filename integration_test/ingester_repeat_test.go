package integration

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

func unchanged(*chnative.Config) {}

// ingester returns one that only Flush hurries, and that ends with the test.
func ingester[T any](e *env, table string, config chnative.IngesterConfig, options ...chnative.Option) *chnative.Ingester[T] {
	e.Helper()
	if config.MaxDelay == 0 {
		config.MaxDelay = time.Hour
	}
	in, err := chnative.NewIngester[T](e.ctx, e.client, table, config, options...)
	check(e, err)
	e.Cleanup(func() { _ = in.Close(e.ctx) }) // the context has ended, so this does not wait
	return in
}

// ingest adds rows, and flushes them.
func ingest[T any](e *env, in *chnative.Ingester[T], rows ...T) error {
	e.Helper()
	for _, row := range rows {
		check(e, in.Add(e.ctx, row))
	}
	return in.Flush(e.ctx)
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// hasOnce checks that a table has n rows, all different.
func (e *env) hasOnce(table string, n int) {
	e.Helper()
	e.holds("SELECT count(), uniqExact(n) FROM "+table, fmt.Sprintf("%d\t%[1]d", n))
}

// afterRetry runs mend once the ingester has failed and is trying again, and returns the result of Flush.
func afterRetry(e *env, in *chnative.Ingester[int], rows []int, mend func()) error {
	e.Helper()
	before := in.Stats()
	flushed := make(chan error, 1)
	go func() { flushed <- ingest(e, in, rows...) }()
	eventually(e, "an attempt has failed", func() bool { return in.Stats().Retries > before.Retries || len(flushed) > 0 })
	mend()
	return <-flushed
}

func TestIngesterAfterALostReply(t *testing.T) {
	e, s := newEnv(t).sabotaged(unchanged)
	for _, c := range []struct {
		engine   string
		config   chnative.IngesterConfig
		settings chnative.Settings
		want     string
	}{
		{engine: deduplicatingEngine, want: "[1]"},
		{engine: deduplicatingEngine, settings: chnative.Settings{"async_insert": 1, "wait_for_async_insert": 0}, want: "[1]"},
		{engine: deduplicatingEngine + ", async_insert = 1", want: "[1]"},
		{engine: deduplicatingEngine, config: chnative.IngesterConfig{MaxInFlight: 4}, want: "[1]"},
		{engine: plainEngine, config: chnative.IngesterConfig{AtLeastOnce: true}, want: "[1,1]"},
		{engine: plainEngine},
		{engine: deduplicatingEngine, settings: chnative.Settings{"deduplicate_insert": "disable"}},
		{engine: plainEngine + " SETTINGS non_replicated_deduplication_window = 0"},
	} {
		table := e.tableWith("n UInt8", c.engine)
		in := ingester[int](e, table, c.config, c.settings)
		s.next.Store(lostReply())
		if err := ingest(e, in, 1); c.want == "" {
			is(t, err, chnative.ErrOutcomeUnknown)
			equal(t, handedBack[int](err), []int{1})
			c.want = "[1]"
		} else {
			check(t, err)
			equal(t, in.Stats().Retries, 1)
		}
		e.holds("SELECT groupArray(n) FROM "+table, c.want)
	}
}

func TestIngesterSaysOnceWhyItDoesNotRepeat(t *testing.T) {
	var log bytes.Buffer
	e, s := newEnv(t).sabotaged(func(c *chnative.Config) {
		c.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	})
	source, target := e.tableWith("n UInt64", deduplicatingEngine), e.tableWith("n UInt64", plainEngine)
	in := ingester[int](e, source, chnative.IngesterConfig{})
	check(t, ingest(e, in, 0))
	equal(t, in.Stats().NoRepeatReason, "")

	// The view is newer than all that the ingester has seen.
	e.http("CREATE MATERIALIZED VIEW v TO %s AS SELECT n FROM %s", target, source)
	for n := 1; n <= 3; n++ {
		s.next.Store(lostReply())
		err := ingest(e, in, n)
		is(t, err, chnative.ErrOutcomeUnknown)
		fails(t, err, target+" does not deduplicate")
	}
	e.hasOnce(source, 4)
	e.hasOnce(target, 3)
	fails(t, errors.New(in.Stats().NoRepeatReason), target)
	equal(t, strings.Count(log.String(), "hands back"), 1)
}

func TestIngesterAfterAPassingErrorInAView(t *testing.T) {
	for _, engine := range []string{deduplicatingEngine, plainEngine} {
		e := newEnv(t)
		source, target := e.tableWith("id UInt64", deduplicatingEngine), e.tableWith("n UInt64", engine)
		e.http("CREATE MATERIALIZED VIEW a TO %s AS SELECT id AS n FROM %s", target, source)
		for _, statement := range append(shortOfMemory(source), "INSERT INTO shortage VALUES (1)") {
			e.raw(statement)
		}
		err := afterRetry(e, ingester[int](e, source, chnative.IngesterConfig{}), upTo(100), func() { e.http("TRUNCATE TABLE shortage") })
		if engine == deduplicatingEngine {
			check(t, err)
			e.holds("SELECT count() FROM "+source, "100")
			e.hasOnce(target, 100)
			continue
		}
		is(t, err, proto.CodeMemoryLimitExceeded, chnative.ErrOutcomeUnknown)
		equal(t, handedBack[int](err), upTo(100))
		e.holds("SELECT count() - uniqExact(n) FROM "+target, "0")
	}
}

// A server keeps the whole blocks of an insert that is cut off, so a batch must be only one.
func TestIngesterBatchIsOneBlock(t *testing.T) {
	e, s := newEnv(t).sabotaged(func(c *chnative.Config) { c.Compression = compress.None })
	table := e.tableWith("id UInt64, v String", deduplicatingEngine)
	in := ingester[entry](e, table, chnative.IngesterConfig{})
	stored := 0
	send := func() {
		rows := make([]entry, 60_000)
		for i := range rows {
			rows[i] = entry{uint64(stored + i), strings.Repeat("x", 60)}
		}
		check(t, ingest(e, in, rows...))
		stored += len(rows)
		e.holds("SELECT count(), uniqExact(id) FROM "+table, fmt.Sprintf("%d\t%[1]d", stored))
	}
	send()
	// The last cut is two bytes into the packet that follows the block.
	for _, offset := range []int64{s.size.Load() * 2 / 3, s.size.Load() - 14} {
		s.next.Store(&mishap{cutAt: offset})
		send()
	}
	equal(t, in.Stats().Retries, 2)
}

func TestIngesterKnowsWhenAWindowIsNoUse(t *testing.T) {
	e, s := newEnv(t).sabotaged(unchanged)
	const window = " ORDER BY n SETTINGS non_replicated_deduplication_window = "
	for name, c := range map[string]struct {
		structure, engine, reason string
		meanwhile                 string
	}{
		"a partition by the clock": {"n UInt64, at DateTime64(9) DEFAULT now64(9)", "MergeTree PARTITION BY at" + window + "1000", "partition key", ""},
		"too many partitions":      {"n UInt64", "MergeTree PARTITION BY n" + window + "10", "window", ""},
		"other writers":            {"n UInt64", "MergeTree" + window + "2", "window", "INSERT INTO %s SETTINGS async_insert = 0 VALUES (%d)"},
	} {
		e.run(name, func(e *env) {
			table := e.tableWith(c.structure, c.engine)
			reply := lostReply()
			others := 0
			reply.then = func() {
				for ; c.meanwhile != "" && others < 3; others++ {
					e.http(c.meanwhile, table, 100+others)
				}
			}
			var rows []struct{ N int }
			for n := range 20 {
				rows = append(rows, struct{ N int }{n})
			}
			in := ingester[struct{ N int }](e, table, chnative.IngesterConfig{})
			s.next.Store(reply)
			err := ingest(e, in, rows...)
			is(e, err, chnative.ErrOutcomeUnknown)
			fails(e, err, c.reason)
			e.hasOnce(table, 20+others)
		})
	}
}

func TestIngesterWaitsOutTooManyParts(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt64", plainEngine+" SETTINGS parts_to_throw_insert = 1")
	e.http("INSERT INTO %s VALUES (100)", table)
	in := ingester[int](e, table, chnative.IngesterConfig{})
	check(t, afterRetry(e, in, upTo(100), func() { e.http("ALTER TABLE %s RESET SETTING parts_to_throw_insert", table) }))
	e.hasOnce(table, 101)
}

func TestRetryForStartsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	e, s := newEnv(t).sabotaged(unchanged)
	table := e.tableWith("n UInt64", deduplicatingEngine)
	in := ingester[int](e, table, chnative.IngesterConfig{RetryFor: 100 * time.Millisecond})
	s.next.Store(&mishap{cutAt: -1, then: func() { time.Sleep(200 * time.Millisecond) }})
	check(t, ingest(e, in, 1))
	equal(t, in.Stats().Retries, 1)
	e.hasOnce(table, 1)
}

func TestIngesterOnShards(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{Users: []chtest.User{
		{Name: "narrow", Grants: []string{"GRANT INSERT ON default.viewed", "GRANT INSERT ON default.alone", "GRANT INSERT(n) ON default.stamped"}},
		{Name: "hasty", Profile: "<async_insert>1</async_insert><wait_for_async_insert>0</wait_for_async_insert>" +
			"<async_insert_use_adaptive_busy_timeout>0</async_insert_use_adaptive_busy_timeout>"},
	}})
	e := onNodes(t, conn.InOrder, cluster.Nodes[0])
	shards := func(e *env, name string, nodes ...*chtest.Node) {
		for _, node := range nodes {
			check(e, node.Exec(e.ctx, "CREATE TABLE "+name+"_part (n UInt64) ENGINE = "+deduplicatingEngine))
		}
		e.http("CREATE TABLE %s (n UInt64) ENGINE = Distributed(weighted, default, %[1]s_part, n)", name)
	}
	e.run("two views feed one table", func(e *env) {
		shards(e, "joined", cluster.Nodes...)
		source := e.tableWith("n UInt64", "Null")
		e.http("CREATE MATERIALIZED VIEW low TO joined AS SELECT n FROM %s WHERE n < 50", source)
		e.http("CREATE MATERIALIZED VIEW high TO joined AS SELECT n FROM %s WHERE n >= 50", source)
		in := ingester[int](e, source, chnative.IngesterConfig{})
		check(e, ingest(e, in, upTo(100)...))
		e.hasOnce("joined", 100)
		check(e, ingest(e, in, upTo(100)...))
		e.holds("SELECT count() FROM joined", "200")
	})
	e.run("a huge batch", func(e *env) {
		shards(e, "huge", cluster.Nodes...)
		in := ingester[int](e, "huge", chnative.IngesterConfig{MaxRows: 2_500_000, MaxBytes: 1 << 30})
		check(e, errorOf(in.Submit(e.ctx, upTo(2_500_000)...)))
		check(e, in.Close(e.ctx))
		e.holds("SELECT count() FROM huge", "2500000")
	})
	e.run("a profile that does not wait", func(e *env) {
		table := e.tableWith("n UInt64, CONSTRAINT small CHECK n < 100", plainEngine)
		hasty := e.with(e.T, func(c *chnative.Config) { c.User = "hasty" })
		in := ingester[int](hasty, table, chnative.IngesterConfig{})
		check(e, ingest(e, in, 1))
		e.hasOnce(table, 1)
		equal(e, handedBack[int](ingest(e, in, 100)), []int{100})
	})
	e.run("what the grants hide counts against a repeat", func(e *env) {
		e.http("CREATE TABLE alone (n UInt64) ENGINE = " + deduplicatingEngine)
		e.http("CREATE TABLE viewed AS alone")
		e.http("CREATE MATERIALIZED VIEW unseen ENGINE = Memory SQL SECURITY NONE AS SELECT n FROM viewed")
		e.http("CREATE TABLE stamped (n UInt64, at DateTime64(9) DEFAULT now64(9)) ENGINE = MergeTree PARTITION BY at ORDER BY n " +
			"SETTINGS non_replicated_deduplication_window = 1000")
		narrow, s := e.sabotaged(func(c *chnative.Config) { c.User = "narrow" })
		for table, reason := range map[string]string{"alone": "", "viewed": "GRANT SHOW TABLES ON default.unseen", "stamped": "partition key"} {
			in := ingester[int](narrow, table, chnative.IngesterConfig{})
			s.next.Store(lostReply())
			if err := ingest(e, in, 1); reason == "" {
				check(e, err)
				equal(e, in.Stats().Retries, 1)
			} else {
				fails(e, err, reason)
			}
			e.hasOnce(table, 1)
		}
		e.hasOnce("unseen", 1)
	})
	e.run("a shard lacks the table", func(e *env) {
		shards(e, "lacking", cluster.Nodes[:3]...)
		in := ingester[int](e, "lacking", chnative.IngesterConfig{RetryFor: time.Millisecond})
		equal(e, handedBack[int](ingest(e, in, upTo(100)...)), upTo(100))
		equal(e, in.Stats().Stored, 0)
	})
	e.run("a shard is down", func(e *env) {
		shards(e, "down", cluster.Nodes...)
		patient := ingester[int](e, "down", chnative.IngesterConfig{})
		check(e, ingest(e, patient, 1000))
		cluster.Nodes[3].Kill()
		in := ingester[int](e, "down", chnative.IngesterConfig{RetryFor: time.Millisecond})
		equal(e, handedBack[int](ingest(e, in, 2009)), []int{2009})
		equal(e, in.Stats().Stored, 0)
		err := afterRetry(e, patient, upTo(100), func() { check(e, cluster.Nodes[3].Restart(e.ctx)) })
		check(e, err)
		e.hasOnce("down", 101)
	})
	e.run("a server dies during the insert", func(e *env) {
		broken, s := e.sabotaged(unchanged)
		table := e.tableWith("n UInt64", deduplicatingEngine)
		in := ingester[int](broken, table, chnative.IngesterConfig{})
		s.next.Store(&mishap{cutAt: -1, then: func() { check(e, cluster.Nodes[0].Restart(e.ctx)) }})
		err := ingest(e, in, 1)
		is(e, err, chnative.ErrOutcomeUnknown)
		fails(e, err, "has restarted")
		check(e, ingest(e, in, 2))
		e.hasOnce(table, 2)
	})
	e.run("two hosts that are not replicas", func(e *env) {
		shards(e, "apart", cluster.Nodes...)
		both, s := onNodes(e.T, conn.InOrder, cluster.Nodes[1], cluster.Nodes[0]).sabotaged(unchanged)
		in := ingester[int](both, "apart_part", chnative.IngesterConfig{})
		s.next.Store(&mishap{cutAt: -1, then: cluster.Nodes[1].Kill})
		err := ingest(e, in, upTo(400)...)
		is(e, err, chnative.ErrOutcomeUnknown)
		equal(e, handedBack[int](err), upTo(400))
		fails(e, errors.New(in.Stats().NoRepeatReason), "not known to be replicas")
		check(e, ingest(e, in, 400))
		check(e, cluster.Nodes[1].Restart(e.ctx))
		e.hasOnce("apart", 401)
	})
}

func TestIngesterOnReplicasWithoutTokens(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{Replicated: true})
	check(t, cluster.Exec(t.Context(), "CREATE TABLE r (n UInt64) ENGINE = ReplicatedMergeTree('/r', '{replica}') ORDER BY n"))
	e := onNodes(t, conn.InOrder, cluster.Nodes[0], cluster.Nodes[1])
	in := ingester[int](e, "r", chnative.IngesterConfig{})
	check(t, errors.Join(ingest(e, in, 1, 2), ingest(e, in, 1, 2)))
	e.http("SYSTEM SYNC REPLICA r")
	e.holds("SELECT count() FROM r", "4")

	cluster.Nodes[0].CutZooKeeper()
	first := onNodes(t, conn.InOrder, cluster.Nodes[0])
	eventually(t, "the first replica is read-only", func() bool {
		return first.http("SELECT is_readonly OR is_session_expired FROM system.replicas") == "1"
	})
	check(t, ingest(e, in, 3))
	e.holds("SELECT count() FROM r", "5")
}
