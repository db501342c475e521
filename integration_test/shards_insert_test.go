package integration

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chcluster"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// byWeight is where the cluster weighted has the ids 0 to 10, by the key id.
var byWeight = []string{"[0,1]", "[2,3,4]", "[]", "[5,6,7,8,9,10]"}

const deduplicatingTree = "MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 1000"

// waysIntoShards are all the ways to insert the ids 0 to 10.
var waysIntoShards = map[string]func(ctx context.Context, q chnative.Querier, table string) error{
	"Insert": func(ctx context.Context, q chnative.Querier, table string) error {
		return chnative.Insert(ctx, q, table, idRows(0, 11))
	},
	"InsertSeq": func(ctx context.Context, q chnative.Querier, table string) error {
		return chnative.InsertSeq(ctx, q, table, seqOf(idRows(0, 11)...))
	},
	"InsertColumns": func(ctx context.Context, q chnative.Querier, table string) error {
		return chnative.InsertColumns(ctx, q, table, struct{ ID []int }{[]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}})
	},
	"Records": func(ctx context.Context, q chnative.Querier, table string) error {
		records := []chnative.Record{{"note": "no id"}}
		for _, row := range idRows(1, 11) {
			records = append(records, chnative.Record{"id": row.ID})
		}
		return chnative.Insert(ctx, q, table, records)
	},
	"Batch": func(ctx context.Context, q chnative.Querier, table string) error {
		batch, err := chnative.NewBatch[idRow](ctx, q, table)
		if err != nil {
			return err
		}
		for _, row := range idRows(0, 11) {
			err = errors.Join(err, batch.Append(row))
		}
		return errors.Join(err, batch.Send(ctx))
	},
	"InsertBlocks": func(ctx context.Context, q chnative.Querier, table string) error {
		return q.InsertBlocks(ctx, table, q.Blocks(ctx, "SELECT number AS id FROM numbers(11) SETTINGS max_block_size = 3"))
	},
	"Ingester": func(ctx context.Context, q chnative.Querier, table string) error {
		ingester, err := chnative.NewIngester[idRow](ctx, q, table, chnative.IngesterConfig{})
		if err != nil {
			return err
		}
		for _, row := range idRows(0, 11) {
			err = errors.Join(err, ingester.Add(ctx, row))
		}
		return errors.Join(err, ingester.Close(ctx))
	},
	"INSERT VALUES": func(ctx context.Context, q chnative.Querier, table string) error {
		return q.Exec(ctx, "/* a /* nested */ comment */ insert into "+table+" (id) VALUES (?)"+strings.Repeat(", (?)", 10), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	},
	"INSERT SELECT": func(ctx context.Context, q chnative.Querier, table string) error {
		return q.Exec(ctx, "WITH ids AS (SELECT number FROM numbers(11)) INSERT INTO "+table+" (id) SELECT * FROM ids")
	},
}

// An insertLog is a Tracer that notes the INSERTs with rows.
type insertLog struct {
	mu         sync.Mutex
	statements []string
}

func (l *insertLog) Start(ctx context.Context, _ *chnative.Event) context.Context { return ctx }

func (l *insertLog) End(_ context.Context, e *chnative.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if strings.Contains(strings.ToUpper(e.SQL), "INSERT INTO") {
		l.statements = append(l.statements, e.SQL)
	}
}

// take returns the statements since the last call.
func (l *insertLog) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.statements
	l.statements = nil
	return taken
}

func TestInsertsIntoShards(t *testing.T) {
	t.Parallel()
	f := newFarm(t, chtest.ClusterConfig{Users: []chtest.User{
		{Name: "front", Grants: []string{"GRANT SELECT ON system.*", "GRANT INSERT ON default.front_all", "GRANT SHOW ON default.*"}},
		{Name: "least", Grants: []string{"GRANT SELECT ON system.clusters", "GRANT INSERT ON default.*"}},
	}})
	// With this, rows that a Distributed table has only queued never arrive.
	f.everywhere("SYSTEM STOP DISTRIBUTED SENDS")
	f.run("by every path", testEveryInsertPath)
	f.run("to one replica or all", testReplicasOfAShard)
	f.run("through the table", testIndirectInserts)
	f.run("with defaults", testDefaultsOnShards)
	f.run("at random", testRandomKey)
	f.run("after ALTER", testChangedTables)
	f.run("with callbacks", testCallbacksOfShards)
	f.run("by other addresses", testAddressHook)
	f.run("from a bad source", testBadSourceForShards)
	f.run("too large to keep", testLargeInsertIntoShards)
	f.run("with one connection", testSmallPools)
}

