//go:build unix

package main

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/metrics"
	"slices"
	"syscall"
	"time"

	"github.com/google/pprof/profile"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

const (
	ours         = "chnative"
	chGo         = "ch-go"
	clickhouseGo = "clickhouse-go"
	// floor is the same transfer with little or nothing done to it, or another way to do it with chnative.
	floor = "reference"
)

var sideNames = []string{ours, chGo, clickhouseGo, floor}

type bench struct {
	config   chnative.Config
	admin    *chnative.Client
	filter   *regexp.Regexp
	results  []result
	profiles []*profile.Profile
	// auditing asks the sides that only count rows for a checksum instead.
	auditing bool
}

func (b *bench) exec(format string, args ...any) {
	check(b.admin.Exec(ctx, fmt.Sprintf(format, args...)))
}

// A cell is one piece of work, which each side does in turn.
type cell struct {
	work, table string
	rows        int
	method      compress.Method
	replayed    bool
	// counts says that the timed runs only count rows, so one more run is audited.
	counts bool
}

func (c cell) server() string {
	if c.replayed {
		return "replay"
	}
	return "live"
}

func (c cell) String() string {
	return fmt.Sprintf("%s/%s/%d/%v/%s", c.work, c.table, c.rows, c.method, c.server())
}

// A side connects, and returns its way to do a cell's work. That returns a checksum of what it saw.
type side func(config chnative.Config) (run func() uint64, done func())

// A sample is the cost of one row, except for heap.
type sample struct{ cpu, wall, allocations, heap float64 }

type result struct {
	cell
	sides  map[string]sample
	shares [owners]float64 // of chnative's CPU
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// peakHeap returns how far the heap rose during run, garbage included.
func peakHeap(run func()) float64 {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	read := func() uint64 { metrics.Read(heap); return heap[0].Value.Uint64() }
	runtime.GC()
	runtime.GC()
	before, done, peak := read(), make(chan struct{}), make(chan uint64)
	go func() {
		highest := before
		for ticker := time.Tick(time.Millisecond); ; {
			select {
			case <-ticker:
				highest = max(highest, read())
			case <-done:
				peak <- max(highest, read())
				return
			}
		}
	}()
	run()
	close(done)
	return float64(<-peak - before)
}

// minSample is how long short work is repeated for, so that it can be timed.
const minSample = 150 * time.Millisecond

// measure runs the sides alternately. verify checks each side's first run, and
// every later run must give that run's checksum.
func (b *bench) measure(c cell, sides map[string]side, verify func(name string, run func() uint64) uint64) {
	took := map[string]time.Duration{}
	runs, sums, heaps, samples := map[string]func() uint64{}, map[string]uint64{}, map[string]float64{}, map[string][]sample{}
	for _, name := range sideNames {
		if sides[name] == nil || *alone && name != ours {
			continue
		}
		config, startReplay := b.config, func(func() uint64) {}
		config.Compression = c.method
		if c.method == compress.ZSTD {
			config.CompressionLevel = 3 // the only one that the peers have
			config.Settings = chnative.Settings{"network_compression_method": "ZSTD"}
		}
		if c.replayed {
			r := startReplayer(config.Hosts[0])
			defer r.stop()
			config.Hosts, startReplay = []string{r.address}, r.record
		}
		run, done := sides[name](config)
		defer done()
		runs[name] = run
		sums[name] = verify(name, func() (sum uint64) {
			heaps[name] = peakHeap(func() { sum = run() })
			return sum
		})
		startReplay(run)
		run()
		took[name] = time.Duration(timed(1, func() { run() }).wall)
	}
	for range *rounds {
		for _, name := range sideNames {
			if run := runs[name]; run != nil {
				// The other sides' garbage is collected, and this one's buffers are made again.
				runtime.GC()
				if took[name] < 3*minSample {
					run()
				}
				repeats := int(1 + minSample/took[name])
				samples[name] = append(samples[name], timed(c.rows*repeats, func() {
					for range repeats {
						if sum := run(); sum != sums[name] {
							panic(fmt.Sprintf("%v: %s gave checksum %d, and then %d", c, name, sums[name], sum))
						}
					}
				}))
			}
		}
	}
	r := result{cell: c, sides: map[string]sample{}}
	if *profileFor > 0 {
		r.shares = b.shares(func() { runs[ours]() })
	}
	for name, run := range runs {
		if b.auditing = c.counts; b.auditing {
			verify(name, run)
		}
	}
	b.auditing = false
	for name, all := range samples {
		median := func(of func(sample) float64) float64 {
			slices.SortFunc(all, func(a, b sample) int { return cmp.Compare(of(a), of(b)) })
			return of(all[len(all)/2])
		}
		r.sides[name] = sample{
			median(func(s sample) float64 { return s.cpu }), median(func(s sample) float64 { return s.wall }),
			median(func(s sample) float64 { return s.allocations }), heaps[name],
		}
	}
	b.results = append(b.results, r)
	r.print()
}

func timed(rows int, run func()) (s sample) {
	allocated, cpu, start := mallocs(), cpuTime(), time.Now()
	run()
	s.wall, s.cpu = float64(time.Since(start))/float64(rows), float64(cpuTime()-cpu)/float64(rows)
	s.allocations = float64(mallocs()-allocated) / float64(rows)
	return s
}
