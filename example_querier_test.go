package chnative_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// retrying repeats the inserts that are sure to have stored nothing. Its other
// methods are those of the Querier that it embeds.
type retrying struct {
	chnative.Querier
	attempts int
}

func (r retrying) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...chnative.Option) error {
	for attempt := 1; ; attempt++ {
		err := r.Querier.InsertBlocks(ctx, table, blocks, options...)
		if attempt == r.attempts || !chnative.SafeToRetry(err) {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * 10 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

// busyServer stands in for a client. It refuses some inserts, and prints the rest.
type busyServer struct {
	chnative.Querier
	refusals int
}

func (*busyServer) Describe(context.Context, string, ...chnative.Option) (*chnative.Table, error) {
	text, err := native.ParseType("String")
	return &chnative.Table{Columns: []chnative.Column{{Name: "user", Type: text}}}, err
}

func (s *busyServer) InsertBlocks(_ context.Context, table string, blocks iter.Seq2[*native.Block, error], _ ...chnative.Option) error {
	if s.refusals > 0 {
		s.refusals--
		fmt.Println("too many queries")
		return &chnative.ServerError{Code: proto.CodeTooManyQueries}
	}
	for user, err := range chnative.Decode[string](blocks) {
		if err != nil {
			return err
		}
		fmt.Println(table, "gets", user)
	}
	return nil
}

// A wrapper that overrides InsertBlocks sees the inserts of every generic function.
func ExampleQuerier_retrying() {
	q := retrying{Querier: &busyServer{refusals: 2}, attempts: 3}
	if err := chnative.Insert(context.Background(), q, "visits", []string{"ada"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// too many queries
	// too many queries
	// visits gets ada
}

func ExampleInsertColumns() {
	type Visits struct{ User []string }
	if err := chnative.InsertColumns(context.Background(), new(busyServer), "visits", Visits{[]string{"ada", "bo"}}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// visits gets ada
	// visits gets bo
}
