//go:build ignore

// Extras uses the other modules, and runs the program in its argument on a server from chtest.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/charrow"
	"github.com/chnative/chnative/chotel"
	"github.com/chnative/chnative/chtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	server := must(chtest.Start(ctx, chtest.Config{Private: true}))
	if output, err := exec.Command(os.Args[1], server.DSN).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, output)
	}
	config := must(chnative.ParseDSN(server.DSN))
	config.Tracer = must(chotel.NewTracer(chotel.Providers{}))
	records := must(charrow.NewReader(must(chnative.OpenConfig(ctx, config)).Blocks(ctx, "SELECT * FROM job")))
	if !records.Next() || records.RecordBatch().NumRows() != 2 {
		log.Fatal(errors.Join(errors.New("the job's rows are missing"), records.Err()))
	}
}
