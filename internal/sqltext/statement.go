package sqltext

import "strings"

// An Effect is what running a statement changes.
type Effect uint8

// The effects. Anything unrecognised counts as Writes.
const (
	Writes  Effect = iota
	Reads          // nothing
	Inserts        // a table's rows
	Sets           // the session's settings or role
	Scopes         // what names mean in the session: USE and temporary tables
)

// ChangesSession reports whether the effect outlives the statement on its connection.
func (e Effect) ChangesSession() bool { return e == Sets || e == Scopes }

// EffectOf classifies a statement by its first words.
func EffectOf(sql string) Effect {
	l := NewLexer(sql)
	for l.Accept("(") {
	}
	switch t := l.Next(); {
	case t.Is("WITH"):
		if l.seekInsert() {
			return Inserts
		}
		return Reads
	case t.Is("INSERT"):
		return Inserts
	case t.Is("SELECT"), t.Is("FROM"), t.Is("SHOW"), t.Is("DESCRIBE"), t.Is("DESC"), t.Is("EXISTS"), t.Is("EXPLAIN"):
		return Reads
	case t.Is("SET") && !(l.Accept("DEFAULT") && l.Accept("ROLE")):
		return Sets
	case t.Is("USE"), t.Is("BEGIN"), t.Is("START") && l.Accept("TRANSACTION"):
		return Scopes
	case t.Is("CREATE"), t.Is("REPLACE"):
		_ = l.Accept("OR") && l.Accept("REPLACE")
		if l.Accept("TEMPORARY") {
			return Scopes
		}
	}
	return Writes
}

// seekInsert moves past the INSERT that a leading WITH clause belongs to, if any.
func (l *Lexer) seekInsert() bool {
	for t := l.nextOutside(); t.Kind != End && !t.Is("SELECT"); t = l.nextOutside() {
		if t.Is("INSERT") && l.Peek().Is("INTO") {
			return true
		}
	}
	return false
}

// nextOutside is Next, but for an opening bracket it also consumes all up to its partner.
func (l *Lexer) nextOutside() Token {
	first := l.Next()
	for depth := first.nesting(); depth > 0; {
		t := l.Next()
		if t.Kind == End {
			break
		}
		depth += t.nesting()
	}
	return first
}

func (t Token) nesting() int {
	if t.Kind == Symbol {
		switch t.Text[0] {
		case '(', '[', '{':
			return 1
		case ')', ']', '}':
			return -1
		}
	}
	return 0
}

// Setting returns the value that a SET statement, or a SETTINGS clause of the
// outermost query, gives to a setting. DEFAULT gives the empty string.
func Setting(sql, name string) (value string, found bool) {
	if !strings.Contains(sql, name) {
		return "", false
	}
	l, inSettings := NewLexer(sql[:codeLen(sql)]), false
	for t := l.nextOutside(); t.Kind != End; t = l.nextOutside() {
		inSettings = inSettings || t.Is("SET") || t.Is("SETTINGS")
		if inSettings && t.IsName() && t.Value() == name && l.Accept("=") {
			if value, found = "", true; !l.Accept("DEFAULT") {
				value = l.Next().Value()
			}
		}
	}
	return value, found
}

// HasPhrase reports whether sql has these two keywords or symbols in a row.
func HasPhrase(sql, first, second string) bool {
	l := NewLexer(sql)
	for t := l.Next(); t.Kind != End; t = l.Next() {
		if t.Is(first) && l.Peek().Is(second) {
			return true
		}
	}
	return false
}

// Redact replaces each literal with ? and drops comments and inline data, so
// that the text is fit for a log.
func Redact(sql string) string {
	var b strings.Builder
	l, end := NewLexer(sql[:codeLen(sql)]), 0
	for t := l.Next(); t.Kind != End; t = l.Next() {
		if t.Pos > end && end > 0 {
			b.WriteByte(' ')
		}
		if end = t.End(); t.Kind == String || t.Kind == Number || t.Kind == Unclosed || t.Is("true") || t.Is("false") {
			t.Text = "?"
		}
		b.WriteString(t.Text)
	}
	return b.String()
}

// codeLen returns the length of sql without the data after an INSERT's FORMAT.
func codeLen(sql string) int {
	if insert, ok := ParseInsert(sql); ok && insert.Source == Inline {
		return insert.DataPos
	}
	return len(sql)
}
