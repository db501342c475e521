package delivery

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/dedup"
	"github.com/chnative/chnative/proto"
)

const (
	minPause = 20 * time.Millisecond
	maxPause = 2 * time.Second
)

// A backoff spaces out attempts. Its time starts at the first failure, however long that took.
type backoff struct {
	retryFor time.Duration
	deadline time.Time
	pause    time.Duration
}

// wait pauses, and returns false if there is to be no further attempt.
func (b *backoff) wait(ctx context.Context) bool {
	if b.deadline.IsZero() {
		b.deadline = time.Now().Add(b.retryFor)
	} else if time.Now().After(b.deadline) {
		return false
	}
	b.pause = min(max(2*b.pause, minPause), maxPause)
	select {
	case <-time.After(b.pause/2 + rand.N(b.pause/2)):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// mayPass reports whether another attempt may do better.
func mayPass(err error) bool { return conn.Temporary(err) || dedup.BrokenStream(err) }

// answered reports whether err is the server's own.
func answered(err error) bool {
	_, ok := errors.AsType[*proto.ServerError](err)
	return ok
}

// withCause makes err, unless it is nil, also match what ended ctx.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}
