package conn

import (
	"context"
	"time"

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
	// SQL has ? in place of each literal, unless Config.LogValues is set.
	SQL     string
	QueryID string
	// Parent may be set by Start, to make the server's spans part of a trace.
	Parent *proto.TraceContext

	// Rows counts those that were received or written, and the bytes are those
	// on the wire. These fields and Err are set for End.
	Rows, BytesSent, BytesReceived int64
	// Err has no text that could repeat a value, unless Config.LogValues is
	// set, but errors.Is and errors.As see the whole error.
	Err error
}

// A Tracer observes operations. It is called from many goroutines.
type Tracer interface {
	// Start returns the context that End will get.
	Start(ctx context.Context, e *Event) context.Context
	End(ctx context.Context, e *Event)
}
