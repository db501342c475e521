package chnative

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chnative/chnative/internal/deepcopy"
	"github.com/chnative/chnative/internal/delivery"
	"github.com/chnative/chnative/native"
)

// IngesterConfig tunes an [Ingester]. The zero value is good.
type IngesterConfig struct {
	// A batch is sent when it has MaxRows rows (100,000), takes MaxBytes bytes
	// (16 MiB), or is MaxDelay old (1 s). Batches that have to wait share an
	// INSERT, which is no larger than MaxBytes if you set that.
	MaxRows, MaxBytes int
	MaxDelay          time.Duration
	// MaxQueued is how many batches may wait or be on their way (12, or as many
	// as fit 192 MiB, but at least 2). When another is full too, Add blocks.
	MaxQueued int
	// MaxInFlight is how many INSERTs the server may be storing at once (1).
	// With more, batches are stored in any order, and the Querier must be safe
	// for concurrent use.
	MaxInFlight int
	// RetryFor is how long a batch is retried, from its first failure, before it
	// is handed back (1 min).
	RetryFor time.Duration
	// AtLeastOnce also repeats an insert of unknown outcome where some table may
	// not drop the repeat, and so may store rows twice.
	AtLeastOnce bool
	// OnUndelivered, if set, gets each *[UndeliveredError] in place of Add, Flush
	// and Close. [Ingester.OnUndelivered] does the same with typed rows.
	OnUndelivered func(error)
}

const (
	defaultBatchRows  = 100_000
	defaultBatchBytes = 16 << 20
	defaultMaxQueued  = 12
)

func (c IngesterConfig) withDefaults() IngesterConfig {
	c.MaxRows = cmp.Or(c.MaxRows, defaultBatchRows)
	c.MaxBytes = cmp.Or(c.MaxBytes, defaultBatchBytes)
	c.MaxDelay = cmp.Or(c.MaxDelay, time.Second)
	c.RetryFor = cmp.Or(c.RetryFor, time.Minute)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 1)
	fitting := min(defaultMaxQueued, defaultMaxQueued*defaultBatchBytes/c.MaxBytes)
	c.MaxQueued = cmp.Or(c.MaxQueued, max(fitting, c.MaxInFlight, 2))
	return c
}

// An UndeliveredError hands back the rows that an [Ingester] has given up on,
// as they were given. If it matches [ErrOutcomeUnknown], some of them may have
// been stored, but none twice.
type UndeliveredError[T any] struct {
	Rows []T
	Err  error
}

func (e *UndeliveredError[T]) Error() string {
	return fmt.Sprintf("%d rows were not delivered: %v", len(e.Rows), e.Err)
}

// Unwrap returns the cause.
func (e *UndeliveredError[T]) Unwrap() error { return e.Err }

// IngesterStats count what an [Ingester] has done.
type IngesterStats struct {
	// Each accepted row is stored, undelivered, or still queued or on its way.
	Accepted, Stored, Undelivered, Queued int64
	// Refused counts the rows that could not be converted, and those submitted with them.
	Refused int64
	// Batches counts those that were stored, as one if they shared an INSERT.
	// Retries counts the extra attempts.
	Batches, Retries int64
	// NoRepeatReason names the table or the missing grant for which an insert of
	// unknown outcome is handed back, and not repeated. It is the latest such
	// reason, and empty if there has been none. Each is also logged, once.
	NoRepeatReason string
}

