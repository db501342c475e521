package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/proto"
)

var (
	// ErrOutcomeUnknown matches the error of a write that failed after it had
	// gone out: none, some or all of it may have been stored.
	ErrOutcomeUnknown = errors.New("the write may have been stored, in whole or in part")

	// ErrSessionLost says that a connection broke after SET, USE or a temporary
	// table, so that a new one would not behave the same. Nothing was sent.
	ErrSessionLost = errors.New("the connection was lost, and with it the session's settings and temporary tables")

	// ErrBusy says that a connection is still reading a result or writing an insert.
	ErrBusy = errors.New("the connection is busy with another statement: finish or close that first")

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

// The codes that only the driver acts on.
const (
	codeNotFoundColumn     proto.Code = 10
	codeDuplicateColumn    proto.Code = 15
	codeColumnCount        proto.Code = 20
	codeArgumentCount      proto.Code = 42
	codeUnknownType        proto.Code = 50
	codeUnknownStorage     proto.Code = 56
	codeUnknownProfile     proto.Code = 180
	codeNoFreeConnection   proto.Code = 203
	codeNoZooKeeper        proto.Code = 225
	codeAborted            proto.Code = 236
	codeAllConnectionsFail proto.Code = 279
	codeTooFewReplicas     proto.Code = 285
	codeUnsatisfiedQuorum  proto.Code = 286
	codeCannotScheduleTask proto.Code = 439
	codeBadParameter       proto.Code = 457
	codeServerOverloaded   proto.Code = 745
	codeConnectionLimit    proto.Code = 749
)

// temporaryCodes are the server errors that may pass by themselves.
var temporaryCodes = []proto.Code{
	proto.CodeTooManyQueries, proto.CodeSocketTimeout, proto.CodeNetworkError, proto.CodeMemoryLimitExceeded,
	proto.CodeTableIsReadOnly, proto.CodeTooManyParts, proto.CodeUnknownInsertStatus, proto.CodeKeeperException,
	codeNoFreeConnection, codeNoZooKeeper, codeAborted, codeAllConnectionsFail, codeTooFewReplicas,
	codeUnsatisfiedQuorum, codeCannotScheduleTask, codeServerOverloaded, codeConnectionLimit,
}

// Temporary reports whether the cause of err may pass by itself: a network
// fault, a timeout, or a server that is overloaded or restarting.
func Temporary(err error) bool {
	if server, ok := errors.AsType[*proto.ServerError](err); ok {
		return slices.Contains(temporaryCodes, server.Code) && !tooManyPartitions(server)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, compress.ErrChecksum)
}

// tooManyPartitions tells apart the use of TOO_MANY_PARTS that is about the rows, and so never passes.
func tooManyPartitions(e *proto.ServerError) bool {
	return e.Code == proto.CodeTooManyParts && strings.Contains(e.Message, "Too many partitions")
}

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
