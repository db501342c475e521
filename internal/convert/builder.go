package convert

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/chnative/chnative/native"
)

// A Target is the columns that rows are encoded for.
type Target struct {
	Header *native.Block
	// HasDefault tells the columns that may have a DEFAULT. NULL for such a column
	// is an error unless it is Nullable; for the others it is the type's zero.
	HasDefault func(column string) bool
	// Chosen says that the user listed the columns, so a struct may have other fields too.
	Chosen bool
}

// A builder is a block that is being filled.
type builder struct {
	state
	Target
	// Spares is where the blocks go once they have been sent.
	Spares   *Spares
	block    *native.Block
	rows     int // in block
	taken    int // the rows of earlier blocks
	fullSize int
}

func newBuilder(target Target) builder {
	b := builder{Target: target, Spares: sparesFor(target.Header)}
	b.block = b.Spares.get(target.Header)
	b.fullSize = max(min(len(b.block.Fields), wideBlockBytes/columnBytes)*columnBytes, blockBytes)
	b.setZone(target.Header.TimeZone)
	return b
}

// orDefault deals with err, from encoding a value of column i: a NULL becomes the zero if that is safe.
func (b *builder) orDefault(i int, err error) error {
	cell, f := AsCell(err), b.block.Fields[i]
	if cell.Null && b.HasDefault != nil && b.HasDefault(f.Name) {
		cell.Err = errors.New("the column is not Nullable, and its zero would hide a DEFAULT: leave the column out to get that")
	} else if cell.Null {
		appendDefault(f.Column)
		return nil
	}
	return err
}

// truncate drops what follows the whole rows.
func (b *builder) truncate(i int) { b.block.Fields[i].Column.Truncate(b.rows) }

// reset starts the next block in the same memory.
func (b *builder) reset() {
	b.taken, b.rows = b.taken+b.rows, 0
	for i := range b.block.Fields {
		b.truncate(i)
	}
}

// take returns the block, and starts the next in other memory.
func (b *builder) take() *native.Block {
	full := b.block
	b.block, b.taken, b.rows = b.Spares.get(full), b.taken+b.rows, 0
	return full
}

// A ValueEncoder builds blocks from rows that are lists of interfaces.
type ValueEncoder struct {
	builder
	recent     []recentEncoder
	unmeasured int
}

// NewValueEncoder returns an encoder for target.
func NewValueEncoder(target Target) *ValueEncoder {
	return &ValueEncoder{builder: newBuilder(target), recent: make([]recentEncoder, len(target.Header.Fields))}
}

// Add adds a row, whole or not at all.
func (e *ValueEncoder) Add(values []any) error { return e.add(values, e.recent) }

func (b *builder) add(values []any, recent []recentEncoder) error {
	if len(values) != len(recent) {
		return fmt.Errorf("row %d has %d values for the %d columns %q", b.taken+b.rows, len(values), len(recent), schemaOf(b.block).names)
	}
	fields := b.block.Fields[:len(values)]
	for i := range values {
		if err := recent[i].encode(&b.state, fields[i].Column, &values[i]); err != nil && b.orDefault(i, err) != nil {
			for j := range i + 1 {
				b.truncate(j)
			}
			return explain(err, fields[i], reflect.TypeOf(values[i]), b.taken+b.rows, true)
		}
	}
	b.rows++
	return nil
}

// Truncate keeps the first rows of the current block.
func (e *ValueEncoder) Truncate(rows int) {
	e.rows = rows
	for i := range e.block.Fields {
		e.truncate(i)
	}
}

// Rows returns the number of rows in the current block.
func (b *builder) Rows() int { return b.rows }

// Full reports whether the current block is big enough to send.
func (e *ValueEncoder) Full() bool {
	if e.unmeasured++; e.unmeasured < sizeCheckRows {
		return false
	}
	e.unmeasured = 0
	return e.isFull(e.block.Size())
}

// Take returns the current block for good, and starts another.
func (e *ValueEncoder) Take() *native.Block { return e.take() }

// Block returns the current block, which is still the encoder's.
func (e *ValueEncoder) Block() *native.Block { return e.block }

const (
	// A block of this size stays in cache until it is sent, and is not so small
	// that the server's cost for each block matters.
	blockBytes = 2 << 20
	blockRows  = 1 << 18
	// The server also has a cost for each column of a block, so wide tables get larger ones.
	columnBytes, wideBlockBytes = 48 << 10, 8 << 20

	// sizeCheckRows is how often a block is measured while it grows a row at a time.
	sizeCheckRows = 64
)

func (b *builder) isFull(size int) bool { return b.rows >= blockRows || size >= b.fullSize }
