package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chnative/chnative/native"
)

// A textField is a member of an object in JSON text. The object itself is one
// with no key, which the members follow.
type textField struct {
	key   string
	value any
	next  *textField
	text  string // what value points to, if it is a string or a number
}

// A jsonParser reads text for flattening. Through encoding/json, which makes a
// map of each object and replaces bad Unicode, a row costs several times as much.
type jsonParser struct {
	text string
	pos  int
	err  error
	// The values that parse returns live in fields, until used is set back.
	fields []*textField
	used   int
}

var (
	stringBoxing = boxingOf(stringType)
	numberBoxing = boxingOf(reflect.TypeFor[json.Number]())

	errIncompleteJSON = errors.New("the JSON text is incomplete")
	errMoreJSON       = errors.New("more follows the JSON value")
	errNotUnicode     = errors.New("it is not valid UTF-8, or has half of a surrogate pair")
)

// parse returns what encoding/json would with UseNumber, but a *textField for an object outside any array.
func (p *jsonParser) parse(text string) (any, error) {
	if !utf8.ValidString(text) {
		return nil, errNotUnicode
	}
	p.text, p.pos, p.err = text, 0, nil
	root := p.newField()
	if p.value(root, 0); p.err == nil && strings.TrimSpace(text[p.pos:]) != "" {
		p.err = errMoreJSON
	}
	return root.value, p.err
}

// withMaps turns the objects in a value from parse into maps.
func withMaps(value any) any {
	object, ok := value.(*textField)
	if !ok {
		return value
	}
	members := map[string]any{}
	for f := object.next; f != nil; f = f.next {
		members[strings.Clone(f.key)] = withMaps(f.value) // an entryList keeps keys
	}
	return members
}

func (p *jsonParser) newField() *textField {
	if p.used == len(p.fields) {
		p.fields = append(p.fields, new(textField))
	}
	f := p.fields[p.used]
	f.next, p.used = nil, p.used+1
	return f
}

// fail keeps the first error, and skips the rest of the text so that every loop ends.
func (p *jsonParser) fail(err error) {
	if p.err == nil {
		p.err, p.pos = err, len(p.text)
	}
}

func (p *jsonParser) unexpected() {
	if p.pos == len(p.text) {
		p.fail(errIncompleteJSON)
		return
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	p.fail(fmt.Errorf("invalid character %q at offset %d of the JSON text", r, p.pos))
}

// peek returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	if p.pos < len(p.text) {
		return p.text[p.pos]
	}
	return 0
}

func (p *jsonParser) take(b byte) bool {
	found := p.peek() == b
	if found {
		p.pos++
	}
	return found
}

func (p *jsonParser) skipSpace() {
	for b := p.peek(); b <= ' ' && (b == ' ' || b == '\n' || b == '\t' || b == '\r'); b = p.peek() {
		p.pos++
	}
}

func (p *jsonParser) expect(text string) {
	for i := range len(text) {
		if !p.take(text[i]) {
			p.unexpected()
		}
	}
}

// more moves to the next item of a list, and reports whether there is one.
func (p *jsonParser) more(first bool, end byte) bool {
	if p.skipSpace(); p.take(end) {
		return false
	}
	if !first {
		p.expect(",")
		p.skipSpace()
	}
	return p.err == nil
}

func (p *jsonParser) value(f *textField, depth int) {
	if depth > native.DefaultMaxDepth {
		p.fail(errTooDeep)
	}
	switch p.skipSpace(); p.peek() {
	case '{':
		object := p.newField()
		f.value, p.pos = object, p.pos+1
		for last := object; p.more(last == object, '}'); last = last.next {
			last.next = p.newField()
			last.next.key = p.quoted()
			p.skipSpace()
			p.expect(":")
			p.value(last.next, depth+1)
		}
	case '[':
		list := make([]any, 0, 4)
		for p.pos++; p.more(len(list) == 0, ']'); {
			item := p.newField()
			p.value(item, depth+1)
			list = append(list, withMaps(item.value))
		}
		f.value = list
	case '"':
		f.text = p.quoted()
		stringBoxing.box(overOne(&f.value), 0, overOne(&f.text))
	case 't':
		p.expect("true")
		f.value = true
	case 'f':
		p.expect("false")
		f.value = false
	case 'n':
		p.expect("null")
		f.value = nil
	default:
		f.text = p.number()
		numberBoxing.box(overOne(&f.value), 0, overOne(&f.text))
	}
}

func (p *jsonParser) number() string {
	start := p.pos
	if p.take('-'); !p.take('0') {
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

func (p *jsonParser) digits() {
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
func (p *jsonParser) quoted() string {
	p.expect(`"`)
	var unescaped []byte
	for text := p.text; p.err == nil; {
		start, end := p.pos, p.pos
		for end < len(text) && text[end] >= ' ' && text[end] != '"' && text[end] != '\\' {
			end++
		}
		switch p.pos = end; {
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
func (p *jsonParser) escaped() rune {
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
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		p.fail(errNotUnicode)
	}
	return r
}

func (p *jsonParser) codeUnit() rune {
	p.expect("u")
	digits := p.text[p.pos:min(p.pos+4, len(p.text))]
	unit, err := strconv.ParseUint(digits, 16, 16)
	if p.pos += len(digits); err != nil {
		p.fail(fmt.Errorf(`%q in the JSON text is not an escape`, `\u`+digits))
	}
	return rune(unit)
}
