package valuetext_test

import (
	"math/big"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// leaf appends text as a Go string goes into a column.
func leaf(c native.Column, text []byte) error {
	header := &native.Block{Fields: []native.Field{{Name: "c", Column: native.NewColumn(c.Type())}}}
	for block, err := range chnative.Encode(header, func(yield func(string, error) bool) { yield(string(text), nil) }) {
		if err != nil {
			return err
		}
		c.AppendRange(block.Fields[0].Column, 0, 1)
	}
	return nil
}

func parse(t testing.TB, typ, text string) (native.Column, error) {
	t.Helper()
	parsed, err := native.ParseType(typ)
	if err != nil {
		t.Fatal(err)
	}
	c := native.NewColumn(parsed)
	parser := valuetext.Parser{Leaf: leaf}
	if err := parser.Parse(c, []byte(text)); err != nil {
		return nil, err
	}
	block := native.Block{Fields: []native.Field{{Column: c}}}
	if err := block.Check(); err != nil || c.Len() != 1 {
		t.Fatalf("%s as %s gives %d rows and %v", text, typ, c.Len(), err)
	}
	return c, nil
}

func printed(t testing.TB, p valuetext.Printer, c native.Column) string {
	t.Helper()
	text, err := p.AppendLiteral(nil, c, 0)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var server = valuetext.Printer{Style: valuetext.Server}

// spellings are texts, and how the server prints what they mean.
var spellings = []struct{ typ, text, want string }{
	{"Array(Int32)", " [ 1 ,\n+2\t, ] ", "[1,2]"},
	{"Array(Nullable(Int8))", "[null,Null,1]", "[NULL,NULL,1]"},
	{"Array(String)", `['a''b','\x41\q\'\\\0','[,]','']`, `['a\'b','A\\q\'\\\0','[,]','']`},
	{"Array(LowCardinality(Nullable(String)))", "['NULL',NULL]", "['NULL',NULL]"},
	{"Array(Bool)", "[1,0,TRUE,'yes','Off']", "[true,false,true,true,false]"},
	{"Array(Float64)", "[.5,5.,1E21,1e-7,-Inf,-nan,-0]", "[0.5,5,1e21,1e-7,-inf,nan,-0]"},
	{"Array(Float32)", "[1e-6,0.1]", "[0.000001,0.1]"},
	{"Array(Decimal(38, 3))", "[1.50,1e2,-.001]", "[1.5,100,-0.001]"},
	{"Array(DateTime)", "[5,'2020-01-01T01:02:03+01:00']", "['1970-01-01 00:00:05','2020-01-01 00:02:03']"},
	{"Array(DateTime64(3))", "[-1]", "['1969-12-31 23:59:59.999']"},
	{"Array(Time64(3))", "[3600,'-100:00:01']", "['00:00:03.600','-100:00:01.000']"},
	{"Array(IPv6)", "['::102:304','::1','::ffff:102:304']", "['::1.2.3.4','::1','::ffff:1.2.3.4']"},
	{"Array(JSON)", `['{"a": "x/\\u2028", "b": 1e30}']`, `['{"a":"x\\/\\u2028","b":1e30}']`},
	{"Tuple(a Int8)", "(1,)", "(1)"},
	{"Array(Tuple())", "[( ),()]", "[(),()]"},
	{"Map(String, Array(Int8))", "{ 'a' : [1] , 'a':[], }", "{'a':[1],'a':[]}"},
	{"QBit(Float32, 2)", "[1, 2]", "[1,2]"},
	{"Geometry", "[[(1, 2)]]", "[[(1,2)]]"},
}

func TestSpellings(t *testing.T) {
	for _, c := range spellings {
		column, err := parse(t, c.typ, c.text)
		if err != nil {
			t.Errorf("%s as %s: %v", c.text, c.typ, err)
		} else if got := printed(t, server, column); got != c.want {
			t.Errorf("%s as %s is %s, want %s", c.text, c.typ, got, c.want)
		}
	}
}

func TestRefusedTexts(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"Array(Int8)", "", "ends where a value"},
		{"Array(Int8)", "1", "square brackets"},
		{"Array(Int8)", "[1", "ends where a comma or ]"},
		{"Array(Int8)", "[1 2]", "at offset 3"},
		{"Array(Int8)", "[1,,2]", "at offset 3"},
		{"Array(Int8)", "[1]]", "where the end"},
		{"Array(Int8)", "[300]", "out of range"},
		{"Array(Int8)", "['1']", "without quotes"},
		{"Array(Int8)", "[NULL]", "cannot hold NULL"},
		{"Array(Nothing)", "[1]", "as NULL"},
		{"Array(Decimal(9, 2))", "[1.555]", "not exactly"},
		{"Array(String)", `["a b"]`, "single quotes"},
		{"Array(String)", "[a]", "single quotes"},
		{"Array(String)", "[['a']]", "single quotes"},
		{"Array(String)", `['a\']`, "closing quote"},
		{"Array(Date)", "[18262]", "single quotes"},
		{"Tuple(Int8, Int8)", "(1)", "2 elements"},
		{"Map(Int8, Int8)", "[(1,1)]", "{key:value"},
		{"Map(Int8, Int8)", "{1}", "a colon"},
		{"QBit(Float32, 2)", "[1]", "2 elements"},
		{"Variant(Int8, Date)", "[1]", "no member"},
		{"Dynamic", "[a]", "single quotes"},
		{"Dynamic", strings.Repeat("[", 1_000_000), "1000 deep"},
	} {
		if _, err := parse(t, c.typ, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20s as %s: the error is %v, want %q", c.text, c.typ, err, c.want)
		}
	}
}

