package chnative

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/chnative/chnative/internal/deepcopy"
	"github.com/chnative/chnative/internal/delivery"
	"github.com/chnative/chnative/native"
)

// This file has an Ingester's queue. Its methods are called with mu held,
// except for those that lock it themselves.

// A queuedBatch is the rows of one INSERT.
type queuedBatch[T any] struct {
	// rows are copies of what was given. first is the number of the first of them.
	rows        deepcopy.List[T]
	first       int64
	submissions []submission
	// shared says that some row could not be copied in full, and so cannot be encoded again.
	shared bool
	// restored says that the rows have got back what only the block held.
	restored bool
	// share is how many batches it counts as. It goes on growing while it has to wait.
	share int
	// maxRows and maxBytes are what its share allows.
	maxRows, maxBytes int
	// due says that it is to be sent however small, and large that it has reached MaxRows or MaxBytes.
	due, large bool
	// settled is closed when each row is stored or given up on.
	settled chan struct{}

	// These are set when it is sealed, and turn when it is started.
	encoder *ingestEncoder[T]
	block   *native.Block
	encoded delivery.Encoded
	turn    *delivery.Turn
}

// A submission is the rows start to end of a batch.
type submission struct {
	start, end int
	receipt    *Receipt
}

// keep copies a row that has been encoded into the open batch.
func (in *Ingester[T]) keep(row *T) {
	kept := in.open.rows.Extend()
	*kept = *row
	if !in.encoder.copier.Detach(kept) {
		in.open.shared = true
	}
}

// keepSubmitted accepts rows that have been encoded.
func (in *Ingester[T]) keepSubmitted(rows []T) *Receipt {
	b := in.open
	receipt := &Receipt{settled: b.settled}
	b.submissions = append(b.submissions, submission{b.rows.Len(), b.rows.Len() + len(rows), receipt})
	for i := range rows {
		in.keep(&rows[i])
	}
	in.accepted(len(rows))
	return receipt
}

// accepted counts the last n rows of the open batch, and sends that if it is full.
func (in *Ingester[T]) accepted(n int) {
	in.stats.Accepted += int64(n)
	rows := in.open.rows.Len()
	if rows == n {
		in.timer.Reset(in.config.MaxDelay)
	}
	if rows >= in.open.maxRows || in.encoder.Size() >= in.open.maxBytes {
		in.open.large = true
		in.advance()
	}
}

// refuses reports whether the encoder's error for n rows stands. If not, the
// table has changed, and they are to be tried again.
func (in *Ingester[T]) refuses(ctx context.Context, n int) bool {
	if in.recheckTable(ctx) {
		return false
	}
	in.stats.Refused += int64(n)
	return true
}

// advance starts the batches that can start, and seals or widens the open one.
func (in *Ingester[T]) advance() {
	for in.running < len(in.queue) && in.mayStart(in.queue[in.running]) {
		in.start()
	}
	b := in.open
	room := in.config.MaxQueued
	for _, queued := range in.queue {
		room -= queued.share
	}
	wasFull := in.full
	in.full = false
	if b.rows.Len() > 0 && (b.due || b.large) && b.share <= room && in.running == len(in.queue) && in.mayStart(b) {
		in.seal()
		in.start()
	}
	for b == in.open && b.rows.Len() > 0 && !in.full && (b.rows.Len() >= b.maxRows || in.encoder.Size() >= b.maxBytes) {
		switch {
		case b.share > room:
			in.full = true
		case b.share < in.maxShare && !(in.bytesCapped && in.encoder.Size() >= in.config.MaxBytes):
			in.widen(b)
		default:
			in.seal()
		}
	}
	if wasFull && !in.full {
		in.signal()
	}
}

// widen lets b count as one more batch.
func (in *Ingester[T]) widen(b *queuedBatch[T]) {
	b.share++
	b.maxRows += min(in.config.MaxRows, math.MaxInt-b.maxRows)
	if !in.bytesCapped || b.share == 1 {
		b.maxBytes += in.config.MaxBytes
	}
}

// mayStart reports whether b, which is next, may start now.
func (in *Ingester[T]) mayStart(b *queuedBatch[T]) bool {
	if in.running < in.config.MaxInFlight {
		return true
	}
	// A small batch has little transfer to overlap, and is better left to grow.
	return in.running == 1 && b.large && in.queue[0].turn.Awaiting() && in.sender.MayOverlap()
}

// seal moves the open batch to the queue, unless it is empty.
func (in *Ingester[T]) seal() {
	b := in.open
	if b.rows.Len() == 0 {
		return
	}
	in.timer.Stop()
	b.encoder = in.encoder
	b.encoded, b.block = in.encoder.take()
	in.queue = append(in.queue, b)
	in.encoder.copier.Release()
	in.openBatch()
}

func (in *Ingester[T]) openBatch() {
	in.open = &queuedBatch[T]{first: in.stats.Accepted, settled: make(chan struct{})}
	in.open.rows.Pool = &in.chunks
	in.widen(in.open)
}

