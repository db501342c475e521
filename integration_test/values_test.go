package integration

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

var dec = decimal.RequireFromString

type (
	label   string
	userID  uint16
	instant time.Time
	// csv has database/sql's methods, with a pointer receiver for both.
	csv struct{ parts []string }
)

func (c *csv) Value() (driver.Value, error) { return strings.Join(c.parts, ","), nil }

func (c *csv) Scan(src any) error {
	text, ok := src.(string)
	if c.parts = strings.Split(text, ","); !ok {
		return fmt.Errorf("csv cannot scan %T", src)
	}
	return nil
}

func (c csv) Equal(other csv) bool { return fmt.Sprint(c.parts) == fmt.Sprint(other.parts) }

func TestOutOfRangeIsRefused(t *testing.T) {
	e := newEnv(t)
	refuses(e, "UInt8", 300, "row 0", "300", "int", "UInt8", "out of range", "uint8")
	refuses(e, "UInt8", -1)
	refuses(e, "Int32", 1.9)
	refuses(e, "Enum8('a' = 1)", 257)
	refuses(e, "Enum8('a' = 1)", 2)
	refuses(e, "Enum8('a' = 1)", "b")
	refuses(e, "Bool", 2)
	refuses(e, "Float64", int64(1<<53+1))
	refuses(e, "Float32", math.MaxFloat64)
	refuses(e, "Int64", math.Pow(2, 63))
	refuses(e, "DateTime", utc("1900-01-01T00:00:00Z"))
	refuses(e, "Date", utc("2200-01-01T00:00:00Z"))
	refuses(e, "DateTime64(9)", utc("2290-01-01T00:00:00Z"))
	refuses(e, "DateTime('America/New_York')", "2024-11-03 01:30:00", "twice")
	refuses(e, "DateTime('America/New_York')", "2024-03-10 02:30:00", "never")
	refuses(e, "Decimal(5, 2)", 12345.67)
	refuses(e, "Decimal(5, 2)", dec("12345.67"))
	refuses(e, "Decimal(9, 2)", "1.239")
	refuses(e, "Decimal(9, 2)", decimal.New(1, math.MaxInt32))
	refuses(e, "FixedString(3)", "abcd")
	refuses(e, "IPv4", netip.MustParseAddr("::1"))
	refuses(e, "UUID", "junk")
	refuses(e, "Array(Map(String, Nullable(UInt8)))", []map[string]int{{"a": 1}, {"b": 256}}, "256")
	refuses(e, "Array(UInt8)", []*int{nil})
	refuses(e, "Tuple(a UInt8)", struct{ A, B int }{}, "field B")
	refuses(e, "QBit(Float32, 2)", []float32{1})
	refuses(e, "JSON(a Decimal(9, 2))", `{"a": 1.239}`)
	refuses(e, "JSON", `[1]`)
	refuses(e, "String", make(chan int))

	cannotRead[uint8](e, "300", "row 0", `"v"`, "300", "UInt16", "uint8", "uint16")
	cannotRead[int](e, "1.5")
	cannotRead[float32](e, "0.1")
	cannotRead[float64](e, "9007199254740993")
	cannotRead[bool](e, "2")
	cannotRead[int](e, "toDecimal32(1.5, 1)")
	cannotRead[[]int](e, "[1, NULL]", "NULL")
	cannotRead[string](e, "NULL::Nullable(String)", "NULL")
	cannotRead[time.Time](e, "1")
	cannotRead[[3]int](e, "[1, 2]")
	cannotRead[map[any]int](e, "map([1], 2)", "Pair")
}

