package convert

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// maxClockTime is the first duration that Time and Time64 cannot show.
const maxClockTime = 1000 * time.Hour

var intervalUnits = map[string]time.Duration{
	"Nanosecond": 1, "Microsecond": time.Microsecond, "Millisecond": time.Millisecond, "Second": time.Second,
	"Minute": time.Minute, "Hour": time.Hour, "Day": 24 * time.Hour, "Week": 7 * 24 * time.Hour,
}

// tickOf returns the length of one tick of t, or 0 for months and longer.
func tickOf(t *native.Type) time.Duration {
	if t.Kind == native.KindInterval {
		return intervalUnits[t.Unit]
	}
	return time.Duration(tenTo[9-t.Scale])
}

// countsUnits reports whether an integer has one obvious meaning for t.
func countsUnits(t *native.Type, g reflect.Type) bool {
	return classOf(g) == classInt && g != durationType && t.Kind != native.KindTime64
}

func decodeDurations(t *native.Type, g reflect.Type) decoder {
	if countsUnits(t, g) {
		return decodeStored(t, g)
	}
	tick := tickOf(t)
	if g != durationType || tick == 0 {
		return nil
	}
	return decodeCells(func(_ *state, dst cursor, cell []byte) error {
		ticks := time.Duration(wire.Int(cell, true))
		*at[time.Duration](dst, 0) = ticks * tick
		return unless(ticks*tick/tick == ticks, errRange)
	})
}

func encodeDurations(t *native.Type, g reflect.Type) encoder {
	if countsUnits(t, g) {
		return encodeStored(t, g, func(cell []byte) error {
			return unless(t.Kind == native.KindInterval || (time.Duration(wire.Int(cell, true))*time.Second).Abs() < maxClockTime, errRange)
		})
	}
	if g != durationType || tickOf(t) == 0 {
		return nil
	}
	store := durationStore(t)
	return encodeCells(g, func(_ *state, cell []byte, src cursor) error { return store(cell, *at[time.Duration](src, 0)) })
}

//go:noinline
func durationStore(t *native.Type) func(cell []byte, d time.Duration) error {
	tick := tickOf(t)
	return func(cell []byte, d time.Duration) error {
		if t.Kind != native.KindInterval && d.Abs() >= maxClockTime {
			return errRange
		}
		wire.PutInt(cell, int64(d/tick))
		return unless(d%tick == 0, errInexact)
	}
}

func durationParser(t *native.Type) parser {
	if t.Kind == native.KindInterval {
		return numberParser(t)
	}
	store := durationStore(t)
	return func(_ *state, cell, text []byte) error {
		parts := strings.Split(string(text), ":")
		if len(parts) == 3 && strings.Trim(strings.TrimPrefix(string(text), "-"), "0123456789:.") == "" && len(parts[2]) <= len("00.000000000") {
			if d, err := time.ParseDuration(parts[0] + "h" + parts[1] + "m" + parts[2] + "s"); err == nil {
				return store(cell, d)
			}
		}
		return errors.New("not a time such as 12:34:56.789")
	}
}

// appendClockTime appends [-]hh:mm:ss[.fraction].
func appendClockTime(out []byte, ticks int64, scale int) []byte {
	abs := uint64(ticks)
	if ticks < 0 {
		out, abs = append(out, '-'), -abs
	}
	seconds, fraction := abs/uint64(tenTo[scale]), abs%uint64(tenTo[scale])
	if out = fmt.Appendf(out, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60); scale > 0 {
		out = fmt.Appendf(out, ".%0*d", scale, fraction)
	}
	return out
}
