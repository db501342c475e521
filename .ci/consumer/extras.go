//go:build ignore

// Extras uses the other modules, and runs the job and chstruct, which are its arguments, on a server from chtest.
package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"os/exec"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/charrow"
	"github.com/chnative/chnative/chcluster"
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
	chstruct := exec.Command(os.Args[2], "-query", "SELECT * FROM job")
	chstruct.Env = append(os.Environ(), "CLICKHOUSE_DSN="+server.DSN)
	if output, err := chstruct.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("Name string")) {
		log.Fatalf("%v: %s", err, output)
	}
	config := must(chnative.ParseDSN(server.DSN))
	config.Tracer = must(chotel.NewTracer(chotel.Providers{}))
	cluster := must(chcluster.OpenConfig(ctx, &chcluster.Config{Config: *config}))
	records := must(charrow.NewReader(cluster.Blocks(ctx, "SELECT * FROM job")))
	if !records.Next() || records.RecordBatch().NumRows() != 2 {
		log.Fatal(errors.Join(errors.New("the job's rows are missing"), records.Err()))
	}
}
