//go:build unix

package main

import (
	"math/rand/v2"
	"sync"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

// The tables that are read and written.
const (
	source = "source"
	sink   = "sink"
)

// discarding is the engine of a sink that keeps nothing.
const discarding = "Null"

// A dataset is some rows of a table. They are made only if a cell needs them.
type dataset[T, C any] struct {
	*bench
	table[T, C]
	count    int
	held     []T
	checksum uint64
	stored   bool
}

func newDataset[T, C any](b *bench, t table[T, C], rows int) *dataset[T, C] {
	if rows > 1000 {
		rows = int(float64(rows) * *scale)
	}
	return &dataset[T, C]{bench: b, table: t, count: rows}
}

func (d *dataset[T, C]) all() []T {
	if d.held == nil {
		random := rand.New(rand.NewPCG(1, 2))
		d.held = make([]T, d.count)
		d.checksum = 0
		for i := range d.held {
			d.held[i] = d.generate(i, random)
			d.checksum += d.sum(d.held[i])
		}
	}
	return d.held
}

// store fills the source, and lets go of the rows, as a reader would not have them.
func (d *dataset[T, C]) store() {
	if !d.stored {
		d.create(source, "MergeTree ORDER BY ()")
		check(chnative.Insert(ctx, d.admin, source, d.all()))
		d.exec("OPTIMIZE TABLE %s FINAL", source)
	}
	d.stored = true
	d.held = nil
}

func (d *dataset[T, C]) create(name, engine string) {
	d.exec("CREATE OR REPLACE TABLE %s (%s) ENGINE = %s", name, d.structure, engine)
}

// holds reports whether the sink has each of the rows so many times.
func (d *dataset[T, C]) holds(times int) bool {
	d.all()
	return d.sumOf(d.admin, "SELECT * FROM "+sink) == d.checksum*uint64(times)
}

func (d *dataset[T, C]) cell(work string, method compress.Method, l link) cell {
	return cell{work: work, table: d.name, rows: d.count, method: method, link: l}
}

// read measures sides that return the checksum of the source.
func (d *dataset[T, C]) read(c cell, all sides) {
	if d.wants(c.String()) {
		d.store()
		d.measure(c, all, trial{audit: d.auditRead, want: d.checksum})
	}
}

// readCounting measures sides that return a checksum only in the audit, and otherwise count the rows.
func (d *dataset[T, C]) readCounting(c cell, all sides) {
	if d.wants(c.String()) {
		d.store()
		d.measure(c, all, trial{audit: d.auditRead, want: uint64(d.count)})
	}
}

func (d *dataset[T, C]) auditRead(run func() uint64) bool {
	return run() == d.checksum
}

// write measures sides that fill the sink. Once that has been audited, it keeps nothing.
func (d *dataset[T, C]) write(c cell, all func() sides) {
	d.writeInto(discarding, c, all)
}

func (d *dataset[T, C]) writeInto(engine string, c cell, all func() sides) {
	if !d.wants(c.String()) {
		return
	}
	create := sync.OnceFunc(func() {
		d.create(sink, engine)
		// One side's merges would run in the next one's time.
		d.exec("SYSTEM STOP MERGES %s", sink)
	})
	d.measure(c, all(), trial{
		audit: func(run func() uint64) bool {
			d.create(sink, "Memory")
			run()
			return d.holds(c.rows / d.count)
		},
		reset: func() {
			create()
			if engine != discarding {
				d.exec("TRUNCATE TABLE %s SYNC", sink)
			}
		},
	})
}

// mergeTree is the engine of a table that really stores the rows.
func (t table[T, C]) mergeTree() string {
	return "MergeTree ORDER BY (" + t.sortingKey + ")"
}
