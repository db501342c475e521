package insert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A block cannot say that a row has no value for a column. So where some rows
// are to get a DEFAULT, the blocks go to the input() function with a flag beside
// each such column, and a SELECT chooses:
//
//	INSERT INTO t (id, plan) SELECT v0 AS id, if(m1, CAST('free', 'String'), v1) AS plan
//	FROM input('v0 UInt64, v1 String, m1 UInt8') FORMAT Native
//
// A defaultsQuery builds that statement.
type defaultsQuery struct {
	table map[string]*Column
	// prefix starts the names of the inputs, and no column's.
	prefix string
	// defined has the columns that an expression may refer to so far.
	defined                  map[string]bool
	inserted, with, selected []string
}

var flagType, _ = native.ParseType("UInt8") // a constant that parses

// selectSettings keep settings that were meant for reads from dropping rows.
var selectSettings = transport.Settings{"limit": 0, "offset": 0}

// existingTypeSettings let input() name the types that the table has already.
var existingTypeSettings = transport.Settings{
	"allow_suspicious_low_cardinality_types": 1,
	"allow_suspicious_fixed_string_types":    1,
	"allow_suspicious_variant_types":         1,
	"enable_nullable_tuple_type":             1,
	"enable_time_time64_type":                1,
}

// hasDefault reports whether a row without a value gets more than the type's zero.
func (c *Column) hasDefault() bool { return c != nil && c.DefaultKind != "" }

// needsDefaults reports whether a column of block may lack values, and has a DEFAULT.
func needsDefaults(block *native.Block, table map[string]*Column) bool {
	return slices.ContainsFunc(block.Fields, func(f native.Field) bool {
		return f.Missing != nil && table[f.Name].hasDefault()
	})
}

// An inputLayout is the columns that a defaultsQuery takes.
type inputLayout struct {
	// header has the table's names and types, and inputs the names for input().
	header *native.Block
	inputs []string
	// flags has the name of each column's flag, or "".
	flags []string
}

// withDefaults returns the statement for blocks like first, and their layout.
func (s Statement) withDefaults(first *native.Block, table map[string]*Column) (string, *inputLayout, error) {
	q := defaultsQuery{table: table, prefix: unusedPrefix(table), defined: map[string]bool{}}
	for _, f := range first.Fields {
		if table[f.Name] == nil {
			return "", nil, fmt.Errorf("%s has no column %q", s.Table(), f.Name)
		}
		q.defined[f.Name] = true
	}
	layout := &inputLayout{header: new(native.Block)}
	var structure []string
	for i, f := range first.Fields {
		column := table[f.Name]
		input := fmt.Sprintf("%sv%d", q.prefix, i)
		structure = append(structure, input+" "+column.Type.String())
		value, flag := input, ""
		if f.Missing != nil && column.hasDefault() {
			flag = fmt.Sprintf("%sm%d", q.prefix, i)
			structure = append(structure, flag+" UInt8")
			value = fmt.Sprintf("if(%s, %s, %s)", flag, q.defaultOf(column), input)
		}
		q.insert(column, value)
		layout.header.Fields = append(layout.header.Fields, native.Field{Name: f.Name, Column: native.NewColumn(column.Type)})
		layout.inputs = append(layout.inputs, input)
		layout.flags = append(layout.flags, flag)
	}
	_, clauses := s.splitList()
	sql := s.Name + string(appendColumnList(nil, q.inserted)) + clauses
	if q.with != nil {
		sql += " WITH " + strings.Join(q.with, ", ")
	}
	sql += " SELECT " + strings.Join(q.selected, ", ")
	sql += " FROM input(" + quoteString(strings.Join(structure, ", ")) + ") FORMAT Native"
	return sql, layout, nil
}

func unusedPrefix(table map[string]*Column) string {
	longest := 0
	for name := range table {
		longest = max(longest, len(name)-len(strings.TrimLeft(name, "_")))
	}
	return strings.Repeat("_", longest+1)
}

func quoteString(text string) string { return string(sqltext.AppendString(nil, text)) }

func (q *defaultsQuery) insert(column *Column, value string) {
	q.inserted = append(q.inserted, column.Name)
	q.selected = append(q.selected, value+" AS "+sqltext.QuoteName(column.Name))
}

// defaultOf returns the SQL for a column's default, and defines the columns that this refers to.
func (q *defaultsQuery) defaultOf(column *Column) string {
	typeName := quoteString(column.Type.String())
	if column.Default == "" {
		return "defaultValueOfTypeName(" + typeName + ")"
	}
	var sql strings.Builder
	copied := 0
	l := sqltext.NewLexer(column.Default)
	for token := l.Next(); token.Kind != sqltext.End; token = l.Next() {
		if !token.IsName() || l.Peek().Is("(") {
			continue
		}
		name, end := q.longestColumn(&l, token)
		if name == "" {
			continue
		}
		q.define(q.table[name])
		// An alias such as events.time is found only in quotes.
		if end > token.End() {
			sql.WriteString(column.Default[copied:token.Pos] + sqltext.QuoteName(name))
			copied = end
		}
	}
	return "CAST(" + sql.String() + column.Default[copied:] + ", " + typeName + ")"
}

// longestColumn reads a name with dots, and returns its longest start that is a
// column, and where that ends. The rest is an element of that column.
func (q *defaultsQuery) longestColumn(l *sqltext.Lexer, token sqltext.Token) (column string, end int) {
	for name := token.Value(); ; name += "." + token.Value() {
		if q.table[name] != nil {
			column = name
			end = token.End()
		}
		ahead := *l
		if !ahead.Accept(".") || !ahead.Peek().IsName() {
			return column, end
		}
		token = ahead.Next()
		*l = ahead
	}
}

// define makes a column that the blocks lack known to the expressions.
func (q *defaultsQuery) define(column *Column) {
	if q.defined[column.Name] {
		return
	}
	q.defined[column.Name] = true
	value := q.defaultOf(column)
	if column.DefaultKind == "DEFAULT" || column.DefaultKind == "EPHEMERAL" {
		// Left to the server, a default such as generateUUIDv4() would differ from what was referred to.
		q.insert(column, value)
	} else {
		q.with = append(q.with, value+" AS "+sqltext.QuoteName(column.Name))
	}
}

// inputBlock returns a block, which has the columns of the layout's header, as input() takes it.
func (layout *inputLayout) inputBlock(block *native.Block) *native.Block {
	out := new(native.Block)
	for i, f := range block.Fields {
		out.Fields = append(out.Fields, native.Field{Name: layout.inputs[i], Column: f.Column})
		if layout.flags[i] == "" {
			continue
		}
		flags := native.NewColumn(flagType).(*native.FixedColumn)
		flags.Data = f.Missing
		if f.Missing == nil {
			flags.Data = make([]byte, block.Rows())
		}
		out.Fields = append(out.Fields, native.Field{Name: layout.flags[i], Column: flags})
	}
	return out
}
