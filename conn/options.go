package conn

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// Options are what goes with one statement. Callbacks run on the goroutine
// that reads the result or writes the insert.
type Options struct {
	Settings   Settings
	Parameters []proto.Parameter
	QueryID    string
	QuotaKey   string
	External   []ExternalTable

	// OnProgress gets the totals so far.
	OnProgress     func(proto.Progress)
	OnLog          func(Log)
	OnProfileEvent func(ProfileEvent)
	// OnSummary is called once, if the statement runs to its end.
	OnSummary func(Summary)
	// OnTotals and OnExtremes borrow their block. An error ends the query.
	OnTotals, OnExtremes func(*native.Block) error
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

// A Summary is what a whole statement did.
type Summary struct {
	proto.Progress
	proto.ProfileInfo
}

// A Log is a line of the server's log for a query.
type Log struct {
	Time time.Time
	// Priority runs from 1, fatal, to 8, trace.
	Priority              int
	Host, QueryID, Source string
	ThreadID              uint64
	Text                  string
}

// A ProfileEvent is one of the server's counters for a query.
type ProfileEvent struct {
	Time time.Time
	Host string
	// ThreadID is 0 for the query as a whole.
	ThreadID uint64
	Name     string
	// Value is a level if Gauge is set, and otherwise an increment.
	Value int64
	Gauge bool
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
	case o.Settings[DeduplicationToken] != nil:
		return errTokenReused
	case o.QueryID != "" || o.External != nil:
		return errors.New("a query id or an external table belongs to one statement: pass it among that statement's arguments")
	}
	return nil
}

// Apply implements [Option]: what is set in o overrides what is in dst.
func (o *Options) Apply(dst *Options) {
	o.Settings.Apply(dst)
	dst.Parameters, dst.External = slices.Concat(dst.Parameters, o.Parameters), slices.Concat(dst.External, o.External)
	dst.QueryID, dst.QuotaKey = cmp.Or(o.QueryID, dst.QueryID), cmp.Or(o.QuotaKey, dst.QuotaKey)
	override(&dst.OnProgress, o.OnProgress)
	override(&dst.OnLog, o.OnLog)
	override(&dst.OnProfileEvent, o.OnProfileEvent)
	override(&dst.OnSummary, o.OnSummary)
	override(&dst.OnTotals, o.OnTotals)
	override(&dst.OnExtremes, o.OnExtremes)
}

func override[F any](dst *F, callback F) {
	if !reflect.ValueOf(callback).IsNil() {
		*dst = callback
	}
}
