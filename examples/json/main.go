// Json stores documents from structs, maps and text, and reads them in each form.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

type order struct {
	Total float64  `json:"total"`
	Items []string `json:"items"`
}

// A row's document can have any of these Go types.
type row[Doc any] struct {
	ID  int
	Doc Doc
}

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	if err := client.Exec(ctx, "CREATE TABLE orders (id UInt32, doc JSON(total Decimal(9, 2))) ENGINE = MergeTree ORDER BY id"); err != nil {
		return err
	}
	err = chnative.Insert(ctx, client, "orders", []row[any]{
		{1, order{12.5, []string{"tea"}}},
		{2, map[string]any{"total": 3, "gift": map[string]any{"wrapped": true}}},
		{3, `{"total": 0.99, "items": ["gum"]}`},
	})
	if err != nil {
		return err
	}
	return errors.Join(show[order](ctx, client), show[map[string]any](ctx, client), show[string](ctx, client))
}

func show[Doc any](ctx context.Context, client *chnative.Client) error {
	rows, err := chnative.QueryAll[row[Doc]](ctx, client, "SELECT * FROM orders ORDER BY id")
	fmt.Println(rows)
	return err
}
