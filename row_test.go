package chnative_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// blockOf returns one block of rows.
func blockOf(structure string, rows ...[]any) *native.Block {
	var all []chnative.Row
	for _, values := range rows {
		all = append(all, chnative.Row{Values: values})
	}
	for block, err := range chnative.Encode(must(native.NewBlock(structure)), seqOf(all...)) {
		return must(block, err)
	}
	return nil
}

func rowOf(structure string, values []any, options ...chnative.Option) chnative.Row {
	return must(collect(chnative.Decode[chnative.Row](seqOf(blockOf(structure, values)), options...)))[0]
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, want one with %q", err, words)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got: %#v\nwant: %#v", got, want)
	}
}

// scansAsAField checks that Scan gives what decoding the column gives, value or error.
func scansAsAField[T any](t *testing.T, typ string, value any) {
	t.Helper()
	block := blockOf("v "+typ, []any{value})
	block.TimeZone = "Asia/Kathmandu"
	unit := chnative.WithTimeUnit(time.Millisecond)
	want, wantErr := collect(chnative.Decode[struct{ V T }](seqOf(block), unit))
	row := must(collect(chnative.Decode[chnative.Row](seqOf(block), unit)))[0]
	for range 2 {
		var got T
		err := row.Scan(&got)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(got, want[0].V) {
			t.Errorf("%s into %T: %v, %v; want %v, %v", typ, got, got, err, want, wantErr)
		}
	}
}

func TestScanConvertsAsFieldsDo(t *testing.T) {
	instant := time.Date(2024, 3, 5, 20, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		typ   string
		value any
	}{
		{"UInt64", 300}, {"Float64", 1.5}, {"Bool", true}, {"Decimal(9, 2)", "1.50"}, {"Int128", 7},
		{"String", "12"}, {"LowCardinality(String)", "a"}, {"FixedString(3)", "a"}, {"Enum8('a' = 5)", "a"},
		{"Nullable(UInt64)", nil}, {"Nullable(UInt64)", 1}, {"LowCardinality(Nullable(String))", nil},
		{"Date", instant}, {"DateTime", instant}, {"DateTime64(6, 'UTC')", instant}, {"DateTime64(0, 'UTC')", "0001-01-01 00:00:00"},
		{"Array(DateTime)", []any{instant}}, {"Array(UInt8)", []int{1, 2}}, {"Map(String, UInt8)", map[string]int{"a": 1}},
		{"Dynamic", 1}, {"Dynamic", instant}, {"Dynamic", nil}, {"Variant(String, Array(Int8))", []int8{1}},
		{"JSON", `{"a":[1,2],"b":{"c":"d"}}`}, {"IPv4", "1.2.3.4"}, {"UUID", "00000000-0000-0000-0000-000000000001"},
	} {
		scansAsAField[any](t, c.typ, c.value)
		scansAsAField[string](t, c.typ, c.value)
		scansAsAField[*string](t, c.typ, c.value)
		scansAsAField[int64](t, c.typ, c.value)
		scansAsAField[uint8](t, c.typ, c.value)
		scansAsAField[uint64](t, c.typ, c.value)
		scansAsAField[*uint64](t, c.typ, c.value)
		scansAsAField[sql.NullFloat64](t, c.typ, c.value)
		scansAsAField[time.Time](t, c.typ, c.value)
		scansAsAField[[]byte](t, c.typ, c.value)
		scansAsAField[[]string](t, c.typ, c.value)
		scansAsAField[map[string]any](t, c.typ, c.value)
		scansAsAField[chnative.Variant](t, c.typ, c.value)
	}
}

func TestScanOfItsArguments(t *testing.T) {
	row := rowOf("a UInt8, b Nullable(String)", []any{1, nil})
	a, b := 0, new("old")
	must(0, row.Scan(nil, &b))
	wantEqual(t, b, nil)
	wantError(t, row.Scan(&a), "2 values")
	wantError(t, row.Scan(a, &b), "needs a pointer")
	wantError(t, row.Scan((*uint8)(nil), &b), "needs a pointer")

	byHand := chnative.Row{Values: []any{uint8(7), 300}}
	must(0, byHand.Scan(&a, &b))
	wantEqual(t, fmt.Sprint(a, " ", *b), "7 300")
	wantError(t, byHand.Scan(nil, new(uint8)), "out of range")
}

