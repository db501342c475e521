package rowcodec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/native"
)

func TestWhichColumnsRowsSet(t *testing.T) {
	events := table("id UInt8, user_name String, raw String, day UInt8, twice UInt8", "user_name", "DEFAULT", "raw", "EPHEMERAL", "day", "MATERIALIZED", "twice", "ALIAS")
	lenient := events
	lenient.IgnoreUnknownColumns = true
	listed := table("id UInt8")
	listed.Match = ListedColumns
	schema := table("id UInt8, raw String")
	schema.Match = AllColumns

	type ephemeral struct {
		Raw string
		ID  int
	}
	type extra struct{ ID, Other int }
	type computed struct{ ID, Day int }
	type tagged struct {
		Day int `ch:"day"`
	}
	type point struct{ X, Y int }
	type lookalike struct {
		Columns []string
		Values  []any
	}
	for _, c := range [][2]string{
		{outcome(EncodeSlice(events, []ephemeral{{"r", 1}})), "id=1 raw=r"},
		{outcome(EncodeSlice(events, []*ephemeral{{"r", 1}, nil})), "error: row 1 is nil"},
		{outcome(EncodeSlice(events, []extra{{1, 2}})), "error: no column for field Other"},
		{outcome(EncodeSlice(lenient, []extra{{1, 2}})), "id=1"},
		{outcome(EncodeSlice(listed, []extra{{1, 2}})), "id=1"},
		{outcome(EncodeSlice(schema, []extra{{1, 2}})), `error: no field for column "raw"`},
		{outcome(EncodeSlice(lenient, []point{{1, 2}})), "error: no column for field X"},
		{outcome(EncodeSlice(events, []struct{}{{}})), "error: sets no column"},
		{outcome(EncodeSlice(events, []computed{{1, 2}})), "error: the server computes it"},
		{outcome(EncodeSlice(lenient, []computed{{1, 2}})), "id=1"},
		{outcome(EncodeSlice(events, []tagged{{2}})), "day=2"},
		{outcome(EncodeSlice(table("id UInt8"), []tagged{{2}})), `error: whose tag says "day"`},
		{outcome(EncodeSlice(events, []int{1})), "error: holds one column, but there are 2"},
		{outcome(EncodeSlice(table("v Int8, w Int8", "w", "ALIAS"), []int{1})), "v=1"},
		{outcome(EncodeSlice(table("p Tuple(Int8, Int8)"), []point{{1, 2}})), "p=[1 2]"},
		{outcome(EncodeSlice(table("m Map(String, Int8)"), []map[string]any{{"m": 1}})), "m=map[m:1]"},
		{outcome(EncodeSlice(table("columns Array(String), values Array(Int8)"), []lookalike{{[]string{"a"}, []any{1}}})), "columns=[a] values=[1]"},

		{outcome(EncodeSlice(events, []Row{{Values: []any{1, "u"}}})), "id=1 user_name=u"},
		{outcome(EncodeSlice(events, []Row{{Values: []any{1}}})), "error: has 1 values for the 2 columns"},
		{outcome(EncodeSlice(events, []Row{{Values: []any{nil, nil}}})), "error: would hide a DEFAULT"},
		{outcome(EncodeSlice(events, []Row{{[]string{"raw", "id"}, []any{"r", 1}}, {[]string{"id", "raw"}, []any{nil, "s"}}})), "raw=r id=1; raw=s id=0"},
		{outcome(EncodeSlice(events, []Row{{[]string{"id", "id"}, []any{1, 2}}})), "error: repeated"},
		{outcome(EncodeSlice(events, []Row{{[]string{"id"}, []any{1}}, {[]string{"id", "id"}, []any{1, 2}}})), "error: row 1 has the columns"},
		{outcome(EncodeSlice(events, []Row{{[]string{"twice"}, []any{1}}})), "error: the server computes it"},
		{outcome(EncodeSlice(events, []Row{{[]string{"x", "id"}, []any{0, 1}}})), `error: "x" is not one of`},
		{outcome(EncodeSlice(lenient, []Row{{[]string{"x", "id"}, []any{0, 1}}, {[]string{"id", "y", "day"}, []any{2, 0, 0}}})), "id=1; id=2"},
		{outcome(EncodeSlice(lenient, []Row{{[]string{"id"}, []any{1}}, {[]string{"id", "raw"}, []any{2, "r"}}})), "error: row 1 has the columns"},

		{outcome(EncodeSlice(events, []native.Record{{"id": 1}, {"id": 2}})), "id=1; id=2"},
		{outcome(EncodeSlice(events, []native.Record{{"id": 1}, {"ID": 2, "raw": "r"}, {"id": 3, "raw": nil}})), "id=1 raw=?; id=2 raw=r; id=3 raw=?"},
		{outcome(EncodeSlice(events, []native.Record{nil, {}})), "id=?; id=?"},
		{outcome(EncodeSlice(events, []native.Record{{"id": (*int)(nil), "raw": ""}})), "raw="},
		{outcome(EncodeSlice(events, []native.Record{{"id": 1}, {"id": 1, "Id": 2}})), `error: row 1 has two keys for column "id"`},
		{outcome(EncodeSlice(events, []native.Record{{"id": 1, "z": 1, "y": 1}})), `error: no column for the key "y"`},
		{outcome(EncodeSlice(events, []native.Record{{"day": 1}})), "error: the server computes it"},
		{outcome(EncodeSlice(lenient, []native.Record{{"id": 1, "day": 1, "z": 1}})), "id=1"},
		{outcome(EncodeSlice(table("a Array(Int64)"), []native.Record{{"a": []any{1.0, nil, 2.0}}})), "a=[1 0 2]"},
		{outcome(EncodeSlice(table("a Array(Int64)"), []native.Record{{"a": []any{1.0, 2.0, 3.0, 4.0, 5.0, 1e17}}})), "error: may have lost digits"},
		{outcome(EncodeSlice(table("n Nullable(Int8)"), []native.Record{{"n": nil}, {}})), "n=<nil>; n=?"},

		{outcome(EncodeColumns(events, struct{ ID []int }{[]int{1, 2}})), "id=1; id=2"},
		{outcome(EncodeColumns(events, &struct{ ID, Raw []string }{[]string{"1"}, nil})), "error: ID has 1 values, and Raw has 0"},
		{outcome(EncodeColumns(events, (*struct{ ID []int })(nil))), "error: nil pointer"},
		{outcome(EncodeColumns(events, extra{})), "error: is not a slice"},
		{outcome(EncodeColumns(events, 1)), "error: does not hold columns"},
		{outcome(EncodeColumns(listed, []uint8{1, 2})), "id=1; id=2"},
		{outcome(EncodeColumns(events, native.Record{"id": []any{1, "2"}, "raw": []string{"a", "b"}})), "id=1 raw=a; id=2 raw=b"},
		{outcome(EncodeColumns(events, native.Record{"id": []int{1, 256}})), "error: row 1"},
		{outcome(EncodeColumns(events, native.Record{"id": 1})), "error: not the slice of a column"},
		{outcome(EncodeColumns(events, native.Record{"id": []int{1}, "z": []int{}})), `error: no column for the key "z"`},
		{outcome(EncodeColumns(lenient, native.Record{"id": []int{1}, "z": []int{}})), "id=1"},
	} {
		expect(t, c[0], c[1])
	}
}

