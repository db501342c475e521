package delivery

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A Turn is a batch's place in the order of inserts.
//
// A batch may start while the one before awaits its acknowledgement. It sends
// all but the last bytes of its block, which no server can act on, and the rest
// when that acknowledgement comes. So the transfer overlaps the wait, and yet
// the batch is surely not stored if it has to give way.
type Turn struct {
	// These are the previous turn's, or nil.
	previousEnded, previousFailed <-chan struct{}

	ended, failed chan struct{}
	fail          func()
	sent          atomic.Bool
	onSent        func()
}

// NewTurn returns the turn after previous, which may be nil. onSent is called
// when [Turn.Awaiting] has become true.
func NewTurn(previous *Turn, onSent func()) *Turn {
	t := &Turn{ended: make(chan struct{}), failed: make(chan struct{}), onSent: onSent}
	t.fail = sync.OnceFunc(func() { close(t.failed) })
	if previous != nil {
		t.previousEnded = previous.ended
		t.previousFailed = previous.failed
	}
	return t
}

// Awaiting reports whether the batch has been sent and has not failed, so that
// the next may start. Through a Querier that cannot hold a block back, it never is.
func (t *Turn) Awaiting() bool { return t.sent.Load() && !closed(t.failed) }

// End lets the next batch be stored.
func (t *Turn) End() { close(t.ended) }

// Ended is closed by End.
func (t *Turn) Ended() <-chan struct{} { return t.ended }

var errGaveWay = errors.New("the insert gave way to an earlier one")

// maxHold bounds the wait, in case the previous batch needs the connection that this one has.
const maxHold = 10 * time.Second

// hold waits for the previous batch, unless that is going to take a while.
func (t *Turn) hold(ctx context.Context) error {
	if !t.come() {
		select {
		case <-t.previousEnded:
		case <-t.previousFailed:
			return errGaveWay
		case <-time.After(maxHold):
			return errGaveWay
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !t.sent.Swap(true) {
		t.onSent()
	}
	return nil
}

func (t *Turn) come() bool { return t.previousEnded == nil || closed(t.previousEnded) }

// wait returns once the previous batch has ended, which a cancelled one soon does.
func (t *Turn) wait() {
	if t.previousEnded != nil {
		<-t.previousEnded
	}
}
