package convert

import (
	"bytes"
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// randomize favours the edges of each type.
func randomize(random *rand.Rand, v reflect.Value) {
	bits := random.Uint64() >> random.IntN(64)
	if random.IntN(2) == 0 {
		bits = 1<<random.IntN(64) - random.Uint64N(2)
	}
	if random.IntN(3) == 0 {
		bits = -bits
	}
	switch {
	case v.Type() == gotype.TimeType:
		v.Set(reflect.ValueOf(time.Unix(int64(bits)%(1<<38), random.Int64N(1e9)).In(time.FixedZone("", 3600*(random.IntN(25)-12)))))
	case v.CanInt():
		v.SetInt(int64(bits))
	case v.CanUint():
		v.SetUint(bits)
	case v.CanFloat():
		v.SetFloat([]float64{float64(int64(bits)), math.Float64frombits(bits), math.NaN()}[random.IntN(3)])
	case v.Kind() == reflect.Bool:
		v.SetBool(bits%2 == 0)
	case v.Kind() == reflect.String:
		v.SetString([]string{"", "a", "1", "01", "2024-03-05", strings.Repeat("x", 200)}[random.IntN(6)])
	case v.Kind() == reflect.Pointer && bits%4 > 0:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(random, v.Elem())
	case v.Kind() == reflect.Map && bits%4 > 0:
		v.Set(reflect.MakeMap(v.Type()))
		for range random.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			randomize(random, key)
			randomize(random, value)
			v.SetMapIndex(key, value)
		}
	case v.Kind() == reflect.Slice && bits%4 > 0:
		v.Grow(3)
		v.SetLen(random.IntN(4))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			randomize(random, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			randomize(random, v.Field(i))
		}
	}
}

// Every column type meets every Go type. The traits must be true of random values,
// and a call for many values must give what a call for each does.
func TestPlansKeepTheirWord(t *testing.T) {
	leaves := strings.Fields(`Bool UInt8 UInt16 UInt32 UInt64 Int8 Int16 Int32 Int64 Int128 Float32 Float64 BFloat16 Decimal(9,2) Date Date32
		DateTime DateTime64(9) Time Time64(3) IntervalDay UUID IPv4 IPv6 Enum8('a'=1,''=0) FixedString(4) FixedString(16) String`)
	goLeaves := typesOf(false, int8(0), int16(0), int32(0), 0, uint8(0), uint16(0), uint32(0), uint64(0), float32(0), 0.0, "", []byte{},
		[4]byte{}, uuid.UUID{}, time.Time{}, time.Second, time.March, sql.NullInt64{}, sql.NullTime{})
	same := func(g reflect.Type) reflect.Type { return g }
	shapes := []struct {
		format string
		wrap   func(reflect.Type) reflect.Type
	}{
		{"%s", same}, {"%s", reflect.PointerTo}, {"Nullable(%s)", same}, {"Nullable(%s)", reflect.PointerTo},
		{"LowCardinality(Nullable(%s))", reflect.PointerTo}, {"Array(%s)", reflect.SliceOf}, {"Variant(%s)", same},
		{"Map(String, %s)", func(g reflect.Type) reflect.Type { return reflect.MapOf(gotype.StringType, g) }},
		{"Tuple(%s, %[1]s)", func(g reflect.Type) reflect.Type { return reflect.ArrayOf(2, g) }},
	}
	random := rand.New(rand.NewPCG(1, 1))
	seen := map[string]int{}
	for _, shape := range shapes {
		for _, leaf := range leaves {
			typ, err := native.ParseType(fmt.Sprintf(shape.format, leaf))
			if err != nil {
				continue // LowCardinality does not take every type
			}
			for _, g := range goLeaves {
				if plan, err := encodePlanFor(typ, shape.wrap(g)); err == nil {
					checkTraits(t, random, plan, typ, shape.wrap(g), seen)
				}
			}
		}
	}
	for _, what := range []string{"infallible", "sure", "unsure", "verbatim", "borrowed"} {
		if seen[what] < 10 {
			t.Errorf("%s was tried %d times", what, seen[what])
		}
	}
}

