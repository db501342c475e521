package charrow_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/charrow"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/native"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open returns a client, and a way to ask the same database over HTTP.
func open(t *testing.T) (*chnative.Client, func(query, body string) string) {
	config := must(chnative.ParseDSN(chtest.DSN(t)))
	client := must(chnative.OpenConfig(t.Context(), config))
	t.Cleanup(client.Close)
	return client, func(query, body string) string {
		parameters := url.Values{"database": {config.Database}, "query": {query}, "enable_nullable_tuple_type": {"1"}}
		response := must(http.Post(chtest.Shared(t).HTTP+"/?"+parameters.Encode(), "", strings.NewReader(body)))
		defer response.Body.Close()
		reply := string(must(io.ReadAll(response.Body)))
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", query, reply)
		}
		return reply
	}
}

func valuesOf(t *testing.T, records array.RecordReader) (text string) {
	defer records.Release()
	for records.Next() {
		text += string(must(records.RecordBatch().Column(0).MarshalJSON()))
	}
	if records.Err() != nil {
		t.Fatal(records.Err())
	}
	return strings.ReplaceAll(text, "\n", "")
}

func TestAgainstTheServersArrow(t *testing.T) {
	client, ask := open(t)
	// alike makes the server choose the Arrow type that this package does.
	for i, c := range []struct{ typ, value, alike string }{
		{"UInt8", "n", ""}, {"Int16", "-n", ""}, {"UInt64", "-n", ""}, {"Float32", "n / 4", ""}, {"Bool", "n % 2", ""}, {"Int256", "-n", ""},
		{"BFloat16", "n / 4", "toFloat32(x)"},
		{"String", "repeat('é', n)", ""}, {"FixedString(3)", "toString(n)", ""}, {"Enum8('a' = -1, 'b' = 0)", "n % 2 - 1", "toString(x)"},
		{"UUID", "'550e8400-e29b-41d4-a716-446655440000'", ""}, {"IPv4", "n", ""}, {"IPv6", "'2001:db8::1'", ""},
		{"Decimal(9, 2)", "-n / 4", ""}, {"Decimal(38, 2)", "n", ""}, {"Decimal(50, 2)", "-n", ""},
		{"Date", "n * 10000", ""}, {"Date32", "'1900-01-01'", ""}, {"DateTime('Asia/Tokyo')", "4000000000 + n", "toDateTime64(x, 0, 'Asia/Tokyo')"},
		{"DateTime64(2)", "-n / 4", ""}, {"DateTime64(9)", "n", ""}, {"Time", "n", "toIntervalSecond(toInt32(x))"},
		{"IntervalMillisecond", "toIntervalMillisecond(n)", ""}, {"IntervalDay", "toIntervalDay(n)", ""},
		{"Nullable(Int32)", "nullIf(n, 2)", ""}, {"LowCardinality(Nullable(String))", "nullIf(toString(n % 3), '1')", ""},
		{"Array(Array(Nullable(String)))", "arrayResize([['a', NULL]], n)", ""}, {"Map(LowCardinality(String), Array(Date))", "map('k', [n], 'l', [])", ""},
		{"Tuple(a UInt8, b Tuple(String, Point))", "(n, ('s', (1, 2)))", ""}, {"Nullable(Tuple(a UInt8))", "if(n % 2, NULL, tuple(n))", ""},
		{"Variant(String, UInt64)", "if(n = 0, NULL::Dynamic, if(n % 2, n::Dynamic, 's'::Dynamic))", ""},
	} {
		t.Run(c.typ, func(t *testing.T) {
			table := func(suffix string) string {
				name := fmt.Sprint("t", i, suffix)
				ask("CREATE TABLE "+name+" (x "+c.typ+") ENGINE = Memory", "")
				return name
			}
			source := table("")
			ask("INSERT INTO "+source+" SELECT "+c.value+" FROM (SELECT number AS n FROM numbers(5))", "")
			ours := func() array.RecordReader {
				return must(charrow.NewReader(client.Blocks(t.Context(), "SELECT x FROM "+source)))
			}
			theirs := func() array.RecordReader {
				return must(ipc.NewReader(strings.NewReader(ask("SELECT "+cmp.Or(c.alike, "x")+" AS x FROM "+source+" FORMAT ArrowStream", ""))))
			}
			if got, want := valuesOf(t, ours()), valuesOf(t, theirs()); got != want || len(got) < 10 {
				t.Errorf("got %s, want %s", got, want)
			}

			want := ask("SELECT x FROM "+source, "")
			for suffix, blocks := range map[string]iter.Seq2[*native.Block, error]{
				"_ours":   charrow.Blocks(ours(), nil),
				"_theirs": charrow.Blocks(theirs(), must(native.NewBlock("x "+c.typ))),
			} {
				to := table(suffix)
				if err := client.InsertBlocks(t.Context(), to, blocks); err != nil {
					t.Fatal(err)
				}
				if got := ask("SELECT x FROM "+to, ""); got != want {
					t.Errorf("%s has %q, want %q", to, got, want)
				}
			}
		})
	}
}

