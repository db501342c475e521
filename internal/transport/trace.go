package transport

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Span is an operation in progress. It is nil if nobody is watching.
type Span struct {
	conn.Event
	ctx    context.Context
	config *Config
}

// Trace starts an operation, for which e need only say what is particular.
func (d *Dialer) Trace(ctx context.Context, e conn.Event) *Span {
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
	if s.config.Logger != nil && (s.Op != conn.OpAcquire || err != nil) {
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

func logServerLine(ctx context.Context, logger *slog.Logger, line conn.Log) {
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
