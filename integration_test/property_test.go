package integration

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
)

// A specimen is a Go value, and what it means in terms that owe nothing to the driver.
type specimen struct {
	value any
	paths func(e *env, table, typ string) map[string]func(int) error
	// number is its exact value, if it is a number or the text of one.
	number *big.Rat
	// rounds says that a float column may round it, and shortest what a Decimal column may make of it.
	rounds   bool
	shortest *big.Rat
	text     string
}

func specimenOf[T any](value T, text string) specimen {
	s := specimen{value: value, text: text}
	s.paths = func(e *env, table, typ string) map[string]func(int) error { return insertPaths(e, table, typ, value) }
	s.number, _ = new(big.Rat).SetString(text)
	return s
}

func integers[T int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | userID](random *rand.Rand) (all []specimen) {
	values := []T{0, 1, T(random.Uint64()), T(random.Uint64() >> random.IntN(64))}
	for _, bit := range []int{7, 8, 15, 16, 24, 31, 32, 53, 63} {
		edge := uint64(1) << bit
		values = append(values, T(edge-1), T(edge), T(edge+1), T(-edge), T(-edge-1))
	}
	slices.Sort(values)
	for _, v := range slices.Compact(values) {
		all = append(all, specimenOf(v, fmt.Sprint(v)))
	}
	return all
}

func floatSpecimen[T float32 | float64](v T, bits int) specimen {
	s := specimenOf(v, strconv.FormatFloat(float64(v), 'g', -1, bits))
	s.rounds, s.shortest, s.number = true, s.number, new(big.Rat).SetFloat64(float64(v))
	return s
}

func specimens(random *rand.Rand) [][]specimen {
	var floats, singles, wide, decimals, texts, times, durations []specimen
	for _, f := range []float64{0, 1, -1, 0.1, 1.005, 255, 256, 1 << 24, 1<<24 + 1, 1 << 63, -1 << 63, 1 << 64, 1e23, math.MaxFloat32, 3.5e38, math.MaxFloat64, 5e-324, math.Inf(-1), math.NaN(), random.NormFloat64() * 1000} {
		floats, singles = append(floats, floatSpecimen(f, 64)), append(singles, floatSpecimen(float32(f), 32))
	}
	for _, bit := range []uint{0, 63, 64, 127, 128, 255, 256} {
		edge := new(big.Int).Lsh(big.NewInt(1), bit)
		for _, n := range []*big.Int{edge, new(big.Int).Sub(edge, big.NewInt(1)), new(big.Int).Neg(edge), new(big.Int).Not(edge)} {
			wide = append(wide, specimenOf(n, n.String()))
		}
	}
	for _, text := range []string{"0", "1.5", "-0.01", "0.001", "9999999.99", "10000000", "255", "1.00", "12345678901234567890.123456789", strings.Repeat("9", 76), fmt.Sprintf("%.3f", random.NormFloat64())} {
		a, b := specimenOf(dec(text), dec(text).String()), specimenOf(text, text)
		a.rounds, b.rounds = true, true
		decimals, texts = append(decimals, a), append(texts, b)
	}
	for _, text := range []string{"", "a", "abc", "abcd", hostile(random), someUUID.String(), "1.2.3.4", "2001:db8::1", "2024-02-29", "2023-02-29"} {
		texts = append(texts, specimenOf(text, text))
	}
	for _, text := range []string{
		"0001-01-01T00:00:01Z", "1677-09-21T00:12:43.145224191Z", "1677-09-21T00:12:43.145224192Z", "1899-12-31T23:59:59Z", "1900-01-01T00:00:00Z",
		"1969-12-31T23:59:59.999999999Z", "1970-01-01T00:00:00Z", "1970-01-01T00:00:05Z", "1970-01-01T00:30:00+01:00", "2106-02-07T06:28:15.9Z", "2106-02-07T06:28:16Z",
		"2149-06-06T23:59:59Z", "2149-06-07T00:00:00Z", "2262-04-11T23:47:16.854775807Z", "2262-04-11T23:47:16.854775808Z", "2299-12-31T23:59:59.5Z",
		"2300-01-01T00:00:00Z", "9999-12-31T23:59:59.999Z", time.Unix(random.Int64N(4e9), random.Int64N(1e9)).UTC().Format(time.RFC3339Nano),
	} {
		times = append(times, specimenOf(utc(text), text))
	}
	for _, d := range []time.Duration{0, 1, -time.Millisecond, 1500 * time.Millisecond, 25 * time.Hour, 1000*time.Hour - time.Second, 1000 * time.Hour, math.MinInt64} {
		durations = append(durations, specimenOf(d, fmt.Sprint(int64(d))))
	}
	others := []specimen{specimenOf(true, "true"), specimenOf(false, "false"), specimenOf(someUUID, someUUID.String()), specimenOf([]byte("ab\xff"), "ab\xff")}
	others[0].number, others[1].number = big.NewRat(1, 1), new(big.Rat)
	for _, text := range []string{"1.2.3.4", "::ffff:1.2.3.4", "2001:db8::1", "fe80::1%eth0"} {
		others = append(others, specimenOf(netip.MustParseAddr(text), text))
	}
	return [][]specimen{
		integers[int8](random), integers[int16](random), integers[int32](random), integers[int64](random), integers[int](random),
		integers[uint8](random), integers[uint16](random), integers[uint32](random), integers[uint64](random), integers[userID](random),
		floats, singles, wide, decimals, texts, times, durations, others,
	}
}

