// Package proto has the values of ClickHouse's native protocol that programs
// meet: the server's errors and their codes, and its progress reports.
package proto

import "time"

// Progress is the work that a query has done.
type Progress struct {
	ReadRows, ReadBytes uint64
	// TotalRows and TotalBytes are the server's estimate of all that it must read.
	TotalRows, TotalBytes     uint64
	WrittenRows, WrittenBytes uint64
	Elapsed                   time.Duration
}

// ProfileInfo describes a whole result.
type ProfileInfo struct {
	ResultRows, ResultBlocks, ResultBytes uint64
	// RowsBeforeLimit is at least how many rows there were before LIMIT, if AppliedLimit.
	AppliedLimit    bool
	RowsBeforeLimit uint64
	// RowsBeforeAggregation needs the setting rows_before_aggregation.
	AppliedAggregation    bool
	RowsBeforeAggregation uint64
}

// A TraceContext is the W3C trace context that the server's spans become children of.
type TraceContext struct {
	TraceID [16]byte
	SpanID  [8]byte
	State   string
	Flags   byte
}
