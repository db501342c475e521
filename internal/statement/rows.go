package statement

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// Rows is an argument that is all the rows of an INSERT.
type Rows interface {
	insert(ctx context.Context, c *transport.Conn, table Table, options transport.Options) (int64, error)
	encode(ctx context.Context, c *transport.Conn, table Table, options transport.Options) (Encoded, int64, error)
}

// A Slice is typed [Rows].
type Slice[T any] []T

func (s Slice[T]) insert(ctx context.Context, c *transport.Conn, table Table, options transport.Options) (int64, error) {
	return InsertSlice(ctx, c, table, s, options)
}

func (s Slice[T]) encode(ctx context.Context, c *transport.Conn, table Table, options transport.Options) (Encoded, int64, error) {
	batch, err := NewBatch[T](ctx, c, table, options)
	for i := 0; i < len(s) && err == nil; i++ {
		err = batch.Add(&s[i])
	}
	if err != nil {
		return Encoded{}, 0, err
	}
	return batch.Encoded(), int64(len(s)), nil
}

// A call is one run of an INSERT that takes blocks.
type call struct {
	binder
	table Table
	typed Rows
	// row is the arguments, if the statement has no VALUES to place them in.
	row []any
}

func (s *Statement) newCall(ctx context.Context, c *transport.Conn, args []any, options *transport.Options) (k call, err error) {
	if i := slices.IndexFunc(args, func(arg any) bool { _, ok := arg.(Rows); return ok }); i >= 0 {
		if s.tuples != nil || len(args) > 1 && len(s.scan()) == 0 {
			return k, errRowsMisplaced
		}
		k.typed, args = args[i].(Rows), slices.Delete(slices.Clone(args), i, i+1)
	} else if s.tuples == nil && len(s.scan()) == 0 {
		k.row, args = args, nil
	} else if s.tuples == nil {
		// Named arguments belong to the clauses, and the others are the row.
		k.row = slices.DeleteFunc(slices.Clone(args), isNamed)
		args = slices.DeleteFunc(slices.Clone(args), func(arg any) bool { return !isNamed(arg) })
	}
	if k.binder, err = s.newBinder(c, args, options); err != nil {
		return k, err
	}
	if err := k.connect(ctx); err != nil {
		return k, err
	}
	k.table, err = k.head()
	return k, err
}

// takesRow reports whether args, which have no names, are as they stand the one row of s.
func (s *Statement) takesRow(args []any) bool {
	if s.tuples == nil {
		return len(s.scan()) == 0
	}
	// Only a {name:Type} could change a value, and that has a name.
	return len(s.tuples) == 1 && len(s.tuples[0]) == len(s.scan()) && len(args) == len(s.scan()) && s.inOrder(args)
}

func isNamed(arg any) bool {
	_, ok := arg.(sql.NamedArg)
	return ok
}

// addTo adds the call's rows to encoder, all or none, and returns how many.
func (k *call) addTo(encoder *convert.ValueEncoder, scratch *[]any) (int, error) {
	if k.tuples == nil {
		if len(k.row) == 0 {
			return 0, nil
		}
		row, err := byName(k.row, encoder.Block())
		if err != nil {
			return 0, err
		}
		return 1, encoder.Add(row)
	}
	before := encoder.Rows()
	for _, tuple := range k.tuples {
		var err error
		row, first := (*scratch)[:0], k.firstFrom(tuple[0].Pos)
		for i := first; i < first+len(tuple) && err == nil; i++ {
			var value any
			value, err = k.cell(i)
			row = append(row, value)
		}
		if *scratch = row; err == nil {
			err = encoder.Add(row)
		}
		if err != nil {
			encoder.Truncate(before)
			return 0, err
		}
	}
	return len(k.tuples), nil
}

// byName puts named arguments in the order of the columns.
func byName(args []any, header *native.Block) ([]any, error) {
	if !slices.ContainsFunc(args, isNamed) {
		return args, nil
	}
	named := make(map[string]any, len(args))
	for _, arg := range args {
		if arg, ok := arg.(sql.NamedArg); ok {
			named[arg.Name] = arg.Value
		}
	}
	if len(named) != len(args) || len(args) != len(header.Fields) {
		return nil, errors.New("the arguments of a row must name each column once, or none")
	}
	row := make([]any, len(args))
	for i, f := range header.Fields {
		var found bool
		if row[i], found = named[f.Name]; !found {
			return nil, fmt.Errorf("no argument for column %q", f.Name)
		}
	}
	return row, nil
}

func (s *Statement) insertNow(ctx context.Context, c *transport.Conn, args []any, options transport.Options) (int64, error) {
	k, err := s.newCall(ctx, c, args, &options)
	if err != nil {
		return 0, err
	}
	if k.typed != nil {
		return k.typed.insert(ctx, c, k.table, options)
	}
	in, err := c.Insert(ctx, k.table.sql(nil), options)
	if err != nil {
		return 0, err
	}
	return run(in, func() error {
		encoder := convert.NewValueEncoder(targetOf(in))
		defer encoder.Spares.Put(encoder.Block())
		if _, err := k.addTo(encoder, new([]any)); err != nil {
			return err
		}
		return in.Write(encoder.Block())
	})
}
