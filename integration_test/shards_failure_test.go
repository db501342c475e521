package integration

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chcluster"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// fates checks which rows an insert's error says are stored, not stored and unknown, and returns its first failure.
func fates(t testing.TB, err error, stored, notStored, unknown []int) chnative.ShardFailure {
	t.Helper()
	partial, ok := errors.AsType[*chnative.PartialInsertError](err)
	if !ok {
		t.Fatalf("the error lists no rows: %v", err)
	}
	equal(t, [][]int{partial.Stored(), partial.NotStored(), partial.Unknown()}, [][]int{stored, notStored, unknown})
	return partial.Failures[0]
}

func (f *farm) reader() int {
	f.Helper()
	node, err := chnative.QueryOne[int](f.ctx, f.cluster, whichNode)
	check(f, err)
	return node
}

func TestShardsThatFail(t *testing.T) {
	t.Parallel()
	f := newFarm(t, chtest.ClusterConfig{})
	nodes := f.servers.Nodes
	const tree = "MergeTree ORDER BY id"
	table, local := f.sharded("id UInt64, CONSTRAINT not13 CHECK id != 13", tree, "main", "id")
	copied, copies := f.sharded("id UInt64", tree, "fanout", "id")
	f.isDirect(table)
	f.isDirect(copied)

	err := chnative.Insert(f.ctx, f.cluster, table, idRows(12, 15))
	is(t, err, proto.CodeViolatedConstraint, chnative.ErrOutcomeUnknown)
	equal(t, errors.As(err, new(*chnative.PartialInsertError)), true)
	equal(t, f.ids(local), []string{"[12,14]", "[]", "[]", "[]"})
	f.everywhere("TRUNCATE TABLE %s", local)

	// A replica refuses, and its twin gets all the blocks.
	f.node(2).http("ALTER TABLE %s MODIFY SETTING parts_to_throw_insert = 1", local)
	f.node(2).http("INSERT INTO %s VALUES (99)", local)
	check(t, f.cluster.InsertBlocks(f.ctx, table, f.cluster.Blocks(f.ctx, "SELECT number AS id FROM numbers(6) SETTINGS max_block_size = 2")))
	equal(t, f.ids(local), []string{"[0,2,4]", "[]", "[99]", "[1,3,5]"})
	f.node(2).http("ALTER TABLE %s RESET SETTING parts_to_throw_insert", local)
	f.everywhere("TRUNCATE TABLE %s", local)

	// The DSN's only node is among the dead.
	nodes[0].Kill()
	nodes[2].Kill()
	check(t, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 2)))
	equal(t, f.reader(), 1)
	failure := fates(t, chnative.Insert(f.ctx, f.cluster, copied, idRows(1, 2)), nil, nil, []int{0})
	equal(t, failure.Hosts, []string{nodes[3].Address})
	equal(t, failure.Lacking, []string{nodes[2].Address})

	nodes[3].Kill()
	err = chnative.InsertSeq(f.ctx, f.cluster, table, seqOf(idRows(2, 6)...))
	equal(t, fates(t, err, []int{0, 2}, []int{1, 3}, nil).Shard, 2)
	equal(t, chnative.SafeToRetry(err), false)
	equal(t, chnative.SafeToRetry(chnative.Insert(f.ctx, f.cluster, table, idRows(7, 8))), true)
	// A setting that is meant for reads must not make the server skip a shard.
	f.node(1).http("CREATE TABLE indirect AS %s ENGINE = Distributed(main, default, %[1]s, id + 0)", local)
	skipping := f.with(t, func(c *chcluster.Config) {
		c.Hosts = []string{nodes[1].Address}
		c.Settings = chnative.Settings{"skip_unavailable_shards": 1}
	})
	fails(t, chnative.Insert(f.ctx, skipping.cluster, "indirect", idRows(7, 8)))
	fails(t, skipping.cluster.Exec(f.ctx, "INSERT INTO indirect VALUES (7)"))
	late := f.with(t, func(c *chcluster.Config) { c.Hosts = []string{nodes[0].Address, nodes[1].Address} })
	fates(t, chnative.Insert(f.ctx, late.cluster, table, idRows(6, 8)), []int{0}, []int{1}, nil)

	// A replica that comes back is used before any health check has seen it.
	check(t, nodes[2].Restart(f.ctx))
	check(t, chnative.Insert(f.ctx, late.cluster, table, idRows(9, 10)))
	check(t, errors.Join(nodes[0].Restart(f.ctx), nodes[3].Restart(f.ctx)))
	equal(t, f.ids(local), []string{"[]", "[0,2,4,6]", "[9]", "[1]"})
	equal(t, f.ids(copies), []string{"[]", "[]", "[]", "[1]"})
	eventually(t, "the DSN's node is used again", func() bool { return f.reader() == 0 })

	// A node dies with an insert half sent.
	err = f.cluster.InsertBlocks(f.ctx, copied, func(yield func(*native.Block, error) bool) {
		f.cluster.Blocks(f.ctx, "SELECT number + 20 AS id FROM numbers(4)")(yield)
		nodes[2].Kill()
	})
	fates(t, err, []int{0, 2}, nil, []int{1, 3})
}