func testEveryInsertPath(f *farm) {
	var log insertLog
	f = f.with(f.T, func(c *chcluster.Config) { c.Tracer = &log })
	for key, direct := range map[string]bool{"id": true, "id + 0": false} {
		table, local := f.sharded("id UInt64, note String DEFAULT 'none'", "Memory", "weighted", key)
		f.everywhere("SYSTEM STOP DISTRIBUTED SENDS %s", table)
		must(f.cluster.Route(f.ctx, table))
		for name, insert := range waysIntoShards {
			f.run(key+"/"+name, func(f *farm) {
				f.everywhere("TRUNCATE TABLE %s", local)
				log.take()
				check(f, insert(f.ctx, f.cluster, table))
				equal(f, f.ids(local), byWeight)
				statements := log.take()
				if direct && !strings.HasPrefix(name, "INSERT") {
					equal(f, len(statements), 3)
					equal(f, strings.Contains(strings.Join(statements, ""), table), false)
				}
			})
		}
	}
}

func testReplicasOfAShard(f *farm) {
	table, local := f.sharded("id UInt64", "Memory", "'{cluster}'", "id")
	f.isDirect("`default` . " + table)
	check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 4)))
	equal(f, f.ids(local), []string{"[0,2]", "[]", "[1,3]", "[]"})

	table, local = f.sharded("id UInt64", "Memory", "fanout", "id")
	f.isDirect(table)
	check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 4)))
	equal(f, f.ids(local), []string{"[0,2]", "[0,2]", "[1,3]", "[1,3]"})

	f.isIndirect(local, "not a Distributed table")
	check(f, chnative.Insert(f.ctx, f.cluster, local, idRows(9, 10)))
	equal(f, f.ids(local)[0], "[0,2,9]")
	is(f, chnative.Insert(f.ctx, f.cluster, "missing", idRows(0, 1)), proto.CodeUnknownTable)
}

func testIndirectInserts(f *farm) {
	arrives := func(f *farm, table, local, reason string) {
		f.Helper()
		f.everywhere("SYSTEM STOP DISTRIBUTED SENDS %s", table)
		f.isIndirect(table, reason)
		check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 11)))
		equal(f, f.ids(local), byWeight)
	}
	table, local := f.sharded("id UInt64, k UInt64 MATERIALIZED id", "Memory", "weighted", "k")
	arrives(f, table, local, "column k is MATERIALIZED")

	// Until 2011 these clocks went back from 00:01 to 23:01, and the server's day did not.
	table, _ = f.sharded("at DateTime('America/St_Johns')", "Memory", "weighted", "toYYYYMMDD(at)")
	f.isIndirect(table, "computes it differently")

	table, local = f.sharded("id Int64", "Memory", "weighted", "id % 11")
	arrives(f, table, local, "Int64 is not supported")

	table, local = f.sharded("id UInt64", "Memory", "weighted", "id")
	f.node(0).http("CREATE MATERIALIZED VIEW %[1]s_view ENGINE = Memory AS SELECT id FROM %[1]s", table)
	arrives(f, table, local, "materialized views")
	f.node(0).holds("SELECT count() FROM "+table+"_view", "11")

	table, local = f.sharded("id UInt64, note String", "Memory", "weighted", "id")
	f.node(0).http("ALTER TABLE %s MODIFY COLUMN note DEFAULT 'front'", table)
	arrives(f, table, local, "another default")
	f.node(3).holds("SELECT DISTINCT note FROM "+local, "front")

	table, local = f.sharded("id UInt64", "Memory", "weighted", "id")
	var logged strings.Builder
	writer := f.with(f.T, func(c *chcluster.Config) {
		c.User = "writer"
		c.Password = "writer"
		c.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	})
	arrives(writer, table, local, "system.clusters")
	writer.cluster.Close()
	equal(f, strings.Count(logged.String(), "go through the Distributed table"), 1)
	f.with(f.T, func(c *chcluster.Config) { c.User = "least" }).isDirect(table)

	f.everywhere("CREATE TABLE front (id UInt64) ENGINE = Memory")
	f.everywhere("CREATE TABLE front_all AS front ENGINE = Distributed(weighted, default, front, id)")
	f.with(f.T, func(c *chcluster.Config) { c.User = "front" }).isIndirect("front_all", "Not enough privileges")

	f.node(0).http("CREATE TABLE checked (id UInt64, CONSTRAINT small CHECK id < 5) ENGINE = Distributed(weighted, default, front, id)")
	is(f, chnative.Insert(f.ctx, f.cluster, "checked", idRows(0, 11)), proto.CodeViolatedConstraint)

	check(f, chnative.Insert(f.ctx, f.cluster, "front_all", idRows(0, 3), chnative.Settings{"insert_shard_id": 4}))
	equal(f, f.ids("front"), []string{"[]", "[]", "[]", "[0,1,2]"})
}

