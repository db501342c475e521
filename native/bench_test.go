package native_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

const benchmarkRows = 20_000

// BenchmarkCodec times the Reader and the Writer alone, on one block.
func BenchmarkCodec(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func() string { return "abcdefghijklmnopqrstuvwxyz"[random.IntN(26):] }
	for typ, value := range map[string]func() any{
		"String":                 func() any { return word() },
		"LowCardinality(String)": func() any { return word() },
		"Array(UInt8)":           func() any { return []byte(word()[:1]) },
		"Decimal(18, 4)":         func() any { return random.IntN(1e9) },
		"JSON": func() any {
			user := map[string]any{"id": random.Int64N(1e6), "plan": word()}
			return map[string]any{"event": word(), "count": random.Int64N(1000), "score": random.Float64(), "ok": true, "user": user}
		},
	} {
		block := must(native.NewBlock("c " + typ))
		rows := func(yield func(any, error) bool) {
			for range benchmarkRows {
				yield(value(), nil)
			}
		}
		for encoded, err := range chnative.Encode(block.Header(), rows) {
			column := must(encoded, err).Fields[0].Column
			block.Fields[0].Column.AppendRange(column, 0, column.Len())
		}
		data := written(b, block, 0)
		perRow := func(name string, run func() error) {
			b.Run(fmt.Sprint(name, "/", typ), func(b *testing.B) {
				for b.Loop() {
					must(0, run())
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchmarkRows, "ns/row")
			})
		}
		file := bytes.NewReader(nil)
		r := native.NewReader(file)
		w := native.NewWriter(io.Discard)
		perRow("read", func() error {
			file.Reset(data)
			_, err := r.ReadBlock()
			return err
		})
		perRow("write", func() error { return w.WriteBlock(block) })
	}
}
