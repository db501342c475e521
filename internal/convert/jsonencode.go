package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative/native"
)

// JSON is sent as paths and typed values, never as text: from text the server
// guesses types, and turns "2020/01/02" into a Date and [true, 1] into [1, 1].

// A jsonWriter flattens Go values into rows of one JSON type.
type jsonWriter struct {
	t       *native.Type
	skipped []*regexp.Regexp
	// nested is the type of the objects inside arrays, which have smaller limits.
	nested string
}

func encodeJSON(t *native.Type, g reflect.Type) (encoder, error) {
	w := &jsonWriter{t: t, nested: fmt.Sprintf("JSON(max_dynamic_types=%d, max_dynamic_paths=%d)", t.MaxTypes/2, t.MaxPaths/4)}
	for _, pattern := range t.SkipPatterns {
		skip, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		w.skipped = append(w.skipped, skip)
	}
	isText := classOf(g).text() && (!implements[json.Marshaler](g) || g == reflect.TypeFor[json.RawMessage]())
	if !isText && g.Kind() != reflect.Struct && g.Kind() != reflect.Map && !implements[json.Marshaler](g) {
		return nil, errMismatch(t, g)
	}
	sources := addresserOf(g)
	return func(s *state, c native.Column, src cursor, n int) error {
		shape, base, used := s.shapeFor(w), len(s.members), s.parser.used
		defer func() {
			clear(s.members[base:])
			s.members, s.parser.used = s.members[:base], used
		}()
		for i := range n {
			var object any
			var err error
			switch s.members, s.parser.used = s.members[:base], used; {
			case g == objectType:
				object = *at[map[string]any](src, i)
			case !isText:
				object, err = s.throughJSON(sources.pointer(src, i))
			case s.strict:
				err = errNeedsText
			case *at[string](src, i) != "":
				object, err = s.parser.parse(*at[string](src, i))
			}
			if err == nil && object != nil {
				if err = unless(isObject(object), errNotObject); err == nil {
					err = w.flatten(s, shape, &shape.root, object)
				}
			}
			if err != nil {
				return reject(i, src.value(g, i).Interface(), err)
			}
			if err := w.appendRow(s, c.(*native.JSONColumn), s.members[base:]); err != nil {
				return inside(err, i)
			}
		}
		return nil
	}, nil
}

var errNotObject = errors.New("it is not a JSON object")

func isObject(value any) bool {
	switch value.(type) {
	case map[string]any, *textField:
		return true
	}
	return false
}

// throughJSON returns value as encoding/json sees it.
func (s *state) throughJSON(value any) (any, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return s.parser.parse(string(text))
}

