//go:build unix

package main

import (
	"fmt"
	"strings"
)

func (r result) print() {
	fmt.Printf("\n%v\n", r.cell)
	own := r.sides[ours]
	for _, name := range sideNames {
		s, measured := r.sides[name]
		if !measured {
			continue
		}
		cost := func(label string, theirs, ours float64) string {
			return fmt.Sprintf("  %s %9s %5.2fx", label, duration(theirs), theirs/ours)
		}
		line := cost("CPU", s.cpu, own.cpu) + cost("wall", s.wall, own.wall)
		line += fmt.Sprintf("  %7.2f allocations %4.0f MiB", s.allocations, s.heap/(1<<20))
		if r.withServer && own.serverCPU > 0 {
			line += cost("CPU with servers", s.cpu+s.serverCPU, own.cpu+own.serverCPU)
		}
		if s.p50 > 0 {
			line += cost("p50", s.p50, own.p50) + cost("p99", s.p99, own.p99)
		}
		fmt.Printf("  %-22s%s\n", name, line)
	}
}

// duration writes nanoseconds with three or four digits.
func duration(ns float64) string {
	switch {
	case ns >= 1e6:
		return fmt.Sprintf("%.2f ms", ns/1e6)
	case ns >= 1e4:
		return fmt.Sprintf("%.1f µs", ns/1e3)
	case ns >= 100:
		return fmt.Sprintf("%.0f ns", ns)
	}
	return fmt.Sprintf("%.1f ns", ns)
}

// losses names the peers whose wall time is over 10% below ours. Against ch-go,
// which has only columns, ours is the better of structs and columns.
func (r result) losses() (to []string) {
	for _, peer := range peers {
		theirs, measured := r.sides[peer]
		own := r.sides[ours].wall
		if byColumns, has := r.sides[ourColumns]; has && peer == chGo {
			own = min(own, byColumns.wall)
		}
		if measured && theirs.wall < 0.9*own {
			to = append(to, fmt.Sprintf("%s takes %.2f of our time", peer, theirs.wall/own))
		}
	}
	return to
}

func printLosses(results []result) {
	var contested int
	var lost []string
	for _, r := range results {
		if len(r.sides) > 1 {
			contested++
		}
		if to := r.losses(); to != nil {
			lost = append(lost, fmt.Sprintf("  %v: %s\n", r.cell, strings.Join(to, ", ")))
		}
	}
	if contested > 0 {
		fmt.Printf("\nA peer's wall time is over 10%% better in %d of %d cells.\n%s", len(lost), contested, strings.Join(lost, ""))
	}
}
