package transport

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/chnative/chnative/proto"
)

var (
	// ErrOutcomeUnknown matches the error of a write that failed after it had
	// gone out: none, some or all of it may have been stored.
	ErrOutcomeUnknown = errors.New("the write may have been stored, in whole or in part")

	// ErrClosed says that a connection, client or ingester was used after it was closed.
	ErrClosed = errors.New("use after Close or Release")
)

// OutcomeUnknown returns err, made to match [ErrOutcomeUnknown].
func OutcomeUnknown(err error) error {
	if errors.Is(err, ErrOutcomeUnknown) {
		return err
	}
	return fmt.Errorf("%w; %w", err, ErrOutcomeUnknown)
}

// CodeNotFoundColumn is how some servers say that a table lacks a column.
const CodeNotFoundColumn proto.Code = 10

// The other codes that only the driver acts on.
const (
	codeDuplicateColumn proto.Code = 15
	codeColumnCount     proto.Code = 20
	codeArgumentCount   proto.Code = 42
	codeUnknownType     proto.Code = 50
	codeUnknownStorage  proto.Code = 56
	codeUnknownProfile  proto.Code = 180
	codeBadParameter    proto.Code = 457
)

// A statementError is the failure of a statement, other than by an exception.
type statementError struct {
	error
	queryID string
	// sent says that some of the statement went out, and broken that the connection failed.
	sent, broken bool
}

func (e *statementError) Unwrap() error { return e.error }

func (e *statementError) Error() string {
	if !e.sent {
		return e.error.Error()
	}
	return e.error.Error() + " (query id " + e.queryID + ")"
}

// NotSent reports whether err is that of a connection that broke before the statement's first byte went out.
func NotSent(err error) bool {
	e, ok := errors.AsType[*statementError](err)
	return ok && e.broken && !e.sent && !errors.Is(err, ErrOutcomeUnknown)
}

// QueryID returns the id of the statement that failed with err, or "" if none was sent.
func QueryID(err error) string {
	if e, ok := errors.AsType[*statementError](err); ok && e.sent {
		return e.queryID
	}
	if e, ok := errors.AsType[*proto.ServerError](err); ok {
		return e.QueryID
	}
	return ""
}

// contextError matches ctx.Err(), and mentions the cause.
func contextError(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %v", ctx.Err(), cause) //nolint:errorlint // a cause such as io.EOF must not match
	}
	return ctx.Err()
}

// notEOF keeps a lost connection from looking like the end of a result.
func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
