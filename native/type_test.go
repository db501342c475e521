package native

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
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
	d := NewReader(wire.FromBytes(e.Buf)).d
	d.Start(0, 3*DefaultMaxDepth)
	return d.binaryTypeTree(), cmp.Or(*e.failure, d.Err())
}

func TestTypeNames(t *testing.T) {
	for name, want := range typeNames {
		parsed, err := ParseType(name)
		want = cmp.Or(want, name)
		if err != nil || parsed.String() != want {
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

func TestEqualTypesAreShared(t *testing.T) {
	var members []string
	for i := range 20_000 {
		members = append(members, fmt.Sprintf("'member %d' = %[1]d", i))
	}
	long := "Enum16(" + strings.Join(members, ", ") + ")"
	for _, names := range [][2]string{{long, long}, {"array(int)", "Array(Int32)"}} {
		first, err := ParseType(names[0])
		if second, _ := ParseType(names[1]); err != nil || first != second {
			t.Errorf("%.30s and %.30s are different types (%v)", names[0], names[1], err)
		}
	}
}

func TestParsedTypesKeepLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for i := range 400 {
		name := fmt.Sprintf("Tuple(%sFixedString(%d))", strings.Repeat("Map(String, JSON), ", 200), i+1)
		statement := name + strings.Repeat(" ", 1<<18)
		if _, err := ParseType(statement[:len(name)]); err != nil {
			t.Fatal(err)
		}
	}
	if kept := heap() - before; kept > 24<<20 {
		t.Errorf("%d MiB are kept", kept>>20)
	}
}
