package integration

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chcluster"
	"github.com/chnative/chnative/chtest"
)

// A farm is four nodes, reached over HTTP, and a chcluster.Cluster on them.
type farm struct {
	*testing.T
	ctx     context.Context
	servers *chtest.Cluster
	cluster *chcluster.Cluster
}

func newFarm(t *testing.T, config chtest.ClusterConfig) *farm {
	f := &farm{servers: chtest.NewCluster(t, config)}
	return f.with(t, func(*chcluster.Config) {})
}

// with returns the same nodes through another Cluster, whose DSN names node 0 unless change says otherwise.
func (f *farm) with(t *testing.T, change func(*chcluster.Config)) *farm {
	t.Helper()
	// A busy test machine must not look like a silent node.
	config := chcluster.Config{SilenceTimeout: time.Minute}
	config.Hosts = []string{f.servers.Nodes[0].Address}
	change(&config)
	cluster, err := chcluster.OpenConfig(t.Context(), &config)
	check(t, err)
	t.Cleanup(cluster.Close)
	return &farm{T: t, ctx: t.Context(), servers: f.servers, cluster: cluster}
}

func (f *farm) run(name string, test func(f *farm)) {
	f.Run(name, func(t *testing.T) {
		sub := *f
		sub.T = t
		test(&sub)
	})
}

// node returns an env that has only HTTP.
func (f *farm) node(i int) *env {
	return &env{T: f.T, httpURL: f.servers.Nodes[i].HTTP, config: chnative.Config{Database: "default"}, httpSettings: url.Values{}}
}

// everywhere runs a statement on each node.
func (f *farm) everywhere(format string, args ...any) {
	f.Helper()
	errs := make([]error, len(f.servers.Nodes))
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() { _, errs[i] = f.node(i).post(fmt.Sprintf(format, args...), "") })
	}
	running.Wait()
	for _, err := range errs {
		check(f, err)
	}
}

// sharded creates a local table and a Distributed one on each node, and returns their names.
func (f *farm) sharded(structure, engine, cluster, key string) (distributed, local string) {
	f.Helper()
	local = fmt.Sprintf("t%d", tables.Add(1))
	f.everywhere("CREATE TABLE %s (%s) ENGINE = %s", local, structure, strings.ReplaceAll(engine, "{table}", local))
	f.everywhere("CREATE TABLE %[1]s_all AS %[1]s ENGINE = Distributed(%s, default, %[1]s, %[3]s)", local, cluster, key)
	return local + "_all", local
}

// onEach returns what each node answers.
func (f *farm) onEach(format string, args ...any) []string {
	f.Helper()
	var replies []string
	for i := range f.servers.Nodes {
		replies = append(replies, f.node(i).http(format, args...))
	}
	return replies
}

// ids returns the column id of a local table on each node, such as "[1,3]".
func (f *farm) ids(local string) []string {
	f.Helper()
	return f.onEach("SELECT arraySort(groupArray(id)) FROM %s", local)
}

func (f *farm) isDirect(table string) {
	f.Helper()
	route, err := f.cluster.Route(f.ctx, table)
	check(f, err)
	if route.Shards == nil {
		f.Fatalf("inserts into %s are not direct: %s", table, route.Reason)
	}
}

func (f *farm) isIndirect(table, reason string) {
	f.Helper()
	route, err := f.cluster.Route(f.ctx, table)
	check(f, err)
	if route.Shards != nil || !strings.Contains(route.Reason, reason) {
		f.Fatalf("the route of %s is %+v, want a reason with %q", table, route, reason)
	}
}

type idRow struct{ ID uint64 }

func idRows(from, to uint64) []idRow {
	var rows []idRow
	for id := from; id < to; id++ {
		rows = append(rows, idRow{id})
	}
	return rows
}
