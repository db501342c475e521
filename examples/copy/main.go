// Copy streams a table from one server to another, as columns, with a progress bar.
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

func main() {
	demo.Run(func(ctx context.Context, from string) error {
		return demo.WithDatabase(ctx, func(to string) error { return run(ctx, from, to) })
	})
}

func run(ctx context.Context, from, to string) error {
	source, err := chnative.Open(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := chnative.Open(ctx, to)
	if err != nil {
		return err
	}
	defer target.Close()

	const create = "CREATE TABLE words (id UInt64, word String) ENGINE = MergeTree ORDER BY id"
	err = errors.Join(source.Exec(ctx, create), target.Exec(ctx, create),
		source.Exec(ctx, "INSERT INTO words SELECT number, hex(cityHash64(number)) FROM numbers(3000000)"))
	if err != nil {
		return err
	}

	if err := target.InsertBlocks(ctx, "words", source.Blocks(ctx, "SELECT * FROM words", chnative.WithProgress(drawBar))); err != nil {
		return err
	}
	copied, err := chnative.QueryOne[int](ctx, target, "SELECT count() FROM words")
	fmt.Printf("\ncopied %d rows\n", copied)
	return err
}

func drawBar(p chnative.Progress) {
	const width = 40
	done := min(width*p.ReadRows/max(p.TotalRows, 1), width)
	fmt.Printf("\r[%-*s] %d of %d rows", width, strings.Repeat("=", int(done)), p.ReadRows, p.TotalRows)
}
