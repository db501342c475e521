package chnative

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/statement"
)

// IngesterConfig tunes an [Ingester]. The zero value is good.
type IngesterConfig struct {
	// A batch is sent when it has MaxRows rows (100,000), takes MaxBytes bytes
	// (16 MiB), or is MaxDelay old (1 s).
	MaxRows, MaxBytes int
	MaxDelay          time.Duration
	// MaxQueued is how many batches may wait or be on their way (2). When
	// another is full too, Add blocks.
	MaxQueued int
	// RetryFor is how long a batch is retried before it is handed back (1 min).
	RetryFor time.Duration
	// AtLeastOnce also repeats an insert of unknown outcome on a table that does
	// not deduplicate, and so may store rows twice.
	AtLeastOnce bool
	// OnUndelivered, if set, gets each *[UndeliveredError] in place of Add, Flush
	// and Close. It runs on the ingester's goroutine, and must not wait for them.
	OnUndelivered func(error)
}

// An UndeliveredError hands back the rows that an [Ingester] has given up on.
// If it matches [ErrOutcomeUnknown], some of them may have been stored.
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
	// Each accepted row is stored, undelivered, or still on its way.
	Accepted, Stored, Undelivered int64
	// Refused counts the rows that could not be converted.
	Refused int64
	// Batches counts those that were stored, and Retries the extra attempts.
	Batches, Retries int64
}

// An Ingester gathers rows from many goroutines into batches, and inserts those
// in order, in the background.
//
// It retries temporary failures. If an insert's outcome is unknown, it repeats
// it only if the table deduplicates, with the same blocks and token. Rows that
// it gives up on come back in an [UndeliveredError] from the next Add, Flush or Close.
type Ingester[T any] struct {
	config  IngesterConfig
	courier courier
	abort   context.CancelCauseFunc
	done    chan struct{}

	mu sync.Mutex
	// changed is closed and replaced whenever queue or closed changes.
	changed chan struct{}
	open    *statement.Batch[T]
	rows    []T   // those in open, as they were given
	spare   [][]T // emptied, for rows
	timer   *time.Timer
	// overdue and full are the reasons to seal open.
	overdue, full bool
	queue         []parcel[T] // the first is on its way
	// sealed and settled count the batches that have entered and left the queue.
	sealed, settled int64
	undelivered     *UndeliveredError[T]
	lastFailure     error
	closed          bool
	stats           IngesterStats
}

type parcel[T any] struct {
	statement.Encoded
	rows []T
}

// NewIngester starts an ingester, which must be closed. The table, T and the
// options are as for [Insert], but callbacks run on the ingester's goroutine.
// Cancelling ctx later does not stop it.
func NewIngester[T any](ctx context.Context, q Querier, table string, config IngesterConfig, options ...Option) (*Ingester[T], error) {
	if min(config.MaxRows, config.MaxBytes, config.MaxQueued) < 0 || min(config.MaxDelay, config.RetryFor) < 0 {
		return nil, errors.New("a limit of the ingester is negative")
	}
	config.MaxRows, config.MaxBytes = cmp.Or(config.MaxRows, 100_000), cmp.Or(config.MaxBytes, 16<<20)
	config.MaxDelay, config.RetryFor = cmp.Or(config.MaxDelay, time.Second), cmp.Or(config.RetryFor, time.Minute)
	config.MaxQueued = cmp.Or(config.MaxQueued, 2)
	in := &Ingester[T]{config: config, done: make(chan struct{}), changed: make(chan struct{})}
	var err error
	if in.courier, err = newCourier(ctx, q, table, config, options); err != nil {
		return nil, err
	}
	if in.open, err = newRows[T](ctx, &in.courier.courierTable); err != nil {
		return nil, err
	}
	in.timer = time.AfterFunc(config.MaxDelay, in.expire)
	ctx, in.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	go in.run(ctx)
	return in, nil
}

// Add checks and copies a row. It blocks while the queue is full.
//
// If it returns an error, the row was not accepted, and the ingester goes on. An
// [UndeliveredError] lists earlier rows, and then this one.
func (in *Ingester[T]) Add(ctx context.Context, row T) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.full && !in.closed && in.undelivered == nil {
		if err := in.await(ctx); err != nil {
			return err
		}
	}
	switch {
	case in.closed:
		return ErrClosed
	case in.undelivered != nil:
		in.undelivered.Rows = append(in.undelivered.Rows, row)
		return in.handBack()
	}
	if err := in.open.Add(&row); err != nil {
		in.stats.Refused++
		return err
	}
	in.stats.Accepted++
	if len(in.rows) == cap(in.rows) {
		in.rows = slices.Grow(in.rows, max(min(len(in.rows), in.config.MaxRows-len(in.rows)), 1))
	}
	if in.rows = append(in.rows, row); len(in.rows) == 1 {
		in.overdue = false
		in.timer.Reset(in.config.MaxDelay)
	}
	in.full = len(in.rows) >= in.config.MaxRows || in.open.Size() >= in.config.MaxBytes
	in.sealIfDue()
	return nil
}

