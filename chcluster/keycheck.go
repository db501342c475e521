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

const (
	sampleRows = 200
	// monthEdges counts the first and the last seconds of all the months that a DateTime reaches.
	monthEdges = 2 * 12 * (2106 - 1970)
)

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
// Random times would not show that a zone's rules differ by an hour, so the edges of months follow.
func (k *key) sample() *native.Block {
	rows := sampleRows
	if len(k.zones) > 0 {
		rows += monthEdges
	}
	random := rand.NewChaCha8([32]byte{})
	block := new(native.Block)
	for _, column := range k.columns {
		values := native.NewColumn(column.Type)
		for row := range rows {
			if zone := k.zones[column.Name]; zone != nil && row >= sampleRows {
				appendBytes(values, monthEdge(row-sampleRows, zone))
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

// monthEdge returns a DateTime: in turn the first second of a month, and the one before it.
func monthEdge(index int, zone *time.Location) []byte {
	edge := time.Date(1970, time.February+time.Month(index/2), 1, 0, 0, -(index % 2), 0, zone)
	return binary.LittleEndian.AppendUint32(nil, uint32(edge.Unix()))
}

func appendBytes(column native.Column, value []byte) {
	column.(interface{ Append([]byte) }).Append(value)
}
