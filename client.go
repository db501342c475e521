package chnative

import (
	"context"
	"iter"
	"math"
	"sync"
	"sync/atomic"

	"github.com/jackc/puddle/v2"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/native"
)

// A Client is a pool of connections. It is safe for concurrent use.
type Client struct {
	dialer *conn.Dialer
	config Config
	pool   *puddle.Pool[*conn.Conn]
	// turns has an element for each connection in use. Waiting here rather
	// than in the pool needs a timer only when there is a wait.
	turns chan struct{}

	acquired, waiting, waited, timedOut, waitTime atomic.Int64

	closing   chan struct{}
	closeOnce sync.Once
	reaper    sync.WaitGroup
}

// Open parses a DSN as [ParseDSN] does, and connects once to check it.
func Open(ctx context.Context, dsn string) (*Client, error) {
	config, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return OpenConfig(ctx, config)
}

// OpenConfig is [Open] for a Config, which it copies.
func OpenConfig(ctx context.Context, config *Config) (*Client, error) {
	dialer, err := conn.NewDialer(config)
	if err != nil {
		return nil, err
	}
	c := &Client{dialer: dialer, config: dialer.Config(), closing: make(chan struct{})}
	c.turns = make(chan struct{}, c.config.MaxOpenConns)
	// A connection dials on first use, with the context of that use.
	c.pool, err = puddle.NewPool(&puddle.Config[*conn.Conn]{
		Constructor: func(context.Context) (*conn.Conn, error) { return dialer.NewConn(), nil },
		Destructor:  (*conn.Conn).Close,
		MaxSize:     int32(min(c.config.MaxOpenConns, math.MaxInt32)),
	})
	if err != nil {
		return nil, err
	}
	c.reaper.Go(c.reap)
	first, err := c.Acquire(ctx)
	if err != nil {
		c.Close()
		return nil, err
	}
	first.Release()
	return c, nil
}

// Close waits for the statements in progress and for acquired connections, and
// then closes everything. Later calls fail with [ErrClosed].
func (c *Client) Close() {
	c.closeOnce.Do(func() { close(c.closing) })
	c.reaper.Wait()
	c.pool.Close()
}

// Ping checks that a server answers.
func (c *Client) Ping(ctx context.Context) error { return ping(ctx, c) }

// Exec runs a statement to its end, and discards any result. For SET, USE and
// temporary tables, which would affect other users of the pool, see [Client.Acquire].
func (c *Client) Exec(ctx context.Context, sql string, args ...any) error {
	return exec(ctx, c, sql, args)
}

// Blocks runs a query when it is ranged over, which it can be once. The first
// block has no rows, and gives the columns. A block is valid until the next.
// Leaving the loop early cancels the query.
func (c *Client) Blocks(ctx context.Context, sql string, args ...any) iter.Seq2[*native.Block, error] {
	return blocks(ctx, c, sql, args)
}

// InsertBlocks stores blocks in [database.]table. The first gives the columns;
// the table's others get their DEFAULT. A type that differs from the table's is
// refused unless it loses nothing. An error from blocks aborts the insert.
func (c *Client) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...Option) error {
	return insertBlocks(ctx, c, table, blocks, options)
}
