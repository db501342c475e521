package conn

import (
	"time"

	"github.com/chnative/chnative/proto"
)

// A Summary is what a whole statement did.
type Summary struct {
	proto.Progress
	proto.ProfileInfo
}

// A Log is a line of the server's log for a query.
type Log struct {
	Time time.Time
	// Priority runs from 1, fatal, to 8, trace.
	Priority              int
	Host, QueryID, Source string
	ThreadID              uint64
	Text                  string
}

// A ProfileEvent is one of the server's counters for a query.
type ProfileEvent struct {
	Time time.Time
	Host string
	// ThreadID is 0 for the query as a whole.
	ThreadID uint64
	Name     string
	// Value is a level if Gauge is set, and otherwise an increment.
	Value int64
	Gauge bool
}
