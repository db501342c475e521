package insert

import (
	"testing"

	"github.com/chnative/chnative/native"
)

func parseType(t *testing.T, name string) *native.Type {
	t.Helper()
	parsed, err := native.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestLossless(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"UInt32", "Int64", true},
		{"UInt32", "Int32", false},
		{"Int8", "UInt64", false},
		{"Bool", "UInt8", true},
		{"UInt8", "Bool", false},
		{"Int16", "Float32", true},
		{"Int32", "Float32", false},
		{"Float32", "Float64", true},
		{"Float32", "Int64", false},
		{"UInt8", "Decimal(5, 2)", true},
		{"UInt8", "Decimal(4, 2)", false},
		{"UInt64", "Decimal(20, 0)", true},
		{"UInt64", "Decimal(19, 0)", false},
		{"Decimal(9, 2)", "Decimal(18, 4)", true},
		{"Decimal(9, 2)", "Decimal(9, 4)", false},
		{"String", "LowCardinality(Nullable(String))", true},
		{"Nullable(String)", "String", false},
		{"Enum8('a' = 1)", "Enum16('a' = 1, 'b' = 2)", true},
		{"Enum8('a' = 1, 'b' = 2)", "Enum8('b' = 1, 'a' = 2)", false},
		{"Enum8('a' = 1)", "String", true},
		{"FixedString(2)", "FixedString(3)", false},
		{"DateTime('UTC')", "DateTime('Asia/Tokyo')", true},
		{"DateTime64(3)", "DateTime64(6)", true},
		{"DateTime64(3)", "DateTime64(9)", false},
		{"DateTime64(3)", "DateTime", false},
		{"Array(Nothing)", "Array(String)", true},
		{"Map(String, UInt8)", "Map(String, Int16)", true},
		{"Tuple(a UInt8)", "Tuple(b UInt8)", false},
		{"JSON(a UInt8)", "JSON(a UInt8, SKIP b)", false},
	} {
		if got := lossless(parseType(t, c.from), parseType(t, c.to)); got != c.want {
			t.Errorf("%s into %s: got %v", c.from, c.to, got)
		}
	}
}