func TestARowKnowsItsTypesAndEqualsOneBuiltByHand(t *testing.T) {
	rows := must(collect(chnative.Decode[chnative.Row](seqOf(blockOf("b Nullable(Int8), a String", []any{1, "x"}, []any{2, "y"})))))
	wantEqual(t, fmt.Sprint(rows[0].Types()), "[Nullable(Int8) String]")
	wantEqual(t, rows[0], chnative.Row{Columns: []string{"b", "a"}, Values: []any{int8(1), "x"}})

	rows[0].Values = append(rows[0].Values, 1, 2)
	wantEqual(t, rows[0].Types(), nil)
	wantEqual(t, rows[1].Values, []any{int8(2), "y"})
	wantEqual(t, len(rows[1].Types()), 2)
	wantEqual(t, chnative.Row{Values: rows[1].Values[1:]}.Types(), nil)
	wantEqual(t, chnative.Row{}.Types(), nil)
}

func TestRowMarshalsInOrder(t *testing.T) {
	row := rowOf("z Float32, `a\"` Array(UInt8), m UInt64", []any{math.NaN(), []int{1, 2}, uint64(math.MaxUint64)})
	wantEqual(t, string(must(json.Marshal(row))), `{"z":null,"a\"":[1,2],"m":"18446744073709551615"}`)
	row.Columns = nil
	wantEqual(t, string(must(json.Marshal(row))), `[null,[1,2],"18446744073709551615"]`)
}

// A cannedQuerier answers every query with its blocks, and then its error.
type cannedQuerier struct {
	chnative.Querier
	blocks []*native.Block
	err    error
}

func (q cannedQuerier) Blocks(context.Context, string, ...any) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		for _, block := range q.blocks {
			if !yield(block, nil) {
				return
			}
		}
		if q.err != nil {
			yield(nil, q.err)
		}
	}
}

func TestMalformedBlocksAreRefused(t *testing.T) {
	type row struct {
		A uint64
		B string
		C []uint8
	}
	type columns struct {
		A []uint64
		B []string
		C [][]uint8
	}
	for name, spoil := range map[string]func(b *native.Block) *native.Block{
		"a short column": func(b *native.Block) *native.Block {
			b.Fields[1].Column.Truncate(1)
			return b
		},
		"a short first column": func(b *native.Block) *native.Block {
			b.Fields[0].Column.Truncate(0)
			return b
		},
		"no column": func(b *native.Block) *native.Block {
			b.Fields[0].Column = nil
			return b
		},
		"an offset past the end": func(b *native.Block) *native.Block {
			b.Fields[2].Column.(*native.ArrayColumn).Offsets[0] = 1 << 40
			return b
		},
		"no block": func(*native.Block) *native.Block { return nil },
	} {
		block := spoil(blockOf("a UInt64, b String, c Array(UInt8)", []any{1, "x", []int{1}}, []any{2, "y", []int{2}}))
		q := cannedQuerier{blocks: []*native.Block{block}}
		_, all := chnative.QueryAll[row](t.Context(), q, "")
		_, one := chnative.QueryOne[chnative.Record](t.Context(), q, "")
		failures := []error{all, one, drain(chnative.Decode[row](seqOf(block))), drain(chnative.QueryColumns[columns](t.Context(), q, ""))}
		if slices.Contains(failures, nil) {
			t.Errorf("%s gives %v", name, failures)
		}
	}
}

