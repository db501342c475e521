package sqltext

import "strings"

// A Source is where an INSERT's rows come from.
type Source uint8

// The sources of rows.
const (
	Client Source = iota // blocks that follow the statement
	Values               // tuples after VALUES
	Inline               // text after FORMAT
	Select               // a query, or a file
)

// An Insert is the shape of an INSERT statement.
type Insert struct {
	Source Source
	// TableLen is the length of the text through the table's name, and Listed
	// says whether a list of columns follows that.
	TableLen int
	Listed   bool
	// HeadLen is the length of the text before VALUES or FORMAT, to the end of its last token.
	HeadLen int
	// Input says that the rows feed the input() table function.
	Input bool
	// DataPos is the offset of the data, for Values and Inline.
	DataPos int
}

// ParseInsert finds the parts of sql, if it is an INSERT.
func ParseInsert(sql string) (Insert, bool) {
	l := NewLexer(sql)
	if !l.Accept("INSERT") && !(l.Accept("WITH") && l.seekInsert()) {
		return Insert{}, false
	}
	l.skipTarget()
	insert, query := Insert{TableLen: l.pos, Listed: l.Peek().Is("(")}, false
	for {
		insert.HeadLen = l.pos
		ahead := l
		opensQuery := ahead.Accept("(") && ahead.Peek().startsQuery()
		t := l.nextOutside()
		switch {
		case t.Kind == End || t.Is(";") && l.atEnd():
			if query {
				insert.Source = Select
			}
			return insert, true
		case t.Is(";"): // a second statement, which the server will refuse
			return Insert{Source: Select}, true
		case opensQuery || t.startsQuery():
			query = true
			insert.Input = insert.Input || HasPhrase(sql[t.Pos:l.pos], "input", "(")
		case query && t.Is("input") && l.Peek().Is("("):
			insert.Input = true
		case t.Is("VALUES") && !query:
			if insert.DataPos = l.pos; !l.atEnd() {
				insert.Source = Values
			}
			return insert, true
		case t.Is("FORMAT") && (!query || insert.Input) && l.Peek().Kind == Word:
			// In a text format, what looks like a comment may be a row.
			format := l.Next()
			if insert.DataPos = l.pos; strings.Trim(sql[l.pos:], " \t\r\n;") != "" && !(format.Is("Native") && l.atEnd()) {
				insert.Source = Inline
			}
			return insert, true
		}
	}
}

// skipTarget passes the table's name, which may look like a keyword.
func (l *Lexer) skipTarget() {
	l.Accept("INTO")
	if ahead := *l; ahead.Accept("TABLE") && !ahead.Peek().Is("(") && !ahead.Peek().Is(".") && !ahead.atEnd() {
		*l = ahead
	}
	if ahead := *l; ahead.Accept("FUNCTION") && ahead.Next().Kind == Word && ahead.Peek().Is("(") {
		*l = ahead
	} else if l.nextOutside(); !l.Accept(".") {
		return
	}
	l.nextOutside()
}

func (t Token) startsQuery() bool { return t.Is("SELECT") || t.Is("WITH") || t.Is("FROM") }

// atEnd reports whether only semicolons remain.
func (l Lexer) atEnd() bool {
	for l.Accept(";") {
	}
	return l.Next().Kind == End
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

// A Span is a range of a statement's text.
type Span struct{ Pos, End int }

// Tuples splits the data of a Values insert into the cells of its rows. It
// also returns a SETTINGS clause that follows them. If anything else follows,
// ok is false.
func (insert Insert) Tuples(sql string) (rows [][]Span, settings Span, ok bool) {
	l := Lexer{sql: sql, pos: insert.DataPos}
	for l.Accept("(") {
		var row []Span
		for closed := l.Accept(")"); !closed; {
			cell := Span{Pos: l.Peek().Pos, End: l.pos}
			t := l.nextOutside()
			for ; !t.Is(",") && !t.Is(")"); t = l.nextOutside() {
				if t.Kind == End {
					return nil, Span{}, false
				}
				cell.End = l.pos
			}
			row, closed = append(row, cell), t.Is(")") || l.Accept(")")
		}
		rows = append(rows, row)
		l.Accept(",")
	}
	if t := l.Peek(); t.Is("SETTINGS") {
		for settings.Pos = t.Pos; !l.Peek().Is(";") && l.Next().Kind != End; {
			settings.End = l.pos
		}
	}
	return rows, settings, l.atEnd()
}
