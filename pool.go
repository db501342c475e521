package chnative

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/transport"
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
	p := c.pool
	stat := p.conns.Stat()
	return PoolStats{
		MaxOpen:  int(stat.MaxResources()),
		InUse:    int(min(p.users.Load(), p.size)),
		Idle:     int(stat.IdleResources()),
		Waiting:  int(max(p.users.Load()-p.size, 0)),
		Acquired: stat.AcquireCount(),
		Waited:   p.waited.Load(),
		TimedOut: p.timedOut.Load(),
		WaitTime: time.Duration(p.waitTime.Load()),
	}
}

// A pool lends connections. Puddle does the lending and the queueing; this adds
// the timeouts, and counts the waits.
type pool struct {
	dialer *transport.Dialer
	config transport.Config
	conns  *puddle.Pool[*transport.Conn]
	size   int64

	// users counts the calls that have a connection or wait for one.
	users                      atomic.Int64
	waited, timedOut, waitTime atomic.Int64

	open   context.Context // ends when closing begins
	stop   context.CancelFunc
	closed chan struct{} // closed once every connection is
}

func newPool(dialer *transport.Dialer) (*pool, error) {
	p := &pool{dialer: dialer, config: dialer.Config(), closed: make(chan struct{})}
	p.size = min(int64(p.config.MaxOpenConns), math.MaxInt32)
	var err error
	// A connection dials on first use, with the context of that use.
	p.conns, err = puddle.NewPool(&puddle.Config[*transport.Conn]{
		Constructor: func(context.Context) (*transport.Conn, error) { return dialer.NewConn(), nil },
		Destructor:  (*transport.Conn).Close,
		MaxSize:     int32(p.size),
	})
	if err != nil {
		return nil, err
	}
	p.open, p.stop = context.WithCancel(context.Background())
	go p.maintain()
	return p, nil
}

// A lease is the use of a connection. If that is not from a pool, pool is nil.
type lease struct {
	*transport.Conn
	pool     *pool
	resource *puddle.Resource[*transport.Conn]
}

func (p *pool) lease(ctx context.Context) (lease, error) {
	span := p.dialer.Trace(ctx, Event{Op: conn.OpAcquire})
	resource, err := p.acquire(ctx)
	span.End(err)
	if err != nil {
		return lease{}, err
	}
	c := resource.Value()
	c.Reassign()
	c.SetPooled(true)
	return lease{c, p, resource}, nil
}

func (p *pool) acquire(ctx context.Context) (*puddle.Resource[*transport.Conn], error) {
	if p.open.Err() != nil {
		return nil, ErrClosed
	}
	full := p.users.Add(1) > p.size
	// The timer below is a tenth of a small query's work. Without an idle
	// connection, TryAcquire would make one that nobody has asked for.
	if !full && p.conns.Stat().IdleResources() > 0 {
		if resource, err := p.conns.TryAcquire(ctx); err == nil {
			return resource, nil
		}
	}
	limited, cancel := context.WithTimeout(ctx, p.config.AcquireTimeout)
	defer cancel()
	if full {
		p.waited.Add(1)
		start := time.Now()
		defer func() { p.waitTime.Add(int64(time.Since(start))) }()
		defer context.AfterFunc(p.open, cancel)()
	}
	resource, err := p.conns.Acquire(limited)
	if err == nil {
		return resource, nil
	}
	p.users.Add(-1)
	switch {
	case p.open.Err() != nil:
		return nil, ErrClosed
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		p.timedOut.Add(1)
		return nil, ErrPoolTimeout
	}
	return nil, err
}

func (l lease) release() {
	p := l.pool
	if p == nil {
		return
	}
	waiters := p.users.Add(-1) >= p.size
	if l.Idle() && !l.SessionChanged() && (waiters || !p.hasEnoughIdle()) {
		l.resource.Release()
	} else {
		l.resource.Destroy()
	}
}

func (p *pool) hasEnoughIdle() bool {
	limit := p.config.MaxIdleConns
	return limit < p.config.MaxOpenConns && int(p.conns.Stat().IdleResources()) >= limit
}

// maintain closes the connections that have been idle too long, and at the end all of them.
func (p *pool) maintain() {
	maxIdle := min(p.config.ConnMaxIdleTime, p.config.ConnMaxLifetime)
	ticker := time.NewTicker(max(maxIdle/4, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-p.open.Done():
			p.conns.Close()
			p.dialer.Close()
			close(p.closed)
			return
		case <-ticker.C:
		}
		for _, resource := range p.conns.AcquireAllIdle() {
			if resource.IdleDuration() > maxIdle {
				resource.Destroy()
			} else {
				resource.ReleaseUnused()
			}
		}
	}
}

// close waits for the connections in use. If ctx ends first, it closes them under their users.
func (p *pool) close(ctx context.Context) error {
	p.stop()
	select {
	case <-p.closed:
		return nil
	case <-ctx.Done():
	}
	inUse := p.users.Load() > 0
	p.dialer.Close()
	if !inUse {
		return nil
	}
	return ctx.Err()
}
