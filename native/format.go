package native

import (
	"math"
	"math/bits"

	"github.com/chnative/chnative/internal/wire"
)

// MaxRevision is the newest protocol revision whose format this package knows.
const MaxRevision = 54493

// The revisions that changed the format.
const (
	revisionDateTimeZone   = 54337
	revisionLowCardinality = 54405
	revisionStateVersions  = 54452
	revisionKinds          = 54454
	revisionSparse         = 54465
	revisionDynamicV2      = 54473
	revisionDetached       = 54478
	revisionBuckets        = 54480
	revisionReplicated     = 54482
	revisionNullableSparse = 54483
	revisionQuantileState  = 54491
	revisionStringOffsets  = 54492
	revisionUniqState      = 54493
)

// A Format is what both ends of a stream must agree on, because the stream
// does not say it. The zero Format is that of FORMAT Native files.
type Format struct {
	// Revision is the protocol revision: 0 for files, and for HTTP unless the
	// request sets client_protocol_version.
	Revision int
	// BinaryTypes says that types are in their binary encoding, as with the
	// setting output_format_native_encode_types_in_binary_format.
	BinaryTypes bool
}

// The defaults of [Limits].
const (
	DefaultMaxBlockSize = math.MaxInt32
	DefaultMaxDepth     = 1000
)

// Limits bound what a stream can make a [Reader] do. Zero means the default.
type Limits struct {
	// MaxBlockSize limits the bytes that one block takes in memory, after
	// sparse and replicated columns have been expanded.
	MaxBlockSize int
	// MaxDepth limits how deeply types and values nest.
	MaxDepth int
}

// typeCost is roughly the memory that a type and its empty column take.
const typeCost = 512

// A decoder reads within the limits of one block.
type decoder struct {
	*wire.Reader
	Format
	Limits
	budget  int // the bytes that the block may still take
	depth   int
	scratch []byte
}

// charge takes n values of width bytes from the budget, and reports whether to go on.
func (d *decoder) charge(n, width int) bool {
	if high, size := bits.Mul(uint(n), uint(width)); high > 0 || size > uint(d.budget) {
		d.Failf("block is larger than the limit of %d bytes (MaxBlockSize, max_block_bytes in a DSN)", d.MaxBlockSize)
	} else {
		d.budget -= n * width
	}
	return d.Err() == nil
}

// enter counts a level of nesting that the data, not the type, decides.
func (d *decoder) enter() bool {
	if d.depth++; d.depth > d.MaxDepth {
		d.Fail(errTooDeep(d.MaxDepth))
	}
	return d.Err() == nil
}

func (d *decoder) leave() { d.depth-- }

func (d *decoder) length() int { return clampInt(d.Uvarint()) }

// borrow returns the next n values of width bytes, valid until the next read.
func (d *decoder) borrow(n, width int) []byte {
	if !d.charge(n, width) {
		return nil
	}
	return d.Next(n*width, &d.scratch)
}

func (d *decoder) text() string { return string(d.borrow(d.length(), 1)) }

// repeat reads a count and calls item that many times.
func (d *decoder) repeat(item func()) {
	for n := d.length(); n > 0 && d.charge(1, 16); n-- {
		item()
	}
}

// within runs read on data, which it must use up, in place of the stream.
func (d *decoder) within(data *wire.Reader, what string, read func()) {
	outer := d.Reader
	if outer.Err() != nil {
		return
	}
	d.Reader = data
	read()
	d.Reader = outer
	// Only the outer stream can be cut short, so the inner error is not wrapped.
	if !data.AtEOF() && data.Err() == nil {
		d.Failf("%s has bytes left over", what)
	} else if data.Err() != nil {
		d.Failf("%s: %v", what, data.Err())
	}
}

type encoder struct {
	*wire.Writer
	Format
	failure *error
}

// inMemory returns an encoder that collects its bytes, and shares e's error.
func (e *encoder) inMemory() *encoder { return &encoder{new(wire.Writer), e.Format, e.failure} }

func (e *encoder) err() error { return *e.failure }

func (e *encoder) fail(err error) {
	if *e.failure == nil {
		*e.failure = err
	}
}

func (e *encoder) strings(list []string) {
	e.Count(len(list))
	for _, s := range list {
		e.String(s)
	}
}
