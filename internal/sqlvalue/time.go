package sqlvalue

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/valuetext"
)

// time writes the instant in its own zone, so that its day is the one that Go shows.
//
// The server has no type that serves everywhere. IN refuses a DateTime64 for a
// Date or a DateTime, as do many functions. A comparison with a Date32 ignores
// the zone of a DateTime, but not that of a DateTime64.
func (l *Literal) time(t time.Time) error {
	if t.IsZero() {
		t = time.Unix(0, 0).UTC()
	}
	zone := zoneName(t)
	l.times.add(t, zone)
	wantsDateTime64 := l.Role == sqltext.Compared && l.Server != BeforeDate32 || l.Role == sqltext.Ticks
	// Deep within a set, a DateTime matches no Date, and only a DateTime64 makes the server say so.
	mayBeDate := l.Role == sqltext.Member && l.nested && isMidnight(t) && l.Server != BeforeDate32
	switch {
	case l.Role == sqltext.Passed:
		return errors.New("a time needs the type of the view's parameter, which could not be found: pass its Unix seconds, or the day as text")
	case l.Role == sqltext.Partition:
		return errors.New("a partition is no time, but the value of the table's key: write that, as in PARTITION tuple(toDate(?)) or tuple(toYYYYMM(?))")
	case l.times.inSubquery:
		l.Advice = "a set with a day outside the range of DateTime is a subquery of DateTime64: where that fails, compare with =, or pass the days as text"
	case t.Nanosecond() != 0:
		l.Advice = "the time has a fraction of a second, which makes it a DateTime64: for a Date or a DateTime, pass t.Truncate(time.Second)"
	case !fitsDateTime(t):
		l.Advice = "the time is outside the range of DateTime, which makes it a DateTime64: for a day, write toDate32(?)"
	case mayBeDate:
		l.Advice = "within an array or an inner tuple, IN cannot tell a day from a time: compare with ="
	case !wantsDateTime64:
		l.out = append(sqltext.AppendString(fmt.Appendf(l.out, "toDateTime(%d, ", t.Unix()), zone), ')')
		return nil
	}
	var err error
	l.out, err = appendDateTime64(l.out, t, zone, l.times.unit())
	return err
}

// embedsTime reports whether v is a struct{ time.Time } that keeps the time's own text.
func embedsTime(v reflect.Value) bool {
	if v.Kind() != reflect.Struct || v.NumField() != 1 || v.Field(0).Type() != gotype.TimeType || !v.Type().Field(0).Anonymous || !gotype.HasText(v.Type()) {
		return false
	}
	outer, outerErr := gotype.Text(pointerTo(v).Interface())
	inner, innerErr := as[time.Time](v.Field(0)).MarshalText()
	return outerErr == nil && innerErr == nil && bytes.Equal(outer, inner)
}

func isMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour+minute+second+t.Nanosecond() == 0
}

func fitsDateTime(t time.Time) bool { return t.Unix() >= 0 && t.Unix() <= math.MaxUint32 }

func fitsNanoseconds(t time.Time) bool { return time.Unix(0, t.UnixNano()).Equal(t) }

// appendDateTime64 writes t in the coarsest unit that is exact, and no coarser than most.
func appendDateTime64(out []byte, t time.Time, zone string, most time.Duration) ([]byte, error) {
	var unit string
	var ticks int64
	switch fraction := time.Duration(t.Nanosecond()); {
	case t.UTC().Year() < 0 || t.UTC().Year() > 9999:
	case most >= time.Millisecond && fraction%time.Millisecond == 0:
		unit, ticks = "Milli", t.UnixMilli()
	case most >= time.Microsecond && fraction%time.Microsecond == 0:
		unit, ticks = "Micro", t.UnixMicro()
	case fitsNanoseconds(t):
		unit, ticks = "Nano", t.UnixNano()
	}
	if unit == "" {
		return out, fmt.Errorf("%v is out of range", t)
	}
	out = fmt.Appendf(out, "fromUnixTimestamp64%s(toInt64(%d), ", unit, ticks)
	return append(sqltext.AppendString(out, zone), ')'), nil
}

// A timeSurvey is what the times of one set have in common.
type timeSurvey struct {
	zone                   string
	mixedZones, beyondNano bool
	// farDay says that one is a midnight that no DateTime holds.
	farDay     bool
	inSubquery bool
}

func (s *timeSurvey) add(t time.Time, zone string) {
	s.farDay = s.farDay || isMidnight(t) && !fitsDateTime(t)
	s.beyondNano = s.beyondNano || !fitsNanoseconds(t)
	s.mixedZones = s.mixedZones || s.zone != "" && s.zone != zone
	s.zone = zone
}

// needSubquery minds that an array has one zone for all its elements.
func (s *timeSurvey) needSubquery() bool { return s.farDay && !s.mixedZones }

// unit returns the coarsest that the times may be written in. The server casts
// a column to the type of a subquery, which must then lose nothing.
func (s *timeSurvey) unit() time.Duration {
	switch {
	case !s.inSubquery:
		return time.Millisecond
	case s.beyondNano:
		return time.Microsecond
	}
	return time.Nanosecond
}

// zoneName returns a name that the server knows for t's zone. A region's own
// name keeps date arithmetic right across changes of the clocks. Its offset
// serves for the others, and for years in which zone databases often differ.
func zoneName(t time.Time) string {
	name := t.Location().String()
	if name == "Local" {
		name = localZoneName()
	}
	_, offset := t.Zone()
	if strings.Contains(name, "/") && t.Unix() >= 0 && t.Year() < 2038 && offset%(15*60) == 0 {
		zone := valuetext.LoadZone(name)
		if _, known := t.In(zone.Location).Zone(); !zone.Unknown && known == offset {
			return name
		}
	}
	sign := '+'
	switch {
	case offset == 0:
		return "UTC"
	case offset < 0:
		sign = '-'
		offset = -offset
	}
	return fmt.Sprintf("Fixed/UTC%c%02d:%02d:%02d", sign, offset/3600, offset/60%60, offset%60)
}

// localZoneName returns the region of time.Local, which Go does not keep, or "".
var localZoneName = sync.OnceValue(func() string {
	path, _ := os.Readlink("/etc/localtime") // without it, the offset serves
	_, name, _ := strings.Cut(path, "zoneinfo/")
	return strings.TrimPrefix(name, "posix/")
})

var errDuration = errors.New("a time.Duration is an interval in date arithmetic, such as now() - ?, but here its meaning depends on the column: " +
	"pass a number in the column's unit, such as int64(d) for nanoseconds, or name the type, as in {d:Time64(9)}")

// duration writes an interval. The server would compare one with any number, whatever the units.
func (l *Literal) duration(d time.Duration) error {
	if l.Role != sqltext.Added && l.Role != sqltext.Selected {
		return errDuration
	}
	switch {
	case d%time.Second == 0:
		l.out = fmt.Appendf(l.out, "toIntervalSecond(%d)", d/time.Second)
	case d%time.Millisecond == 0:
		l.out = fmt.Appendf(l.out, "toIntervalMillisecond(%d)", d/time.Millisecond)
	case d%time.Microsecond == 0:
		l.out = fmt.Appendf(l.out, "toIntervalMicrosecond(%d)", d/time.Microsecond)
	default:
		l.out = fmt.Appendf(l.out, "toIntervalNanosecond(%d)", d)
	}
	l.Advice = "a time.Duration is an interval: to add it to a number, pass one in the column's unit"
	return nil
}
