package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

// onNodes returns an env whose hosts are nodes. HTTP goes to the last.
func onNodes(t *testing.T, strategy conn.Strategy, nodes ...*chtest.Node) *env {
	e := &env{T: t, httpURL: nodes[len(nodes)-1].HTTP, config: chnative.Config{Database: "default", Strategy: strategy}}
	for _, node := range nodes {
		e.config.Hosts = append(e.config.Hosts, node.Address)
	}
	return e.with(t, func(*chnative.Config) {})
}

// whichNode gives the index of the node that runs it.
const whichNode = "SELECT toUInt64(substring(substitution, 5)) FROM system.macros WHERE macro = 'replica'"

// nodesOf returns the nodes that n queries in a row go to.
func nodesOf(e *env, run api, n int) (nodes []uint64) {
	e.Helper()
	for range n {
		rows, err := run.all(e.ctx, whichNode)
		check(e, err)
		nodes = append(nodes, rows...)
	}
	return nodes
}

func TestStatementsGoToHealthyHosts(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{})
	nodes := cluster.Nodes[:3]
	inOrder := onNodes(t, conn.InOrder, nodes...)
	inTurn := onNodes(t, conn.RoundRobin, nodes...)
	atRandom := onNodes(t, conn.Random, nodes...)
	for _, name := range []string{"typed", "sql"} {
		equal(t, nodesOf(inOrder, inOrder.apis()[name], 3), []uint64{0, 0, 0})
		equal(t, slices.Sorted(slices.Values(nodesOf(inTurn, inTurn.apis()[name], 6))), []uint64{0, 0, 1, 1, 2, 2})
		equal(t, slices.Compact(slices.Sorted(slices.Values(nodesOf(atRandom, atRandom.apis()[name], 60)))), []uint64{0, 1, 2})
	}
	held := must(inTurn.client.Acquire(t.Context()))
	first := must(chnative.QueryOne[int](t.Context(), held, whichNode))
	equal(t, must(chnative.QueryOne[int](t.Context(), held, whichNode)), first)
	held.Release()

	recovered := func() {
		for _, run := range inOrder.apis() {
			eventually(t, "the first host is used again", func() bool { return nodesOf(inOrder, run, 1)[0] == 0 })
		}
	}
	nodes[0].Kill()
	for _, name := range []string{"typed", "sql"} {
		equal(t, nodesOf(inOrder, inOrder.apis()[name], 2), []uint64{1, 1})
		equal(t, slices.Contains(nodesOf(inTurn, inTurn.apis()[name], 6), 0), false)
	}
	check(t, nodes[0].Restart(t.Context()))
	recovered()

	// A host that is frozen keeps its sockets open, and says nothing.
	nodes[0].Pause()
	var readers sync.WaitGroup
	for name, run := range inOrder.apis() {
		readers.Go(func() {
			if rows, err := run.all(t.Context(), whichNode); err != nil || !slices.Equal(rows, []uint64{1}) {
				t.Errorf("%s: got %v (%v)", name, rows, err)
			}
		})
	}
	readers.Wait()
	nodes[0].Resume()
	recovered()
}

