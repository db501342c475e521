package chnative_test

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// A pairTable is a Querier with the columns a and b.
type pairTable struct {
	chnative.Querier
	rows []chnative.Record
}

func (*pairTable) Describe(context.Context, string, ...chnative.Option) (*chnative.Table, error) {
	t, err := native.ParseType("UInt8")
	return &chnative.Table{Columns: []chnative.Column{{Name: "a", Type: t}, {Name: "b", Type: t}}}, err
}

func (p *pairTable) InsertBlocks(_ context.Context, _ string, blocks iter.Seq2[*native.Block, error], _ ...chnative.Option) error {
	for row, err := range chnative.Decode[chnative.Record](blocks) {
		if err != nil {
			return err
		}
		p.rows = append(p.rows, row)
	}
	return nil
}

func TestARefusedSubmissionChoosesNoColumns(t *testing.T) {
	table := new(pairTable)
	in, err := chnative.NewIngester[chnative.Row](t.Context(), table, "t", chnative.IngesterConfig{})
	if err != nil {
		t.Fatal(err)
	}
	reversed := []string{"b", "a"}
	_, err = in.Submit(t.Context(), chnative.Row{Columns: reversed, Values: []any{0, 0}}, chnative.Row{Columns: reversed, Values: []any{0, 256}})
	if err == nil {
		t.Error("256 was accepted")
	}
	err = errors.Join(in.Add(t.Context(), chnative.Row{Values: []any{1, 2}}), in.Close(t.Context()))
	if want := []chnative.Record{{"a": uint8(1), "b": uint8(2)}}; err != nil || !reflect.DeepEqual(table.rows, want) {
		t.Errorf("stored %v with %v, want %v", table.rows, err, want)
	}
}
