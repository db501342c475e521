package conn

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/proto"
)

var (
	// ErrSessionLost says that a connection broke after SET, USE or a temporary
	// table, so that a new one would not behave the same. Nothing was sent.
	ErrSessionLost = errors.New("the connection was lost, and with it the session's settings and temporary tables")

	// ErrBusy says that a connection is still reading a result or writing an insert.
	ErrBusy = errors.New("the connection is busy with another statement: finish or close that first")
)

// temporaryCodes are the server errors that may pass by themselves.
var temporaryCodes = []proto.Code{
	proto.CodeTooManyQueries, proto.CodeSocketTimeout, proto.CodeNetworkError, proto.CodeMemoryLimitExceeded,
	proto.CodeTableIsReadOnly, proto.CodeTooManyParts, proto.CodeUnknownInsertStatus, proto.CodeKeeperException,
	proto.CodeNoZooKeeper, proto.CodeAborted, proto.CodeServerOverloaded, proto.CodeConnectionLimit,
	203, // NO_FREE_CONNECTION
	279, // ALL_CONNECTION_TRIES_FAILED
	285, // TOO_FEW_LIVE_REPLICAS
	286, // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
	439, // CANNOT_SCHEDULE_TASK
}

// Temporary reports whether the cause of err may pass by itself: a network
// fault, a timeout, or a server that is overloaded or restarting. It does not
// say that a write can be repeated; chnative.SafeToRetry does.
func Temporary(err error) bool {
	if server, ok := errors.AsType[*proto.ServerError](err); ok {
		// This use of TOO_MANY_PARTS is about the rows, and so never passes.
		return slices.Contains(temporaryCodes, server.Code) &&
			(server.Code != proto.CodeTooManyParts || !strings.Contains(server.Message, "Too many partitions"))
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, compress.ErrChecksum)
}
