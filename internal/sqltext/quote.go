package sqltext

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// The control bytes that the server escapes, and the letters that it uses.
const (
	controlBytes   = "\b\f\n\r\t\x00"
	controlLetters = "bfnrt0"
)

// AppendEscaped appends s with backslashes, control bytes and quote escaped.
func AppendEscaped[S string | []byte](dst []byte, s S, quote byte) []byte {
	for i := range len(s) {
		c := s[i]
		if c == quote && c != 0 || c == '\\' {
			dst = append(dst, '\\')
		} else if c < ' ' {
			if j := strings.IndexByte(controlBytes, c); j >= 0 {
				dst = append(dst, '\\')
				c = controlLetters[j]
			}
		}
		dst = append(dst, c)
	}
	return dst
}

// AppendString appends s as a string literal.
func AppendString[S string | []byte](dst []byte, s S) []byte {
	return append(AppendEscaped(append(dst, '\''), s, '\''), '\'')
}

// AppendName appends name in backquotes.
func AppendName(dst []byte, name string) []byte {
	return append(AppendEscaped(append(dst, '`'), name, '`'), '`')
}

// QuoteName returns name in backquotes.
func QuoteName(name string) string { return string(AppendName(make([]byte, 0, 64), name)) }

// QuoteNameIfNeeded spells name as the server does inside a type name.
func QuoteNameIfNeeded(name string) string {
	switch strings.ToLower(name) {
	case "", "null", "distinct", "all", "table", "select", "from", "values":
	default:
		if wordLen(name) == len(name) && !isDigit(name[0]) {
			return name
		}
	}
	return QuoteName(name)
}

// Value returns what a name or a string stands for, without quotes and escapes.
func (t Token) Value() string {
	s := t.Text
	switch {
	case t.Kind != String && t.Kind != QuotedName:
		return s
	case s[0] == '$':
		n := len(heredocTag(s))
		return s[n : len(s)-n]
	case s[0] >= 0x80:
		return s[len("‘") : len(s)-len("’")]
	case s[0] == 'x' || s[0] == 'X':
		b, _ := hex.DecodeString(s[2 : len(s)-1]) // the server reports bad digits
		return string(b)
	}
	return unescape(s[1:len(s)-1], s[0])
}

func unescape(s string, quote byte) string {
	if strings.IndexByte(s, '\\') < 0 && strings.IndexByte(s, quote) < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c != '\\' && c != quote || i+1 == len(s) {
			out = append(out, c)
			continue
		}
		i++
		c = s[i]
		if j := strings.IndexByte(controlLetters+"ave", c); j >= 0 {
			c = (controlBytes + "\a\v\x1b")[j]
		} else if b, err := strconv.ParseUint(s[i+1:min(i+3, len(s))], 16, 8); c == 'x' && err == nil {
			c = byte(b)
			i += 2
		} else if c == 'N' {
			continue
		} else if c >= ' ' && strings.IndexByte("\\'\"`/=", c) < 0 {
			out = append(out, '\\') // kept for the sake of LIKE and regular expressions
		}
		out = append(out, c)
	}
	return string(out)
}

// A Table is a table's name, and its database unless that is empty.
type Table struct{ Database, Name string }

// ParseTable parses exactly [database.]table.
func ParseTable(text string) (Table, error) {
	l := NewLexer(text)
	var table Table
	t := l.Next()
	if t.IsName() && t.Value() != "" && l.Accept(".") {
		table.Database = t.Value()
		t = l.Next()
	}
	table.Name = t.Value()
	if !t.IsName() || table.Name == "" || l.Next().Kind != End {
		return Table{}, fmt.Errorf("%q is not a table name: want [database.]table, with backquotes around unusual names", text)
	}
	return table, nil
}

// String returns the name quoted for SQL.
func (t Table) String() string { return string(t.Append(make([]byte, 0, 128))) }

// Append appends the name quoted for SQL.
func (t Table) Append(dst []byte) []byte {
	if t.Database != "" {
		dst = append(AppendName(dst, t.Database), '.')
	}
	return AppendName(dst, t.Name)
}
