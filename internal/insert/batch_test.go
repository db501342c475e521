package insert

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// An alteredTable is a Destination that is remembered as it was before an ALTER.
type alteredTable struct {
	before, after string
	options       rowcodec.Options
	// sent has the names and values of each row.
	sent []string
}

func (a *alteredTable) Describe(_ context.Context, maxAge time.Duration) (*Description, error) {
	structure := a.after
	if maxAge > 0 {
		structure = a.before
	}
	header, err := native.NewBlock(structure)
	if err != nil {
		return nil, err
	}
	var columns []Column
	for _, f := range header.Fields {
		columns = append(columns, Column{Name: f.Name, Type: f.Column.Type()})
	}
	d := NewDescription(Table{Layout: NewLayout(columns)}, a.options)
	d.Remembered = maxAge > 0
	return d, nil
}

func (a *alteredTable) InsertBlocks(ctx context.Context, blocks iter.Seq2[*native.Block, error], expect *Expect) error {
	current, err := a.Describe(ctx, 0)
	if err != nil {
		return err
	}
	for block, err := range blocks {
		if err != nil {
			return err
		}
		if expect.Description != nil && !expect.OneTrip && !expect.stillHolds(current.header(schema.Names(block)), current.Layout) {
			return ErrStale
		}
		rows, err := rowcodec.NewDecoder[rowcodec.Row](rowcodec.Options{}).Append(nil, block, block.Rows())
		if err != nil {
			return err
		}
		for _, row := range rows {
			a.sent = append(a.sent, fmt.Sprint(row.Columns, row.Values))
		}
	}
	return nil
}

// sendAccepted offers rows to a batch, and sends those that it takes.
func sendAccepted[T any](t *testing.T, table *alteredTable, rows ...T) (string, error) {
	t.Helper()
	batch, err := NewBatch[T](t.Context(), table)
	if err != nil {
		t.Fatal(err)
	}
	for i := range rows {
		_ = batch.Add(&rows[i]) // what was refused shows in what is sent
	}
	err = batch.Send(t.Context())
	return strings.Join(table.sent, "; "), err
}

func TestABatchKeepsItsColumnsWhenItFollowsTheTable(t *testing.T) {
	type wide struct{ A, B int }
	added := &alteredTable{before: "a Int8", after: "a Int8, b Int8", options: rowcodec.Options{IgnoreUnknownColumns: true}}
	got, err := sendAccepted(t, added, wide{1, 2}, wide{300, 0}, wide{3, 4})
	if want := "[a] [1]; [a] [3]"; got != want || err != nil {
		t.Errorf("structs: sent %s with %v, want %s", got, err, want)
	}

	widened := &alteredTable{before: "a Int8, b Int8", after: "a Int16, b Int16"}
	got, err = sendAccepted(t, widened, rowcodec.Row{Columns: []string{"b", "a"}, Values: []any{1, 2}}, rowcodec.Row{Values: []any{300, 4}})
	if want := "[b a] [1 2]; [b a] [300 4]"; got != want || err != nil {
		t.Errorf("Rows: sent %s with %v, want %s", got, err, want)
	}

	extended := &alteredTable{before: "a Int8", after: "a Int8, b Int8"}
	got, err = sendAccepted(t, extended, native.Record{"a": 1}, native.Record{"a": 2, "b": 3})
	if want := "[a b] [1 0]; [a b] [2 3]"; got != want || err != nil {
		t.Errorf("Records: sent %s with %v, want %s", got, err, want)
	}
}

func TestABatchByPositionChecksTheOrder(t *testing.T) {
	for _, ignore := range []bool{false, true} {
		moved := &alteredTable{before: "a Int8, b Int8", after: "b Int8, a Int8", options: rowcodec.Options{IgnoreUnknownColumns: ignore}}
		if got, err := sendAccepted(t, moved, rowcodec.Row{Values: []any{1, 2}}); !errors.Is(err, errColumnsChanged) {
			t.Errorf("IgnoreUnknownColumns %v: sent %s with %v", ignore, got, err)
		}
	}
}
