package native_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// rowsAsJSON returns the values of a block's only column.
func rowsAsJSON(t *testing.T, block *native.Block) (rows []string) {
	t.Helper()
	for value, err := range chnative.Decode[any](reader(written(t, block, newest), newest).Blocks()) {
		rows = append(rows, string(must(json.Marshal(must(value, err)))))
	}
	return rows
}

func TestAppendRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	long := example{typ: "Array(UInt16)", rows: 2, data: "u:40 u:80 " + strings.Repeat("0100", 40) + strings.Repeat("0200", 40)}
	for _, x := range slices.Concat(specExamples, moreExamples, []example{long}) {
		src := must(reader(x.bytes(), x.revision).ReadBlock())
		values, dst := rowsAsJSON(t, src), src.Header()
		var want []string
		for _, count := range []int{0, 3, 100} {
			rows := make([]uint32, count)
			for i := range rows {
				rows[i] = uint32(random.IntN(x.rows))
				want = append(want, values[rows[i]])
			}
			dst.AppendRows(src, rows)
		}
		if got := rowsAsJSON(t, dst); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", x.typ, got, want)
		}
		dst.Truncate(2)
		if got := rowsAsJSON(t, dst); !slices.Equal(got, want[:2]) {
			t.Errorf("%s: got %v after Truncate, want %v", x.typ, got, want[:2])
		}
	}
}

func TestMissingMarks(t *testing.T) {
	plain := must(native.NewBlock("a UInt8"))
	plain.Column("a").AppendZeros(2)
	marked := plain.Clone()
	marked.Fields[0].Missing = []byte{0, 1}

	block := plain.Header()
	block.AppendRows(plain, []uint32{0})
	block.AppendRows(marked, []uint32{0, 1, 1})
	block.AppendRows(plain, []uint32{1})
	if got := block.Fields[0].Missing; !bytes.Equal(got, []byte{0, 0, 1, 1, 0}) {
		t.Errorf("Missing is %v", got)
	}
	w := native.NewWriter(io.Discard)
	if err := w.WriteBlock(block); err == nil || !strings.Contains(err.Error(), "row 2 has no value") {
		t.Errorf("the error is %v", err)
	}
	block.Truncate(2)
	if err := w.WriteBlock(block); err != nil {
		t.Errorf("without a mark, the error is %v", err)
	}
}

func TestTruncateGivesBackWhatRowsAdded(t *testing.T) {
	const structure = "k LowCardinality(Nullable(String)), j JSON, d Dynamic"
	add := func(b *native.Block, name string) {
		b.Column("k").(*native.LowCardinalityColumn).Append([]byte(name))
		j := b.Column("j").(*native.JSONColumn)
		j.Paths = append(j.Paths, j.PathIndex([]byte(name)))
		j.Offsets = append(j.Offsets, uint64(len(j.Paths)))
		for _, c := range []*native.VariantColumn{j.Values, b.Column("d").(*native.VariantColumn)} {
			member := c.Member(must(native.ParseType("Tuple(" + name + " UInt8)")))
			c.Members[member].AppendZeros(1)
			c.Select(member)
		}
	}
	tried, clean := must(native.NewBlock(structure)), must(native.NewBlock(structure))
	for i := range 300 {
		kept := fmt.Sprintf("kept_under_a_long_name_%d", i%20)
		add(tried, fmt.Sprint("refused", i))
		add(tried, kept)
		tried.Truncate(i)
		add(tried, kept)
		add(clean, kept)
	}
	if tried.Size() != clean.Size() || !bytes.Equal(written(t, tried, 0), written(t, clean, 0)) {
		t.Errorf("the dropped rows left a trace: the size is %d, not %d", tried.Size(), clean.Size())
	}
	if members := tried.Column("d").(*native.VariantColumn).Members; len(members) != 20 {
		t.Errorf("the Dynamic has %d members", len(members))
	}
}

