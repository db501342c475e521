package scalar

import (
	"math"
	"math/big"
	"time"

	"github.com/chnative/chnative/native"
)

// maxClockTime is the first duration that Time and Time64 cannot show.
const maxClockTime = 1000 * time.Hour

// IntervalUnits has the length of each Interval type's unit that has a fixed one.
var IntervalUnits = map[string]time.Duration{
	"Nanosecond":  time.Nanosecond,
	"Microsecond": time.Microsecond,
	"Millisecond": time.Millisecond,
	"Second":      time.Second,
	"Minute":      time.Minute,
	"Hour":        time.Hour,
	"Day":         24 * time.Hour,
	"Week":        7 * 24 * time.Hour,
}

// A Ticker converts between the ticks of a type and amounts of other units of time.
type Ticker struct {
	// Tick is the length of one, or 0 for months and longer.
	Tick time.Duration

	least, most int64
}

// TickerOf returns the ticker of a Date, DateTime, Time or Interval type.
func TickerOf(t *native.Type) *Ticker {
	k := &Ticker{Tick: time.Duration(tenTo[9-t.Scale]), least: math.MinInt64, most: math.MaxInt64}
	if t.Kind == native.KindInterval {
		k.Tick = IntervalUnits[t.Unit]
		return k
	}
	if IsClockTime(t) {
		k.most = int64(maxClockTime/k.Tick) - 1
		k.least = -k.most
		return k
	}
	clock := ClockOf(t)
	if clock.Days {
		k.Tick = 24 * time.Hour
		k.least = clock.First / secondsPerDay
		k.most = clock.Last / secondsPerDay
		return k
	}
	// Where these overflow, every int64 is a tick.
	if least, ok := clock.Join(clock.First, 0); ok {
		k.least = least
	}
	if most, ok := clock.Join(clock.Last, 1e9-1); ok {
		k.most = most
	}
	return k
}

// Ticks returns n units as ticks, rounded down.
func (k *Ticker) Ticks(n int64, unit time.Duration) (int64, error) {
	ticks, _, err := rescale(n, unit, k.Tick)
	return k.checked(ticks, err)
}

// FromDuration is Ticks for nanoseconds, small enough to be inlined.
func (k *Ticker) FromDuration(d time.Duration) (ticks int64, ok bool) {
	ticks = int64(d/k.Tick) + int64(d%k.Tick)>>63
	return ticks, k.least <= ticks && ticks <= k.most
}

// ParseTicks is Ticks for the text of a number. If whole is set, it refuses one with a fraction.
func (k *Ticker) ParseTicks(x *Numbers, text []byte, unit time.Duration, whole bool) (int64, error) {
	n, exp, err := x.parseDecimal(text)
	switch {
	case err != nil:
		return 0, err
	case exp == 0 && n.IsInt64():
		return k.Ticks(n.Int64(), unit)
	case exp >= len(powersOfTen) || -exp >= len(powersOfTen):
		return 0, ErrRange
	}
	n.Mul(n, &powersOfTen[max(exp, 0)])
	divisor := &powersOfTen[max(-exp, 0)]
	if whole && x.result.Rem(n, divisor).Sign() != 0 {
		return 0, ErrInexact
	}
	ticks, _, err := divide(n.Mul(n, big.NewInt(int64(unit))), new(big.Int).Mul(divisor, big.NewInt(int64(k.Tick))))
	return k.checked(ticks, err)
}

func (k *Ticker) checked(ticks int64, err error) (int64, error) {
	if err == nil && (ticks < k.least || ticks > k.most) {
		return 0, ErrRange
	}
	return ticks, err
}

// Units returns ticks as a whole number of units.
func (k *Ticker) Units(ticks int64, unit time.Duration) (int64, error) {
	n, exact, err := rescale(ticks, k.Tick, unit)
	if err == nil && !exact {
		return 0, ErrInexact
	}
	return n, err
}

// rescale returns n × from / to, rounded down.
func rescale(n int64, from, to time.Duration) (result int64, exact bool, err error) {
	if from == to {
		return n, true, nil
	}
	product := n * int64(from)
	if from != 1 && product/int64(from) != n {
		wide := big.NewInt(n)
		return divide(wide.Mul(wide, big.NewInt(int64(from))), big.NewInt(int64(to)))
	}
	result, rest := product/int64(to), product%int64(to)
	if rest < 0 {
		result--
	}
	return result, rest == 0, nil
}

// divide rounds down, and uses up n.
func divide(n, divisor *big.Int) (result int64, exact bool, err error) {
	var rest big.Int
	n.DivMod(n, divisor, &rest)
	if !n.IsInt64() {
		return 0, false, ErrRange
	}
	return n.Int64(), rest.Sign() == 0, nil
}
