package rowcodec

import "github.com/chnative/chnative/native"

// isFixed reports whether each value of t takes the same room.
func isFixed(t *native.Type) bool {
	return t.Kind != native.KindLowCardinality && t.Base().Width > 0
}

// leastBytes returns about what a value of t takes in a column if it is empty.
func leastBytes(t *native.Type) int {
	const keyBytes, offsetBytes = 4, 8
	switch {
	case t.Kind == native.KindNullable:
		return 1 + leastBytes(t.Elems[0])
	case t.Kind == native.KindLowCardinality:
		return keyBytes
	case t.Width > 0:
		return t.Width
	}
	return offsetBytes + 1
}

const (
	// A block of this size stays in cache until it is sent, and is not so small
	// that the server's cost for each block matters.
	blockBytes = 2 << 20
	blockRows  = 1 << 18
	// The server also has a cost for each column of a block, so wide tables get larger ones.
	bytesPerColumn = 48 << 10
	wideBlockBytes = 8 << 20
)

func fullBytes(columns int) int {
	return max(min(columns, wideBlockBytes/bytesPerColumn)*bytesPerColumn, blockBytes)
}

// isFull is the rule for when a block is big enough to send.
func (p *encodePlan) isFull(rows, bytes int) bool {
	return rows >= blockRows || bytes >= p.fullBytes
}

// splitOversized returns a yield that divides a block which is far past full.
// Rows that are encoded many at a time make one if they suddenly grow.
func (p *encodePlan) splitOversized(yield func(*native.Block, error) bool) func(*native.Block, error) bool {
	return func(block *native.Block, err error) bool {
		if err != nil || block.Rows() < 2 || block.Size() < 3*p.fullBytes {
			return yield(block, err)
		}
		piece := block.Header()
		for row := range block.Rows() {
			for i, f := range block.Fields {
				piece.Fields[i].Column.AppendRange(f.Column, row, row+1)
			}
			if row == block.Rows()-1 || p.isFull(piece.Rows(), piece.Size()) {
				if !yield(piece, nil) {
					return false
				}
				piece.Truncate(0)
			}
		}
		return true
	}
}

// cacheBytes is how much of the rows' memory is worked on at a time, a column
// after another, so that it stays in the processor's cache.
const cacheBytes = 32 << 10

// windowRows returns how many rows of a size are worked on at a time.
func windowRows(size int) int {
	return min(max(cacheBytes/max(size, 1), 64), 1024)
}
