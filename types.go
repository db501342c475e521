package chnative

import (
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

type (
	// Config says how to connect; [ParseDSN] makes one.
	Config = conn.Config
	// Credentials are what [Config] can ask for at each dial.
	Credentials = conn.Credentials
	// A Tracer observes connects, queries and inserts.
	Tracer = conn.Tracer
	// An Event is what a [Tracer] sees.
	Event = conn.Event

	// A Row is a row whose columns are known only at run time.
	Row = native.Row
	// A Variant is a value with its ClickHouse type, in a Variant, Dynamic or JSON column.
	Variant = native.Variant
	// A Pair is an entry of a Map.
	Pair = native.Pair

	// An Option goes with one statement, among its arguments.
	Option = conn.Option
	// Settings are server settings by name. They are an [Option].
	Settings = conn.Settings
	// Progress is what [WithProgress] reports.
	Progress = proto.Progress
	// A Summary is what [WithSummary] reports.
	Summary = conn.Summary
	// A Log is what [WithLogs] reports.
	Log = conn.Log
	// A ProfileEvent is what [WithProfileEvents] reports.
	ProfileEvent = conn.ProfileEvent
)

// ParseDSN parses clickhouse://user:password@host:9000/database?key=value.
// See [conn.ParseDSN].
func ParseDSN(dsn string) (*Config, error) { return conn.ParseDSN(dsn) }
