package statement

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/sqlvalue"
	"github.com/chnative/chnative/native"
)

// A valuesClause is the tuples after VALUES. It has none if it could not be read.
type valuesClause struct {
	tuples [][]cell
	// settings is a SETTINGS clause after the tuples.
	settings sqltext.Span
	// someTerm says that a cell has a term, and allBare that each is a placeholder and nothing else.
	someTerm, allBare bool
	// byColumn says that there is one tuple, of placeholders and lists of them.
	byColumn bool
}

type cell struct {
	sqltext.Span
	term *sqltext.Term // nil for any other expression
}

// isBare reports whether the cell is a placeholder and nothing else.
func (c cell) isBare() bool { return c.term != nil && c.term.Placeholder >= 0 }

func (s *Statement) valuesClause() *valuesClause {
	if s.values != nil {
		return s.values
	}
	s.values = new(valuesClause)
	rows, settings, ok := s.insert.Tuples(s.SQL)
	if !ok || len(rows) == 0 || slices.ContainsFunc(rows, func(row []sqltext.Span) bool { return len(row) == 0 }) {
		return s.values
	}
	v := &valuesClause{settings: settings, allBare: true}
	for _, row := range rows {
		tuple := make([]cell, len(row))
		for column, span := range row {
			c := cell{span, s.term(span)}
			v.someTerm = v.someTerm || c.term != nil
			v.allBare = v.allBare && c.isBare()
			tuple[column] = c
		}
		v.tuples = append(v.tuples, tuple)
	}
	v.byColumn = !v.allBare && len(rows) == 1 && !slices.ContainsFunc(v.tuples[0], func(c cell) bool { return c.term == nil || c.term.Square })
	s.values = v
	return v
}

// term spares the usual statement, whose cells are all bare, an outline.
func (s *Statement) term(span sqltext.Span) *sqltext.Term {
	switch i, end := s.within(span); {
	case end == i+1 && s.placeholders[i].Span == span:
		return &sqltext.Term{Placeholder: i}
	case (s.SQL[span.Pos] == '(' || s.SQL[span.Pos] == '[') && len(s.placeholders) > 0:
		return s.outlined().Term(span)
	}
	return nil
}

// takeTuples is for an INSERT with placeholders in or around its VALUES.
func (b *binder) takeTuples(args []any) (err error) {
	v := b.valuesClause()
	switch {
	case v.tuples == nil && len(args) == 0:
		return nil
	case v.tuples == nil:
	case v.byColumn && b.fitsColumns(args):
		b.form = asBlocks
		b.rows = args
		return nil
	case v.allBare:
		b.form = asBlocks
	case len(args) == 0:
		return nil
	default:
		b.form = asTuples
	}
	b.args, err = b.resolve(args)
	return err
}

// fitsColumns reports whether args are one value for each column, and not for each
// placeholder. gorm prepares VALUES ((?,?),?) for a slice and a number, and passes those two.
func (s *Statement) fitsColumns(args []any) bool {
	tuple := s.values.tuples[0]
	first, end := s.within(sqltext.Span{Pos: tuple[0].Pos, End: tuple[len(tuple)-1].End})
	switch {
	case len(args) != len(tuple), end-first != len(s.placeholders):
		return false
	case slices.ContainsFunc(s.placeholders, func(p sqltext.Placeholder) bool { return s.SQL[p.Pos] != '?' }):
		return false
	case len(args) != len(s.placeholders):
		return true
	}
	for column, c := range tuple {
		kind := reflect.ValueOf(args[column]).Kind()
		if !c.isBare() && kind != reflect.Slice && kind != reflect.Array {
			return false
		}
	}
	return true
}

