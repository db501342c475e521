package chnative

import (
	"errors"
	"fmt"
	"os"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

type (
	// A ServerError is an exception from the server. It matches its code, as in
	// errors.Is(err, proto.CodeUnknownTable).
	ServerError = proto.ServerError
	// A ConversionError reports a value that cannot pass exactly between a column and Go.
	ConversionError = native.ConversionError
)

var (
	// ErrOutcomeUnknown matches the error of a write that failed after it had
	// gone out: none, some or all of it may have been stored.
	ErrOutcomeUnknown = transport.ErrOutcomeUnknown

	// ErrPoolTimeout says that all connections stayed in use for [Config].AcquireTimeout.
	ErrPoolTimeout = fmt.Errorf("no connection of the pool came free (max_open_conns, acquire_timeout): %w", os.ErrDeadlineExceeded)

	// ErrClosed says that a client, connection or ingester was used after it was closed.
	ErrClosed = transport.ErrClosed
)

// SafeToRetry reports whether the call that returned err is worth repeating and
// cannot then take effect twice: the cause may pass by itself, as a network
// fault or an overloaded server does, and nothing can have been stored.
func SafeToRetry(err error) bool {
	return conn.Temporary(err) && !errors.Is(err, ErrOutcomeUnknown)
}

// QueryID returns the id of the statement that failed with err, as the server's
// logs have it. It is empty if no statement was sent.
func QueryID(err error) string { return transport.QueryID(err) }
