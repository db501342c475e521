package limited

import (
	"math"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/wire"
)

// Some forms take far more memory than bytes: sparse, replicated and detached
// columns, runs of NULL, and NULLs of a wide type. Unless the user has set a
// limit, all of that together must fit an allowance that follows the bytes read.
const (
	baseAllowance = 32 << 20
	// ordinaryRatio covers what any value may cost in bookkeeping and copies.
	ordinaryRatio = 64
	// highRatio covers long values that are replicated, up to the source's ceiling.
	highRatio = 4096

	// growthFactor is how many times its final size a slice allocates while it doubles.
	growthFactor = 4
)

// A Source says how far its blocks may expand.
type Source struct {
	// perSparse is for each sparse column. One of zeros takes a few bytes however
	// long it is, and a wide table has hundreds.
	perSparse int
	// ceiling limits the sum of that and of what highRatio gives.
	ceiling int64
}

// A File may come from anyone, and has room for the server's usual block of
// 65,409 rows. A Connection has room for the million that a query may ask for.
var (
	File       = Source{perSparse: 1 << 20, ceiling: 224 << 20}
	Connection = Source{perSparse: 20 << 20, ceiling: 992 << 20}
)

// An expansion is the account of one block.
type expansion struct {
	bounded       bool
	decompressing bool // so the bytes read are themselves an expansion
	received      int64
	sparse        int64 // the allowance for sparse columns
	spent         int64
}

// room returns the bytes by which the block may still expand.
func (r *Reader) room() int64 {
	e := &r.expansion
	if !e.bounded {
		return math.MaxInt64
	}
	return baseAllowance + ordinaryRatio*e.received + min(highRatio*e.received+e.sparse, r.Source.ceiling) - e.spent
}

func (r *Reader) received(n int) {
	if !r.expansion.decompressing {
		r.expansion.received += int64(n)
	}
}

// Expand counts n values of width bytes that are not read, and are allocated at once.
func (r *Reader) Expand(n, width int) bool {
	return r.Charge(n, width) && r.Copy(n*width, 1)
}

// ExpandSparse is Expand for the rows of a sparse column.
func (r *Reader) ExpandSparse(rows, width int) bool {
	r.expansion.sparse += int64(min(rows, r.Source.perSparse/width) * width)
	return r.Expand(rows, width)
}

// Grow is Expand for values that are appended to others.
func (r *Reader) Grow(n, width int) bool {
	return r.Charge(n, width) && r.Copy(n*width, growthFactor)
}

// Copy counts short-lived copies of size bytes, which may themselves be expanded.
func (r *Reader) Copy(size, times int) bool {
	r.expansion.spent += int64(size) * int64(times)
	if r.room() < 0 {
		r.Failf("block expands far beyond its %d bytes of data: if you trust its source, "+
			"set a limit of your own (MaxBlockSize, max_block_bytes in a DSN)", r.expansion.received)
	}
	return r.Err() == nil
}

// Inflated reports whether the block's memory is too far beyond its bytes to be
// kept for the next. Blocks that each expand another column would add up.
func (r *Reader) Inflated() bool {
	e := &r.expansion
	return e.spent > baseAllowance/8+ordinaryRatio*e.received+e.sparse
}

// Decompress runs read on the content of compressed frames, in place of the stream.
func (r *Reader) Decompress(frames []byte, what string, read func()) {
	content := compress.NewReader(wire.FromBytes(frames))
	r.expansion.decompressing = true
	content.MaxFrameSize = min(max(r.available(), 1), compress.DefaultMaxFrameSize)
	r.Within(wire.NewReader(content), what, read)
	r.expansion.decompressing = false
}
