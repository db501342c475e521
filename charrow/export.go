package charrow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chnative/chnative/native"
)

// An exporter makes records that share their numbers with a borrowed block.
type exporter struct{ shared []*sharedBuffer }

// A sharedBuffer is a column's memory in a record. As the buffer's allocator, it learns when Arrow is done with it.
type sharedBuffer struct {
	memory.Allocator
	column *native.FixedColumn
	freed  atomic.Bool
}

func (b *sharedBuffer) Free([]byte) { b.freed.Store(true) }

// detachRetained leaves the memory to any record that was retained, and gives the block a copy to reuse.
func (e *exporter) detachRetained() {
	for _, b := range e.shared {
		if !b.freed.Load() {
			b.column.Data = slices.Clone(b.column.Data)
		}
	}
	e.shared = nil
}

func (e *exporter) record(schema *arrow.Schema, b *native.Block) (arrow.RecordBatch, error) {
	if own, err := schemaOf(b); err != nil || !own.Equal(schema) {
		return nil, errors.Join(err, errors.New("charrow: a block's columns differ from the first block's"))
	}
	arrays := make([]arrow.Array, len(b.Fields))
	for i, f := range b.Fields {
		if row := bytes.IndexByte(f.Missing, 1); row >= 0 {
			return nil, inColumn(f.Name, fmt.Errorf("row %d has no value, and Arrow cannot ask for a DEFAULT", row))
		}
		data, err := e.data(f.Column, schema.Field(i).Type, nil)
		if err != nil {
			return nil, inColumn(f.Name, err)
		}
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(schema, arrays, int64(b.Rows())), nil
}

// data converts a column. nulls marks the rows that are NULL, or is nil.
func (e *exporter) data(c native.Column, t arrow.DataType, nulls []byte) (_ arrow.ArrayData, err error) {
	buffers := []*memory.Buffer{nil}
	nullCount := bytes.Count(nulls, []byte{1})
	if nullCount > 0 {
		buffers[0] = bitmap(nulls, 0)
	}
	var children []native.Column
	isNull := func(row int) bool { return nulls != nil && nulls[row] != 0 }
	switch c := c.(type) {
	case *native.NullableColumn:
		return e.data(c.Values, t, c.Nulls)
	case *native.LowCardinalityColumn:
		return e.data(c.Plain(), t, nulls)
	case *native.StringColumn:
		buffers, err = appendText(buffers, t, c.Len(), isNull, func(row int) ([]byte, error) { return c.At(row), nil })
	case *native.FixedColumn:
		if t.ID() == arrow.NULL {
			nullCount = c.Len()
		} else {
			buffers, err = e.appendFixed(buffers, c, t, isNull)
		}
	case *native.TupleColumn:
		children = c.Elems
	case *native.ArrayColumn:
		offsets := make([]int32, c.Len()+1)
		for row := range offsets {
			offsets[row] = int32(c.Offsets.Start(row))
		}
		buffers = append(buffers, bufferOf(offsets))
		children = []native.Column{c.Values}
		if c.Values.Len() > math.MaxInt32 {
			err = errTooLarge
		}
	case *native.VariantColumn:
		buffers, children = unionOf(c)
	}
	var childData []arrow.ArrayData
	for i := 0; i < len(children) && err == nil; i++ {
		var child arrow.ArrayData
		// What lies behind a NULL tuple means nothing, and must not fail.
		var behind []byte
		if c.Type().Kind == native.KindTuple && children[i].Type().Kind != native.KindVariant {
			behind = nulls
		}
		if child, err = e.data(children[i], t.(arrow.NestedType).Fields()[i].Type, behind); err == nil {
			defer child.Release()
			childData = append(childData, child)
		}
	}
	if err != nil {
		return nil, err
	}
	data := array.NewData(t, c.Len(), buffers, childData, nullCount, 0)
	for _, buffer := range buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	return data, nil
}

var errTooLarge = errors.New("a block has more than Arrow's 32-bit offsets can reach: lower max_block_size")

func bufferOf[T arrow.FixedWidthType](values []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

// bitmap has a bit set for each flag that equals want.
func bitmap(flags []byte, want byte) *memory.Buffer {
	bits := make([]byte, (len(flags)+7)/8)
	for i, flag := range flags {
		bitutil.SetBitTo(bits, i, flag == want)
	}
	return memory.NewBufferBytes(bits)
}

func appendText(buffers []*memory.Buffer, t arrow.DataType, rows int, isNull func(int) bool, at func(row int) ([]byte, error)) ([]*memory.Buffer, error) {
	offsets := make([]int32, rows+1)
	data := []byte{}
	for row := range rows {
		if !isNull(row) {
			value, err := at(row)
			if err == nil && t.ID() == arrow.STRING && !utf8.Valid(value) {
				err = fmt.Errorf("%.40q is not UTF-8, as Arrow's strings must be: select toValidUTF8(x), base64Encode(x) or a FixedString", value)
			}
			data = append(data, value...)
			if err != nil || len(data) > math.MaxInt32 {
				return nil, cmp.Or(err, errTooLarge)
			}
		}
		offsets[row+1] = int32(len(data))
	}
	return append(buffers, bufferOf(offsets), memory.NewBufferBytes(data)), nil
}

func (e *exporter) appendFixed(buffers []*memory.Buffer, c *native.FixedColumn, t arrow.DataType, isNull func(int) bool) (_ []*memory.Buffer, err error) {
	data := c.Data
	switch own := c.Type(); own.Kind {
	case native.KindBool:
		return append(buffers, bitmap(data, 1)), nil
	case native.KindEnum8, native.KindEnum16:
		names := map[string][]byte{}
		for _, m := range own.Enum {
			names[string(enumCell(m, own))] = []byte(m.Name)
		}
		return appendText(buffers, t, c.Len(), isNull, func(row int) ([]byte, error) {
			if name, ok := names[string(c.At(row))]; ok {
				return name, nil
			}
			return nil, fmt.Errorf("value number %d is not a member of the enum", row)
		})
	case native.KindUUID:
		data = swapHalves(data)
	case native.KindBFloat16:
		data = make([]byte, 2*len(c.Data))
		for row := range c.Len() {
			copy(data[4*row+2:], c.At(row))
		}
	default:
		if data, err = relayout(data, layoutOf(own), arrowLayout(t), isNull); err != nil {
			return nil, err
		}
	}
	if len(data) == 0 || &data[0] != &c.Data[0] {
		return append(buffers, memory.NewBufferBytes(data)), nil
	}
	b := &sharedBuffer{Allocator: memory.DefaultAllocator, column: c}
	e.shared = append(e.shared, b)
	return append(buffers, memory.NewBufferWithAllocator(data, b)), nil
}

func enumCell(m native.EnumMember, t *native.Type) []byte {
	return []byte{byte(m.Value), byte(m.Value >> 8)}[:t.Width]
}

// unionOf returns the buffers and the children of a dense union, whose last child has the NULLs.
func unionOf(c *native.VariantColumn) ([]*memory.Buffer, []native.Column) {
	nothing, _ := native.ParseType("Nothing") // a constant
	nulls := native.NewColumn(nothing)
	codes := make([]int8, c.Len())
	offsets := make([]int32, c.Len())
	for row, tag := range c.Tags {
		codes[row] = int8(tag)
		offsets[row] = int32(c.Positions[row])
		if tag == native.NullTag {
			codes[row] = int8(len(c.Members))
			offsets[row] = int32(nulls.Len())
			nulls.AppendZeros(1)
		}
	}
	return []*memory.Buffer{nil, bufferOf(codes), bufferOf(offsets)}, append(slices.Clip(c.Members), nulls)
}
