package integration

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// The settings that make the server strict go on to views and shards, whose own casts must stay as they are.
func TestOneTripInsertsLeaveLaterCastsAlone(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{})
	const front = "(n UInt8, maybe Nullable(Int32), name String)"
	check(t, cluster.Exec(t.Context(),
		"CREATE TABLE stored (n UInt64, maybe Nullable(Int64), name LowCardinality(String)) ORDER BY n",
		"CREATE TABLE spread "+front+" ENGINE = Distributed(main, default, stored, n)",
		"CREATE TABLE source "+front+" ENGINE = Null",
		"CREATE MATERIALIZED VIEW onward TO spread AS SELECT * FROM source",
		"CREATE TABLE buffered "+front+" ENGINE = Buffer(default, stored, 1, 0, 0, 0, 0, 0, 0)",
	))
	e := envOn(t, cluster.Nodes[0].Server)
	type row struct {
		N     int
		Maybe *int
		Name  string
	}
	rows := []row{{0, nil, "a"}, {1, new(5), "b"}}
	inserts := 0
	for _, table := range []string{"default.spread", "default.source", "default.buffered"} {
		for _, foreground := range []bool{false, true} {
			check(t, chnative.Insert(e.ctx, e.client, table, rows, chnative.Settings{"insert_distributed_sync": foreground}))
			inserts++
		}
	}
	e.http("SYSTEM FLUSH DISTRIBUTED default.spread")
	e.http("OPTIMIZE TABLE default.buffered")
	e.holds("SELECT n, maybe, name, count() FROM cluster(weighted, default.stored) GROUP BY ALL ORDER BY n",
		fmt.Sprintf("0\t\\N\ta\t%d\n1\t5\tb\t%[1]d", inserts))
}

func TestInsertsWorkWhateverAProfileSaysOfTheirSettings(t *testing.T) {
	t.Parallel()
	const setting = "<input_format_native_allow_types_conversion>%s</input_format_native_allow_types_conversion>"
	users := []chtest.User{
		{Name: "converting", Password: "p", Profile: fmt.Sprintf(setting, "1")},
		{Name: "locked", Password: "p", Profile: "<constraints>" + fmt.Sprintf(setting, "<readonly/>") + "</constraints>"},
		{Name: "counting", Password: "p", Profile: "<constraints><send_profile_events><readonly/></send_profile_events></constraints>"},
		{Name: "asynchronous", Password: "p", Profile: "<async_insert>1</async_insert>"},
	}
	admin := envOn(t, privateServer(t, chtest.Config{Users: users}))
	for _, user := range users {
		t.Run(user.Name, func(t *testing.T) {
			e := admin.with(t, func(c *chnative.Config) { c.User, c.Password = user.Name, user.Password })
			table := e.table("v UInt16")
			check(t, chnative.Insert(e.ctx, e.client, table, []int{300}))
			batch := must(chnative.NewBatch[int](e.ctx, e.client, table))
			check(t, batch.Append(400))
			check(t, batch.Send(e.ctx))
			e.holds("SELECT sum(v) FROM "+table, "700")

			e.http("CREATE OR REPLACE TABLE %s (v UInt8) ENGINE = Memory", table)
			fails(t, chnative.Insert(e.ctx, e.client, table, []int{300}), "out of range")
			check(t, chnative.Insert(e.ctx, e.client, table, []int{200}))
			e.holds("SELECT sum(v) FROM "+table, "200")

			// These wait for the header.
			enums := e.table("v Enum8('a' = 1)")
			check(t, chnative.Insert(e.ctx, e.client, enums, []string{"a"}))
			ingester := must(chnative.NewIngester[string](e.ctx, e.client, enums, chnative.IngesterConfig{}))
			check(t, ingester.Add(e.ctx, "a"))
			check(t, ingester.Close(e.ctx))
			e.holds("SELECT count() FROM "+enums, "2")
		})
	}
}

func TestAProfileThatLocksTheCountersCostsTripsOnlyOnce(t *testing.T) {
	t.Parallel()
	user := chtest.User{Name: "counting", Password: "p", Profile: "<constraints><send_profile_events><readonly/></send_profile_events></constraints>"}
	e, trips := envOn(t, privateServer(t, chtest.Config{Users: []chtest.User{user}})).counted(func(c *chnative.Config) {
		oneConnection(c)
		c.User, c.Password = user.Name, user.Password
	})
	table := e.table("v UInt16")
	inserts := 0
	insert := func() {
		check(t, chnative.Insert(e.ctx, e.client, table, []struct{ V int }{{300}}))
		inserts++
	}
	insert()
	trips.takes(t, 1, "the second insert", insert)
	e.holds("SELECT count() FROM "+table, fmt.Sprint(inserts))
}

// An appender is a Querier that adds a block to each insert.
type appender struct {
	chnative.Querier
	block *native.Block
}

func (a appender) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...chnative.Option) error {
	return a.Querier.InsertBlocks(ctx, table, func(yield func(*native.Block, error) bool) {
		for block, err := range blocks {
			if !yield(block, err) {
				return
			}
		}
		yield(a.block, nil)
	}, options...)
}

func TestAWrappersBlockOfOtherTypesNeverRepeatsTheRows(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	table := e.tableWith("n UInt64", "MergeTree ORDER BY n")
	q := appender{e.client, e.blockFrom("SELECT toUInt8(2) AS n")}
	err := chnative.Insert(e.ctx, q, table, []struct{ N int }{{1}},
		chnative.Settings{"min_insert_block_size_rows": 0, "min_insert_block_size_bytes": 0, "async_insert": 0})
	fails(t, err, "in a later one")
	e.holds("SELECT count() <= 1 FROM "+table, "1")
}

