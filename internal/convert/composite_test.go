package convert

import (
	"encoding/json"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

func TestKeysThatCollide(t *testing.T) {
	checkWrites(t, stateIn(""), []writeCase{
		{"Map(Int8, Int8)", map[string]int{"1": 1, "01": 2}, "!would become one"},
		{"Map(LowCardinality(FixedString(2)), Int8)", map[string]int{"a": 1, "a\x00": 2}, "!would become one"},
		{"Map(DateTime, Int8)", map[time.Time]int{time.Unix(1, 0): 1, time.Unix(1, 1): 2}, "!would become one"},
		{"Map(String, Int8)", map[any]int{1: 1, "1": 2}, "!would become one"},
		{"Map(String, Int8)", map[status]int{1: 1, 2: 2}, "!would become one"},
		{"Map(Int8, Int8)", map[string]int{"1": 1, "02": 2}, "{2:2,1:1}"},
		{"Map(Int8, Int8)", []native.Pair{{Key: 1, Value: 1}, {Key: 1, Value: 2}}, "{1:1,1:2}"},
	})
	checkReads(t, stateIn(""), []readCase{
		{"Map(String, Int8)", "{'1':1,'01':2}", map[int]int{}, "would become one"},
		{"Map(LowCardinality(String), Int8)", "{'1':1,'1':1,'+1':2}", map[int]int{}, "would become one"},
		{"Map(Decimal(38, 30), Int8)", "{1:1,1.000000000000000000001:2}", map[float64]int{}, "would become one"},
		{"Map(String, Int8)", "{'1':1,'1':2,'02':3}", map[int]int{1: 1, 2: 3}, ""},
	})
}

// Asking a map for the keys of the one before must give what sorting does.
func TestMapsAreWrittenInKeyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]map[int32]string, 2000)
	for i := range rows {
		rows[i] = map[int32]string{-7: "first"}
		for range 2 + random.IntN(20)/19 {
			key := int32(len(rows[i]) + random.IntN(8)/7*5)
			rows[i][key] = strconv.Itoa(i)
		}
	}
	c := native.NewColumn(mustParseType("Map(Int32, String)"))
	plan, _ := encodePlanFor(c.Type(), reflect.TypeOf(rows[0]))
	s := new(State)
	for chunk := range slices.Chunk(rows, 7) {
		if err := plan.Encode(s, c, mem.Over(mem.TypeFor[map[int32]string](), chunk)); err != nil {
			t.Fatal(err)
		}
	}
	for i, row := range rows {
		var entries []string
		for _, key := range slices.Sorted(maps.Keys(row)) {
			entries = append(entries, strconv.Itoa(int(key))+":'"+row[key]+"'")
		}
		if want := "{" + strings.Join(entries, ",") + "}"; spell(c, i) != want {
			t.Fatalf("row %d is %s, want %s", i, spell(c, i), want)
		}
	}
	checkWrites(t, s, []writeCase{
		{"Dynamic", map[string]any{"b": map[string]any{"d": 1, "c": 2}, "a": map[string]any{"f": 3, "e": 4}}, "{'a':{'e':4,'f':3},'b':{'c':2,'d':1}}::Map(String, Dynamic)"},
		{"Map(Float64, Int8)", map[float64]int{math.NaN(): 1, -1: 2}, "{nan:1,-1:2}"},
	})
}

func TestSequencesAreOrderedMaps(t *testing.T) {
	reusing := func(yield func([]byte, any) bool) {
		key := []byte{0}
		for _, key[0] = range []byte("zaz") {
			if !yield(key, key[0]) {
				return
			}
		}
	}
	checkWrites(t, stateIn(""), []writeCase{
		{"Map(Int8, String)", slices.Backward([]string{"a", "b"}), "{1:'b',0:'a'}"},
		{"Map(String, UInt8)", reusing, "{'z':122,'a':97,'z':122}"},
		{"Array(Map(Int8, String))", []iter.Seq2[int, string]{nil, slices.All([]string{"a"})}, "[{},{0:'a'}]"},
		{"Dynamic", maps.All(map[int64]string{0: "a"}), "{0:'a'}::Map(Int64, String)"},
		{"Map(Int8, Int8)", slices.All([]int{1, 300, 2}), "!out of range"},
		{"Map(Int8, Int8)", slices.All([]any{nil}), "!not Nullable"},
		{"Map(Int8, Int8)", slices.Values([]int{1}), "!same kind"},
		{"Array(Int8)", slices.All([]int{1}), "!same kind"},
	})
}

func TestCompositesAsText(t *testing.T) {
	checkWrites(t, stateIn("Asia/Kolkata"), []writeCase{
		{"Array(String)", "['a','b']", "['a','b']"},
		{"Array(String)", []byte("['a']"), "['a']"},
		{"Array(String)", []byte(nil), "[]"},
		{"Array(UInt8)", []byte("[1]"), "[91,49,93]"},
		{"Array(DateTime)", "['2024-03-05 05:30:00']", "['2024-03-05 00:00:00']"},
		{"Tuple(a Int8, b Map(String, JSON))", `(1,{'k':'{"x":1}'})`, `(1,{'k':'{"x":1}'})`},
		{"Array(Int8)", "[1,300]", "!out of range"},
		{"Variant(Array(Int8), String)", "[1]", "[1]::String"},
		{"Variant(Array(Int8), Int8)", "[1]", "[1]::Array(Int8)"},
		{"Map(String, Int8)", json.RawMessage("{'a':1}"), "!invalid character"},
		{"Map(String, Int8)", json.RawMessage(`{"a":1}`), "{'a':1}"},
		{"Map(String, Int8)", json.RawMessage(nil), "{}"},
		{"Array(String)", json.RawMessage(`["a"]`), "['a']"},
		{"Array(Int64)", json.RawMessage(`[1,9007199254740993]`), "[1,9007199254740993]"},
		{"Tuple(String)", json.RawMessage(`1`), "!same kind"},
		{"Variant(Array(Int8), String)", json.RawMessage(`[1]`), "[1]::String"},
		{"Array(String)", net.IP{1, 2, 3, 4}, "!"},
		{"String", decimal.New(1, 2_000_000_000), "!more than 2000 digits"},
	})
	checkReads(t, stateIn(""), []readCase{
		{"Array(Nullable(String))", []any{"it's", nil}, `['it\'s',NULL]`, ""},
		{"Map(String, Int8)", map[string]int{"a": 1}, []byte("{'a':1}"), ""},
		{"Array(String)", []int{49, 50}, json.RawMessage(`["49","50"]`), ""},
		{"Dynamic", []int{1}, "[1]", ""},
		{"Array(Array(Int8))", [][]int{{1}, {}}, []string{"[1]", "[]"}, ""},
	})
}

