//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

var methods = []compress.Method{compress.None, compress.LZ4, compress.ZSTD}

// A dataset is some rows of a table. They are made only if a cell needs them.
type dataset[T any] struct {
	*bench
	table[T]
	count  int
	stored bool
	want   uint64 // the checksum
	held   []T
}

func newDataset[T any](b *bench, t table[T], rows int) *dataset[T] {
	if rows > 1000 {
		rows = int(float64(rows) * *scale)
	}
	return &dataset[T]{bench: b, table: t, count: rows}
}

func (d *dataset[T]) all() []T {
	if d.held == nil {
		random := rand.New(rand.NewPCG(1, 2))
		d.held, d.want = make([]T, d.count), 0
		for i := range d.held {
			d.held[i] = d.generate(i, random)
			d.want += d.sum(d.held[i])
		}
	}
	return d.held
}

const selectAll = "SELECT * FROM chnative_bench.source"

// store fills the table that is read, and lets go of the rows, as a reader would not have them.
func (d *dataset[T]) store() {
	if !d.stored {
		d.exec("CREATE OR REPLACE TABLE chnative_bench.source (%s) ENGINE = MergeTree ORDER BY ()", d.structure)
		check(chnative.Insert(ctx, d.admin, "chnative_bench.source", d.all()))
		d.exec("OPTIMIZE TABLE chnative_bench.source FINAL")
	}
	d.stored, d.held = true, nil
}

func (d *dataset[T]) cell(work string, method compress.Method, replayed bool) (c cell, wanted bool) {
	c = cell{work, d.name, d.count, method, replayed, strings.HasPrefix(work, "Blocks") || strings.HasSuffix(work, "a file")}
	return c, d.filter.MatchString(c.String())
}

// read measures sides that return the rows' checksum or, for blocks, their number.
func (d *dataset[T]) read(work string, method compress.Method, replayed bool, sides map[string]side) {
	if c, wanted := d.cell(work, method, replayed); wanted {
		d.store()
		d.measure(c, sides, func(name string, run func() uint64) uint64 {
			sum, want := run(), d.want
			if c.counts && !d.auditing {
				want = uint64(d.count)
			}
			if sum != want && name != floor {
				panic(fmt.Sprintf("%v: %s read other data", c, name))
			}
			return sum
		})
	}
}

// write measures sides that fill the sink.
func (d *dataset[T]) write(work string, method compress.Method, sides func() map[string]side) {
	if c, wanted := d.cell(work, method, false); wanted {
		d.measure(c, sides(), func(name string, run func() uint64) uint64 {
			d.exec("CREATE OR REPLACE TABLE chnative_bench.%s (%s) ENGINE = Memory", sink, d.structure)
			run()
			if d.sumOf(d.admin, "SELECT * FROM chnative_bench."+sink) != d.want && name != floor {
				panic(fmt.Sprintf("%v: %s wrote other data", c, name))
			}
			d.exec("CREATE OR REPLACE TABLE chnative_bench.%s (%s) ENGINE = Null", sink, d.structure)
			return 0
		})
	}
}

func measureTable[T any](b *bench, t table[T]) {
	d := newDataset(b, t, t.rows)
	for _, method := range methods {
		d.read("Query", method, false, t.structReaders(selectAll))
		d.read("Query", method, true, t.structReaders(selectAll))
	}
	for _, method := range methods[:2] {
		sides := d.blockReaders()
		sides[floor] = drain(selectAll)
		d.read("Blocks", method, true, sides)
	}
	d.read("Blocks", compress.LZ4, false, d.blockReaders())
	if t.chGoSetting != "" {
		d.read("Blocks, as text", compress.LZ4, true, d.blockReaders(chnative.Settings{t.chGoSetting: 1}))
	}
	d.measureInserts(methods)
	for _, method := range methods[:2] {
		d.write("Batch", method, func() map[string]side { return t.batchers(d.all()) })
	}
}

func (d *dataset[T]) measureInserts(methods []compress.Method) {
	for _, method := range methods {
		d.write("Insert", method, func() map[string]side { return d.inserters(d.all()) })
	}
}

// measureLogs has the cells that only the log rows go through.
func measureLogs(b *bench) {
	for _, rows := range []int{1, 1000} {
		d := newDataset(b, logs, rows)
		for _, method := range methods {
			d.read("Query", method, false, logs.structReaders(selectAll))
			d.read("Query", method, true, logs.structReaders(selectAll))
			d.write("Insert", method, func() map[string]side { return logs.inserters(d.all()) })
		}
		d.read("sql scan", compress.LZ4, false, logs.sqlReaders(selectAll, d.count))
	}
	d := newDataset(b, logs, logs.rows/2)
	for _, method := range methods[:2] {
		d.read("sql scan", method, false, logs.sqlReaders(selectAll, d.count))
		d.write("sql row by row", method, func() map[string]side { return logs.sqlRowWriters(d.all()) })
		d.write("sql Rows", method, func() map[string]side { return map[string]side{ours: sqlSliceWriter(d.all()), floor: insert(d.all())} })
		d.write("Ingester", method, func() map[string]side { return map[string]side{ours: ingester(d.all()), floor: insert(d.all())} })
	}
	d.write("table copy", compress.LZ4, func() map[string]side {
		d.store()
		return map[string]side{ours: writer(func(client *chnative.Client) { check(client.InsertBlocks(ctx, sink, client.Blocks(ctx, selectAll))) })}
	})
	for _, method := range methods[:2] {
		d.read("to a file", method, false, map[string]side{ours: d.exporter(method), floor: d.blockReaders()[ours]})
		d.read("from a file", method, false, map[string]side{ours: d.importer(method)})
	}
	measureStreams(b)
}

// measureStreams shows that a stream's heap does not grow with its length.
func measureStreams(b *bench) {
	const repeats = 1000
	d := newDataset(b, logs, 50_000)
	for work, stream := range map[string]func(*chnative.Client) uint64{
		"long Query": func(client *chnative.Client) uint64 {
			return logs.sumOf(client, fmt.Sprintf("SELECT source.* FROM numbers(%d) AS n CROSS JOIN chnative_bench.source", repeats))
		},
		"long InsertSeq": func(client *chnative.Client) (sum uint64) {
			check(chnative.InsertSeq(ctx, client, sink, func(yield func(logRow, error) bool) {
				for _, part := range slices.Repeat([][]logRow{d.all()}, repeats) {
					for i := 0; i < len(part) && yield(part[i], nil); i++ {
						sum += logs.sum(part[i])
					}
				}
			}))
			return sum
		},
	} {
		if c := (cell{work, d.name, d.count * repeats, compress.LZ4, false, false}); b.filter.MatchString(c.String()) {
			d.store()
			d.all()
			b.exec("CREATE OR REPLACE TABLE chnative_bench.%s (%s) ENGINE = Null", sink, d.structure)
			run := withOurs(func(client *chnative.Client) func() uint64 { return func() uint64 { return stream(client) } })
			b.measure(c, map[string]side{ours: run}, func(_ string, run func() uint64) uint64 {
				if run() != d.want*repeats {
					panic(fmt.Sprintf("%v saw other data", c))
				}
				return d.want * repeats
			})
		}
	}
}