func TestQueryOneReportsAnErrorJustAfterItsRow(t *testing.T) {
	late := errors.New("late")
	header, block := blockOf("v UInt8"), blockOf("v UInt8", []any{1}, []any{2})
	_, err := chnative.QueryOne[int](t.Context(), cannedQuerier{blocks: []*native.Block{header, block, header}, err: late}, "")
	wantEqual(t, err, late)
	wantEqual(t, must(chnative.QueryOne[int](t.Context(), cannedQuerier{blocks: []*native.Block{block, block}, err: late}, "")), 1)
	_, err = chnative.QueryOne[int](t.Context(), cannedQuerier{blocks: []*native.Block{header}}, "")
	wantEqual(t, err, sql.ErrNoRows)
}

func TestRowOptionsComeFromTheContextAndTheArguments(t *testing.T) {
	type row struct{ At int64 }
	q := cannedQuerier{blocks: []*native.Block{blockOf("at DateTime64(3), more UInt8", []any{time.Unix(2, 0), 1})}}
	_, err := chnative.QueryAll[row](t.Context(), q, "")
	wantError(t, err, "IgnoreUnknownColumns")
	ctx := chnative.Context(t.Context(), chnative.IgnoreUnknownColumns(), chnative.WithTimeUnit(time.Millisecond))
	wantEqual(t, must(chnative.QueryOne[row](ctx, q, "")), row{2000})
	wantEqual(t, must(collect(chnative.Query[row](ctx, q, "", 1, chnative.WithTimeUnit(time.Second)))), []row{{2}})
	wantEqual(t, must(collect(chnative.QueryColumns[struct{ At []int64 }](ctx, q, "")))[0].At, []int64{2000})
	_, err = chnative.QueryAll[row](ctx, q, "", chnative.WithTimeUnit(-time.Second))
	wantError(t, err, "unit")
	_, err = chnative.QueryAll[struct{ Other int }](ctx, q, "")
	wantError(t, err, `no field for column "at"`)
}

func TestQueryColumnsClearsWhatItUsesAgain(t *testing.T) {
	type Part struct{ N []*int }
	type columns struct {
		*Part
		Text, Unused []string
	}
	const structure = "n Nullable(UInt8), text String"
	q := cannedQuerier{blocks: []*native.Block{
		blockOf(structure), blockOf(structure, []any{1, "a"}, []any{2, "b"}), blockOf(structure, []any{nil, ""}), blockOf(structure, []any{3, "c"}, []any{nil, ""}, []any{4, "d"}),
	}}
	var got []string
	for c, err := range chnative.QueryColumns[columns](t.Context(), q, "") {
		got = append(got, string(must(json.Marshal(must(c, err)))))
	}
	wantEqual(t, got, []string{
		`{"N":[1,2],"Text":["a","b"],"Unused":null}`, `{"N":[null],"Text":[""],"Unused":null}`, `{"N":[3,null,4],"Text":["c","","d"],"Unused":null}`,
	})
	wantError(t, drain(chnative.QueryColumns[struct{ N, Text []string }](t.Context(), q, "")), `row 2, column "n"`)
	texts := must(collect(chnative.QueryColumns[chnative.Record](t.Context(), q, "", chnative.AsText())))
	wantEqual(t, string(must(json.Marshal(texts[2]))), `{"n":["3",null,"4"],"text":["c","","d"]}`)
	wantError(t, drain(chnative.QueryColumns[[]string](t.Context(), q, "")), "holds one column")
}

func TestRecordsThroughAFile(t *testing.T) {
	file := fileOf(must(native.NewBlock("id UInt8, kind Enum8('a' = 3), note Nullable(String)")), []chnative.Record{{"id": 1}, {"note": "n"}})
	wantEqual(t, must(collect(rowsOf[chnative.Record](file))), []chnative.Record{
		{"id": uint8(1), "kind": "a", "note": nil}, {"id": uint8(0), "kind": "a", "note": "n"},
	})
}

func TestDecodeShowsTimesInALocation(t *testing.T) {
	block := blockOf("at DateTime('UTC')", []any{time.Unix(0, 0)})
	times := must(collect(chnative.Decode[time.Time](seqOf(block), chnative.WithLocation(time.FixedZone("", 3600)))))
	wantEqual(t, times[0].Format(time.RFC3339), "1970-01-01T01:00:00+01:00")
	wantEqual(t, block.Location, nil)
}