func TestLosslessConversions(t *testing.T) {
	e := newEnv(t)
	stores(e, "FixedString(3)", "a", "hex(v)", "610000")
	stores(e, "UInt8", true, "v", "1")
	stores(e, "Bool", 1, "v", "true")
	stores(e, "Int64", userID(7), "v", "7")
	stores(e, "Int8", 3.0, "v", "3")
	stores(e, "UInt256", new(big.Int).Lsh(big.NewInt(1), 255), "v", "57896044618658097711785492504343953926634992332820282019728792003956564819968")
	stores(e, "UUID", someUUID.String(), "v", someUUID.String())
	stores(e, "String", someUUID, "v", someUUID.String())
	stores(e, "Decimal(9, 2)", "1.50", "v", "1.5")
	stores(e, "Decimal(76, 40)", 0.1, "v", "0.1")
	stores(e, "IPv6", "1.2.3.4", "v", "::ffff:1.2.3.4")
	stores(e, "IPv4", net.ParseIP("1.2.3.4"), "v", "1.2.3.4")
	stores(e, "Enum8('a' = 1, 'b' = 2)", label("b"), "v", "b")
	stores(e, "Enum16('a' = 1, 'b' = 2000)", 2000, "v", "b")
	stores(e, "LowCardinality(String)", slog.LevelWarn, "v", "WARN")
	stores(e, "Int8", slog.LevelWarn, "v", "4")
	stores(e, "Array(String)", []csv{{[]string{"a", "b"}}}, "v", "['a,b']")
	stores(e, "Map(String, Nullable(Int64))", map[string]int{"b": 2, "a": 1}, "v", "{'a':1,'b':2}")
	stores(e, "Map(Int8, String)", []chnative.Pair{{Key: 2, Value: "x"}, {Key: 2, Value: "y"}}, "v", "{2:'x',2:'y'}")
	stores(e, "Tuple(x UInt8, y String)", map[string]any{"y": "it's", "x": 1}, "v", `(1,'it\'s')`)
	stores(e, "Tuple(UInt8, String)", pointXY{1, "a"}, "v", "(1,'a')")
	stores(e, "Polygon", [][][2]float64{{{1, 2}}}, "v", "[[(1,2)]]")
	stores(e, "Time", 90*time.Minute, "v", "01:30:00")
	stores(e, "DateTime64(3)", instant(utc("2290-01-01T00:00:00.5Z")), "v", "2290-01-01 00:00:00.500")
	stores(e, "DateTime64(3)", utc("1969-12-31T23:59:59.5Z"), "v", "1969-12-31 23:59:59.500")
	stores(e, "Date32", utc("1960-06-15T00:00:01Z"), "v", "1960-06-15")
	stores(e, "QBit(Float32, 2)", []float64{1, 2.5}, "v", "[1,2.5]")

	reads(e, "count()", 1)
	reads(e, "'a'", label("a"))
	reads(e, "toUInt8(1)", true)
	reads(e, "toInt128(-5)", int8(-5))
	reads(e, "toUInt64(5)", big.NewInt(5))
	reads(e, "toDecimal64(-0.05, 3)", "-0.05")
	reads(e, "toDecimal128(0.1, 30)", 0.1)
	reads(e, "toDecimal32(2, 2)", 2)
	reads(e, "'b'::Enum8('a' = 1, 'b' = 2)", 2)
	reads(e, "'WARN'::Enum8('WARN' = 4)", slog.LevelWarn)
	reads(e, "'WARN'", slog.LevelWarn)
	reads(e, "toIPv4('1.2.3.4')", net.IP{1, 2, 3, 4})
	reads(e, "toIPv6('::1')", "::1")
	reads(e, "'"+someUUID.String()+"'", someUUID)
	reads(e, "toUUID('"+someUUID.String()+"')", uuid.NullUUID{UUID: someUUID, Valid: true})
	reads(e, "['a,b']", []csv{{[]string{"a", "b"}}})
	reads(e, "map('a', toNullable(toInt64(1)))", map[string]int{"a": 1})
	reads(e, "map(1, 'first', 1, 'second')", map[int]string{1: "first"})
	reads(e, "map(1, 'first', 1, 'second')", []chnative.Pair{{Key: uint8(1), Value: "first"}, {Key: uint8(1), Value: "second"}})
	reads(e, "toDateTime64('2290-01-01 00:00:00', 3, 'UTC')", utc("2290-01-01T00:00:00Z"))
	reads(e, "toIntervalMinute(90)", 90*time.Minute)
	reads(e, "toIntervalMonth(2)", 2)
	reads(e, "[1, 2]::QBit(BFloat16, 2)", []float32{1, 2})
	reads(e, "[(1, 2)]::Ring", [][2]float64{{1, 2}})
	reads(e, "[]", []string{})
	reads(e, "toFixedString('ab', 2)", [2]byte{'a', 'b'})
}

