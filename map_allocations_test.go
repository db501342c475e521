// Reflection, which the tag chnative_plain leaves maps to, allocates for each entry.

//go:build !chnative_plain

package chnative_test

import (
	"fmt"
	"testing"

	"github.com/chnative/chnative/native"
)

func TestMapsAndJSONTextAreWrittenWithoutAllocating(t *testing.T) {
	type row struct {
		Map   map[int16]float32
		Tuple map[string]any
		Doc   string
	}
	schema := must(native.NewBlock("map Map(Int16, Float32), tuple Tuple(a Int64, b String), doc JSON"))
	rows := make([]row, 50_000)
	for i := range rows {
		rows[i] = row{map[int16]float32{int16(i): 1, -1: 2}, map[string]any{"a": i, "b": "x"}, fmt.Sprintf(`{"s":"%d","o":{"ok":true}}`, i)}
	}
	perRow := testing.AllocsPerRun(3, func() { encodeSlice(schema, rows) }) / float64(len(rows))
	if perRow > 0.1 {
		t.Errorf("%.3f allocations a row", perRow)
	}
}
