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
	Mixed          // the session, and maybe data too: statements joined by PARALLEL WITH
)

// ChangesSession reports whether the effect outlives the statement on its connection.
func (e Effect) ChangesSession() bool { return e == Sets || e == Scopes || e == Mixed }

// ChangesData reports whether the effect may outlive the session.
func (e Effect) ChangesData() bool { return e == Writes || e == Inserts || e == Mixed }

// EffectOf classifies a statement by its first words, and by those of any that
// PARALLEL WITH joins to it.
func EffectOf(sql string) Effect {
	l := NewLexer(sql)
	effect := l.effect()
	if effect == Inserts {
		l = NewLexer(sql[:headLen(sql)])
	}
	if !containsFold(l.sql, "PARALLEL") {
		return effect
	}
	for t := l.Next(); t.Kind != End; t = l.Next() {
		if !t.Is("PARALLEL") || !l.Accept("WITH") || l.Peek().IsAny(withModifiers...) {
			continue
		}
		switch next := l.effect(); {
		case effect.ChangesSession() || next.ChangesSession():
			return Mixed
		case effect != Reads || next != Reads:
			effect = Writes
		}
	}
	return effect
}

// withModifiers follow the WITH that comes after a column named parallel.
var withModifiers = []string{"TOTALS", "ROLLUP", "CUBE", "FILL", "TIES"}

// effect classifies the statement that starts at l.
func (l Lexer) effect() Effect {
	for l.Accept("(") {
	}
	switch t := l.Next(); {
	case t.Is("INSERT"), t.Is("WITH") && l.seekInsert():
		return Inserts
	case t.IsAny("SELECT", "WITH", "FROM", "SHOW", "DESCRIBE", "DESC", "EXISTS", "EXPLAIN"):
		return Reads
	case t.Is("SET") && !(l.Accept("DEFAULT") && l.Accept("ROLE")):
		return Sets
	case t.IsAny("USE", "BEGIN"), t.Is("START") && l.Accept("TRANSACTION"):
		return Scopes
	case t.Is("EXECUTE") && l.Accept("AS"):
		return l.impersonation()
	case t.IsAny("CREATE", "REPLACE", "ATTACH"):
		_ = l.Accept("OR") && l.Accept("REPLACE")
		if l.Accept("TEMPORARY") {
			return Scopes
		}
	}
	return Writes
}

// impersonation classifies what follows EXECUTE AS. Without a statement after
// the user's name, the session becomes that user's.
func (l Lexer) impersonation() Effect {
	l.nextOutside()
	if l.Accept("@") {
		l.Next()
	}
	switch next := l.Peek(); {
	case l.atEnd():
		return Scopes
	case next.IsAny("PARALLEL", "EXECUTE") || l.effect().ChangesSession():
		return Mixed
	}
	return Writes
}

// seekInsert moves past the INSERT that a leading WITH clause belongs to, if any.
func (l *Lexer) seekInsert() bool {
	for t := l.nextOutside(); t.Kind != End && !t.IsAny("SELECT", ";", "PARALLEL"); t = l.nextOutside() {
		if t.Is("INSERT") && l.Peek().Is("INTO") {
			return true
		}
	}
	return false
}

// containsFold reports whether s contains an ASCII word, given in upper case, in any case.
func containsFold(s, word string) bool {
	for i := 0; i+len(word) <= len(s); i++ {
		if s[i]&^0x20 == word[0] && strings.EqualFold(s[i:i+len(word)], word) {
			return true
		}
	}
	return false
}

// FileClause returns "INTO OUTFILE" or "FROM INFILE" if sql has that clause, which
// only clickhouse-client carries out, and otherwise "".
func FileClause(sql string) string {
	sql = sql[:headLen(sql)]
	if !containsFold(sql, "FILE") {
		return ""
	}
	l := NewLexer(sql)
	for t := l.Next(); t.Kind != End; t = l.Next() {
		clause := ""
		switch {
		case t.Is("INTO") && l.Accept("OUTFILE"):
			clause = "INTO OUTFILE"
		case t.Is("FROM") && l.Accept("INFILE"):
			clause = "FROM INFILE"
		default:
			continue
		}
		// A table may have either name.
		if name := l.Peek(); name.Kind == String || name.Kind == Numbered || name.Kind == Named || name.IsAny("?", "{") {
			return clause
		}
	}
	return ""
}

// Setting returns the value that a SET statement, or a SETTINGS clause of the
// outermost query, gives to a setting. DEFAULT gives the empty string.
func Setting(sql, name string) (value string, found bool) {
	if !strings.Contains(sql, name) {
		return "", false
	}
	l := NewLexer(sql[:codeLen(sql)])
	inSettings := false
	for t := l.nextOutside(); t.Kind != End; t = l.nextOutside() {
		inSettings = inSettings || t.IsAny("SET", "SETTINGS")
		if !inSettings || !t.IsName() || t.Value() != name || !l.Accept("=") {
			continue
		}
		found = true
		value = ""
		if !l.Accept("DEFAULT") {
			value = l.Next().Value()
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
	l := NewLexer(sql[:codeLen(sql)])
	end := 0
	for t := l.Next(); t.Kind != End; t = l.Next() {
		if t.Pos > end && end > 0 {
			b.WriteByte(' ')
		}
		end = t.End()
		if t.Kind == String || t.Kind == Number || t.Kind == Unclosed || t.IsAny("true", "false") {
			t.Text = "?"
		}
		b.WriteString(t.Text)
	}
	return b.String()
}
