// Export writes the result of any query as CSV, whatever its types.
package main

import (
	"context"
	"encoding/csv"
	"io"
	"os"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()
	return export(ctx, client, os.Stdout, `
		SELECT number AS id, range(number) AS list, map('day', toDate('2024-03-05') + number) AS dates, nullIf(number, 1) AS maybe
		FROM numbers(3)`)
}

func export(ctx context.Context, q chnative.Querier, out io.Writer, query string) error {
	// The writer keeps its first error, and Error returns it.
	w := csv.NewWriter(out)
	header := chnative.WithColumns(func(columns []chnative.Column) {
		var names []string
		for _, column := range columns {
			names = append(names, column.Name)
		}
		_ = w.Write(names)
	})
	for row, err := range chnative.Query[chnative.Row](ctx, q, query, chnative.AsText(), header) {
		if err != nil {
			return err
		}
		record := make([]string, len(row.Values))
		for i, value := range row.Values {
			record[i], _ = value.(string) // NULL stays empty
		}
		if err := w.Write(record); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}
