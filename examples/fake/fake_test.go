// Package fake shows a unit test that needs no server: the code under test takes
// a chnative.Querier, and the test gives it a table in memory.
package fake

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

type Score struct {
	User   string
	Points int
}

// doubleScores is the code under test.
func doubleScores(ctx context.Context, q chnative.Querier) error {
	scores, err := chnative.QueryAll[Score](ctx, q, "SELECT user, points FROM scores")
	if err != nil {
		return err
	}
	for i := range scores {
		scores[i].Points *= 2
	}
	return chnative.Insert(ctx, q, "doubled", scores)
}

// A fake answers each query with the same rows, and keeps what is inserted. Values
// pass through the real conversions, so it refuses what the real table would.
type fake[T any] struct {
	structure        string
	result, inserted []T
}

func (f *fake[T]) Describe(context.Context, string, ...chnative.Option) (*chnative.Table, error) {
	schema, err := native.NewBlock(f.structure)
	if err != nil {
		return nil, err
	}
	table := new(chnative.Table)
	for _, field := range schema.Fields {
		table.Columns = append(table.Columns, chnative.Column{Name: field.Name, Type: field.Column.Type()})
	}
	return table, nil
}

func (f *fake[T]) Blocks(context.Context, string, ...any) iter.Seq2[*native.Block, error] {
	schema, err := native.NewBlock(f.structure)
	if err != nil {
		return func(yield func(*native.Block, error) bool) { yield(nil, err) }
	}
	return chnative.Encode(schema, func(yield func(T, error) bool) {
		for _, row := range f.result {
			if !yield(row, nil) {
				return
			}
		}
	})
}

func (f *fake[T]) InsertBlocks(_ context.Context, _ string, blocks iter.Seq2[*native.Block, error], _ ...chnative.Option) error {
	for row, err := range chnative.Decode[T](blocks) {
		if err != nil {
			return err
		}
		f.inserted = append(f.inserted, row)
	}
	return nil
}

func (*fake[T]) Exec(context.Context, string, ...any) error { return errors.ErrUnsupported }

func TestDoubleScores(t *testing.T) {
	q := &fake[Score]{structure: "user String, points UInt8", result: []Score{{"ada", 3}, {"bo", 100}}}
	if err := doubleScores(t.Context(), q); err != nil {
		t.Fatal(err)
	}
	if want := []Score{{"ada", 6}, {"bo", 200}}; !slices.Equal(q.inserted, want) {
		t.Errorf("inserted %v, want %v", q.inserted, want)
	}
}

func TestAScoreThatOverflows(t *testing.T) {
	q := &fake[Score]{structure: "user String, points UInt8", result: []Score{{"ada", 200}}}
	err := doubleScores(t.Context(), q)
	if _, ok := errors.AsType[*chnative.ConversionError](err); !ok || q.inserted != nil {
		t.Errorf("got %v, and inserted %v", err, q.inserted)
	}
}
