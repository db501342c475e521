package chnative

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Record is a row by column name: a map[string]any. On insert, a column that
// it has no key for gets its DEFAULT. A plain map is not a row, but the value of
// one column. It marshals to JSON as a [Row] does, but with its keys sorted.
type Record = native.Record

// A Row is a row by position, for columns that are known only at run time.
type Row struct {
	// Columns names the values. The rows of a result share this slice.
	// On insert, nil means the first Row's or, in that one, all the table's columns, in order.
	Columns []string
	Values  []any
}

// Get returns the value of the first column of that name, and whether there is one.
func (r Row) Get(column string) (any, bool) {
	if i := slices.Index(r.Columns, column); i >= 0 && i < len(r.Values) {
		return r.Values[i], true
	}
	return nil, false
}

// Types returns the type of each column of a result's row. It returns nil for a
// row that was built by hand, or whose Values have been replaced by another slice.
// For a result that may have no rows, see [WithColumns].
func (r Row) Types() []*native.Type { return rowcodec.Row(r).Types() }

// Scan stores each value in what the pointer at its position points to, converted
// as a struct's field would be. A nil in place of a pointer skips a column.
func (r Row) Scan(dest ...any) error { return rowcodec.Row(r).Scan(dest...) }

// MarshalJSON renders an object with the columns in order, or an array if they
// have no names. JavaScript reads it without loss: NaN and the infinities are null,
// an integer of magnitude 2^53 or more is a string, and a []byte is an array of numbers.
func (r Row) MarshalJSON() ([]byte, error) {
	if len(r.Columns) != len(r.Values) {
		return Variant{Value: r.Values}.MarshalJSON()
	}
	out := []byte{'{'}
	for i, column := range r.Columns {
		name, err := json.Marshal(column)
		if err != nil {
			return nil, err
		}
		value, err := Variant{Value: r.Values[i]}.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(out, name...), ':')
		out = append(out, value...)
	}
	return append(out, '}'), nil
}

// IgnoreUnknownColumns lets Go values and columns differ. An insert drops the
// fields and keys that the table has no column for, and a query drops the columns
// that the struct has no field for. Without it, each is an error.
func IgnoreUnknownColumns() Option {
	return rowOption(func(o *rowcodec.Options) { o.IgnoreUnknownColumns = true })
}

// WithTimeUnit says what a number in a DateTime64 column counts, since 1970: for
// instance time.Millisecond. It holds for inserts and for results. A field's tag,
// such as `ch:"at,unit=ms"`, overrides it. Without either, such a number is refused.
func WithTimeUnit(unit time.Duration) Option {
	return rowOption(func(o *rowcodec.Options) { o.TimeUnit = max(unit, 0) })
}

// AsText makes each value of a result's [Row] or [Record] a string, as the server
// prints it in TabSeparatedRaw, or nil for NULL. In database/sql it does the same
// for every column. Such rows can be inserted as they are.
func AsText() Option {
	return rowOption(func(o *rowcodec.Options) { o.Text = true })
}

func rowOption(change func(*rowcodec.Options)) Option {
	return transport.OptionFunc(func(o *transport.Options) {
		options := transport.Value[rowcodec.Options](o)
		change(&options)
		transport.WithValue(options).Apply(o)
	})
}

// WithColumns calls f with the names and types of a result's columns, before its
// first row, and also if it has none.
func WithColumns(f func([]Column)) Option {
	return transport.OptionFunc(func(o *transport.Options) {
		o.OnHeader = func(header *native.Block) error {
			columns := make([]Column, len(header.Fields))
			for i, field := range header.Fields {
				columns[i] = Column{Name: field.Name, Type: field.Column.Type()}
			}
			f(columns)
			return nil
		}
	})
}
