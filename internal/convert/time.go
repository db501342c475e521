package convert

import (
	"encoding"
	"errors"
	"reflect"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A tick is the number that a date or a time is stored as.
type tick interface {
	uint16 | int32 | uint32 | int64
}

// A Period is the Unix times between two. The zero Period is empty.
type Period struct{ After, Before int64 }

// Holds reports whether t is in p.
func (p Period) Holds(t *time.Time) bool {
	seconds := t.Unix()
	return p.After < seconds && seconds < p.Before
}

func encodeInstants(t *native.Type, g reflect.Type) *EncodePlan {
	clock := scalar.ClockOf(t)
	switch {
	case gotype.ClassOf(g) != gotype.Time && (clock.Days || g == gotype.DurationType):
		return nil
	case gotype.ClassOf(g) != gotype.Time:
		return encodeCounts(t, g)
	case t.Kind == native.KindDate:
		return encodeTimes[uint16](clock)
	case t.Kind == native.KindDate32:
		return encodeTimes[int32](clock)
	case t.Kind == native.KindDateTime:
		return encodeTimes[uint32](clock)
	}
	return encodeTimes[int64](clock)
}

//go:noinline
func encodeTimes[T tick](clock *scalar.Clock) *EncodePlan {
	plan := fallible(func(_ *State, c native.Column, src mem.Cursor) error {
		cells := mem.FromBytes[T](newCells(c, src.Len()))
		values := mem.View[time.Time](src)
		for i := range cells {
			t := values.At(i)
			// Join is inlined, and settles nearly all.
			ticks, ok := clock.Join(t.Unix(), t.Nanosecond())
			if !ok || clock.Days || t.IsZero() {
				ticks, ok = clock.Ticks(t)
			}
			if !ok {
				return encodeError(src, i, scalar.ErrRange)
			}
			cells[i] = T(ticks)
		}
		return nil
	})
	if !clock.Days {
		const margin = 2 * 24 * 60 * 60 // covers the offset of any real zone
		plan.SureTimes = Period{clock.First + margin, clock.Last - margin}
	}
	return plan.boundedBy(func(value mem.Cursor) bool {
		t := mem.At[time.Time](value, 0)
		if plan.SureTimes.Holds(t) {
			return true
		}
		_, ok := clock.Ticks(t)
		return ok
	})
}

var errUnixDate = errors.New("the day of a Unix time depends on the zone: give a date such as 2006-01-02")

func instantParser(t *native.Type) parser {
	clock := scalar.ClockOf(t)
	counter := counterOf(t)
	return func(s *State, cell, text []byte) error {
		switch {
		case clock.Days && scalar.IsUnixTime(text):
			return errUnixDate
		case !clock.Days && counter.statedUnit(s) != 0 && scalar.IsPlainNumber(text):
			return counter.parse(s, cell, text)
		}
		instant, local, err := scalar.ParseTime(text, clock.Zone(s.printer.Zone))
		s.Assumed = s.Assumed || local && !clock.Days
		if err != nil {
			return err
		}
		// Text for the zero time means year 1, in the types that reach so far.
		ticks, ok := clock.Join(instant.Unix(), instant.Nanosecond())
		if !ok || clock.Days {
			ticks, ok = clock.Ticks(&instant)
		}
		if !ok {
			return scalar.ErrRange
		}
		wire.PutInt(cell, ticks)
		return nil
	}
}

func decodeInstants(t *native.Type, g reflect.Type) decoder {
	clock := scalar.ClockOf(t)
	switch class := gotype.ClassOf(g); {
	case class == gotype.Other && gotype.ReadsText(g):
		return decodeTimeTexts(clock)
	case class != gotype.Time && (clock.Days || g == gotype.DurationType):
		return nil
	case class != gotype.Time:
		return decodeCounts(t, g)
	case t.Kind == native.KindDate:
		return decodeTimes[uint16](clock)
	case t.Kind == native.KindDate32:
		return decodeTimes[int32](clock)
	case t.Kind == native.KindDateTime:
		return decodeTimes[uint32](clock)
	}
	return decodeTimes[int64](clock)
}

// locationOf returns the zone that a clock's times are shown in.
func (s *State) locationOf(clock *scalar.Clock) *time.Location {
	if s.printer.Location != nil && !clock.Days {
		return s.printer.Location
	}
	return clock.Zone(s.printer.Zone).Location
}

//go:noinline
func decodeTimes[T tick](clock *scalar.Clock) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		location := s.locationOf(clock)
		out := mem.View[time.Time](dst)
		for i, ticks := range mem.FromBytes[T](cellsOf(c, first, dst.Len())) {
			*out.At(i) = time.Unix(clock.Split(int64(ticks))).In(location)
		}
		return nil
	}
}

// decodeTimeTexts offers a TextUnmarshaler the usual text, and then the other forms of
// ISO 8601: a type for civil times takes no offset, and one around time.Time needs it.
func decodeTimeTexts(clock *scalar.Clock) decoder {
	forms := []func(out []byte, t time.Time) []byte{
		valuetext.AppendRFC3339,
		func(out []byte, t time.Time) []byte { return t.AppendFormat(out, "2006-01-02T15:04:05.999999999") },
	}
	if clock.Days {
		date := func(out []byte, t time.Time) []byte { return t.AppendFormat(out, time.DateOnly) }
		forms = append([]func([]byte, time.Time) []byte{date}, forms...)
	}
	return decodeCells(func(s *State, dst mem.Cursor, i int, cell []byte) (first error) {
		instant := clock.Time(wire.Int(cell, clock.Signed), s.locationOf(clock))
		for _, form := range forms {
			s.text = form(s.text[:0], instant)
			err := dst.Addr(i).(encoding.TextUnmarshaler).UnmarshalText(s.text)
			if err == nil {
				return nil
			}
			if first == nil {
				first = err
			}
			dst.One(i).Clear()
		}
		return first
	})
}
