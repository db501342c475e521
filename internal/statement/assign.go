package statement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/sqlvalue"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A replacement is the text for a value that goes straight into a column or a
// view's parameter. The server would cast a literal with loss, so the value is
// converted here, at the price of asking for the type.
type replacement struct {
	sqltext.Span
	text []byte
}

// bindAssigned binds the statement up to an offset.
func (b *binder) bindAssigned(end int) (string, error) {
	targets := b.outlined().Targets()
	if b.Effect == sqltext.Inserts && b.insert.Source == sqltext.Select && !b.insert.Function && b.insert.Table.End > 0 {
		targets = append(targets, b.outline.Selected(b.insert))
	}
	var replacements []replacement
	for _, target := range targets {
		more, err := b.assign(target)
		if err != nil {
			return "", err
		}
		replacements = append(replacements, more...)
	}
	slices.SortFunc(replacements, func(a, b replacement) int { return cmp.Compare(a.Pos, b.Pos) })

	out := make([]byte, 0, end+32*len(b.args))
	done := 0
	var err error
	for _, r := range replacements {
		if r.Pos < done {
			continue // it is part of the last
		}
		if out, err = b.appendBound(out, sqltext.Span{Pos: done, End: r.Pos}); err != nil {
			return "", err
		}
		out = append(out, r.text...)
		done = r.End
	}
	out, err = b.appendBound(out, sqltext.Span{Pos: done, End: end})
	return string(out), err
}

func (b *binder) assign(target sqltext.Target) (replacements []replacement, err error) {
	target.Assignments = slices.DeleteFunc(target.Assignments, func(a sqltext.Assignment) bool { return !b.needsType(target.Kind, a) })
	if len(target.Assignments) == 0 {
		return nil, nil
	}
	columns, err := b.columnsOf(target)
	if err != nil {
		return nil, err
	}
	for _, a := range target.Assignments {
		i := slices.IndexFunc(columns, func(c insert.Column) bool { return c.Name == a.Column })
		if target.Kind == sqltext.Inserted {
			i = a.Position
			if i < 0 {
				i += len(columns)
			}
		}
		if i < 0 || i >= len(columns) || columns[i].Type == nil {
			continue // the server will object, unless this is a table function
		}
		text, err := b.assigned(target.Kind, a, columns[i])
		if err != nil {
			return nil, err
		}
		if text != nil {
			replacements = append(replacements, replacement{a.Span, text})
		}
	}
	return replacements, nil
}

// needsType reports whether the column's type could change how an assignment is written.
func (b *binder) needsType(kind sqltext.TargetKind, a sqltext.Assignment) bool {
	first, end := b.within(a.Span)
	for i := first; i < end; i++ {
		if b.placeholders[i].Type != identifier {
			return true
		}
	}
	if kind == sqltext.Called {
		// A name may be the alias of a time.
		value := sqltext.NewLexer(b.SQL[a.Pos:a.End])
		return first == end && value.Next().IsName()
	}
	return first == end && kind == sqltext.Updated && b.SQL[a.Pos] == '(' // (NULL) may be gorm's empty slice
}

func (b *binder) columnsOf(target sqltext.Target) ([]insert.Column, error) {
	name, err := b.bindNames(target.Name)
	switch {
	case err != nil:
		return nil, err
	case target.Kind == sqltext.Called:
		return b.viewParameters(name)
	case target.Kind == sqltext.Inserted:
		return b.insertedColumns(name)
	}
	columns, err := insert.ColumnsOf(b.ctx, b.conn, name, *b.options)
	if target.OnCluster && errors.Is(err, proto.CodeUnknownTable) {
		return nil, fmt.Errorf("%w; on a server that lacks the table, give each assigned argument its type, as in toUInt8(?)", err)
	}
	return columns, err
}

// insertedColumns returns the columns that an INSERT's query fills, in order.
func (b *binder) insertedColumns(name string) (columns []insert.Column, err error) {
	listed := b.insert.Columns(b.SQL)
	if b.insert.Listed && listed == nil {
		return b.matchedColumns()
	}
	all, err := insert.ColumnsOf(b.ctx, b.conn, name, *b.options)
	if err != nil {
		return nil, err
	}
	byName := make(map[string]insert.Column, len(all))
	for _, c := range all {
		byName[c.Name] = c
		if listed == nil && (c.DefaultKind == "" || c.DefaultKind == "DEFAULT") {
			columns = append(columns, c)
		}
	}
	for _, name := range listed {
		columns = append(columns, byName[name])
	}
	return columns, nil
}

// matchedColumns has the server resolve a list such as (* EXCEPT a), by an INSERT of no rows.
func (b *binder) matchedColumns() ([]insert.Column, error) {
	head, err := b.bindNames(sqltext.Span{Pos: b.insert.Table.Pos, End: b.insert.ListEnd})
	if err != nil {
		return nil, err
	}
	described, err := insert.DescribeInsert(b.ctx, b.conn, insert.Statement{Name: "INSERT INTO " + head, Listed: true}, *b.options, 0)
	if err != nil {
		return nil, err
	}
	return described.Columns, nil
}

