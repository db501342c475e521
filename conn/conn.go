// Package conn has the types and errors of a connection to ClickHouse.
package conn

import "github.com/chnative/chnative/internal/transport"

type (
	Config        = transport.Config
	Conn          = transport.Conn
	Credentials   = transport.Credentials
	Dialer        = transport.Dialer
	Event         = transport.Event
	ExternalTable = transport.ExternalTable
	Insert        = transport.Insert
	Log           = transport.Log
	Op            = transport.Op
	Option        = transport.Option
	OptionFunc    = transport.OptionFunc
	Options       = transport.Options
	ProfileEvent  = transport.ProfileEvent
	Result        = transport.Result
	Settings      = transport.Settings
	Strategy      = transport.Strategy
	Summary       = transport.Summary
	Tracer        = transport.Tracer
)

const (
	DeduplicationToken = transport.DeduplicationToken
	OpAcquire          = transport.OpAcquire
	OpConnect          = transport.OpConnect
	OpInsert           = transport.OpInsert
	OpQuery            = transport.OpQuery
	InOrder            = transport.InOrder
	RoundRobin         = transport.RoundRobin
	Random             = transport.Random
)

var (
	ContextWith       = transport.ContextWith
	ErrBusy           = transport.ErrBusy
	ErrClosed         = transport.ErrClosed
	ErrOutcomeUnknown = transport.ErrOutcomeUnknown
	ErrSessionLost    = transport.ErrSessionLost
	NewDialer         = transport.NewDialer
	OptionsFrom       = transport.OptionsFrom
	OutcomeUnknown    = transport.OutcomeUnknown
	ParseDSN          = transport.ParseDSN
	Temporary         = transport.Temporary
)
