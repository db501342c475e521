package chcluster

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

const sampleRows = 200

// compareWithServer has the server compute the key for sample rows. Hashes of some
// types have changed between versions, and its time zone data may not be ours.
func (k *key) compareWithServer(ctx context.Context, q chnative.Querier, text string) error {
	sample := k.sample()
	table := chnative.WithExternalTable("_sample", func(yield func(*native.Block, error) bool) { yield(sample, nil) })
	var theirs []uint64
	for block, err := range q.Blocks(ctx, "SELECT "+text+" FROM _sample", table) {
		if err != nil {
			return err
		}
		result := block.Fields[0]
		if err := checkKind(result.Column.Type(), integerKinds); err != nil {
			return err
		}
		theirs = append(theirs, columnNumber(result.Name, result.Column.Type()).asKey(block)...)
	}
	if !slices.Equal(k.values(sample), theirs) {
		return errors.New("this server computes it differently")
	}
	return nil
}

// sample returns rows for the key's columns: all bits clear, all bits set, and then random ones.
// Random times would not show that a zone's rules differ by an hour, so its edges follow.
func (k *key) sample() *native.Block {
	rows := sampleRows
	edges := map[string][]uint32{}
	for name, zone := range k.zones {
		edges[name] = edgesOf(zone)
		rows = max(rows, sampleRows+len(edges[name]))
	}
	random := rand.NewChaCha8([32]byte{})
	block := new(native.Block)
	for _, column := range k.columns {
		values := native.NewColumn(column.Type)
		for row := range rows {
			if times := edges[column.Name]; row >= sampleRows && row-sampleRows < len(times) {
				appendBytes(values, binary.LittleEndian.AppendUint32(nil, times[row-sampleRows]))
			} else {
				appendSample(values, row%sampleRows, random)
			}
		}
		block.Fields = append(block.Fields, native.Field{Name: column.Name, Column: values})
	}
	return block
}

func appendSample(column native.Column, row int, random *rand.ChaCha8) {
	if tuple, ok := column.(*native.TupleColumn); ok {
		for _, elem := range tuple.Elems {
			appendSample(elem, row, random)
		}
		return
	}
	t := column.Type().Base()
	value := make([]byte, t.Width)
	if t.Kind == native.KindString {
		value = make([]byte, row)
	}
	switch {
	case len(t.Enum) > 0:
		value = binary.LittleEndian.AppendUint16(nil, uint16(t.Enum[row%len(t.Enum)].Value))[:t.Width]
	case t.Kind == native.KindBool:
		value[0] = byte(row % 2)
	case row == 1:
		value = slices.Repeat([]byte{0xff}, len(value))
	case row > 1:
		_, _ = random.Read(value) // it cannot fail
	}
	appendBytes(column, value)
}

// edgesOf returns the seconds on both sides of each new month and each change of the clocks that a
// DateTime reaches. Where the clocks go back across midnight, the server stays in the new day.
func edgesOf(zone *time.Location) []uint32 {
	var edges []uint32
	add := func(t time.Time) { edges = append(edges, uint32(t.Unix()-1), uint32(t.Unix())) }
	for month := time.Date(1970, time.February, 1, 0, 0, 0, 0, zone); month.Year() < 2106; {
		add(month)
		middle := month.AddDate(0, 0, 14)
		next := time.Date(middle.Year(), middle.Month()+1, 1, 0, 0, 0, 0, zone)
		if _, change := month.ZoneBounds(); change.After(month) && change.Before(next) {
			add(change)
		}
		month = next
	}
	return edges
}

func appendBytes(column native.Column, value []byte) {
	column.(interface{ Append([]byte) }).Append(value)
}
