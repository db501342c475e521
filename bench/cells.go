//go:build unix

package main

import "github.com/chnative/chnative/compress"

var plainAndLZ4 = []compress.Method{compress.None, compress.LZ4}

// measureTable has the cells that every table goes through.
func measureTable[T, C any](b *bench, t table[T, C]) {
	d := newDataset(b, t, t.rows)
	for _, method := range plainAndLZ4 {
		d.read(d.cell("Query", method, loopback), t.structReaders())
	}
	d.read(d.cell("Query", compress.LZ4, replay), t.structReaders())
	d.readCounting(d.cell("QueryColumns", compress.None, replay), d.columnReaders())
	for _, method := range plainAndLZ4 {
		d.readCounting(d.cell("QueryColumns", method, loopback), d.columnReaders())
	}
	d.measureInserts()
	for _, method := range plainAndLZ4 {
		d.write(d.cell("InsertColumns", method, loopback), d.columnWriters)
	}
	d.write(d.cell("Batch", compress.LZ4, loopback), d.batchWriters)
}

func (d *dataset[T, C]) measureInserts() {
	for _, method := range plainAndLZ4 {
		d.write(d.cell("Insert", method, loopback), d.structWriters)
	}
}

// measureUses has the other ways to move many rows.
func measureUses[T, C any](b *bench, t table[T, C]) {
	d := newDataset(b, t, t.rows/2)
	d.read(d.cell("Query", compress.ZSTD, loopback), t.structReaders())
	for _, method := range plainAndLZ4 {
		d.readCounting(d.cell("Row query", method, loopback), d.rowReaders(false))
	}
	d.read(d.cell("Row.Scan", compress.LZ4, loopback), d.rowReaders(true))
	d.read(d.cell("sql scan", compress.LZ4, loopback), t.sqlReaders())

	d.write(d.cell("Insert", compress.ZSTD, loopback), d.structWriters)
	for _, method := range plainAndLZ4 {
		d.write(d.cell("Row insert", method, loopback), d.rowWriters)
	}
	d.write(d.cell("sql insert", compress.LZ4, loopback), d.sqlWriters)

	stored := d.cell("MergeTree insert", compress.LZ4, loopback)
	stored.withServer = true
	d.writeInto(t.mergeTree(), stored, d.structWriters)

	d = newDataset(b, t, t.rows/5)
	records := d.cell("Record insert", compress.LZ4, loopback)
	records.withServer = true
	d.write(records, d.recordWriters)
}

// measureLinks has small and large transfers, near and far.
func measureLinks[T, C any](b *bench, t table[T, C]) {
	d := newDataset(b, t, 1)
	d.read(d.cell("Query", compress.LZ4, replay), t.structReaders())
	d.read(d.cell("Query", compress.LZ4, loopback), t.structReaders())
	d.write(d.cell("Insert", compress.LZ4, loopback), d.structWriters)
	for _, rows := range []int{1000, 100_000} {
		d = newDataset(b, t, rows)
		for _, l := range []link{nearby, distant} {
			d.read(d.cell("Query", compress.LZ4, l), t.structReaders())
			d.write(d.cell("Insert", compress.LZ4, l), d.structWriters)
		}
	}
	d = newDataset(b, t, 1000)
	d.writeInto(t.mergeTree(), d.cell("MergeTree insert", compress.LZ4, nearby), d.structWriters)
}

// measureServices has what a long-running program does: it ingests, answers requests and streams.
func measureServices(b *bench) {
	d := newDataset(b, logs, logs.rows)
	d.measureIngester("Ingester", discarding, loopback, 1)
	d.measureIngester("Ingester", discarding, overseas, 4)
	d.measureIngester("MergeTree ingester", logs.mergeTree(), overseas, 4)

	measureLookups(b, loopback, lookupGoroutines)
	measureLookups(b, loopback, 10)
	measureLookups(b, nearby, lookupGoroutines)

	measureStreams(b)
}
