package statement

import (
	"context"
	"errors"
	"fmt"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// cell returns the value for a placeholder that is a whole cell of VALUES.
func (b *binder) cell(i int) (any, error) {
	if b.placeholders[i].Type == "" {
		return b.values[i], nil
	}
	arg, err := b.declaredArgument(b.placeholders[i], b.values[i])
	if err != nil {
		return nil, err
	}
	return arg.Value()
}

// head returns the table and the clauses that come before the rows.
func (b *binder) head() (table Table, err error) {
	table = Table{listed: b.insert.Listed || b.insert.Input, input: b.insert.Input}
	var settings string
	for _, part := range []struct {
		text *string
		span sqltext.Span
	}{
		{&table.name, sqltext.Span{End: b.insert.Table.End}},
		{&table.clauses, sqltext.Span{Pos: b.insert.Table.End, End: b.insert.HeadLen}},
		{&settings, b.settings}, // after the rows, the server would take it for data
	} {
		if *part.text = b.SQL[part.span.Pos:part.span.End]; len(b.values) > 0 && b.hasPlaceholder(part.span) {
			if *part.text, err = b.bind(part.span); err != nil {
				return Table{}, err
			}
		}
	}
	if settings != "" {
		table.clauses += " " + settings
	}
	return table, nil
}

func (b *binder) hasPlaceholder(span sqltext.Span) bool {
	i := b.firstFrom(span.Pos)
	return i < len(b.placeholders) && b.placeholders[i].End <= span.End
}

// bindTuples binds VALUES that have expressions among the placeholders. The
// server would wrap a literal that is out of range, so each bare placeholder is
// converted for its column first.
func (b *binder) bindTuples(ctx context.Context) (string, error) {
	table, err := b.head()
	if err != nil {
		return "", err
	}
	target, err := describe(ctx, b.conn, table.sql(nil), *b.options)
	if err != nil {
		return "", err
	}
	// VALUES forgets the types inside Variant, Dynamic and JSON values; SELECT keeps them.
	asSelect := false
	for r, row := range b.tuples {
		if len(row) != len(target.Header.Fields) {
			return "", fmt.Errorf("row %d has %d values for the %d columns %q", r, len(row), len(target.Header.Fields), namesOf(target.Header))
		}
		for column, cell := range row {
			asSelect = asSelect || b.placeholderAt(cell) >= 0 && convert.Ambiguous(target.Header.Fields[column].Column.Type())
		}
	}
	first, between, last := " VALUES (", "), (", ")"
	if asSelect {
		first, between, last = " SELECT ", " UNION ALL SELECT ", ""
	}
	out := []byte(table.name + table.clauses + first)
	for r, row := range b.tuples {
		for column, cell := range row {
			if column > 0 {
				out = append(out, ", "...)
			} else if r > 0 {
				out = append(out, between...)
			}
			if out, err = b.appendCell(out, cell, target, column, asSelect); err != nil {
				if conversion, ok := errors.AsType[*native.ConversionError](err); ok {
					conversion.Row = r
				}
				return "", err
			}
		}
	}
	return string(out) + last, nil
}

func (b *binder) appendCell(out []byte, cell sqltext.Span, target convert.Target, column int, asSelect bool) ([]byte, error) {
	f, i := target.Header.Fields[column], b.placeholderAt(cell)
	if i < 0 && !asSelect {
		return b.appendBound(out, cell)
	}
	if i < 0 {
		out, err := b.appendBound(append(out, "CAST("...), cell)
		return append(sqltext.AppendString(append(out, ", "...), f.Column.Type().String()), ')'), err
	}
	value, err := b.cell(i)
	if err != nil {
		return nil, err
	}
	arg, err := convert.NewArgument(f.Name, f.Column.Type(), value, target.Header.TimeZone, target.HasDefault(f.Name))
	if err != nil {
		return nil, err
	}
	start := len(out)
	if asSelect {
		var file []byte
		file, err = arg.Native()
		out = convert.AppendFromNative(out, sqltext.AppendString(nil, file), arg.Type())
	} else {
		out, err = arg.AppendLiteral(out)
	}
	return hideDollars(out, start), err
}