// Two tables keep trading names while writers insert values that only one of them holds.
func TestInsertsRacingWithAChangingTable(t *testing.T) {
	e := newEnv(t)
	wide := e.tableWith("id UInt32, n UInt16, kind Enum8('a' = 1, 'b' = 2), maybe Nullable(UInt8)", "Memory")
	narrow := e.tableWith("id UInt32, n UInt8, kind Enum8('b' = 1, 'a' = 2), maybe UInt8", "Memory")
	records := []chnative.Record{{"n": 300}, {"n": 200}, {"n": 7, "kind": "b"}, {"maybe": 1}}
	var lastID, stored atomic.Int64
	var writers sync.WaitGroup
	for _, model := range records {
		writers.Go(func() {
			for range scaled(40, 2000) {
				record := chnative.Record{"id": lastID.Add(1)}
				for key, value := range model {
					record[key] = value
				}
				err := chnative.Insert(e.ctx, e.client, wide, []chnative.Record{record})
				if err == nil {
					stored.Add(1)
				} else if errors.Is(err, chnative.ErrOutcomeUnknown) {
					t.Error(err)
				}
			}
		})
	}
	done := make(chan struct{})
	go func() {
		writers.Wait()
		close(done)
	}()
	for racing := true; racing; {
		select {
		case <-done:
			racing = false
		default:
			e.http("EXCHANGE TABLES %s AND %s", wide, narrow)
		}
	}
	both := fmt.Sprintf("(SELECT id, toUInt16(n) AS n, toString(kind) AS kind, maybe FROM %s UNION ALL SELECT id, toUInt16(n), toString(kind), maybe FROM %s)", wide, narrow)
	e.holds("SELECT count(), uniqExact(id), countIf(n NOT IN (0, 7, 200, 300) OR n = 7 AND kind != 'b') FROM "+both, fmt.Sprintf("%d\t%[1]d\t0", stored.Load()))
	if stored.Load() < lastID.Load()/4 {
		t.Errorf("only %d of %d inserts succeeded", stored.Load(), lastID.Load())
	}
}

func TestALargeBatchDoesNotWaitForTheHeader(t *testing.T) {
	t.Parallel()
	e, trips := newEnv(t).counted(oneConnection)
	type row struct {
		N       uint32
		Padding string
	}
	const rows = 100
	padding := strings.Repeat("x", 64<<10) // enough for several blocks
	filled := func(table string) *chnative.Batch[row] {
		batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
		for n := range uint32(rows) {
			check(t, batch.Append(row{n, padding}))
		}
		return batch
	}
	table := e.tableWith("n UInt32, padding String", "MergeTree ORDER BY n")
	check(t, filled(table).Send(e.ctx))
	trips.takes(t, 1, "a large batch", func() { check(t, filled(table).Send(e.ctx)) })

	batch := filled(table)
	e.http("CREATE OR REPLACE TABLE %s (n UInt16, padding String) ORDER BY n", table)
	err := batch.Send(e.ctx)
	fails(t, err, "cannot hold")
	equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)
	e.holds("SELECT count() FROM "+table, "0")

	e.http("DROP TABLE %s", table)
	err = batch.Send(e.ctx)
	is(t, err, proto.CodeUnknownTable)
	equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)

	e.http("CREATE TABLE %s (n UInt64, padding String) ORDER BY n", table)
	check(t, batch.Send(e.ctx))
	e.holds("SELECT count(), uniqExact(n) FROM "+table, fmt.Sprintf("%d\t%[1]d", rows))
}

// A lastReply is a tracer that keeps the size of the last insert's reply.
type lastReply struct{ bytes atomic.Int64 }

func (*lastReply) Start(ctx context.Context, _ *chnative.Event) context.Context { return ctx }

func (r *lastReply) End(_ context.Context, event *chnative.Event) {
	if event.Op == conn.OpInsert {
		r.bytes.Store(event.BytesReceived)
	}
}

func TestASmallInsertGetsCountersOnlyIfTheyAreWanted(t *testing.T) {
	t.Parallel()
	var reply lastReply
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Tracer = &reply })
	for _, structure := range []string{"v String", "v Enum8('a' = 1)"} {
		table := e.table(structure)
		replySize := func(options ...chnative.Option) int64 {
			check(t, chnative.Insert(e.ctx, e.client, table, []struct{ V string }{{"a"}}, options...))
			return reply.bytes.Load()
		}
		quiet := replySize()
		equal(t, replySize(chnative.Settings{"send_profile_events": 1}) > 2*quiet, true)

		var inserted int64
		replySize(chnative.WithProfileEvents(func(event chnative.ProfileEvent) {
			if event.Name == "InsertedRows" {
				inserted = event.Value
			}
		}))
		equal(t, inserted, 1)
		e.holds("SELECT count() FROM "+table, "3")
	}
}

// Without counters, the server does not answer the blocks that it has taken.
func TestARefusalOfALaterBlockLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	for _, counters := range []int{0, 1} {
		table := e.table("n UInt64")
		blocks := seqOf(e.blockFrom("SELECT toUInt64(1) AS n"), e.blockFrom("SELECT toUInt8(2) AS n"))
		err := e.client.InsertBlocks(e.ctx, table, blocks, chnative.Settings{
			"input_format_native_allow_types_conversion": 0, "send_profile_events": counters,
			"min_insert_block_size_rows": 0, "min_insert_block_size_bytes": 0, "async_insert": 0,
		})
		is(t, err, proto.CodeTypeMismatch)
		is(t, err, chnative.ErrOutcomeUnknown)
	}
}
