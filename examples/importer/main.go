// Importer loads a CSV file with semicolons and loosely written dates, and shows
// its progress. The server does the parsing, so any of its formats would do.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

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
	err = client.Exec(ctx, "CREATE TABLE sales (sold DateTime('UTC'), shop String, price Decimal(9, 2)) ENGINE = MergeTree ORDER BY sold")
	if err != nil {
		return err
	}
	path, err := writeSample()
	if err != nil {
		return err
	}
	defer os.Remove(path) //nolint:errcheck // it is only a sample

	// With best_effort, 05/03/2024 is in March. With best_effort_us, it is in May.
	settings := chnative.Settings{"format_csv_delimiter": ";", "date_time_input_format": "best_effort"}
	if err := importFile(ctx, client, "sales", path, settings); err != nil {
		return err
	}
	summary, err := chnative.QueryOne[string](ctx, client, "SELECT format('{} sales on {}', count(), toDate(min(sold))) FROM sales")
	fmt.Println(summary)
	return err
}

func importFile(ctx context.Context, client *chnative.Client, table, path string, settings chnative.Settings) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return client.Exec(ctx, "INSERT INTO "+chnative.QuoteIdentifier(table)+" FORMAT CSVWithNames",
		&meter{ReadSeeker: file, size: info.Size()}, settings)
}

// A meter prints how much of a file has been sent. It can still seek, so the
// driver knows the size, and streams the file without holding it.
type meter struct {
	io.ReadSeeker
	size, sent, shown int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.ReadSeeker.Read(p)
	m.sent += int64(n)
	if percent := m.sent * 100 / max(m.size, 1); percent/25 > m.shown/25 {
		m.shown = percent
		fmt.Printf("sent %d%%\n", percent)
	}
	return n, err
}

func writeSample() (path string, err error) {
	file, err := os.CreateTemp("", "sales-*.csv")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString("shop;price;sold\n" + strings.Repeat("\"North; by the river\";19.99;05/03/2024 10:00\n", 100_000))
	return file.Name(), errors.Join(err, file.Close())
}
