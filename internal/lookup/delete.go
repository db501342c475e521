package lookup

import (
	"hash/maphash"
	"math/bits"
)

// Delete forgets s. The memory of long strings is reused if they are deleted
// in the reverse of the order in which they were set.
func (t *Table) Delete(s []byte) {
	if _, ok := t.Find(s); !ok {
		return
	}
	var found *slot
	if len(s) > maxShort {
		found = t.probeLong(s, maphash.Bytes(seedLong, s))
		if start := int(found.b); start+8+len(s) == len(t.long) {
			t.long = t.long[:start]
		}
	} else {
		found = t.probe(words(s))
	}
	mask := len(t.slots) - 1
	free := found.home() & mask
	for &t.slots[free] != found {
		free = (free + 1) & mask
	}
	// A probe stops at a free slot, so later slots that probed past this one move back.
	for i := (free + 1) & mask; t.slots[i].size != 0; i = (i + 1) & mask {
		if (i-t.slots[i].home())&mask >= (i-free)&mask {
			t.slots[free] = t.slots[i]
			free = i
		}
	}
	t.slots[free] = slot{}
	t.used--
}

// home returns where the probe for a slot's string starts, before masking.
func (s *slot) home() int {
	if s.size == isLong {
		return int(s.a)
	}
	high, low := bits.Mul64(s.a^seedA, s.b^seedB)
	return int(high ^ low)
}