// An Ingester gathers rows from many goroutines into batches, and inserts those
// in order, in the background. Stored means in the final table, behind any
// Distributed table or queue of asynchronous inserts.
//
// It retries temporary failures. If an insert's outcome is unknown, it repeats
// it only if every table that the rows reach will drop the repeat. Rows that it
// gives up on come back in an [UndeliveredError]: from their [Receipt], or else
// from the next Add, Flush or Close.
type Ingester[T any] struct {
	config IngesterConfig
	// maxShare is how many batches may share an INSERT, and bytesCapped keeps that within MaxBytes.
	maxShare    int
	bytesCapped bool
	sender      *delivery.Sender
	// background is the context of the inserts, which abort ends.
	background context.Context
	abort      context.CancelCauseFunc
	// notifying keeps the calls of onUndelivered apart.
	notifying sync.Mutex

	mu sync.Mutex
	// changed is closed and replaced when a waiting call may be able to go on.
	changed chan struct{}
	closed  bool
	stats   IngesterStats
	timer   *time.Timer

	encoder *ingestEncoder[T]
	recheck recheckBudget

	// open takes the rows, unless it is full. The queue has the sealed batches,
	// of which the first running ones have been started.
	open    *queuedBatch[T]
	full    bool
	queue   []*queuedBatch[T]
	running int
	chunks  sync.Pool

	onUndelivered func(*UndeliveredError[T])
	// undelivered has the added rows that wait to be handed back.
	undelivered *UndeliveredError[T]
	lastFailure error
	// Rows are numbered as they are accepted. None from failedBefore on has been
	// given up on, and Flush has answered for those before flushed.
	failedBefore, flushed int64
}

// NewIngester starts an ingester, which must be closed. The table, T and the
// options are as for [Insert], but callbacks run on the ingester's goroutines.
// Cancelling ctx later does not stop it.
func NewIngester[T any](ctx context.Context, q Querier, table string, config IngesterConfig, options ...Option) (*Ingester[T], error) {
	if min(config.MaxRows, config.MaxBytes, config.MaxQueued, config.MaxInFlight) < 0 || min(config.MaxDelay, config.RetryFor) < 0 {
		return nil, errors.New("a limit of the ingester is negative")
	}
	if _, single := q.(*Conn); single && config.MaxInFlight > 1 {
		return nil, errors.New("a Conn runs one insert at a time: use a Client for a MaxInFlight above 1")
	}
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return nil, err
	}
	if err := d.options.CheckReusable(); err != nil {
		return nil, err
	}
	d.keepOptions()

	in := &Ingester[T]{bytesCapped: config.MaxBytes > 0, changed: make(chan struct{})}
	config = config.withDefaults()
	in.config = config
	// The queue is divided among the INSERTs being stored, the next, and the one being filled.
	in.maxShare = 1 + (config.MaxQueued-1)/(min(config.MaxInFlight, config.MaxQueued)+2)
	if notify := config.OnUndelivered; notify != nil {
		in.onUndelivered = func(err *UndeliveredError[T]) { notify(err) }
	}
	in.sender = delivery.NewSender(ingestTable{d}, delivery.Config{
		RetryFor:    config.RetryFor,
		AtLeastOnce: config.AtLeastOnce,
		MaxInFlight: config.MaxInFlight,
		OnChange:    in.tableChanged,
	})
	described, err := in.sender.Start(ctx)
	if err != nil {
		return nil, err
	}
	if in.encoder, err = newIngestEncoder[T](described, nil); err != nil {
		return nil, err
	}
	in.openBatch()
	in.timer = time.AfterFunc(config.MaxDelay, in.expire)
	in.timer.Stop()
	in.background, in.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	return in, nil
}

// OnUndelivered makes f get the added rows that are given up on, in place of
// Add, Flush and Close. Call it before the first Add. f runs on a goroutine of
// the ingester's, one call at a time, and must not wait for the ingester.
func (in *Ingester[T]) OnUndelivered(f func(rows []T, err error)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.onUndelivered = nil
	if f != nil {
		in.onUndelivered = func(e *UndeliveredError[T]) { f(e.Rows, e.Err) }
	}
}

// Add checks and copies a row. It blocks while the queue is full.
//
// If it returns an error, the row was not accepted, and the ingester goes on. An
// [UndeliveredError] lists earlier rows, and then this one.
func (in *Ingester[T]) Add(ctx context.Context, row T) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for !in.closed {
		switch {
		case in.undelivered != nil:
			return in.handBackWith(row)
		case in.full:
			if err := in.await(ctx); err != nil {
				return err
			}
		default:
			err := in.encoder.add(&row)
			if err == nil {
				in.keep(&row)
				in.accepted(1)
			}
			if err == nil || in.refuses(ctx, 1) {
				return err
			}
		}
	}
	return ErrClosed
}

