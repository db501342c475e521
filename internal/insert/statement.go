package insert

import (
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
)

// A Statement is an INSERT, up to where its rows would start.
type Statement struct {
	// Name runs from INSERT through the table's name or function, and Clauses from there.
	Name, Clauses string
	// Listed says that the clauses settle the columns.
	Listed bool
	// Input says that the rows go to the input() function.
	Input bool
}

// ParseTable returns the statement for exactly [database.]table.
func ParseTable(name string) (Statement, error) {
	table, err := sqltext.ParseTable(name)
	return Statement{Name: "INSERT INTO " + table.String()}, err
}

// Table returns the table or the table function, as the statement spells it.
func (s Statement) Table() string {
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

// sql returns the statement that asks for blocks of these columns, or of all.
func (s Statement) sql(columns []string) string {
	switch {
	case s.Input:
		return s.Name + s.Clauses + " FORMAT Native"
	case s.Listed || columns == nil:
		return s.Name + s.Clauses + " VALUES"
	}
	return s.Name + columnList(columns) + s.Clauses + " VALUES"
}

func columnList(columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = sqltext.QuoteName(column)
	}
	return " (" + strings.Join(quoted, ", ") + ")"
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
