package chnative

import (
	"context"
	dbsql "database/sql"
	"iter"

	"github.com/chnative/chnative/native"
)

// Query runs a query when it is ranged over, which it can be once, and yields
// its rows, which are the caller's to keep. An error ends the sequence. Leaving
// the loop early cancels the query.
//
// Every column needs a field in T; fields without a column stay zero.
func Query[T any](ctx context.Context, q Querier, sql string, args ...any) iter.Seq2[T, error] {
	return decode[T](ctx, q.Blocks(ctx, sql, args...))
}

// QueryAll returns all the rows of a query, or none and an error.
func QueryAll[T any](ctx context.Context, q Querier, sql string, args ...any) ([]T, error) {
	var all collector[T]
	if err := eachBlock(ctx, q.(leaser), sql, args, func(b *native.Block) error { return all.add(b, b.Rows()) }); err != nil {
		return nil, err
	}
	return all.rows, nil
}

// QueryOne returns the first row of a query, or [database/sql.ErrNoRows].
func QueryOne[T any](ctx context.Context, q Querier, sql string, args ...any) (row T, err error) {
	var first collector[T]
	err = eachBlock(ctx, q.(leaser), sql, args, func(b *native.Block) error {
		if err := first.add(b, min(b.Rows(), 1)); err != nil || len(first.rows) == 0 {
			return err
		}
		return errEnough
	})
	switch {
	case err != nil:
		return row, err
	case len(first.rows) == 0:
		return row, dbsql.ErrNoRows
	}
	return first.rows[0], nil
}
