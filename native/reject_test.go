package native_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

const hugeCount = "v:0xffffffffffffffff"

// malformed are columns that must be refused, with want in the error.
var malformed = []example{
	{typ: "Frobnicator", want: "unknown type"},
	{typ: "Nullable(Nullable(UInt8))", want: "cannot hold"},
	{typ: "Array(UInt8)", rows: 2, data: "u:2 u:1", want: "offsets decrease"},
	{typ: "String", rows: 2, data: "u:2 u:1", revision: 54492, want: "offsets decrease"},
	{typ: "String", rows: 1, data: "ffffffffffffffffff7f", want: "overflows"},

	{typ: "UInt8", kinds: "02", revision: newest, want: "custom serialization flag"},
	{typ: "UInt8", kinds: "01 06", revision: newest, want: "unknown serialization kind"},
	{typ: "UInt8", kinds: "01 05 02 00 01", revision: newest, want: "at least 3"},
	{typ: "UInt8", kinds: "01 05 03 01 03 02", revision: newest, want: "start with DEFAULT"},
	{typ: "UInt8", kinds: "01 05 03 00 03 01", revision: newest, want: "out of order"},
	{typ: "UInt8", kinds: "01 05 03 00 02 03", revision: newest, want: "out of order"},
	{typ: "UInt8", kinds: "01 05 03 00 01 01", revision: newest, want: "repeated"},
	{typ: "UInt8", kinds: "01 05 03 00 01 04", revision: newest, want: "serialization kind is 4"},
	{typ: "UInt8", kinds: "01 05 05", revision: newest, want: "kind stack is 5"},
	{typ: "Tuple(UInt8)", kinds: "01 00 02", revision: newest, want: "cannot be detached"},
	{typ: "UInt8", kinds: "01 02", revision: 54477, want: "detached serialization does not exist"},
	{typ: "UInt8", kinds: "01 04", revision: 54481, want: "replicated serialization does not exist"},
	{typ: "Nullable(UInt8)", kinds: "01 01", revision: 54482, want: "sparse serialization does not exist"},
	{typ: "UInt8", rows: 2, kinds: "01 01", data: lastGap + "1", revision: newest, want: "do not add up"},
	{typ: "UInt8", rows: 2, kinds: "01 01", data: "02", revision: newest, want: "do not add up"},
	{typ: "UInt8", rows: 1, kinds: "01 04", data: "02 01", revision: newest, want: "has 2 rows"},
	{typ: "UInt8", rows: 1, kinds: "01 04", data: "01 03", revision: newest, want: "indexes of 3 bytes"},
	{typ: "UInt8", rows: 1, kinds: "01 04", data: "01 01 01 01 07", revision: newest, want: "index 1 is outside"},
	{typ: "UInt8", rows: 1, kinds: "01 02", data: detached("0102"), revision: newest, want: "left over"},

	{typ: "LowCardinality(String)", rows: 1, data: "u:2", want: "version 2"},
	{typ: "LowCardinality(String)", rows: 1, data: "u:1 u:0x700", want: "global dictionary"},
	{typ: "LowCardinality(String)", rows: 1, data: "u:1 u:0x604", want: "flags"},
	{typ: "LowCardinality(String)", rows: 1, data: "u:1 u:0x600 u:1 00 u:2", want: "2 keys for 1 rows"},
	{typ: "LowCardinality(String)", rows: 1, data: "u:1 u:0x600 u:1 00 u:1 01", want: "outside its dictionary"},
	{typ: "LowCardinality(String)", rows: 1, data: "u:1 u:0x603 u:1 00 u:1 u:0x100000000", want: "outside its dictionary"},

	{typ: "Variant(UInt8)", rows: 1, data: "u:2", want: "mode 2"},
	{typ: "Variant(UInt8)", rows: 1, data: "u:0 01", want: "discriminator 1"},
	{typ: "Variant(UInt8)", rows: 1, data: "u:1 02 01 00", want: "discriminator group"},
	{typ: "Variant(UInt8)", rows: 1, data: "u:1 01 02", want: "format 2"},
	{typ: "Dynamic", rows: 1, data: "u:4", want: "version 4"},
	{typ: "Dynamic", rows: 1, data: "u:0", want: "version 0"},
	{typ: "Dynamic", rows: 1, data: "u:2 v:255", want: "more than 254"},
	{typ: "Dynamic", rows: 1, data: `u:3 02 "UInt8" "UInt8"`, want: "twice"},
	{typ: "Dynamic", rows: 1, data: `u:3 01 "Nothing"`, want: "cannot hold Nothing"},
	{typ: "Dynamic", rows: 1, data: "u:3 " + hugeCount, want: "unexpected EOF"},
	{typ: "Dynamic", rows: 1, data: "u:3 v:100000000", want: "unexpected EOF"},
	{typ: "Dynamic", rows: 3, data: "u:3 00 0000", want: "unexpected EOF"},
	{typ: "Dynamic", rows: 1, data: "u:2 00 u:0 00 03010709", want: "left over"},
	{typ: "Dynamic", rows: 1, data: "u:2 00 u:0 00 0121", want: "tag 0x21"},
	{typ: "JSON", rows: 1, data: "u:4", want: "version 4"},
	{typ: "JSON", rows: 1, data: `u:3 02 "a" "a"`, want: `"a" is repeated`},
	{typ: "JSON(a UInt8)", rows: 1, data: `u:2 01 "a"`, want: `"a" is repeated`},
	{typ: "JSON", rows: 1, data: `u:2 00 u:2 "a" "a" 020107 020107`, want: `"a" is repeated`},
	{typ: "JSON", rows: 1, data: "u:3 " + hugeCount, want: "unexpected EOF"},
	{typ: "JSON(a UInt8)", rows: 2, data: "u:3 00 07", want: "unexpected EOF"},
	{typ: "AggregateFunction(1, uniq, UInt8)", rows: 1, data: "03", want: "flags 0x03"},
	{typ: "AggregateFunction(1, uniq, UInt8)", rows: 1, data: "04", want: "flags 0x04"},
	{typ: "AggregateFunction(2, uniq, UInt8)", rows: 1, want: "CAST(x AS String)"},
	{typ: "AggregateFunction(topK('3'::Decimal32(0)), UInt64)", rows: 1, want: "topK"},

	// Small inputs that claim to be huge.
	{typ: "UInt64", rows: 200_000_000, want: "unexpected EOF"},
	{typ: "String", rows: 1, data: "v:2000000000", want: "unexpected EOF"},
	{typ: "String", rows: 1, data: hugeCount, want: "MaxBlockSize"},
	{typ: "Array(UInt64)", rows: 1, data: "u:0xffffffffffffffff", want: "MaxBlockSize"},
	{typ: "Array(Tuple())", rows: 1, data: "u:2000000000", want: "unexpected EOF"},
	{typ: "QBit(Float64, 100000000)", rows: 1, want: "unexpected EOF"},
	{typ: "UInt64", rows: 1 << 30, kinds: "01 01", data: "v:0x4000000040000000", revision: newest, want: "MaxBlockSize"},
	{typ: "FixedString(16000000)", rows: 1000, kinds: "01 01", data: "v:0x40000000000003e8", revision: newest, want: "MaxBlockSize"},
	{typ: "Array(UInt8)", rows: 50_000, kinds: "01 04", data: "v:50000 01" + strings.Repeat("00", 50_000) + " 01 u:50000 " + strings.Repeat("00", 50_000), revision: newest, want: "MaxBlockSize"},
	{typ: "Variant(UInt8)", rows: 1 << 30, data: "u:1 v:0x40000000 01 ff", want: "MaxBlockSize"},
	{typ: "UInt64", rows: 170_000_000, kinds: "01 01", data: sparseZeros(170_000_000), revision: newest, want: "expands"},
	{typ: "Tuple(String, String)", rows: 20_000_000, kinds: "01 00 01 01", data: sparseZeros(20_000_000), revision: newest, want: "expands"},
	{typ: "LowCardinality(FixedString(16777215))", rows: 3, kinds: "01 01", data: "u:1" + sparseZeros(3), revision: newest, want: "expands"},
	{typ: "String", rows: 40_000, kinds: "01 04", data: "v:40000 01" + strings.Repeat("00", 40_000) + " 01 u:40000 " + strings.Repeat("00", 40_000), revision: newest, want: "expands"},
	{typ: "Variant(UInt8)", rows: 170_000_000, data: "u:1 v:170000000 01 ff", want: "expands"},
	{typ: "Array(Variant(UInt8))", rows: 1, data: "u:1 u:170000000 v:170000000 01 ff", want: "expands"},
	{typ: "JSON", rows: 200_000_000, data: "u:3 00", want: "expands"},
	{typ: "Array(JSON)", rows: 1, data: "u:3 00 u:200000000", want: "expands"},
	{typ: strings.Repeat("Variant(Array(", 400) + "Enum8('" + strings.Repeat("x", 5000) + "' = 1)" + strings.Repeat("))", 400), want: "more than 32 are nested"},
	{typ: strings.Repeat("Array(", 100_000), want: "MaxDepth"},
	{typ: "Dynamic", rows: 1, data: strings.Repeat(`u:3 01 "Array(Dynamic)" `, 2000), want: "MaxDepth"},
	{typ: "Dynamic", rows: 1, data: "u:2 00 u:0 00 v:50000 " + strings.Repeat("1e", 50_000), want: "MaxDepth"},
	{typ: "Dynamic", rows: 1, data: "u:2 00 u:0 00 v:8000 " + strings.Repeat("1e2b2001", 2000), want: "MaxDepth"},
}

