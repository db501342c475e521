package convert

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"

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
		n, ok := usual.numbers[string(text)]
		if !ok {
			n, ok = usual.fromDigits(g, text, members == nil)
		}
		if !ok {
			n, ok = intNamesOf(g, true).numbers[string(text)]
		}
		if !ok {
			return fmt.Errorf("no value of %v was found with that name: if there is one, give the type an UnmarshalText method", g)
		}
		wire.PutInt(dst.Bytes(i), n)
		return nil
	})
}

// intNames has the names of some numbers of a type. Of those with one name, the first that was tried counts.
type intNames struct {
	numbers map[string]int64
	// hasDigits says that some name starts with a digit.
	hasDigits bool
}

type intNamesKey struct {
	goType reflect.Type
	rare   bool
}

// intNamesOf names the numbers from 0 to 1023. If rare is set, it names instead those
// up to 65535, the larger powers of two, and those from -1 to -128.
func intNamesOf(g reflect.Type, rare bool) *intNames {
	names, _ := Cached(intNamesKey{g, rare}, func() (*intNames, int, error) { // which cannot fail
		const entryBytes = 64
		names := &intNames{numbers: map[string]int64{}}
		size := 0
		value := mem.TypeOf(g).New(1)
		for _, n := range numbersToName(rare) {
			name, ok := nameOf(value, n)
			if _, taken := names.numbers[string(name)]; ok && !taken {
				names.numbers[string(name)] = n
				names.hasDigits = names.hasDigits || len(name) > 0 && name[0] >= '0' && name[0] <= '9'
				size += entryBytes + len(name)
			}
		}
		return names, size, nil
	})
	return names
}

func numbersToName(rare bool) (numbers []int64) {
	const firstRare, lastRareBit = 1 << 10, 16
	if !rare {
		for n := range int64(firstRare) {
			numbers = append(numbers, n)
		}
		return numbers
	}
	for n := int64(firstRare); n < 1<<lastRareBit; n++ {
		numbers = append(numbers, n)
	}
	for bit := lastRareBit; bit < 63; bit++ {
		numbers = append(numbers, 1<<bit)
	}
	for n := range int64(128) {
		numbers = append(numbers, -1-n)
	}
	return numbers
}

// nameOf sets value to n, and returns its text. A method that indexes a list of names panics for other numbers.
func nameOf(value mem.Cursor, n int64) (name []byte, ok bool) {
	signed := isSignedInt(value.Type().Reflect())
	wire.PutInt(value.Bytes(0), n)
	if wire.Int(value.Bytes(0), signed) != n || n < 0 && !signed {
		return nil, false
	}
	return probe(func() ([]byte, error) { return gotype.Text(value.Addr(0)) })
}

// probe calls a method of the user's on a value that the user never made, so that a panic is no fault of theirs.
func probe(method func() ([]byte, error)) (result []byte, ok bool) {
	defer func() { _ = recover() }()
	result, err := method()
	return result, err == nil
}

// fromDigits reads a number whose name is those digits. If anyNumber is set and
// the type's names are words, digits can only be the number itself.
func (names *intNames) fromDigits(g reflect.Type, text []byte, anyNumber bool) (int64, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, false
	}
	name, ok := nameOf(mem.TypeOf(g).New(1), n)
	return n, ok && (bytes.Equal(name, text) || anyNumber && !names.hasDigits)
}
