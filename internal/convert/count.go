package convert

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A counter converts between the ticks of a column of times and Go numbers that count some unit.
type counter struct {
	*scalar.Ticker
	kind native.Kind
}

func counterOf(t *native.Type) *counter { return &counter{scalar.TickerOf(t), t.Kind} }

// isCount reports whether g is a number that says nothing of its unit.
func isCount(g reflect.Type) bool {
	class := gotype.ClassOf(g)
	return class == gotype.Int && g != gotype.DurationType || class == gotype.Float
}

// countsTicks reports whether a cell of t is a g that counts unit, as it stands.
func countsTicks(t *native.Type, g reflect.Type, unit time.Duration) bool {
	isTime := t.Kind >= native.KindDateTime && t.Kind <= native.KindInterval
	return isTime && isCount(g) && !gotype.IsScanner(g) && t.Storage() == mem.SizedKind(g) && scalar.TickerOf(t).Tick == unit
}

// statedUnit returns the unit of a tag or an option, if one applies.
func (k *counter) statedUnit(s *State) time.Duration {
	if k.kind == native.KindDateTime64 {
		return cmp.Or(s.fieldUnit, s.TimeUnit)
	}
	return s.fieldUnit
}

var (
	errNoTimeUnit = errors.New("a number needs its unit: state it in a tag such as `ch:\"name,unit=ms\"`, or with the option WithTimeUnit")
	errNoUnitTag  = errors.New("a number needs its unit: use a time.Duration, or a tag such as `ch:\"name,unit=ms\"`")
)

// unit returns what a number counts. For a type with a scale, that must have been stated.
func (k *counter) unit(s *State) (time.Duration, error) {
	switch stated := k.statedUnit(s); {
	case stated != 0:
		return stated, nil
	case k.kind == native.KindDateTime64:
		return 0, errNoTimeUnit
	case k.kind == native.KindTime64:
		return 0, errNoUnitTag
	}
	return k.Tick, nil
}

// parse fills a cell from the text of a number. A fraction needs a stated unit.
func (k *counter) parse(s *State, cell, text []byte) error {
	unit, err := k.unit(s)
	if err != nil {
		return err
	}
	ticks, err := k.ParseTicks(&s.numbers, text, unit, k.statedUnit(s) == 0)
	wire.PutInt(cell, ticks)
	return err
}

// encodeCounts returns nil if g is not a number.
func encodeCounts(t *native.Type, g reflect.Type) *EncodePlan {
	k := counterOf(t)
	switch gotype.ClassOf(g) {
	case gotype.Int:
		return encodeIntegerCounts(t, g, k)
	case gotype.JSONNumber:
		return encodeParsed(textOf(g), k.parse)
	case gotype.Float:
		return encodeCells(func(s *State, cell []byte, src mem.Cursor, i int) error {
			v := valuetext.Float(src.Bytes(i))
			// The shortest text is the number that was meant only while no integers are skipped.
			if g.Bits() == 32 && math.Abs(v) >= 1<<24 || math.Abs(v) >= scalar.MaxExactFloat {
				return errRoundedFloat
			}
			s.text = strconv.AppendFloat(s.text[:0], v, 'f', -1, g.Bits())
			return k.parse(s, cell, s.text)
		})
	}
	return nil
}

//go:noinline
func encodeIntegerCounts(t *native.Type, g reflect.Type, k *counter) *EncodePlan {
	signed := gotype.IsSigned(g)
	rescaled := encodeCells(func(s *State, cell []byte, src mem.Cursor, i int) error {
		unit, err := k.unit(s)
		if err != nil {
			return err
		}
		n := wire.Int(src.Bytes(i), signed)
		if n < 0 && !signed {
			return scalar.ErrRange
		}
		ticks, err := k.Ticks(n, unit)
		wire.PutInt(cell, ticks)
		return err
	})
	if t.Kind != native.KindDateTime && t.Kind != native.KindInterval {
		return rescaled
	}
	// Every number that these two can store is one of their values. The plan of a tag drops the traits.
	stored := encodeStored(t, g)
	return stored.withEncoder(func(s *State, c native.Column, src mem.Cursor) error {
		if s.fieldUnit != 0 {
			return rescaled.encode(s, c, src)
		}
		return stored.encode(s, c, src)
	})
}

// decodeCounts returns nil if g is not a number.
func decodeCounts(t *native.Type, g reflect.Type) decoder {
	if !isCount(g) {
		return nil
	}
	k := counterOf(t)
	stored := decodeStored(t, g)
	rescaled := decodeRescaled(t, g, k)
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		switch unit, err := k.unit(s); {
		case err != nil:
			return decodeError(s, c, first, err)
		case unit == k.Tick:
			return stored(s, c, first, dst)
		}
		return rescaled(s, c, first, dst)
	}
}

// decodeRescaled gives an integer the exact count, and a float the nearest.
func decodeRescaled(t *native.Type, g reflect.Type, k *counter) decoder {
	signed := t.Kind != native.KindDateTime
	isFloat := gotype.ClassOf(g) == gotype.Float
	store := integerStore(g)
	return decodeCells(func(s *State, dst mem.Cursor, i int, cell []byte) error {
		ticks := wire.Int(cell, signed)
		unit := k.statedUnit(s)
		if isFloat {
			count := big.NewRat(int64(k.Tick), int64(unit))
			nearest, _ := count.Mul(count, big.NewRat(ticks, 1)).Float64()
			return scalar.StoreFloat(dst.Bytes(i), nearest)
		}
		n, err := k.Units(ticks, unit)
		if err != nil {
			return err
		}
		return store(dst, i, s.numbers.Int(n))
	})
}
