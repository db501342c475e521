package native_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/native"
)

// bytesOf reads hex bytes, "text" with its length, u:N as eight bytes, and v:N as a VarUInt.
func bytesOf(text string) (out []byte) {
	for i, part := range strings.Split(text, `"`) {
		if i%2 == 1 {
			out = append(binary.AppendUvarint(out, uint64(len(part))), part...)
			continue
		}
		for word := range strings.FieldsSeq(part) {
			var n uint64
			if _, err := fmt.Sscanf(word, "u:%v", &n); err == nil {
				out = binary.LittleEndian.AppendUint64(out, n)
			} else if _, err := fmt.Sscanf(word, "v:%v", &n); err == nil {
				out = binary.AppendUvarint(out, n)
			} else {
				out = append(out, must(hex.DecodeString(word))...)
			}
		}
	}
	return out
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const blockInfo = "01 00 02 ffffffff 00"

// An example is the bytes of one column, named c.
type example struct {
	typ  string
	rows int
	data string
	want string // the values as JSON
	// kinds is what follows the type at revision 54454 and above, by default 00.
	revision int
	kinds    string
	// rewritten says that we write the same values in other bytes.
	rewritten bool
}

func (x example) bytes() []byte {
	head := fmt.Sprintf(`01 v:%d "c" "%s" `, x.rows, x.typ)
	if x.revision > 0 {
		head = blockInfo + " " + head
	}
	if x.revision >= 54454 && x.kinds == "" {
		x.kinds = "00"
	}
	return bytesOf(head + x.kinds + " " + x.data)
}

func reader(data []byte, revision int) *native.Reader {
	r := native.NewReader(bytes.NewReader(data))
	r.Revision = revision
	return r
}

func valuesOf(data []byte, revision int) (values []any, err error) {
	for value, err := range chnative.Decode[any](reader(data, revision).Blocks()) {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func written(t testing.TB, block *native.Block, revision int) []byte {
	t.Helper()
	var out bytes.Buffer
	w := native.NewWriter(&out)
	w.Revision = revision
	w.KeepLayouts = true
	if err := w.WriteBlock(block); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func detached(inner string) string {
	var frames bytes.Buffer
	must(compress.NewWriter(&frames, compress.LZ4).Write(bytesOf(inner)))
	return fmt.Sprintf("v:%d %x", frames.Len(), frames.Bytes())
}

const (
	newest = native.MaxRevision
	// lastGap marks the zeros that end a sparse column; a digit follows.
	lastGap = " v:0x400000000000000"
)

// specExamples are the byte examples of ClickHouse's specification of the Native format.
var specExamples = []example{
	{typ: "String", rows: 1, data: "ac02" + strings.Repeat("61", 300), want: `["` + strings.Repeat("a", 300) + `"]`},
	{typ: "UInt32", rows: 3, data: "01000000 00010000 00000100", want: `[1,256,65536]`},
	{typ: "Int32", rows: 2, data: "ffffffff 2a000000", want: `[-1,42]`},
	{typ: "Float32", rows: 1, data: "0000c03f", want: `[1.5]`},
	{typ: "Float64", rows: 1, data: "000000000000f83f", want: `[1.5]`},
	{typ: "BFloat16", rows: 1, data: "c03f", want: `[1.5]`},
	{typ: "Bool", rows: 3, data: "01 00 01", want: `[true,false,true]`},
	{typ: "Date", rows: 1, data: "0100", want: `["1970-01-02T00:00:00Z"]`},
	{typ: "Date32", rows: 1, data: "219cffff", want: `["1900-01-01T00:00:00Z"]`},
	{typ: "DateTime('UTC')", rows: 1, data: "685bf465", want: `["2024-03-15T14:30:00Z"]`, revision: 54337},
	{typ: "DateTime64(3, 'UTC')", rows: 1, data: "83511a0d8d010000", want: `["2024-01-15T12:30:45.123Z"]`},
	{typ: "DateTime64(0)", rows: 1, data: "7525a56500000000", want: `["2024-01-15T12:30:45Z"]`},
	{typ: "Time", rows: 1, data: "f0b00000", want: `[45296000000000]`},
	{typ: "Time64(3)", rows: 1, data: "952cb30200000000", want: `[45296789000000]`},
	{typ: "IntervalDay", rows: 1, data: "u:5", want: `[5]`},
	{typ: "UUID", rows: 1, data: "d4419be200840e55 00004455664416a7", want: `["550e8400-e29b-41d4-a716-446655440000"]`},
	{typ: "IPv4", rows: 1, data: "0a01a8c0", want: `["192.168.1.10"]`},
	{typ: "IPv6", rows: 1, data: "20010db800000000 0000000000000001", want: `["2001:db8::1"]`},
	{typ: "Enum8('active' = 1, 'inactive' = 2)", rows: 3, data: "01 02 01", want: `["active","inactive","active"]`},
	{typ: "Enum16('a' = 1, 'b' = 30000)", rows: 1, data: "3075", want: `["b"]`},
	{typ: "Decimal(9, 4)", rows: 1, data: "87d61200", want: `["123.4567"]`},
	{typ: "Decimal(18, 1)", rows: 1, data: "f1ffffffffffffff", want: `["-1.5"]`},
	{typ: "Decimal(38, 4)", rows: 1, data: "87d6120000000000 u:0", want: `["123.4567"]`},
	{typ: "Nullable(Nothing)", rows: 3, data: "010101 303030", want: `[null,null,null]`},
	{typ: "String", rows: 3, data: "026162 00 0163", want: `["ab","","c"]`},
	{typ: "String", rows: 3, data: "u:2 u:2 u:3 616263", want: `["ab","","c"]`, revision: 54492},
	{typ: "FixedString(3)", rows: 2, data: "616263 646500", want: `["abc","de\u0000"]`},
	{typ: "Nullable(UInt8)", rows: 3, data: "000100 050009", want: `[5,null,9]`},
	{typ: "Nullable(String)", rows: 3, data: `000100 "hello" 00 "world"`, want: `["hello",null,"world"]`},
	{typ: "Array(UInt32)", rows: 3, data: "u:3 u:3 u:5 0a000000 14000000 1e000000 28000000 32000000", want: `[[10,20,30],[],[40,50]]`},
	{typ: "Array(String)", rows: 2, data: `u:2 u:2 "a" "bb"`, want: `[["a","bb"],[]]`},
	{typ: "Array(Array(UInt32))", rows: 3, data: "u:1 u:1 u:3 u:2 u:3 u:5 01000000 02000000 03000000 04000000 05000000", want: `[[[1,2]],[],[[3],[4,5]]]`},
	{typ: "Tuple()", rows: 2, data: "3030", want: `[[],[]]`},
	{typ: "Tuple(UInt8, UInt8)", rows: 3, data: "010203 040506", want: `[[1,4],[2,5],[3,6]]`},
	{typ: "Tuple(UInt32, String)", rows: 2, data: `0a000000 14000000 "a" "bb"`, want: `[[10,"a"],[20,"bb"]]`},
	{typ: "Map(UInt8, UInt8)", rows: 2, data: "u:2 u:3 010203 0a141e", want: `[{"1":10,"2":20},{"3":30}]`},
	{typ: "Map(String, UInt32)", rows: 1, data: `u:2 "a" "b" 01000000 02000000`, want: `[{"a":1,"b":2}]`},
	{typ: "Nested(a UInt8, b String)", rows: 2, data: `u:2 u:3 0a141e "x" "y" "z"`, want: `[[{"a":10,"b":"x"},{"a":20,"b":"y"}],[{"a":30,"b":"z"}]]`},
	{typ: "Array(Tuple(a UInt8, b String))", rows: 2, data: `u:2 u:3 0a141e "x" "y" "z"`, want: `[[{"a":10,"b":"x"},{"a":20,"b":"y"}],[{"a":30,"b":"z"}]]`},
	{typ: "LowCardinality(String)", rows: 5, data: `u:1 u:0x600 u:4 00 "a" "b" "c" u:5 0102010302`, want: `["a","b","a","c","b"]`},
	{typ: "LowCardinality(Nullable(String))", rows: 4, data: `u:1 u:0x600 u:4 00 00 "a" "b" u:4 02000103`, want: `["a",null,"","b"]`},
	{typ: "JSON", rows: 1, data: "u:1 077b2261223a317d", want: `[{"a":1}]`, kinds: " "},
	{typ: "Variant(String, UInt64)", rows: 3, data: `u:0 0100ff "hi" u:42`, want: `[42,"hi",null]`},
	{typ: "Dynamic", rows: 3, data: `u:3 02 "String" "UInt64" 010002 "hi" u:42`, want: `[42,"hi",null]`, kinds: " "},
	{typ: "JSON", rows: 1, data: `u:3 02 "a" "b" u:3 01 "Int64" u:3 01 "String" 00 u:42 00 "hi"`, want: `[{"a":42,"b":"hi"}]`, kinds: " "},
}

// moreExamples are what the specification describes without bytes, or leaves to a server's own.
var moreExamples = []example{
	{typ: "Dynamic(max_types=1)", rows: 3, data: `u:2 01 "UInt64" u:0 0100ff 0415026869 u:42`, want: `[42,"hi",null]`, revision: 54473},
	{typ: "Dynamic", rows: 1, data: `u:1 01 01 "Bool" u:0 00 01`, want: `[true]`},
	{typ: "JSON(max_dynamic_paths=1)", rows: 1, data: `u:2 01 "a" u:2 01 "Int64" u:0 00 u:1 u:1 "b" 03150178`, want: `[{"a":1,"b":"x"}]`, revision: 54473},
	{typ: "Variant(String, UInt8)", rows: 4, data: `u:1 020101 020000ff "a" 0708`, want: `[7,8,"a",null]`, rewritten: true},
	{typ: "Geometry", rows: 1, data: "u:0 06 u:1 u:0 000000000000f83f", want: `[[[0,1.5]]]`},
	{typ: "QBit(Int8, 8)", rows: 1, data: "0000000000f0ccaa", want: `[[0,1,2,3,4,5,6,7]]`},
	{typ: "Bool", rows: 1, data: "07", want: `[true]`, rewritten: true},
	{typ: "Nullable(Enum8('a' = 1))", rows: 2, data: "0700 6301", want: `[null,"a"]`, rewritten: true},
	{typ: "Array(LowCardinality(String))", rows: 1, data: "u:1 u:0", want: `[[]]`},
	{typ: "LowCardinality(String)", rows: 1, data: `u:1 u:0x603 u:2 00 "a" u:1 u:1`, want: `["a"]`, rewritten: true},
	{typ: "LowCardinality(String)", rows: 1, data: `u:1 u:0x600 u:2 00 "a" u:1 01`, want: `["a"]`, revision: 54492},
	{typ: "Map(String, Nullable(String))", rows: 1, data: "u:1 u:1 6b 00 u:2 6162", want: `[{"k":"ab"}]`, revision: 54492},
	{typ: "Dynamic(max_types=1)", rows: 2, data: `u:2 01 "String" u:0 0100 u:2 0107 u:1 61`, want: `["a",7]`, revision: 54492},
	{typ: "AggregateFunction(1, uniq, UInt8)", rows: 2, data: "01 00 01 aabbccdd 00 01 u:9  02 00 00", want: `["AQABqrvM3QABCQAAAAAAAAA=","AgAA"]`, revision: newest},
	{typ: "AggregateFunction(1, quantileDeterministic, UInt8, UInt8)", rows: 1, data: "u:0 u:0 07", want: `["AAAAAAAAAAAAAAAAAAAAAAc="]`, revision: 54491},
	{typ: "UInt8", rows: 5, kinds: "01 01", data: "01 00" + lastGap + "2 0709", want: `[0,7,9,0,0]`, revision: 54454},
	{typ: "Nullable(UInt8)", rows: 3, kinds: "01 01", data: "01" + lastGap + "1 00", want: `[null,0,null]`, revision: 54483},
	{typ: "Tuple(UInt8, Tuple(String))", rows: 2, kinds: "01 00 00 00 01", data: "0102 01" + lastGap + `0 "a"`, want: `[[1,[""]],[2,["a"]]]`, revision: 54465},
	{typ: "String", rows: 3, kinds: "01 04", data: `03 01 000100 02 "a" "b"`, want: `["a","b","a"]`, revision: 54482},
	{typ: "LowCardinality(String)", rows: 2, kinds: "01 04", data: `u:1 02 01 0000 01 u:0x600 u:2 00 "a" u:1 01`, want: `["a","a"]`, revision: 54482},
	{typ: "UInt8", rows: 3, kinds: "01 05 03 00 01 03", data: "03 01 000101 02 01" + lastGap + "0 07", want: `[0,7,7]`, revision: 54482},
	{typ: "UInt8", rows: 2, kinds: "01 02", data: detached("0102"), want: `[1,2]`, revision: 54478, rewritten: true},
	{typ: "UInt8", rows: 2, kinds: "01 03", data: detached("01" + lastGap + "0 07"), want: `[0,7]`, revision: 54478, rewritten: true},
	{typ: "UInt8", rows: 2, kinds: "01 05 04 00 01 03 02", data: detached("02 02 0000 0000 01 00" + lastGap + "0 07"), want: `[7,7]`, revision: 54482, rewritten: true},
}

func TestExamples(t *testing.T) {
	for _, x := range append(specExamples, moreExamples...) {
		t.Run(x.typ, func(t *testing.T) {
			data := x.bytes()
			decodes := func(data []byte) []any {
				values, err := valuesOf(data, x.revision)
				if got := string(must(json.Marshal(values))); err != nil || got != x.want {
					t.Fatalf("got %s and %v, want %s", got, err, x.want)
				}
				return values
			}
			values := decodes(data)
			block := must(reader(data, x.revision).ReadBlock())
			if again := written(t, block, x.revision); x.rewritten {
				decodes(again)
			} else if !bytes.Equal(again, data) {
				t.Errorf("written back as\n%x, want\n%x", again, data)
			}
			decodes(written(t, block.Clone(), x.revision))

			// From Go values, the default form comes out.
			for encoded, err := range chnative.Encode(block, func(yield func(any, error) bool) {
				for _, value := range values {
					yield(value, nil)
				}
			}) {
				if again := written(t, must(encoded, err), x.revision); x.rewritten || x.kinds != "" {
					decodes(again)
				} else if !bytes.Equal(again, data) {
					t.Errorf("encoded as\n%x, want\n%x", again, data)
				}
			}

			for size := 1; size < len(data); size++ {
				if _, err := valuesOf(data[:size], x.revision); !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Fatalf("cut to %d bytes: %v", size, err)
				}
			}
		})
	}
}

func TestBlockExamples(t *testing.T) {
	for _, c := range []struct {
		data                   string
		revision, fields, rows int
	}{
		{blockInfo + " 00 00", 54454, 0, 0},
		{blockInfo + ` 01 00 "1" "UInt8" 00`, 54454, 1, 0},
		{blockInfo + ` 01 01 "1" "UInt8" 00 01`, 54454, 1, 1},
		{blockInfo + ` 01 01 "1" "UInt8" 01`, 54453, 1, 1},
		{`01 01 "1" "UInt8" 01`, 0, 1, 1},
		{"01 01 02 07000000 03 02 01000000 02000000 00 00 00", 54480, 0, 0},
	} {
		data := bytesOf(c.data)
		block := must(reader(data, c.revision).ReadBlock())
		if again := written(t, block, c.revision); len(block.Fields) != c.fields || block.Rows() != c.rows || !bytes.Equal(again, data) {
			t.Errorf("%s: read as %+v, and written as %x", c.data, block, again)
		}
		for size := 1; size < len(data); size++ {
			if _, err := reader(data[:size], c.revision).ReadBlock(); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s cut to %d bytes: %v", c.data, size, err)
			}
		}
	}
	if _, err := reader(nil, 0).ReadBlock(); err != io.EOF { //nolint:errorlint // it must be bare
		t.Errorf("an empty stream gives %v", err)
	}
}

func TestWritingForOlderPeers(t *testing.T) {
	source := example{typ: "Map(LowCardinality(String), Array(LowCardinality(Nullable(String))))", rows: 1,
		data: `u:1 u:1 u:1 u:0x600 u:2 00 "k" u:1 01 u:2 u:0x600 u:3 00 00 "a" u:2 0002`}
	plain := example{typ: "Map(String, Array(Nullable(String)))", rows: 1, data: `u:1 "k" u:2 0100 00 "a"`, revision: 54404}
	zoned := example{typ: "DateTime('UTC')", rows: 1, data: "01000000"}
	bare := example{typ: "DateTime", rows: 1, data: "01000000", revision: 54336}
	sparse := example{typ: "Nullable(UInt8)", rows: 1, kinds: "01 01", data: lastGap + "1", revision: 54483}
	dense := example{typ: "Nullable(UInt8)", rows: 1, data: "01 00", revision: 54482}
	for from, to := range map[example]example{source: plain, zoned: bare, sparse: dense} {
		if got := written(t, must(reader(from.bytes(), from.revision).ReadBlock()), to.revision); !bytes.Equal(got, to.bytes()) {
			t.Errorf("%s at revision %d:\n%x, want\n%x", from.typ, to.revision, got, to.bytes())
		}
	}

	w := native.NewWriter(io.Discard)
	w.Revision = newest - 1
	state := example{typ: "AggregateFunction(1, uniq, UInt8)", rows: 1, data: "00 00 00"}
	if err := w.WriteBlock(must(reader(state.bytes(), 0).ReadBlock())); err == nil || !strings.Contains(err.Error(), "version 1 of uniq") {
		t.Errorf("the error is %v", err)
	}
}
