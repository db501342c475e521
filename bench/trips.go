//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

// An exchange is a small piece of work, whose time over a slow link is all round trips.
type exchange struct {
	name  string
	sides sides
	// first times a new client's first run, and otherwise a later one.
	first bool
	// withView gives the sink a materialized view.
	withView bool
}

// countTrips prints the round trips of everyday calls.
func countTrips(b *bench) {
	countTripsOf(newDataset(b, metrics, 10), exchanges)
	// These rows have an Enum and a Nullable column.
	countTripsOf(newDataset(b, logs, 10), inserts)
}

func countTripsOf[T, C any](d *dataset[T, C], all func(*dataset[T, C]) []exchange) {
	for _, e := range all(d) {
		name := "trips/" + e.name + "/" + d.name
		if !d.wants(name) {
			continue
		}
		d.create(sink, d.mergeTree())
		if e.withView {
			d.exec("CREATE MATERIALIZED VIEW view ENGINE = MergeTree ORDER BY () AS SELECT * FROM %s", sink)
		}
		fmt.Printf("\n%s\n", name)
		for _, side := range sideNames {
			if e.sides[side] != nil {
				fmt.Printf("  %-22s  %d\n", side, d.trips(e, side))
			}
		}
		d.exec("DROP VIEW IF EXISTS view")
	}
}

// trips divides the time of an exchange by the link's. It takes the quicker of
// two runs, as a stall could only make the count too high.
func (b *bench) trips(e exchange, side string) int {
	var times [2]time.Duration
	var run func() uint64
	for i := range times {
		if e.first || run == nil {
			var done func()
			run, done = b.connect(cell{method: compress.LZ4, link: overseas}, e.sides[side])
			defer done()
		}
		if !e.first && i == 0 {
			run()
		}
		start := time.Now()
		run()
		times[i] = time.Since(start)
	}
	return int(min(times[0], times[1]) / overseas.roundTrip)
}

func inserts[T, C any](d *dataset[T, C]) []exchange {
	native := func(all sides) sides { return sides{ours: all[ours], clickhouseGo: all[clickhouseGo]} }
	return []exchange{
		{name: "first Insert", sides: native(d.structWriters()), first: true},
		{name: "Insert", sides: native(d.structWriters())},
		{name: "Insert with a view", sides: native(d.structWriters()), withView: true},
		{name: "first Batch", sides: native(d.batchWriters()), first: true},
		{name: "Batch", sides: native(d.batchWriters())},
		{name: "first sql batch", sides: d.sqlWriters(), first: true},
		{name: "sql batch", sides: d.sqlWriters()},
	}
}

func exchanges(d *dataset[metricRow, metricColumns]) []exchange {
	const (
		values = "INSERT INTO " + sink + " (Host, Count) VALUES (?, ?)"
		update = "ALTER TABLE " + sink + " UPDATE Count = ? WHERE Host = ?"
	)
	return append(inserts(d),
		exchange{name: "open and query", sides: openers(), first: true},
		exchange{name: "query", sides: executors("SELECT ?", 1)},
		exchange{name: "error and query", sides: failers()},
		exchange{name: "sql error and query", sides: withSQL(func(db *sql.DB) uint64 {
			_, err := db.Exec(failing)
			mustFail(err)
			must(db.Exec("SELECT 1"))
			return 0
		})},
		exchange{name: "first VALUES with arguments", sides: executors(values, "node", 1), first: true},
		exchange{name: "VALUES with arguments", sides: executors(values, "node", 1)},
		exchange{name: "first UPDATE with arguments", sides: executors(update, 1, "node"), first: true},
		exchange{name: "UPDATE with arguments", sides: executors(update, 1, "node")},
		exchange{name: "NewIngester", first: true, sides: sides{ours: ourWriter(func(client *chnative.Client) error {
			return must(chnative.NewIngester[metricRow](ctx, client, sink, chnative.IngesterConfig{})).Close(ctx)
		})}},
	)
}

func executors(statement string, args ...any) sides {
	return sides{
		ours: ourWriter(func(client *chnative.Client) error { return client.Exec(ctx, statement, args...) }),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			check(conn.Exec(ctx, statement, args...))
			return 0
		}),
	}
}

// openers connect within their run.
func openers() sides {
	late := func(s side) side {
		return func(config chnative.Config) (func() uint64, func()) {
			return func() uint64 {
				run, done := s(config)
				defer done()
				return run()
			}, func() {}
		}
	}
	return sides{
		ours: late(executors("SELECT 1")[ours]),
		clickhouseGo: late(func(config chnative.Config) (func() uint64, func()) {
			conn := must(clickhouse.Open(clickhouseGoOptions(config)))
			return func() uint64 {
				check(conn.Exec(ctx, "SELECT 1"))
				return 0
			}, func() { check(conn.Close()) }
		}),
	}
}

const failing = "SELECT no_such_column"

func failers() sides {
	return sides{
		ours: ourWriter(func(client *chnative.Client) error {
			mustFail(client.Exec(ctx, failing))
			return client.Exec(ctx, "SELECT 1")
		}),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			mustFail(conn.Exec(ctx, failing))
			check(conn.Exec(ctx, "SELECT 1"))
			return 0
		}),
	}
}

func mustFail(err error) {
	if err == nil {
		panic("a statement that should fail has not")
	}
}
