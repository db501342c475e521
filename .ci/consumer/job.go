//go:build ignore

// Job is a user's program: it inserts rows and reads them through both APIs, on the server in its argument.
package main

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"os"
	"slices"

	"github.com/chnative/chnative"
	_ "github.com/chnative/chnative/sqldriver"
)

type row struct {
	N    int
	Name string
}

func main() {
	ctx, rows := context.Background(), []row{{1, "one"}, {2, "two"}}
	client, openErr := chnative.Open(ctx, os.Args[1])
	db, err := sql.Open("clickhouse-native", os.Args[1])
	if err := errors.Join(openErr, err); err != nil {
		log.Fatal(err)
	}
	err = errors.Join(client.Exec(ctx, "CREATE TABLE job (n UInt8, name String) ENGINE = Memory"), chnative.Insert(ctx, client, "job", rows))
	got, queryErr := chnative.QueryAll[row](ctx, client, "SELECT * FROM job")
	var sum int
	if err := errors.Join(err, queryErr, db.QueryRow("SELECT sum(n) FROM job").Scan(&sum)); err != nil || sum != 3 || !slices.Equal(got, rows) {
		log.Fatal(got, sum, err)
	}
}
