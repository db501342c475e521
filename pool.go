package chnative

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/chnative/chnative/conn"
)

// PoolStats are the state and the history of a client's pool.
type PoolStats struct {
	// Waiting counts the calls that wait for a connection now.
	MaxOpen, InUse, Idle, Waiting int
	// Acquired counts all uses. Waited counts those that found the pool full,
	// for WaitTime in all, and TimedOut those that got [ErrPoolTimeout].
	Acquired, Waited, TimedOut int64
	WaitTime                   time.Duration
}

// Stats returns the pool's statistics.
func (c *Client) Stats() PoolStats {
	return PoolStats{
		MaxOpen: cap(c.turns), InUse: len(c.turns), Idle: int(c.pool.Stat().IdleResources()), Waiting: int(c.waiting.Load()),
		Acquired: c.acquired.Load(), Waited: c.waited.Load(), TimedOut: c.timedOut.Load(), WaitTime: time.Duration(c.waitTime.Load()),
	}
}

func (c *Client) lease(ctx context.Context) (_ lease, err error) {
	span := c.dialer.Trace(ctx, Event{Op: conn.OpAcquire})
	defer func() { span.End(err) }()
	select {
	case c.turns <- struct{}{}:
	default:
		if err := c.wait(ctx); err != nil {
			return lease{}, err
		}
	}
	resource, err := c.pool.Acquire(ctx)
	if err != nil {
		if <-c.turns; errors.Is(err, puddle.ErrClosedPool) {
			err = ErrClosed
		}
		return lease{}, err
	}
	c.acquired.Add(1)
	return lease{resource.Value(), c, resource}, nil
}

func (c *Client) wait(ctx context.Context) error {
	c.waited.Add(1)
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	defer func(start time.Time) { c.waitTime.Add(int64(time.Since(start))) }(time.Now())
	select {
	case c.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.closing:
		return ErrClosed
	case <-time.After(c.config.AcquireTimeout):
		c.timedOut.Add(1)
		return ErrPoolTimeout
	}
}

// A lease is the use of a connection. If that is not from a pool, client is nil.
type lease struct {
	*conn.Conn
	client   *Client
	resource *puddle.Resource[*conn.Conn]
}

func (l lease) release() {
	c := l.client
	if c == nil {
		return
	}
	if !l.Idle() || l.SessionChanged() ||
		c.config.MaxIdleConns < c.config.MaxOpenConns && int(c.pool.Stat().IdleResources()) >= c.config.MaxIdleConns {
		l.resource.Destroy()
	} else {
		l.resource.Release()
	}
	<-c.turns
}

// reap closes the connections that have been idle too long.
func (c *Client) reap() {
	ticker := time.NewTicker(max(min(c.config.ConnMaxIdleTime, c.config.ConnMaxLifetime)/4, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-c.closing:
			return
		case <-ticker.C:
		}
		for _, resource := range c.pool.AcquireAllIdle() {
			if resource.IdleDuration() > min(c.config.ConnMaxIdleTime, c.config.ConnMaxLifetime) {
				resource.Destroy()
			} else {
				resource.ReleaseUnused()
			}
		}
	}
}
