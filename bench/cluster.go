//go:build unix

package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chcluster"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/compress"
)

// measureCluster sets inserts straight into four shards against inserts through their Distributed table.
func measureCluster(b *bench) {
	c := &cluster{single: b}
	defer c.stop()
	measureShards(c, logs, "cityHash64(Trace)")
	measureShards(c, rides, "cityHash64(Driver)")
}

// A cluster is started by the first cell that needs it.
type cluster struct {
	// single is the bench of the lone server, and bench that of the nodes.
	single, bench *bench
	nodes         *chtest.Cluster
}

// start reports whether this machine can run a cluster.
func (c *cluster) start() bool {
	if c.nodes != nil {
		return true
	}
	nodes, err := chtest.StartCluster(ctx, chtest.ClusterConfig{})
	if errors.Is(err, chtest.ErrUnavailable) {
		fmt.Println("\nNo cluster:", err)
		return false
	}
	c.nodes = must(nodes, err)
	var shards []chtest.Shard
	for i := range nodes.Nodes {
		shards = append(shards, chtest.Shard{Nodes: []int{i}, Weight: 1})
	}
	check(nodes.Define(ctx, "even", shards...))
	c.bench = &bench{
		config:  *must(chnative.ParseDSN(nodes.DSN)),
		admin:   must(chnative.Open(ctx, nodes.DSN)),
		servers: slices.DeleteFunc(children(), func(id int) bool { return slices.Contains(c.single.servers, id) }),
	}
	return true
}

func (c *cluster) stop() {
	if c.nodes != nil {
		c.single.results = append(c.single.results, c.bench.results...)
		c.bench.admin.Close()
		check(c.nodes.Close())
	}
}

func measureShards[T, C any](c *cluster, t table[T, C], key string) {
	for _, shard := range []struct{ work, engine string }{
		{"Sharded insert", discarding},
		{"Sharded MergeTree insert", t.mergeTree()},
	} {
		d := newDataset(nil, t, t.rows)
		inserts := d.cell(shard.work, compress.LZ4, loopback)
		inserts.withServer = true
		if !c.single.wants(inserts.String()) || !c.start() {
			continue
		}
		d.bench = c.bench
		create := func(engine string) {
			check(c.nodes.Exec(ctx,
				fmt.Sprintf("CREATE OR REPLACE TABLE shard (%s) ENGINE = %s", t.structure, engine),
				"SYSTEM STOP MERGES shard",
				fmt.Sprintf("CREATE OR REPLACE TABLE %s AS shard ENGINE = Distributed(even, default, shard, %s)", sink, key)))
		}
		empty := sync.OnceFunc(func() { create(shard.engine) })
		d.measure(inserts, d.shardWriters(), trial{
			audit: func(run func() uint64) bool {
				create("Memory")
				run()
				misplaced := fmt.Sprintf("SELECT count() FROM %s WHERE %s %% %d + 1 != _shard_num", sink, key, len(c.nodes.Nodes))
				return d.holds(1) && must(chnative.QueryOne[int](ctx, d.admin, misplaced)) == 0
			},
			reset: func() {
				empty()
				if shard.engine != discarding {
					check(c.nodes.Exec(ctx, "TRUNCATE TABLE shard SYNC"))
				}
			},
		})
	}
}

// shardWriters return when the rows are in their shards.
func (d *dataset[T, C]) shardWriters() sides {
	rows := d.all()
	foreground := clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"distributed_foreground_insert": 1}))
	return sides{
		ours: func(config chnative.Config) (func() uint64, func()) {
			shards := must(chcluster.OpenConfig(ctx, &chcluster.Config{Config: config}))
			if route := must(shards.Route(ctx, sink)); route.Shards == nil {
				panic("the rows would not go straight to their shards")
			}
			run := func() uint64 {
				check(chnative.Insert(ctx, shards, sink, rows))
				return 0
			}
			return run, shards.Close
		},
		clickhouseGoByHand: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			clickhouseGoInsert(foreground, conn, rows, d.peerBlock)
			return 0
		}),
		clickhouseGoQueued: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			clickhouseGoInsert(ctx, conn, rows, d.peerBlock)
			check(conn.Exec(ctx, "SYSTEM FLUSH DISTRIBUTED "+sink))
			return 0
		}),
	}
}
