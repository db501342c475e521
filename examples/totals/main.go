// Totals streams a grouped result, and gets its totals and its summary on the side.
package main

import (
	"context"
	"fmt"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

type group struct{ Remainder, Rows int }

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	groups := chnative.Query[group](ctx, client,
		"SELECT number % ? AS remainder, count() AS rows FROM numbers(1000) GROUP BY remainder WITH TOTALS ORDER BY remainder", 3,
		chnative.WithTotals(func(all group) { fmt.Println("in all:", all.Rows) }),
		chnative.WithSummary(func(s chnative.Summary) { fmt.Println("the server read", s.ReadBytes, "bytes") }))
	for g, err := range groups {
		if err != nil {
			return err
		}
		fmt.Printf("remainder %d: %d\n", g.Remainder, g.Rows)
	}
	return nil
}
