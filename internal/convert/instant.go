package convert

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A zone is a named time zone. One that this machine does not know stands in
// as UTC, which keeps instants right but cannot read or write local times.
type zone struct {
	name     string
	location *time.Location
	unknown  bool
}

var zones bounded.Cache[string, zone]

func zoneNamed(name string) zone {
	z, _ := zones.Load(name, func() (zone, error) {
		location, err := time.LoadLocation(name)
		if err != nil || location == time.Local {
			return zone{name, time.UTC, true}, nil
		}
		return zone{name, location, false}, nil
	})
	return z
}

func (s *state) setZone(name string) {
	if s.zone.location == nil || s.zone.name != name {
		s.zone = zoneNamed(name)
	}
}

const secondsPerDay = 24 * 60 * 60

var tenTo = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// A clock converts between times and the ticks of a Date or DateTime type.
type clock struct {
	days      bool
	signed    bool
	perSecond int64
	perTick   int64 // seconds, if a tick is at least one
	tickNanos int64
	nanosFit  uint64 // up to this many ticks, in an int64
	// The first and the last second that the type holds, wholly or in part.
	first, last int64
	own         zone // if the type has one
}

func clockOf(t *native.Type) *clock {
	unix := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() }
	k := &clock{perTick: 1, perSecond: tenTo[t.Scale], tickNanos: tenTo[9-t.Scale]}
	k.nanosFit = uint64(math.MaxInt64 / k.tickNanos)
	switch t.Kind {
	case native.KindDate:
		k.days, k.last = true, (math.MaxUint16+1)*secondsPerDay-1
	case native.KindDate32:
		k.days, k.signed, k.first, k.last = true, true, unix(1900), unix(2300)-1
	case native.KindDateTime:
		k.last = math.MaxUint32
	default:
		k.signed, k.first, k.last = true, max(unix(0), -math.MaxInt64/k.perSecond-1), min(unix(10000)-1, math.MaxInt64/k.perSecond)
	}
	if k.days {
		k.perTick = secondsPerDay
	}
	if k.days || t.Zone != "" {
		k.own = zoneNamed(t.Zone)
	}
	return k
}

func (k *clock) zone(s *state) zone {
	switch {
	case k.own.location != nil:
		return k.own
	case s.zone.location == nil:
		return zoneNamed("")
	}
	return s.zone
}

func (k *clock) time(ticks int64, location *time.Location) time.Time {
	return time.Unix(k.split(ticks)).In(location)
}

func (k *clock) split(ticks int64) (seconds, nanos int64) {
	switch {
	case k.perSecond == 1:
		return ticks * k.perTick, 0
	case uint64(ticks) <= k.nanosFit:
		ticks *= k.tickNanos
		return ticks / 1e9, ticks % 1e9 // a constant divisor is much cheaper
	}
	return ticks / k.perSecond, ticks % k.perSecond * k.tickNanos
}

// ticks rounds down, and takes a day from the time's own calendar.
func (k *clock) ticks(t *time.Time) (ticks int64, ok bool) {
	if t.IsZero() {
		return 0, true
	}
	if !k.days {
		return k.join(t.Unix(), t.Nanosecond())
	}
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	return (seconds-k.first)/secondsPerDay + k.first/secondsPerDay, k.first <= seconds && seconds <= k.last
}

// join is the counterpart of split, for ticks of at most a second.
func (k *clock) join(seconds int64, nanos int) (ticks int64, ok bool) {
	// In the first and the last second the sum can overflow, which flips its sign.
	ticks = seconds*k.perSecond + int64(uint64(nanos)*uint64(k.perSecond)/1e9)
	return ticks, k.first <= seconds && seconds <= k.last && ticks^seconds >= 0
}

