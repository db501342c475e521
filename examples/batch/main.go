// Batch gathers typed rows, and goes on past one that does not fit its column.
package main

import (
	"context"
	"fmt"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

type reading struct {
	Sensor  string
	Percent int
}

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	err = client.Exec(ctx, "CREATE TABLE readings (sensor String, percent UInt8, at DateTime DEFAULT now()) ENGINE = MergeTree ORDER BY at")
	if err != nil {
		return err
	}
	batch, err := chnative.NewBatch[reading](ctx, client, "readings")
	if err != nil {
		return err
	}
	for _, r := range []reading{{"north", 40}, {"east", 300}, {"south", 55}} {
		if err := batch.Append(r); err != nil {
			fmt.Println("skipped:", err)
		}
	}
	if err := batch.Send(ctx); err != nil {
		return err
	}

	stored, err := chnative.QueryAll[reading](ctx, client, "SELECT sensor, percent FROM readings ORDER BY sensor")
	fmt.Println("stored:", stored)
	return err
}
