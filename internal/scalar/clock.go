package scalar

import (
	"math"
	"time"

	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

const secondsPerDay = 24 * 60 * 60

// A Clock converts between times and the ticks of a Date or DateTime type.
type Clock struct {
	// Days says that a tick is a calendar day.
	Days bool
	// Signed says that ticks can be negative.
	Signed bool
	// PerSecond is the number of ticks in a second, or 1 for days.
	PerSecond int64
	// First and Last are the Unix seconds that the type holds, wholly or in part.
	First, Last int64

	perTick   int64 // seconds, if a tick is at least one
	tickNanos int64
	nanosFit  uint64         // up to this many ticks, in an int64
	own       valuetext.Zone // if the type has one
}

func startOf(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() }

// ClockOf returns the clock of a type for which [IsInstant] holds.
func ClockOf(t *native.Type) *Clock {
	k := &Clock{
		Days:      t.Kind == native.KindDate || t.Kind == native.KindDate32,
		Signed:    t.Kind == native.KindDate32 || t.Kind == native.KindDateTime64,
		PerSecond: tenTo[t.Scale],
		perTick:   1,
		tickNanos: tenTo[9-t.Scale],
	}
	k.nanosFit = uint64(math.MaxInt64 / k.tickNanos)
	switch t.Kind {
	case native.KindDate:
		k.Last = (math.MaxUint16+1)*secondsPerDay - 1
	case native.KindDate32:
		k.First = startOf(1900)
		k.Last = startOf(2300) - 1
	case native.KindDateTime:
		k.Last = math.MaxUint32
	default:
		k.First = max(startOf(0), -math.MaxInt64/k.PerSecond-1)
		k.Last = min(startOf(10000)-1, math.MaxInt64/k.PerSecond)
	}
	if k.Days {
		k.perTick = secondsPerDay
	}
	if k.Days || t.Zone != "" {
		k.own = valuetext.LoadZone(t.Zone)
	}
	return k
}

// Zone returns the zone that the type's values are in, given the session's.
func (k *Clock) Zone(session valuetext.Zone) valuetext.Zone {
	switch {
	case k.own.Location != nil:
		return k.own
	case session.Location == nil:
		return valuetext.LoadZone("")
	}
	return session
}

// Time returns the time of a tick.
func (k *Clock) Time(ticks int64, location *time.Location) time.Time {
	return time.Unix(k.Split(ticks)).In(location)
}

// Split returns a tick as Unix time.
func (k *Clock) Split(ticks int64) (seconds, nanos int64) {
	switch {
	case k.PerSecond == 1:
		return ticks * k.perTick, 0
	case uint64(ticks) <= k.nanosFit:
		ticks *= k.tickNanos
		return ticks / 1e9, ticks % 1e9 // a constant divisor is much cheaper
	}
	return ticks / k.PerSecond, ticks % k.PerSecond * k.tickNanos
}

// Ticks rounds a time down, and takes a day from the time's own calendar. The zero time is tick 0.
func (k *Clock) Ticks(t *time.Time) (ticks int64, ok bool) {
	if t.IsZero() {
		return 0, true
	}
	if !k.Days {
		return k.Join(t.Unix(), t.Nanosecond())
	}
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	return (seconds-k.First)/secondsPerDay + k.First/secondsPerDay, k.First <= seconds && seconds <= k.Last
}

// Join is the counterpart of Split, for ticks of at most a second.
func (k *Clock) Join(seconds int64, nanos int) (ticks int64, ok bool) {
	// In the first and the last second the sum can overflow, which flips its sign.
	ticks = seconds*k.PerSecond + int64(uint64(nanos)*uint64(k.PerSecond)/1e9)
	return ticks, k.First <= seconds && seconds <= k.Last && ticks^seconds >= 0
}
