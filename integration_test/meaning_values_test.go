package integration

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
)

// A family groups the Go values and the column types that hold the same kind of thing.
type family uint8

const (
	otherFamily family = iota
	numberFamily
	timeFamily
	textFamily // strings and enums
	durationFamily
	addressFamily // UUIDs too
)

// An argument is a Go value to try against column types.
type argument struct {
	family family
	value  any
}

type (
	plainCount  uint8
	plainName   string
	plainTime   time.Time
	shade       int
	loudName    string
	centsValuer struct{ cents int64 }
	dottedPair  struct{ A, B string }
	pairAB      struct {
		A int32
		B string
	}
)

func (s shade) String() string { return [...]string{"red", "green", "blue"}[s] }

// MarshalText is passed over: a named string is its own content.
func (n loudName) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(n))), nil }

func (c centsValuer) Value() (driver.Value, error) { return c.cents, nil }

// String is passed over: a Valuer decides first.
func (c centsValuer) String() string { return "some cents" }

func (p dottedPair) String() string { return p.A + "." + p.B }

// scalarArguments returns values of every Go type that a column of one value takes.
func scalarArguments(random *rand.Rand) (all []argument) {
	add := func(f family, values ...any) {
		for _, value := range values {
			all = append(all, argument{f, value})
		}
	}
	small := 2 + random.IntN(120)
	cents := 1 + 2*random.Int64N(50_000)
	wide := new(big.Int).Lsh(big.NewInt(random.Int64()), 60)
	add(numberFamily, 1, int8(-small), int16(random.Int32()), random.Int32(), -random.Int64(), uint8(small), uint16(random.Uint32()),
		random.Uint32(), random.Uint64()|1<<63, uint(small), plainCount(small+1), true, false, float32(small)+0.5, float64(small+2), 19.99, float64(cents)/100,
		big.NewInt(int64(small+3)), wide, *new(big.Int).Neg(wide), decimal.New(cents, -2), decimal.New(int64(small)*10, -1), dec("0.25"),
		new(int32(small+4)), sql.NullInt32{Int32: int32(small + 5), Valid: true}, sql.Null[int]{V: small + 6, Valid: true}, centsValuer{int64(small + 7)})

	zones := []*time.Location{
		must(time.LoadLocation("Asia/Kathmandu")), must(time.LoadLocation("America/Los_Angeles")),
		time.FixedZone("PDT", 13*3600+45*60), time.FixedZone("", -(9*3600 + 30*60)), time.Local, time.UTC,
	}
	zone := func() *time.Location { return zones[random.IntN(len(zones))] }
	day := func(year int, in *time.Location) time.Time {
		return time.Date(year, 1, 1+random.IntN(365), 0, 0, 0, 0, in)
	}
	for _, in := range zones {
		add(timeFamily, day(1971+random.IntN(130), in))
	}
	instant := time.Unix(random.Int64N(4e9), 0)
	repeatedHour := time.Unix(1730615400, 0) // in New York
	add(timeFamily, day(1901+random.IntN(68), zone()), day(2107+random.IntN(40), zone()), day(2263+random.IntN(30), zone()),
		instant.In(zone()), instant.Add(123*time.Millisecond).In(zone()), instant.Add(123456789).In(zone()), repeatedHour.In(zone()),
		time.Unix(-1, 5e8).In(zone()), time.Unix(5, 0).In(zone()), plainTime(day(2024, zone())), sql.NullTime{Time: day(2025, zone()), Valid: true})

	add(textFamily, hostile(random)+"x", "", "March", []byte("May"), []byte(hostile(random)+"y"), plainName("red"), loudName("blue"), new("green"),
		time.March, shade(1), slog.LevelWarn, dottedPair{"a", "b"}, must(url.Parse("https://example.com/?q='1'")), sql.NullString{String: "WARN", Valid: true})
	add(durationFamily, time.Duration(small)*time.Second, -1500*time.Millisecond, 14*24*time.Hour)
	id := uuid.UUID{0: byte(small), 15: byte(random.Uint32())}
	add(addressFamily, id, netip.AddrFrom4([4]byte{10, 0, 0, byte(small)}), netip.AddrFrom16(id), net.IPv4(10, 0, 1, byte(small)), net.IP(id[:]))
	add(otherFamily, [16]byte(id), json.Number(fmt.Sprint(small)), fmt.Sprint(small+8), "19.99", "2024-03-05", "2024-03-05 10:00:00", "2024-03-05T10:00:00+02:00",
		"12:34:56", id.String(), "10.0.0.1", chnative.Variant{Type: "UInt8", Value: 1}, nil, (*int)(nil), sql.NullString{}, []byte(nil))
	return all
}

