package vector

// A HighWater follows the largest of a list of indexes that grows and is cut
// back, at a cost in proportion to the changes.
type HighWater struct {
	seen  int // how many indexes rises covers
	rises []rise
}

// A rise is an index that is larger than all before it.
type rise struct{ position, index int }

// After returns one more than the largest of indexes, or 0 if there are none.
// It must be called each time that the list is cut.
func (h *HighWater) After(indexes []uint32) int {
	for len(h.rises) > 0 && h.rises[len(h.rises)-1].position >= len(indexes) {
		h.rises = h.rises[:len(h.rises)-1]
	}
	largest := -1
	if len(h.rises) > 0 {
		largest = h.rises[len(h.rises)-1].index
	}
	for position := h.seen; position < len(indexes); position++ {
		if index := int(indexes[position]); index > largest {
			largest = index
			h.rises = append(h.rises, rise{position, index})
		}
	}
	h.seen = len(indexes)
	return largest + 1
}
