package convert

import (
	"fmt"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// An integer that has String but no UnmarshalText is written by its name. To read
// it back, its type is asked for the names of the numbers that constants usually have.

// decodeNamedIntegers decodes an Enum, a String or a FixedString.
func decodeNamedIntegers(t *native.Type, g reflect.Type) decoder {
	usual := intNamesOf(g, false)
	var members *enumNames
	if scalar.IsEnum(t) {
		members = namesByNumber(t)
	}
	return decodeCells(func(_ *State, dst mem.Cursor, i int, text []byte) error {
		if members != nil {
			name := members.of(int(wire.Int(text, true)))
			if name == nil {
				return valuetext.ErrNotMember
			}
			text = mem.StringBytes(*name)
		} else if t.Kind == native.KindFixedString {
			text = trimPadding(text)
		}
		n, ok := usual.Find(text)
		if !ok {
			n, ok = usual.FromDigits(text, members == nil)
		}
		if !ok {
			n, ok = intNamesOf(g, true).Find(text)
		}
		if !ok {
			return fmt.Errorf("no value of %v was found with that name: if there is one, give the type an UnmarshalText method", g)
		}
		wire.PutInt(dst.Bytes(i), n)
		return nil
	})
}

type intNamesKey struct {
	goType reflect.Type
	rare   bool
}

func intNamesOf(g reflect.Type, rare bool) *gotype.IntNames {
	names, _ := Cached(intNamesKey{g, rare}, func() (*gotype.IntNames, int, error) { // which cannot fail
		names := gotype.NameNumbers(g, rare)
		return names, names.Bytes, nil
	})
	return names
}