func checkTraits(t *testing.T, random *rand.Rand, plan *EncodePlan, typ *native.Type, g reflect.Type, seen map[string]int) {
	t.Helper()
	const tries = 40
	s := stateIn("")
	values, good := mem.TypeOf(g).New(tries), 0
	each := native.NewColumn(typ)
	for range tries {
		value := values.One(good)
		value.Clear()
		randomize(random, value.Value(0))
		err := plan.Encode(s, each, value)
		if !plan.CanFail && err != nil || plan.HasBounds && plan.Sure(value) != (err == nil) {
			t.Fatalf("%v %v into %v: %v, with the traits %+v", g, value.Value(0), typ, err, plan)
		}
		seen["infallible"] += int(flag(!plan.CanFail))
		seen["sure"] += int(flag(plan.HasBounds && err == nil))
		seen["unsure"] += int(flag(plan.HasBounds && err != nil))
		good += int(flag(err == nil))
		each.Truncate(good)
	}
	values = values.Range(0, good)
	all := native.NewColumn(typ)
	if err := plan.Encode(s, all, values); err != nil || all.Len() != good {
		t.Fatalf("%v into %v: %d of %d rows (%v)", g, typ, all.Len(), good, err)
	}
	for i := range good {
		if spell(all, i) != spell(each, i) {
			t.Fatalf("%v into %v: row %d is %s among others, and %s alone", g, typ, i, spell(all, i), spell(each, i))
		}
	}
	if plan.Verbatim {
		seen["verbatim"]++
		borrowed := native.NewColumn(typ).(*native.FixedColumn)
		plan.Borrow(s, borrowed, values)
		if !bytes.Equal(borrowed.Data, all.(*native.FixedColumn).Data) {
			t.Errorf("%v is not the memory of %v", g, typ)
		}
	}
	if reader, err := DecodePlanFor(typ, g); err == nil && reader.Verbatim {
		seen["borrowed"]++
		if !bytes.Equal(reader.Borrow(all).AllBytes(), values.AllBytes()) {
			t.Errorf("%v is not the memory of %v", typ, g)
		}
	}
}

func TestWhichPlansCallTheUser(t *testing.T) {
	for _, test := range []struct {
		typ   string
		value any
		want  bool
	}{
		{"String", time.March, true}, {"Int8", time.March, false}, {"Array(Int32)", []priced{}, true}, {"Array(String)", []any{}, true},
		{"String", netip.Addr{}, false}, {"Nullable(UUID)", uuid.NullUUID{}, false}, {"String", decimal.Decimal{}, false}, {"String", shout(""), false},
		{"FixedString(4)", packed{}, true}, {"Map(Int8, Int8)", slices.All([]int{}), true}, {"JSON", "", false}, {"JSON", struct{ V both }{}, true},
		{"Dynamic", []packed{}, true}, {"Dynamic", []int{}, false}, {"Variant(String, Int8)", version{}, true},
	} {
		plan, err := encodePlanFor(mustParseType(test.typ), reflect.TypeOf(test.value))
		if err != nil || plan.CallsUser != test.want {
			t.Errorf("%T into %s: %+v (%v)", test.value, test.typ, plan, err)
		}
	}
}

func TestWhatValuesAssumeOfTheirTable(t *testing.T) {
	for _, test := range []struct {
		typ     string
		relying any
		free    any
	}{
		{"Array(Enum8('a' = 1))", []string{"a"}, []string{}},
		{"Array(Enum8('a' = 1))", []int{1}, []int{}},
		{"UInt8", 2, 1},
		{"DateTime", "2024-03-05 10:00:00", "2024-03-05T10:00:00Z"},
		{"Tuple(a Int8)", struct{ A int }{}, []any{1}},
		{"Tuple(a Int8)", map[string]any{"a": 1}, [1]int{}},
		{"String", []byte(nil), []byte{}},
		{"Int8", nil, 0},
		{"Decimal(9, 2)", 1, "0.99"},
		{"Decimal(18, 2)", -100_000_000, -99_999_999},
		{"Decimal(38, 0)", "-1e19", "9999999999999999999"},
		{"JSON", `{"a.b":1}`, `{"a":{"b":1}}`},
	} {
		for i, value := range []any{test.relying, test.free} {
			s := stateIn("")
			if _, err := write(s, test.typ, value); s.Assumed != (i == 0) {
				t.Errorf("%#v into %s: Assumed is %t (%v)", value, test.typ, s.Assumed, err)
			}
		}
	}
}

