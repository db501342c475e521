package convert

import (
	"reflect"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// encodeDurations encodes Time, Time64 and the Interval types.
func encodeDurations(t *native.Type, g reflect.Type) *EncodePlan {
	ticker := scalar.TickerOf(t)
	switch {
	case g == gotype.DurationType && ticker.Tick == 0:
		return nil
	case ticker.Tick == 0:
		return encodeAsInteger(t, g)
	case g != gotype.DurationType:
		return encodeCounts(t, g)
	}
	// A time of day is rounded down, as other times are. An interval is an amount, and must be exact.
	exact := t.Kind == native.KindInterval
	return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
		nanos := *mem.At[int64](src, i)
		if exact && nanos%int64(ticker.Tick) != 0 {
			return scalar.ErrInexact
		}
		ticks, err := ticker.Ticks(nanos, time.Nanosecond)
		wire.PutInt(cell, ticks)
		return err
	})
}

func durationParser(t *native.Type) parser {
	if t.Kind == native.KindInterval {
		return numberParser(t)
	}
	ticker := scalar.TickerOf(t)
	return func(_ *State, cell, text []byte) error {
		d, err := scalar.ParseClockTime(text)
		if err != nil {
			return err
		}
		ticks, err := ticker.Ticks(int64(d), time.Nanosecond)
		wire.PutInt(cell, ticks)
		return err
	}
}

func decodeDurations(t *native.Type, g reflect.Type) decoder {
	ticker := scalar.TickerOf(t)
	switch {
	case ticker.Tick == 0 && isCount(g):
		return decodeStored(t, g)
	case ticker.Tick == 0:
		return nil
	case g != gotype.DurationType:
		return decodeCounts(t, g)
	}
	return decodeCells(func(_ *State, dst mem.Cursor, i int, cell []byte) (err error) {
		*mem.At[int64](dst, i), err = ticker.Units(wire.Int(cell, true), time.Nanosecond)
		return err
	})
}