func TestChoiceOfAType(t *testing.T) {
	const several = "Variant(String, Int8, UInt64, Decimal(9, 2), Float32, Float64, Bool, Date, DateTime, IPv4, IPv6)"
	for _, c := range []struct{ typ, text, want string }{
		{several, "1", "Int8"},
		{several, "+1", "Int8"},
		{several, "300", "UInt64"},
		{several, "1.5", "Decimal(9, 2)"},
		{several, "0.12345678901230", "Float64"},
		{several, "true", "Bool"},
		{several, "'1'", "String"},
		{several, "'2020-01-01'", "Date"},
		{several, "'2020-01-01 00:00:00'", "DateTime"},
		{several, "'::ffff:1.2.3.4'", "IPv6"},
		{"Variant(Array(Date), Array(DateTime))", "['2020-01-01T10:00:00Z']", "Array(DateTime)"},
		{"Variant(Array(Date), Array(DateTime))", "[ '2020-01-01' ]", "Array(Date)"},
		{"Dynamic", "'2020-01-01'", "String"},
		{"Dynamic", "18446744073709551615", "UInt64"},
		{"Dynamic", "-18446744073709551615", "Int256"},
		{"Dynamic", "0.10", "Float64"},
		{"Dynamic", "0.12345678901234567890", "Decimal(76, 20)"},
		{"Dynamic", "[]", "Array(Nothing)"},
		{"Dynamic", "[1,2.5,NULL]", "Array(Nullable(Float64))"},
		{"Dynamic", "[9007199254740993,2.5]", "Array(Dynamic)"},
		{"Dynamic", "[[1],NULL]", "Array(Dynamic)"},
		{"Dynamic", "{'a':(true,NULL)}", "Map(String, Tuple(Bool, Nullable(Nothing)))"},
	} {
		column, err := parse(t, c.typ, c.text)
		if err != nil {
			t.Errorf("%s as %s: %v", c.text, c.typ, err)
		} else if member, _ := valuetext.Unwrap(column, 0); member.Type().String() != c.want {
			t.Errorf("%s as %s is %v, want %s", c.text, c.typ, member.Type(), c.want)
		}
	}
}

