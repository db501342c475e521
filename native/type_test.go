package native

import (
	"cmp"
	"testing"

	"github.com/chnative/chnative/internal/wire"
)

// typeNames maps a name to the server's spelling of it, if that differs.
var typeNames = map[string]string{
	" array ( /* x */ nullable(INT) ) ":       "Array(Nullable(Int32))",
	"Decimal64(3)":                            "Decimal(18, 3)",
	"DateTime64":                              "DateTime64(3)",
	"Enum('b' = 2, 'a' = -200)":               "Enum16('a' = -200, 'b' = 2)",
	"Enum8('a', 'it''s')":                     `Enum8('a' = 1, 'it\'s' = 2)`,
	"Variant(UInt8, String)":                  "Variant(String, UInt8)",
	"Tuple(\n    a UInt8,\n    \"b c\" Date)": "Tuple(a UInt8, `b c` Date)",
	"Dynamic(max_types = 32)":                 "Dynamic",
	"JSON(z UInt8, a.b String, SKIP REGEXP 'x\\\\d', skip c.d, max_dynamic_paths=3)": "JSON(max_dynamic_paths=3, `a.b` String, z UInt8, SKIP `c.d`, SKIP REGEXP 'x\\\\d')",

	"JSON(`skip` Int8)":                       "",
	"Tuple(`select` UInt8, `a\\`b` Tuple())":  "",
	"Tuple(String String)":                    "",
	`Enum8('a,b = 2)\\\n' = 1)`:               "",
	"Nested(a Map(Point, DateTime('UTC')))":   "",
	"QBit(BFloat16, 16, 8)":                   "",
	"Time64(0)":                               "",
	"Array(IntervalQuarter)":                  "",
	"SimpleAggregateFunction(any, Ring)":      "",
	"AggregateFunction(count)":                "",
	"AggregateFunction(1, uniq, Date, UInt8)": "",
	"AggregateFunction(f(0.5, 1., -2, 'a', [(NULL, true)], '3.5'::Decimal32(1), '-1'::Int128), UInt8)": "",
}

func throughBinary(t *Type) (*Type, error) {
	e := encoder{Writer: new(wire.Writer), failure: new(error)}
	e.binaryType(t)
	d := decoder{Reader: wire.FromBytes(e.Buf), Limits: Limits{MaxDepth: 3 * DefaultMaxDepth}, budget: DefaultMaxBlockSize}
	return d.binaryTypeTree(), cmp.Or(e.err(), d.Err())
}

func TestTypeNames(t *testing.T) {
	for name, want := range typeNames {
		parsed, err := ParseType(name)
		if want = cmp.Or(want, name); err != nil || parsed.String() != want {
			t.Fatalf("%s is %v (%v), want %s", name, parsed, err, want)
		}
		if again, err := throughBinary(parsed); err != nil || again.String() != want {
			t.Errorf("%s through the binary encoding is %v (%v)", name, again, err)
		}
	}
}

func TestBadTypeNames(t *testing.T) {
	for _, name := range []string{
		"", "Array", "Array()", "Array(UInt8", "Array(UInt8))", "UInt8(1)", "Map(UInt8)", "FixedString(0)", "FixedString(99999999999)", "Decimal(77, 0)", "Decimal(3, 4)",
		"DateTime64(10)", "Enum8()", "Enum8('a' = 128)", "Enum8('a' = 1, 'b' = 1)", "Enum8('a", "Tuple(a UInt8, UInt8)", "Tuple(a UInt8, a UInt8)", "Nested(UInt8)",
		"Variant(UInt8, UInt8)", "Variant(Nullable(UInt8))", "LowCardinality(Array(UInt8))", "Dynamic(max_types=255)", "QBit(String, 1)", "QBit(Int8, 9, 8)", "Dynamic(x)",
		"AggregateFunction(f(", "Interval",
	} {
		if parsed, err := ParseType(name); err == nil {
			t.Errorf("%q parsed as %v", name, parsed)
		}
	}
}

func FuzzParseType(f *testing.F) {
	for name := range typeNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parsed, err := ParseType(name)
		if err != nil {
			return
		}
		if again, err := ParseType(parsed.String()); err != nil || again.String() != parsed.String() {
			t.Fatalf("%q prints as %q, which parses as %v (%v)", name, parsed, again, err)
		}
		again, err := throughBinary(parsed)
		if !parsed.contains(func(t *Type) bool { return t.function != nil }) && (err != nil || again.String() != parsed.String()) {
			t.Fatalf("%v through the binary encoding is %v (%v)", parsed, again, err)
		}
	})
}
