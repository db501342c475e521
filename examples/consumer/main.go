// Consumer copies a replayable log into a table. It commits its offset only when
// the receipts say that all before it is stored, so it can be killed at any
// moment and loses nothing. What it had stored but not committed, it stores again.
//
// The log is a file of lines, where a real consumer would have a Kafka partition.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/examples/internal/demo"
)

type message struct {
	Offset int64
	Text   string
}

// The engine merges the rows that a replay has stored twice.
const createMessages = `CREATE TABLE IF NOT EXISTS messages (offset Int64, text String)
	ENGINE = ReplacingMergeTree ORDER BY offset SETTINGS non_replicated_deduplication_window = 1000`

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	dir, err := os.MkdirTemp("", "consumer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	log := filepath.Join(dir, "log")
	if err := os.WriteFile(log, []byte(strings.Repeat("a message\n", 50_000)), 0o600); err != nil {
		return err
	}
	if err := consume(ctx, dsn, log); err != nil {
		return err
	}
	offset, err := committed(log)
	fmt.Println("committed offset", offset)
	return err
}

// A poll is the messages of one read, on their way to the table.
type poll struct {
	receipt *chnative.Receipt
	// next is the offset to go on from, once they are stored.
	next int64
}

func consume(ctx context.Context, dsn, log string) error {
	client, err := chnative.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Exec(ctx, createMessages); err != nil {
		return err
	}
	messages, err := chnative.NewIngester[message](ctx, client, "messages", chnative.IngesterConfig{MaxDelay: 100 * time.Millisecond})
	if err != nil {
		return err
	}

	// Reading runs ahead of committing, so that many polls share a batch.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	polls := make(chan poll, 100)
	committing := make(chan error, 1)
	go func() {
		committing <- commitInOrder(ctx, log, polls)
		stop()
	}()
	err = submit(ctx, log, messages, polls)
	close(polls)
	return errors.Join(err, messages.Close(ctx), <-committing)
}

// submit reads the log from its committed offset to its end.
func submit(ctx context.Context, log string, messages *chnative.Ingester[message], polls chan<- poll) error {
	offset, err := committed(log)
	if err != nil {
		return err
	}
	file, err := os.Open(log)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	for {
		var read []message
		for len(read) < 100 && lines.Scan() {
			read = append(read, message{offset, lines.Text()})
			offset += int64(len(lines.Bytes())) + 1
		}
		if len(read) == 0 {
			return lines.Err()
		}
		receipt, err := messages.Submit(ctx, read...)
		if err != nil {
			return err
		}
		select {
		case polls <- poll{receipt, offset}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// commitInOrder stops at the first poll that was not stored, which the next run reads again.
func commitInOrder(ctx context.Context, log string, polls <-chan poll) error {
	for p := range polls {
		if err := p.receipt.Wait(ctx); err != nil {
			return err
		}
		if err := commit(log, p.next); err != nil {
			return err
		}
	}
	return nil
}

// commit renames a new file into place, so that a kill leaves the old offset or the new one.
func commit(log string, offset int64) error {
	if err := os.WriteFile(log+".new", strconv.AppendInt(nil, offset, 10), 0o600); err != nil {
		return err
	}
	return os.Rename(log+".new", log+".offset")
}

func committed(log string) (int64, error) {
	text, err := os.ReadFile(log + ".offset")
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(text), 10, 64)
}
