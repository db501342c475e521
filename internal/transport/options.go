package transport

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// Options are what goes with one statement. Callbacks run on the goroutine
// that reads the result or writes the insert.
type Options struct {
	Settings Settings
	// Defaults are settings that the driver adds, unless the user has given them.
	// A server that does not know one ignores it, and one too old to take settings gets none.
	Defaults   Settings
	Parameters []Parameter
	QueryID    string
	QuotaKey   string
	External   []ExternalTable
	// BatchID is the same for each attempt to insert the same rows. It is not sent.
	BatchID string
	// Tail is sent right after the SQL, as part of it. No trace or log has it.
	Tail *Tail

	// Location goes into each block of the reply, as the zone to show times in.
	Location *time.Location

	// Hold is called when all but the last bytes of an insert's first block have
	// gone out, and may block. If it returns an error, nothing is stored.
	Hold func() error
	// StoredNothing is asked about an exception that would leave an insert's outcome
	// unknown. A caller who knows the table on that host can prove more than the error does.
	StoredNothing func(address string, e *proto.ServerError) bool

	// OnQueryID gets the statement's id, just before it is sent.
	OnQueryID func(string)
	// OnProgress gets the totals so far.
	OnProgress     func(proto.Progress)
	OnLog          func(conn.Log)
	OnProfileEvent func(conn.ProfileEvent)
	// OnSummary is called once, if the statement runs to its end.
	OnSummary func(conn.Summary)
	// OnHeader borrows the first block of a result, which has no rows. An error ends the query.
	OnHeader func(*native.Block) error
	// OnTotals and OnExtremes borrow their block. An error ends the query.
	OnTotals, OnExtremes func(*native.Block) error

	// values has at most one value of each type. It is never changed in place.
	values []any
}

// A Parameter is the value of a {name:Type} in the SQL.
type Parameter = packet.Parameter

// A Tail is the end of a statement's text, which is streamed.
type Tail = packet.Tail

// WithValue returns an option that carries a value for another package, which
// gets it back by its type, with [Value]. A later one replaces an earlier one.
func WithValue[T any](value T) Option {
	return OptionFunc(func(o *Options) { o.SetValue(value) })
}

// Value returns the value of type T that o carries, or the zero value.
func Value[T any](o *Options) T {
	for _, value := range o.values {
		if found, ok := value.(T); ok {
			return found
		}
	}
	var none T
	return none
}

// SetValue is [WithValue] for a value that is an option itself.
func (o *Options) SetValue(value any) {
	o.values = slices.DeleteFunc(slices.Clone(o.values), func(old any) bool {
		return reflect.TypeOf(old) == reflect.TypeOf(value)
	})
	o.values = append(o.values, value)
}

// An Option sets some of a statement's options.
type Option interface{ Apply(*Options) }

// An OptionFunc is a function that is an [Option].
type OptionFunc func(*Options)

// Apply calls f.
func (f OptionFunc) Apply(o *Options) { f(o) }

// An ExternalTable is a table that exists for one query. Its first block gives its columns.
type ExternalTable struct {
	Name   string
	Blocks iter.Seq2[*native.Block, error]
}

type optionsKey struct{}

// ContextWith returns a context that carries options, beside those that ctx has.
func ContextWith(ctx context.Context, options ...Option) context.Context {
	var o Options
	if outer, ok := ctx.Value(optionsKey{}).(*Options); ok {
		o = *outer
	}
	for _, option := range options {
		option.Apply(&o)
	}
	o.Settings = maps.Clone(o.Settings)
	return context.WithValue(ctx, optionsKey{}, &o)
}

// OptionsFrom returns the options that ctx carries, or an error if they cannot be reused.
func OptionsFrom(ctx context.Context) (Options, error) {
	if o, ok := ctx.Value(optionsKey{}).(*Options); ok {
		return *o, o.CheckReusable()
	}
	return Options{}, nil
}

// CheckReusable returns an error if o has what may go with one statement only.
func (o *Options) CheckReusable() error {
	switch {
	case o.Settings[conn.DeduplicationToken] != nil:
		return errTokenReused
	case o.QueryID != "" || o.External != nil:
		return errors.New("a query id or an external table belongs to one statement: pass it among that statement's arguments")
	}
	return nil
}

// Apply implements [Option]: what is set in o overrides what is in dst.
func (o *Options) Apply(dst *Options) {
	o.Settings.Apply(dst)
	dst.Defaults = dst.Defaults.with(o.Defaults)
	dst.Parameters = slices.Concat(dst.Parameters, o.Parameters)
	dst.External = slices.Concat(dst.External, o.External)
	dst.QueryID = cmp.Or(o.QueryID, dst.QueryID)
	dst.QuotaKey = cmp.Or(o.QuotaKey, dst.QuotaKey)
	dst.BatchID = cmp.Or(o.BatchID, dst.BatchID)
	dst.Location = cmp.Or(o.Location, dst.Location)
	dst.Tail = cmp.Or(o.Tail, dst.Tail)
	override(&dst.Hold, o.Hold)
	override(&dst.StoredNothing, o.StoredNothing)
	override(&dst.OnQueryID, o.OnQueryID)
	override(&dst.OnProgress, o.OnProgress)
	override(&dst.OnLog, o.OnLog)
	override(&dst.OnProfileEvent, o.OnProfileEvent)
	override(&dst.OnSummary, o.OnSummary)
	override(&dst.OnHeader, o.OnHeader)
	override(&dst.OnTotals, o.OnTotals)
	override(&dst.OnExtremes, o.OnExtremes)
	for _, value := range o.values {
		dst.SetValue(value)
	}
}

func override[F any](dst *F, callback F) {
	if !reflect.ValueOf(callback).IsNil() {
		*dst = callback
	}
}
