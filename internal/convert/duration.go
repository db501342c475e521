package convert

import (
	"math"
	"reflect"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// encodeDurations encodes Time, Time64 and the Interval types.
//
//go:noinline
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
	return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
		d := time.Duration(*mem.At[int64](src, i))
		ticks, ok := ticker.FromDuration(d)
		switch {
		case !ok:
			return scalar.ErrRange
		// A time of day is rounded down, as other times are. An interval is an amount.
		case t.Kind == native.KindInterval && time.Duration(ticks)*ticker.Tick != d:
			return scalar.ErrInexact
		}
		wire.PutInt(cell, ticks)
		return nil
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

//go:noinline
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
	most := math.MaxInt64 / int64(ticker.Tick)
	return decodeCells(func(_ *State, dst mem.Cursor, i int, cell []byte) error {
		ticks := wire.Int(cell, true)
		if ticks > most || ticks < -most && ticker.Tick > 1 {
			return scalar.ErrRange
		}
		*mem.At[int64](dst, i) = ticks * int64(ticker.Tick)
		return nil
	})
}
