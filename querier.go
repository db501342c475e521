package chnative

import (
	"cmp"
	"context"
	"iter"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Querier is what the generic functions, batches and ingesters run on: a
// [*Client], a [*Conn], a cluster, or a wrapper or fake of your own. They use
// nothing else of it, so a wrapper that overrides Blocks and InsertBlocks sees
// every read and every insert.
//
// A wrapper must pass the arguments and options on, those that it did not
// expect too: they are how an insert saves round trips, and how an [Ingester]
// learns that it may retry.
type Querier interface {
	// Blocks is [Client.Blocks].
	Blocks(ctx context.Context, sql string, args ...any) iter.Seq2[*native.Block, error]
	// InsertBlocks is [Client.InsertBlocks].
	InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...Option) error
	// Exec is [Client.Exec].
	Exec(ctx context.Context, sql string, args ...any) error
	// Describe is [Client.Describe].
	Describe(ctx context.Context, table string, options ...Option) (*Table, error)
}

// isOwn reports whether nothing of the user's stands between q and a connection.
func isOwn(q Querier) bool {
	switch q.(type) {
	case *Client, *Conn:
		return true
	}
	return false
}

// A Table is what [Client.Describe] says of a table.
type Table struct {
	Columns []Column
	// TimeZone is the session's zone, which is that of each DateTime column
	// whose type names none. Empty means UTC.
	TimeZone string
	// EscapedDots says that the session has json_type_escape_dots_in_keys on.
	EscapedDots bool
}

// A Column is one of a table's columns.
type Column struct {
	Name string
	Type *native.Type
	// DefaultKind is DEFAULT, MATERIALIZED, ALIAS, EPHEMERAL or empty, and
	// Default is the SQL expression that goes with it.
	DefaultKind, Default string
	// Comment is the column's COMMENT.
	Comment string
}

// Describe returns the columns of [database.]table, in order. Any grant on the
// table will do, and a grant on some columns shows those.
func (c *Client) Describe(ctx context.Context, table string, options ...Option) (*Table, error) {
	return describe(ctx, c, table, options)
}

// Describe is [Client.Describe] on this connection.
func (c *Conn) Describe(ctx context.Context, table string, options ...Option) (*Table, error) {
	return describe(ctx, c, table, options)
}

func describe(ctx context.Context, q leaser, table string, list []Option) (*Table, error) {
	name, err := sqltext.ParseTable(table)
	if err != nil {
		return nil, err
	}
	options, err := statement.Options(ctx, list)
	if err != nil {
		return nil, err
	}
	l, err := q.lease(ctx)
	if err != nil {
		return nil, err
	}
	defer l.release()
	wish := cmp.Or(transport.Value[*recall](&options), new(recall))
	described, remembered, err := insert.Recall(ctx, l.Conn, name.String(), "", options, wish.maxAge)
	if err != nil {
		return nil, err
	}
	wish.used = remembered
	wish.layout = described.Layout
	out := &Table{
		Columns:     make([]Column, len(described.Columns)),
		TimeZone:    described.TimeZone,
		EscapedDots: described.EscapedDots,
	}
	for i, column := range described.Columns {
		out.Columns[i] = Column(column)
	}
	return out, nil
}

func insertBlocks(ctx context.Context, q leaser, table string, blocks iter.Seq2[*native.Block, error], list []Option) error {
	target, err := insert.ParseTable(table)
	if err != nil {
		return err
	}
	options, err := statement.Options(ctx, list)
	if err != nil {
		return err
	}
	borrow := func() (*transport.Conn, func(), error) {
		l, err := q.lease(ctx)
		if err != nil {
			return nil, nil, err
		}
		return l.Conn, l.release, nil
	}
	return insert.Send(ctx, borrow, target, blocks, options)
}