func testDefaultsOnShards(f *farm) {
	const structure = "id UInt64, k UInt64 DEFAULT id + 5, note String DEFAULT concat('n', toString(id))"
	const rows = "SELECT groupArray((id, k, note)) FROM (SELECT * FROM %s ORDER BY id)"
	records := []chnative.Record{{"id": 0}, {"id": 2, "k": 1, "note": "given"}, {"id": 3}}

	table, local := f.sharded(structure, "Memory", "weighted", "id")
	f.isDirect(table)
	check(f, chnative.Insert(f.ctx, f.cluster, table, records))
	equal(f, f.onEach(rows, local), []string{"[(0,5,'n0')]", "[(2,1,'given'),(3,8,'n3')]", "[]", "[]"})

	// The key is a DEFAULT that only the server can compute.
	table, local = f.sharded(structure, "Memory", "weighted", "k")
	check(f, chnative.Insert(f.ctx, f.cluster, table, records))
	check(f, chnative.InsertSeq(f.ctx, f.cluster, table, seqOf(records...)))
	check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(6, 7)))
	equal(f, f.ids(local), []string{"[2,2,6]", "[]", "[]", "[0,0,3,3]"})

	// Rows that all have it go straight to their shard.
	var log insertLog
	traced := f.with(f.T, func(c *chcluster.Config) { c.Tracer = &log })
	check(f, chnative.Insert(f.ctx, traced.cluster, table, []chnative.Record{{"id": 7, "k": 2}, {"id": 8, "k": 3, "note": ""}}))
	equal(f, f.ids(local)[1], "[7,8]")
	equal(f, strings.Contains(strings.Join(log.take(), ""), table), false)

	// Shard 2's first block is the second, which has no marks.
	table, local = f.sharded(structure, "Memory", "weighted", "id")
	block := func(id int, missing []byte) *native.Block {
		for block, err := range f.cluster.Blocks(f.ctx, "SELECT toUInt64(?) AS id, '' AS note", id) {
			check(f, err)
			if block.Rows() > 0 {
				block = block.Clone()
				block.Fields[1].Missing = missing
				return block
			}
		}
		return nil
	}
	check(f, f.cluster.InsertBlocks(f.ctx, table, seqOf(block(0, []byte{0}), block(2, nil), block(3, []byte{1}))))
	equal(f, f.onEach(rows, local), []string{"[(0,5,'')]", "[(2,7,''),(3,8,'n3')]", "[]", "[]"})
}

