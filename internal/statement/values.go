package statement

import (
	"context"
	"errors"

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
		{&table.name, sqltext.Span{End: b.insert.TableLen}},
		{&table.clauses, sqltext.Span{Pos: b.insert.TableLen, End: b.insert.HeadLen}},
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
	var target convert.Target
	out := []byte(table.sql(nil))
	for r, row := range b.tuples {
		if r > 0 {
			out = append(out, ',')
		}
		out = append(out, " ("...)
		for column, cell := range row {
			i := b.placeholderAt(cell)
			if i >= 0 && target.Header == nil {
				if target, err = describe(ctx, b.conn, table.sql(nil), *b.options); err != nil {
					return "", err
				}
			}
			if column > 0 {
				out = append(out, ", "...)
			}
			if i >= 0 && len(row) == len(target.Header.Fields) {
				out, err = b.appendCell(out, i, target, column)
			} else {
				out, err = b.appendBound(out, cell)
			}
			if conversion, ok := errors.AsType[*native.ConversionError](err); ok && conversion.Row == 0 {
				conversion.Row = r
			}
			if err != nil {
				return "", err
			}
		}
		out = append(out, ')')
	}
	return string(out), nil
}

func (b *binder) appendCell(out []byte, i int, target convert.Target, column int) ([]byte, error) {
	value, err := b.cell(i)
	if err != nil {
		return nil, err
	}
	f := target.Header.Fields[column]
	arg, err := convert.NewArgument(f.Name, f.Column.Type(), value, target.Header.TimeZone, target.HasDefault(f.Name))
	if err != nil {
		return nil, err
	}
	return arg.AppendLiteral(out)
}
