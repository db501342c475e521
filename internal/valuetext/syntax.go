package valuetext

import (
	"fmt"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// A node is one value in a text. The nodes of its items follow it directly; a
// map's items are its keys and values in turn.
type node struct {
	text  string // with its quotes or brackets
	items int
	size  int // the number of nodes, with all those inside

	inferred string // its type in a Dynamic, once that is known
}

func (n *node) isQuoted() bool { return n.text[0] == '\'' }

func (n *node) isBare() bool { return strings.IndexByte(delimiters, n.text[0]) < 0 }

func (n *node) isNull() bool { return strings.EqualFold(n.text, "NULL") }

func (n *node) unquoted() string {
	return sqltext.Token{Kind: sqltext.String, Text: n.text}.Value()
}

// A tree is a node and all those inside it.
type tree []node

// each calls visit for the items of the first node, until one fails.
func (t tree) each(visit func(i int, item tree) error) error {
	rest := t[1:]
	for i := range t[0].items {
		item := rest[:rest[0].size]
		if err := visit(i, item); err != nil {
			return err
		}
		rest = rest[len(item):]
	}
	return nil
}

const (
	spaces     = " \t\n\v\f\r"
	delimiters = "'[](){},:"
)

// A scanner splits a text into nodes, without regard to types.
type scanner struct {
	text  string
	pos   int
	nodes tree
}

// scan returns the nodes of a text that is one value, in the memory of reuse.
func scan(reuse tree, text string) (tree, error) {
	s := scanner{text: text, nodes: reuse[:0]}
	if err := s.value(0); err != nil {
		return s.nodes, err
	}
	s.skipSpaces()
	if s.pos < len(text) {
		return s.nodes, s.want("the end")
	}
	return s.nodes, nil
}

func (s *scanner) want(what string) error {
	if s.pos == len(s.text) {
		return fmt.Errorf("the text ends where %s belongs", what)
	}
	return fmt.Errorf("at offset %d, %.20q is where %s belongs", s.pos, s.text[s.pos:], what)
}

func (s *scanner) skipSpaces() {
	for s.pos < len(s.text) && strings.IndexByte(spaces, s.text[s.pos]) >= 0 {
		s.pos++
	}
}

// accept consumes the next byte after any spaces, if it is c.
func (s *scanner) accept(c byte) bool {
	s.skipSpaces()
	if s.pos == len(s.text) || s.text[s.pos] != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) value(depth int) error {
	if depth > native.DefaultMaxDepth {
		return fmt.Errorf("the text is nested more than %d deep", native.DefaultMaxDepth)
	}
	s.skipSpaces()
	start, index := s.pos, len(s.nodes)
	s.nodes = append(s.nodes, node{})
	var items int
	var err error
	switch {
	case s.accept('['):
		items, err = s.items(']', depth)
	case s.accept('('):
		items, err = s.items(')', depth)
	case s.accept('{'):
		items, err = s.items('}', depth)
	case s.accept('\''):
		err = s.quoted()
	default:
		err = s.bare()
	}
	s.nodes[index] = node{text: s.text[start:s.pos], items: items, size: len(s.nodes) - index}
	return err
}

// items scans to the closing bracket, before which a comma is allowed.
func (s *scanner) items(closer byte, depth int) (int, error) {
	count := 0
	for !s.accept(closer) {
		if err := s.value(depth + 1); err != nil {
			return 0, err
		}
		count++
		if closer == '}' {
			if !s.accept(':') {
				return 0, s.want("a colon")
			}
			if err := s.value(depth + 1); err != nil {
				return 0, err
			}
			count++
		}
		if !s.accept(',') && !strings.HasPrefix(s.text[s.pos:], string(closer)) {
			return 0, s.want("a comma or " + string(closer))
		}
	}
	return count, nil
}

// quoted scans to the closing quote. One that is doubled or escaped does not close.
func (s *scanner) quoted() error {
	for i := s.pos; i < len(s.text); i++ {
		switch {
		case s.text[i] == '\\', strings.HasPrefix(s.text[i:], "''"):
			i++
		case s.text[i] == '\'':
			s.pos = i + 1
			return nil
		}
	}
	s.pos = len(s.text)
	return s.want("a closing quote")
}

func (s *scanner) bare() error {
	rest := s.text[s.pos:]
	if strings.HasPrefix(rest, `"`) {
		return s.want("a value (strings go in single quotes)")
	}
	n := strings.IndexAny(rest, spaces+delimiters)
	if n < 0 {
		n = len(rest)
	}
	if n == 0 {
		return s.want("a value")
	}
	s.pos += n
	return nil
}