func TestDeliberateLosses(t *testing.T) {
	e := newEnv(t)
	stores(e, "DateTime64(1)", utc("1969-12-31T23:59:59.99Z"), "v", "1969-12-31 23:59:59.9")
	stores(e, "Date", utc("2024-03-05T23:30:00-08:00"), "v", "2024-03-05")
	stores(e, "DateTime", time.Time{}, "v", "1970-01-01 00:00:00")
	stores(e, "Float32", 0.1, "v", "0.1")
	stores(e, "BFloat16", 1.006, "v", "1.0078125")
	stores(e, "Decimal(9, 2)", 1.239, "v", "1.24")
	stores(e, "Float64", dec("0.1"), "v", "0.1")
}

func TestNulls(t *testing.T) {
	e := newEnv(t)
	stores(e, "Nullable(Int64)", sql.NullInt64{}, "v", `\N`)
	stores(e, "Nullable(String)", sql.NullString{String: "abc", Valid: true}, "v", "abc")
	stores(e, "Nullable(String)", `\N`, "isNull(v), v", "0\t\\N")
	stores(e, "Nullable(String)", []byte(nil), "v", `\N`)
	stores(e, "Nullable(Decimal(9, 2))", (*decimal.Decimal)(nil), "v", `\N`)
	stores(e, "Nullable(Enum8('a' = 1))", (*string)(nil), "v", `\N`)
	stores(e, "Array(LowCardinality(Nullable(String)))", []sql.Null[label]{{}, {V: "", Valid: true}}, "v", "[NULL,'']")
	refuses(e, "String DEFAULT 'bar'", (*string)(nil), "NULL")
	refuses(e, "String DEFAULT 'bar'", any(nil), "NULL")

	for typ, want := range map[string]string{"String": "", "Enum8('b' = 2, 'a' = 1)": "a", "Array(UInt8)": "[]"} {
		table := e.table("id UInt8, v " + typ + ", other UInt8 DEFAULT 1")
		for name, path := range insertPaths(e, table, typ, any(nil)) {
			if name != "parameter" { // which has no column to ask about a DEFAULT
				check(t, path(0))
			}
		}
		e.holds("SELECT DISTINCT v FROM "+table, want)
	}

	reads(e, "toLowCardinality(toNullable('a'))", sql.NullString{String: "a", Valid: true})
	reads(e, "NULL::LowCardinality(Nullable(String))", sql.NullString{})
	reads(e, "NULL", (*int)(nil))
	reads(e, "[NULL, 'a']::Array(Nullable(Enum8('a' = 1)))", []*string{nil, new("a")})
	reads(e, "[NULL, toDate(1)]", []sql.Null[time.Time]{{}, {V: utc("1970-01-02T00:00:00Z"), Valid: true}})
	var text sql.NullString
	check(t, e.db.QueryRow("SELECT toLowCardinality(toNullable('a'))").Scan(&text))
	equal(t, text, sql.NullString{String: "a", Valid: true})
}

func TestTimeZones(t *testing.T) {
	e := envOn(t, privateServer(t, chtest.Config{TimeZone: "Asia/Kolkata"}))
	stores(e, "DateTime", "2024-03-05 10:00:00", "v", "2024-03-05 10:00:00")
	stores(e, "DateTime64(3)", utc("1960-01-01T00:00:00.25Z"), "toUnixTimestamp64Milli(v)", "-315619199750")
	selects(e, []string{"1"}, "SELECT toDate('2024-03-05') = ?", utc("2024-03-05T00:00:00Z"))
	zoneOf := func(q chnative.Querier, query string, args ...any) string {
		return must(chnative.QueryOne[time.Time](e.ctx, q, query, args...)).Location().String()
	}
	const tokyo = "Asia/Tokyo"
	equal(t, zoneOf(e.client, "SELECT now()"), "Asia/Kolkata")
	equal(t, zoneOf(e.client, "SELECT today()"), "UTC")
	equal(t, zoneOf(e.client, "SELECT now('Europe/Paris')", chnative.Settings{"session_timezone": tokyo}), "Europe/Paris")
	equal(t, zoneOf(e.client, "SELECT now()", chnative.Settings{"session_timezone": tokyo}), tokyo)
	equal(t, zoneOf(e.client, "SELECT now() settings /* here */ session_timezone = ?;", tokyo), tokyo)
	var at time.Time
	check(t, e.db.QueryRow("SELECT now()", chnative.Settings{"session_timezone": tokyo}).Scan(&at))
	equal(t, at.Location().String(), tokyo)
	conn := must(e.client.Acquire(e.ctx))
	defer conn.Release()
	check(t, conn.Exec(e.ctx, "SET session_timezone = 'Asia/Tokyo'"))
	equal(t, zoneOf(conn, "SELECT now()"), tokyo)
}