func TestNullsBecomeZerosOnRequest(t *testing.T) {
	c := native.NewColumn(mustParseType("Enum8('a' = 5, 'b' = 6)"))
	values := []*string{nil, new("b"), nil, new("c")}
	plan, _ := encodePlanFor(c.Type(), reflect.TypeOf(values[0]))
	err := plan.EncodeOrZero(new(State), c, mem.Over(mem.TypeFor[*string](), values))
	if err == nil || AsCell(err).Row != 3 || spell(c, 0)+spell(c, 1)+spell(c, 2) != "aba" {
		t.Errorf("the error is %#v", err)
	}
}

func TestCastsAtTheEdgeOfFloats(t *testing.T) {
	checkWrites(t, stateIn(""), []writeCase{
		{"Int64", float64(1 << 63), "!out of range"},
		{"UInt64", float32(1 << 64), "!out of range"},
		{"Int32", float32(1 << 31), "!out of range"},
		{"Float64", int64(math.MaxInt64), "!not exactly"},
		{"Float32", uint32(math.MaxUint32), "!not exactly"},
	})
}

// Numbers that fit a word skip big.Int and the search for a float's digits, to the same effect.
func TestDecimalsAroundTheSizeOfAWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	s := stateIn("")
	for range 20_000 {
		precision := []int{1, 9, 10, 18, 19, 38, 76}[random.IntN(7)]
		scale := random.IntN(min(precision, 20) + 1)
		typ := fmt.Sprintf("Decimal(%d, %d)", precision, scale)
		digits := []int64{random.Int64() >> random.IntN(64), int64(math.Pow10(random.IntN(19))) - random.Int64N(2), math.MinInt64}[random.IntN(3)]
		want := decimal.New(digits*(1-2*random.Int64N(2)), int32(random.IntN(24)-20))
		var value any = want
		if f := want.InexactFloat64(); random.IntN(2) == 0 && -decimal.NewFromFloat(f).Exponent() <= int32(scale) {
			value, want = f, decimal.NewFromFloat(f)
		}
		fits := want.Shift(int32(scale)).IsInteger() && want.Abs().LessThan(decimal.New(1, int32(precision-scale)))
		c, err := write(s, typ, value)
		if fits != (err == nil) || fits && spell(c, 0) != want.String() {
			t.Fatalf("%T %[1]v in %s: %v", value, typ, err)
		}
	}
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Each of these plans has a table of half a megabyte, or its type a long name.
func TestPlansAreBoundedInBytes(t *testing.T) {
	before := heapInUse()
	for i := range 300 {
		for _, name := range []string{fmt.Sprintf("Enum16('a%d' = -32768, 'z' = 32767)", i), fmt.Sprintf("Enum8('%0300000d' = 1)", i)} {
			if _, err := DecodePlanFor(mustParseType(name), gotype.StringType); err != nil {
				t.Fatal(err)
			}
		}
	}
	if kept := (heapInUse() - before) >> 20; kept > 64 {
		t.Errorf("%d MiB are kept", kept)
	}
}

// FuzzText checks the way from text into each type: what is accepted prints as text that gives the same value.
func FuzzText(f *testing.F) {
	types := []string{
		"Int8", "UInt256", "BFloat16", "Float64", "Bool", "Decimal(20, 3)", "Date32", "DateTime64(7, 'America/New_York')", "Time64(3)", "UUID", "IPv6",
		"Map(String, Array(Nullable(Int8)))", "JSON(a Int8, SKIP s)",
	}
	for _, seed := range []string{
		"-1.5e2", "true", "2024-03-05T10:00:00.5+01:00", "1960-06-15", "-12:34:56.7", "::1", "550e8400-e29b-41d4-a716-446655440000",
		"{'a':[1,NULL]}", `{"a":1,"b":{"c":[1,2.5,{"d":"\n"}]},"b.c.d":0}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := stateIn("")
		for _, typ := range types {
			c, err := write(s, typ, text)
			if err != nil {
				continue
			}
			printed, err := read(s, c, gotype.StringType)
			if err != nil {
				t.Fatalf("%q in %s: %v", text, typ, err)
			}
			// JSON text has no types, so its numbers may come back in others.
			if again, err := write(s, typ, printed); err != nil || typ[0] != 'J' && spell(again, 0) != spell(c, 0) {
				t.Fatalf("%q in %s prints as %q, which gives something else (%v)", text, typ, printed, err)
			}
		}
	})
}
