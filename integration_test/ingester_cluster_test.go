package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chcluster"
	"github.com/chnative/chnative/chtest"
)

func TestIngesterOnACluster(t *testing.T) {
	t.Parallel()
	s := new(saboteur)
	f := newFarm(t, chtest.ClusterConfig{}).with(t, func(c *chcluster.Config) { c.Dial = s.dial })
	address := func(node int) string { return f.servers.Nodes[node].Address }
	// start returns an ingester whose route is known, so that all later INSERTs carry rows.
	start := func(f *farm, table string) *chnative.Ingester[idRow] {
		f.isDirect(table)
		s.takeInserts()
		return must(chnative.NewIngester[idRow](f.ctx, f.cluster, table, chnative.IngesterConfig{MaxDelay: time.Hour}))
	}
	send := func(f *farm, in *chnative.Ingester[idRow]) error {
		receipt := must(in.Submit(f.ctx, idRows(0, 11)...))
		closed := in.Close(f.ctx)
		equal(f, closed == nil, receipt.Wait(f.ctx) == nil)
		return receipt.Wait(f.ctx)
	}
	byWeight := []string{"[0,1]", "[2,3,4]", "[]", "[5,6,7,8,9,10]"}

	f.run("only the failed shard is repeated", func(f *farm) {
		table, local := f.sharded("id UInt64", windowed, "weighted", "id")
		in := start(f, table)
		s.next.Store(&mishap{address: address(1), cutAt: -1})
		check(f, send(f, in))
		equal(f, s.takeInserts(), map[string]int{address(0): 1, address(1): 2, address(3): 1})
		equal(f, f.ids(local), byWeight)
	})
	f.run("only the failed shard's rows come back", func(f *farm) {
		table, local := f.sharded("id UInt64", unwindowed, "weighted", "id")
		in := start(f, table)
		s.next.Store(&mishap{address: address(1), cutAt: -1})
		err := send(f, in)
		is(f, err, chnative.ErrOutcomeUnknown)
		equal(f, handedBack[idRow](err), idRows(2, 5))
		equal(f, in.Stats().Stored, 8)
		equal(f, f.ids(local), byWeight)
	})
	f.run("a plain shard that got nothing is retried", func(f *farm) {
		table, local := f.sharded("id UInt64", unwindowed, "weighted", "id")
		in := start(f, table)
		s.next.Store(&mishap{address: address(3), cutAt: 50})
		check(f, send(f, in))
		equal(f, f.ids(local), byWeight)
	})
	f.run("a random key finds its shard again", func(f *farm) {
		table, _ := f.sharded("id UInt64", windowed, "weighted", "rand()")
		for n := 1; n <= 4; n++ {
			in := start(f, table)
			s.next.Store(lostReply())
			check(f, send(f, in))
			f.node(0).holds("SELECT count() FROM "+table, fmt.Sprint(11*n))
		}
	})
	f.run("a repeat keeps away from a twin that is no replica", func(f *farm) {
		table, local := f.sharded("id UInt64", windowed, "main", "id")
		in := start(f, table)
		s.next.Store(lostReply())
		check(f, send(f, in))
		f.node(0).holds("SELECT count(), uniqExact(id) FROM clusterAllReplicas(main, default."+local+")", "11\t11")
	})
	f.run("each replica gets its own copy", func(f *farm) {
		for _, cutAt := range []int64{-1, 50} {
			table, local := f.sharded("id UInt64", windowed, "fanout", "id")
			in := start(f, table)
			s.next.Store(&mishap{address: address(1), cutAt: cutAt})
			check(f, send(f, in))
			equal(f, f.ids(local), slices.Concat(slices.Repeat([]string{"[0,2,4,6,8,10]"}, 2), slices.Repeat([]string{"[1,3,5,7,9]"}, 2)))
		}
	})
	f.run("a shard refuses one row", func(f *farm) {
		table, local := f.sharded("id UInt64, CONSTRAINT c CHECK id != 7", unwindowed, "weighted", "id")
		in := start(f, table)
		err := ingest(&env{T: f.T, ctx: f.ctx}, in, idRows(0, 11)...)
		equal(f, handedBack[idRow](err), idRows(7, 8))
		equal(f, errors.Is(err, chnative.ErrOutcomeUnknown), false)
		equal(f, f.ids(local), []string{"[0,1]", "[2,3,4]", "[]", "[5,6,8,9,10]"})
		fails(f, in.Close(f.ctx), "1 rows")
	})
	f.run("batches stay in order on each shard", func(f *farm) {
		table, local := f.sharded("id UInt64", windowed, "weighted", "id")
		f.everywhere("SYSTEM STOP MERGES %s", local)
		in := must(chnative.NewIngester[idRow](f.ctx, f.cluster, table, chnative.IngesterConfig{MaxRows: 50}))
		for _, row := range idRows(0, 3000) {
			if row.ID%1000 == 700 {
				s.next.Store(lostReply())
			}
			check(f, in.Add(f.ctx, row))
		}
		check(f, in.Close(f.ctx))
		f.node(0).holds("SELECT count(), uniqExact(id) FROM "+table, "3000\t3000")
		equal(f, f.onEach("SELECT groupArray(id) = arraySort(groupArray(id)) FROM (SELECT id FROM %s ORDER BY _block_number, id)", local),
			[]string{"1", "1", "1", "1"})
	})
}