// sparseZeros is a sparse column without values.
func sparseZeros(rows int) string { return fmt.Sprintf(" v:%d ", 1<<62|uint64(rows)) }

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMalformedColumnsAreRefusedInLittleMemory(t *testing.T) {
	for _, x := range malformed {
		var err error
		data := x.bytes()
		allocated := allocatedBy(func() { _, err = reader(data, x.revision).ReadBlock() })
		if err == nil || !strings.Contains(err.Error(), x.want) || !strings.Contains(err.Error(), `column "c"`) || allocated > 4<<20 {
			t.Errorf("%.40s %s %.40s: %d bytes allocated, and the error is %.300v; want %q", x.typ, x.kinds, x.data, allocated, err, x.want)
		}
	}
}

func TestMalformedBlocks(t *testing.T) {
	for data, want := range map[string]string{
		"04 00":                           "BlockInfo field 4",
		"03 00 00 00 00":                  "BlockInfo field 3 at revision 54479",
		blockInfo + " 00 05":              "no columns",
		blockInfo + " v:2000000000 00 00": "unexpected EOF",
	} {
		if _, err := reader(bytesOf(data), 54479).ReadBlock(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", data, err, want)
		}
	}
}

func TestAnUnevenBlockIsNotWritten(t *testing.T) {
	block := must(native.NewBlock("a UInt8, b Array(String)"))
	block.Column("a").AppendZeros(1)
	var out bytes.Buffer
	if err := native.NewWriter(&out).WriteBlock(block); err == nil || !strings.Contains(err.Error(), `"b"`) || out.Len() > 0 {
		t.Errorf("%d bytes were written, and the error is %v", out.Len(), err)
	}
}

