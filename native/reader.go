package native

import (
	"cmp"
	"fmt"
	"io"
	"iter"

	"github.com/chnative/chnative/internal/limited"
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
func NewReader(r io.Reader) *Reader {
	out := new(Reader)
	out.d.Reader.Reader = wire.NewReader(r)
	out.d.Source = limited.File
	if _, isConnection := r.(*wire.Reader); isConnection {
		out.d.Source = limited.Connection
	}
	return out
}

// Blocks yields each block that has columns, and stops at the first error.
// A block is valid until the next one.
func (r *Reader) Blocks() iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		for !r.d.AtEOF() {
			b, err := r.ReadBlock()
			if err != nil {
				yield(nil, err)
				return
			}
			if len(b.Fields) > 0 && !yield(b, nil) {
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
	if d.Inflated() {
		b.Fields = nil
	}
	d.Format = r.Format
	d.Start(r.MaxBlockSize, cmp.Or(r.MaxDepth, DefaultMaxDepth))
	b.Info = BlockInfo{}
	if d.Revision > 0 {
		d.blockInfo(&b.Info)
	}
	count := d.Length()
	rows := d.Length()
	if count == 0 && rows > 0 {
		d.Failf("%d rows in no columns", rows)
	}
	if d.Err() != nil {
		return nil, fmt.Errorf("native: block header: %w", d.Err())
	}
	b.Fields = b.Fields[:0]
	for len(b.Fields) < count {
		// The field that an earlier block left here lends its memory.
		b.Fields = wire.Extend(b.Fields, 1)
		f := &b.Fields[len(b.Fields)-1]
		d.field(f, rows)
		if d.Err() != nil {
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
				info.Bucketed = true
				info.Bucket = bucket
			}
		case id == infoDelayedBuckets && d.Revision >= revisionBuckets:
			d.Repeat(func() { info.DelayedBuckets = append(info.DelayedBuckets, int32(d.Uint(4))) })
		default:
			d.Failf("unknown BlockInfo field %d at revision %d", id, d.Revision)
		}
	}
}

func (d *decoder) field(f *Field, rows int) {
	if name := d.Borrow(d.Length(), 1); string(name) != f.Name {
		f.Name = string(name)
	}
	t := d.fieldType(f.Column)
	if !d.Charge(1, typeCost) {
		return
	}
	if f.Column != nil && f.Column.Type() == t {
		f.Column.Truncate(0)
	} else {
		f.Column = NewColumn(t)
	}
	f.Layout = Layout{}
	if d.Revision >= revisionKinds && d.Count("custom serialization flag", 1) == 1 {
		f.Layout = d.layout(t)
	}
	if rows > 0 && d.Err() == nil {
		d.readColumn(f.Column, f.Layout, rows)
		d.checkShape(f.Column, rows)
	}
	if d.Err() == nil {
		f.Missing = nil
		f.markSound()
	}
}

// checkShape fails unless the parts of a column that has just been read agree in length.
func (d *decoder) checkShape(c Column, rows int) {
	if d.Err() != nil {
		return
	}
	err := checker{}.parts(c)
	if err == nil {
		err = checkLength(c, rows)
	}
	if err != nil {
		d.Fail(err)
	}
}

// fieldType reads a field's type, which is mostly that of its last column.
func (d *decoder) fieldType(last Column) *Type {
	if d.BinaryTypes {
		return d.binaryType()
	}
	name := d.Borrow(d.Length(), 1)
	if last != nil && string(name) == last.Type().String() {
		return last.Type()
	}
	return d.parse(string(name))
}
