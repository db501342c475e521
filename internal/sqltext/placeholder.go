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
	Set   SetSyntax
}

// SetSyntax says whether a placeholder is the right side of IN.
type SetSyntax uint8

// The ways to write a set.
const (
	NotSet       SetSyntax = iota
	BareSet                // IN ?
	BracketedSet           // IN (?)
)

// Placeholders lists the placeholders of sql in order. Where another style is
// in use, ? is the ternary operator. Inline data has none.
func Placeholders(sql string) []Placeholder {
	var found []Placeholder
	var before [2]Token
	l, questions := NewLexer(sql[:codeLen(sql)]), 0
	for t := l.Next(); t.Kind != End; before[0], before[1], t = before[1], t, l.Next() {
		p := Placeholder{Span: Span{t.Pos, t.End()}}
		switch {
		case t.Is("?"):
			p.Index = questions
			questions++
		case t.Kind == Numbered:
			n, _ := strconv.ParseInt(t.Text[1:], 10, 32)
			p.Index = int(n) - 1
		case t.Kind == Named:
			p.Name = t.Text[1:]
		case t.Is("{") && l.parameter(&p):
		default:
			continue
		}
		if before[1].Is("IN") {
			p.Set = BareSet
		} else if before[0].Is("IN") && before[1].Is("(") && l.Peek().Is(")") {
			p.Set = BracketedSet
		}
		found = append(found, p)
	}
	if questions < len(found) {
		found = slices.DeleteFunc(found, func(p Placeholder) bool { return sql[p.Pos] == '?' })
	}
	return found
}

// parameter consumes the rest of {name:Type}, or nothing if the brace opens a map.
func (l *Lexer) parameter(p *Placeholder) bool {
	start := l.pos
	if name := l.Next(); name.Kind == Word && l.Accept(":") && l.Peek().Kind == Word {
		typePos := l.pos
		for t := l.Next(); t.Kind != End && !t.Is("{"); t = l.Next() {
			if t.Is("}") {
				p.Name, p.Type, p.End = name.Text, strings.TrimSpace(l.sql[typePos:t.Pos]), t.End()
				return true
			}
		}
	}
	l.pos = start
	return false
}