func TestAReadOnlyReplicaIsPassedOver(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{Replicated: true})
	check(t, cluster.Exec(t.Context(), "CREATE TABLE r (n UInt64) ENGINE = ReplicatedMergeTree('/r/{shard}', '{replica}') ORDER BY n",
		"CREATE TABLE plain (n UInt64) ENGINE = Memory"))
	e := onNodes(t, conn.InOrder, cluster.Nodes[:2]...)
	first := onNodes(t, conn.InOrder, cluster.Nodes[0]).client
	status := func() chnative.ReplicaStatus { return must(first.ReplicaStatus(e.ctx, "r")) }
	equal(t, status(), chnative.ReplicaStatus{Replicated: true})
	equal(t, must(first.ReplicaStatus(e.ctx, "default.plain")), chnative.ReplicaStatus{})
	is(t, errorOf(first.ReplicaStatus(e.ctx, "missing")), proto.CodeUnknownTable)

	cluster.Nodes[0].CutZooKeeper()
	eventually(t, "the replica is read-only", func() bool { return status().ReadOnly })
	equal(t, must(first.ReplicaStatus(e.ctx, "plain", "missing", "default.r")).ReadOnly, true)
	equal(t, must(first.ReplicaStatus(e.ctx, "plain", "missing")), chnative.ReplicaStatus{})
	rows := 0
	for name, insert := range map[string]func() error{
		"typed": func() error { return chnative.Insert(e.ctx, e.client, "r", []int{rows}) },
		"sql":   func() error { return errorOf(e.db.ExecContext(e.ctx, "INSERT INTO r VALUES (?)", rows)) },
	} {
		// The write that meets the refusal is not repeated, but is the only one to fail.
		if err := insert(); !errors.Is(err, proto.CodeTableIsReadOnly) && !errors.Is(err, proto.Code(225)) && !errors.Is(err, proto.CodeKeeperException) {
			t.Errorf("%s: the error is %v", name, err)
		}
		for range 5 {
			rows++
			check(t, insert())
		}
		equal(t, nodesOf(e, e.apis()[name], 1), []uint64{1})
	}
	e.holds("SELECT count(), uniqExact(n) FROM r", "10\t10")

	cluster.Nodes[0].RestoreZooKeeper()
	for _, run := range e.apis() {
		eventually(t, "the first host is used again", func() bool { return nodesOf(e, run, 1)[0] == 0 })
		equal(t, status().ReadOnly, false)
	}
}

// twoRelays returns the same database through two hosts, of which the first is used while it works.
func (e *env) twoRelays() (_ *env, first, second *relay) {
	first = newRelay(e.T, e.config.Hosts[0])
	second = newRelay(e.T, e.config.Hosts[0])
	return e.with(e.T, func(c *chnative.Config) { c.Hosts = []string{first.address(), second.address()} }), first, second
}

func TestAReadMovesOnUntilItHasYieldedARow(t *testing.T) {
	e, first, _ := newEnv(t).twoRelays()
	const query = "SELECT number FROM numbers(4) SETTINGS max_block_size = 2, max_threads = 1"
	for name, run := range e.apis() {
		e.works()
		first.set(nil)
		must(run.all(e.ctx, query))
		sizes := first.set(nil)
		moved := 0
		failed := 0
		for d, size := range sizes {
			for offset := int64(0); offset < min(size, 400); offset += 7 {
				e.works()
				f := &fault{direction: direction(d), offset: offset, action: []action{cut, reset}[offset%2]}
				first.set(f)
				rows, err := run.all(e.ctx, query)
				first.set(nil)
				switch {
				case err == nil && slices.Equal(rows, []uint64{0, 1, 2, 3}):
					moved++
				case err != nil && len(rows) > 0 && slices.Equal(rows, []uint64{0, 1, 2, 3}[:len(rows)]):
					failed++
				default:
					t.Errorf("%s, cut at %d %v: %v, and then %v", name, offset, f.direction, rows, err)
				}
				// A host whose login was cut would be passed over.
				eventually(t, "the first host is in use", func() bool {
					e.works()
					return first.set(nil)[toServer] > 0
				})
			}
		}
		if moved == 0 || failed == 0 {
			t.Errorf("%s: %d reads moved on, and %d failed", name, moved, failed)
		}
	}

	// The header is yielded once.
	var sizes []int
	for block, err := range e.client.Blocks(e.ctx, "SELECT number + sleep(0.2) FROM numbers(2)") {
		check(t, err)
		if sizes == nil {
			first.cutAll()
		}
		sizes = append(sizes, block.Rows())
	}
	equal(t, sizes, []int{0, 2})
}