func TestAwkwardTypeNames(t *testing.T) {
	e := newEnv(t)
	stores(e, `Enum8('a\'b' = 1, 'plain' = 2)`, "a'b", "toInt8(v)", "1")
	reads(e, `2::Enum8('a\'b' = 1, 'plain' = 2)`, "plain")
	reads(e, `1::Enum8('a\'b\'c' = 1)`, "a'b'c")
	reads(e, `1::Enum8('a,b = 2)\\\n' = 1)`, "a,b = 2)\\\n")
	for _, expression := range []string{"(1, 2)::Tuple(`a b` UInt8, c UInt8)", "tuple()", "((1, 2), (3, 4))", "map([1], [2])", "(1, 2)::Point::Geometry", "[(1, 2)]::LineString::Geometry"} {
		typ := e.http("SELECT toTypeName(%s) FORMAT TSVRaw", expression)
		stores(e, typ, one[any](e, "SELECT "+expression), "v", e.http("SELECT %s FORMAT TSVRaw", expression))
	}
}

func TestAnyHasExactWidthsAndMarshals(t *testing.T) {
	e := newEnv(t)
	row := one[chnative.Row](e, `SELECT toInt16(1) a, toFloat32(2) b, ['x', NULL] c, map('k', toUInt32(1)) d, (1, 'x') e, (1, 'x')::Tuple(n UInt8, s String) f,
		toInt128(3) g, map(1.5, 2) h, toDate(0)::Dynamic i, NULL j`)
	equal(t, row.Values, []any{
		int16(1), float32(2), []*string{new("x"), nil}, map[string]uint32{"k": 1}, []any{uint8(1), "x"}, map[string]any{"n": uint8(1), "s": "x"},
		big.NewInt(3), []chnative.Pair{{Key: 1.5, Value: uint8(2)}}, chnative.Variant{Type: "Date", Value: time.Unix(0, 0)}, nil,
	})
	equal(t, string(must(json.Marshal(row))), `{"a":1,"b":2,"c":["x",null],"d":{"k":1},"e":[1,"x"],"f":{"n":1,"s":"x"},"g":3,"h":[{"Key":1.5,"Value":2}],"i":"1970-01-01T00:00:00Z","j":null}`)
}

func TestVariantsKeepTheirType(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"allow_suspicious_variant_types": 1} })
	const typeAndValue = "variantType(v), v"
	stores(e, "Variant(Float64, Int64)", int64(1<<53+1), typeAndValue, "Int64\t9007199254740993")
	stores(e, "Variant(Float64, Int64)", 1.0, typeAndValue, "Float64\t1")
	stores(e, "Variant(String, UInt8)", "7", typeAndValue, "String\t7")
	stores(e, "Variant(String, UInt8)", 7, typeAndValue, "UInt8\t7")
	stores(e, "Variant(Array(String), Array(UInt8))", []any{7}, typeAndValue, "Array(UInt8)\t[7]")
	stores(e, "Variant(Date, DateTime64(3))", utc("2020-01-01T01:02:03.5Z"), "v", "2020-01-01 01:02:03.500")
	stores(e, "Variant(Date, String)", chnative.Variant{Type: "Date", Value: "2020-01-01"}, typeAndValue, "Date\t2020-01-01")
	refuses(e, "Variant(String, UInt8)", 300)
	stores(e, "Dynamic", "42", "dynamicType(v)", "String")
	stores(e, "Dynamic", []int16{1}, "dynamicType(v)", "Array(Int16)")
	stores(e, "Dynamic", dec("1.25"), "dynamicType(v), v", "Decimal(38, 2)\t1.25")
	stores(e, "Dynamic", chnative.Variant{Type: "UInt16", Value: 5}, "dynamicType(v)", "UInt16")
	reads(e, "toUInt16(5)::Dynamic", chnative.Variant{Type: "UInt16", Value: uint16(5)})
	reads(e, "toUInt16(5)::Dynamic", 5)
	reads(e, "NULL::Dynamic", chnative.Variant{})
}

