package chnative

import (
	"context"

	"github.com/chnative/chnative/internal/statement"
)

// ResolvedOptions are what the options of one call add up to. They are for a
// [Querier] that acts on them itself, as one that runs a call on several servers does.
type ResolvedOptions struct {
	// Settings are the call's and its context's, without those of the [Config].
	Settings Settings
	// QueryID is that of [WithQueryID].
	QueryID string
	// BatchID is the same for each attempt of an [Ingester] to insert the same
	// rows, and otherwise empty. A Querier that is free to choose a server for
	// the rows must choose by it, so that a repeat meets the first attempt.
	BatchID string
	// HasExternalTables says that the call cannot be repeated, as their blocks may come from a stream.
	HasExternalTables bool

	// These are the functions of [WithQueryIDFunc], [WithProgress], [WithLogs],
	// [WithProfileEvents] and [WithSummary], or nil. To replace one, pass on the
	// call's options with a later option of that kind.
	OnQueryID      func(string)
	OnProgress     func(Progress)
	OnLog          func(Log)
	OnProfileEvent func(ProfileEvent)
	OnSummary      func(Summary)
}

// ResolveOptions combines options with those that ctx carries. It fails as a
// statement would if ctx carries one that cannot be reused; see [Context].
func ResolveOptions(ctx context.Context, options ...Option) (ResolvedOptions, error) {
	o, err := statement.Options(ctx, options)
	return ResolvedOptions{
		Settings:          o.Settings,
		QueryID:           o.QueryID,
		BatchID:           o.BatchID,
		HasExternalTables: len(o.External) > 0,
		OnQueryID:         o.OnQueryID,
		OnProgress:        o.OnProgress,
		OnLog:             o.OnLog,
		OnProfileEvent:    o.OnProfileEvent,
		OnSummary:         o.OnSummary,
	}, err
}
