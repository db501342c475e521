package chnative

import (
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

type (
	// Credentials are what [Config] can ask for at each dial: a User and a Password, or else a JWT.
	Credentials = conn.Credentials
	// A Tracer observes connects, queries and inserts.
	Tracer = conn.Tracer
	// An Event is what a [Tracer] sees.
	Event = conn.Event

	// A Variant is a value with its ClickHouse type, in a Variant, Dynamic or JSON column.
	Variant = native.Variant
	// A Pair is an entry of a Map.
	Pair = native.Pair

	// An Option goes with one statement, anywhere among its arguments; or with
	// every statement of a [Context]. [Settings] are one, and the functions that
	// return an Option make the others. A later one overrides an earlier one.
	Option = transport.Option
	// Settings are a map[string]any of server settings, and an [Option]. The values
	// are strings, numbers and booleans. A name that the server does not know is an
	// error. Names that start with custom_ or SQL_ are sent as user-defined settings.
	Settings = transport.Settings
	// Progress is what [WithProgress] reports.
	Progress = proto.Progress
	// A Summary is what [WithSummary] reports.
	Summary = conn.Summary
	// A Log is what [WithLogs] reports.
	Log = conn.Log
	// A ProfileEvent is what [WithProfileEvents] reports.
	ProfileEvent = conn.ProfileEvent
)
