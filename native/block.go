package native

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/vector"
)

// A Block is some rows of a table, a column at a time. One without rows is a
// header: it gives only the names and types.
type Block struct {
	Fields []Field
	// TimeZone is the zone of the DateTime columns whose type names none: the
	// session's, in a query's result. Empty means UTC. It is not on the wire.
	TimeZone string
	// Location, if not nil, is the zone that DateTime values are shown in when
	// they become Go values, whatever their type names. It is not on the wire.
	Location *time.Location
	// EscapedDots says that a dot within a JSON key is %2E in its path, as with
	// the setting json_type_escape_dots_in_keys. It is not on the wire.
	EscapedDots bool
	// Info is the rarely needed metadata of a distributed GROUP BY.
	Info BlockInfo
}

// A Field is a named column of a block.
type Field struct {
	Name   string
	Column Column
	// Layout is how the column came over the wire. Column is plain regardless.
	Layout Layout
	// Missing is nil, or has a 1 for each row that is to get the column's DEFAULT
	// when the block is inserted. Column has a zero there. It is not on the wire.
	Missing []byte

	// sound is the column when it was known to be well formed, and soundSize its size then.
	sound     Column
	soundSize int
}

// BlockInfo is what precedes a block at any revision above 0.
type BlockInfo struct {
	// Overflows marks the rows that did not fit max_rows_to_group_by.
	Overflows bool
	// Bucketed says that the block is bucket number Bucket of an aggregation.
	Bucketed bool
	Bucket   int32
	// DelayedBuckets are those that will come out of order.
	DelayedBuckets []int32
}

// NewBlock returns an empty block of a structure such as "id UInt64, tags Array(String)".
func NewBlock(structure string) (*Block, error) {
	b := new(Block)
	p := newTypeParser(structure, DefaultMaxDepth)
	for more := true; more; more = p.Accept(",") {
		b.Fields = append(b.Fields, Field{Name: p.Path(), Column: NewColumn(internType(p.parse(0)))})
	}
	p.ExpectEnd()
	if p.Err() != nil {
		return nil, fmt.Errorf("native: structure %.200q: %w", structure, p.Err())
	}
	return b, nil
}

// Rows returns the number of rows.
func (b *Block) Rows() int {
	if len(b.Fields) == 0 {
		return 0
	}
	return b.Fields[0].Column.Len()
}

// Size returns about how many bytes the values take.
func (b *Block) Size() (n int) {
	for _, f := range b.Fields {
		n += f.Column.Size()
	}
	return n
}

// Column returns the first column of that name, or nil.
func (b *Block) Column(name string) Column {
	if i := slices.IndexFunc(b.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return b.Fields[i].Column
	}
	return nil
}

// Header returns a new block with the same columns, zones and EscapedDots, and no rows.
func (b *Block) Header() *Block {
	header := &Block{
		Fields:      make([]Field, len(b.Fields)),
		TimeZone:    b.TimeZone,
		Location:    b.Location,
		EscapedDots: b.EscapedDots,
	}
	for i, f := range b.Fields {
		header.Fields[i] = Field{Name: f.Name, Column: NewColumn(f.Column.Type())}
	}
	return header
}

// Clone returns a copy, which outlives a borrowed block.
func (b *Block) Clone() *Block {
	clone := b.Header()
	clone.Info = b.Info
	clone.Info.DelayedBuckets = slices.Clone(b.Info.DelayedBuckets)
	for i, f := range b.Fields {
		clone.Fields[i].Column.AppendRange(f.Column, 0, f.Column.Len())
		clone.Fields[i].Layout = f.Layout
		clone.Fields[i].Missing = slices.Clone(f.Missing)
	}
	return clone
}

// AppendRows adds the listed rows of src, in that order, with their Missing
// marks. A row may be listed more than once. src is another block with the same
// types, such as the one whose [Block.Header] made b.
func (b *Block) AppendRows(src *Block, rows []uint32) {
	for i := range b.Fields {
		to, from := &b.Fields[i], &src.Fields[i]
		if from.Missing != nil {
			to.Missing = vector.AppendZeros(to.Missing, to.Column.Len()-len(to.Missing))
			to.Missing = vector.Gather(to.Missing, from.Missing, rows)
		} else if to.Missing != nil {
			to.Missing = vector.AppendZeros(to.Missing, len(rows))
		}
		gather(to.Column, from.Column, rows)
	}
}

// Truncate keeps the first n rows and their Missing marks, and the memory for reuse.
func (b *Block) Truncate(n int) {
	for i := range b.Fields {
		f := &b.Fields[i]
		f.Column.Truncate(n)
		if n == 0 {
			f.Missing = nil
		} else if f.Missing != nil {
			f.Missing = f.Missing[:n]
		}
	}
}

// Values returns a column as a slice that shares the block's memory.
//
// T must be the Go number that the column is stored as: uint64 for UInt64,
// bool for Bool, uint16 days for Date, int64 ticks for DateTime64, int32 for
// Decimal(9, 2) scaled by 100, and so on. For any other column, use
// [Block.Column], or chnative.Decode to convert it.
func Values[T ~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64](b *Block, name string) ([]T, error) {
	c := b.Column(name)
	if c == nil {
		return nil, fmt.Errorf("native: the block has no column %q", name)
	}
	if want := reflect.TypeFor[T](); c.Type().Storage() != want.Kind() {
		return nil, fmt.Errorf("native: column %q is %v, which is not stored as %v", name, c.Type(), want)
	}
	return slices.Clip(mem.FromBytes[T](c.(*FixedColumn).Data)), nil
}
