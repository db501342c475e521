//go:build unix

package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

// The sides of a cell.
const (
	ours = "chnative"
	// ourColumns does a cell's work with structs as ch-go must: by hand, through columns.
	ourColumns   = "chnative, by columns"
	chGo         = "ch-go"
	clickhouseGo = "clickhouse-go"
	// clickhouseGoByHand lists a struct's fields in Scan and Append, which is cheaper than ScanStruct and AppendStruct.
	clickhouseGoByHand = "clickhouse-go, by hand"
	// clickhouseGoQueued lets a Distributed table queue the rows, and then flushes it.
	clickhouseGoQueued = "clickhouse-go, queued"
	jsonOverHTTP       = "JSON over HTTP"
)

var (
	peers     = []string{chGo, clickhouseGo, clickhouseGoByHand, clickhouseGoQueued, jsonOverHTTP}
	sideNames = append([]string{ours, ourColumns}, peers...)
)

// A cell is one piece of work, which each side does in turn.
type cell struct {
	work, table string
	rows        int
	method      compress.Method
	link        link
	// withServer adds the servers' CPU to the report.
	withServer bool
}

func (c cell) String() string {
	return fmt.Sprintf("%s/%s/%d/%v/%s", c.work, c.table, c.rows, c.method, c.link.name)
}

// A side connects, and returns its way to do a cell's work. That returns a
// checksum of what it has read, or 0 if it writes.
type side func(config chnative.Config) (run func() uint64, done func())

type sides map[string]side

// A trial is how a cell's sides are held to the same work.
type trial struct {
	// audit calls run once, and reports whether it has read or stored the right rows.
	audit func(run func() uint64) bool
	// reset, if set, is called before each measurement, outside the timing.
	reset func()
	// want is what each timed run must return.
	want uint64
}

type result struct {
	cell
	sides map[string]sample
}

const (
	// minSample is how long short work is repeated for, so that it can be timed.
	minSample = 70 * time.Millisecond
	// minServerSample is the same for a server's CPU, which is counted in steps of 10 ms.
	minServerSample = 400 * time.Millisecond
	// Work that takes longRun is measured longRounds times at most.
	longRun    = 1500 * time.Millisecond
	longRounds = 3
)

// A runner is a side that is connected.
type runner struct {
	name    string
	run     func()
	took    time.Duration
	heap    float64
	samples []sample
}

// measure audits each side, and then runs them alternately.
func (b *bench) measure(c cell, all sides, t trial) {
	var runners []*runner
	for _, name := range sideNames {
		if all[name] != nil && (name == ours || !*alone) && !outdone(c, all, name) {
			runners = append(runners, b.audit(c, name, all[name], t))
		}
	}
	if t.reset != nil {
		t.reset()
	}
	count := *rounds
	if c.table == rides.name { // the manual quotes these
		count = 2*count + 1
	}
	for _, r := range runners {
		run, done := b.connect(c, all[r.name])
		defer done()
		r.run = func() {
			if got := run(); got != t.want {
				panic(fmt.Sprintf("%v: %s gave the checksum %d, and not %d", c, r.name, got, t.want))
			}
		}
		if r.took > longRun {
			count = min(count, longRounds)
		}
	}
	for range count {
		for _, r := range runners {
			if t.reset != nil {
				t.reset()
			}
			r.samples = append(r.samples, b.sample(c, r))
		}
	}
	if *profileDir != "" {
		writeProfile(c, runners[0].run)
	}
	outcome := result{c, map[string]sample{}}
	for _, r := range runners {
		s := medians(r.samples)
		s.heap = r.heap
		outcome.sides[r.name] = s
	}
	b.results = append(b.results, outcome)
	outcome.print()
}

// outdone leaves out ScanStruct and AppendStruct, which are slow to measure and
// never clickhouse-go's best, except on the two tables that show their cost.
func outdone(c cell, all sides, name string) bool {
	return name == clickhouseGo && all[clickhouseGoByHand] != nil && c.table != rides.name && c.table != logs.name
}

// audit checks a first, cold run of a side, on a connection of its own.
func (b *bench) audit(c cell, name string, s side, t trial) *runner {
	if c.link == replay {
		c.link = loopback
	}
	b.auditing = true
	defer func() { b.auditing = false }()
	r := &runner{name: name}
	right := t.audit(func() (sum uint64) {
		run, done := b.connect(c, s)
		defer done()
		r.heap = peakHeap(func() {
			start := time.Now()
			sum = run()
			r.took = time.Since(start)
		})
		return sum
	})
	if !right {
		panic(fmt.Sprintf("%v: %s has read or stored other rows", c, name))
	}
	return r
}

// connect opens a side with the cell's compression, over its link.
func (b *bench) connect(c cell, s side) (run func() uint64, done func()) {
	config := b.config
	config.Compression = c.method
	// clickhouse-go recommends this for speed, so every side gets it.
	config.Settings = chnative.Settings{"send_profile_events": "0"}
	if c.method == compress.ZSTD {
		config.CompressionLevel = 3 // the only one that the peers have
		config.Settings["network_compression_method"] = "ZSTD"
	}
	if c.link == loopback {
		return s(config)
	}
	r := startRelay(c.link, config.Hosts[0])
	config.Hosts = []string{r.address}
	run, disconnect := s(config)
	if c.link == replay {
		r.record(run)
	}
	return run, func() {
		disconnect()
		r.stop()
	}
}

func (b *bench) sample(c cell, r *runner) sample {
	least := minSample
	if c.withServer {
		least = minServerSample
	}
	// The other sides' garbage is collected, and this one's buffers are made again.
	runtime.GC()
	if r.took < 3*minSample || r.samples == nil && r.took < longRun {
		r.run()
	}
	b.latencies = nil
	runs := 0
	s := b.timed(func() int {
		for start := time.Now(); time.Since(start) < least; runs++ {
			r.run()
		}
		return runs * c.rows
	})
	if n := len(b.latencies); n > 0 {
		slices.Sort(b.latencies)
		s.p50 = float64(b.latencies[n/2])
		s.p99 = float64(b.latencies[n*99/100])
	}
	return s
}
