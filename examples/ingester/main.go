// Ingester takes log lines from several goroutines for a second, or until
// Ctrl-C, and then shuts down without losing any.
package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

type line struct {
	At     time.Time
	Worker int
	Text   string
}

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	if err := client.Exec(ctx, createLogs); err != nil {
		return err
	}
	logs, err := chnative.NewIngester[line](ctx, client, "logs", chnative.IngesterConfig{})
	if err != nil {
		return err
	}
	logs.OnUndelivered(func(lines []line, err error) {
		log.Printf("save these elsewhere: %v (%v)", lines, err)
	})

	working, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for ; working.Err() == nil; time.Sleep(time.Millisecond) {
				if err := logs.Add(working, line{time.Now(), worker, "served a request"}); err != nil {
					log.Println("not accepted:", err)
				}
			}
		})
	}
	workers.Wait()

	// Shutting down needs a context of its own, as Ctrl-C has cancelled ctx.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := logs.Close(closing); err != nil {
		return err
	}
	stored, err := chnative.QueryOne[int64](closing, client, "SELECT count() FROM logs")
	fmt.Println("lines lost:", logs.Stats().Accepted-stored, "of", logs.Stats().Accepted)
	return err
}

// The deduplication window lets the ingester repeat an insert whose reply was lost.
const createLogs = `CREATE TABLE logs (at DateTime64(6), worker UInt8, text String)
	ENGINE = MergeTree ORDER BY at SETTINGS non_replicated_deduplication_window = 1000`
