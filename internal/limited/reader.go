// Package limited reads the bytes of a block within limits on its memory and its depth.
package limited

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/chnative/chnative/internal/wire"
)

// DefaultMaxSize is the most memory that a block may take if the user sets no limit.
const DefaultMaxSize = math.MaxInt32

// A Reader is a [wire.Reader] that counts the memory of what is read from it.
// Its methods that return a bool report whether to go on.
type Reader struct {
	*wire.Reader
	Source Source

	maxSize, maxDepth int
	budget            int // the bytes that the block may still take
	expansion         expansion
	depth             int
	scratch           []byte
}

// Start begins a block. A maxSize of 0 means [DefaultMaxSize], and a bound on expansion.
func (r *Reader) Start(maxSize, maxDepth int) {
	r.maxSize = cmp.Or(maxSize, DefaultMaxSize)
	r.maxDepth = maxDepth
	r.budget = r.maxSize
	r.expansion = expansion{bounded: maxSize == 0}
}

// available returns the most bytes that Charge would take now.
func (r *Reader) available() int {
	if r.expansion.decompressing {
		return int(min(r.room()/growthFactor, int64(r.budget)))
	}
	return r.budget
}

// MaxDepth returns how deeply types and values may nest.
func (r *Reader) MaxDepth() int { return r.maxDepth }

// Charge counts n values of width bytes, whose memory will grow only as their bytes arrive.
func (r *Reader) Charge(n, width int) bool {
	high, size := bits.Mul(uint(n), uint(width))
	if high > 0 || size > uint(r.budget) {
		r.Failf("block is larger than the limit of %d bytes (MaxBlockSize, max_block_bytes in a DSN)", r.maxSize)
		return false
	}
	r.budget -= n * width
	if r.expansion.decompressing {
		return r.Copy(n*width, growthFactor)
	}
	return r.Err() == nil
}

// Append appends the next n values of width bytes to dst.
func (r *Reader) Append(dst []byte, n, width int) []byte {
	if !r.Charge(n, width) {
		return dst
	}
	dst = r.Reader.Append(dst, n*width)
	r.received(n * width)
	return dst
}

// Borrow returns the next n values of width bytes, valid until the next read, or nil after an error.
func (r *Reader) Borrow(n, width int) []byte {
	if !r.Charge(n, width) {
		return nil
	}
	data := r.Next(n*width, &r.scratch)
	r.received(len(data))
	return data
}

// Length reads a VarUInt that counts something.
func (r *Reader) Length() int { return ClampInt(r.Uvarint()) }

// Text reads a string after its length.
func (r *Reader) Text() string { return string(r.Borrow(r.Length(), 1)) }

// Repeat reads a count and calls item that many times. An item may take no bytes.
func (r *Reader) Repeat(item func()) {
	const itemSize = 16
	for n := r.Length(); n > 0 && r.Expand(1, itemSize); n-- {
		item()
	}
}

// Enter counts a level of nesting that the data, not the type, decides. Leave must follow.
func (r *Reader) Enter() bool {
	r.depth++
	if r.depth > r.maxDepth {
		r.Fail(ErrTooDeep(r.maxDepth))
	}
	return r.Err() == nil
}

// Leave ends a level of nesting.
func (r *Reader) Leave() { r.depth-- }

// Within runs read on data, which it must use up, in place of the stream.
func (r *Reader) Within(data *wire.Reader, what string, read func()) {
	outer := r.Reader
	if outer.Err() != nil {
		return
	}
	r.Reader = data
	read()
	r.Reader = outer
	// Only the outer stream can be cut short, so the inner error is not wrapped.
	if !data.AtEOF() && data.Err() == nil {
		r.Failf("%s has bytes left over", what)
	} else if data.Err() != nil {
		r.Failf("%s: %v", what, data.Err())
	}
}

// ErrTooDeep returns the error for nesting beyond limit.
func ErrTooDeep(limit int) error {
	return fmt.Errorf("nesting is deeper than the limit of %d (MaxDepth, max_depth in a DSN)", limit)
}

// ClampInt returns n, or the largest int if n is beyond it.
func ClampInt(n uint64) int { return int(min(n, math.MaxInt)) }
