// Package statement is what the typed API and database/sql both do with SQL and
// its arguments: they bind them, or send them as blocks.
package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
)

// Split separates options from values, and adds the options that ctx carries.
// It does not change args, and may return it as the values.
func Split(ctx context.Context, args []any) (values []any, options transport.Options, err error) {
	options, err = transport.OptionsFrom(ctx)
	if !slices.ContainsFunc(args, isOption) {
		return args, options, err
	}
	applied := options
	for _, arg := range args {
		if option, ok := arg.(transport.Option); ok {
			option.Apply(&applied)
		} else {
			values = append(values, arg)
		}
	}
	return values, applied, err
}

func isOption(arg any) bool {
	_, ok := arg.(transport.Option)
	return ok
}

// Options is Split for a call that takes only options.
func Options(ctx context.Context, list []transport.Option) (transport.Options, error) {
	options, err := transport.OptionsFrom(ctx)
	for _, option := range list {
		option.Apply(&options)
	}
	options.Settings = maps.Clone(options.Settings) // a batch outlives the call
	return options, err
}

// A Statement is SQL that has been looked at once, for any number of runs. It
// is not for concurrent use.
type Statement struct {
	SQL    string
	Effect sqltext.Effect

	insert       sqltext.Insert
	tuples       [][]sqltext.Span
	settings     sqltext.Span
	takesBlocks  bool
	placeholders []sqltext.Placeholder
	scanned      bool
	outline      *sqltext.Outline
}

// Parse looks at sql. It never fails: the server judges the syntax.
func Parse(sql string) Statement {
	s := Statement{SQL: sql, Effect: sqltext.EffectOf(sql)}
	if s.Effect != sqltext.Inserts {
		return s
	}
	var ok bool
	if s.insert, ok = sqltext.ParseInsert(sql); !ok {
		s.insert.Source = sqltext.Select
	}
	s.takesBlocks = s.insert.Source == sqltext.Client
	if s.insert.Source == sqltext.Values && len(s.scan()) > 0 {
		if tuples, settings, ok := s.insert.Tuples(sql); ok && len(tuples) > 0 {
			s.tuples, s.settings = tuples, settings
			s.takesBlocks = !slices.ContainsFunc(tuples, func(row []sqltext.Span) bool {
				return len(row) == 0 || slices.ContainsFunc(row, func(cell sqltext.Span) bool { return s.placeholderAt(cell) < 0 })
			})
		}
	}
	return s
}

func (s *Statement) scan() []sqltext.Placeholder {
	if !s.scanned {
		s.placeholders, s.scanned = sqltext.Placeholders(s.SQL), true
	}
	return s.placeholders
}

// firstFrom returns the index of the first placeholder at or after an offset.
func (s *Statement) firstFrom(pos int) int {
	i, _ := slices.BinarySearchFunc(s.placeholders, pos, func(p sqltext.Placeholder, pos int) int { return p.Pos - pos })
	return i
}

// placeholderAt returns the index of the placeholder that is the whole of cell, or -1.
func (s *Statement) placeholderAt(cell sqltext.Span) int {
	if i := s.firstFrom(cell.Pos); i < len(s.placeholders) && s.placeholders[i].Span == cell {
		return i
	}
	return -1
}

// HasRows reports whether s is an INSERT whose rows are in its text or its arguments.
func (s *Statement) HasRows() bool {
	return s.Effect == sqltext.Inserts && s.insert.Source != sqltext.Select
}

// Query starts s. The result is nil if s took blocks, and is over.
func (s *Statement) Query(ctx context.Context, c *transport.Conn, values []any, options transport.Options) (result *transport.Result, written int64, err error) {
	if s.takesBlocks {
		written, err = s.insertNow(ctx, c, values, options)
		return nil, written, err
	}
	sql, err := s.bindAll(ctx, c, values, &options)
	if err != nil {
		return nil, 0, err
	}
	result, err = c.Query(ctx, sql, options)
	return result, 0, err
}

// Exec runs s to its end, and returns the number of rows that it wrote.
func (s *Statement) Exec(ctx context.Context, c *transport.Conn, values []any, options transport.Options) (int64, error) {
	result, written, err := s.Query(ctx, c, values, options)
	if result == nil {
		return written, err
	}
	return drain(result)
}

func drain(result *transport.Result) (written int64, err error) {
	defer result.Close() //nolint:errcheck // it only acts if a callback panics
	for {
		if block, err := result.Next(); block == nil {
			return int64(result.Summary().WrittenRows), err
		}
	}
}

// bindAll returns the SQL to send, and adds its parameters to options.
func (s *Statement) bindAll(ctx context.Context, c *transport.Conn, values []any, options *transport.Options) (string, error) {
	if s.insert.Source == sqltext.Values && s.insert.HasSequel(s.SQL) {
		return "", errors.New("a second statement follows the VALUES: run one at a time")
	}
	if len(values) == 0 {
		return s.SQL, nil
	}
	if _, ok := values[0].(Rows); ok {
		return "", errRowsMisplaced
	}
	if s.insert.Source == sqltext.Inline && len(s.scan()) == 0 {
		return "", fmt.Errorf("the data after FORMAT cannot hold placeholders, but there are %d arguments", len(values))
	}
	b, err := s.newBinder(c, values, options)
	if err != nil {
		return "", err
	}
	if err := b.connect(ctx); err != nil {
		return "", err
	}
	if s.tuples != nil {
		return b.bindTuples(ctx)
	}
	return b.bind(sqltext.Span{End: len(s.SQL)})
}

var errRowsMisplaced = errors.New("typed rows must be the only value, of an INSERT that has nothing after VALUES")