func TestClusterFollowsItsDefinition(t *testing.T) {
	t.Parallel()
	f := newFarm(t, chtest.ClusterConfig{})
	table, local := f.sharded("id UInt64", "MergeTree ORDER BY id", "main", "id")
	spread := f.with(t, func(c *chcluster.Config) {
		c.Strategy = conn.RoundRobin
		c.RefreshInterval = 100 * time.Millisecond
	})
	readers := func() []int {
		return slices.Compact(slices.Sorted(slices.Values([]int{spread.reader(), spread.reader(), spread.reader()})))
	}
	equal(t, readers(), []int{0, 1})
	check(t, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 3)))
	equal(t, f.ids(local), []string{"[0,2]", "[]", "[1]", "[]"})

	check(t, f.servers.Define(f.ctx, "main", chtest.Shard{Nodes: []int{1}, Weight: 1}, chtest.Shard{Nodes: []int{0, 3}, Weight: 2}))
	check(t, chnative.Insert(f.ctx, f.cluster, table, idRows(3, 6)))
	equal(t, f.ids(local), []string{"[0,2,4,5]", "[3]", "[1]", "[4,5]"})
	eventually(t, "reads go to the new replica", func() bool { return slices.Equal(readers(), []int{0, 3}) })

	entered := make(chan struct{})
	result := make(chan error)
	go func() {
		notify := chnative.WithQueryIDFunc(func(string) { close(entered) })
		result <- f.cluster.Exec(f.ctx, "SELECT count() FROM system.numbers WHERE sleep(0.1) = 0", notify)
	}()
	<-entered
	ended, cancel := context.WithCancel(f.ctx)
	cancel()
	is(t, f.cluster.Shutdown(ended), context.Canceled)
	is(t, <-result, chnative.ErrClosed)
	is(t, f.cluster.Ping(f.ctx), chnative.ErrClosed)
	is(t, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 1)), chnative.ErrClosed)
}

func TestClusterOfOneServerLeavesNothingRunning(t *testing.T) {
	e := newEnv(t)
	table := e.table("id UInt64")
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	cluster := must(chcluster.Open(e.ctx, e.config.DSN()))
	defer cluster.Close()
	check(t, cluster.Ping(e.ctx))
	check(t, chnative.Insert(e.ctx, cluster, table, idRows(0, 3)))

	asReader(&e.config)
	reader := must(chcluster.Open(e.ctx, e.config.DSN()))
	defer reader.Close()
	equal(t, must(chnative.QueryAll[idRow](e.ctx, reader, "SELECT id FROM "+table)), idRows(0, 3))
	is(t, chnative.Insert(e.ctx, reader, table, idRows(0, 3)), proto.CodeReadOnly)

	e.config.Password = "wrong"
	is(t, errorOf(chcluster.Open(e.ctx, e.config.DSN())), proto.CodeAuthenticationFailed)
}

const replicatedTree = "ReplicatedMergeTree('/tables/{shard}/{table}', '{replica}') ORDER BY id"

func TestReadsLeaveALaggingReplica(t *testing.T) {
	t.Parallel()
	f := newFarm(t, chtest.ClusterConfig{Replicated: true})
	table, local := f.sharded("id UInt64", replicatedTree, "fanout", "id")
	f = f.with(t, func(c *chcluster.Config) { c.MaxDelay = time.Second })
	f.isDirect(table)
	check(t, chnative.Insert(f.ctx, f.cluster, table, idRows(0, 2), chnative.Settings{"insert_deduplicate": 0}))
	eventually(t, "each replica has the rows once", func() bool { return slices.Equal(f.ids(local), []string{"[0]", "[0]", "[1]", "[1]"}) })
	equal(t, f.reader(), 0)

	f.node(0).http("SYSTEM STOP FETCHES")
	f.node(1).http("INSERT INTO %s VALUES (2)", local)
	eventually(t, "reads go to the replica that has the row", func() bool {
		return must(chnative.QueryOne[int](f.ctx, f.cluster, "SELECT count() FROM "+local)) == 2
	})
	equal(t, f.ids(local)[0], "[0]")
	f.node(0).http("SYSTEM START FETCHES")
	eventually(t, "reads come back", func() bool { return f.reader() == 0 })
}
