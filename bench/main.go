//go:build unix

// Bench measures chnative beside clickhouse-go and ch-go, on a server of its own.
// docs/performance.md describes the method.
//
//	go run ./bench [-list] [-run regexp] [-rounds n] [-scale x] [-alone] [-profile folder] [-chart file.svg]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

var (
	only       = flag.String("run", "", "measure only the cells whose work/table/rows/compression/link matches this")
	list       = flag.Bool("list", false, "name the cells, and measure nothing")
	rounds     = flag.Int("rounds", 3, "measurements for each median; the rides get twice as many, and one more")
	scale      = flag.Float64("scale", 1, "multiply the large row counts by this")
	alone      = flag.Bool("alone", false, "leave out the peers")
	profileDir = flag.String("profile", "", "write a CPU profile of chnative in each cell to this folder")
	chart      = flag.String("chart", "", "draw the manual's chart into this SVG file")
)

var ctx = context.Background()

const database = "chnative_bench"

// A bench is a server, and what has been measured on it.
type bench struct {
	filter *regexp.Regexp
	config chnative.Config
	http   string
	admin  *chnative.Client
	// servers are the ids of the server processes, where those are known.
	servers []int
	results []result

	// auditing asks the sides that only count rows for a checksum instead.
	auditing bool
	// latencies gets the time of each query, from the sides that take those.
	latencies []time.Duration
}

func main() {
	if serveRelay(os.Args[1:]) {
		return
	}
	flag.Parse()
	b := &bench{filter: regexp.MustCompile(*only)}
	if !*list {
		defer b.start()()
	}

	measureTable(b, logs)
	measureTable(b, rides)
	measureTable(b, metrics)
	measureTable(b, visits)
	measureTable(b, taggedLogs)
	measureTable(b, numbers)
	measureTable(b, wide)
	measureTable(b, longStrings)
	measureTable(b, decimals)
	measureTable(b, sparse)
	measureTable(b, documents)
	newDataset(b, documentTexts, documentTexts.rows).measureInserts()
	measureUses(b, logs)
	measureUses(b, rides)
	measureUses(b, metrics)
	measureLinks(b, logs)
	measureLinks(b, metrics)
	measureServices(b)
	measureCluster(b)
	countTrips(b)

	printLosses(b.results)
	if *chart != "" {
		check(os.WriteFile(*chart, drawChart(b.results), 0o644))
	}
}

func (b *bench) start() (stop func()) {
	server := must(chtest.Start(ctx, chtest.Config{}))
	b.servers = children()
	b.http = server.HTTP
	b.config = *must(chnative.ParseDSN(server.DSN))
	check(server.Exec(ctx, "DROP DATABASE IF EXISTS "+database, "CREATE DATABASE "+database))
	b.config.Database = database
	b.admin = must(chnative.OpenConfig(ctx, &b.config))
	fmt.Printf("%s, %d processors. Times and allocations are for one row. A factor is a side's cost over chnative's.\n",
		runtime.Version(), runtime.NumCPU())
	return func() {
		b.exec("DROP DATABASE %s", database)
		b.admin.Close()
		check(server.Close())
	}
}

func (b *bench) exec(format string, args ...any) {
	check(b.admin.Exec(ctx, fmt.Sprintf(format, args...)))
}

// wants reports whether to measure the thing of that name.
func (b *bench) wants(name string) bool {
	matches := b.filter.MatchString(name)
	if matches && *list {
		fmt.Println(name)
	}
	return matches && !*list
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
