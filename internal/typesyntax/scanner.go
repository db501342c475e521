// Package typesyntax reads the words, numbers and lists that type names are made of.
package typesyntax

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
)

// A Scanner keeps its first error, and is at the end of its text after that.
type Scanner struct {
	sqltext.Lexer
	text string
	err  error
}

// NewScanner returns a Scanner of text.
func NewScanner(text string) *Scanner {
	return &Scanner{Lexer: sqltext.NewLexer(text), text: text}
}

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// Fail stops the Scanner with err, unless that is nil or it has stopped already.
func (s *Scanner) Fail(err error) {
	if s.err == nil && err != nil {
		s.err = err
		s.Lexer = sqltext.NewLexer("")
	}
}

// Failf is Fail with a formatted error.
func (s *Scanner) Failf(format string, args ...any) {
	if s.err == nil {
		s.Fail(fmt.Errorf(format, args...))
	}
}

// Expect reads a symbol or a keyword.
func (s *Scanner) Expect(symbol string) {
	if t := s.Next(); !t.Is(symbol) {
		s.Failf("want %q, not %.100q", symbol, t.Text)
	}
}

// ExpectEnd fails if any text is left.
func (s *Scanner) ExpectEnd() {
	if rest := s.Next(); rest.Kind != sqltext.End {
		s.Failf("unexpected %.100q", rest.Text)
	}
}

// Number reads an integer from lo to hi.
func (s *Scanner) Number(lo, hi int) int {
	sign := ""
	if s.Accept("-") {
		sign = "-"
	}
	text := sign + s.Next().Text
	n, err := strconv.Atoi(text)
	if err != nil || n < lo || n > hi {
		s.Failf("want a number from %d to %d, not %.100q", lo, hi, text)
	}
	return n
}

// Count reads an integer that is not negative.
func (s *Scanner) Count() int { return s.Number(0, math.MaxInt32) }

// Quoted reads a string.
func (s *Scanner) Quoted() string {
	t := s.Next()
	if t.Kind != sqltext.String {
		s.Failf("want a string, not %.100q", t.Text)
	}
	return t.Value()
}

// Path reads a name, which may have dots.
func (s *Scanner) Path() string {
	var parts []string
	for more := true; more; more = s.Accept(".") {
		t := s.Next()
		if !t.IsName() {
			s.Failf("want a name, not %.100q", t.Text)
		}
		parts = append(parts, t.Value())
	}
	return strings.Join(parts, ".")
}

// List calls item for each comma-separated item before the closing bracket.
func (s *Scanner) List(item func()) {
	for more := !s.Peek().Is(")"); more; more = s.Accept(",") {
		item()
	}
}

// Bracketed reads round brackets, if they come next, and returns the text in them.
func (s *Scanner) Bracketed() string {
	open := s.Peek()
	if !s.Accept("(") {
		return ""
	}
	for depth := 1; ; {
		switch t := s.Next(); {
		case t.Is("("):
			depth++
		case t.Is(")") && depth == 1:
			return s.text[open.End():t.Pos]
		case t.Is(")"):
			depth--
		case t.Kind == sqltext.End:
			s.Failf("unclosed parameters")
			return ""
		}
	}
}
