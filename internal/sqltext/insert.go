package sqltext

import "strings"

// A Source is where an INSERT's rows come from.
type Source uint8

// The sources of rows.
const (
	Client Source = iota // blocks or data that follow the statement
	Values               // tuples after VALUES or FORMAT Values
	Inline               // text after any other FORMAT
	Select               // a query
)

// An Insert is the shape of an INSERT statement.
type Insert struct {
	Source Source
	// Table is the table's name, or the call of a table function if Function is set.
	Table    Span
	Function bool
	// Listed says whether a list of columns follows the table, up to ListEnd.
	Listed  bool
	ListEnd int
	// HeadLen is the length of the text before VALUES or FORMAT, to the end of its last token.
	HeadLen int
	// Input says that the rows feed the input() table function.
	Input bool
	// Format is the name after FORMAT, if any.
	Format string
	// DataPos is the offset after VALUES or the format's name.
	DataPos int
}

// ParseInsert finds the parts of sql, if it is an INSERT.
func ParseInsert(sql string) (Insert, bool) {
	l := NewLexer(sql)
	return l.insert()
}

// insert consumes an INSERT up to its data, or else through its semicolon.
func (l *Lexer) insert() (insert Insert, ok bool) {
	if !l.Accept("INSERT") && !(l.Accept("WITH") && l.seekInsert()) {
		return Insert{}, false
	}
	l.target(&insert)
	insert.Listed = l.Peek().Is("(") && !l.opensQuery()
	if insert.Listed {
		l.nextOutside()
		insert.ListEnd = l.pos
	}
	query := false
	for {
		insert.HeadLen = l.pos
		opensQuery := l.opensQuery()
		t := l.nextOutside()
		switch {
		case t.Kind == End || t.Is(";"):
			// The server will refuse a second statement.
			if query && !insert.Input || !l.atEnd() {
				insert.Source = Select
			}
			return insert, true
		case opensQuery || t.startsQuery():
			query = true
			insert.Input = insert.Input || HasPhrase(l.sql[t.Pos:l.pos], "input", "(")
		case query && t.Is("input") && l.Peek().Is("("):
			insert.Input = true
		case t.Is("VALUES") && !query:
			insert.DataPos = l.pos
			if !l.atEnd() {
				insert.Source = Values
			}
			return insert, true
		case t.Is("FORMAT") && (!query || insert.Input) && l.Peek().Kind == Word:
			insert.Format = l.Next().Text
			insert.DataPos = l.pos
			insert.Source = l.sourceAfter(insert.Format)
			return insert, true
		}
	}
}

func (l Lexer) sourceAfter(format string) Source {
	values := strings.EqualFold(format, "Values")
	switch {
	case strings.TrimLeft(l.sql[l.pos:], " \t\r\n;") == "":
		return Client
	// In other formats, what looks like a comment may be a row.
	case (values || strings.EqualFold(format, "Native")) && l.atEnd():
		return Client
	case values:
		return Values
	}
	return Inline
}

// target consumes the table's name, which may look like a keyword.
func (l *Lexer) target(insert *Insert) {
	l.Accept("INTO")
	if ahead := *l; ahead.Accept("TABLE") && !ahead.Peek().IsAny("(", ".") && !ahead.atEnd() {
		*l = ahead
	}
	if ahead := *l; ahead.Accept("FUNCTION") && ahead.Next().Kind == Word && ahead.Peek().Is("(") {
		insert.Function = true
		l.Next()
	}
	insert.Table.Pos = l.Peek().Pos
	l.nextOutside()
	if insert.Function || l.Accept(".") {
		l.nextOutside()
	}
	insert.Table.End = l.pos
}

func (t Token) startsQuery() bool { return t.IsAny("SELECT", "WITH", "FROM") }

// opensQuery reports whether a query in brackets comes next.
func (l Lexer) opensQuery() bool {
	if !l.Accept("(") {
		return false
	}
	for l.Accept("(") {
	}
	return l.Peek().startsQuery()
}

// atEnd reports whether only semicolons remain.
func (l Lexer) atEnd() bool {
	for l.Accept(";") {
	}
	return l.Next().Kind == End
}

// codeLen returns the length of sql without the data after an INSERT's FORMAT.
func codeLen(sql string) int {
	if insert, ok := ParseInsert(sql); ok && insert.Source == Inline {
		return insert.DataPos
	}
	return len(sql)
}

// headLen is codeLen without the tuples after VALUES either.
func headLen(sql string) int {
	if insert, ok := ParseInsert(sql); ok && insert.DataPos > 0 {
		return insert.DataPos
	}
	return len(sql)
}

// HasSequel reports whether another statement follows the data of a Values
// insert. The server would ignore it, where after any other statement it objects.
func (insert Insert) HasSequel(sql string) bool {
	if !strings.Contains(strings.TrimRight(sql[insert.DataPos:], "; \t\r\n"), ";") {
		return false
	}
	l := Lexer{sql: sql, pos: insert.DataPos}
	for t := l.Next(); t.Kind != End && !t.Is(";"); t = l.Next() {
	}
	return !l.atEnd()
}

// HasOnlyComments reports whether what follows the format's name could all be comments.
func (insert Insert) HasOnlyComments(sql string) bool {
	return Lexer{sql: sql, pos: insert.DataPos}.atEnd()
}

// Columns returns the names in the list of columns. It returns nil if there is
// no list, or if that has more than names, as in (* EXCEPT a).
func (insert Insert) Columns(sql string) []string {
	l := Lexer{sql: sql, pos: insert.Table.End}
	if !insert.Listed || !l.Accept("(") {
		return nil
	}
	var columns []string
	for l.Peek().IsName() {
		name := l.Next().Value()
		for l.Accept(".") {
			name += "." + l.Next().Value()
		}
		columns = append(columns, name)
		l.Accept(",")
	}
	if !l.Accept(")") {
		return nil
	}
	return columns
}

// A Span is a range of a statement's text.
type Span struct{ Pos, End int }

// Tuples splits the data of a Values insert into the cells of its rows. It
// also returns a SETTINGS clause that follows them. If anything else follows,
// ok is false.
func (insert Insert) Tuples(sql string) (rows [][]Span, settings Span, ok bool) {
	l := Lexer{sql: sql, pos: insert.DataPos}
	for l.Accept("(") {
		row, closed := l.cells()
		if !closed {
			return nil, Span{}, false
		}
		rows = append(rows, row)
		l.Accept(",")
	}
	if t := l.Peek(); t.Is("SETTINGS") {
		settings.Pos = t.Pos
		for !l.Peek().Is(";") && l.Next().Kind != End {
			settings.End = l.pos
		}
	}
	return rows, settings, l.atEnd()
}

// cells consumes the rest of a tuple.
func (l *Lexer) cells() (row []Span, closed bool) {
	for !l.Accept(")") {
		start := l.Peek().Pos
		cell := Span{start, start}
		t := l.nextOutside()
		for ; !t.IsAny(",", ")"); t = l.nextOutside() {
			if t.Kind == End {
				return nil, false
			}
			cell.End = l.pos
		}
		row = append(row, cell)
		if t.Is(")") {
			break
		}
	}
	return row, true
}
