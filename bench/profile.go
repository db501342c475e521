//go:build unix

package main

import (
	"bytes"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// An owner is who spends a part of the client's CPU.
type owner int

const (
	kernel owner = iota
	compression
	databaseSQL
	collector
	caller
	library
	owners
)

const ownerNames = "kernel / compression / database/sql / collector / caller / chnative"

// packageOwners maps the start of a function's name to its owner.
var packageOwners = map[string]owner{
	"syscall.": kernel, "internal/runtime/syscall": kernel, "runtime.futex": kernel, "runtime.madvise": kernel,
	"github.com/pierrec/lz4": compression, "github.com/klauspost/compress": compression, "github.com/go-faster/city": compression,
	"database/sql": databaseSQL, "main.": caller, "github.com/chnative/chnative": library,
	"runtime.gcBgMarkWorker": collector, "runtime.gcAssistAlloc": collector, "runtime.bgsweep": collector, "runtime.bgscavenge": collector,
}

// ownerOf charges a sample to the innermost function that has an owner, so
// copying and allocating go to whoever asked for them. What the scheduler does
// for nobody in particular counts against chnative.
func ownerOf(sample *profile.Sample) owner {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			for prefix, owner := range packageOwners {
				if strings.HasPrefix(line.Function.Name, prefix) {
					return owner
				}
			}
		}
	}
	return library
}

// shares profiles run, and returns each owner's fraction of the CPU.
func (b *bench) shares(run func()) (shares [owners]float64) {
	var raw bytes.Buffer
	runtime.GC()
	check(pprof.StartCPUProfile(&raw))
	for cpu, start := cpuTime(), time.Now(); cpuTime()-cpu < *profileFor && time.Since(start) < 2**profileFor; {
		run()
	}
	pprof.StopCPUProfile()
	p := must(profile.Parse(&raw))
	if *pprofFile != "" { // otherwise they would only swell the heap, and change when later cells collect garbage
		b.profiles = append(b.profiles, p)
	}
	var total float64
	for _, sample := range p.Sample {
		shares[ownerOf(sample)] += float64(sample.Value[0])
		total += float64(sample.Value[0])
	}
	for i := range shares {
		shares[i] /= total
	}
	return shares
}

func (b *bench) writeProfile(path string) {
	var raw bytes.Buffer
	check(must(profile.Merge(b.profiles)).Write(&raw))
	check(os.WriteFile(path, raw.Bytes(), 0o644))
}