// viewParameters returns the parameters in a view's definition, or none if name is not a view.
func (b *binder) viewParameters(name string) (parameters []insert.Column, err error) {
	view, err := sqltext.ParseTable(name)
	if err != nil {
		return nil, err
	}
	databases := []byte("'', currentDatabase()") // a temporary view comes first
	if view.Database != "" {
		databases = sqltext.AppendString(nil, view.Database)
	}
	result, err := b.conn.Query(b.ctx, fmt.Sprintf(
		"SELECT create_table_query FROM system.tables WHERE database IN (%s) AND name = %s ORDER BY database LIMIT 1",
		databases, sqltext.AppendString(nil, view.Name)), transport.Options{Settings: b.options.Settings, QuotaKey: b.options.QuotaKey})
	if err != nil {
		return nil, err
	}
	defer result.Close() //nolint:errcheck // by then there is another error to report
	for {
		block, err := result.Next()
		if block == nil {
			return parameters, err
		}
		if definitions, ok := block.Fields[0].Column.(*native.StringColumn); ok && definitions.Len() > 0 {
			for _, p := range sqltext.Placeholders(string(definitions.At(0))) {
				t, _ := native.ParseType(p.Type) // nil for an Identifier
				parameters = append(parameters, insert.Column{Name: p.Name, Type: t})
			}
		}
	}
}

// assigned returns the text for an assignment, or nil to leave it to the server.
func (b *binder) assigned(kind sqltext.TargetKind, a sqltext.Assignment, column insert.Column) ([]byte, error) {
	if a.Value == nil {
		return b.passedExpression(a.Span, column.Type)
	}
	if !isValueOf(*a.Value, column.Type) {
		return nil, nil
	}
	given, err := b.term(*a.Value, column.Type)
	if err != nil {
		return nil, err
	}
	to := sqlvalue.Target{Name: column.Name, Type: column.Type}
	switch {
	case kind != sqltext.Called && column.DefaultKind == "":
		to.Null = sqlvalue.ZeroForNull
	case kind == sqltext.Inserted:
		to.Null = sqlvalue.KeepNull
	}
	value, err := b.convert(given, to)
	if err != nil {
		return nil, err
	}
	switch {
	case kind == sqltext.Called:
		return appendApart(nil, value.AppendPassed)
	case a.Alias != "":
		return b.aliased(a, value)
	}
	return appendApart(nil, value.AppendSQL)
}

// aliased gives the column its converted value, and the rest of the query the argument as it is.
func (b *binder) aliased(a sqltext.Assignment, value *sqlvalue.Value) ([]byte, error) {
	out, err := appendApart([]byte(" tupleElement(tuple("), value.AppendSQL)
	if err != nil {
		return nil, err
	}
	out, err = b.appendBound(append(out, ','), b.placeholders[a.Value.Placeholder].Span)
	return fmt.Appendf(out, " AS %s), 1) ", a.Alias), err
}

// passedExpression keeps the instant of a time that a view's argument computes,
// which the server would print in one zone and read again in another.
func (b *binder) passedExpression(span sqltext.Span, t *native.Type) ([]byte, error) {
	t = t.Base()
	if t.Kind != native.KindDateTime && t.Kind != native.KindDateTime64 {
		return nil, nil
	}
	if err := b.connect(); err != nil {
		return nil, err
	}
	out, err := b.appendBound([]byte(" toDecimal128(toDateTime64("), span)
	if err != nil {
		return nil, err
	}
	zone := sqltext.AppendString(nil, cmp.Or(t.Zone, b.session.TimeZone))
	return fmt.Appendf(out, ", %d, %s), %[1]d)", t.Scale, zone), nil
}

// isValueOf reports whether a term is one value of type t. For a Dynamic, say,
// a list stays the tuple that the server takes it for.
func isValueOf(term sqltext.Term, t *native.Type) bool {
	kind := t.Base().Kind
	return kind == native.KindArray || !term.Square && (len(term.List) <= 1 || kind == native.KindTuple)
}

// term returns the Go value that a term stands for in a column of type t. For an
// array, it undoes what gorm makes of a slice: (?, ?), (?) or (NULL).
func (b *binder) term(term sqltext.Term, t *native.Type) (any, error) {
	switch {
	case term.Placeholder >= 0:
		return b.value(term.Placeholder)
	case term.List == nil:
		return nil, nil
	}
	t = t.Base()
	isArray := t.Kind == native.KindArray
	items := make([]any, len(term.List))
	for i, item := range term.List {
		itemType := t
		if isArray {
			itemType = t.Elems[0]
		} else if t.Kind == native.KindTuple && len(t.Elems) == len(items) {
			itemType = t.Elems[i]
		}
		var err error
		if items[i], err = b.term(item, itemType); err != nil {
			return nil, err
		}
	}
	switch first := term.List[0]; {
	case len(items) > 1, term.Square:
		return items, nil
	case !isArray, first.Placeholder >= 0 && sqlvalue.IsList(items[0]):
		return items[0], nil // the brackets only group
	case first.Placeholder < 0 && first.List == nil:
		return []any{}, nil
	}
	return items, nil
}