// flatten pushes the values of an object that get a path of their own.
func (w *jsonWriter) flatten(s *state, shape *jsonShape, node *jsonNode, object any) (err error) {
	defer s.leave()
	if err := s.enter(); err != nil {
		return err
	}
	for _, m := range shape.members(make([]jsonMember, 0, 8), w, node, object) {
		if m.typed >= 0 {
			s.members = append(s.members, jsonMember{m.jsonNode, withMaps(m.value)})
			continue
		}
		if m.skipped {
			continue
		}
		if m.value, err = s.generalize(m.value); err != nil {
			return err
		}
		if isObject(m.value) {
			err = w.flatten(s, shape, m.jsonNode, m.value)
		} else if m.value != nil {
			m.value, err = w.withType(s, m.value)
			s.members = append(s.members, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) skips(path string) bool {
	return slices.ContainsFunc(w.t.SkipPaths, func(skip string) bool { return strings.HasPrefix(path, skip) }) ||
		slices.ContainsFunc(w.skipped, func(skip *regexp.Regexp) bool { return skip.MatchString(path) })
}

// generalize leaves alone the values that have a ClickHouse type of their own,
// and makes generic JSON of the others.
func (s *state) generalize(value any) (any, error) {
	switch v := value.(type) {
	case nil, string, bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64,
		json.Number, time.Time, uuid.UUID, netip.Addr, map[string]any, *textField, []any:
		return value, nil
	case native.Variant:
		if v.Type != "" && v.Value != nil {
			return value, nil
		}
	}
	return s.throughJSON(value)
}

// withType settles the type of a number or an array, as the server would but without loss.
func (w *jsonWriter) withType(s *state, value any) (any, error) {
	switch v := value.(type) {
	case json.Number:
		return parseJSONNumber(v)
	case map[string]any, *textField:
		return native.Variant{Type: w.nested, Value: withMaps(v)}, nil
	case []any:
		return w.array(s, v)
	}
	return value, nil
}

func (w *jsonWriter) array(s *state, list []any) (_ any, err error) {
	defer s.leave()
	if err := s.enter(); err != nil {
		return nil, err
	}
	elems, nulls, widens := make([]any, len(list)), false, true
	// Three names are enough to tell that the types are mixed.
	names, last, lastName := make([]string, 0, 3), typeID(nil), ""
	for i, elem := range list {
		if elem, err = s.generalize(elem); err != nil {
			return nil, err
		}
		_, fromText := elem.(json.Number)
		if elems[i], err = w.withType(s, elem); err != nil {
			return nil, err
		}
		switch v := elems[i].(type) {
		case nil:
			nulls = true
			continue
		case native.Variant:
			last, lastName = nil, v.Type
		default:
			if typeOf(v) != last {
				last, lastName = typeOf(v), inferredName(reflect.TypeOf(v), 0)
			}
			// In text, 1 beside 2.5 is a float that happens to be whole.
			if n, ok := v.(int64); ok && (!fromText || n < -1<<53 || n > 1<<53) {
				widens = false
			}
		}
		if len(names) < cap(names) && !slices.Contains(names, lastName) {
			names = append(names, lastName)
		}
	}
	name := "Dynamic"
	switch {
	case len(names) == 0:
		name = "Nullable(String)"
	case len(names) == 1 && names[0] == w.nested && !nulls:
		name = w.nested
	case len(names) == 1:
		name = nullableName(names[0])
	case len(names) == 2 && widens && slices.Contains(names, "int64") && slices.Contains(names, "float64"):
		name = "Nullable(float64)"
	}
	return native.Variant{Type: "Array(" + name + ")", Value: elems}, nil
}

// parseJSONNumber returns the first of int64, uint64, *big.Int and float64 that holds n.
func parseJSONNumber(n json.Number) (any, error) {
	if !strings.ContainsFunc(string(n), func(r rune) bool { return r == '.' || r == 'e' || r == 'E' }) && len(n) <= maxNumberText {
		if v, err := strconv.ParseInt(string(n), 10, 64); err == nil {
			return v, nil
		}
		if v, ok := new(big.Int).SetString(string(n), 10); ok && v.IsUint64() {
			return v.Uint64(), nil
		} else if ok {
			return v, nil
		}
	}
	return n.Float64()
}

func (w *jsonWriter) appendRow(s *state, c *native.JSONColumn, entries []jsonMember) error {
	// Only keys with a dot, or a byte below it, can spoil the order that flatten gives.
	if !slices.IsSortedFunc(entries, byPath) {
		slices.SortFunc(entries, byPath)
	}
	for i := range entries {
		entry := &entries[i]
		var err error
		switch {
		case i > 0 && entry.path == entries[i-1].path:
			err = reject(0, entry.path, errors.New("the path occurs twice"))
		case entry.typed < 0:
			c.Paths = append(c.Paths, entry.indexIn(c))
			err = entry.recent.encode(s, c.Values, &entry.value)
		case entry.value != nil:
			err = entry.recent.encode(s, c.Typed[entry.typed], &entry.value)
		}
		if err != nil {
			AsCell(err).Err = fmt.Errorf("path %.100s: %w", entry.path, AsCell(err).Err)
			return err
		}
	}
	for _, typed := range c.Typed {
		if typed.Len() == len(c.Offsets) {
			appendDefault(typed)
		}
	}
	c.Offsets = append(c.Offsets, uint64(len(c.Paths)))
	return nil
}