// Submit is [Ingester.Add] for rows that stay together, in one batch. If it
// returns an error, none of them was accepted. If they are given up on later,
// they come back from the receipt, and from nowhere else.
func (in *Ingester[T]) Submit(ctx context.Context, rows ...T) (*Receipt, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for !in.closed {
		switch {
		case len(rows) == 0:
			return new(Receipt), nil
		case in.full:
			if err := in.await(ctx); err != nil {
				return nil, err
			}
		default:
			err := in.encoder.addAll(len(rows), func(i int) *T { return &rows[i] })
			if err == nil {
				return in.keepSubmitted(rows), nil
			}
			if in.refuses(ctx, len(rows)) {
				return nil, err
			}
		}
	}
	return nil, ErrClosed
}

// A Receipt tells what has become of the rows of one [Ingester.Submit].
type Receipt struct {
	// settled is nil if there were no rows.
	settled <-chan struct{}
	err     error
}

// Wait returns nil once the rows are stored, or an *[UndeliveredError] with
// those that were given up on. If ctx ends first, delivery goes on, and Wait
// may be called again. It does not hurry the batch, as [Ingester.Flush] does.
func (r *Receipt) Wait(ctx context.Context) error {
	if r.settled == nil {
		return nil
	}
	select {
	case <-r.settled:
	case <-ctx.Done():
	}
	select {
	case <-r.settled:
		return r.err
	default:
		return ctx.Err()
	}
}

// Flush returns once every row accepted so far has been stored or given up on.
// It returns an error if any accepted since the last Flush was given up on,
// even if another call has handed it back. If ctx ends first, delivery goes on.
func (in *Ingester[T]) Flush(ctx context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	from, to := in.flushed, in.stats.Accepted
	if in.open.rows.Len() > 0 {
		in.open.due = true
		in.advance()
	}
	for in.settledBefore() < to {
		if err := in.await(ctx); err != nil {
			return err
		}
	}
	in.flushed = max(in.flushed, to)
	return in.report(from)
}

// Close stops accepting rows, and flushes. If ctx ends first, what is left is
// handed back. Nil means that every accepted row is stored.
func (in *Ingester[T]) Close(ctx context.Context) error {
	stop := context.AfterFunc(ctx, func() { in.abort(ctx.Err()) })
	defer stop()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.seal()
	in.advance()
	in.signal()
	for len(in.queue) > 0 {
		_ = in.await(context.Background()) // which never ends; an aborted batch soon does
	}
	in.abort(nil)
	return in.report(0)
}

// Stats returns the counts so far.
func (in *Ingester[T]) Stats() IngesterStats {
	in.mu.Lock()
	defer in.mu.Unlock()
	stats := in.stats
	stats.Queued = stats.Accepted - stats.Stored - stats.Undelivered
	stats.Retries = in.sender.Retries()
	stats.NoRepeatReason = in.sender.Reason()
	return stats
}

// report hands rows back or, if they went elsewhere, still says that some from this number on were given up on.
func (in *Ingester[T]) report(from int64) error {
	switch {
	case in.undelivered != nil:
		return in.handBack()
	case in.failedBefore > from:
		return fmt.Errorf("%d rows were not delivered so far, and have been handed back already: %w", in.stats.Undelivered, in.lastFailure)
	}
	return nil
}

// handBackWith adds a row that was not accepted to those that are handed back.
func (in *Ingester[T]) handBackWith(row T) error {
	deepcopy.New[T](new(native.Block)).Detach(&row)
	in.undelivered.Rows = append(in.undelivered.Rows, row)
	return in.handBack()
}

func (in *Ingester[T]) handBack() error {
	err := in.undelivered
	in.undelivered = nil
	return err
}
