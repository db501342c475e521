// Package limited reads the bytes of a block within limits on its memory and its depth.
package limited

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/chnative/chnative/internal/wire"
)

// Some forms take far more memory than bytes: sparse and replicated columns,
// runs of NULL, and NULLs of a wide type. Unless the user has set a limit, all
// of that together must fit an allowance, which grows as real bytes arrive.
const (
	baseAllowance    = 128 << 20
	allowancePerByte = 4096

	// growthFactor is how many times its final size a slice allocates while it doubles.
	growthFactor = 4
)

// DefaultMaxSize is the most memory that a block may take if the user sets no limit.
const DefaultMaxSize = math.MaxInt32

// A Reader is a [wire.Reader] that counts the memory of what is read from it.
// Its methods that return a bool report whether to go on.
type Reader struct {
	*wire.Reader

	maxSize, maxDepth int
	budget            int   // the bytes that the block may still take
	allowance         int64 // how many of them need not be backed by bytes read
	received          int
	depth             int
	scratch           []byte
}

// Start begins a block. A maxSize of 0 means [DefaultMaxSize] and the allowance.
func (r *Reader) Start(maxSize, maxDepth int) {
	r.allowance = math.MaxInt64 / 2
	if maxSize == 0 {
		maxSize = DefaultMaxSize
		r.allowance = baseAllowance
	}
	r.maxSize = maxSize
	r.maxDepth = maxDepth
	r.budget = maxSize
	r.received = 0
}

// Budget returns the bytes that the block may still take.
func (r *Reader) Budget() int { return r.budget }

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
	return r.Err() == nil
}

// Expand counts n values of width bytes that are not read, and are allocated at once.
func (r *Reader) Expand(n, width int) bool {
	return r.Charge(n, width) && r.Copy(n*width, 1)
}

// Grow is Expand for values that are appended to others.
func (r *Reader) Grow(n, width int) bool {
	return r.Charge(n, width) && r.Copy(n*width, growthFactor)
}

// Copy counts short-lived copies of size bytes, which may themselves be expanded.
func (r *Reader) Copy(size, times int) bool {
	r.allowance -= int64(size) * int64(times)
	if r.allowance < 0 {
		r.Failf("block expands far beyond its %d bytes of data: if you trust its source, "+
			"set a limit of your own (MaxBlockSize, max_block_bytes in a DSN)", r.received)
	}
	return r.Err() == nil
}

// Allow adds to the allowance.
func (r *Reader) Allow(size int) { r.allowance += int64(size) }

// Received notes that n bytes of data have arrived. Append and Borrow call it.
func (r *Reader) Received(n int) {
	r.received += n
	r.allowance += int64(n) * allowancePerByte
}

// Strained reports whether the block has expanded well beyond what its bytes allow for.
func (r *Reader) Strained() bool { return r.allowance < baseAllowance-baseAllowance/8 }

// Append appends the next n values of width bytes to dst.
func (r *Reader) Append(dst []byte, n, width int) []byte {
	if !r.Charge(n, width) {
		return dst
	}
	dst = r.Reader.Append(dst, n*width)
	r.Received(n * width)
	return dst
}

// Borrow returns the next n values of width bytes, valid until the next read, or nil after an error.
func (r *Reader) Borrow(n, width int) []byte {
	if !r.Charge(n, width) {
		return nil
	}
	data := r.Next(n*width, &r.scratch)
	r.Received(len(data))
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
