package native

import (
	"cmp"
	"fmt"
	"io"
	"iter"

	"github.com/chnative/chnative/internal/wire"
)

// A Reader reads blocks from a stream. Set its fields before reading.
type Reader struct {
	Format
	Limits

	d     decoder
	block Block
}

// NewReader returns a Reader of r, at revision 0 until told otherwise. It may read ahead.
func NewReader(r io.Reader) *Reader { return &Reader{d: decoder{Reader: wire.NewReader(r)}} }

// Blocks yields each block that has columns, and stops at the first error.
// A block is valid until the next one.
func (r *Reader) Blocks() iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		for !r.d.AtEOF() {
			b, err := r.ReadBlock()
			if (err != nil || len(b.Fields) > 0) && !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// ReadBlock returns the next block, which is valid until the next call. The
// error is io.EOF between blocks, and matches io.ErrUnexpectedEOF inside one.
func (r *Reader) ReadBlock() (*Block, error) {
	d, b := &r.d, &r.block
	if d.AtEOF() {
		return nil, io.EOF
	}
	d.Format = r.Format
	d.Limits = Limits{cmp.Or(r.MaxBlockSize, DefaultMaxBlockSize), cmp.Or(r.MaxDepth, DefaultMaxDepth)}
	d.budget = d.MaxBlockSize
	if b.Info = (BlockInfo{}); d.Revision > 0 {
		d.blockInfo(&b.Info)
	}
	count, rows := d.length(), d.length()
	if count == 0 && rows > 0 {
		d.Failf("%d rows in no columns", rows)
	}
	if d.Err() != nil {
		return nil, fmt.Errorf("native: block header: %w", d.Err())
	}
	for b.Fields = b.Fields[:0]; len(b.Fields) < count; {
		// The field that an earlier block left here lends its memory.
		b.Fields = wire.Extend(b.Fields, 1)
		f := &b.Fields[len(b.Fields)-1]
		if d.field(f, rows); d.Err() != nil {
			f.Column = nil
			return nil, fmt.Errorf("native: column %.200q: %w", f.Name, d.Err())
		}
	}
	return b, nil
}

// The fields of BlockInfo on the wire.
const (
	infoEnd = iota
	infoOverflows
	infoBucket
	infoDelayedBuckets
)

func (d *decoder) blockInfo(info *BlockInfo) {
	for {
		switch id := d.Uvarint(); {
		case id == infoEnd:
			return
		case id == infoOverflows:
			info.Overflows = d.Byte() != 0
		case id == infoBucket:
			if bucket := int32(d.Uint(4)); bucket != -1 {
				info.Bucketed, info.Bucket = true, bucket
			}
		case id == infoDelayedBuckets && d.Revision >= revisionBuckets:
			d.repeat(func() { info.DelayedBuckets = append(info.DelayedBuckets, int32(d.Uint(4))) })
		default:
			d.Failf("unknown BlockInfo field %d at revision %d", id, d.Revision)
		}
	}
}

func (d *decoder) field(f *Field, rows int) {
	if name := d.borrow(d.length(), 1); string(name) != f.Name {
		f.Name = string(name)
	}
	var t *Type
	if d.BinaryTypes {
		t = d.binaryType()
	} else if name := d.borrow(d.length(), 1); f.Column != nil && string(name) == f.Column.Type().String() {
		t = f.Column.Type()
	} else {
		t = d.parse(string(name))
	}
	if !d.charge(1, typeCost) {
		return
	}
	if f.Column != nil && f.Column.Type() == t {
		f.Column.Truncate(0)
	} else {
		f.Column = NewColumn(t)
	}
	if f.Layout = (Layout{}); d.Revision >= revisionKinds && d.Count("custom serialization flag", 1) == 1 {
		f.Layout = d.layout(t)
	}
	if rows > 0 && d.Err() == nil {
		d.readColumn(f.Column, f.Layout, rows)
	}
	if d.Err() != nil {
		return
	}
	if err := (checker{}).column(f.Column, t, rows); err != nil {
		d.Fail(err)
	}
	f.Missing = nil
	f.read = f.Column
	f.readSize = f.Column.Size()
}