// scalarTypes are the types of one value, which are tried with all of scalarArguments.
var scalarTypes = map[family][]string{
	numberFamily: {
		"UInt8", "UInt16", "UInt32", "UInt64", "Int8", "Int16", "Int32", "Int64", "UInt128", "UInt256", "Int128", "Int256", "BFloat16", "Float32", "Float64",
		"Bool", "Decimal(9, 2)", "Decimal(76, 20)", "Nullable(Int32)", "SimpleAggregateFunction(sum, Int64)",
	},
	timeFamily: {
		"Date", "Date32", "DateTime", "DateTime('America/New_York')", "DateTime64(3)", "DateTime64(9, 'America/New_York')", "Nullable(Date32)",
	},
	textFamily: {
		"String", "FixedString(16)", "LowCardinality(String)", "Nullable(String)",
		"Enum8('March' = 1, 'May' = 3, 'WARN' = 7)", "Enum16('red' = 1, 'green' = 2, 'blue' = 3)",
	},
	durationFamily: {"Time", "Time64(3)", "IntervalSecond", "IntervalWeek", "IntervalMonth"},
	addressFamily:  {"UUID", "IPv4", "IPv6"},
}

// compositeArguments returns the other types, each with values that it takes.
func compositeArguments(random *rand.Rand) map[string][]any {
	n := random.Int32()
	s := hostile(random)
	at := time.Unix(random.Int64N(4e9), 0).In(must(time.LoadLocation("Asia/Kathmandu")))
	ring := [][2]float64{{0, 0.1}, {random.Float64(), math.MaxFloat64}}
	members := []any{n, s, "7", "2020/01/02", chnative.Variant{Type: "Int32", Value: 7}}
	return map[string][]any{
		"Array(Int32)":                   {[]int32{n, -1}, []int{1}, [2]float64{1, 2}, []plainCount{49, 50}, "[3,4]"},
		"Array(Nullable(String))":        {[]*string{&s, nil}, []time.Month{time.March, time.May}},
		"Array(DateTime)":                {[]time.Time{at, at.Add(time.Hour)}},
		"Array(Decimal(9, 2))":           {[]float64{19.99}, []decimal.Decimal{dec("0.07")}},
		"QBit(Float32, 2)":               {[]float32{0.1, 2}},
		"Tuple(Int32, String)":           {[]any{n, s}, pairAB{1, s}},
		"Tuple(a Int32, b String)":       {map[string]any{"a": n, "b": s}, pairAB{1, s}, []any{2, s}},
		"Nested(a Int32, b String)":      {[]map[string]any{{"a": n, "b": s}}, []pairAB{{1, s}, {2, ""}}},
		"Map(Int32, String)":             {map[int32]string{n: s, -1: ""}, map[int]any{1: s}, []chnative.Pair{{Key: 3, Value: s}, {Key: 2, Value: "b"}}, []pairAB{{4, s}}, map[int]string{}},
		"Map(Float64, String)":           {[]chnative.Pair{{Key: 0.1, Value: s}}},
		"Map(Array(Int32), String)":      {[]chnative.Pair{{Key: []int{1}, Value: s}}},
		"Map(String, Map(String, Date))": {map[string]map[string]string{s: {"a": "2024-03-05"}}},
		"Point":                          {ring[0]},
		"Ring":                           {ring},
		"Polygon":                        {[][][2]float64{ring, ring[:1]}},
		"Variant(Int32, String)":         members,
		"Dynamic":                        append(members, 1.5, at),
		"Array(Dynamic)":                 {members},
		"Geometry":                       {chnative.Variant{Type: "Ring", Value: ring}},
		"JSON":                           {map[string]any{"a": "2020/01/02"}, `{"a":{"b":1}}`, json.RawMessage(`{"c":"x"}`), struct{ A int }{1}},
		"AggregateFunction(sum, Int64)":  {[]byte{1, '\\', '\'', 0, '\n', 0, 0, 0}},
	}
}