// Flush returns once every row accepted so far has been stored or given up on.
// If ctx ends first, delivery goes on.
func (in *Ingester[T]) Flush(ctx context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	undelivered := in.stats.Undelivered
	last := in.sealed
	if len(in.rows) > 0 {
		last, in.overdue = last+1, true
		in.sealIfDue()
	}
	for in.settled < last {
		if err := in.await(ctx); err != nil {
			return err
		}
	}
	return in.report(undelivered)
}

// Close stops accepting rows, and flushes. If ctx ends first, what is left is
// handed back. Nil means that the server has acknowledged every accepted row.
func (in *Ingester[T]) Close(ctx context.Context) error {
	in.mu.Lock()
	in.closed = true
	in.timer.Stop()
	in.seal()
	in.mu.Unlock()

	stop := context.AfterFunc(ctx, func() { in.abort(ctx.Err()) })
	<-in.done
	stop()
	in.abort(nil)

	in.mu.Lock()
	defer in.mu.Unlock()
	return in.report(0)
}

// Stats returns the counts so far.
func (in *Ingester[T]) Stats() IngesterStats {
	in.mu.Lock()
	defer in.mu.Unlock()
	stats := in.stats
	stats.Retries = in.courier.retries.Load()
	return stats
}

// The methods from here to run are called with mu held.

// report hands rows back or, if someone else got them, still says that more than before were lost.
func (in *Ingester[T]) report(before int64) error {
	switch {
	case in.undelivered != nil:
		return in.handBack()
	case in.stats.Undelivered > before:
		return fmt.Errorf("%d rows were not delivered, and have been handed back already: %w", in.stats.Undelivered-before, in.lastFailure)
	}
	return nil
}

func (in *Ingester[T]) handBack() error {
	err := in.undelivered
	in.undelivered = nil
	return err
}

func (in *Ingester[T]) await(ctx context.Context) error {
	changed := in.changed
	in.mu.Unlock()
	defer in.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in *Ingester[T]) signal() {
	close(in.changed)
	in.changed = make(chan struct{})
}

func (in *Ingester[T]) sealIfDue() {
	if (in.overdue || in.full) && len(in.queue) < in.config.MaxQueued {
		in.seal()
	}
}

func (in *Ingester[T]) seal() {
	if len(in.rows) > 0 {
		in.queue = append(in.queue, parcel[T]{in.open.Take(), in.rows})
		if in.rows = nil; len(in.spare) > 0 {
			in.rows, in.spare = in.spare[0], in.spare[1:]
		}
		in.sealed++
	}
	in.overdue, in.full = false, false
	in.signal()
}

func (in *Ingester[T]) expire() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.overdue = true
	in.sealIfDue()
}

// run delivers the queue until it is empty and closed.
func (in *Ingester[T]) run(ctx context.Context) {
	defer close(in.done)
	for p, ok := in.next(); ok; p, ok = in.next() {
		err := in.courier.deliver(ctx, p.Encoded)
		if err != nil {
			statement.Restore(p.Encoded, p.rows)
			if in.config.OnUndelivered != nil {
				in.config.OnUndelivered(&UndeliveredError[T]{p.rows, err})
			}
			in.followSchema(ctx, err)
		} else {
			clear(p.rows)
		}
		p.Discard()
		in.settle(p.rows, err)
	}
}

func (in *Ingester[T]) next() (parcel[T], bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) == 0 {
		if in.closed {
			return parcel[T]{}, false
		}
		_ = in.await(context.Background()) // which never ends
	}
	return in.queue[0], true
}

func (in *Ingester[T]) settle(rows []T, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.queue[0], in.queue = parcel[T]{}, in.queue[1:]
	in.settled++
	if err == nil {
		in.stats.Stored += int64(len(rows))
		in.stats.Batches++
		in.spare = append(in.spare, rows[:0])
	} else {
		in.stats.Undelivered += int64(len(rows))
		in.lastFailure = err
	}
	if earlier := in.undelivered; err != nil && earlier != nil {
		earlier.Rows, earlier.Err = append(earlier.Rows, rows...), errors.Join(earlier.Err, err)
	} else if err != nil && in.config.OnUndelivered == nil {
		in.undelivered = &UndeliveredError[T]{rows, err}
	}
	in.sealIfDue()
	in.signal()
}

// followSchema encodes later rows for the table as it is now, in case a changed column caused failure.
func (in *Ingester[T]) followSchema(ctx context.Context, failure error) {
	if conn.Temporary(failure) {
		return
	}
	fresh, err := newRows[T](ctx, &in.courier.courierTable)
	if err != nil {
		return // the next batch will report it
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.seal()
	in.open = fresh
}
