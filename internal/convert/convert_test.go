package convert

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/wire"
)

func TestDecimalIsMirrored(t *testing.T) {
	if d := newDecimal(big.NewInt(-15), -1); !decimalIsMirrored || !d.Equal(decimal.New(-15, -1)) || coefficientOf(decimal.Decimal{}).Sign() != 0 {
		t.Error("decimal.Decimal has changed its layout: decimals still convert, but slowly")
	}
}

func TestAZoneThatIsNotKnown(t *testing.T) {
	typ := mustParseType("DateTime('Mars/Olympus')")
	arg, err := NewArgument("v", typ, time.Unix(5, 0), "", true)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := arg.Value(); err != nil || !got.(time.Time).Equal(time.Unix(5, 0)) {
		t.Errorf("the instant is %v (%v)", got, err)
	}
	if _, err := NewArgument("v", typ, "2020-01-01 00:00:00", "", true); err == nil {
		t.Error("a local time was read in a zone that is not known")
	}
}

func TestCastsAtTheEdgeOfFloats(t *testing.T) {
	for typ, value := range map[string]any{"Int64": float64(1 << 63), "UInt64": float32(1 << 64), "Int32": float32(1 << 31), "Float64": int64(math.MaxInt64), "Float32": uint32(math.MaxUint32)} {
		if _, err := NewArgument("v", mustParseType(typ), value, "", true); err == nil {
			t.Errorf("%T %[1]v went into %s", value, typ)
		}
	}
}

// FuzzText checks the parsers of text: what one accepts prints as text that gives the same value.
func FuzzText(f *testing.F) {
	types := []string{"Int8", "UInt256", "BFloat16", "Float64", "Bool", "Decimal(20, 3)", "Date32", "DateTime64(7, 'America/New_York')", "Time64(3)", "UUID", "IPv6", "JSON(a Int8, SKIP s)"}
	for _, seed := range []string{"-1.5e2", "true", "2024-03-05T10:00:00.5+01:00", "1960-06-15", "-12:34:56.7", "::1", "550e8400-e29b-41d4-a716-446655440000", `{"a":1,"b":{"c":[1,2.5,{"d":"\n"}]},"b.c.d":0}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range types {
			printed := [2]string{text}
			for i := range printed {
				arg, err := NewArgument("v", mustParseType(name), printed[0], "", true)
				if err != nil && i == 0 {
					break
				} else if err != nil {
					t.Fatalf("%q in %s prints as %q: %v", text, name, printed[0], err)
				}
				decode, _ := decoderFor(arg.Type(), stringType, declared)
				printed[i] = ""
				if err := decode(&arg.state, arg.column, 0, 1, overOne(&printed[i])); err != nil {
					t.Fatalf("%q in %s: %v", text, name, err)
				}
			}
			if name[0] == 'J' && printed[1] != "" && !json.Valid([]byte(printed[1])) || name[0] != 'J' && printed[1] != "" && printed[0] != printed[1] {
				t.Fatalf("%q in %s prints as %q", text, name, printed)
			}
		}
	})
}

// Numbers that fit a word skip big.Int and the search for a float's digits, to the same effect.
func TestDecimalsAroundTheSizeOfAWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30_000 {
		precision := []int{1, 9, 10, 18, 19, 38, 76}[random.IntN(7)]
		scale := random.IntN(min(precision, 20) + 1)
		typ := mustParseType(fmt.Sprintf("Decimal(%d, %d)", precision, scale))
		digits := []int64{random.Int64() >> random.IntN(64), tenTo[random.IntN(19)] - random.Int64N(2), math.MinInt64}[random.IntN(3)]
		want := decimal.New(digits*(1-2*random.Int64N(2)), int32(random.IntN(24)-20))
		var value any = want
		if f := want.InexactFloat64(); random.IntN(2) == 0 && -decimal.NewFromFloat(f).Exponent() <= int32(scale) {
			value, want = f, decimal.NewFromFloat(f)
		}
		fits := want.Shift(int32(scale)).IsInteger() && want.Abs().LessThan(decimal.New(1, int32(precision-scale)))
		arg, err := NewArgument("v", typ, value, "", true)
		if fits != (err == nil) {
			t.Fatalf("%T %[1]v in %v: %v", value, typ, err)
		}
		if fits {
			if got, err := arg.Value(); err != nil || !got.(decimal.Decimal).Equal(want) {
				t.Fatalf("%T %[1]v in %v is %v (%v)", value, typ, got, err)
			}
		}
	}
}

func TestTicksAroundTheRangeOfNanoseconds(t *testing.T) {
	for scale := range 10 {
		k := clockOf(mustParseType(fmt.Sprintf("DateTime64(%d)", scale)))
		for _, ticks := range []int64{-1, 0, 1, int64(k.nanosFit) - 1, int64(k.nanosFit), int64(k.nanosFit) + 1} {
			got := k.time(ticks, time.UTC)
			if sum := decimal.New(got.Unix(), 0).Add(decimal.New(int64(got.Nanosecond()), -9)); !sum.Equal(decimal.New(ticks, int32(-scale))) {
				t.Errorf("%d ticks of scale %d are %v", ticks, scale, got)
			}
		}
	}
}

func TestBoundsOfIntegersThatWait(t *testing.T) {
	for pair, want := range map[[2]reflect.Kind][2]int64{
		{reflect.Int64, reflect.Int8}: {-128, 127}, {reflect.Int64, reflect.Uint32}: {0, math.MaxUint32}, {reflect.Int64, reflect.Uint64}: {0, math.MaxInt64},
		{reflect.Uint64, reflect.Int16}: {0, math.MaxInt16}, {reflect.Uint64, reflect.Int64}: {0, math.MaxInt64}, {reflect.Int64, reflect.Bool}: {0, 1},
	} {
		if least, most := boundsOf(castBetween(pair[0], pair[1])); [2]int64{least, most} != want {
			t.Errorf("%v into %v: from %d to %d", pair[0], pair[1], least, most)
		}
	}
}

func TestPrintingAgreesWithTheLibraries(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 1)), new(state)
	for range 10_000 {
		var id, cell uuid.UUID
		for i := range id {
			id[i] = byte(random.Uint32())
		}
		if swapUUID((*[16]byte)(&cell), (*[16]byte)(&id)); string(appendUUID(nil, cell[:])) != id.String() {
			t.Fatalf("%v prints as %s", id, appendUUID(nil, cell[:]))
		}
		n := new(big.Int).SetBytes(id[:random.IntN(17)])
		n.Mul(n, &powersOfTen[random.IntN(37)]).Add(n, big.NewInt(random.Int64N(3))).Mul(n, big.NewInt(1-2*random.Int64N(2)))
		wide, scale := make([]byte, 32), random.IntN(77)
		want := decimal.NewFromBigInt(n, int32(-scale)).String()
		if !wire.PutBigInt(wide, n, true) || string(s.appendScaled(nil, wide, true, scale)) != want {
			t.Fatalf("%s prints as %s", want, s.appendScaled(nil, wide, true, scale))
		}
	}
}
