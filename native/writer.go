package native

import (
	"bytes"
	"fmt"
	"io"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/wire"
)

// A Writer writes blocks to a stream. Set its fields before writing.
type Writer struct {
	Format
	// KeepLayouts writes each column sparse or replicated if its Field says so
	// and the revision allows. That costs a comparison for each row.
	KeepLayouts bool

	e   encoder
	err error
}

// NewWriter returns a Writer to w, at revision 0 until told otherwise.
func NewWriter(w io.Writer) *Writer {
	out := new(Writer)
	out.e = encoder{Writer: wire.NewWriter(w), failure: &out.err}
	// A compressor shares a large write among processors.
	_, out.e.Gather = w.(*compress.Writer)
	return out
}

// WriteBlock writes all of b through to the stream, and does not change b.
// A block that fails [Block.Check], or that marks a row as Missing, is refused
// before a byte is written.
// After any other error the stream is broken, and later calls fail too.
func (w *Writer) WriteBlock(b *Block) error {
	if w.err != nil {
		return w.err
	}
	if err := b.Check(); err != nil {
		return err
	}
	for _, f := range b.Fields {
		if row := bytes.IndexByte(f.Missing, 1); row >= 0 {
			return fmt.Errorf("native: column %q: row %d has no value, and the format cannot ask for a DEFAULT", f.Name, row)
		}
	}
	e := &w.e
	e.Format = w.Format
	if e.Revision > 0 {
		e.blockInfo(b.Info)
	}
	e.Count(len(b.Fields))
	e.Count(b.Rows())
	for _, f := range b.Fields {
		if !w.KeepLayouts {
			f.Layout = Layout{}
		}
		e.field(f)
		if w.err != nil {
			w.err = fmt.Errorf("native: column %q: %w", f.Name, w.err)
			return w.err
		}
	}
	return e.Flush()
}

func (e *encoder) blockInfo(info BlockInfo) {
	e.Count(infoOverflows)
	e.Bool(info.Overflows)
	e.Count(infoBucket)
	if !info.Bucketed {
		info.Bucket = -1
	}
	e.Uint(4, uint64(info.Bucket))
	if len(info.DelayedBuckets) > 0 && e.Revision >= revisionBuckets {
		e.Count(infoDelayedBuckets)
		e.Count(len(info.DelayedBuckets))
		e.Raw(mem.Bytes(info.DelayedBuckets))
	}
	e.Count(infoEnd)
}

func (e *encoder) field(f Field) {
	c := e.substitute(f.Column)
	t := c.Type()
	if t.Kind == KindDateTime && e.Revision < revisionDateTimeZone {
		t = plainTypes["datetime"]
	}
	e.String(f.Name)
	e.typeName(t)
	layout := f.Layout.writable(t, e.Revision)
	if e.Revision >= revisionKinds {
		e.Bool(!layout.plain())
		if !layout.plain() {
			e.layout(t, layout)
		}
	}
	if c.Len() > 0 {
		e.inLayout(c, layout)()
	}
}

// substitute replaces what cannot be written as it is: LowCardinality for a
// peer that predates it, and states whose end a reader could not find, which
// the server takes as strings.
func (e *encoder) substitute(c Column) Column {
	t := c.Type()
	unwritable := func(t *Type) bool {
		return t.Kind == KindAggregateFunction && t.state == nil ||
			t.Kind == KindLowCardinality && e.Revision > 0 && e.Revision < revisionLowCardinality
	}
	if !t.contains(unwritable) {
		return c
	}
	withElems := func(elems ...Column) typed {
		changed := &Type{Kind: t.Kind, Names: t.Names}
		for _, elem := range elems {
			changed.Elems = append(changed.Elems, elem.Type())
		}
		return typed{changed.seal()}
	}
	switch c := c.(type) {
	case *LowCardinalityColumn:
		return c.Plain()
	case *StringColumn:
		return &StringColumn{typed{plainTypes["string"]}, c.Data, c.Ends}
	case *NullableColumn:
		values := e.substitute(c.Values)
		return &NullableColumn{withElems(values), c.Nulls, values}
	case *ArrayColumn:
		values := e.substitute(c.Values)
		if t.Kind == KindMap {
			return &ArrayColumn{withElems(values.(*TupleColumn).Elems...), c.Offsets, values}
		}
		return &ArrayColumn{withElems(values), c.Offsets, values}
	case *TupleColumn:
		var elems []Column
		for _, elem := range c.Elems {
			elems = append(elems, e.substitute(elem))
		}
		return &TupleColumn{typed: withElems(elems...), Elems: elems}
	}
	return c
}