func TestWhatNeverMovesOn(t *testing.T) {
	e, first, second := newEnv(t).twoRelays()
	table := e.table("n UInt8")
	session := must(e.client.Acquire(e.ctx))
	defer session.Release()
	check(t, session.Exec(e.ctx, "SET max_threads = 1"))
	for _, call := range []func() error{
		func() error { return session.Exec(e.ctx, "SELECT 1") },
		func() error { return e.client.Exec(e.ctx, "INSERT INTO "+table+" SELECT 1") },
		func() error { return errorOf(e.db.Exec("TRUNCATE TABLE " + table)) },
		func() error {
			return e.client.Exec(e.ctx, "SELECT * FROM x", chnative.WithExternalRows("x", "n UInt8", []int{1}))
		},
	} {
		e.works()
		first.set(&fault{direction: toClient, action: cut})
		fails(t, call(), "reading from the server")
	}

	// KILL QUERY is no fault of the host's.
	id := fmt.Sprint("killed", tables.Add(1))
	done := make(chan error, 1)
	go func() {
		done <- e.client.Exec(e.ctx, "SELECT sum(x) FROM ("+strings.Replace(slowQuery, " FROM", " AS x FROM", 1)+")", chnative.WithQueryID(id))
	}()
	eventually(t, "the query is killed", func() bool { return e.http("KILL QUERY WHERE query_id = '%s'", id) != "" })
	is(t, <-done, proto.CodeQueryWasCancelled)

	cancelled, cancel := context.WithCancel(e.ctx)
	is(t, e.client.Exec(cancelled, "SELECT sleep(1)", chnative.WithQueryIDFunc(func(string) { cancel() })), context.Canceled)
	equal(t, second.accepted.Load(), 0)
}

func TestReadsAndWritesOutliveEachReplicaInTurn(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{Replicated: true})
	check(t, cluster.Exec(t.Context(), "CREATE TABLE r (n UInt64) ENGINE = ReplicatedMergeTree('/r/{shard}', '{replica}') ORDER BY n"))
	nodes := cluster.Nodes[:2]
	e := onNodes(t, conn.RoundRobin, nodes...)
	ctx, stop := context.WithCancel(e.ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()

	var reads [2][2]atomic.Int64 // by API and node
	for i, name := range []string{"typed", "sql"} {
		workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				rows, err := e.apis()[name].all(e.ctx, whichNode)
				if len(rows) == 0 {
					t.Errorf("%s: a read failed before its first row: %v", name, err)
					return
				}
				reads[i][rows[0]].Add(1)
			}
		})
	}
	var last, acknowledged, unknown atomic.Int64
	for name, exec := range e.execAPIs() {
		workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				switch err := exec("INSERT INTO r VALUES (?)", last.Add(1), chnative.Settings{"insert_deduplicate": false}); {
				case err == nil:
					acknowledged.Add(1)
				case errors.Is(err, chnative.ErrOutcomeUnknown):
					unknown.Add(1)
				case !chnative.SafeToRetry(err):
					t.Errorf("%s: a write failed with %v", name, err)
				}
			}
		})
	}
	serves := func(node int) {
		t.Helper()
		typed := reads[0][node].Load()
		standard := reads[1][node].Load()
		writes := acknowledged.Load()
		eventually(t, fmt.Sprint("node ", node, " serves"), func() bool {
			return reads[0][node].Load() > typed+5 && reads[1][node].Load() > standard+5 && acknowledged.Load() > writes+3 || t.Failed()
		})
	}
	for i, node := range nodes {
		serves(i)
		node.Kill()
		serves(1 - i)
		check(t, node.Restart(e.ctx))
	}
	serves(1)
	stop()
	workers.Wait()

	e.http("SYSTEM SYNC REPLICA r")
	stored := one[int64](onNodes(t, conn.InOrder, nodes[1]), "SELECT count() FROM r")
	e.holds("SELECT uniqExact(n) FROM r", fmt.Sprint(stored))
	if stored < acknowledged.Load() || stored > acknowledged.Load()+unknown.Load() {
		t.Errorf("%d rows are stored, of %d acknowledged and %d unknown", stored, acknowledged.Load(), unknown.Load())
	}
}
