package statement

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"slices"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/rowcodec"
)

// Rows is an argument that is all the rows of an INSERT.
type Rows interface {
	insert(ctx context.Context, to insert.Destination) (int64, error)
	// batch checks and copies the rows, for send to store later.
	batch(ctx context.Context, to insert.Destination) (send func(context.Context) error, rows int, err error)
}

// A Slice is typed [Rows].
type Slice[T any] []T

func (s Slice[T]) insert(ctx context.Context, to insert.Destination) (int64, error) {
	return insert.Slice(ctx, to, []T(s))
}

func (s Slice[T]) batch(ctx context.Context, to insert.Destination) (send func(context.Context) error, rows int, err error) {
	batch, err := insert.NewBatch[T](ctx, to)
	if err != nil {
		return nil, 0, err
	}
	return batch.Send, len(s), batch.AddAll(s)
}

// takeRows is for an INSERT that has nothing after VALUES or its FORMAT.
func (b *binder) takeRows(args []any) (err error) {
	clauses, rows := b.splitRows(args)
	b.form = asBlocks
	b.rows = rows
	switch {
	case len(rows) > 1 && slices.ContainsFunc(rows, isA[Rows]):
		return errRowsMisplaced
	case len(rows) == 1 && b.isFile(rows[0]):
		if err := b.takeFile(rows[0]); err != nil {
			return err
		}
	case slices.ContainsFunc(rows, isA[io.Reader]):
		return errors.New("a reader must be the only value, of an INSERT that ends with FORMAT and the format's name")
	}
	b.args, err = b.resolve(clauses)
	return err
}

// typedRows returns the argument that is all the rows, if there is one.
func (b *binder) typedRows() Rows {
	if len(b.rows) != 1 {
		return nil
	}
	rows, _ := b.rows[0].(Rows)
	return rows
}

// valueRows returns the rows that the arguments make.
func (b *binder) valueRows() ([]rowcodec.Row, error) {
	if len(b.rows) > 0 {
		row, err := rowOf(b.rows)
		return []rowcodec.Row{row}, err
	}
	if b.values == nil {
		return nil, nil
	}
	rows := make([]rowcodec.Row, len(b.values.tuples))
	values := make([]any, 0, len(b.args))
	for r, tuple := range b.values.tuples {
		for _, c := range tuple {
			value, err := b.value(c.term.Placeholder)
			if err != nil {
				return nil, b.blame(c.term.Placeholder, err)
			}
			values = append(values, value)
		}
		rows[r].Values = values[len(values)-len(tuple):]
	}
	return rows, nil
}

// rowOf makes a row of arguments, which go by their names if they have them.
func rowOf(args []any) (rowcodec.Row, error) {
	if !slices.ContainsFunc(args, isA[sql.NamedArg]) {
		return rowcodec.Row{Values: args}, nil
	}
	var row rowcodec.Row
	for _, arg := range args {
		named, ok := arg.(sql.NamedArg)
		if !ok {
			return row, errors.New("the arguments of a row must name each column once, or none")
		}
		row.Columns = append(row.Columns, named.Name)
		row.Values = append(row.Values, named.Value)
	}
	return row, nil
}

func (b *binder) insertBlocks() (int64, error) {
	head, err := b.head()
	if err != nil {
		return 0, err
	}
	rows := b.typedRows()
	if rows == nil {
		values, err := b.valueRows()
		if err != nil {
			return 0, err
		}
		rows = Slice[rowcodec.Row](values)
	}
	return rows.insert(b.ctx, insert.On(b.conn, head, *b.options))
}
