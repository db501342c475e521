// Nativefile exports a query to a file in the Native format, and imports it into a table.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
	"github.com/chnative/chnative/native"
)

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) (err error) {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	file, err := os.CreateTemp("", "*.native")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()

	w := native.NewWriter(file)
	for block, err := range client.Blocks(ctx, "SELECT number AS n, [toString(n)] AS digits FROM numbers(100000)") {
		if err != nil {
			return err
		}
		if err := w.WriteBlock(block); err != nil {
			return err
		}
	}

	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := client.Exec(ctx, "CREATE TABLE imported (n UInt64, digits Array(String)) ENGINE = MergeTree ORDER BY n"); err != nil {
		return err
	}
	if err := client.InsertBlocks(ctx, "imported", native.NewReader(file).Blocks()); err != nil {
		return err
	}
	rows, err := chnative.QueryOne[int](ctx, client, "SELECT count() FROM imported")
	fmt.Println("imported", rows, "rows")
	return err
}
