package chnative

import (
	"context"
	"iter"

	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Client is a pool of connections. It is safe for concurrent use.
type Client struct{ pool *pool }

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
	dialer, err := transport.NewDialer((*transport.Config)(config))
	if err != nil {
		return nil, err
	}
	pool, err := newPool(dialer)
	if err != nil {
		return nil, err
	}
	c := &Client{pool}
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
	_ = c.Shutdown(context.Background()) // which fails only with its context
}

// Shutdown is [Client.Close] with a deadline. If ctx ends while connections are
// still in use, it closes them and returns ctx's error. Their statements fail
// with [ErrClosed], and a write among them with [ErrOutcomeUnknown] too.
func (c *Client) Shutdown(ctx context.Context) error { return c.pool.close(ctx) }

func (c *Client) lease(ctx context.Context) (lease, error) { return c.pool.lease(ctx) }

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
