package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// A Placeholder is a place for an argument.
type Placeholder struct {
	Span
	Index int    // from 0, for ? and $N; -1 for $0 and numbers out of range
	Name  string // for @name and {name:Type}
	Type  string // for {name:Type}, which the server fills in
}

// Placeholders lists the placeholders of sql in order. The ? of a ternary
// operator is none, nor is any ? beside $N. Inline data has none.
func Placeholders(sql string) []Placeholder {
	var found []Placeholder
	var ternaries ternaryFinder
	var previous Token
	numbered := false
	l := NewLexer(sql[:codeLen(sql)])
	for t := l.Next(); t.Kind != End; t = l.Next() {
		p := Placeholder{Span: Span{t.Pos, t.End()}}
		switch {
		case t.Is("?"):
			found = append(found, p)
		case t.Kind == Numbered:
			n, _ := strconv.ParseInt(t.Text[1:], 10, 32)
			p.Index = int(n) - 1
			numbered = true
			found = append(found, p)
		case t.Kind == Named:
			p.Name = t.Text[1:]
			found = append(found, p)
		case t.Is("{") && l.parameter(&p):
			found = append(found, p)
			t.Kind = Named
		}
		ternaries.see(previous, t, &l)
		previous = t
	}
	found = slices.DeleteFunc(found, func(p Placeholder) bool {
		return sql[p.Pos] == '?' && (numbered || ternaries.found[p.Pos])
	})
	questions := 0
	for i, p := range found {
		if sql[p.Pos] == '?' {
			found[i].Index = questions
			questions++
		}
	}
	return found
}

// A ternaryFinder pairs each lone colon with the last ? before it, in the same
// expression, that stands between two operands.
type ternaryFinder struct {
	depth      int
	candidates []ternaryCandidate
	found      map[int]bool // by offset
}

type ternaryCandidate struct{ pos, depth int }

// see takes note of t, which l has just consumed.
func (f *ternaryFinder) see(previous, t Token, l *Lexer) {
	if t.Kind != Symbol {
		return
	}
	switch t.Text[0] {
	case '(', '[', '{':
		f.depth++
	case ')', ']', '}':
		f.endExpression()
		f.depth--
	case ',':
		f.endExpression()
	case '?':
		if previous.endsOperand() && !(previous.Is("?") && f.isCandidate(previous)) && !l.Peek().Is(":") {
			f.candidates = append(f.candidates, ternaryCandidate{t.Pos, f.depth})
		}
	case ':':
		last := len(f.candidates) - 1
		// Neither a cast, x::T, nor a JSON path's type, x.:T.
		if last < 0 || f.candidates[last].depth != f.depth || previous.IsAny(":", ".") || l.Peek().Is(":") {
			return
		}
		if f.found == nil {
			f.found = map[int]bool{}
		}
		f.found[f.candidates[last].pos] = true
		f.candidates = f.candidates[:last]
	}
}

func (f *ternaryFinder) isCandidate(t Token) bool {
	return len(f.candidates) > 0 && f.candidates[len(f.candidates)-1].pos == t.Pos
}

func (f *ternaryFinder) endExpression() {
	for len(f.candidates) > 0 && f.candidates[len(f.candidates)-1].depth >= f.depth {
		f.candidates = f.candidates[:len(f.candidates)-1]
	}
}

// endsOperand reports whether an operator could follow t.
func (t Token) endsOperand() bool {
	if t.Kind == Symbol {
		return t.nesting() < 0 || t.Is("?")
	}
	return t.Kind != End && !t.IsAny(beforeOperand...)
}

// beforeOperand are the keywords that an expression follows.
var beforeOperand = []string{
	"SELECT", "DISTINCT", "WITH", "FROM", "ON", "WHERE", "PREWHERE", "HAVING", "QUALIFY", "BY", "LIMIT", "OFFSET",
	"AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "ILIKE", "CASE", "WHEN", "THEN", "ELSE", "INTERVAL",
}

// parameter consumes the rest of {name:Type}, or nothing if the brace opens a map.
func (l *Lexer) parameter(p *Placeholder) bool {
	start := l.pos
	if name := l.Next(); name.Kind == Word && l.Accept(":") && l.Peek().Kind == Word {
		typePos := l.pos
		for t := l.Next(); t.Kind != End && !t.Is("{"); t = l.Next() {
			if t.Is("}") {
				p.Name = name.Text
				p.Type = strings.TrimSpace(l.sql[typePos:t.Pos])
				p.End = t.End()
				return true
			}
		}
	}
	l.pos = start
	return false
}
