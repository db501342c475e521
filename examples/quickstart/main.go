// Quickstart inserts a million typed rows, streams them back, and runs an
// aggregate through database/sql. It uses the server in CLICKHOUSE_DSN, or starts one.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
	_ "github.com/chnative/chnative/sqldriver"
)

type visit struct {
	At      time.Time
	UserID  uint64
	Country string
	Seconds float64
}

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	err = client.Exec(ctx, `CREATE TABLE visits (
		at DateTime64(3), user_id UInt64, country LowCardinality(String), seconds Float64
	) ENGINE = MergeTree ORDER BY at`)
	if err != nil {
		return err
	}

	visits := make([]visit, 1_000_000)
	countries, first := []string{"BR", "DE", "IN", "JP"}, time.Now().Add(-time.Hour)
	for i := range visits {
		visits[i] = visit{first.Add(time.Duration(i) * time.Millisecond), uint64(i % 5000), countries[i%4], float64(i%600) / 10}
	}
	start := time.Now()
	if err := chnative.Insert(ctx, client, "visits", visits); err != nil {
		return err
	}
	report("inserted", len(visits), start)

	start, rows, seconds := time.Now(), 0, 0.0
	for v, err := range chnative.Query[visit](ctx, client, "SELECT * FROM visits") {
		if err != nil {
			return err
		}
		rows++
		seconds += v.Seconds
	}
	report("streamed", rows, start)
	fmt.Printf("they last %.0f seconds in all\n", seconds)
	return aggregate(ctx, dsn)
}

func aggregate(ctx context.Context, dsn string) error {
	db, err := sql.Open("clickhouse-native", dsn)
	if err != nil {
		return err
	}
	defer db.Close()

	rows, err := db.QueryContext(ctx, "SELECT country, count(), avg(seconds) FROM visits WHERE seconds > ? GROUP BY country ORDER BY country", 30)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var country string
		var count int
		var mean float64
		if err := rows.Scan(&country, &count, &mean); err != nil {
			return err
		}
		fmt.Printf("%s: %d long visits, of %.1f seconds on average\n", country, count, mean)
	}
	return rows.Err()
}

func report(verb string, rows int, start time.Time) {
	elapsed := time.Since(start)
	fmt.Printf("%s %d rows in %v: %.1f million rows per second\n", verb, rows, elapsed.Round(time.Millisecond), float64(rows)/elapsed.Seconds()/1e6)
}
