package convert

import (
	"fmt"
	"time"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/native"
)

// A State is what plans need at run time, and their scratch memory. It belongs
// to one goroutine. After a panic in an encoder, start again with a new one.
type State struct {
	// TimeUnit is what a number counts in a DateTime64 column. Zero refuses numbers.
	TimeUnit time.Duration
	// IgnoreUnknownKeys drops the keys of a map that name no element of a Tuple.
	IgnoreUnknownKeys bool
	// FromJSON says that values may come from encoding/json. As in JSONEachRow, a
	// Tuple's element may then be missing, any element nil, and a String takes an array or an
	// object as its JSON. A float64 that may have lost digits is refused.
	FromJSON bool
	// MapsAsPairs gives an interface a Map as []native.Pair, which keeps its order and repeated keys.
	MapsAsPairs bool
	// Assumed is set once a value has relied on something that can change in a table
	// without the server's refusing a block of the old type: an Enum's numbers, a
	// Tuple's names, a time zone, a Decimal's precision, UInt8 against Bool, or the
	// lack of Nullable.
	Assumed bool

	// printer also has the block's zones and its JSON escaping.
	printer valuetext.Printer
	// fieldUnit is the unit in the tag of the field that is being converted.
	fieldUnit time.Duration
	// directOnly refuses conversions through text, while a Variant looks for its best member.
	directOnly bool
	depth      int

	numbers scalar.Numbers
	text    []byte

	dictionaries map[dictionaryKey]mem.Cursor // of the current block
	anyEncoders  scratch[native.Type, AnyEncoder]
	buffers      scratch[mem.Type, mem.Buffer]
	columns      scratch[native.Type, stagingColumn]
	entryLists   scratch[mapEncoder, entryList]
	composites   valuetext.Parser
	flatteners   scratch[jsonEncoder, flattenerList]
}

// StartBlock readies s for the values of b, and forgets the previous block.
func (s *State) StartBlock(b *native.Block) {
	clear(s.dictionaries)
	if zone := &s.printer.Zone; zone.Location == nil || zone.Name != b.TimeZone {
		*zone = valuetext.LoadZone(b.TimeZone)
	}
	if s.printer.EscapedDots != b.EscapedDots {
		s.flatteners = scratch[jsonEncoder, flattenerList]{}
	}
	s.printer.EscapedDots = b.EscapedDots
	s.printer.Location = b.Location
}

// Reset makes s as good as new, even after a panic. It keeps only what is small and has no value in it.
func (s *State) Reset() {
	clear(s.dictionaries)
	*s = State{dictionaries: s.dictionaries, printer: valuetext.Printer{Zone: s.printer.Zone}}
}

// assumeNotBool notes cells of a UInt8 that a Bool would not take.
func (s *State) assumeNotBool(cells []byte) {
	s.Assumed = s.Assumed || !vector.AreFlags(cells)
}

var errTooDeep = fmt.Errorf("the value is nested more than %d deep", native.DefaultMaxDepth)

// enter guards against Go values that contain themselves. Unless it fails, call leave.
func (s *State) enter() error {
	if s.depth >= native.DefaultMaxDepth {
		return errTooDeep
	}
	s.depth++
	return nil
}

func (s *State) leave() { s.depth-- }

// A scratch holds working memory that can be made again, by key.
type scratch[K, V any] struct {
	// first has the keys that came first, which are searched faster than a map.
	first  []scratchEntry[K, V]
	others map[*K]*V
}

type scratchEntry[K, V any] struct {
	key   *K
	value *V
}

// at returns the value for key, which is zero the first time.
func (m *scratch[K, V]) at(key *K) *V {
	for _, entry := range m.first {
		if entry.key == key {
			return entry.value
		}
	}
	const firstKeys = 8
	if len(m.first) < firstKeys {
		value := new(V)
		m.first = append(m.first, scratchEntry[K, V]{key, value})
		return value
	}
	const maxKeys = 4096
	value := m.others[key]
	if value == nil {
		if m.others == nil || len(m.others) >= maxKeys {
			m.others = map[*K]*V{}
		}
		value = new(V)
		m.others[key] = value
	}
	return value
}

// takeBuffer returns n zero values. Nobody else gets them until they are given back, so plans can nest.
func (s *State) takeBuffer(t *mem.Type, n int) (mem.Cursor, loan) {
	home := s.buffers.at(t)
	values := home.Room(t, n)
	taken := loan{home, *home, values}
	*home = mem.Buffer{}
	return values, taken
}

// A loan is a buffer that is in use.
type loan struct {
	home   *mem.Buffer
	buffer mem.Buffer
	used   mem.Cursor
}

// giveBack clears the values, so that the state keeps nothing of the user's alive.
func (l *loan) giveBack() {
	l.used.Clear()
	*l.home = l.buffer
}

// A stagingColumn holds values on their way to or from another column.
type stagingColumn struct{ idle native.Column }

// takeColumn returns an empty column. To give it back, store it in home.idle.
func (s *State) takeColumn(t *native.Type) (c native.Column, home *stagingColumn) {
	home = s.columns.at(t)
	c = home.idle
	home.idle = nil
	if c == nil {
		c = native.NewColumn(t)
	}
	c.Truncate(0)
	return c, home
}
