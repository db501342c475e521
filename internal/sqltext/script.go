package sqltext

import (
	"errors"
	"fmt"
	"strings"
)

// Split returns the statements of a script, each without its semicolon and the
// comments around it.
func Split(script string) ([]string, error) {
	if !strings.Contains(script, "\n") && strings.Contains(strings.TrimSpace(script), "\r") {
		return nil, errors.New("the lines end in a carriage return alone, at which the server ends no comment and no row: convert them to line feeds")
	}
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
			return 0, fmt.Errorf("line %d: the quote or comment at %.20q is never closed", l.lineOf(t.Pos), t.Text)
		}
		end = t.End()
		if insert.Source == Inline && end == insert.DataPos {
			n, certain := dataLen(l.sql[end:], insert.Format)
			l.pos += n
			if !certain {
				return 0, fmt.Errorf("line %d: the semicolon may be data, or may end the INSERT: "+
					"to end it, put the semicolon on a line of its own; to keep it, quote the field or import the data as a file", l.lineOf(l.pos))
			}
			return l.pos, nil
		}
	}
	return end, nil
}

func (l *Lexer) lineOf(pos int) int { return 1 + strings.Count(l.sql[:pos], "\n") }

// dataLen measures the data that follows the name of a format. As in
// clickhouse-client, an empty line ends it. So does a semicolon that cannot be
// data: one that comes first, is alone on its line, or lies outside JSON's strings.
// Where a row ends in one that may be meant to end the statement, the length is not certain.
func dataLen(s, format string) (n int, certain bool) {
	if strings.HasPrefix(strings.TrimLeft(s, " \t"), ";") {
		return 0, true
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
			return i, true
		case c == '\n' && (!isJSON || previous == '}' || previous == ']') && endsData(s[i+1:]):
			data := strings.TrimSuffix(s[:i], "\r")
			return len(data), !endsInLoneSemicolon(data) || strings.HasPrefix(strings.TrimLeft(s[i+1:], " "), ";")
		case c == '\n' && previous == ';' && startsStatement(s[i+1:]):
			return i, false
		}
		if i < len(s) && s[i] != '\r' {
			previous = s[i]
		}
	}
	return len(s), !endsInLoneSemicolon(s)
}

// endsInLoneSemicolon reports whether data ends in its only semicolon, which is then hardly a separator.
func endsInLoneSemicolon(data string) bool {
	data = strings.TrimSpace(data)
	return data != "" && strings.IndexByte(data, ';') == len(data)-1
}

// endsData reports whether s starts with a line that is blank or a semicolon. A tab is data.
func endsData(s string) bool {
	line, _, _ := strings.Cut(s, "\n")
	line = strings.Trim(line, " \r")
	return line == "" || line == ";"
}

var statementKeywords = strings.Fields(`ALTER ATTACH BACKUP CHECK CREATE DELETE DESCRIBE DETACH DROP EXCHANGE EXPLAIN GRANT INSERT
	KILL OPTIMIZE RENAME REPLACE RESTORE REVOKE SELECT SET SHOW SYSTEM TRUNCATE UNDROP UPDATE USE WITH`)

// startsStatement reports whether s starts with a comment, or with a statement's first word and a space.
func startsStatement(s string) bool {
	s = strings.TrimLeft(s, " ")
	word, rest := s[:wordLen(s)], s[wordLen(s):]
	if word == "" {
		return strings.HasPrefix(s, "-- ") || strings.HasPrefix(s, "/*")
	}
	return rest != "" && strings.IndexByte(" \r\n", rest[0]) >= 0 && Token{Kind: Word, Text: word}.IsAny(statementKeywords...)
}
