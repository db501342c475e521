package scalar

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

func typeNamed(t testing.TB, name string) *native.Type {
	t.Helper()
	typ, err := native.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

// times has texts and the instants that they mean in Berlin. An empty one is refused.
var times = map[string]string{
	"2024-03-05":                       "2024-03-04T23:00:00Z",
	" 2024/3/5 1:02 ":                  "2024-03-05T00:02:00Z",
	"2024.03.05  10:00:00,25":          "2024-03-05T09:00:00.25Z",
	"2024-3-5 1:2:3":                   "2024-03-05T00:02:03Z",
	"20240305":                         "2024-03-04T23:00:00Z",
	"20240305T100000Z":                 "2024-03-05T10:00:00Z",
	"20240305100000":                   "2024-03-05T09:00:00Z",
	"2024-03-05t10:00:00.1234567891z":  "2024-03-05T10:00:00.123456789Z",
	"2024-03-05 10:00:00 +0000 UTC":    "2024-03-05T10:00:00Z",
	"2024-03-05 10:00:00 +0545 +0545":  "2024-03-05T04:15:00Z",
	"2024-03-05 10:00:00 -0100 X m=+1": "",
	"2024-03-05 10:00 -01 CVT m=+0.1":  "2024-03-05T11:00:00Z",
	"2024-03-05 10:00:00 gmt":          "2024-03-05T10:00:00Z",
	"2022-07-20 +08:00":                "2022-07-19T16:00:00Z",
	"1709632800":                       "2024-03-05T10:00:00Z",
	"1709632800.5":                     "2024-03-05T10:00:00.5Z",
	"1709632800123":                    "",
	"":                                 "",
	"2024":                             "",
	"05/03/2024":                       "",
	"2024-03/05":                       "",
	"2023-02-29":                       "",
	"2024-00-10":                       "",
	"2024-03-05 24:00:00":              "",
	"2024-03-05 10:00.5":               "",
	"2024-03-05 10:00:00 PM":           "",
	"2024-03-05 10:00:00 +01:00 PM":    "",
	"2024-03-05 10:00:00 CET":          "",
	"2024-03-05 10:00:00 UTC+1":        "",
	"2024-03-31 02:30:00":              "",
	"2024-10-27 02:30:00":              "",
}

func TestParseTime(t *testing.T) {
	for text, want := range times {
		got, _, err := ParseTime([]byte(text), valuetext.LoadZone("Europe/Berlin"))
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q is %v (%v), want %q", text, got.UTC(), err, want)
		}
	}
}

// FuzzParseTime agrees with package time on RFC 3339, and reads again what a result prints.
func FuzzParseTime(f *testing.F) {
	for text := range times {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := ParseTime([]byte(text), valuetext.LoadZone("America/New_York"))
		if want, other := time.Parse(time.RFC3339, text); other == nil && want.Format(time.RFC3339Nano) == text && (err != nil || !got.Equal(want)) {
			t.Fatalf("%q is %v (%v), want %v", text, got, err, want)
		}
		if err != nil {
			return
		}
		printed := got.Format("2006-01-02 15:04:05.999999999 -07:00:00")
		if _, offset := got.Zone(); offset%60 == 0 {
			if again, _, err := ParseTime([]byte(printed), valuetext.Zone{}); err != nil || !again.Equal(got) {
				t.Fatalf("%q prints as %q, which is %v (%v)", text, printed, again, err)
			}
		}
	})
}

const refused = time.Duration(math.MinInt64)

var clockTimes = map[string]time.Duration{
	"1:02:03": time.Hour + 123*time.Second, "-999:59:59.5": -(1000*time.Hour - 500*time.Millisecond), "0:0:0.0000000019": 1, "-0:0:0.0000000011": -2,
	"1.5:99:99": refused, "1:60:00": refused, "1:02": refused, "1:02:03.": refused, "--1:02:03": refused, "1:02:03 PM": refused, "": refused,
}

func TestParseClockTime(t *testing.T) {
	for text, want := range clockTimes {
		if got, err := ParseClockTime([]byte(text)); (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%q is %v (%v), want %v", text, got, err, want)
		}
	}
}

func FuzzParseClockTime(f *testing.F) {
	for text := range clockTimes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseClockTime([]byte(text))
		if err != nil {
			return
		}
		parts := strings.Split(strings.TrimSpace(text), ":")
		want, err := time.ParseDuration(parts[0] + "h" + parts[1] + "m" + parts[2] + "s")
		if err != nil || (got-want).Abs() > 1 {
			t.Fatalf("%q is %v, want %v (%v)", text, got, want, err)
		}
	})
}

