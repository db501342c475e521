//go:build unix

package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/chpool"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

// loopBatch is the size of each INSERT of the plain loop, and the ingester's default.
const loopBatch = 100_000

// measureIngester sets the default ingester, fed row by row, against a plain
// loop of batches. Both keep the rows in order, and send each of them so many times.
func (d *dataset[T, C]) measureIngester(work, engine string, l link, times int) {
	c := d.cell(work, compress.LZ4, l)
	c.rows *= times
	ingest := func(config chnative.Config) (func() uint64, func()) {
		client := must(chnative.OpenConfig(ctx, &config))
		ingester := must(chnative.NewIngester[T](ctx, client, sink, chnative.IngesterConfig{}))
		rows := d.all()
		run := func() uint64 {
			for range times {
				for i := range rows {
					check(ingester.Add(ctx, rows[i]))
				}
			}
			check(ingester.Flush(ctx))
			return 0
		}
		return run, func() {
			check(ingester.Close(ctx))
			client.Close()
		}
	}
	loop := withClickhouseGo(func(conn clickhouse.Conn) uint64 {
		for range times {
			for rows := range slices.Chunk(d.all(), loopBatch) {
				clickhouseGoInsert(ctx, conn, rows, loopBatch)
			}
		}
		return 0
	})
	d.writeInto(engine, c, func() sides { return sides{ours: ingest, clickhouseGoByHand: loop} })
}

const (
	lookupGoroutines = 64
	lookupsEach      = 10
)

// measureLookups has many goroutines fetch one row at a time, through a pool of that size.
func measureLookups(b *bench, l link, pool int) {
	d := newDataset(b, logs, lookupGoroutines*lookupsEach)
	const query = selectAll + " WHERE ID = "
	ourLookups := func(config chnative.Config) (func() uint64, func()) {
		config.MaxOpenConns = pool
		client := must(chnative.OpenConfig(ctx, &config))
		return b.lookups(func(_, id int) uint64 { return logs.sumOf(client, query+"?", id) }), client.Close
	}
	chGoLookups := func(config chnative.Config) (func() uint64, func()) {
		client := must(chpool.Dial(ctx, chpool.Options{ClientOptions: chGoOptions(config), MaxConns: int32(pool)}))
		var mappings [lookupGoroutines]mapping[logRow, logColumns]
		for i := range mappings {
			mappings[i] = logs.mapping()
		}
		return b.lookups(func(goroutine, id int) uint64 {
			return logs.chGoSumOf(client, mappings[goroutine], fmt.Sprint(query, id))
		}), client.Close
	}
	clickhouseGoLookups := func(config chnative.Config) (func() uint64, func()) {
		config.MaxOpenConns = pool
		conn := must(clickhouse.Open(clickhouseGoOptions(config)))
		run := b.lookups(func(_, id int) uint64 {
			return sumScanned(must(conn.Query(ctx, query+"?", id)), logs.sum)
		})
		return run, func() { check(conn.Close()) }
	}
	work := fmt.Sprintf("%d goroutines on %d connections", lookupGoroutines, pool)
	c := d.cell(work, compress.LZ4, l)
	c.withServer = true
	d.read(c, sides{ours: ourLookups, chGo: chGoLookups, clickhouseGoByHand: clickhouseGoLookups})
}

// lookups returns a run that looks each id up once, and takes the time of each.
func (b *bench) lookups(lookup func(goroutine, id int) uint64) func() uint64 {
	return func() (sum uint64) {
		var mu sync.Mutex
		var group sync.WaitGroup
		for goroutine := range lookupGoroutines {
			group.Go(func() {
				for i := range lookupsEach {
					start := time.Now()
					found := lookup(goroutine, goroutine*lookupsEach+i)
					took := time.Since(start)
					mu.Lock()
					sum += found
					b.latencies = append(b.latencies, took)
					mu.Unlock()
				}
			})
		}
		group.Wait()
		return sum
	}
}

// measureStreams shows that the heap does not grow with a stream's length.
func measureStreams(b *bench) {
	const times = 100
	d := newDataset(b, logs, 50_000)
	read := d.cell("long Query", compress.LZ4, loopback)
	read.rows *= times
	if b.wants(read.String()) {
		d.store()
		query := fmt.Sprintf("SELECT %s.* FROM numbers(%d) AS n CROSS JOIN %[1]s", source, times)
		want := d.checksum * times
		b.measure(read,
			sides{ours: withOurs(func(client *chnative.Client) uint64 { return logs.sumOf(client, query) })},
			trial{audit: func(run func() uint64) bool { return run() == want }, want: want})
	}

	write := d.cell("long InsertSeq", compress.LZ4, loopback)
	write.rows *= times
	rows := func(yield func(logRow, error) bool) {
		for range times {
			for _, row := range d.held {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
	d.write(write, func() sides {
		d.all()
		return sides{ours: ourWriter(func(client *chnative.Client) error { return chnative.InsertSeq(ctx, client, sink, rows) })}
	})
}