// A judge reads a column over HTTP, and says whether the text is right for a specimen.
type judge struct {
	expression string
	accepts    func(s specimen, stored string) bool
}

func rat(text string) *big.Rat { r, _ := new(big.Rat).SetString(text); return r }

func sameNumber(a, b *big.Rat) bool { return a != nil && b != nil && a.Cmp(b) == 0 }

func within(a, b, tolerance *big.Rat) bool {
	return a != nil && b != nil && new(big.Rat).Abs(new(big.Rat).Sub(a, b)).Cmp(tolerance) <= 0
}

var integerJudge = judge{"toString(v + 0)", func(s specimen, stored string) bool { return sameNumber(s.number, rat(stored)) }}

func floatJudge(bits, leastExponent int) judge {
	return judge{"toFloat64(v)", func(s specimen, stored string) bool {
		got, _ := strconv.ParseFloat(stored, 64)
		if s.number == nil {
			want, err := strconv.ParseFloat(s.text, 64)
			return err == nil && (got == want || math.IsNaN(got) && math.IsNaN(want))
		}
		halfStep := new(big.Rat)
		if _, exponent := math.Frexp(got); s.rounds {
			if got == 0 {
				exponent = leastExponent
			}
			halfStep, _ = new(big.Float).SetMantExp(big.NewFloat(1), max(exponent-bits, leastExponent)-1).Rat(nil)
		}
		return within(s.number, new(big.Rat).SetFloat64(got), halfStep)
	}}
}

func decimalJudge(scale int) judge {
	return judge{"v", func(s specimen, stored string) bool {
		return sameNumber(s.number, rat(stored)) || s.shortest != nil && (sameNumber(s.shortest, rat(stored)) || within(s.number, rat(stored), rat(fmt.Sprint("5e-", scale+1))))
	}}
}

func timeJudge(expression string, ticks func(time.Time) string) judge {
	return judge{expression, func(s specimen, stored string) bool {
		instant, err := time.Parse(time.RFC3339Nano, s.text)
		if err != nil {
			instant, err = time.Parse(time.DateOnly, s.text)
		}
		return err == nil && stored == ticks(instant) || expression == "toUInt32(v)" && sameNumber(s.number, rat(stored))
	}}
}

func dateTime64Judge(scale int32) judge {
	return timeJudge("reinterpretAsInt64(v)", func(t time.Time) string {
		return decimal.New(t.Unix(), 0).Add(decimal.New(int64(t.Nanosecond()), -9)).Shift(scale).Floor().String()
	})
}

func textJudge(width int) judge {
	return judge{"hex(v)", func(s specimen, stored string) bool {
		text := string(must(hex.DecodeString(stored)))
		if width > 0 && len(s.text) <= width && text == s.text+strings.Repeat("\x00", width-len(s.text)) {
			return true
		}
		if _, isText := s.value.(string); !isText && sameNumber(cmp.Or(s.shortest, s.number), rat(strings.TrimRight(text, "\x00"))) {
			return true
		}
		return text == s.text || s.shortest == nil && s.rounds && strings.EqualFold(strings.TrimLeft(s.text, "+"), strings.TrimRight(text, "\x00"))
	}}
}