func TestValues(t *testing.T) {
	block := must(reader(example{typ: "DateTime64(3)", rows: 2, data: "u:5 u:6"}.bytes(), 0).ReadBlock())
	ticks := must(native.Values[int64](block, "c"))
	ticks[1] = 7
	if ticks[0] != 5 || block.Column("c").(*native.FixedColumn).Data[8] != 7 {
		t.Errorf("%v does not share the block's memory", ticks)
	}
	if _, err := native.Values[uint64](block, "c"); err == nil {
		t.Error("signed ticks were read as uint64")
	}
	if _, err := native.Values[int64](block, "d"); err == nil {
		t.Error("a missing column was found")
	}
}

// FuzzReader checks that whatever is read can be converted without a panic, and written in a form that reads the same.
func FuzzReader(f *testing.F) {
	for _, x := range slices.Concat(specExamples, moreExamples, malformed) {
		if data := x.bytes(); len(data) < 1000 {
			f.Add(data, uint16(x.revision), false)
		}
	}
	f.Add(bytesOf(`01 01 "c" 30 00 01 20 01 "a" 2f 01 "b" 25 00 "count" 02 07 u:0 0d 01 0c "x" 00 01 "s" 01 "r" u:3 00 u:0`), uint16(0), true)
	f.Fuzz(func(t *testing.T, data []byte, revision uint16, binaryTypes bool) {
		format := native.Format{Revision: int(revision), BinaryTypes: binaryTypes}
		read := func(from io.Reader, limit int) (*native.Block, error) {
			r := native.NewReader(from)
			r.Format = format
			r.MaxBlockSize = limit
			return r.ReadBlock()
		}
		block, err := read(iotest.HalfReader(bytes.NewReader(data)), 1<<20)
		if err != nil {
			return
		}
		once := func(yield func(*native.Block, error) bool) { yield(block, nil) }
		for range chnative.Decode[chnative.Row](once) {
		}
		for range chnative.Decode[string](once) {
		}
		var out bytes.Buffer
		w := native.NewWriter(&out)
		w.Format = format
		w.KeepLayouts = true
		if w.WriteBlock(block) != nil {
			return // such as a state of a version that the revision lacks
		}
		again, err := read(&out, native.DefaultMaxBlockSize)
		if err != nil || again.Rows() != block.Rows() || again.Clone().Rows() != block.Rows() {
			t.Fatalf("%x was written in a form that gives %v", data, err)
		}
	})
}
