package sqltext

import (
	"fmt"
	"strings"
)

// Split returns the statements of a script, each without its semicolon and the
// comments around it.
func Split(script string) ([]string, error) {
	var statements []string
	l := NewLexer(script)
	for {
		for l.Accept(";") {
		}
		first := l.Peek()
		if first.Kind == End {
			return statements, nil
		}
		end, err := l.skipStatement()
		if err != nil {
			return nil, err
		}
		statements = append(statements, script[first.Pos:end])
	}
}

// skipStatement consumes a statement, and returns the offset of its end.
func (l *Lexer) skipStatement() (end int, err error) {
	ahead := *l
	insert, _ := ahead.insert()
	l.lastTags = ahead.lastTags
	for t := l.Next(); t.Kind != End && !t.Is(";"); t = l.Next() {
		if t.Kind == Unclosed {
			line := 1 + strings.Count(l.sql[:t.Pos], "\n")
			return 0, fmt.Errorf("line %d: the quote or comment at %.20q is never closed", line, t.Text)
		}
		end = t.End()
		if insert.Source == Inline && end == insert.DataPos {
			l.pos += dataLen(l.sql[end:], insert.Format)
			return l.pos, nil
		}
	}
	return end, nil
}

// dataLen measures the data that follows the name of a format. As in
// clickhouse-client, an empty line ends it. So does a semicolon that cannot be
// data: one that comes first, is alone on its line, or lies outside JSON's strings.
func dataLen(s, format string) int {
	if strings.HasPrefix(strings.TrimLeft(s, " \t"), ";") {
		return 0
	}
	format = strings.ToUpper(format)
	isJSON := strings.Contains(format, "JSON")
	isCSV := strings.HasPrefix(format, "CSV")
	quoted := false
	var previous byte // the last byte that is not a space
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == ' ':
			continue
		case quoted && isJSON && c == '\\':
			i++
		case quoted:
			quoted = c != '"'
		case c == '"':
			// In CSV, a quote within a field is a character like any other.
			quoted = isJSON || isCSV && strings.IndexByte(",;|\t\n\"\x00", previous) >= 0
		case c == ';' && isJSON:
			return i
		case c == '\n' && (!isJSON || previous == '}' || previous == ']') && endsData(s[i+1:]):
			return len(strings.TrimSuffix(s[:i], "\r"))
		}
		if i < len(s) && s[i] != '\r' {
			previous = s[i]
		}
	}
	return len(s)
}

// endsData reports whether s starts with a line that is empty or a semicolon.
func endsData(s string) bool {
	line, _, _ := strings.Cut(s, "\n")
	line = strings.TrimSuffix(line, "\r")
	return line == "" || line == ";"
}