func testRandomKey(f *farm) {
	table, local := f.sharded("id UInt64", "Memory", "weighted", "rand()")
	f.isDirect(table)
	// That a shard of weight 2 gets none of these has a chance of 1 in 10 million.
	for range 80 {
		check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 2)))
	}
	equal(f, f.onEach("SELECT count() > 0 FROM %s", local), []string{"1", "1", "0", "1"})
	f.node(0).holds("SELECT count() FROM "+table, "160")

	table, _ = f.sharded("id UInt64", deduplicatingTree, "weighted", "rand()")
	for range 10 {
		check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 2), chnative.Settings{"insert_deduplication_token": "once"}))
	}
	f.node(0).holds("SELECT count() FROM "+table, "2")
}

func testChangedTables(f *farm) {
	type row struct {
		ID    int
		Color string
	}
	table, local := f.sharded("id Int32, color Enum8('red' = 1, 'blue' = 2)", "MergeTree ORDER BY ()", "weighted", "id")
	check(f, chnative.Insert(f.ctx, f.cluster, table, []row{{-1, "red"}}))
	equal(f, f.ids(local), []string{"[]", "[-1]", "[]", "[]"})

	// A wider key puts the same number elsewhere.
	for _, name := range []string{local, table} {
		f.everywhere("ALTER TABLE %s MODIFY COLUMN id Int64", name)
	}
	check(f, chnative.Insert(f.ctx, f.cluster, table, []row{{-4, "blue"}}))
	f.isDirect(table)
	equal(f, f.ids(local), []string{"[-4]", "[-1]", "[]", "[]"})

	f.node(0).http("CREATE OR REPLACE TABLE %s AS %s ENGINE = Distributed(main, default, %[2]s, id)", table, local)
	check(f, chnative.Insert(f.ctx, f.cluster, table, []row{{1, "red"}}))
	equal(f, f.ids(local), []string{"[-4]", "[-1]", "[1]", "[]"})

	// The local tables alone change.
	f.everywhere("ALTER TABLE %s MODIFY COLUMN color String", local)
	check(f, chnative.Insert(f.ctx, f.cluster, table, []row{{2, "blue"}, {3, "red"}}))
	f.isIndirect(table, "column color is a String")
	// The server chooses either replica.
	colors := f.onEach("SELECT color FROM %s WHERE id > 1", local)
	equal(f, []string{colors[0] + colors[1], colors[2] + colors[3]}, []string{"blue", "red"})
}

func testCallbacksOfShards(f *farm) {
	table, _ := f.sharded("id UInt64", "Memory", "weighted", "id")
	var ids []string // of the DESCRIBE, and then of each shard's INSERT
	var summaries []uint64
	ctx := chnative.Context(f.ctx, chnative.WithQueryIDFunc(func(id string) { ids = append(ids, id) }))
	check(f, chnative.Insert(ctx, f.cluster, table, idRows(0, 110),
		chnative.WithQueryID("one insert"),
		chnative.WithSummary(func(s chnative.Summary) { summaries = append(summaries, s.WrittenRows) })))
	equal(f, ids[1:], []string{"one insert", "one insert", "one insert"})
	equal(f, summaries, []uint64{110})
}

func testAddressHook(f *farm) {
	table, local := f.sharded("id UInt64", "Memory", "weighted", "id")
	relays := map[string]*relay{}
	for _, node := range f.servers.Nodes {
		relays[node.Address] = newRelay(f.T, node.Address)
	}
	mapped := func(to func(address string) string) *farm {
		return f.with(f.T, func(c *chcluster.Config) {
			c.Address = func(host string, port int) string { return to(net.JoinHostPort(host, strconv.Itoa(port))) }
		})
	}
	arrives := func(f *farm) {
		f.Helper()
		f.everywhere("TRUNCATE TABLE %s", local)
		check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 11)))
		equal(f, f.ids(local), byWeight)
	}
	through := mapped(func(address string) string { return relays[address].address() })
	arrives(through)
	last := relays[f.servers.Nodes[3].Address]
	equal(f, must(through.cluster.Route(f.ctx, table)).Shards[2], chcluster.Shard{Number: 4, Weight: 6, Replicas: []string{last.address()}})
	equal(f, last.accepted.Load() > 0, true)

	swapped := map[string]string{f.servers.Nodes[1].Address: f.servers.Nodes[3].Address, f.servers.Nodes[3].Address: f.servers.Nodes[1].Address}
	wrong := mapped(func(address string) string { return swapped[address] })
	wrong.isIndirect(table, "and not in shard")
	arrives(wrong)

	for _, r := range relays {
		r.close()
	}
	unreachable := mapped(func(address string) string { return relays[address].address() })
	unreachable.isIndirect(table, "Config.Address")
	arrives(unreachable)
}

