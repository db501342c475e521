// Package sqltext splits SQL into the same tokens as the server does, and
// answers the few questions that a driver has about a statement.
package sqltext

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Kind classifies a token.
type Kind uint8

// The kinds of token. Spaces and comments are not tokens.
const (
	End        Kind = iota
	Word            // a keyword or a bare name
	QuotedName      // `a`, "a" or “a”
	String          // 'a', ‘a’, x'61' or a heredoc
	Number
	Symbol   // one byte of punctuation or of an operator, or @@
	Numbered // $1
	Named    // @name
	Unclosed // a string, name or comment that the text ends in
)

// A Token is a piece of SQL.
type Token struct {
	Kind Kind
	Text string
	Pos  int // the offset of Text in the SQL
}

// End returns the offset after the token.
func (t Token) End() int { return t.Pos + len(t.Text) }

// Is reports whether t is this symbol, or this keyword in any letter case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// IsAny reports whether t is one of these symbols or keywords.
func (t Token) IsAny(texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

// IsName reports whether t can name a table or a column.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// A Lexer yields the tokens of a text. A copy of it marks a place to return to.
type Lexer struct {
	sql      string
	pos      int
	lastTags map[string]int // where each $tag$ last occurs
}

// NewLexer returns a Lexer at the start of sql.
func NewLexer(sql string) Lexer { return Lexer{sql: sql} }

// Peek returns the next token without consuming it.
func (l *Lexer) Peek() Token {
	pos := l.pos
	t := l.Next()
	l.pos = pos
	return t
}

// Accept consumes the next token if it is this keyword or symbol.
func (l *Lexer) Accept(text string) bool {
	t := l.Peek()
	if t.Is(text) {
		l.pos = t.End()
	}
	return t.Is(text)
}

// Next consumes a token.
func (l *Lexer) Next() Token {
	for l.pos < len(l.sql) {
		n := blankLen(l.sql[l.pos:])
		if n > 0 {
			l.pos += n
			continue
		}
		kind := Unclosed
		if n == 0 {
			kind, n = l.scan(l.sql[l.pos:])
		}
		if n < 0 {
			kind = Unclosed
			n = len(l.sql) - l.pos
		}
		l.pos += n
		return Token{kind, l.sql[l.pos-n : l.pos], l.pos - n}
	}
	return Token{Pos: l.pos}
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

// nesting is 1 for an opening bracket, -1 for a closing one, and otherwise 0.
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

// scan measures the token that s starts with; the length of an unclosed one is -1.
func (l *Lexer) scan(s string) (Kind, int) {
	switch c := s[0]; {
	case c == '\'':
		return String, quotedLen(s, 0)
	case c == '`' || c == '"':
		return QuotedName, quotedLen(s, 0)
	case len(s) > 1 && s[1] == '\'' && strings.IndexByte("xXbB", c) >= 0:
		return String, quotedLen(s, 1)
	case isDigit(c):
		return scanNumber(s)
	case c == '$':
		return l.scanDollar(s)
	case isWordByte(c):
		return Word, nameLen(s)
	case strings.HasPrefix(s, "@@"):
		return Symbol, 2
	case c == '@' && wordLen(s[1:]) > 0 && !l.followsName():
		return Named, 1 + wordLen(s[1:])
	case strings.HasPrefix(s, "‘"):
		return String, lenThrough(s, len("‘"), "’")
	case strings.HasPrefix(s, "“"):
		return QuotedName, lenThrough(s, len("“"), "”")
	}
	return Symbol, 1
}

// followsName tells the @ of user@host from that of a placeholder.
func (l *Lexer) followsName() bool {
	return l.pos > 0 && (isWordByte(l.sql[l.pos-1]) || strings.IndexByte("'`\"", l.sql[l.pos-1]) >= 0)
}

func (l *Lexer) scanDollar(s string) (Kind, int) {
	if tag := heredocTag(s); tag != "" && l.lastTag(tag) >= l.pos+len(tag) {
		return String, lenThrough(s, len(tag), tag)
	}
	if wordLen(s[1:]) == 0 {
		return Symbol, 1
	}
	n := nameLen(s)
	if strings.Trim(s[1:n], "0123456789") == "" {
		return Numbered, n
	}
	return Word, n
}

// lastTag keeps a text of many unclosed tags from costing a search for each.
func (l *Lexer) lastTag(tag string) int {
	if l.lastTags == nil {
		l.lastTags = map[string]int{}
		for i := range len(l.sql) {
			if t := heredocTag(l.sql[i:]); t != "" {
				l.lastTags[t] = i
			}
		}
	}
	return l.lastTags[tag]
}

func heredocTag(s string) string {
	if s[0] != '$' {
		return ""
	}
	if n := 1 + wordLen(s[1:]); n < len(s) && s[n] == '$' {
		return s[:n+1]
	}
	return ""
}

func scanNumber(s string) (Kind, int) {
	n := wordLen(s)
	hex := n > 2 && (s[1] == 'x' || s[1] == 'X' || s[1] == 'b' || s[1] == 'B')
	if !hex && strings.Trim(s[:n], "0123456789_eE") != "" {
		return Word, n // a name may start with a digit
	}
	if n < len(s) && s[n] == '.' {
		n += 1 + wordLen(s[n+1:])
	}
	exponent := "eE"
	if hex {
		exponent = "pP"
	}
	if n+1 < len(s) && strings.IndexByte(exponent, s[n-1]) >= 0 && (s[n] == '+' || s[n] == '-') && isDigit(s[n+1]) {
		n += 1 + wordLen(s[n+1:])
	}
	return Number, n
}

// blankLen measures the space or comment that s starts with: 0 for none, -1 if unclosed.
func blankLen(s string) int {
	switch c := s[0]; {
	case c == ' ' || '\t' <= c && c <= '\r':
		return 1
	case c >= 0x80:
		if r, size := utf8.DecodeRuneInString(s); strings.ContainsRune(unicodeSpaces, r) {
			return size
		}
	case len(s) > 1 && (c == '-' || c == '/' || c == '#'):
		switch s[:2] {
		case "--", "//", "# ", "#!":
			if n := strings.IndexByte(s, '\n'); n >= 0 {
				return n
			}
			return len(s)
		case "/*":
			return blockCommentLen(s)
		}
	}
	return 0
}

const unicodeSpaces = "\u0085\u00a0\u180e\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a" +
	"\u200b\u200c\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"

// blockCommentLen minds that comments nest.
func blockCommentLen(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			if depth == 0 {
				return i + 2
			}
			i++
		}
	}
	return -1
}

// quotedLen measures up to the quote that closes the one at s[open].
func quotedLen(s string, open int) int {
	for i := open + 1; i < len(s); i++ {
		switch {
		case s[i] == '\\', s[i] == s[open] && i+1 < len(s) && s[i+1] == s[open]:
			i++
		case s[i] == s[open]:
			return i + 1
		}
	}
	return -1
}

func lenThrough(s string, from int, closer string) int {
	if i := strings.Index(s[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return -1
}

func wordLen(s string) (n int) {
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

func nameLen(s string) (n int) {
	for n < len(s) && (isWordByte(s[n]) || s[n] == '$') {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
