package transport

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// An Op is something that can be traced.
type Op string

// The operations.
const (
	OpConnect Op = "connect" // dialing and logging in to one host
	OpAcquire Op = "acquire" // waiting for a pool's connection
	OpQuery   Op = "query"   // any statement that sends no blocks, until its result is closed
	OpInsert  Op = "insert"
)

// An Event describes an operation. The same Event goes to Start and to End.
type Event struct {
	Op             Op
	Start          time.Time
	Host, Database string
	// Pool is Config.PoolName.
	Pool string
	// SQL has ? in place of each literal, unless [Config.LogValues] is set.
	SQL     string
	QueryID string
	// Parent may be set by Start, to make the server's spans part of a trace.
	Parent *proto.TraceContext

	// Rows counts those that were received or written, and the bytes are those
	// on the wire. These fields and Err are set for End.
	Rows, BytesSent, BytesReceived int64
	// Err has no text that could repeat a value, unless [Config.LogValues] is
	// set, but errors.Is and errors.As see the whole error.
	Err error
}

// A Tracer observes operations. It is called from many goroutines.
type Tracer interface {
	// Start returns the context that End will get.
	Start(ctx context.Context, e *Event) context.Context
	End(ctx context.Context, e *Event)
}

// A Span is an operation in progress. It is nil if nobody is watching.
type Span struct {
	Event
	ctx    context.Context
	config *Config
}

// Trace starts an operation, for which e need only say what is particular.
func (d *Dialer) Trace(ctx context.Context, e Event) *Span {
	c := &d.config
	if c.Tracer == nil && c.Logger == nil {
		return nil
	}
	s := &Span{e, ctx, c}
	s.Start = time.Now()
	s.Database = c.Database
	s.Pool = c.PoolName
	if !c.LogValues {
		s.SQL = sqltext.Redact(e.SQL)
	}
	if c.Tracer != nil {
		s.ctx = c.Tracer.Start(ctx, &s.Event)
	}
	return s
}

// End ends the operation.
func (s *Span) End(err error) {
	if s == nil {
		return
	}
	s.Err = err
	if err != nil && s.SQL != "" && !s.config.LogValues {
		s.Err = redacted{err}
	}
	if s.config.Tracer != nil {
		s.config.Tracer.End(s.ctx, &s.Event)
	}
	if s.config.Logger != nil && (s.Op != OpAcquire || err != nil) {
		s.log()
	}
}

func (s *Span) log() {
	level := slog.LevelDebug
	attrs := []slog.Attr{slog.String("host", s.Host), slog.Duration("duration", time.Since(s.Start))}
	if s.SQL != "" {
		attrs = append(attrs, slog.String("sql", s.SQL), slog.Int64("rows", s.Rows), slog.Int64("sent", s.BytesSent), slog.Int64("received", s.BytesReceived))
	}
	if s.QueryID != "" {
		attrs = append(attrs, slog.String("query_id", s.QueryID))
	}
	if s.Err != nil {
		level = slog.LevelWarn
		attrs = append(attrs, slog.String("error", s.Err.Error()))
	}
	s.config.Logger.LogAttrs(s.ctx, level, "clickhouse "+string(s.Op), attrs...)
}

// redacted hides the text of the errors that may quote a statement or a value.
type redacted struct{ error }

func (r redacted) Unwrap() error { return r.error }

func (r redacted) Error() string {
	if server, ok := errors.AsType[*proto.ServerError](r.error); ok {
		return server.Code.Error()
	}
	if conversion, ok := errors.AsType[*native.ConversionError](r.error); ok {
		return "cannot convert a value of column " + conversion.Column
	}
	if _, ok := errors.AsType[abortCause](r.error); ok {
		return "aborted by the caller"
	}
	return r.error.Error()
}

// An abortCause is an error from the caller's own code.
type abortCause struct{ error }

func (a abortCause) Unwrap() error { return a.error }

func logServerLine(ctx context.Context, logger *slog.Logger, line Log) {
	const errorPriority, warningPriority, informationPriority = 3, 4, 6
	level := slog.LevelDebug
	switch {
	case line.Priority <= errorPriority:
		level = slog.LevelError
	case line.Priority == warningPriority:
		level = slog.LevelWarn
	case line.Priority <= informationPriority:
		level = slog.LevelInfo
	}
	logger.LogAttrs(ctx, level, line.Text, slog.String("host", line.Host), slog.String("query_id", line.QueryID), slog.String("source", line.Source))
}
