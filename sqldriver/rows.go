package sqldriver

import (
	"database/sql/driver"
	"io"
	"math"
	"reflect"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/sqlvalue"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// rows serves a result, and then its totals and its extremes as further result sets.
type rows struct {
	result *statement.Result // nil once the first set has been read
	extras []*native.Block

	names []string
	types []*native.Type

	// printer is set if every value is to be text.
	printer *valuetext.BlockPrinter
	reader  *sqlvalue.Reader // nil once closed
	serving bool
}

var (
	_ driver.RowsNextResultSet              = (*rows)(nil)
	_ driver.RowsColumnTypeDatabaseTypeName = (*rows)(nil)
	_ driver.RowsColumnTypeLength           = (*rows)(nil)
	_ driver.RowsColumnTypeNullable         = (*rows)(nil)
	_ driver.RowsColumnTypePrecisionScale   = (*rows)(nil)
	_ driver.RowsColumnTypeScanType         = (*rows)(nil)
)

// newRows returns the rows for a query with these options, which it may change.
func newRows(options *transport.Options) *rows {
	r := new(rows)
	conversion := transport.Value[rowcodec.Options](options)
	r.reader = sqlvalue.NewReader(conversion.TimeUnit)
	if conversion.Text {
		r.printer = new(valuetext.BlockPrinter)
	}
	r.keepExtras(options)
	return r
}

// keepExtras makes result sets of the totals and extremes that no option takes.
func (r *rows) keepExtras(options *transport.Options) {
	keep := func(b *native.Block) error {
		r.extras = append(r.extras, b.Clone())
		return nil
	}
	if options.OnTotals == nil {
		options.OnTotals = keep
	}
	if options.OnExtremes == nil {
		options.OnExtremes = keep
	}
}

// start reads the header or, for a statement without a result, the whole reply.
func (r *rows) start() error {
	header, err := r.result.Next()
	if header == nil {
		r.result = nil
		return err
	}
	return r.describe(header)
}

// describe starts a result set with its first block.
func (r *rows) describe(b *native.Block) error {
	r.names = make([]string, len(b.Fields))
	r.types = make([]*native.Type, len(b.Fields))
	for i, f := range b.Fields {
		r.names[i] = f.Name
		r.types[i] = f.Column.Type()
	}
	return r.serve(b)
}

func (r *rows) serve(b *native.Block) (err error) {
	if r.printer != nil {
		b, err = r.printer.Print(b)
	}
	r.reader.Start(b)
	return err
}

func (r *rows) advance() error {
	if r.reader == nil {
		return io.EOF
	}
	for !r.reader.Next() {
		if r.result == nil {
			return io.EOF
		}
		if err := r.nextBlock(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rows) nextBlock() error {
	r.reader.Start(nil)
	block, err := r.result.Next()
	if block == nil {
		r.result = nil
		return err
	}
	return r.serve(block)
}

func (r *rows) Next(dest []driver.Value) error {
	if err := r.advance(); err != nil {
		return err
	}
	r.startServing()
	return r.reader.Values(0, dest)
}

func (r *rows) Close() error {
	if r.reader == nil {
		return nil
	}
	r.stopServing()
	r.reader.Release()
	r.reader = nil
	result := r.result
	r.result = nil
	r.extras = nil
	if result == nil {
		return nil
	}
	return result.Close()
}

func (r *rows) HasNextResultSet() bool { return r.result != nil || len(r.extras) > 0 }

func (r *rows) NextResultSet() error {
	for r.result != nil {
		if err := r.nextBlock(); err != nil {
			return err
		}
	}
	if len(r.extras) == 0 {
		return io.EOF
	}
	next := r.extras[0]
	r.extras = r.extras[1:]
	return r.describe(next)
}

func (r *rows) Columns() []string { return r.names }

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.types[i].String() }

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	if r.printer != nil {
		return reflect.TypeFor[*string]()
	}
	return sqlvalue.ScanType(r.types[i])
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) { return r.types[i].Nullable(), true }

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	switch t := r.types[i].Base(); t.Kind {
	case native.KindFixedString:
		return int64(t.Width), true
	case native.KindString:
		return math.MaxInt64, true
	}
	return 0, false
}

// ColumnTypePrecisionScale describes the elements of an array.
func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	t := r.types[i].Base()
	for t.Kind == native.KindArray {
		t = t.Elems[0].Base()
	}
	switch t.Kind {
	case native.KindDecimal:
		return int64(t.Precision), int64(t.Scale), true
	case native.KindDateTime64, native.KindTime64:
		return int64(t.Scale), 0, true
	}
	return 0, 0, false
}
