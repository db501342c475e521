// Parquet streams a query into a Parquet file, through Arrow.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/charrow"
	"github.com/chnative/chnative/examples/internal/demo"
)

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()

	records, err := charrow.NewReader(client.Blocks(ctx, "SELECT number AS n, toDate(n) AS day, [toString(n)] AS digits FROM numbers(50000)"))
	if err != nil {
		return err
	}
	defer records.Release()

	var file bytes.Buffer // or an *os.File
	w, err := pqarrow.NewFileWriter(records.Schema(), &file, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for records.Next() {
		if err := w.Write(records.RecordBatch()); err != nil {
			return err
		}
	}
	if err := errors.Join(records.Err(), w.Close()); err != nil {
		return err
	}

	// The server can read Parquet too.
	rows, err := chnative.QueryOne[int](ctx, client, "SELECT uniqExact(n, day, digits) FROM format(Parquet, {file:String})", sql.Named("file", file.Bytes()))
	fmt.Println("the file has", rows, "different rows")
	return err
}
