package chnative

import (
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

type (
	// Credentials are what [Config] can ask for at each dial.
	Credentials = transport.Credentials
	// A Tracer observes connects, queries and inserts.
	Tracer = transport.Tracer
	// An Event is what a [Tracer] sees.
	Event = transport.Event

	// A Row is a row whose columns are known only at run time.
	Row = native.Row
	// A Variant is a value with its ClickHouse type, in a Variant, Dynamic or JSON column.
	Variant = native.Variant
	// A Pair is an entry of a Map.
	Pair = native.Pair

	// An Option goes with one statement, among its arguments.
	Option = transport.Option
	// Settings are server settings by name. They are an [Option].
	Settings = transport.Settings
	// Progress is what [WithProgress] reports.
	Progress = proto.Progress
	// A Summary is what [WithSummary] reports.
	Summary = transport.Summary
	// A Log is what [WithLogs] reports.
	Log = transport.Log
	// A ProfileEvent is what [WithProfileEvents] reports.
	ProfileEvent = transport.ProfileEvent
)