func judges() map[string]judge {
	day := timeJudge("v", func(t time.Time) string { return t.Format(time.DateOnly) })
	address := judge{"toIPv6(v)", func(s specimen, stored string) bool {
		addr, err := netip.ParseAddr(s.text)
		if s.number != nil && s.number.IsInt() && s.number.Num().BitLen() <= 32 {
			addr, err = netip.AddrFrom4([4]byte(s.number.Num().FillBytes(make([]byte, 4)))), nil
		}
		return err == nil && addr.Unmap() == netip.MustParseAddr(stored).Unmap()
	}}
	duration := func(expression string, tick time.Duration) judge {
		return judge{expression, func(s specimen, stored string) bool {
			if d, ok := s.value.(time.Duration); ok {
				if expression != "v" { // a time of day is rounded down, and an interval is exact
					d -= (d%tick + tick) % tick
				}
				return sameNumber(big.NewRat(int64(d), int64(tick)), rat(stored))
			}
			return sameNumber(s.number, rat(stored))
		}}
	}
	all := map[string]judge{
		"BFloat16": floatJudge(8, -133), "Float32": floatJudge(24, -149), "Float64": floatJudge(53, -1074),
		"Decimal(9, 2)": decimalJudge(2), "Decimal(18, 0)": decimalJudge(0), "Decimal(38, 9)": decimalJudge(9), "Decimal(76, 0)": decimalJudge(0),
		"Date": day, "Date32": day, "DateTime": timeJudge("toUInt32(v)", func(t time.Time) string { return fmt.Sprint(t.Unix()) }),
		"DateTime64(0)": dateTime64Judge(0), "DateTime64(3)": dateTime64Judge(3), "DateTime64(9)": dateTime64Judge(9),
		"Time": duration("toInt32(v)", time.Second), "Time64(3)": duration("toDecimal64(v, 3) * 1000", time.Millisecond), "IntervalSecond": duration("v", time.Second),
		"String": textJudge(0), "LowCardinality(Nullable(String))": textJudge(0), "FixedString(3)": textJudge(3),
		"IPv4": address, "IPv6": address,
		"UUID": {"v", func(s specimen, stored string) bool {
			return uuid.Validate(s.text) == nil && uuid.MustParse(s.text).String() == stored
		}},
		"Enum8('a' = 1, 'abc' = -128)": {"v, toInt8(v)", func(s specimen, stored string) bool { return slices.Contains(strings.Split(stored, "\t"), s.text) }},
	}
	for _, typ := range []string{"Bool", "UInt8", "UInt16", "UInt32", "UInt64", "UInt128", "UInt256", "Int8", "Int16", "Int32", "Int64", "Int128", "Int256", "Nullable(Int32)", "LowCardinality(UInt16)"} {
		all[typ] = integerJudge
	}
	return all
}

// Every Go type meets every column type. Each pair's values are dealt out among the paths or, in the long run, tried on all.
func TestValuesAreExactOrRefused(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) {
		c.Settings = chnative.Settings{"enable_time_time64_type": 1, "allow_suspicious_low_cardinality_types": 1}
	})
	judges := judges()
	for seed, typ := range slices.Sorted(maps.Keys(judges)) {
		e.run(typ, func(e *env) {
			random, table := rand.New(rand.NewPCG(uint64(seed), 1)), e.table("id UInt32, v "+typ)
			type attempt struct {
				specimen
				path string
				err  error
			}
			var attempts []attempt
			for _, family := range specimens(random) {
				for _, s := range family {
					paths := s.paths(e, table, typ)
					names := slices.Sorted(maps.Keys(paths))
					random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
					for _, name := range names[:scaled(1, len(names))] {
						attempts = append(attempts, attempt{s, name, paths[name](len(attempts))})
					}
				}
			}
			stored := map[string]string{}
			for line := range strings.Lines(e.raw("SELECT id, " + judges[typ].expression + " FROM " + table)) {
				id, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
				stored[id] = text
			}
			for id, a := range attempts {
				text, found := stored[fmt.Sprint(id)]
				_, refused := errors.AsType[*chnative.ConversionError](a.err)
				if server, ok := errors.AsType[*chnative.ServerError](a.err); ok && server.Code == 407 && a.path == "expression" {
					refused = true // the server's own cast overflows on the earliest DateTime64(9)
				}
				if found == refused || found && (a.err != nil || !judges[typ].accepts(a.specimen, text)) {
					e.Errorf("%T %q by %s: the server has %q (%t), and the error is %v", a.value, a.text, a.path, text, found, a.err)
				}
			}
			if len(stored) == 0 {
				e.Error("nothing was accepted")
			}
		})
	}
}
