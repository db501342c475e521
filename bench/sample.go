//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	runtimemetrics "runtime/metrics"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A sample has times in nanoseconds, and the heap in bytes.
type sample struct {
	// These are for one row.
	cpu, serverCPU, wall, allocations float64
	// These are for one query, where a side times each.
	p50, p99 float64
	heap     float64
}

// timed measures work, which returns how many rows it has handled.
func (b *bench) timed(work func() int) sample {
	allocated := mallocs()
	serverCPU := cpuTimeOf(b.servers)
	cpu := cpuTime()
	start := time.Now()
	rows := float64(work())
	return sample{
		wall:        float64(time.Since(start)) / rows,
		cpu:         float64(cpuTime()-cpu) / rows,
		serverCPU:   float64(cpuTimeOf(b.servers)-serverCPU) / rows,
		allocations: float64(mallocs()-allocated) / rows,
	}
}

func medians(samples []sample) sample {
	median := func(of func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, of(s))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		cpu:         median(func(s sample) float64 { return s.cpu }),
		serverCPU:   median(func(s sample) float64 { return s.serverCPU }),
		wall:        median(func(s sample) float64 { return s.wall }),
		allocations: median(func(s sample) float64 { return s.allocations }),
		p50:         median(func(s sample) float64 { return s.p50 }),
		p99:         median(func(s sample) float64 { return s.p99 }),
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// The positions of some fields of a process's stat file, after the command's name: see proc(5).
const (
	statParent     = 1
	statUserTime   = 11
	statSystemTime = 12
	statTick       = 10 * time.Millisecond
)

// statOf returns nil if the process has ended.
func statOf(process int) []string {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process))
	if err != nil {
		return nil
	}
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// children returns the processes that this one has started. It finds none but on Linux.
func children() (ids []int) {
	for _, folder := range must(filepath.Glob("/proc/[0-9]*")) {
		id := must(strconv.Atoi(filepath.Base(folder)))
		if stat := statOf(id); stat != nil && stat[statParent] == strconv.Itoa(os.Getpid()) {
			ids = append(ids, id)
		}
	}
	return ids
}

func cpuTimeOf(processes []int) time.Duration {
	ticks := 0
	for _, id := range processes {
		stat := statOf(id)
		ticks += must(strconv.Atoi(stat[statUserTime])) + must(strconv.Atoi(stat[statSystemTime]))
	}
	return time.Duration(ticks) * statTick
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// peakHeap returns how far the heap rose during run, garbage included.
func peakHeap(run func()) float64 {
	heap := []runtimemetrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	read := func() uint64 {
		runtimemetrics.Read(heap)
		return heap[0].Value.Uint64()
	}
	runtime.GC()
	runtime.GC() // a sync.Pool is emptied by the second
	before := read()
	done := make(chan struct{})
	peak := make(chan uint64)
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

// A profile covers profileCPU of work, or what fits into profileLimit.
const (
	profileCPU   = 2 * time.Second
	profileLimit = 12 * time.Second
)

func writeProfile(c cell, run func()) {
	check(os.MkdirAll(*profileDir, 0o755))
	name := strings.NewReplacer("/", "_", " ", "-").Replace(c.String())
	file := must(os.Create(filepath.Join(*profileDir, name+".pprof")))
	runtime.GC()
	check(pprof.StartCPUProfile(file))
	start := time.Now()
	for cpu := cpuTime(); cpuTime()-cpu < profileCPU && time.Since(start) < profileLimit; {
		run()
	}
	pprof.StopCPUProfile()
	check(file.Close())
}