// start delivers the first batch that is waiting.
func (in *Ingester[T]) start() {
	var previous *delivery.Turn
	if in.config.MaxInFlight == 1 && in.running > 0 {
		previous = in.queue[in.running-1].turn
	}
	b := in.queue[in.running]
	b.turn = delivery.NewTurn(previous, in.wake)
	in.running++
	go in.deliver(b)
}

func (in *Ingester[T]) wake() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.advance()
}

func (in *Ingester[T]) expire() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.open.due = in.open.rows.Len() > 0
	in.advance()
}

// deliver runs without mu, and ends b's time in the queue.
func (in *Ingester[T]) deliver(b *queuedBatch[T]) {
	batch := &delivery.Batch{Encoded: b.encoded, Groups: b.groups()}
	batch.Loose = func(row int) bool { return b.receiptOf(row) == nil }
	if !b.shared {
		batch.Encode = in.encodeAgain(b)
	}
	failures := in.sender.Deliver(in.background, batch, b.turn)
	if len(failures) > 0 {
		b.restore()
	}
	b.encoder.Recycle(b.block)
	added := in.notify(b.sortOut(failures))
	rows := b.rows.Len()
	b.rows.Clear()

	in.mu.Lock()
	defer in.mu.Unlock()
	in.count(b.first, rows, failures)
	for _, lost := range added {
		in.undelivered = joinUndelivered(in.undelivered, lost)
	}
	in.queue = slices.DeleteFunc(in.queue, func(other *queuedBatch[T]) bool { return other == b })
	in.running--
	close(b.settled)
	b.turn.End()
	in.advance()
	in.signal()
}

// notify runs without mu. It gives rows to the user's function, or else returns them.
func (in *Ingester[T]) notify(added []*UndeliveredError[T]) []*UndeliveredError[T] {
	in.mu.Lock()
	f := in.onUndelivered
	in.mu.Unlock()
	if f == nil || len(added) == 0 {
		return added
	}
	in.notifying.Lock()
	defer in.notifying.Unlock()
	for _, lost := range added {
		f(lost)
	}
	return nil
}

func (in *Ingester[T]) count(first int64, rows int, failures []delivery.Failure) {
	stored := rows
	for _, f := range failures {
		stored -= len(f.Rows)
		in.failedBefore = max(in.failedBefore, first+int64(f.Rows[len(f.Rows)-1])+1)
		in.lastFailure = f.Err
	}
	in.stats.Stored += int64(stored)
	in.stats.Undelivered += int64(rows - stored)
	if stored > 0 {
		in.stats.Batches++
	}
}

// settledBefore returns the number of the first row that may still be on its way.
func (in *Ingester[T]) settledBefore() int64 {
	if len(in.queue) > 0 {
		return in.queue[0].first
	}
	return in.open.first
}

// await releases mu until something has changed.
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

// restore completes the rows of a sealed batch. Until then they may share memory with the caller.
func (b *queuedBatch[T]) restore() {
	if !b.restored {
		b.encoder.copier.Restore(&b.rows, b.block)
		b.restored = true
	}
}

// groups returns where each submission starts, and each run of added rows.
func (b *queuedBatch[T]) groups() []int {
	starts := []int{0}
	for _, s := range b.submissions {
		starts = append(starts, s.start, s.end)
	}
	return slices.Compact(starts)
}

// receiptOf returns the receipt of a row, or nil if it was added.
func (b *queuedBatch[T]) receiptOf(row int) *Receipt {
	i, _ := slices.BinarySearchFunc(b.submissions, row+1, func(s submission, end int) int { return s.end - end })
	if i < len(b.submissions) && b.submissions[i].start <= row {
		return b.submissions[i].receipt
	}
	return nil
}

// sortOut gives the receipts their errors, and returns those of the added rows.
func (b *queuedBatch[T]) sortOut(failures []delivery.Failure) (added []*UndeliveredError[T]) {
	submitted := map[*Receipt]*UndeliveredError[T]{}
	for _, f := range failures {
		rowsOf := map[*Receipt][]T{}
		for _, row := range f.Rows {
			receipt := b.receiptOf(row)
			rowsOf[receipt] = append(rowsOf[receipt], *b.rows.At(row))
		}
		for receipt, rows := range rowsOf {
			lost := &UndeliveredError[T]{rows, f.Err}
			if receipt == nil {
				added = append(added, lost)
				continue
			}
			submitted[receipt] = joinUndelivered(submitted[receipt], lost)
			receipt.err = submitted[receipt]
		}
	}
	return added
}

// joinUndelivered adds later to earlier, which may be nil.
func joinUndelivered[T any](earlier, later *UndeliveredError[T]) *UndeliveredError[T] {
	if earlier == nil {
		return later
	}
	earlier.Rows = append(earlier.Rows, later.Rows...)
	earlier.Err = errors.Join(earlier.Err, later.Err)
	return earlier
}