// Matching each name by a search would take minutes here.
func TestVeryWideRowsInChangingOrders(t *testing.T) {
	const width = 50_000
	forward := Row{make([]string, width), make([]any, width)}
	for i := range width {
		forward.Columns[i] = fmt.Sprint("c", i)
		forward.Values[i] = uint16(i)
	}
	backward := Row{slices.Clone(forward.Columns), slices.Clone(forward.Values)}
	slices.Reverse(backward.Columns)
	slices.Reverse(backward.Values)
	target := table(strings.Join(forward.Columns, " UInt16,") + " UInt16")
	block := blocksOf(must(EncodeSlice(target, slices.Repeat([]Row{forward, backward}, 5))))[0]
	for _, row := range must(NewDecoder[Row](Options{}).Append(nil, block, 10)) {
		if !slices.Equal(row.Values, forward.Values) {
			t.Fatal("the values are in other columns")
		}
	}
}

func TestWhichRowsNeedAFreshHeader(t *testing.T) {
	target := table("id UInt64, v Nullable(String), at DateTime, kind Enum8('a' = 1)")
	lenient := target
	lenient.IgnoreUnknownColumns = true
	type at[V any] struct{ At V }
	for i, c := range []struct {
		rows *Encoded
		want bool
	}{
		{must(EncodeSlice(target, []withID[string]{{1, "a"}})), false},
		{must(EncodeSlice(target, []withID[*string]{{1, nil}})), false},
		{must(EncodeSlice(target, []at[time.Time]{{time.Unix(1, 0)}})), false},
		{must(EncodeSlice(target, []at[string]{{"2024-03-05 10:00:00"}})), true},
		{must(EncodeSlice(target, []struct{ Kind string }{{"a"}})), true},
		{must(EncodeSlice(lenient, []struct{ ID, Other int }{{1, 2}})), true},
		{must(EncodeSlice(target, []native.Record{{"id": 1}, {"id": 2}})), false},
		{must(EncodeSlice(target, []native.Record{{"id": 1}, {"v": "a"}})), true},
		{must(EncodeSlice(lenient, []native.Record{{"id": 1, "other": 2}})), true},
		{must(EncodeSlice(target, []Row{{[]string{"id"}, []any{1}}})), false},
		{must(EncodeSlice(table("id UInt64"), []Row{{Values: []any{1}}})), true},
	} {
		if got := c.rows.NeedsFreshHeader(); got != c.want {
			t.Errorf("case %d: %v", i, got)
		}
	}
}