func decodeInstants(t *native.Type, g reflect.Type) decoder {
	if classOf(g) == classInt && t.Kind == native.KindDateTime {
		return decodeStored(t, g)
	}
	if classOf(g) != classTime {
		return nil
	}
	k := clockOf(t)
	switch t.Storage() {
	case reflect.Uint16:
		return decodeTicks[uint16](k)
	case reflect.Int32:
		return decodeTicks[int32](k)
	case reflect.Uint32:
		return decodeTicks[uint32](k)
	}
	return decodeTicks[int64](k)
}

//go:noinline
func decodeTicks[W machineNumber](k *clock) decoder {
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		location, src := k.zone(s).location, cells(c, lo)
		for i := range hi - lo {
			*at[time.Time](dst, i) = time.Unix(k.split(int64(*at[W](src, i)))).In(location)
		}
		return nil
	}
}

func encodeInstants(t *native.Type, g reflect.Type) encoder {
	if classOf(g) == classInt && t.Kind == native.KindDateTime {
		return encodeStored(t, g, nil)
	}
	if classOf(g) != classTime {
		return nil
	}
	return [...]func(*clock) encoder{2: encodeTicks[uint16], 4: encodeTicks[uint32], 8: encodeTicks[uint64]}[t.Width](clockOf(t))
}

//go:noinline
func encodeTicks[W machineNumber](k *clock) encoder {
	return func(_ *state, c native.Column, src cursor, n int) error {
		out := newCells(c, n)
		for i := range n {
			t := at[time.Time](src, i)
			ticks, ok := k.join(t.Unix(), t.Nanosecond())
			if !ok || k.days || t.IsZero() {
				if ticks, ok = k.ticks(t); !ok {
					return reject(i, *t, errRange)
				}
			}
			*at[W](out, i) = W(ticks)
		}
		return nil
	}
}

func instantParser(t *native.Type) parser {
	k := clockOf(t)
	return func(s *state, cell, text []byte) error {
		instant, err := parseTime(string(text), k.zone(s))
		if err != nil {
			return err
		}
		ticks, ok := k.ticks(&instant)
		wire.PutInt(cell, ticks)
		return unless(ok, errRange)
	}
}

var errNotTime = errors.New("not a time such as 2006-01-02, 2006-01-02 15:04:05.999 or 2006-01-02T15:04:05Z")

// The layouts with an offset, and those without one by their number of colons.
var (
	offsetLayouts = [...]string{time.DateTime + "Z07:00", time.DateTime + " Z07:00", time.DateTime + "Z0700", time.DateTime + " Z0700", time.DateTime + "Z07"}
	localLayouts  = [...]string{time.DateOnly, "2006-01-02 15:04", time.DateTime}
)

// parseTime reads text without an offset as a local time in z. It tries few layouts, since each failure allocates.
func parseTime(text string, z zone) (time.Time, error) {
	if text = strings.ToUpper(strings.TrimSpace(text)); len(text) > len(time.DateOnly) {
		text = strings.Replace(text, "T", " ", 1)
	}
	if clock := text[min(len(time.DateOnly), len(text)):]; !strings.ContainsAny(clock, "Z+-") {
		wall, err := time.Parse(localLayouts[min(strings.Count(clock, ":"), 2)], text)
		if err != nil {
			return time.Time{}, errNotTime
		}
		return inZone(wall, z)
	}
	for _, layout := range offsetLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotTime
}

// inZone returns the one instant at which z's clocks show wall.
func inZone(wall time.Time, z zone) (time.Time, error) {
	if z.unknown {
		return time.Time{}, fmt.Errorf("time zone %q is not known here: import time/tzdata, or give an offset", z.name)
	}
	found := make([]time.Time, 0, 2)
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(z.location).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(z.location)
		if _, actual := t.Zone(); actual == offset && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	if len(found) != 1 {
		return time.Time{}, fmt.Errorf("clocks in %s show that time %s: give an offset", z.name, [...]string{0: "never", 2: "twice"}[len(found)])
	}
	return found[0], nil
}

// appendRFC3339 falls back on UTC for an offset with seconds, which the format would cut.
func appendRFC3339(out []byte, t time.Time) []byte {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.AppendFormat(out, time.RFC3339Nano)
}
