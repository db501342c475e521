package statement

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/native"
)

// Encoded is rows that have been checked and copied, and the INSERT that takes them.
type Encoded struct {
	SQL    string
	Blocks []*native.Block
	spares *convert.Spares
}

// Discard lets later inserts use the blocks' memory.
func (e Encoded) Discard() { e.spares.Put(e.Blocks...) }

// Send runs the INSERT. It can be repeated, and then sends the same blocks.
func (e Encoded) Send(ctx context.Context, c *conn.Conn, options conn.Options) (int64, error) {
	in, err := c.Insert(ctx, e.SQL, options)
	if err != nil {
		return 0, err
	}
	return run(in, func() error {
		// The table may have changed since the rows were encoded.
		for _, block := range e.Blocks {
			if err := writeChecked(in, block); err != nil {
				return err
			}
		}
		return nil
	})
}

// A Batch collects rows of type T without a connection.
type Batch[T any] struct {
	table   Table
	target  convert.Target
	encoder *convert.Encoder[T]
	sealed  Encoded
	// The rows and the bytes in sealed.
	rows, size int
	// named says that T is native.Row, whose first value is yet to choose the columns.
	named bool
}

// NewBatch asks the server for the columns that T sets.
func NewBatch[T any](ctx context.Context, c *conn.Conn, table Table, options conn.Options) (*Batch[T], error) {
	in, sql, err := begin[T](ctx, c, table, nil, quiet(options))
	if err != nil {
		return nil, err
	}
	b := &Batch[T]{table: table, target: targetOf(in), sealed: Encoded{SQL: sql}}
	b.target.Chosen, b.named = table.listed, reflect.TypeFor[T]() == reflect.TypeFor[native.Row]() && !table.listed
	if err := in.Commit(); err != nil {
		return nil, err
	}
	b.encoder, err = convert.NewEncoder[T](b.target)
	return b, err
}

// Add adds a row, whole or not at all.
func (b *Batch[T]) Add(row *T) error {
	if b.named {
		return b.addFirst(*row)
	}
	if err := b.encoder.Add(row); err != nil {
		return err
	}
	if b.encoder.Full() {
		b.seal()
	}
	return nil
}

// addFirst narrows the batch to the columns of its first good row.
func (b *Batch[T]) addFirst(row T) (err error) {
	columns, narrowed := any(row).(native.Row).Columns, *b
	if columns != nil {
		narrowed.target.Header = &native.Block{TimeZone: b.target.Header.TimeZone}
		for _, name := range columns {
			column := b.target.Header.Column(name)
			if column == nil || narrowed.target.Header.Column(name) != nil {
				return fmt.Errorf("column %q is repeated, or not one of %q", name, namesOf(b.target.Header))
			}
			narrowed.target.Header.Fields = append(narrowed.target.Header.Fields, native.Field{Name: name, Column: column})
		}
	}
	narrowed.named, narrowed.sealed.SQL = false, b.table.sql(columns)
	if narrowed.encoder, err = convert.NewEncoder[T](narrowed.target); err != nil {
		return err
	}
	if err = narrowed.Add(&row); err == nil {
		*b = narrowed
	}
	return err
}

func (b *Batch[T]) seal() {
	b.rows, b.size = b.Rows(), b.Size()
	b.sealed.Blocks = append(b.sealed.Blocks, b.encoder.Take())
}

// Rows returns the number of rows.
func (b *Batch[T]) Rows() int { return b.rows + b.encoder.Rows() }

// Size returns about how many bytes the rows take.
func (b *Batch[T]) Size() int { return b.size + b.encoder.Size() }

// Encoded returns the rows so far. It is valid until the next Add.
func (b *Batch[T]) Encoded() Encoded {
	return Encoded{b.sealed.SQL, append(slices.Clip(b.sealed.Blocks), b.encoder.Block()), b.encoder.Spares}
}

// Take returns the rows for good, and leaves the batch empty.
func (b *Batch[T]) Take() Encoded {
	b.seal()
	taken := Encoded{b.sealed.SQL, b.sealed.Blocks, b.encoder.Spares}
	b.sealed.Blocks, b.rows, b.size = nil, 0, 0
	return taken
}

// Restore undoes changes to what rows point to, made since they were encoded as e.
func Restore[T any](e Encoded, rows []T) {
	for _, block := range e.Blocks {
		convert.Restore(block, rows[:block.Rows()])
		rows = rows[block.Rows():]
	}
}
