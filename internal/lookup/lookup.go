// Package lookup numbers strings. Dictionary values, enum names and JSON paths
// are looked up for every row and are mostly short, and for those a Table is
// much quicker than a Go map: it holds them in place, as two words.
package lookup

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// maxShort is the longest string that two words hold.
const maxShort = 16

// The seeds keep anyone from choosing strings that collide.
var (
	seedA, seedB = rand.Uint64(), rand.Uint64()
	seedLong     = maphash.MakeSeed()
)

// A Table maps strings to numbers. The zero Table is empty.
type Table struct {
	slots []slot // open-addressed
	used  int
	long  []byte // the strings that no slot can hold, each after its length
}

// A slot holds a short string's words, or a long one's hash and offset.
type slot struct {
	a, b   uint64
	size   uint32 // one more than the length, or isLong, or 0 if the slot is free
	number uint32
}

const isLong = maxShort + 2

// Find returns the number of s. It may be called concurrently.
func (t *Table) Find(s []byte) (number uint32, ok bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	var found *slot
	if len(s) > maxShort {
		found = t.probeLong(s, maphash.Bytes(seedLong, s))
	} else {
		found = t.probe(words(s))
	}
	return found.number, found.size != 0
}

// Set gives s a number, and keeps a copy of it.
func (t *Table) Set(s []byte, number uint32) {
	// Going on to a second slot is a mispredicted branch, so a small table stays sparse.
	if t.used++; 2*t.used > len(t.slots) || 16*t.used > len(t.slots) && len(t.slots) < 1024 {
		t.grow()
	}
	if len(s) <= maxShort {
		a, b, size := words(s)
		*t.probe(a, b, size) = slot{a, b, size, number}
		return
	}
	hash := maphash.Bytes(seedLong, s)
	*t.probeLong(s, hash) = slot{hash, uint64(len(t.long)), isLong, number}
	t.long = append(binary.LittleEndian.AppendUint64(t.long, uint64(len(s))), s...)
}

// Reset empties t. It keeps room for about as many strings as it had.
func (t *Table) Reset() {
	if t.used == 0 {
		return
	}
	if len(t.slots) > 64*t.used+1024 {
		t.slots, t.long = nil, nil
	}
	clear(t.slots)
	t.used, t.long = 0, t.long[:0]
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

// probe returns the slot of a short string, or the free one where it belongs.
func (t *Table) probe(a, b uint64, size uint32) *slot {
	high, low := bits.Mul64(a^seedA, b^seedB)
	for i := high ^ low; ; i++ {
		if at := &t.slots[int(i)&(len(t.slots)-1)]; at.size == 0 || at.size == size && at.a == a && at.b == b {
			return at
		}
	}
}

func (t *Table) probeLong(s []byte, hash uint64) *slot {
	for i := hash; ; i++ {
		if at := &t.slots[int(i)&(len(t.slots)-1)]; at.size == 0 || at.size == isLong && at.a == hash && bytes.Equal(t.longAt(at.b), s) {
			return at
		}
	}
}

func (t *Table) longAt(offset uint64) []byte {
	return t.long[offset+8:][:binary.LittleEndian.Uint64(t.long[offset:])]
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, max(4*len(old), 16))
	for _, s := range old {
		if s.size == isLong {
			*t.probeLong(t.longAt(s.b), s.a) = s
		} else if s.size != 0 {
			*t.probe(s.a, s.b, s.size) = s
		}
	}
}
