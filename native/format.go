package native

import (
	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/internal/wire"
)

// MaxRevision is the newest protocol revision whose format this package knows.
const MaxRevision = 54493

// The revisions that changed the format.
const (
	revisionDateTimeZone   = 54337
	revisionLowCardinality = 54405
	revisionStateVersions  = 54452
	revisionKinds          = 54454 // and sparse columns
	revisionDynamicV2      = 54473
	revisionDetached       = 54478
	revisionBuckets        = 54480
	revisionReplicated     = 54482
	revisionNullableSparse = 54483
	revisionStringOffsets  = 54492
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
	DefaultMaxBlockSize = limited.DefaultMaxSize
	DefaultMaxDepth     = 1000
)

// Limits bound what a stream can make a [Reader] do. Zero means the default.
type Limits struct {
	// MaxBlockSize limits the bytes that one block takes in memory, after
	// sparse and replicated columns have been expanded.
	//
	// Left at zero, it is DefaultMaxBlockSize, and a block must also stay in
	// proportion to its bytes. It may expand by 32 MiB, and by 64 times its data.
	// Many sparse columns or much repeated data raise the 32 MiB, to at most
	// 256 MiB in a file and 1 GiB on a connection. Any other value is the only limit.
	MaxBlockSize int
	// MaxDepth limits how deeply types and values nest.
	MaxDepth int
}

// typeCost is roughly the memory that a type and its empty column take.
const typeCost = 512

// A decoder reads within the limits of one block.
type decoder struct {
	limited.Reader
	Format
}

// An encoder writes a block, and keeps its first error.
type encoder struct {
	*wire.Writer
	Format
	failure *error
}

// inMemory returns an encoder that collects its bytes, and shares e's error.
func (e *encoder) inMemory() *encoder {
	return &encoder{new(wire.Writer), e.Format, e.failure}
}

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

// indexes writes numbers of width bytes, with limit in place of any above it.
func (e *encoder) indexes(indexes []uint32, width int, limit uint32) {
	e.Buf = vector.Narrow(e.Buf, indexes, width, limit)
}

// value returns a row in the row-wise encoding, valid until the next call.
func (e *encoder) value(c Column, row int) []byte {
	e.Buf = e.Buf[:0]
	c.writeValue(e, row)
	return e.Buf
}
