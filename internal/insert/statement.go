package insert

import (
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// A Statement is an INSERT, up to where its rows would start.
type Statement struct {
	// Name runs from INSERT through the table's name or function, and Clauses from there.
	Name, Clauses string
	// Listed says that the clauses settle the columns.
	Listed bool
	// Input says that the rows go to the input() function.
	Input bool
	// tablePos is where the table starts in Name, or 0 if that has yet to be found.
	tablePos int
}

// ParseTable returns the statement for exactly [database.]table.
func ParseTable(name string) (Statement, error) {
	const start = "INSERT INTO "
	table, err := sqltext.ParseTable(name)
	return Statement{Name: string(table.Append(append(make([]byte, 0, 128), start...))), tablePos: len(start)}, err
}

// Table returns the table or the table function, as the statement spells it.
func (s Statement) Table() string {
	if s.tablePos > 0 {
		return s.Name[s.tablePos:]
	}
	l := sqltext.NewLexer(s.Name)
	for token := l.Next(); token.Kind != sqltext.End && !token.Is("INTO"); {
		token = l.Next()
	}
	// Each of these may also be the name of a table or a database.
	for _, keyword := range []string{"TABLE", "FUNCTION"} {
		ahead := l
		if ahead.Accept(keyword) && ahead.Peek().Kind != sqltext.End && !ahead.Peek().Is(".") {
			l = ahead
		}
	}
	return s.Name[l.Peek().Pos:]
}

// sql returns the statement that asks for blocks with the columns of first or, if that is nil, with all.
func (s Statement) sql(first *native.Block) string {
	sql := append(make([]byte, 0, 512), s.Name...)
	if first != nil && !s.Input && !s.Listed {
		sql = appendColumnList(sql, schema.Names(first))
	}
	sql = append(sql, s.Clauses...)
	if s.Input {
		return string(append(sql, " FORMAT Native"...))
	}
	return string(append(sql, " VALUES"...))
}

func appendColumnList(sql []byte, columns []string) []byte {
	sql = append(sql, " ("...)
	for i, column := range columns {
		if i > 0 {
			sql = append(sql, ", "...)
		}
		sql = sqltext.AppendName(sql, column)
	}
	return append(sql, ')')
}

// splitList returns the names in the statement's list of columns, and the
// clauses after it. The names are nil if the list is more than names, as
// (* EXCEPT id) is.
func (s Statement) splitList() (names []string, rest string) {
	l := sqltext.NewLexer(s.Clauses)
	if !s.Listed || !l.Accept("(") {
		return nil, s.Clauses
	}
	plain := true
	for depth := 1; ; {
		token := l.Next()
		switch {
		case token.IsName():
			names = append(names, dottedName(&l, token))
			plain = plain && (l.Peek().Is(",") || l.Peek().Is(")"))
		case token.Is(")") && depth == 1, token.Kind == sqltext.End:
			if !plain {
				names = nil
			}
			return names, s.Clauses[token.End():]
		case token.Is(")"):
			depth--
		case token.Is("("):
			depth++
			plain = false
		case !token.Is(","):
			plain = false
		}
	}
}

// dottedName reads the rest of a name such as events.time, whose first part has been read.
func dottedName(l *sqltext.Lexer, first sqltext.Token) string {
	name := first.Value()
	for ahead := *l; ahead.Accept(".") && ahead.Peek().IsName(); *l = ahead {
		name += "." + ahead.Next().Value()
	}
	return name
}
