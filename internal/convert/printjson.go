package convert

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// json prints a row as JSON. If the text is bound for a Go type with times in
// it, guide is that type: encoding/json reads them only as RFC 3339.
func (p *printer) json(c native.Column, row int, guide reflect.Type) {
	for guide != nil && guide.Kind() == reflect.Pointer && !pointsToItself(guide) {
		guide = guide.Elem()
	}
	c, row = unwrap(c, row)
	switch column := c.(type) {
	case nil:
		p.out = append(p.out, "null"...)
	case *native.JSONColumn:
		p.object(column, row, guide)
	case *native.TupleColumn:
		if names := c.Type().Names; names != nil {
			p.list('{', '}', len(names), func(i int) { p.member(names[i], column.Elems[i], row, guide) })
		} else {
			p.list('[', ']', len(column.Elems), func(i int) { p.json(column.Elems[i], row, guideFor(guide, "")) })
		}
	case *native.ArrayColumn:
		first, last := column.Offsets.Start(row), column.Offsets.Start(row+1)
		if c.Type().Kind != native.KindMap {
			p.list('[', ']', last-first, func(i int) { p.json(column.Values, first+i, guideFor(guide, "")) })
			return
		}
		entries := column.Values.(*native.TupleColumn).Elems
		p.list('{', '}', last-first, func(i int) {
			key := "null"
			if keys, at := unwrap(entries[0], first+i); keys != nil {
				key = string(p.unquoted(keys, at))
			}
			p.member(key, entries[1], first+i, guide)
		})
	case byteColumn:
		p.jsonScalar(column, row, guide)
	}
}

func (p *printer) jsonScalar(c byteColumn, row int, guide reflect.Type) {
	switch t := c.Type(); {
	case t.Kind == native.KindString:
		p.out = appendJSONString(p.out, c.At(row))
	case isFloat(t) && (math.IsNaN(loadFloat(c.At(row))) || math.IsInf(loadFloat(c.At(row)), 0)):
		p.err = errors.New("JSON text cannot hold NaN or infinity")
	case isBare(t):
		p.scalar(c, row)
	case isInstant(t) && guide == timeType:
		k := cachedClock(t)
		p.out = append(appendRFC3339(append(p.out, '"'), k.time(wire.Int(c.At(row), k.signed), k.zone(p.state).location)), '"')
	default:
		outer := p.dialect
		p.dialect = local
		p.out, p.dialect = appendJSONString(p.out, p.unquoted(c, row)), outer
	}
}

func (p *printer) member(key string, c native.Column, row int, guide reflect.Type) {
	p.out = append(appendJSONString(p.out, key), ':')
	p.json(c, row, guideFor(guide, key))
}

// object nests a row's dotted paths, as objectBuilder does.
func (p *printer) object(c *native.JSONColumn, row int, guide reflect.Type) {
	if c.Text.Len() > 0 {
		p.out = append(p.out, c.Text.At(row)...)
		return
	}
	type level struct {
		prefix int
		guide  reflect.Type
	}
	open, last := append(make([]level, 0, 8), level{guide: guide}), ""
	p.out = append(p.out, '{')
	for path, entry := range mergedPaths(c, row) {
		for !strings.HasPrefix(path, last[:open[len(open)-1].prefix]) {
			open, p.out = open[:len(open)-1], append(p.out, '}')
		}
		if last = path; p.out[len(p.out)-1] != '{' {
			p.out = append(p.out, ',')
		}
		parent := open[len(open)-1]
		for {
			key, _, dotted := strings.Cut(path[parent.prefix:], ".")
			if !dotted || hasPath(c, row, path[:parent.prefix+len(key)]) {
				break
			}
			parent = level{parent.prefix + len(key) + 1, guideFor(parent.guide, key)}
			open, p.out = append(open, parent), append(appendJSONString(p.out, key), ':', '{')
		}
		if entry < 0 {
			p.member(path[parent.prefix:], c.Typed[^entry], row, parent.guide)
		} else {
			p.member(path[parent.prefix:], c.Values, entry, parent.guide)
		}
	}
	for range open {
		p.out = append(p.out, '}')
	}
}

func hasPath(c *native.JSONColumn, row int, path string) bool {
	_, typed := slices.BinarySearch(c.Type().Names, path)
	entries := c.Paths[c.Offsets.Start(row):c.Offsets.Start(row+1)]
	_, found := slices.BinarySearchFunc(entries, path, func(index uint32, path string) int { return strings.Compare(c.Names[index], path) })
	return typed || found
}

var jsonFields bounded.Cache[reflect.Type, map[string]reflect.Type]

// guideFor returns the Go type that encoding/json puts a member or an element of g in, or nil.
func guideFor(g reflect.Type, key string) reflect.Type {
	if g == nil || pointsToItself(g) {
		return nil
	}
	switch g.Kind() {
	case reflect.Pointer:
		return guideFor(g.Elem(), key)
	case reflect.Slice, reflect.Array, reflect.Map:
		return g.Elem()
	case reflect.Struct:
		fields, _ := jsonFields.Load(g, func() (map[string]reflect.Type, error) {
			fields := map[string]reflect.Type{}
			for _, f := range reflect.VisibleFields(g) {
				name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
				fields[strings.ToLower(cmp.Or(name, f.Name))] = f.Type
			}
			return fields, nil
		})
		return fields[strings.ToLower(key)]
	}
	return nil
}

// appendJSONString passes invalid UTF-8 through, where encoding/json would replace it.
func appendJSONString[S string | []byte](out []byte, s S) []byte {
	out = append(out, '"')
	start := 0
	for i := range len(s) {
		if c := s[i]; c == '"' || c == '\\' {
			out, start = append(append(out, s[start:i]...), '\\'), i
		} else if c < ' ' {
			out, start = append(out, s[start:i]...), i+1
			if short := strings.IndexByte("\b\f\n\r\t", c); short >= 0 {
				out = append(out, '\\', "bfnrt"[short])
			} else {
				out = fmt.Appendf(out, `\u%04X`, c)
			}
		}
	}
	return append(append(out, s[start:]...), '"')
}