func TestParseNumbers(t *testing.T) {
	for _, test := range []struct{ typ, text, want string }{
		{"Int8", "-128", "-128"}, {"Int8", "128", ""}, {"Int8", "+1.20e1", "12"}, {"Int8", "1.5", ""}, {"Int8", "TRUE", "1"}, {"Int8", "0x10", ""},
		{"Int8", "1_0", ""}, {"Int8", "", ""}, {"Int8", ".", ""}, {"Int8", "0e99999999", "0"}, {"Int8", "1e99999999", ""}, {"Int8", "1e-99999999", ""},
		{"UInt8", "-0", "0"}, {"UInt8", "-1", ""}, {"Bool", "f", "0"}, {"Bool", "2", ""}, {"UInt64", "18446744073709551615", "18446744073709551615"},
		{"Decimal(5, 2)", "-999.99", "-999.99"}, {"Decimal(5, 2)", "1000", ""}, {"Decimal(5, 2)", ".001", ""}, {"Decimal(76, 70)", "5.", "5"},
	} {
		typ := typeNamed(t, test.typ)
		cell := make([]byte, typ.Width)
		err := new(Numbers).Parse(typ, cell, []byte(test.text))
		if got := string(valuetext.AppendScaled(nil, cell, IsSigned(typ), typ.Scale)); (err != nil) != (test.want == "") || err == nil && got != test.want {
			t.Errorf("%q in %s is %s (%v), want %q", test.text, test.typ, got, err, test.want)
		}
	}
}

// FuzzParseNumber holds integers, decimals, floats and counts of time to big.Rat.
func FuzzParseNumber(f *testing.F) {
	for _, seed := range []string{"0", "-1.5e2", "+.25", "1e-7", "99999999999999999999.999", "true", "inf", "0x1p2", "1_0", "1e"} {
		f.Add(seed)
	}
	ticker := TickerOf(typeNamed(f, "DateTime64(3)"))
	var x Numbers
	f.Fuzz(func(t *testing.T, text string) {
		_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
		var want *big.Rat
		if len(exponent) < 5 && strings.Trim(text, "0123456789+-.eE") == "" && !strings.ContainsAny(text, "/_xXpPbBoO") {
			want, _ = new(big.Rat).SetString(text)
		}
		for _, name := range []string{"Int16", "UInt128", "Decimal(9, 3)", "Decimal(40, 20)"} {
			typ := typeNamed(t, name)
			cell := make([]byte, typ.Width)
			if x.Parse(typ, cell, []byte(text)) == nil && want != nil {
				if got := decimal.NewFromBigInt(x.Load(cell, IsSigned(typ)), int32(-typ.Scale)); got.Rat().Cmp(want) != 0 {
					t.Fatalf("%q in %s is %v", text, name, got)
				}
			}
		}
		cell := make([]byte, 8)
		if ParseFloat(cell, []byte(text)) == nil && want != nil {
			if nearest, _ := want.Float64(); valuetext.Float(cell) != nearest {
				t.Fatalf("%q is the float %v", text, valuetext.Float(cell))
			}
		}
		if ticks, err := ticker.ParseTicks(&x, []byte(text), time.Second, false); err == nil && want != nil {
			if floor := new(big.Int).Div(new(big.Int).Mul(want.Num(), big.NewInt(1000)), want.Denom()); floor.Cmp(big.NewInt(ticks)) != 0 {
				t.Fatalf("%q seconds are %d ticks", text, ticks)
			}
		}
	})
}

// FuzzParseUUID accepts only the digits with the usual marks around them.
func FuzzParseUUID(f *testing.F) {
	const id = "550e8400-e29b-41d4-a716-446655440000"
	for _, seed := range []string{id, "{" + id + "}", "X" + id + "Y", "urn:uuid:" + id, strings.ToUpper(strings.ReplaceAll(id, "-", "")), id[1:]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cell := make([]byte, 16)
		if err := ParseUUID(cell, []byte(text)); (err == nil) != (uuid.Validate(text) == nil) {
			t.Fatalf("%q: %v", text, err)
		} else if got := string(valuetext.AppendUUID(nil, cell)); err == nil && got != uuid.MustParse(text).String() {
			t.Fatalf("%q is %s", text, got)
		}
	})
}

func TestTicksAroundTheRangeOfNanoseconds(t *testing.T) {
	for scale := range 10 {
		k := ClockOf(typeNamed(t, "DateTime64("+string(rune('0'+scale))+")"))
		for _, ticks := range []int64{-1, 0, 1, int64(k.nanosFit) - 1, int64(k.nanosFit), int64(k.nanosFit) + 1} {
			got := k.Time(ticks, time.UTC)
			if sum := decimal.New(got.Unix(), 0).Add(decimal.New(int64(got.Nanosecond()), -9)); !sum.Equal(decimal.New(ticks, int32(-scale))) {
				t.Errorf("%d ticks of scale %d are %v", ticks, scale, got)
			}
		}
	}
}

func TestRescale(t *testing.T) {
	for _, test := range []struct {
		n        int64
		from, to time.Duration
		want     int64
		exact    bool
	}{
		{1500, time.Millisecond, time.Second, 1, false},
		{-1, time.Millisecond, time.Second, -1, false},
		{-2, time.Second, time.Millisecond, -2000, true},
		{1 << 62, time.Millisecond, time.Second, 1 << 62 / 1000, false},
		{math.MinInt64, time.Nanosecond, time.Microsecond, math.MinInt64/1000 - 1, false},
	} {
		if got, exact, err := rescale(test.n, test.from, test.to); err != nil || got != test.want || exact != test.exact {
			t.Errorf("%+v: %d, %t (%v)", test, got, exact, err)
		}
	}
	if got, _, err := rescale(1<<62, time.Second, time.Millisecond); err == nil {
		t.Errorf("an overflow gives %d", got)
	}
}
