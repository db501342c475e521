// Package delivery gets an ingester's batches into their table. It is the only
// code that repeats a write.
//
// A batch is one block, so that it arrives whole or not at all. What is known
// not to be stored is sent again freely. What may be stored is repeated only if
// package dedup finds, on the very connection, that every table will drop it.
package delivery

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/dedup"
	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Table is where batches go, behind whatever Querier the user gave.
type Table interface {
	// Describe asks the server for the columns.
	Describe(ctx context.Context) (*insert.Description, error)
	// Insert sends one block.
	Insert(ctx context.Context, block *native.Block, expect *insert.Expect, options ...transport.Option) error
	// Query runs a SELECT of one Array(String) column on c, with the INSERT's settings.
	Query(ctx context.Context, c *transport.Conn, sql string) ([][]string, error)
	// Shards splits an error of Insert by shard. It returns nil for one that is about all the rows.
	Shards(err error) []Failure
}

// A Failure is why some rows were not acknowledged.
type Failure struct {
	// Rows are positions, in ascending order.
	Rows []int
	// Hosts are the addresses that may have stored the rows.
	Hosts []string
	// Lacking are replicas that each need their own copy, and surely have none.
	Lacking []string
	Err     error
}

// Encoded is some rows as a block.
type Encoded struct {
	Block *native.Block
	// Description is what they were encoded for.
	Description *insert.Description
	// OneTrip says that the block need not wait for the table's header.
	OneTrip bool
}

// A Batch is rows to deliver.
type Batch struct {
	Encoded
	// Groups has, in ascending order, the first row of each run that is stored or
	// refused together, unless Loose says that its rows came one by one.
	Groups []int
	Loose  func(row int) bool
	// Encode encodes some of the rows again, and leaves out those that it
	// returns failures for. It is nil if the rows may have changed.
	Encode func(d *insert.Description, rows []int) (Encoded, []Failure)

	looseCuts atomic.Int64
}

// Config is how a [Sender] works.
type Config struct {
	RetryFor    time.Duration
	AtLeastOnce bool
	// MaxInFlight is how many batches the caller delivers at once, in any order.
	MaxInFlight int
	// OnChange gets the table's description when that has changed.
	OnChange func(*insert.Description)
}

// A Sender delivers batches to one table. It is safe for concurrent use.
type Sender struct {
	table     Table
	config    Config
	inspector dedup.Inspector

	// Calls to table take the token in serial, until concurrent is closed.
	serial          chan struct{}
	concurrent      chan struct{}
	allowConcurrent func()
	// noOneTrip is set if a profile forbids the setting that one round trip needs.
	noOneTrip atomic.Bool
	// exclusive is set if a batch that is held back could lock out the one that it waits for.
	exclusive atomic.Bool

	attempts, retries atomic.Int64
	// logger is that of the latest connection.
	logger atomic.Pointer[slog.Logger]

	mu     sync.Mutex
	reason string
	logged map[string]bool
}

// NewSender returns a sender for table.
func NewSender(table Table, config Config) *Sender {
	s := &Sender{table: table, config: config, logged: map[string]bool{}}
	s.serial = make(chan struct{}, 1)
	s.concurrent = make(chan struct{})
	s.allowConcurrent = sync.OnceFunc(func() { close(s.concurrent) })
	if config.MaxInFlight > 1 {
		s.allowConcurrent()
	}
	return s
}

// MayOverlap reports whether a batch may start while the one before awaits its reply.
func (s *Sender) MayOverlap() bool { return closed(s.concurrent) && !s.exclusive.Load() }

// call runs f, which uses the table, as soon as that is safe.
func (s *Sender) call(ctx context.Context, f func() error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case <-s.concurrent:
	case s.serial <- struct{}{}:
		defer func() { <-s.serial }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return f()
}

// Describe asks the server for the table's columns.
func (s *Sender) Describe(ctx context.Context) (d *insert.Description, err error) {
	err = s.call(ctx, func() error {
		d, err = s.table.Describe(ctx)
		return err
	})
	return d, err
}

// Start is Describe, tried again while the server says that it is busy.
func (s *Sender) Start(ctx context.Context) (*insert.Description, error) {
	pauses := backoff{retryFor: s.config.RetryFor}
	for {
		d, err := s.Describe(ctx)
		if !answered(err) || !conn.Temporary(err) || !pauses.wait(ctx) {
			return d, withCause(ctx, err)
		}
	}
}

// Retries counts the attempts that followed a temporary failure.
func (s *Sender) Retries() int64 { return s.retries.Load() }

// Reason returns the latest reason against repeating an insert, if there has been one.
func (s *Sender) Reason() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reason
}

// maxLogged bounds the different reasons that are logged.
const maxLogged = 100

// explain records a reason against repeating an insert, and logs it the first time.
func (s *Sender) explain(ctx context.Context, reason string) {
	logger := s.logger.Load()
	s.mu.Lock()
	s.reason = reason
	first := logger != nil && !s.logged[reason] && len(s.logged) < maxLogged
	if first {
		s.logged[reason] = true
	}
	s.mu.Unlock()
	if first {
		logger.WarnContext(ctx, "clickhouse ingester hands back the rows that it cannot be sure of", "reason", reason)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
