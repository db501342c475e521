package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/jsontext"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// JSON is sent as paths and typed values, never as text: from text the server
// guesses types, and turns "2020/01/02" into a Date and [true, 1] into [1, 1].

var (
	errNotObject    = errors.New("it is not a JSON object")
	errRepeatedPath = errors.New("the path occurs twice")
)

// A jsonEncoder flattens Go values into rows of one JSON type.
type jsonEncoder struct {
	t       *native.Type
	skipped []*regexp.Regexp
	// nested is the type of the objects inside arrays, which have smaller limits.
	nested string
	// document returns value i as a map, or as what the parser makes of its text.
	document func(s *State, src mem.Cursor, i int) (any, error)
}

func encodeJSON(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	e := &jsonEncoder{
		t:        t,
		nested:   fmt.Sprintf("JSON(max_dynamic_types=%d, max_dynamic_paths=%d)", t.MaxTypes/2, t.MaxPaths/4),
		document: documentReader(g),
	}
	if e.document == nil {
		return nil, errMismatch(t, g)
	}
	for _, pattern := range t.SkipPatterns {
		skip, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		e.skipped = append(e.skipped, skip)
	}
	plan := fallible(e.encode)
	plan.CallsUser = g != rawMessageType && hasUserMethods(g)
	return plan, nil
}

func documentReader(g reflect.Type) func(s *State, src mem.Cursor, i int) (any, error) {
	switch marshals := gotype.Implements[json.Marshaler](g); {
	case g == gotype.ObjectType, g == reflect.TypeFor[native.Record]():
		return func(_ *State, src mem.Cursor, i int) (any, error) { return *mem.At[map[string]any](src, i), nil }
	case g == rawMessageType, gotype.ClassOf(g).IsText() && !marshals:
		isString := g.Kind() == reflect.String
		return func(s *State, src mem.Cursor, i int) (any, error) {
			if isString {
				return s.parseDocument(*mem.At[string](src, i))
			}
			return s.parseDocument(string(*mem.At[[]byte](src, i)))
		}
	case marshals, g.Kind() == reflect.Struct, g.Kind() == reflect.Map:
		return func(s *State, src mem.Cursor, i int) (any, error) { return s.throughJSON(src.Addr(i)) }
	}
	return nil
}

func (s *State) parseDocument(text string) (any, error) {
	switch {
	case s.directOnly:
		return nil, errNeedsText
	case text == "":
		return nil, nil
	}
	return s.jsonParser.Parse(text)
}

// throughJSON returns value as encoding/json sees it.
func (s *State) throughJSON(value any) (any, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return s.jsonParser.Parse(string(text))
}

func (e *jsonEncoder) encode(s *State, c native.Column, src mem.Cursor) (err error) {
	shape := s.shapeFor(e)
	base := len(s.jsonMembers)
	mark := s.jsonParser.Mark()
	for i := 0; i < src.Len() && err == nil; i++ {
		if err = e.flattenDocument(s, shape, src, i); err != nil {
			err = encodeError(src, i, err)
		} else if err = e.appendRow(s, c.(*native.JSONColumn), s.jsonMembers[base:]); err != nil {
			err = inside(err, i)
		}
		clear(s.jsonMembers[base:])
		s.jsonMembers = s.jsonMembers[:base]
		s.jsonParser.Release(mark)
	}
	s.Assumed = s.Assumed || shape.hasDots
	return err
}

func (e *jsonEncoder) flattenDocument(s *State, shape *jsonShape, src mem.Cursor, i int) error {
	switch document, err := e.document(s, src, i); {
	case err != nil, document == nil:
		return err
	case !isObject(document):
		return errNotObject
	default:
		return e.flatten(s, shape, &shape.root, document)
	}
}

func isObject(value any) bool {
	switch value.(type) {
	case map[string]any, *jsontext.Object:
		return true
	}
	return false
}

