// Package jsontext reads JSON text, and goes between documents and the
// dotted paths that a JSON column holds.
package jsontext

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

var (
	errIncomplete = errors.New("the JSON text is incomplete")
	errMore       = errors.New("more follows the JSON value")
	errNotUnicode = errors.New("it is not valid UTF-8, or has half of a surrogate pair")
	errTooDeep    = fmt.Errorf("the value is nested more than %d deep", native.DefaultMaxDepth)
)

// An Object is a JSON object as it was written, with any repeated keys.
type Object struct {
	Members []Member
}

// A Member is a key of an object, and its value.
type Member struct {
	Key   string
	Value any
}

// A Parser reads JSON text. Through encoding/json, which makes a map of each
// object and replaces bad Unicode, a row costs several times as much.
// The zero Parser is ready.
type Parser struct {
	text string
	pos  int
	err  error
	// The first used of objects are in values that Parse has returned.
	objects []*Object
	used    int

	strings mem.Boxer[string]
	numbers mem.Boxer[json.Number]
}

// Parse returns what encoding/json would with UseNumber, but an *Object for an
// object outside any array. Strings share the memory of text.
func (p *Parser) Parse(text string) (any, error) {
	if !utf8.ValidString(text) {
		return nil, errNotUnicode
	}
	p.text = text
	p.pos = 0
	p.err = nil
	value := p.value(0)
	p.skipSpace()
	if p.pos < len(text) {
		p.fail(errMore)
	}
	return value, p.err
}

// Reset lets p reuse the Objects that it has returned.
func (p *Parser) Reset() { p.used = 0 }

// WithMaps turns the Objects in a value from Parse into maps.
func WithMaps(value any) any {
	object, ok := value.(*Object)
	if !ok {
		return value
	}
	members := make(map[string]any, len(object.Members))
	for _, m := range object.Members {
		members[m.Key] = WithMaps(m.Value)
	}
	return members
}

func (p *Parser) newObject() *Object {
	if p.used == len(p.objects) {
		p.objects = append(p.objects, new(Object))
	}
	object := p.objects[p.used]
	object.Members = object.Members[:0]
	p.used++
	return object
}

// fail keeps the first error, and skips the rest of the text so that every loop ends.
func (p *Parser) fail(err error) {
	if p.err == nil {
		p.err = err
		p.pos = len(p.text)
	}
}

func (p *Parser) unexpected() {
	if p.pos == len(p.text) {
		p.fail(errIncomplete)
		return
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	p.fail(fmt.Errorf("invalid character %q at offset %d of the JSON text", r, p.pos))
}

// peek returns the next byte, or 0 at the end.
func (p *Parser) peek() byte {
	if p.pos < len(p.text) {
		return p.text[p.pos]
	}
	return 0
}

func (p *Parser) take(b byte) bool {
	found := p.peek() == b
	if found {
		p.pos++
	}
	return found
}

func (p *Parser) skipSpace() {
	for b := p.peek(); b <= ' ' && (b == ' ' || b == '\n' || b == '\t' || b == '\r'); b = p.peek() {
		p.pos++
	}
}

func (p *Parser) expect(text string) {
	for i := range len(text) {
		if !p.take(text[i]) {
			p.unexpected()
		}
	}
}

// more moves to the next item of a list, and reports whether there is one.
func (p *Parser) more(first bool, end byte) bool {
	p.skipSpace()
	if p.take(end) {
		return false
	}
	if !first {
		p.expect(",")
		p.skipSpace()
	}
	return p.err == nil
}

func (p *Parser) value(depth int) any {
	if depth > native.DefaultMaxDepth {
		p.fail(errTooDeep)
	}
	p.skipSpace()
	switch p.peek() {
	case '{':
		p.pos++
		object := p.newObject()
		for p.more(len(object.Members) == 0, '}') {
			key := p.quoted()
			p.skipSpace()
			p.expect(":")
			object.Members = append(object.Members, Member{key, p.value(depth + 1)})
		}
		return object
	case '[':
		p.pos++
		list := make([]any, 0, 4)
		for p.more(len(list) == 0, ']') {
			list = append(list, WithMaps(p.value(depth+1)))
		}
		return list
	case '"':
		return p.strings.Box(p.quoted())
	case 't':
		p.expect("true")
		return true
	case 'f':
		p.expect("false")
		return false
	case 'n':
		p.expect("null")
		return nil
	}
	return p.numbers.Box(json.Number(p.number()))
}

func (p *Parser) number() string {
	start := p.pos
	p.take('-')
	if !p.take('0') {
		p.digits()
	}
	if p.take('.') {
		p.digits()
	}
	if p.take('e') || p.take('E') {
		if !p.take('+') {
			p.take('-')
		}
		p.digits()
	}
	return p.text[start:p.pos]
}

func (p *Parser) digits() {
	end := p.pos
	for end < len(p.text) && p.text[end]-'0' <= 9 {
		end++
	}
	if end == p.pos {
		p.unexpected()
		return
	}
	p.pos = end
}

// quoted reads a string. One without escapes is a part of the text.
func (p *Parser) quoted() string {
	p.expect(`"`)
	var unescaped []byte
	for text := p.text; p.err == nil; {
		start, end := p.pos, p.pos
		for end < len(text) && text[end] >= ' ' && text[end] != '"' && text[end] != '\\' {
			end++
		}
		p.pos = end
		switch {
		case p.take('\\'):
			unescaped = utf8.AppendRune(append(unescaped, text[start:end]...), p.escaped())
		case !p.take('"'):
			p.unexpected()
		case unescaped == nil:
			return text[start:end]
		default:
			return string(append(unescaped, text[start:end]...))
		}
	}
	return ""
}

// escaped reads what follows a backslash.
func (p *Parser) escaped() rune {
	if i := strings.IndexByte(`"\/bfnrt`, p.peek()); i >= 0 {
		p.pos++
		return rune("\"\\/\b\f\n\r\t"[i])
	}
	r := p.codeUnit()
	if !utf16.IsSurrogate(r) {
		return r
	}
	var low rune
	if p.take('\\') && p.peek() == 'u' {
		low = p.codeUnit()
	}
	r = utf16.DecodeRune(r, low)
	if r == utf8.RuneError {
		p.fail(errNotUnicode)
	}
	return r
}

func (p *Parser) codeUnit() rune {
	p.expect("u")
	digits := p.text[p.pos:min(p.pos+4, len(p.text))]
	unit, err := strconv.ParseUint(digits, 16, 16)
	p.pos += len(digits)
	if err != nil {
		p.fail(fmt.Errorf(`%q in the JSON text is not an escape`, `\u`+digits))
	}
	return rune(unit)
}
