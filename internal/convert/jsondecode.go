package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"reflect"
	"strings"

	"github.com/chnative/chnative/native"
)

// decodeJSON fills a map[string]any from the paths, a string with the text,
// and anything else as encoding/json would from that text.
func decodeJSON(t *native.Type, g reflect.Type, style style) (decoder, error) {
	if classOf(g).text() {
		return decodePrinted(decodeText(stringColumnType, g), func(p *printer, c native.Column, row int) { p.json(c, row, nil) }), nil
	}
	if g.Kind() != reflect.Struct && g.Kind() != reflect.Map && !implements[json.Unmarshaler](g) {
		return nil, errMismatch(t, g)
	}
	isObject := g.ConvertibleTo(objectType) && !implements[json.Unmarshaler](g)
	var guide reflect.Type
	if holds(g, func(g reflect.Type) bool { return g == timeType }, nil) {
		guide = g
	}
	unmarshal, targets := json.Unmarshal, addresserOf(g)
	if holds(g, isAny, nil) {
		unmarshal = unmarshalExact
	}
	viaText := decodePrinted(decodeCells(func(_ *state, dst cursor, text []byte) error {
		err := unmarshal(text, targets.pointer(dst, 0))
		if isObject {
			parseNumbers(*at[map[string]any](dst, 0))
		}
		return err
	}), func(p *printer, c native.Column, row int) { p.json(c, row, guide) })
	if !isObject {
		return viaText, nil
	}
	if style == declared {
		style = plain
	}
	objects, err := decodeObjects(t, style)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		if c.(*native.JSONColumn).Text.Len() > 0 {
			return viaText(s, c, lo, hi, dst)
		}
		return objects(s, c, lo, hi, dst)
	}, err
}

// holds reports whether a value of g can contain a type that matches.
func holds(g reflect.Type, match func(reflect.Type) bool, seen map[reflect.Type]bool) bool {
	if seen == nil {
		seen = map[reflect.Type]bool{}
	}
	if match(g) || seen[g] {
		return match(g)
	}
	switch seen[g] = true; g.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holds(g.Elem(), match, seen)
	case reflect.Struct:
		for f := range g.Fields() {
			if holds(f.Type, match, seen) {
				return true
			}
		}
	}
	return false
}

// unmarshalExact keeps numbers in interfaces as json.Number, since a float64 could round them.
func unmarshalExact(text []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(into); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errIncompleteJSON
	} else if err != nil {
		return err
	}
	return unless(len(bytes.TrimSpace(text[d.InputOffset():])) == 0, errMoreJSON)
}

// parseNumbers replaces each json.Number, in place where it can.
func parseNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if number, err := parseJSONNumber(v); err == nil {
			return number
		}
	case []any:
		for i := range v {
			v[i] = parseNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = parseNumbers(v[key])
		}
	}
	return value
}

func decodeObjects(t *native.Type, style style) (decoder, error) {
	typedPaths, err := decodeTuples(&native.Type{Elems: t.Elems}, reflect.ArrayOf(len(t.Elems), anyType), style)
	entries := decodeVariants(anyType, style)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(*native.JSONColumn)
		first, last, n := column.Offsets.Start(lo), column.Offsets.Start(hi), len(t.Names)
		values, typedValues := make([]any, last-first), make([]any, n*(hi-lo))
		if last > first {
			if err := entries(s, column.Values, first, last, over(values)); err != nil {
				return moved(err, func(entry int) int { return rowOf(column.Offsets, entry) })
			}
		}
		if n > 0 {
			rows := cursor{over(typedValues).p, uintptr(n) * anyMemory.size}
			if err := typedPaths(s, &native.TupleColumn{Elems: column.Typed}, lo, hi, rows); err != nil {
				return err
			}
		}
		var object objectBuilder
		for row := lo; row < hi; row++ {
			object.root, object.open = make(map[string]any, n+column.Offsets.Start(row+1)-column.Offsets.Start(row)), object.open[:0]
			for path, entry := range mergedPaths(column, row) {
				if entry < 0 {
					object.set(path, typedValues[(row-lo)*n+^entry])
				} else {
					object.set(path, values[entry-first])
				}
			}
			*at[map[string]any](dst, row-lo) = object.root
		}
		return nil
	}, err
}

// mergedPaths yields a row's paths in order, each with the number of its entry
// or with the complement of its index among the typed paths.
func mergedPaths(c *native.JSONColumn, row int) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		typed, end := c.Type().Names, c.Offsets.Start(row+1)
		for i, entry := 0, c.Offsets.Start(row); i < len(typed) || entry < end; {
			if entry == end || i < len(typed) && typed[i] < c.Path(entry) {
				if i++; !yield(typed[i-1], ^(i - 1)) {
					return
				}
			} else if entry++; !yield(c.Path(entry-1), entry-1) {
				return
			}
		}
	}
}

// An objectBuilder nests dotted paths, which it is given in order.
type objectBuilder struct {
	root map[string]any
	// The objects that the last path lay in, and the length of the prefix that each stands for.
	open []openObject
	last string
}

type openObject struct {
	members map[string]any
	prefix  int
}

func (b *objectBuilder) set(path string, value any) {
	for len(b.open) > 0 && !strings.HasPrefix(path, b.last[:b.open[len(b.open)-1].prefix]) {
		b.open = b.open[:len(b.open)-1]
	}
	parent := openObject{members: b.root}
	if b.last = path; len(b.open) > 0 {
		parent = b.open[len(b.open)-1]
	}
	for len(b.open) < native.DefaultMaxDepth {
		key, _, dotted := strings.Cut(path[parent.prefix:], ".")
		if !dotted {
			break
		}
		// If a has a value of its own, a.b stays a dotted key beside it.
		if _, taken := parent.members[key]; taken {
			break
		}
		child := openObject{map[string]any{}, parent.prefix + len(key) + 1}
		parent.members[key], parent, b.open = child.members, child, append(b.open, child)
	}
	parent.members[path[parent.prefix:]] = value
}
