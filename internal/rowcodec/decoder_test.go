package rowcodec

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/chnative/chnative/native"
)

// decodeAll renders the rows of a block, from a decoder that it then releases.
func decodeAll[T any](t *testing.T, options Options, block *native.Block) string {
	t.Helper()
	d := NewDecoder[T](options)
	defer d.Release()
	var rows []T
	if _, err := d.Yield(t.Context(), block, func(row T, _ error) bool {
		rows = append(rows, row)
		return true
	}); err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(rows)
}

func blockOf(structure string, rows ...[]any) *native.Block {
	e := must(NewEncoder[Row](table(structure)))
	for _, values := range rows {
		must(0, e.Add(&Row{Values: values}))
	}
	return e.Block()
}

func TestAReusedDecoderKeepsNothingOfItsLastUse(t *testing.T) {
	type row struct {
		N     uint8
		Label string
	}
	labels := func(label string) *native.Block {
		return blockOf("n Int16, label LowCardinality(String)", slices.Repeat([][]any{{1, label}}, 4)...)
	}
	extra := blockOf("n Int16, other String", []any{2, "x"})
	// A pool may drop a decoder at any time, so one round would prove little.
	for range 20 {
		expect(t, decodeAll[row](t, Options{}, labels("a")), "[{1 a} {1 a} {1 a} {1 a}]")
		expect(t, decodeAll[row](t, Options{}, labels("")), "[{1 } {1 } {1 } {1 }]")
		expect(t, decodeAll[row](t, Options{}, blockOf("n Int16", []any{1}, []any{-1})), "error: row 1")
		expect(t, decodeAll[row](t, Options{IgnoreUnknownColumns: true}, extra), "[{2 }]")
		expect(t, decodeAll[row](t, Options{}, extra), `error: no field for column "other"`)
	}
}

func TestAReleasedDecoderLetsGoOfTheBlockAndTheRows(t *testing.T) {
	type row struct {
		Label string
		Text  *string
	}
	block := blockOf("label LowCardinality(String), text String", slices.Repeat([][]any{{"a", "b"}}, 300)...)
	d := NewDecoder[row](Options{})
	var last weak.Pointer[string]
	must(d.Yield(t.Context(), block, func(r row, _ error) bool {
		last = weak.Make(r.Text)
		return true
	}))
	dictionary := weak.Make(block.Fields[0].Column.(*native.LowCardinalityColumn).Dictionary.(*native.StringColumn))
	d.Release()
	runtime.GC()
	if last.Value() != nil || dictionary.Value() != nil {
		t.Errorf("still alive: the last row's text, %v; the block's dictionary, %v", last.Value() != nil, dictionary.Value() != nil)
	}
	runtime.KeepAlive(d)
}