func TestJSON(t *testing.T) {
	e := newEnv(t)
	type inner struct {
		Day  time.Time `json:"day"`
		Note string    `json:"note,omitempty"`
	}
	type document struct {
		N     int     `json:"n"`
		Tags  []any   `json:"tags"`
		Inner *inner  `json:"inner"`
		List  []inner `json:"list"`
	}
	const text = `{"inner":{"day":"2020-01-02"},"list":[{"day":"2020-01-02 03:04:05","note":"2021-01-01"}],"n":9007199254740993,"tags":[1,"x"]}`
	literal := "'" + text + "'::JSON"
	reads(e, literal, text)
	reads(e, literal, json.RawMessage(text))
	reads(e, literal, document{1<<53 + 1, []any{json.Number("1"), "x"}, &inner{Day: utc("2020-01-02T00:00:00Z")}, []inner{{utc("2020-01-02T03:04:05Z"), "2021-01-01"}}})
	reads(e, `'{"a":{"b":[1,2]},"a0":true,"t":5}'::JSON(t UInt8)`, map[string]any{"a": map[string]any{"b": []any{int64(1), int64(2)}}, "a0": true, "t": uint8(5)})
	reads(e, `'{"a":1,"a.b":2}'::JSON`, map[string]any{"a": int64(1), "a.b": int64(2)})
	reads(e, `'{"a":1,"a.b":2}'::JSON`, `{"a":1,"a.b":2}`)
	equal(t, one[document](e, "SELECT "+literal).N, 1<<53+1)

	stores(e, "JSON", text, "v", text)
	stores(e, "JSON", json.RawMessage(`{"a": [1, 2.5]}`), "v, dynamicType(v.a)", `{"a":[1,2.5]}`+"\tArray(Nullable(Float64))")
	stores(e, "JSON(n UInt8)", document{N: 1, Tags: []any{1, "x", nil}}, "v", `{"n":1,"tags":[1,"x",null]}`)
	stores(e, "JSON", map[string]any{"i": 1, "l": []any{map[string]int{"k": 2}}, "s": []string{"a"}}, "v, v.l[].k", `{"i":1,"l":[{"k":2}],"s":["a"]}`+"\t[2]")

	// What the server would change if it were given text.
	stores(e, "Array(JSON)", []string{`{"p":"2020/01/02"}`}, "v[1].p", "2020/01/02")
	table := e.table("id UInt8, v JSON")
	exact := []cell[map[string]any]{
		{1, map[string]any{"p": int64(10)}}, {2, map[string]any{"p": 10.75}},
		{3, map[string]any{"p": "2020/01/02", "q": []any{true, int64(1)}, "r": []any{int64(1<<53 + 1), 1.5}}},
	}
	check(t, chnative.Insert(e.ctx, e.client, table, exact))
	e.holds("SELECT v FROM "+table+" FORMAT TSVRaw", `{"p":10}`+"\n"+`{"p":10.75}`+"\n"+`{"p":"2020\/01\/02","q":[true,1],"r":[9007199254740993,1.5]}`)
	equal(t, all[cell[map[string]any]](e, "SELECT * FROM "+table), exact)

	const overflowing = `SELECT ['{"s":11}', '{"s":12.5}', '{"s":"x"}'][number + 1]::JSON(max_dynamic_types=1) FROM numbers(3)`
	equal(t, all[map[string]any](e, overflowing), []map[string]any{{"s": int64(11)}, {"s": 12.5}, {"s": "x"}})

	wide := map[string]any{}
	for i := range 1100 {
		wide[fmt.Sprint("k", i)] = int64(i)
	}
	reads(e, "'"+string(must(json.Marshal(wide)))+"'::JSON", wide)
	stores(e, "JSON", wide, "length(JSONAllPaths(v)), v.k1099", "1100\t1099")

	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	for _, typ := range []string{"JSON", "Dynamic"} {
		refuses(e, typ, cyclic, "nested")
	}
}

