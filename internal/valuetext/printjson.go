package valuetext

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/chnative/chnative/native"
)

// AppendJSON appends a value as JSON. The guide may be nil.
func (p *Printer) AppendJSON(out []byte, c native.Column, row int, guide *Guide) ([]byte, error) {
	p.out = out
	p.jsonDocument(c, row, guide)
	return p.result()
}

func (p *Printer) jsonDocument(c native.Column, row int, guide *Guide) {
	outer := p.inJSON
	p.inJSON = true
	p.json(c, row, guide)
	p.inJSON = outer
}

func (p *Printer) json(c native.Column, row int, guide *Guide) {
	c, row = Unwrap(c, row)
	switch c := c.(type) {
	case nil:
		p.out = append(p.out, "null"...)
	case *native.JSONColumn:
		p.object(c, row, guide)
	case *native.TupleColumn:
		names := c.Type().Names
		if names == nil {
			p.list('[', ']', len(c.Elems), func(i int) { p.json(c.Elems[i], row, guide.at("")) })
			return
		}
		p.list('{', '}', len(names), func(i int) {
			p.jsonKey(names[i])
			p.json(c.Elems[i], row, guide.at(names[i]))
		})
	case *native.ArrayColumn:
		first, end := c.Offsets.Start(row), c.Offsets.Start(row+1)
		if c.Type().Kind == native.KindMap {
			p.jsonMap(c.Values.(*native.TupleColumn).Elems, first, end, guide)
			return
		}
		p.list('[', ']', end-first, func(i int) { p.json(c.Values, first+i, guide.at("")) })
	case scalarColumn:
		p.jsonScalar(c.Type(), c.At(row), guide)
	}
}

func (p *Printer) jsonMap(entries []native.Column, first, end int, guide *Guide) {
	p.list('{', '}', end-first, func(i int) {
		key := "null"
		if keys, row := Unwrap(entries[0], first+i); keys != nil {
			start := len(p.out)
			p.text(keys, row)
			key = string(p.out[start:])
			p.out = p.out[:start]
		}
		p.jsonKey(key)
		p.json(entries[1], first+i, guide.at(key))
	})
}

var errNotFinite = errors.New("JSON text cannot hold NaN or infinity")

func (p *Printer) jsonScalar(t *native.Type, cell []byte, guide *Guide) {
	switch {
	case t.Kind == native.KindString:
		p.out = appendJSONString(p.out, cell, p.Style)
	case isFloat(t) && (math.IsNaN(Float(cell)) || math.IsInf(Float(cell), 0)):
		p.out = append(p.out, "null"...)
		if p.Style != Server {
			p.fail(errNotFinite)
		}
	case isBare(t):
		p.scalar(t, cell)
	case isInstant(t):
		p.out = append(p.out, '"')
		p.instant(t, cell, guide != nil && guide.isTime)
		p.out = append(p.out, '"')
	default:
		start := len(p.out)
		p.scalar(t, cell)
		p.out = appendJSONString(p.out[:start], p.copyFrom(start), p.Style)
	}
}

func (p *Printer) jsonKey(key string) {
	p.out = append(appendJSONString(p.out, key, p.Style), ':')
}

// pathKey prints part of a path as a key, and returns the guide of its value.
func (p *Printer) pathKey(key string, parent *Guide) *Guide {
	if p.EscapedDots {
		key = UnescapeKey(key)
	}
	p.jsonKey(key)
	return parent.at(key)
}

// object nests a row's dotted paths. If a has a value of its own, a.b stays a
// dotted key beside it.
func (p *Printer) object(c *native.JSONColumn, row int, guide *Guide) {
	if c.Text.Len() > 0 {
		p.out = append(p.out, c.Text.At(row)...)
		return
	}
	// A level is an open object, and the length of the prefix that it stands for.
	type level struct {
		prefix int
		guide  *Guide
	}
	open := append(make([]level, 0, 8), level{guide: guide})
	last := ""
	p.out = append(p.out, '{')
	for path, entry := range Paths(c, row) {
		for !strings.HasPrefix(path, last[:open[len(open)-1].prefix]) {
			open = open[:len(open)-1]
			p.out = append(p.out, '}')
		}
		last = path
		if p.out[len(p.out)-1] != '{' {
			p.out = append(p.out, ',')
		}
		parent := open[len(open)-1]
		for {
			key, _, dotted := strings.Cut(path[parent.prefix:], ".")
			if !dotted || hasPath(c, row, path[:parent.prefix+len(key)]) {
				break
			}
			parent = level{parent.prefix + len(key) + 1, p.pathKey(key, parent.guide)}
			open = append(open, parent)
			p.out = append(p.out, '{')
		}
		inner := p.pathKey(path[parent.prefix:], parent.guide)
		if entry < 0 {
			p.json(c.Typed[^entry], row, inner)
		} else {
			p.json(c.Values, entry, inner)
		}
	}
	for range open {
		p.out = append(p.out, '}')
	}
}

// appendJSONString passes invalid UTF-8 through, where encoding/json would
// replace it. The server also escapes slashes and the two Unicode line breaks.
func appendJSONString[S string | []byte](out []byte, s S, style Style) []byte {
	out = append(out, '"')
	start := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"', c == '\\', c == '/' && style == Server:
			out = append(append(out, s[start:i]...), '\\')
			start = i
		case c < ' ':
			out = appendJSONControl(append(out, s[start:i]...), c)
			start = i + 1
		case c == 0xe2 && style == Server && i+2 < len(s) && s[i+1] == 0x80 && s[i+2]|1 == 0xa9:
			out = fmt.Appendf(append(out, s[start:i]...), `\u202%d`, s[i+2]&0xf)
			i += 2
			start = i + 1
		}
	}
	return append(append(out, s[start:]...), '"')
}

func appendJSONControl(out []byte, c byte) []byte {
	if short := strings.IndexByte("\b\f\n\r\t", c); short >= 0 {
		return append(out, '\\', "bfnrt"[short])
	}
	return fmt.Appendf(out, `\u%04X`, c)
}