// flatten pushes the values of an object that get a path of their own.
func (e *jsonEncoder) flatten(s *State, shape *jsonShape, node *jsonNode, object any) (err error) {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	for _, m := range shape.members(make([]jsonMember, 0, 8), node, object) {
		if m.typed >= 0 {
			s.jsonMembers = append(s.jsonMembers, jsonMember{m.jsonNode, jsontext.WithMaps(m.value)})
			continue
		}
		if m.skipped {
			continue
		}
		if m.value, err = s.generalize(m.value); err != nil {
			return err
		}
		if isObject(m.value) {
			err = e.flatten(s, shape, m.jsonNode, m.value)
		} else if m.value != nil {
			m.value, err = e.withType(s, m.value)
			s.jsonMembers = append(s.jsonMembers, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *jsonEncoder) skips(path string) bool {
	return slices.ContainsFunc(e.t.SkipPaths, func(skip string) bool { return strings.HasPrefix(path, skip) }) ||
		slices.ContainsFunc(e.skipped, func(skip *regexp.Regexp) bool { return skip.MatchString(path) })
}

// generalize leaves alone the values that have a ClickHouse type of their own,
// and makes generic JSON of the others.
func (s *State) generalize(value any) (any, error) {
	switch v := value.(type) {
	case nil, string, bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64,
		json.Number, time.Time, uuid.UUID, netip.Addr, map[string]any, *jsontext.Object, []any:
		return value, nil
	case native.Record:
		return map[string]any(v), nil
	case native.Variant:
		if v.Type != "" && v.Value != nil {
			return value, nil
		}
		return s.generalizeInner(v.Value)
	}
	return s.throughJSON(value)
}

func (s *State) generalizeInner(value any) (any, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	return s.generalize(value)
}

// withType settles the type of a number or an array, as the server would but without loss.
func (e *jsonEncoder) withType(s *State, value any) (any, error) {
	switch v := value.(type) {
	case json.Number:
		return jsontext.Number(v)
	case map[string]any, *jsontext.Object:
		return native.Variant{Type: e.nested, Value: jsontext.WithMaps(v)}, nil
	case []any:
		return e.array(s, v)
	}
	return value, nil
}

func (e *jsonEncoder) array(s *State, list []any) (_ any, err error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	elems := make([]any, len(list))
	var common elementType
	for i, elem := range list {
		if elem, err = s.generalize(elem); err != nil {
			return nil, err
		}
		if elems[i], err = e.withType(s, elem); err != nil {
			return nil, err
		}
		_, fromText := elem.(json.Number)
		common.add(elems[i], fromText)
	}
	return native.Variant{Type: "Array(" + common.name(e.nested) + ")", Value: elems}, nil
}

// An elementType is the type that holds all the values of a JSON array.
type elementType struct {
	first string
	// mixed says that there are several types, and numbers that Float64 holds them all.
	mixed, numbers bool
	nulls          bool
}

func (t *elementType) add(value any, fromText bool) {
	var name string
	fitsFloat := false
	switch v := value.(type) {
	case nil:
		t.nulls = true
		return
	case native.Variant:
		name = v.Type
	case string:
		name = "String"
	case float64:
		name = numberNames[reflect.Float64]
		fitsFloat = true
	case int64:
		name = numberNames[reflect.Int64]
		// In text, 1 beside 2.5 is a float that happens to be whole.
		fitsFloat = fromText && -maxExactFloat <= v && v <= maxExactFloat
	default:
		name = typeNameFor(reflect.TypeOf(v))
	}
	if t.first == "" {
		t.first = name
		t.numbers = true
	}
	t.mixed = t.mixed || name != t.first
	t.numbers = t.numbers && fitsFloat
}

func (t *elementType) name(object string) string {
	switch {
	case t.first == "":
		return "Nullable(String)"
	case t.mixed && t.numbers:
		return "Nullable(Float64)"
	case t.mixed:
		return dynamicName
	case t.first == object && !t.nulls:
		return object
	}
	return nullableName(t.first)
}

func (e *jsonEncoder) appendRow(s *State, c *native.JSONColumn, entries []jsonMember) error {
	// Only keys with a dot, or a byte below it, can spoil the order that flatten gives.
	if !slices.IsSortedFunc(entries, byPath) {
		slices.SortFunc(entries, byPath)
	}
	for i := range entries {
		entry := &entries[i]
		var err error
		switch {
		case i > 0 && entry.path == entries[i-1].path:
			err = &CellError{Err: errRepeatedPath, value: describe(entry.path)}
		case entry.typed < 0:
			c.Paths = append(c.Paths, entry.indexIn(c))
			err = entry.encoder.Encode(s, c.Values, &entry.value)
		case entry.value != nil:
			err = entry.encoder.Encode(s, c.Typed[entry.typed], &entry.value)
		}
		if err != nil {
			AsCell(err).Err = fmt.Errorf("path %.100s: %w", entry.path, AsCell(err).Err)
			return err
		}
	}
	for _, typed := range c.Typed {
		if typed.Len() == len(c.Offsets) {
			AppendDefault(typed)
		}
	}
	c.Offsets = append(c.Offsets, uint64(len(c.Paths)))
	return nil
}
