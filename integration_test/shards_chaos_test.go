package integration

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chcluster"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/conn"
)

// A workload writes through an ingester and reads, until its context ends.
type workload struct {
	*farm
	ingester *chnative.Ingester[idRow]
	running  sync.WaitGroup
	// stores and reads count the calls that have succeeded.
	nextID, stores, reads atomic.Uint64

	mu sync.Mutex
	// These have the ids of each outcome.
	stored, unknown, refused []uint64
	lastStore                time.Time
	longestPause             time.Duration
}

// write submits rows for both shards, and notes what their receipt says.
func (w *workload) write() {
	end := w.nextID.Add(4)
	receipt, err := w.ingester.Submit(w.ctx, idRows(end-4, end)...)
	if err != nil {
		w.Errorf("Submit: %v", err)
		return
	}
	err = receipt.Wait(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	var handedBack []idRow
	if undelivered, ok := errors.AsType[*chnative.UndeliveredError[idRow]](err); ok {
		handedBack = undelivered.Rows
	}
	for _, row := range idRows(end-4, end) {
		switch {
		case !slices.Contains(handedBack, row):
			w.stored = append(w.stored, row.ID)
		case errors.Is(err, chnative.ErrOutcomeUnknown):
			w.unknown = append(w.unknown, row.ID)
		default:
			w.refused = append(w.refused, row.ID)
		}
	}
	if err != nil {
		w.Logf("handed back: %.300v", err)
		return
	}
	w.stores.Add(1)
	w.longestPause = max(w.longestPause, time.Since(w.lastStore))
	w.lastStore = time.Now()
}

func (w *workload) read(table string) {
	yielded := false
	for _, err := range chnative.Query[uint64](w.ctx, w.cluster, "SELECT count() FROM "+table) {
		if err != nil && !yielded {
			w.Errorf("a read of %s failed before its first row: %v", table, err)
		}
		yielded = true
	}
	w.reads.Add(1)
}

func (w *workload) repeat(ctx context.Context, step func()) {
	w.running.Go(func() {
		for ctx.Err() == nil {
			step()
			time.Sleep(time.Duration(scaled(30, 1)) * time.Millisecond)
		}
	})
}

// goesOn waits for more writes and reads than can have been under way, and returns the longest pause between writes.
func (w *workload) goesOn(while string) time.Duration {
	w.Helper()
	stores := w.stores.Load()
	reads := w.reads.Load()
	eventually(w, "the work goes on "+while, func() bool { return w.stores.Load() > stores+8 && w.reads.Load() > reads+8 })
	w.mu.Lock()
	defer w.mu.Unlock()
	pause := w.longestPause
	w.longestPause = 0
	return pause
}

func TestReplicatedClusterUnderFaults(t *testing.T) {
	t.Parallel()
	f := newFarm(t, chtest.ClusterConfig{Replicated: true})
	table, local := f.sharded("id UInt64", replicatedTree, "main", "id")
	writer := f.with(t, func(c *chcluster.Config) { c.SilenceTimeout = 0 })
	w := &workload{lastStore: time.Now()}
	w.farm = f.with(t, func(c *chcluster.Config) {
		c.SilenceTimeout = 0
		c.Strategy = conn.RoundRobin
	})
	writer.isDirect(table)
	w.ingester = must(chnative.NewIngester[idRow](f.ctx, writer.cluster, table, chnative.IngesterConfig{MaxDelay: time.Millisecond}))
	working, stop := context.WithCancel(f.ctx)
	defer w.running.Wait()
	defer stop()
	for _, name := range []string{table, local} {
		w.repeat(working, w.write)
		w.repeat(working, func() { w.read(name) })
	}
	w.goesOn("at first")

	settled := func() bool {
		return slices.Equal(f.onEach("SELECT is_readonly OR is_session_expired FROM system.replicas"), []string{"0", "0", "0", "0"})
	}
	restart := func(n *chtest.Node) { check(t, n.Restart(f.ctx)) }
	faults := []struct {
		name         string
		strike, heal func(*chtest.Node)
	}{
		{"killed", (*chtest.Node).Kill, restart},
		{"paused", (*chtest.Node).Pause, (*chtest.Node).Resume},
		{"cut from ZooKeeper", (*chtest.Node).CutZooKeeper, (*chtest.Node).RestoreZooKeeper},
	}
	for round := range scaled(1, 8) {
		for _, fault := range faults {
			// At first these are the replicas that take the writes, and the DSN's only node is one of them.
			victims := []*chtest.Node{f.servers.Nodes[round%2], f.servers.Nodes[2+round/2%2]}
			for _, node := range victims {
				fault.strike(node)
			}
			pause := w.goesOn("while replicas are " + fault.name)
			t.Logf("%s: writes paused for %v", fault.name, pause)
			// Only a long run has the machine to itself.
			if limit := time.Duration(scaled(60, 5)) * time.Second; pause > limit {
				t.Errorf("that is over %v", limit)
			}
			for _, node := range victims {
				fault.heal(node)
			}
			eventually(t, "all replicas take writes", settled)
			eventually(t, "the first node is used again", func() bool { return writer.reader() == 0 })
			w.goesOn("after that")
		}
	}
	stop()
	w.running.Wait()
	equal(t, w.ingester.Close(f.ctx) != nil, w.unknown != nil)

	f.everywhere("SYSTEM SYNC REPLICA %s", local)
	copies := map[uint64]int{}
	for node, ids := range f.onEach("SELECT id FROM %s", local) {
		for text := range strings.FieldsSeq(ids) {
			id := must(strconv.ParseUint(text, 10, 64))
			copies[id]++
			if int(id%2) != node/2 {
				t.Errorf("row %d is on node %d", id, node)
			}
		}
	}
	// A row that is stored once is on two replicas.
	expect := func(outcome string, ids []uint64, allowed ...int) {
		for _, id := range ids {
			if !slices.Contains(allowed, copies[id]) {
				t.Errorf("row %d is %s, and has %d copies", id, outcome, copies[id])
			}
		}
	}
	expect("stored", w.stored, 2)
	expect("unknown", w.unknown, 0, 2)
	equal(t, w.refused, nil)
	t.Logf("%d rows stored, %d handed back as unknown, %d reads", len(w.stored), len(w.unknown), w.reads.Load())
}
