//go:build unix

// Bench measures chnative beside clickhouse-go and ch-go, and prints one table.
// docs/performance.md describes the method.
//
//	go run ./bench [-run regexp] [-rounds n] [-scale x] [-chart file.svg] [-profile duration] [-pprof file]
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"regexp"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

var (
	only       = flag.String("run", "", "measure only the cells whose work/table/rows/compression/server matches this")
	rounds     = flag.Int("rounds", 5, "measurements for each median")
	scale      = flag.Float64("scale", 1, "multiply the large row counts by this")
	chart      = flag.String("chart", "", "draw the headline chart into this SVG file")
	profileFor = flag.Duration("profile", 0, "profile chnative for this much CPU time in each cell, and show who spends it")
	pprofFile  = flag.String("pprof", "", "write those profiles, merged, to this file")
	alone      = flag.Bool("alone", false, "leave out the peers")
	replay     = flag.String("replay", "", "act as the replaying server for this address (internal)")
)

var ctx = context.Background()

func main() {
	log.SetFlags(0)
	if flag.Parse(); *replay != "" {
		serveReplay(*replay)
		return
	}
	server := must(chtest.Start(ctx, chtest.Config{}))
	defer func() { check(server.Close()) }()
	b := &bench{config: *must(chnative.ParseDSN(server.DSN)), filter: regexp.MustCompile(*only)}
	b.admin = must(chnative.OpenConfig(ctx, &b.config))
	defer b.admin.Close()
	b.config.Database = "chnative_bench"
	b.exec("DROP DATABASE IF EXISTS chnative_bench")
	b.exec("CREATE DATABASE chnative_bench")
	defer b.exec("DROP DATABASE chnative_bench")

	printHeader()
	measureTable(b, logs)
	measureLogs(b)
	measureTable(b, numbers)
	measureTable(b, taggedLogs)
	measureTable(b, wide)
	measureTable(b, longStrings)
	measureTable(b, decimals)
	measureTable(b, sparse)
	measureTable(b, documents)
	newDataset(b, documentTexts, documentTexts.rows).measureInserts(methods[:2])
	measureTable(b, visits)
	if *pprofFile != "" {
		b.writeProfile(*pprofFile)
	}
	if *chart != "" {
		check(os.WriteFile(*chart, drawChart(b.results), 0o644))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