func TestDeepAndWideTextTakesMemoryInProportion(t *testing.T) {
	text := strings.Repeat("(", 900) + strings.Repeat("NULL,", 20_000) + "NULL" + strings.Repeat(")", 900)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	column, err := parse(t, "Dynamic", text)
	runtime.ReadMemStats(&after)
	if err != nil || printed(t, server, column) != text {
		t.Fatalf("it does not print the same, or the error is %v", err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
		t.Errorf("%d bytes took %d MiB", len(text), allocated>>20)
	}
}

func TestStylesOfTimes(t *testing.T) {
	kathmandu := valuetext.LoadZone("Fixed/UTC+05:45:00")
	for _, c := range []struct {
		printer   valuetext.Printer
		typ, want string
	}{
		{valuetext.Printer{}, "DateTime64(3)", "'2023-11-14T22:13:20.5Z'"},
		{valuetext.Printer{Zone: kathmandu}, "DateTime64(3)", "'2023-11-15T03:58:20.5+05:45'"},
		{valuetext.Printer{Style: valuetext.Parameter, Location: time.UTC}, "DateTime64(3)", "'1700000000.500'"},
		{valuetext.Printer{Style: valuetext.Server, Zone: kathmandu}, "DateTime64(3, 'Fixed/UTC-01:00:30')", "'2023-11-14 21:12:50.500'"},
		{valuetext.Printer{Style: valuetext.Server, Location: kathmandu.Location}, "DateTime64(3, 'UTC')", "'2023-11-15T03:58:20.5+05:45'"},
		{server, "DateTime64(3, 'No/Where')", "'2023-11-14T22:13:20.5Z'"},
	} {
		column, err := parse(t, c.typ, "1700000000500")
		if err != nil {
			t.Fatal(err)
		}
		if got := printed(t, c.printer, column); got != c.want {
			t.Errorf("%+v prints %s as %s, want %s", c.printer, c.typ, got, c.want)
		}
	}
}

func TestJSONFollowsItsGuide(t *testing.T) {
	type row struct {
		At   *time.Time `json:"a.t"`
		Next *row
	}
	column, err := parse(t, "JSON(`a%2Et` Date, b Date)", `'{}'`)
	if err != nil {
		t.Fatal(err)
	}
	p := valuetext.Printer{EscapedDots: true}
	got, err := p.AppendJSON(nil, column, 0, valuetext.NewGuide(reflect.TypeFor[row]()))
	if want := `{"a.t":"1970-01-01T00:00:00Z","b":"1970-01-01"}`; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestWideIntegersAgreeWithMathBig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 5000 {
		cell := make([]byte, 16<<(i%2))
		for j := range random.IntN(len(cell) + 1) {
			cell[j] = [...]byte{0, 0xff, 0x80, byte(random.Uint32())}[random.IntN(4)]
		}
		signed := i%4 < 2
		if got, want := valuetext.AppendScaled(nil, cell, signed, 0), wire.BigInt(new(big.Int), cell, signed); string(got) != want.String() {
			t.Fatalf("%x is %s, want %v", cell, got, want)
		}
	}
}

// FuzzParse checks that what is parsed prints as a text that parses to the same.
func FuzzParse(f *testing.F) {
	types := []string{"Dynamic", "Array(Variant(String, Float64, Date, Array(Nullable(Int8)), Map(Int8, Dynamic)))"}
	f.Add(uint8(0), "{'a':[1,2.5,(NULL,'b')]}")
	f.Add(uint8(1), "[1,'a',[NULL],{1:[]}]")
	for _, c := range spellings {
		f.Add(uint8(len(types)), c.text)
		types = append(types, c.typ)
	}
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		typ := types[int(choice)%len(types)]
		column, err := parse(t, typ, text)
		if err != nil {
			return
		}
		first := printed(t, server, column)
		column, err = parse(t, typ, first)
		if err != nil || printed(t, server, column) != first {
			t.Fatalf("%q as %s prints as %q, which does not parse to the same: %v", text, typ, first, err)
		}
	})
}
