package rowcodec

import (
	"bytes"
	"slices"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// The blocks of Records have only the columns that their rows set, and each of
// those has Missing marks. No other block has any.

// fillMissing gives f a number of rows and a mark for each. The values that it adds are missing.
func fillMissing(f *native.Field, rows int) {
	marked, set := len(f.Missing), f.Column.Len()
	if f.Missing == nil {
		f.Missing = []byte{}
	}
	f.Missing = wire.Extend(f.Missing, rows-marked)
	clear(f.Missing[marked:set])
	for row := set; row < rows; row++ {
		f.Missing[row] = 1
	}
	convert.AppendDefaults(f.Column, rows-set)
}

func anySet(f native.Field) bool { return bytes.IndexByte(f.Missing, 0) >= 0 }

func anyMissing(f native.Field) bool { return bytes.IndexByte(f.Missing, 1) >= 0 }

// zeroHolds reports whether the zero of t has a value of some kind in it.
func zeroHolds(t *native.Type, kind native.Kind) bool {
	if t.Kind == native.KindTuple || t.Kind == native.KindLowCardinality {
		return slices.ContainsFunc(t.Elems, func(elem *native.Type) bool { return zeroHolds(elem, kind) })
	}
	return t.Kind == kind
}

// lacksZero reports whether only the server can make the zero of t.
func lacksZero(t *native.Type) bool { return zeroHolds(t, native.KindAggregateFunction) }

// hasTwoZeros reports whether the server fills a column of t that an INSERT leaves
// out with another value than one that a row leaves out: 1900-01-01 for 1970-01-01.
func hasTwoZeros(t *native.Type) bool { return zeroHolds(t, native.KindDate32) }

// setColumns returns the columns of b that some row sets. Only those need be filled.
func setColumns(b *native.Block, rows int) *native.Block {
	set := new(native.Block)
	schema.CopyContext(set, b)
	for _, f := range b.Fields {
		if anySet(f) {
			set.Fields = append(set.Fields, f)
		}
	}
	if len(set.Fields) == 0 { // a block needs a column to have rows
		first := slices.IndexFunc(b.Fields, func(f native.Field) bool { return !lacksZero(f.Column.Type()) })
		f := &b.Fields[max(first, 0)]
		fillMissing(f, rows)
		set.Fields = append(set.Fields, *f)
	}
	return set
}

// Trim returns the blocks of one insert, each with the columns that any of their
// rows sets, and with marks only where some row does not. They share the originals' memory.
func Trim(blocks ...*native.Block) []*native.Block {
	if len(blocks) == 0 || len(blocks[0].Fields) == 0 || blocks[0].Fields[0].Missing == nil {
		return blocks
	}
	var columns []native.Field
	positions := map[string]int{}
	for _, b := range blocks {
		for _, f := range b.Fields {
			if _, known := positions[f.Name]; !known && anySet(f) {
				positions[f.Name] = len(columns)
				columns = append(columns, f)
			}
		}
	}
	if len(columns) == 0 {
		columns = blocks[0].Fields[:1]
	}
	trimmed := make([]*native.Block, len(blocks))
	for n, b := range blocks {
		trimmed[n] = withColumns(b, columns)
	}
	for i := range columns {
		if !slices.ContainsFunc(trimmed, func(b *native.Block) bool { return anyMissing(b.Fields[i]) }) {
			for _, b := range trimmed {
				b.Fields[i].Missing = nil
			}
		}
	}
	return trimmed
}

// withColumns returns a block with b's columns of these names. Those that b lacks are missing in every row.
func withColumns(b *native.Block, columns []native.Field) *native.Block {
	out := &native.Block{Fields: make([]native.Field, len(columns))}
	schema.CopyContext(out, b)
	positions := positionsOf(schema.Names(b))
	for i, f := range columns {
		if position, ok := positions[f.Name]; ok {
			out.Fields[i] = b.Fields[position]
			continue
		}
		out.Fields[i] = native.Field{Name: f.Name, Column: native.NewColumn(f.Column.Type())}
		fillMissing(&out.Fields[i], b.Rows())
	}
	return out
}
