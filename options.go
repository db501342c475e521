package chnative

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// Context returns a context that gives options to every statement run with it,
// for code such as an ORM that passes no arguments of yours. Settings merge with
// those that ctx has, and with a statement's own.
//
// A query id, an external table or a deduplication token belongs to one
// statement, so statements fail if their context carries one.
func Context(ctx context.Context, options ...Option) context.Context {
	return transport.ContextWith(ctx, options...)
}

// WithQueryID names the query in the server's logs, and for KILL QUERY. Without
// it, the driver gives each statement a random UUID.
func WithQueryID(id string) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.QueryID = id })
}

// WithQueryIDFunc calls f with the id of each statement, just before that is
// sent. In a [Context], it lets you find or kill the queries of an ORM.
func WithQueryIDFunc(f func(id string)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnQueryID = f })
}

// WithLocation shows the DateTime and DateTime64 values of a result in that
// zone, as times and as text, in place of the column's or the session's. The
// instants stay the same, and so do dates, the SQL, and how text is parsed.
func WithLocation(location *time.Location) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.Location = location })
}

// WithQuotaKey counts the query against the quota of that key.
func WithQuotaKey(key string) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.QuotaKey = key })
}

// WithAsyncInsert lets the server gather the insert with others. Unless wait is
// set, a nil error then means only that the rows were queued.
func WithAsyncInsert(wait bool) Option {
	return Settings{"async_insert": true, "wait_for_async_insert": wait}
}

// WithProgress calls f with the totals so far, about ten times a second. Like
// every callback, it runs on the goroutine that reads the result.
func WithProgress(f func(Progress)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnProgress = f })
}

// WithLogs calls f with each line that the server logs for the query. The
// setting send_logs_level says which lines it sends; by default, only fatal ones.
func WithLogs(f func(Log)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnLog = f })
}

// WithProfileEvents calls f with each of the server's counters, as they change.
func WithProfileEvents(f func(ProfileEvent)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnProfileEvent = f })
}

// WithSummary calls f once the statement has run to its end.
func WithSummary(f func(Summary)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnSummary = f })
}

// WithTotals calls f with the row of a query WITH TOTALS, after the other rows.
func WithTotals[T any](f func(totals T)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnTotals = rowsCallback(o, 1, func(rows []T) { f(rows[0]) }) })
}

// WithExtremes calls f with the least and the greatest value of each column, for
// a query with the setting extremes=1.
func WithExtremes[T any](f func(least, greatest T)) Option {
	return transport.OptionFunc(func(o *transport.Options) { o.OnExtremes = rowsCallback(o, 2, func(rows []T) { f(rows[0], rows[1]) }) })
}

func rowsCallback[T any](o *transport.Options, want int, f func([]T)) func(*native.Block) error {
	return func(block *native.Block) error {
		// By now o has the options that came later.
		all := collector[T]{decoder: rowcodec.NewDecoder[T](transport.Value[rowcodec.Options](o))}
		defer all.decoder.Release()
		if err := all.add(block, block.Rows()); err != nil {
			return fmt.Errorf("totals or extremes: %w", err)
		}
		if len(all.rows) >= want {
			f(all.rows)
		}
		return nil
	}
}

// WithExternalTable sends blocks with the query, as a table of that name.
func WithExternalTable(name string, blocks iter.Seq2[*native.Block, error]) Option {
	return transport.OptionFunc(func(o *transport.Options) {
		o.External = append(slices.Clip(o.External), transport.ExternalTable{Name: name, Blocks: blocks})
	})
}

// WithExternalRows is [WithExternalTable] for rows, with a structure such as "id UInt64, name String".
func WithExternalRows[T any](name, structure string, rows []T) Option {
	return transport.OptionFunc(func(o *transport.Options) {
		WithExternalTable(name, func(yield func(*native.Block, error) bool) {
			schema, err := native.NewBlock(structure)
			if err != nil {
				yield(nil, err)
				return
			}
			Encode(schema, func(yield func(T, error) bool) {
				for i := 0; i < len(rows) && yield(rows[i], nil); i++ {
				}
			}, transport.WithValue(transport.Value[rowcodec.Options](o)))(yield)
		}).Apply(o)
	})
}
