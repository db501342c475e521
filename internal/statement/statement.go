// Package statement is what the typed API and database/sql both do with SQL and
// its arguments: they bind them, or send them as blocks or as a file.
package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
)

// A Statement is SQL that has been looked at once, for any number of runs. It
// is not for concurrent use.
type Statement struct {
	SQL    string
	Effect sqltext.Effect

	// refusal is why the statement must not be sent.
	refusal error
	insert  sqltext.Insert

	// The rest is found when first needed, as most statements have no arguments.
	scanned      bool
	placeholders []sqltext.Placeholder
	outline      *sqltext.Outline
	values       *valuesClause
}

// Parse looks at sql. It never fails: the server judges the syntax.
func Parse(sql string) Statement {
	s := Statement{SQL: sql, Effect: sqltext.EffectOf(sql)}
	s.insert.Source = sqltext.Select
	if s.Effect == sqltext.Inserts {
		if insert, ok := sqltext.ParseInsert(sql); ok {
			s.insert = insert
		}
	}
	switch clause := sqltext.FileClause(sql); {
	case clause == "INTO OUTFILE":
		s.refusal = errors.New("only clickhouse-client writes files for INTO OUTFILE: read the rows, and write the file yourself")
	case clause != "":
		s.refusal = errors.New("only clickhouse-client reads files for FROM INFILE: end the INSERT with its FORMAT, and pass the open file as the argument")
	case s.insert.Source == sqltext.Values && s.insert.HasSequel(sql):
		s.refusal = errors.New("a second statement follows the VALUES: run one at a time, as SplitScript gives them")
	}
	return s
}

func (s *Statement) scan() []sqltext.Placeholder {
	if !s.scanned {
		s.placeholders = sqltext.Placeholders(s.SQL)
		s.scanned = true
	}
	return s.placeholders
}

func (s *Statement) outlined() *sqltext.Outline {
	if s.outline == nil {
		s.outline = sqltext.NewOutline(s.SQL, s.scan())
	}
	return s.outline
}

// within returns the range of the placeholders that lie in span.
func (s *Statement) within(span sqltext.Span) (first, end int) {
	byOffset := func(p sqltext.Placeholder, pos int) int { return p.Pos - pos }
	first, _ = slices.BinarySearchFunc(s.scan(), span.Pos, byOffset)
	end, _ = slices.BinarySearchFunc(s.placeholders, span.End, byOffset)
	return first, end
}

// HasRows reports whether s is an INSERT whose rows are in its text or its arguments.
func (s *Statement) HasRows() bool { return s.insert.Source != sqltext.Select }

// Query starts s. The result is nil if s took blocks, and is over.
func (s *Statement) Query(ctx context.Context, c *transport.Conn, args []any, options transport.Options) (result *Result, written int64, err error) {
	if len(args) == 0 && !s.HasRows() && s.refusal == nil {
		result, err = startText(ctx, c, s.SQL, options, "")
		return result, 0, err
	}
	return s.bindAndQuery(ctx, c, args, options)
}

func (s *Statement) bindAndQuery(ctx context.Context, c *transport.Conn, args []any, options transport.Options) (result *Result, written int64, err error) {
	b, err := s.newBinder(ctx, c, args, &options)
	if err != nil {
		return nil, 0, err
	}
	if b.form == asBlocks {
		written, err = b.insertBlocks()
		return nil, written, err
	}
	sql, err := b.text()
	if err != nil {
		return nil, 0, err
	}
	result, err = startText(ctx, c, sql, options, b.advice)
	return result, 0, err
}

// Exec runs s to its end, and returns the number of rows that it wrote.
func (s *Statement) Exec(ctx context.Context, c *transport.Conn, args []any, options transport.Options) (int64, error) {
	result, written, err := s.Query(ctx, c, args, options)
	if result == nil {
		return written, err
	}
	return result.drain()
}

// A form is how a run of a statement travels.
type form uint8

const (
	asText   form = iota // SQL with its placeholders filled
	asTuples             // the same, for VALUES with expressions
	asFile               // the same, followed by a file
	asBlocks
)

// newBinder decides the form of a run, and which of args is for what.
func (s *Statement) newBinder(ctx context.Context, c *transport.Conn, args []any, options *transport.Options) (b binder, err error) {
	b = binder{Statement: s, ctx: ctx, conn: c, options: options}
	switch {
	case s.refusal != nil:
		return b, s.refusal
	case s.insert.Source == sqltext.Client,
		s.insert.Source == sqltext.Inline && len(args) > len(s.scan()) && s.insert.HasOnlyComments(s.SQL):
		return b, b.takeRows(args)
	case slices.ContainsFunc(args, isA[Rows]):
		return b, errRowsMisplaced
	case s.insert.Source == sqltext.Inline && len(args) > 0 && len(s.scan()) == 0:
		return b, fmt.Errorf("the data after FORMAT cannot hold placeholders, but there are %d arguments", len(args))
	case s.insert.Source == sqltext.Values && len(s.scan()) > 0:
		return b, b.takeTuples(args)
	case len(args) > 0:
		b.args, err = s.resolve(args)
	}
	return b, err
}

var errRowsMisplaced = errors.New("typed rows must be the only value, of an INSERT that has nothing after VALUES")

// text returns the SQL to send, and adds to the options what goes with it.
func (b *binder) text() (string, error) {
	switch {
	case b.form == asFile:
		return b.attachFile()
	case b.form == asTuples:
		var t tupleText
		if err := t.start(b); err != nil {
			return "", err
		}
		err := t.add(b)
		return t.sql(), err
	case b.args == nil:
		return b.SQL, nil
	}
	return b.bindAssigned(len(b.SQL))
}
