package chcluster

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/chnative/chnative"
)

// This file reads the little SQL that the server prints of a Distributed table, and the start of a statement.

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a bare name, a keyword or a number
	nameToken             // a quoted name
	stringToken           // a quoted string
	symbolToken           // any other byte
)

type token struct {
	kind tokenKind
	// value is the text without quotes and escapes.
	value      string
	start, end int
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.value == symbol }
func (t token) isName() bool          { return t.kind == wordToken || t.kind == nameToken }

func (t token) isWord(word string) bool {
	return t.kind == wordToken && strings.EqualFold(t.value, word)
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// scan returns the first token of text at or after position.
func scan(text string, position int) (token, error) {
	start := skipBlanks(text, position)
	if start == len(text) {
		return token{kind: endToken, start: start, end: start}, nil
	}
	if strings.IndexByte("'`\"", text[start]) >= 0 {
		return scanQuoted(text, start)
	}
	end := start
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	if end == start {
		return token{symbolToken, text[start : start+1], start, start + 1}, nil
	}
	return token{wordToken, text[start:end], start, end}, nil
}

// skipBlanks returns the first position that is not in spaces or a comment.
func skipBlanks(text string, position int) int {
	rest := text[position:]
	for {
		rest = strings.TrimLeftFunc(rest, isBlank)
		switch {
		case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			rest = afterComment(rest)
		default:
			return len(text) - len(rest)
		}
	}
}

// isBlank includes the byte order mark and the characters without width, as the server does.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// afterComment returns what follows the /* comment */ that text starts with. Comments nest.
func afterComment(text string) string {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
		}
		if depth == 0 {
			return text[i+1:]
		}
	}
	return ""
}

// escapes are all that the server prints.
var escapes = map[byte]byte{'0': 0, 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '\\': '\\', '\'': '\'', '`': '`', '"': '"'}

func scanQuoted(text string, start int) (token, error) {
	quote := text[start]
	var value []byte
	for i := start + 1; i < len(text); i++ {
		b := text[i]
		more := i+1 < len(text)
		switch {
		case b == '\\' && more:
			i++
			escaped, known := escapes[text[i]]
			if !known {
				return token{}, fmt.Errorf("unknown escape %q", text[i-1:i+1])
			}
			b = escaped
		case b == quote && more && text[i+1] == quote:
			i++
		case b == quote && quote == '\'':
			return token{stringToken, string(value), start, i + 1}, nil
		case b == quote:
			return token{nameToken, string(value), start, i + 1}, nil
		}
		value = append(value, b)
	}
	return token{}, errors.New("a quote is not closed")
}

// tokenize returns all the tokens of text, and then an endToken.
func tokenize(text string) ([]token, error) {
	var tokens []token
	for position := 0; ; {
		next, err := scan(text, position)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, next)
		if next.kind == endToken {
			return tokens, nil
		}
		position = next.end
	}
}

// isInsert reports whether a statement is an INSERT, which may come after a WITH.
func isInsert(sql string) bool {
	first, _ := scan(sql, 0) // an error leaves it empty
	if !first.isWord("WITH") {
		return first.isWord("INSERT")
	}
	for previous := first; previous.kind != endToken; {
		next, err := scan(sql, previous.end)
		if err != nil {
			// A string that we cannot read. The setting does a read less harm than its lack does a write.
			return strings.Contains(strings.ToUpper(sql), "INSERT")
		}
		if previous.isWord("INSERT") && next.isWord("INTO") {
			return true
		}
		previous = next
	}
	return false
}

// firstList returns the text of each item between the first parentheses of text.
func firstList(text string) ([]string, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	var items []string
	var depth, start int
	for _, t := range tokens {
		if depth == 1 && (t.is(",") || t.is(")")) {
			items = append(items, strings.TrimSpace(text[start:t.start]))
			start = t.end
		}
		switch {
		case depth == 0 && t.is("("):
			start = t.end
			depth++
		case depth == 0:
		case depth == 1 && t.is(")"):
			return items, nil
		case t.is("("), t.is("["):
			depth++
		case t.is(")"), t.is("]"):
			depth--
		}
	}
	return nil, errors.New("there is no list in parentheses")
}

// constraintsOf returns the CONSTRAINT clauses of a CREATE TABLE.
func constraintsOf(create string) ([]string, error) {
	items, err := firstList(create)
	var constraints []string
	for _, item := range items {
		if strings.HasPrefix(item, "CONSTRAINT ") {
			constraints = append(constraints, item)
		}
	}
	return constraints, err
}

// A tableName has an empty database if it means the current one.
type tableName struct{ database, name string }

func parseTableName(text string) (tableName, bool) {
	tokens, _ := tokenize(text) // an error leaves none
	switch {
	case len(tokens) == 2 && tokens[0].isName():
		return tableName{name: tokens[0].value}, true
	case len(tokens) == 4 && tokens[0].isName() && tokens[1].is(".") && tokens[2].isName():
		return tableName{tokens[0].value, tokens[2].value}, true
	}
	return tableName{}, false
}

// String returns the name as SQL.
func (t tableName) String() string {
	if t.database == "" {
		return chnative.QuoteIdentifier(t.name)
	}
	return chnative.QuoteIdentifier(t.database) + "." + chnative.QuoteIdentifier(t.name)
}

// An engine is the arguments of a Distributed table.
type engine struct {
	cluster string // may have macros
	local   tableName
	key     string // empty if there is none
}

// parseEngine reads the column engine_full of system.tables.
func parseEngine(text string) (engine, error) {
	args, err := firstList(text)
	if err != nil {
		return engine{}, err
	}
	if len(args) < 3 {
		return engine{}, errors.New("the engine has too few arguments")
	}
	var names [3]string
	for i := range names {
		tokens, _ := tokenize(args[i]) // an error leaves none
		if len(tokens) != 2 || tokens[0].kind == symbolToken || tokens[0].value == "" {
			return engine{}, fmt.Errorf("the engine's argument %s is not a name", args[i])
		}
		names[i] = tokens[0].value
	}
	parsed := engine{cluster: names[0], local: tableName{names[1], names[2]}}
	if len(args) > 3 {
		parsed.key = args[3]
	}
	return parsed, nil
}