func testBadSourceForShards(f *farm) {
	table, _ := f.sharded("id UInt64, note String", "Memory", "weighted", "id")
	after := func(end func(yield func(*native.Block, error) bool)) iter.Seq2[*native.Block, error] {
		return func(yield func(*native.Block, error) bool) {
			for block, err := range f.cluster.Blocks(f.ctx, "SELECT number AS id FROM numbers(2)") {
				yield(block, err)
			}
			end(yield)
		}
	}
	broken := errors.New("the source broke")
	err := f.cluster.InsertBlocks(f.ctx, table, after(func(yield func(*native.Block, error) bool) { yield(nil, broken) }))
	is(f, err, broken, chnative.ErrOutcomeUnknown)

	fails(f, f.cluster.InsertBlocks(f.ctx, table, after(f.cluster.Blocks(f.ctx, "SELECT toUInt64(9) AS id, 'x' AS note"))), `"note"`)
	fails(f, f.cluster.InsertBlocks(f.ctx, table, after(f.cluster.Blocks(f.ctx, "SELECT toUInt8(9) AS id"))), "UInt8")
	fails(f, f.cluster.InsertBlocks(f.ctx, table, seqOf[*native.Block](nil)), "nil")
	fails(f, f.cluster.InsertBlocks(f.ctx, table, f.cluster.Blocks(f.ctx, "SELECT 1 AS nothing WHERE 0")), "nothing")

	func() {
		defer func() { equal(f, recover(), "in the source") }()
		_ = f.cluster.InsertBlocks(f.ctx, table, after(func(func(*native.Block, error) bool) { panic("in the source") }))
	}()
	f.node(0).holds("SELECT countIf(id = 9) FROM "+table, "0")
	check(f, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 11)))
}

func testLargeInsertIntoShards(f *farm) {
	const source = "SELECT number AS id, repeat(toString(number), 200) AS text, toLowCardinality(toString(number % 999)) AS tag, " +
		"[number, NULL] AS list, map(tag, id) AS pairs, CAST(id, 'Dynamic') AS anything FROM numbers(60000) SETTINGS max_block_size = 5000"
	const digest = "SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM "
	table, _ := f.sharded("id UInt64, text String, tag LowCardinality(String), list Array(Nullable(UInt64)), "+
		"pairs Map(LowCardinality(String), UInt64), anything Dynamic", "Memory", "weighted", "cityHash64(tag)")
	f.isDirect(table)
	check(f, f.cluster.InsertBlocks(f.ctx, table, f.cluster.Blocks(f.ctx, source)))
	f.node(0).holds(digest+table, f.node(0).http(digest+"("+source+")"))
	f.node(0).holds("SELECT count() FROM "+table+" WHERE _shard_num != [1, 1, 2, 2, 2, 4, 4, 4, 4, 4, 4][cityHash64(tag) % 11 + 1]", "0")
}

// Each insert takes the shards in another order, and holds one while it waits for the next.
func testSmallPools(f *farm) {
	table, _ := f.sharded("id UInt64", "Memory", "weighted", "id")
	small := f.with(f.T, func(c *chcluster.Config) { c.MaxOpenConns = 1 })
	const writers = 8
	errs := make([]error, writers)
	var running sync.WaitGroup
	for i := range writers {
		running.Go(func() {
			source := fmt.Sprintf("SELECT number + %d AS id FROM numbers(11) SETTINGS max_block_size = 1", i)
			errs[i] = small.cluster.InsertBlocks(f.ctx, table, f.cluster.Blocks(f.ctx, source))
		})
	}
	running.Wait()
	check(f, errors.Join(errs...))
	f.node(0).holds("SELECT count() FROM "+table, fmt.Sprint(writers*11))
}
