package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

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

// temporaryCodes are the server errors that may pass by themselves. Those
// without a name are NO_FREE_CONNECTION, NO_ZOOKEEPER, ABORTED,
// ALL_CONNECTION_TRIES_FAILED, TOO_FEW_LIVE_REPLICAS,
// UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE, CANNOT_SCHEDULE_TASK and SERVER_OVERLOADED.
var temporaryCodes = []proto.Code{
	proto.CodeTooManyQueries, proto.CodeSocketTimeout, proto.CodeNetworkError, proto.CodeMemoryLimitExceeded,
	proto.CodeTableIsReadOnly, proto.CodeTooManyParts, proto.CodeUnknownInsertStatus, proto.CodeKeeperException,
	203, 225, 236, 279, 285, 286, 439, 745,
}

// refusalCodes are the errors of a statement that the server never started. Those
// without a name are NUMBER_OF_COLUMNS_DOESNT_MATCH, NUMBER_OF_ARGUMENTS_DOESNT_MATCH
// and BAD_QUERY_PARAMETER.
var refusalCodes = []proto.Code{
	proto.CodeNoSuchColumn, proto.CodeUnknownFunction, proto.CodeUnknownIdentifier, proto.CodeUnknownTable,
	proto.CodeSyntaxError, proto.CodeUnknownDatabase, proto.CodeUnknownSetting, proto.CodeReadOnly,
	proto.CodeTooManyQueries, proto.CodeQueryIDInUse, proto.CodeUnknownParameter, proto.CodeAccessDenied,
	20, 42, 457,
}

// garbledCodes are the errors of a server that may have failed to read a block.
// It then goes on skipping data, and answers pings, but not queries. They are
// ATTEMPT_TO_READ_AFTER_EOF, CANNOT_READ_ALL_DATA, TOO_LARGE_SIZE_COMPRESSED,
// CHECKSUM_DOESNT_MATCH, LOGICAL_ERROR, UNKNOWN_TYPE, UNKNOWN_COMPRESSION_METHOD,
// UNKNOWN_PACKET_FROM_CLIENT, UNEXPECTED_PACKET_FROM_CLIENT, INCORRECT_DATA,
// TOO_LARGE_ARRAY_SIZE, TOO_LARGE_STRING_SIZE, CORRUPTED_DATA,
// UNKNOWN_BLOCK_INFO_FIELD, CANNOT_DECOMPRESS and UNKNOWN_CODEC.
var garbledCodes = []proto.Code{32, 33, 39, 40, 49, 50, 89, 99, 101, 117, 128, 131, 246, 261, 271, 432}

// Temporary reports whether the cause of err may pass by itself: a network
// fault, a timeout, or a server that is overloaded or restarting.
func Temporary(err error) bool {
	if server, ok := errors.AsType[*proto.ServerError](err); ok {
		return slices.Contains(temporaryCodes, server.Code)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, compress.ErrChecksum)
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
