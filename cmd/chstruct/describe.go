package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A record is what one struct stands for: a row, a tuple or an element of a Nested.
type record struct {
	name    string
	doc     string // which follows the name
	members []member
	omitted []chnative.Column
}

// A member is what one field stands for.
type member struct {
	name     string
	untagged bool   // it goes by its position
	note     string // how the server fills it
	comment  string // the column's own
	// Either typ is set, or the member is a flattened Nested of parts.
	typ   *native.Type
	parts []member
}

func describeTable(ctx context.Context, q chnative.Querier, o *options) (record, error) {
	name, err := sqltext.ParseTable(o.table)
	if err != nil {
		return record{}, err
	}
	table, err := q.Describe(ctx, o.table)
	if err != nil {
		return record{}, err
	}
	// The database is left out, since it often differs from one developer to the next.
	row := record{name: cmp.Or(o.typeName, goName(name.Name)), doc: "is a row of the table " + name.Name + "."}
	wanted := map[string]bool{"": true, "DEFAULT": true, "MATERIALIZED": o.computed, "ALIAS": o.computed, "EPHEMERAL": o.ephemeral}
	for _, c := range table.Columns {
		if wanted[c.DefaultKind] {
			row.members = append(row.members, member{name: c.Name, typ: c.Type, note: c.DefaultKind, comment: c.Comment})
		} else {
			row.omitted = append(row.omitted, c)
		}
	}
	row.members = groupNested(row.members)
	return row, nil
}

// groupNested joins arrays such as events.at and events.name into one member.
// In a table, the server keeps them equally long.
func groupNested(columns []member) (grouped []member) {
	taken := map[string]bool{}
	for _, c := range columns {
		taken[c.name] = true
	}
	groups := map[string]int{} // the index in grouped
	for _, c := range columns {
		group, part, _ := strings.Cut(c.name, ".")
		if group == "" || part == "" || taken[group] || c.typ.Kind != native.KindArray {
			grouped = append(grouped, c)
			continue
		}
		i, known := groups[group]
		if !known {
			i = len(grouped)
			groups[group] = i
			grouped = append(grouped, member{name: group, note: "Nested"})
		}
		grouped[i].parts = append(grouped[i].parts, member{name: part, typ: c.typ.Element(), note: c.note, comment: c.comment})
	}
	return grouped
}

func describeQuery(ctx context.Context, q chnative.Querier, o *options) (record, error) {
	statements, err := chnative.SplitScript(o.query)
	if err != nil {
		return record{}, err
	}
	if len(statements) != 1 {
		return record{}, fmt.Errorf("-query has %d statements, and must have one", len(statements))
	}
	// Without view, the server runs the scalar subqueries. Old servers lack it.
	columns, err := chnative.QueryAll[chnative.Row](ctx, q, "DESCRIBE view("+statements[0]+"\n)", o.parameters...)
	if errors.Is(err, proto.CodeSyntaxError) || errors.Is(err, proto.CodeUnknownFunction) {
		columns, err = chnative.QueryAll[chnative.Row](ctx, q, "DESCRIBE ("+statements[0]+"\n)", o.parameters...)
	}
	if errors.Is(err, proto.CodeSyntaxError) {
		return record{}, fmt.Errorf("-query must be a SELECT without FORMAT, with {name:Type} and -param for its arguments: %w", err)
	}
	if err != nil {
		return record{}, err
	}
	// The query stays out of the comment: it may hold a password.
	row := record{name: cmp.Or(o.typeName, "Row"), doc: "is a row of a query's result."}
	for _, c := range columns {
		name := fmt.Sprint(c.Values[0])
		t, err := native.ParseType(fmt.Sprint(c.Values[1]))
		if err != nil {
			return record{}, fmt.Errorf("column %q: %w", name, err)
		}
		if slices.ContainsFunc(row.members, func(m member) bool { return m.name == name }) {
			return record{}, fmt.Errorf("the query has two columns named %q: give one an alias", name)
		}
		row.members = append(row.members, member{name: name, typ: t})
	}
	return row, nil
}