func TestCheck(t *testing.T) {
	array := func(f *native.Field) *native.ArrayColumn { return f.Column.(*native.ArrayColumn) }
	variant := func(f *native.Field) *native.VariantColumn { return f.Column.(*native.VariantColumn) }
	object := func(f *native.Field) *native.JSONColumn { return f.Column.(*native.JSONColumn) }
	column := func(typ string) native.Column { return native.NewColumn(must(native.ParseType(typ))) }
	var (
		flags    = example{typ: "Bool", rows: 2, data: "0100"}
		texts    = example{typ: "String", rows: 2, data: `"ab" "c"`}
		nullable = example{typ: "Nullable(UInt8)", rows: 1, data: "00 01"}
		keyed    = example{typ: "LowCardinality(String)", rows: 1, data: `u:1 u:0x600 u:2 00 "a" u:1 01`}
		lists    = example{typ: "Array(UInt16)", rows: 2, data: "u:1 u:1 0100"}
		pairs    = example{typ: "Tuple(UInt8, UInt8)", rows: 1, data: "01 02"}
		dynamic  = example{typ: "Dynamic", rows: 2, data: `u:3 01 "UInt8" 0000 0708`}
		objects  = example{typ: "JSON", rows: 1, data: `u:3 02 "a" "b" u:3 01 "UInt8" u:3 01 "UInt8" 00 07 00 08`}
	)
	for _, c := range []struct {
		example
		want  string
		spoil func(f *native.Field)
	}{
		{flags, "not made by NewColumn", func(f *native.Field) { f.Column = nil }},
		{flags, "not made by NewColumn", func(f *native.Field) { f.Column = (*native.FixedColumn)(nil) }},
		{flags, "not made by NewColumn", func(f *native.Field) { f.Column = &native.FixedColumn{Data: []byte{1}} }},
		{flags, "not made by NewColumn", func(f *native.Field) { f.Column = native.NewColumn(&native.Type{Kind: native.KindUInt8}) }},
		{flags, "neither 0 nor 1", func(f *native.Field) { f.Column.(*native.FixedColumn).Data[0] = 2 }},
		{flags, "1 marks for 2 rows", func(f *native.Field) { f.Missing = []byte{0} }},
		{flags, "neither 0 nor 1", func(f *native.Field) { f.Missing = []byte{0, 2} }},
		{texts, "string 0", func(f *native.Field) { f.Column.(*native.StringColumn).Ends[0] = 99 }},
		{texts, "string 0", func(f *native.Field) { f.Column.(*native.StringColumn).Ends[0] = -1 }},
		{texts, "string 1", func(f *native.Field) { f.Column.(*native.StringColumn).Data[3] = 0x81 }},
		{nullable, "neither 0 nor 1", func(f *native.Field) { f.Column.(*native.NullableColumn).Nulls[0] = 2 }},
		{keyed, "key 2 is outside", func(f *native.Field) { f.Column.(*native.LowCardinalityColumn).Keys[0] = 2 }},
		{lists, "offsets decrease", func(f *native.Field) { array(f).Offsets[0] = 5 }},
		{lists, "1 values where", func(f *native.Field) { array(f).Offsets[1] = 1<<64 - 1 }},
		{lists, "UInt8 is where one of UInt16", func(f *native.Field) { array(f).Values = column("UInt8") }},
		{lists, "not made by NewColumn", func(f *native.Field) { array(f).Values = nil }},
		{pairs, "0 values where 1", func(f *native.Field) { f.Column.(*native.TupleColumn).Elems[1].Truncate(0) }},
		{pairs, "0 inner columns", func(f *native.Field) { f.Column.(*native.TupleColumn).Elems = nil }},
		{dynamic, "tag 1 is outside", func(f *native.Field) { variant(f).Tags[0] = 1 }},
		{dynamic, "position 9", func(f *native.Field) { variant(f).Positions[1] = 9 }},
		{dynamic, "0 positions", func(f *native.Field) { variant(f).Positions = nil }},
		{dynamic, "repeated", func(f *native.Field) { variant(f).Members = append(variant(f).Members, column("UInt8")) }},
		{objects, "path 2 is outside", func(f *native.Field) { object(f).Paths[0] = 2 }},
		{objects, "out of order", func(f *native.Field) { slices.Reverse(object(f).Paths) }},
		{objects, "not made by NewColumn", func(f *native.Field) { object(f).Values = nil }},
	} {
		block := must(reader(c.bytes(), 0).ReadBlock()).Clone()
		if err := block.Check(); err != nil {
			t.Fatalf("%s: %v", c.typ, err)
		}
		c.spoil(&block.Fields[0])
		if err := block.Check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: the error is %v, want %q", c.typ, err, c.want)
		}
	}

	read := must(reader(keyed.bytes(), 0).ReadBlock())
	keys := &read.Column("c").(*native.LowCardinalityColumn).Keys
	*keys = append(*keys, 7)
	if read.Check() == nil {
		t.Error("a column that grew after it was read is still trusted")
	}
}
