package chcluster

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// oneRow returns a table, and a row of it.
func oneRow(t testing.TB) (*chnative.Table, *native.Block) {
	block, err := native.NewBlock("s String, small Int8, n UInt64, at DateTime, `7` UInt8, maybe Nullable(UInt8), " +
		"pair Tuple(LowCardinality(String), Enum8('a' = 1)), list Array(UInt8), made UInt8")
	if err != nil {
		t.Fatal(err)
	}
	table := &chnative.Table{TimeZone: "Asia/Tokyo"}
	for _, f := range block.Fields {
		table.Columns = append(table.Columns, chnative.Column{Name: f.Name, Type: f.Column.Type()})
	}
	findColumn(table, "made").DefaultKind = "MATERIALIZED"
	row := chnative.Row{Values: []any{"hello", -3, 42, "2024-02-29 23:00:00", 1, 1, []any{"x", "a"}, []int{}, 0}}
	for block, err := range chnative.Encode(block, func(yield func(chnative.Row, error) bool) { yield(row, nil) }) {
		if err != nil {
			t.Fatal(err)
		}
		return table, block.Clone()
	}
	panic("there is no block")
}

func compileText(text string, table *chnative.Table) (*key, error) {
	parsed, err := parseKey(text)
	if err != nil {
		return nil, err
	}
	return compileKey(parsed, table)
}

// keyValues are the server's.
var keyValues = map[string]uint64{
	"cityHash64(s)":      2578220239953316063,
	"cityHash64(small)":  5576985929327939410,
	"cityHash64(s, n)":   4450044188061605881,
	"cityHash64((s, n))": 4450044188061605881,
	"intHash32(`n`)":     1228623923,
	"small":              1<<32 - 3,
	"(n % 10) % 300":     2,
	"`7`":                1,
	"toYYYYMMDD(at)":     20240301,
}

func TestKeyValues(t *testing.T) {
	table, row := oneRow(t)
	for text, want := range keyValues {
		k, err := compileText(text, table)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := k.values(row)[0]; got != want {
			t.Errorf("%s is %d, want %d", text, got, want)
		}
	}
}

var refusedKeys = map[string]string{
	"n + 1":                          `"+" is not supported`,
	"small % 2":                      "Int8 is not supported",
	"n % 0":                          "not a positive number",
	"n % `7`":                        "not a positive number",
	"7":                              "not a column",
	"s":                              "String is not supported",
	"cityHash64()":                   "with 0 arguments",
	"cityHash64(maybe)":              "Nullable(UInt8) is not supported",
	"cityHash64(list)":               "Array(UInt8) is not supported",
	"cityHash64(pair, made)":         "MATERIALIZED",
	"toYYYYMM(at, 'UTC')":            "not supported",
	"farmHash64(s)":                  "farmHash64",
	"intHash64(n":                    "not supported",
	strings.Repeat("(", 5000) + "n)": "too long",
}

func TestRefusedKeys(t *testing.T) {
	table, _ := oneRow(t)
	for text, want := range refusedKeys {
		if _, err := compileText(text, table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %q", text, err, want)
		}
	}
}

// A server whose rules for a zone differ from ours for one year must not go unnoticed.
func TestSampleShowsOtherZoneRules(t *testing.T) {
	table, _ := oneRow(t)
	ours, err := compileText("toYYYYMM(at)", table)
	if err != nil {
		t.Fatal(err)
	}
	sample := ours.sample()
	before := ours.values(sample)
	times, _ := native.Values[uint32](sample, "at")
	for i, at := range times {
		if time.Unix(int64(at), 0).Year() == 2030 {
			times[i] += 3600
		}
	}
	if slices.Equal(ours.values(sample), before) {
		t.Error("the sample gives the same values")
	}
}

func FuzzKey(f *testing.F) {
	for text := range keyValues {
		f.Add(text)
	}
	for text := range refusedKeys {
		f.Add(text)
	}
	table, row := oneRow(f)
	f.Fuzz(func(t *testing.T, text string) {
		k, err := compileText(text, table)
		if err != nil {
			return
		}
		if k.check(row) != nil || len(k.values(row)) != 1 || len(k.values(k.sample())) != k.sample().Rows() {
			t.Error("there is not one value for each row")
		}
	})
}