func TestStructMapping(t *testing.T) {
	e := newEnv(t)
	type Audit struct{ CreatedBy string }
	type base struct{ ID int }
	type row struct {
		base
		*Audit
		Label   string `ch:"the name"`
		Ignored int    `ch:"-"`
		hidden  int
	}
	table := e.table("id UInt8, created_by String, `the name` String, kept UInt8 DEFAULT 7, computed UInt8 MATERIALIZED id + 1")
	check(t, chnative.Insert(e.ctx, e.client, table, []row{{base{1}, &Audit{"me"}, "a", 5, 6}, {base: base{2}}}))
	e.holds("SELECT *, computed FROM "+table, "1\tme\ta\t7\t2\n2\t\t\t7\t3")
	got := one[*row](e, "SELECT * EXCEPT kept FROM "+table)
	equal(t, fmt.Sprint(got.ID, got.CreatedBy, got.Label, got.Ignored, got.hidden), fmt.Sprint(1, "me", "a", 0, 0))

	fails(t, errorOf(chnative.QueryOne[row](e.ctx, e.client, "SELECT * FROM "+table)), `no field for column "kept"`)
	fails(t, errorOf(chnative.QueryOne[base](e.ctx, e.client, "SELECT 1 AS id, 2 AS i_d")), "matches both")
	fails(t, errorOf(chnative.QueryOne[int](e.ctx, e.client, "SELECT 1, 2")), "chnative.Row")
	fails(t, chnative.Insert(e.ctx, e.client, table, []struct{ ID, Typo int }{{}}), "Typo")
	fails(t, chnative.Insert(e.ctx, e.client, table, []*row{nil}), "row 0 is nil")
	fails(t, chnative.Insert(e.ctx, e.client, table+" SELECT 1 --", []row{{}}), "not a table name")

	type stamped struct {
		time.Time
		ID int
	}
	equal(t, one[stamped](e, "SELECT toDateTime(5) AS time, 6 AS id").Unix(), 5)

	// The columns are looked up again when those remembered are gone.
	e.http("ALTER TABLE %s RENAME COLUMN created_by TO createdBy", table)
	check(t, chnative.Insert(e.ctx, e.client, table, []row{{Audit: &Audit{"you"}}}))
	e.holds("SELECT count() FROM "+table+" WHERE createdBy = 'you'", "1")

	var rows []int
	var last error
	for n, err := range chnative.Query[uint8](e.ctx, e.client, "SELECT number * 100 FROM numbers(5) SETTINGS max_block_size = 2") {
		if last = err; err == nil {
			rows = append(rows, int(n))
		}
	}
	equal(t, rows, []int{0, 100, 200})
	if conversion, ok := errors.AsType[*chnative.ConversionError](last); !ok || conversion.Row != 3 {
		t.Errorf("the error is %v, want one for row 3", last)
	}
}

func TestJSONTextIsNeverRepaired(t *testing.T) {
	e := newEnv(t)
	table := e.table("doc JSON")
	for _, bad := range []string{"\xff", `\ud83d`, `\ude00`, `\ud83d \ude00`, `\ud83d\n`, `\ud83d\ud83d\ude00`} {
		fails(t, chnative.Insert(e.ctx, e.client, table, []string{`{"a":"` + bad + `"}`}), "UTF-8")
		fails(t, chnative.Insert(e.ctx, e.client, table, []map[string]any{{"a": json.RawMessage(`"` + bad + `"`)}}), "UTF-8")
	}
	check(t, chnative.Insert(e.ctx, e.client, table, []string{`{"a":"\uD83D\ude00\\ud83d\ufffd"}`}))
	e.holds("SELECT hex(doc.a::String) FROM "+table, "F09F98805C7564383364EFBFBD")
}
