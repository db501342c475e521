package chnative

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A leaser lends a connection: it is a [*Client] or a [*Conn].
type leaser interface {
	lease(context.Context) (lease, error)
}

// A Conn is one connection, and so one session: SET, USE and temporary tables
// hold for its later statements. It runs one statement at a time.
type Conn struct {
	held     lease
	released atomic.Bool
}

// Acquire takes a connection out of the pool, until [Conn.Release].
func (c *Client) Acquire(ctx context.Context) (*Conn, error) {
	l, err := c.lease(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.Connect(ctx); err != nil {
		l.release()
		return nil, err
	}
	l.SetPooled(false)
	return &Conn{held: l}, nil
}

// NewConn is how package sqldriver gives the typed API to its connections, which
// stay its own to close. Programs call sqldriver.Conn or [Client.Acquire].
func NewConn(c *transport.Conn) *Conn { return &Conn{held: lease{Conn: c}} }

// Release gives the connection back to its pool, or closes it if its session
// has changed. Later calls fail with [ErrClosed].
func (c *Conn) Release() {
	if !c.released.Swap(true) {
		c.held.release()
	}
}

func (c *Conn) lease(context.Context) (lease, error) {
	if c.released.Load() {
		return lease{}, ErrClosed
	}
	return lease{Conn: c.held.Conn}, nil
}

// Ping checks that the server answers.
func (c *Conn) Ping(ctx context.Context) error { return ping(ctx, c) }

// Exec is [Client.Exec] on this connection.
func (c *Conn) Exec(ctx context.Context, sql string, args ...any) error {
	return exec(ctx, c, sql, args)
}

// Blocks is [Client.Blocks] on this connection.
func (c *Conn) Blocks(ctx context.Context, sql string, args ...any) iter.Seq2[*native.Block, error] {
	return blocks(ctx, c, sql, args)
}

// InsertBlocks is [Client.InsertBlocks] on this connection.
func (c *Conn) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...Option) error {
	return insertBlocks(ctx, c, table, blocks, options)
}
