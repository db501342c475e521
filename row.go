package chnative

import (
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Record is a row by column name: a map[string]any. On insert, a column that
// it has no key for gets its DEFAULT. A plain map is not a row, but the value of
// one column. It marshals to JSON as a [Row] does, but with its keys sorted.
type Record = native.Record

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
	return rowOption(func(o *rowcodec.Options) { o.TimeUnit = unit })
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
