package chnative_test

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/native"
)

// benchmarkType times one column, without a server, so that a slow plan stands out.
func benchmarkType[T any](b *testing.B, column string, generate func(i int) T) {
	type row struct{ V T }
	b.Run(strings.ReplaceAll(fmt.Sprintf("%.40s,%T", column, *new(T)), " ", ""), func(b *testing.B) {
		schema := must(native.NewBlock("V " + column))
		random := rand.New(rand.NewPCG(1, 1))
		rows := make([]row, 100_000)
		for i := range rows {
			rows[i].V = generate(random.IntN(1e6))
		}
		file := fileOf(schema, rows)
		b.Run("write", func(b *testing.B) {
			var out bytes.Buffer
			w := native.NewWriter(&out)
			perRow(b, len(rows), func() {
				out.Reset()
				send(must(rowcodec.EncodeSlice(rowcodec.Target{Header: schema}, rows)), w)
			})
		})
		b.Run("add", func(b *testing.B) {
			perRow(b, len(rows), func() { must(0, drain(chnative.Encode(schema, seqOf(rows...)))) })
		})
		b.Run("read", func(b *testing.B) { perRow(b, len(rows), func() { must(0, drain(rowsOf[row](file))) }) })
	})
}

func BenchmarkTypes(b *testing.B) {
	words := strings.Fields("a GET cache timeout upstream /api/orders served in after the-quite-long-name-of-a-thing")
	word := func(i int) string { return words[i%len(words)] }
	berlin := must(time.LoadLocation("Europe/Berlin"))
	instant := func(i int) time.Time { return time.UnixMilli(17e11 + int64(i)*1001).In(berlin) }
	addr := func(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}) }
	id := func(i int) uuid.UUID { return uuid.UUID{byte(i), 9: byte(i >> 8)} }
	price := func(i int) decimal.Decimal { return decimal.New(int64(i), -2) }
	type point struct {
		X, Y float64
		Name string
	}

	benchmarkType(b, "Int32", func(i int) int { return i })
	benchmarkType(b, "Float32", func(i int) float64 { return float64(i) / 3 })
	benchmarkType(b, "Float64", func(i int) int64 { return int64(i) })
	benchmarkType(b, "Bool", func(i int) bool { return i%2 == 0 })
	benchmarkType(b, "Int128", func(i int) *big.Int { return big.NewInt(int64(i)) })
	benchmarkType(b, "Int128", func(i int) int64 { return int64(i) })
	benchmarkType(b, "Int128", func(i int) string { return fmt.Sprint(i, "00000000000000000000") })
	benchmarkType(b, "Decimal(18, 4)", price)
	benchmarkType(b, "Decimal(38, 10)", price)
	benchmarkType(b, "Decimal(9, 2)", func(i int) float64 { return float64(i) / 100 })
	benchmarkType(b, "Decimal(18, 2)", func(i int) string { return price(i).String() })
	benchmarkType(b, "Nullable(Decimal(18, 2))", func(i int) *decimal.Decimal { return orNil(i, price(i)) })
	benchmarkType(b, "Date", instant)
	benchmarkType(b, "DateTime('Europe/Berlin')", instant)
	benchmarkType(b, "DateTime64(3)", instant)
	benchmarkType(b, "DateTime('UTC')", func(i int) string { return instant(i).Format(time.DateTime) })
	benchmarkType(b, "Time64(6)", func(i int) time.Duration { return time.Duration(i) * time.Millisecond })
	benchmarkType(b, "String", word)
	benchmarkType(b, "String", func(i int) []byte { return []byte(word(i)) })
	benchmarkType(b, "FixedString(2)", func(i int) string { return "abcdefgh"[i%7:][:2] })
	benchmarkType(b, "FixedString(16)", func(i int) [16]byte { return id(i) })
	benchmarkType(b, "UUID", id)
	benchmarkType(b, "UUID", func(i int) string { return id(i).String() })
	benchmarkType(b, "IPv4", addr)
	benchmarkType(b, "IPv6", addr)
	benchmarkType(b, "IPv4", func(i int) net.IP { return addr(i).AsSlice() })
	benchmarkType(b, "Enum8('a' = 1, 'b' = 2, 'c' = 3)", func(i int) int8 { return int8(1 + i%3) })
	benchmarkType(b, "LowCardinality(String)", word)
	benchmarkType(b, "LowCardinality(FixedString(2))", func(i int) string { return "abcdefgh"[i%7:][:2] })
	benchmarkType(b, "LowCardinality(Nullable(String))", func(i int) *string { return orNil(i, word(i)) })
	benchmarkType(b, "Nullable(String)", func(i int) *string { return orNil(i, word(i)) })
	benchmarkType(b, "Nullable(DateTime)", func(i int) *time.Time { return orNil(i, instant(i)) })
	benchmarkType(b, "Nullable(Int64)", func(i int) sql.NullInt64 { return sql.NullInt64{Int64: int64(i), Valid: i%3 > 0} })
	benchmarkType(b, "Array(UInt32)", func(i int) []uint32 { return make([]uint32, i%6) })
	benchmarkType(b, "Array(LowCardinality(String))", func(i int) []string { return words[i%5:][:i%4] })
	benchmarkType(b, "Array(Array(Float64))", func(i int) [][]float64 { return [][]float64{{1, 2}, make([]float64, i%4)} })
	benchmarkType(b, "Tuple(X Float64, Y Float64, Name String)", func(i int) point { return point{1, 2, word(i)} })
	benchmarkType(b, "Tuple(Int64, String)", func(i int) []any { return []any{int64(i), word(i)} })
	benchmarkType(b, "Array(Tuple(X Float64, Y Float64, Name String))", func(i int) []point { return make([]point, i%4) })
	benchmarkType(b, "Map(String, UInt64)", func(i int) map[string]uint64 { return map[string]uint64{word(i): 1, word(i / 10): 2, "n": 3} })
	benchmarkType(b, "Map(String, UInt32)", func(i int) map[string]uint32 { return map[string]uint32{word(i): 1, word(i / 10): 2, "n": 3} })
	benchmarkType(b, "Map(String, String)", func(i int) map[string]string {
		return map[string]string{"host": word(i), "pod": "p", "zone": word(i / 10)}
	})
	benchmarkType(b, "Map(UInt16, String)", func(i int) map[uint16]string { return map[uint16]string{uint16(i): "a", 1: "b", 2: word(i)} })
	benchmarkType(b, "Map(String, Array(String))", func(i int) map[string][]string { return map[string][]string{word(i): words[:2], "n": nil} })
	benchmarkType(b, "Int64", func(i int) cents { return cents{int64(i)} })
	benchmarkType(b, "String", func(i int) label { return label{word(i)} })
	benchmarkType(b, "Variant(Int64, String)", func(i int) any { return []any{int64(i), word(i)}[i%2] })
	benchmarkType(b, "Dynamic", func(i int) any { return []any{int64(i), word(i), 0.5}[i%3] })
	benchmarkType(b, "JSON", func(i int) map[string]any {
		return map[string]any{word(i): int64(i), "user": map[string]any{"id": 0.5}}
	})
	benchmarkType(b, "JSON", func(i int) json.RawMessage {
		return fmt.Appendf(nil, `{"tags":[%q,"b\n"],"scores":[%d,2.5,3],"items":[{"id":%[2]d},{"id":2,"gift":true}]}`, word(i), i)
	})
	benchmarkType(b, "JSON", func(i int) point { return point{float64(i), 2.5, word(i)} })
	benchmarkType(b, "JSON", func(i int) string { return string(must(json.Marshal(point{float64(i), 2.5, word(i)}))) })
}

// cents and label convert themselves, as users' types do.
type (
	cents struct{ n int64 }
	label struct{ text string }
)

func (c cents) Value() (driver.Value, error) { return c.n, nil }

func (c *cents) Scan(value any) error {
	c.n = value.(int64)
	return nil
}

func (l label) MarshalText() ([]byte, error) { return []byte(l.text), nil }

func (l *label) UnmarshalText(text []byte) error {
	l.text = string(text)
	return nil
}

func orNil[T any](i int, value T) *T {
	if i%3 == 0 {
		return nil
	}
	return &value
}