// head returns the table and the clauses that come before the rows.
func (b *binder) head() (head insert.Statement, err error) {
	head = insert.Statement{Listed: b.insert.Listed || b.insert.Input, Input: b.insert.Input}
	if head.Name, err = b.bindNames(sqltext.Span{End: b.insert.Table.End}); err != nil {
		return head, err
	}
	clauses := []sqltext.Span{{Pos: b.insert.Table.End, End: b.insert.HeadLen}}
	if b.values != nil && b.values.settings.End > 0 {
		clauses = append(clauses, b.values.settings) // after the rows, the server would take it for data
	}
	for _, span := range clauses {
		text, err := b.bindNames(span)
		if err != nil {
			return head, err
		}
		if text != "" {
			head.Clauses += " " + text
		}
	}
	return head, nil
}

// A tupleText is an INSERT whose VALUES have expressions, and so go as text. The
// server would wrap a literal that is out of range, so each bare placeholder is
// converted for its column first.
type tupleText struct {
	head   insert.Statement
	target rowcodec.Target
	// asSelect is set where VALUES would forget the types within Variant, Dynamic
	// and JSON values. The rows are then a UNION ALL.
	asSelect bool
	rows     []byte
}

// start asks for the columns, if a cell is to be converted for one.
func (t *tupleText) start(b *binder) (err error) {
	if t.head, err = b.head(); err != nil || !b.values.someTerm {
		return err
	}
	described, err := insert.DescribeInsert(b.ctx, b.conn, t.head, *b.options, 0)
	if err != nil {
		return err
	}
	t.target = described.Target
	fields := t.target.Header.Fields
	for r, tuple := range b.values.tuples {
		if len(tuple) != len(fields) {
			return fmt.Errorf("row %d has %d values for %d columns", r, len(tuple), len(fields))
		}
		for column, c := range tuple {
			t.asSelect = t.asSelect || c.term != nil && sqlvalue.Guessed(fields[column].Column.Type())
		}
	}
	return nil
}

// add adds the rows of a run, all or none.
func (t *tupleText) add(b *binder) (err error) {
	b.inline = true // so that the rows of many runs can share one statement
	out := t.rows
	for r, tuple := range b.values.tuples {
		switch {
		case t.asSelect && len(out) > 0:
			out = append(out, " UNION ALL SELECT "...)
		case t.asSelect:
			out = append(out, " SELECT "...)
		case len(out) > 0:
			out = append(out, ", ("...)
		default:
			out = append(out, " VALUES ("...)
		}
		for column, c := range tuple {
			if column > 0 {
				out = append(out, ',')
			}
			if out, err = t.appendCell(out, b, c, column); err != nil {
				if conversion, ok := errors.AsType[*native.ConversionError](err); ok {
					conversion.Row = r
				}
				return err
			}
		}
		if !t.asSelect {
			out = append(out, ')')
		}
	}
	t.rows = out
	return nil
}

func (t *tupleText) appendCell(out []byte, b *binder, c cell, column int) ([]byte, error) {
	converted := c.term != nil && isValueOf(*c.term, t.target.Header.Fields[column].Column.Type())
	if !converted && !t.asSelect {
		return b.appendBound(out, c.Span)
	}
	f := t.target.Header.Fields[column]
	if !converted {
		out, err := b.appendBound(append(out, "CAST("...), c.Span)
		return append(sqltext.AppendString(append(out, ", "...), f.Column.Type().String()), ')'), err
	}
	given, err := b.term(*c.term, f.Column.Type())
	if err != nil {
		return nil, err
	}
	to := sqlvalue.Target{Name: f.Name, Type: f.Column.Type()}
	if t.target.DefaultKind == nil || t.target.DefaultKind(f.Name) == "" {
		to.Null = sqlvalue.ZeroForNull
	}
	value, err := b.convert(given, to)
	if err != nil {
		return nil, err
	}
	if t.asSelect {
		return appendApart(out, value.AppendSQL)
	}
	return appendApart(out, value.AppendCell)
}

// full reports whether more rows need another statement. Unlike VALUES, a
// SELECT counts towards the server's max_query_size, of 256 KiB.
func (t *tupleText) full() bool {
	const selectBytes, valuesBytes = 128 << 10, 256 << 20
	return len(t.rows) > valuesBytes || t.asSelect && len(t.rows) > selectBytes
}

func (t *tupleText) sql() string { return t.head.Name + t.head.Clauses + string(t.rows) }
