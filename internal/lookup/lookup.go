// Package lookup numbers strings. Dictionary values, enum names and JSON paths
// are looked up for every row and are mostly short, and for those a Table is
// much quicker than a Go map: it holds them in place, as two words.
package lookup

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"strings"
)

// maxShort is the longest string that two words hold.
const maxShort = 16

// The seeds keep anyone from choosing strings that collide.
var seedA, seedB = rand.Uint64(), rand.Uint64()

// A Table maps strings to numbers. The zero Table is empty.
type Table struct {
	slots []slot // open-addressed
	used  int

	long map[string]uint32
	text *strings.Builder // saves the keys of long an allocation each
}

type slot struct {
	a, b   uint64
	size   uint32 // one more than the length, or 0 if the slot is free
	number uint32
}

// Find returns the number of s. It may be called concurrently.
func (t *Table) Find(s []byte) (number uint32, ok bool) {
	if len(s) > maxShort {
		number, ok = t.long[string(s)]
		return number, ok
	}
	if len(t.slots) == 0 {
		return 0, false
	}
	found := t.probe(words(s))
	return found.number, found.size != 0
}

// Set gives s a number, and keeps a copy of it.
func (t *Table) Set(s []byte, number uint32) {
	if len(s) > maxShort {
		if t.long == nil {
			t.long, t.text = map[string]uint32{}, new(strings.Builder)
		}
		t.text.Write(s)
		t.long[t.text.String()[t.text.Len()-len(s):]] = number
		return
	}
	// Going on to a second slot is a mispredicted branch, so a small table stays sparse.
	if t.used++; 2*t.used > len(t.slots) || 16*t.used > len(t.slots) && len(t.slots) < 1024 {
		t.grow()
	}
	a, b, size := words(s)
	*t.probe(a, b, size) = slot{a, b, size, number}
}

// Reset empties t. It keeps room for about as many strings as it had.
func (t *Table) Reset() {
	if t.text != nil {
		clear(t.long)
		t.text.Reset()
	}
	if t.used == 0 {
		return
	}
	if len(t.slots) > 64*t.used+1024 {
		t.slots = nil
	}
	clear(t.slots)
	t.used = 0
}

// words returns what tells a short string from any other.
func words(s []byte) (a, b uint64, size uint32) {
	switch n := len(s); {
	case n >= 4:
		// Four loads that overlap cover any of these lengths without a branch.
		inner := n >> 3 << 2
		a, b = load(s, 0)<<32|load(s, inner), load(s, n-4)<<32|load(s, n-4-inner)
	case n > 0:
		a = uint64(s[0])<<16 | uint64(s[n/2])<<8 | uint64(s[n-1])
	}
	return a, b, uint32(len(s) + 1)
}

func load(s []byte, at int) uint64 { return uint64(binary.LittleEndian.Uint32(s[at : at+4])) }

// probe returns the slot of a string, or the free one where it belongs.
func (t *Table) probe(a, b uint64, size uint32) *slot {
	high, low := bits.Mul64(a^seedA, b^seedB)
	for i := high ^ low; ; i++ {
		if at := &t.slots[int(i)&(len(t.slots)-1)]; at.size == 0 || at.size == size && at.a == a && at.b == b {
			return at
		}
	}
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, max(4*len(old), 16))
	for _, s := range old {
		if s.size != 0 {
			*t.probe(s.a, s.b, s.size) = s
		}
	}
}