func fromJSON(t *testing.T, text string, useNumber bool) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	if useNumber {
		decoder.UseNumber()
	}
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhatEncodingJSONDecodes(t *testing.T) {
	s := stateIn("")
	s.FromJSON = true
	for _, test := range []struct{ typ, text, want, withNumbers string }{
		{"UInt8", "255", "255", ""},
		{"UInt8", "256", "!out of range", ""},
		{"Int32", "1.5", "!not exactly", ""},
		{"Int32", "1e3", "1000", ""},
		{"Int64", "9007199254740991", "9007199254740991", ""},
		{"Int64", "9007199254740993", "!UseNumber", "9007199254740993"},
		{"String", "9007199254740993", "!UseNumber", "9007199254740993"},
		{"Array(UInt64)", "[1, 18446744073709551615]", "!UseNumber", "[1,18446744073709551615]"},
		{"Float64", "1e300", "1e300", ""},
		{"Decimal(38, 20)", "19.99", "19.99", ""},
		{"Decimal(38, 9)", "123456789.123456789", "!UseNumber", "123456789.123456789"},
		{"Bool", "1", "true", ""},
		{"Enum8('a' = 1, '1' = 2)", "1", "a", ""},
		{"Enum8('a' = 1)", "2", "!not a member", ""},
		{"IPv4", "16909060", "1.2.3.4", ""},
		{"UUID", `"X550e8400-e29b-41d4-a716-446655440000Y"`, "!not a UUID", ""},
		{"String", `{"b":[1,"<"],"a":null}`, `{"a":null,"b":[1,"<"]}`, ""},
		{"Map(UInt8, String)", `{"2":true,"1":[1.5]}`, "{1:'[1.5]',2:'true'}", ""},
		{"Tuple(a Int8, b Nullable(String), c Enum8('x' = 5))", `{"a":null}`, "(0,NULL,'x')", ""},
		{"Tuple(a Int8)", `{"a":1,"z":2}`, `!key "z"`, ""},
		{"Tuple(Int8, Date)", `[1,"2024-03-05"]`, "(1,'2024-03-05')", ""},
		{"Tuple(Int8, Date)", `[1]`, "!2 elements", ""},
		{"Nested(name String, at DateTime)", `[{"name":"a","at":5},{"name":"b"}]`, "[('a','1970-01-01 00:00:05'),('b','1970-01-01 00:00:00')]", ""},
		{"Dynamic", "5", "5::Float64", "5::Int64"},
		{"Dynamic", "9007199254740993", "9007199254740992::Float64", "9007199254740993::Int64"},
		{"JSON", `{"id":9007199254740993}`, `{"id":9007199254740992}`, `{"id":9007199254740993}`},
		{"Variant(String, UInt8, Float32)", "5", "5::Float32", "5::UInt8"},
		{"Variant(String, UInt8, Float64)", "0.5", "0.5::Float64", ""},
		{"Array(Int8)", `{"a":1}`, "!same kind", ""},
	} {
		if test.withNumbers == "" {
			test.withNumbers = test.want
		}
		checkWrites(t, s, []writeCase{
			{test.typ, fromJSON(t, test.text, false), test.want},
			{test.typ, fromJSON(t, test.text, true), test.withNumbers},
		})
	}
	s.IgnoreUnknownKeys = true
	checkWrites(t, s, []writeCase{{"Tuple(a Int8)", map[string]any{"a": 1, "z": 2}, "(1)"}})
	checkWrites(t, stateIn(""), []writeCase{
		{"Int64", float64(1 << 60), "1152921504606846976"},
		{"String", map[string]any{}, "!same kind"},
		{"Tuple(a Int8)", map[string]any{}, `!no key "a"`},
	})
}

func TestDotsInJSONKeys(t *testing.T) {
	s := new(State)
	document := map[string]any{"a.b": map[string]any{"c.d": int64(1)}}
	for _, test := range []struct {
		escaped bool
		path    string
		back    map[string]any
	}{
		{true, "a%2Eb.c%2Ed", document},
		{false, "a.b.c.d", map[string]any{"a": map[string]any{"b": map[string]any{"c": map[string]any{"d": int64(1)}}}}},
	} {
		s.StartBlock(&native.Block{EscapedDots: test.escaped})
		for _, value := range []any{document, `{"a.b":{"c.d":1}}`} {
			c, err := write(s, "JSON", value)
			if err != nil || c.(*native.JSONColumn).Path(0) != test.path {
				t.Fatalf("the paths of %v are %q (%v)", value, c.(*native.JSONColumn).Names, err)
			}
			if got, err := read(s, c, reflect.TypeOf(document)); err != nil || !reflect.DeepEqual(got, test.back) {
				t.Errorf("it reads as %v (%v)", got, err)
			}
		}
	}
}
