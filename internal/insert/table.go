// Package insert gets rows into a table. It remembers what tables look like, so
// that a small insert takes one round trip, and sees to it that a table which
// has changed since never changes the result.
//
// [Slice], [Columns], [Seq] and [Batch] turn Go values into blocks for a
// [Destination]. [Send] takes blocks to a connection.
package insert

import (
	"slices"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// A Table is a table's columns, and how a session reads values for them.
type Table struct {
	*Layout
	TimeZone    string
	EscapedDots bool
}

// A Layout is a list of columns, with what an insert looks up in it. It never
// changes, so all inserts into a remembered table share one.
type Layout struct {
	Columns []Column

	byName map[string]*Column
	target rowcodec.Target
}

// NewLayout returns the layout of columns, which it keeps.
func NewLayout(columns []Column) *Layout {
	l := &Layout{Columns: columns, byName: indexColumns(columns)}
	header := &native.Block{Fields: make([]native.Field, len(columns))}
	for i, column := range columns {
		header.Fields[i] = native.Field{Name: column.Name, Column: native.NewColumn(column.Type)}
	}
	l.target = rowcodec.Target{Header: header, DefaultKind: l.defaultKind}.Prepared()
	return l
}

// A Column is one of a table's columns.
type Column struct {
	Name                 string
	Type                 *native.Type
	DefaultKind, Default string
	// Comment is not kept up to date in a remembered table.
	Comment string
}

// equal leaves out the expression, which the server prints in more than one way
// and which is always read afresh before it is used.
func (c Column) equal(other Column) bool {
	return c.Name == other.Name && c.DefaultKind == other.DefaultKind && schema.SameType(c.Type, other.Type)
}

// A Description is a table, ready for rows to be encoded for it.
type Description struct {
	Table
	Target rowcodec.Target
	// Remembered says that the server was not asked, so the table may have changed.
	Remembered bool
}

// NewDescription returns the description of a table from which rows choose their columns.
func NewDescription(table Table, options rowcodec.Options) *Description {
	d := &Description{Table: table, Target: table.target}
	d.Target.Header = &native.Block{Fields: table.target.Header.Fields, TimeZone: table.TimeZone, EscapedDots: table.EscapedDots}
	d.Target.Options = options
	return d
}

func indexColumns(columns []Column) map[string]*Column {
	byName := make(map[string]*Column, len(columns))
	for i := range columns {
		byName[columns[i].Name] = &columns[i]
	}
	return byName
}

func (l *Layout) defaultKind(name string) string {
	if column := l.byName[name]; column != nil {
		return column.DefaultKind
	}
	return ""
}

// Equal reports whether rows are encoded alike for d and other.
func (d *Description) Equal(other *Description) bool {
	return d.TimeZone == other.TimeZone && d.EscapedDots == other.EscapedDots &&
		slices.EqualFunc(d.Columns, other.Columns, Column.equal)
}

// hasColumnsOf reports whether each of block's columns is in d, with the same type.
func (d *Description) hasColumnsOf(block *native.Block) bool {
	return schema.Same(block, d.Target.Header) || !slices.ContainsFunc(block.Fields, func(f native.Field) bool {
		column := d.byName[f.Name]
		return column == nil || !schema.SameType(column.Type, f.Column.Type())
	})
}

// stillHolds reports whether the rows mean the same to an INSERT with this
// header. current is all the table's columns, or nil if the server did not list them.
func (e *Expect) stillHolds(header *native.Block, current *Layout) bool {
	d := e.Description
	if header.TimeZone != d.TimeZone || header.EscapedDots != d.EscapedDots || !d.hasColumnsOf(header) {
		return false
	}
	switch {
	case current == nil:
		return !d.Remembered
	case current == d.Layout:
		return true
	case e.sameColumns && d.Remembered && !d.sameColumns(current.Columns):
		return false
	}
	// A value that was ignored for want of a column may have one now.
	newColumnsMatter := d.Target.IgnoreUnknownColumns && d.Target.Match == rowcodec.AnyColumns
	for _, now := range current.Columns {
		then := d.byName[now.Name]
		if then == nil && newColumnsMatter || then != nil && then.DefaultKind != now.DefaultKind {
			return false
		}
	}
	return true
}

// sameColumns reports whether rows may set the same columns in other, in the same order.
func (d *Description) sameColumns(other []Column) bool {
	return slices.Equal(settableNames(d.Columns), settableNames(other))
}

func settableNames(columns []Column) []string {
	var names []string
	for _, column := range columns {
		if column.DefaultKind != "MATERIALIZED" && column.DefaultKind != "ALIAS" {
			names = append(names, column.Name)
		}
	}
	return names
}

// header returns an empty block of these columns, or nil if one is not the table's.
func (t *Table) header(names []string) *native.Block {
	header := &native.Block{Fields: make([]native.Field, len(names)), TimeZone: t.TimeZone, EscapedDots: t.EscapedDots}
	for i, name := range names {
		column := t.byName[name]
		if column == nil {
			return nil
		}
		header.Fields[i] = native.Field{Name: name, Column: native.NewColumn(column.Type)}
	}
	return header
}
