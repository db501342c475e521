package gotype

import (
	"bytes"
	"reflect"
	"strconv"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/wire"
)

// GoesByName reports whether g is an integer that String and Enum columns know by its text.
func GoesByName(g reflect.Type) bool { return ClassOf(g) == Int && HasText(g) }

// IntNames has the names of some numbers of a type. Of those with one name, the first that was tried counts.
type IntNames struct {
	// Bytes is about how much memory they take.
	Bytes int

	goType  *mem.Type
	numbers map[string]int64
	// hasDigits says that some name starts with a digit.
	hasDigits bool
}

// NameNumbers asks g for the names of the numbers from 0 to 1023. If rare is set, it asks
// instead for those up to 65535, the larger powers of two, and those from -1 to -128.
func NameNumbers(g reflect.Type, rare bool) *IntNames {
	const entryBytes = 64
	names := &IntNames{goType: mem.TypeOf(g), numbers: map[string]int64{}}
	value := names.goType.New(1)
	for _, n := range numbersToName(rare) {
		name, ok := nameOf(value, n)
		if _, taken := names.numbers[string(name)]; ok && !taken {
			names.numbers[string(name)] = n
			names.hasDigits = names.hasDigits || len(name) > 0 && name[0] >= '0' && name[0] <= '9'
			names.Bytes += entryBytes + len(name)
		}
	}
	return names
}

// Find returns the number of a name.
func (names *IntNames) Find(name []byte) (int64, bool) {
	n, ok := names.numbers[string(name)]
	return n, ok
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
	signed := IsSigned(value.Type().Reflect())
	wire.PutInt(value.Bytes(0), n)
	if wire.Int(value.Bytes(0), signed) != n || n < 0 && !signed {
		return nil, false
	}
	return Probe(func() ([]byte, error) { return Text(value.Addr(0)) })
}

// Probe calls a method of the user's on a value that the user never made, so that a panic is no fault of theirs.
func Probe(method func() ([]byte, error)) (result []byte, ok bool) {
	defer func() { _ = recover() }()
	result, err := method()
	return result, err == nil
}

// FromDigits reads a number whose name is those digits. If anyNumber is set and
// the type's names are words, digits can only be the number itself.
func (names *IntNames) FromDigits(text []byte, anyNumber bool) (int64, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, false
	}
	name, ok := nameOf(names.goType.New(1), n)
	return n, ok && (bytes.Equal(name, text) || anyNumber && !names.hasDigits)
}