func TestTheServerReadsOurRecords(t *testing.T) {
	client, ask := open(t)
	const query = "SELECT number n, toString(n) s, [toNullable(n)] a, map(s, toDate(n)) m, toDateTime(n) t FROM numbers(3)"
	records := must(charrow.NewReader(client.Blocks(t.Context(), query)))
	defer records.Release()
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(records.Schema()))
	for records.Next() {
		must(0, w.Write(records.RecordBatch()))
	}
	must(0, w.Close())
	ask("CREATE TABLE t ENGINE = Memory EMPTY AS "+query, "")
	ask("INSERT INTO t FORMAT ArrowStream", stream.String())
	if got, want := ask("SELECT * FROM t", ""), ask(query, ""); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNumbersAreSharedAndRetainedRecordsStayWhole(t *testing.T) {
	client, _ := open(t)
	var current *native.Block
	records := must(charrow.NewReader(func(yield func(*native.Block, error) bool) {
		for block, err := range client.Blocks(t.Context(), "SELECT number FROM system.numbers SETTINGS max_block_size = 10") {
			if current = block; !yield(block, err) {
				return
			}
		}
	}))
	var kept []*array.Uint64
	for len(kept) < 5 && records.Next() {
		column := records.RecordBatch().Column(0).(*array.Uint64)
		if &column.Uint64Values()[0] != &must(native.Values[uint64](current, "number"))[0] {
			t.Error("the numbers were copied")
		}
		column.Retain()
		kept = append(kept, column)
	}
	records.Release()
	for i, column := range kept {
		if column.Value(9) != uint64(10*i+9) {
			t.Errorf("record %d has become %v", i, column)
		}
	}
}

func TestWhatArrowCannotHold(t *testing.T) {
	client, _ := open(t)
	for expression, want := range map[string]string{
		"'{}'::JSON": "toString", "[1::Dynamic]": "toString", "unhex('ff')": "UTF-8", "toDateTime64('2299-01-01 00:00:00', 8)": "no exact form", "throwIf(1)": "395",
	} {
		records, err := charrow.NewReader(client.Blocks(t.Context(), "SELECT "+expression+" AS x"))
		if err == nil {
			records.Next()
			err = records.Err()
			records.Release()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", expression, err, want)
		}
	}
}

func TestRecordsFromElsewhere(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "s", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}},
		{Name: "l", Type: arrow.LargeListOf(arrow.BinaryTypes.LargeString)},
		{Name: "t", Type: &arrow.TimestampType{Unit: arrow.Millisecond}},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"n":0,"s":"x","l":["skipped"],"t":0}, {"n":300,"s":"a","l":["b",null],"t":1500}, {"n":null,"s":"a","l":[],"t":2000}]`))
	blocksAs := func(chosen *native.Block) iter.Seq2[*native.Block, error] {
		return charrow.Blocks(must(array.NewRecordReader(schema, []arrow.RecordBatch{must(record, err).NewSlice(1, 3)})), chosen)
	}
	client, ask := open(t)
	ask("CREATE TABLE t (n Nullable(Int64), s LowCardinality(String), l Array(Nullable(String)), t DateTime64(3)) ENGINE = Memory", "")
	must(0, client.InsertBlocks(t.Context(), "t", blocksAs(nil)))
	if got, want := ask("SELECT * FROM t", ""), "300\ta\t['b',NULL]\t1970-01-01 00:00:01.500\n\\N\ta\t[]\t1970-01-01 00:00:02.000\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for structure, want := range map[string]string{"n Nullable(UInt8)": "out of range", "n Int64": "NULL", "t DateTime": "no exact form", "s Enum8('b' = 1)": "not a member", "s Float64": "cannot become"} {
		var err error
		for _, err = range blocksAs(must(native.NewBlock(structure))) {
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", structure, err, want)
		}
	}
}

func TestAFixedZoneIsAnOffset(t *testing.T) {
	client, _ := open(t)
	records := must(charrow.NewReader(client.Blocks(t.Context(), "SELECT toDateTime(0, 'Fixed/UTC+05:45:00')")))
	defer records.Release()
	zone := must(records.Schema().Field(0).Type.(*arrow.TimestampType).GetZone())
	if _, offset := time.Unix(0, 0).In(zone).Zone(); offset != (5*60+45)*60 {
		t.Errorf("the offset is %d s", offset)
	}
}

func TestBadBlocksAreRefused(t *testing.T) {
	uneven := must(native.NewBlock("a UInt8, b UInt8"))
	uneven.Column("a").AppendZeros(1)
	missing := must(native.NewBlock("a UInt8"))
	missing.Column("a").AppendZeros(1)
	missing.Fields[0].Missing = []byte{1}
	for want, block := range map[string]*native.Block{"0 values where 1": uneven, "has no value": missing} {
		records, err := charrow.NewReader(func(yield func(*native.Block, error) bool) { yield(block, nil) })
		if err == nil {
			records.Next()
			err = records.Err()
			records.Release()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
