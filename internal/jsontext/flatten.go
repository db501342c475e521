package jsontext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chnative/chnative/native"
)

var errNotObject = errors.New("it is not a JSON object")

// A Schema is what a JSON type says about its paths. Goroutines may share it.
type Schema struct {
	t       *native.Type
	skipped []*regexp.Regexp
	// nested is the type of the objects inside arrays, which have smaller limits.
	nested string
}

// SchemaOf returns the schema of a JSON type.
func SchemaOf(t *native.Type) (*Schema, error) {
	schema := &Schema{t: t, nested: fmt.Sprintf("JSON(max_dynamic_types=%d, max_dynamic_paths=%d)", t.MaxTypes/2, t.MaxPaths/4)}
	for _, pattern := range t.SkipPatterns {
		skip, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		schema.skipped = append(schema.skipped, skip)
	}
	return schema, nil
}

func (s *Schema) skips(path string) bool {
	return slices.ContainsFunc(s.t.SkipPaths, func(skip string) bool { return strings.HasPrefix(path, skip) }) ||
		slices.ContainsFunc(s.skipped, func(skip *regexp.Regexp) bool { return skip.MatchString(path) })
}

// A Flattener turns documents into the paths and values of one JSON type. It remembers
// an E for each path, for its user. It belongs to one goroutine.
type Flattener[E any] struct {
	// SawDots says that some key has had a dot, so that its path depends on escapedDots.
	SawDots bool

	schema      *Schema
	escapedDots bool
	parser      Parser
	root        Path[E]
	bytes       int // in root's tree
	entries     []Entry[E]
}

// NewFlattener returns a Flattener. With escapedDots, a key's own dots do not divide its path.
func NewFlattener[E any](schema *Schema, escapedDots bool) *Flattener[E] {
	return &Flattener[E]{schema: schema, escapedDots: escapedDots}
}

// An Entry is a value and its path. A value whose Go type does not give its
// ClickHouse type is a [native.Variant], unless the path is typed.
type Entry[E any] struct {
	*Path[E]
	Value any
}

func byPath[E any](a, b Entry[E]) int { return strings.Compare(a.Name, b.Name) }

// FlattenText is Flatten for JSON text. The empty text is an empty object.
func (f *Flattener[E]) FlattenText(text string) ([]Entry[E], error) {
	f.parser.Reset()
	if text == "" {
		return nil, nil
	}
	document, err := f.parser.Parse(text)
	if err != nil {
		return nil, err
	}
	return f.flatten(document)
}

// Flatten returns the entries of a document in the order of their paths, valid until the next call.
func (f *Flattener[E]) Flatten(document map[string]any) ([]Entry[E], error) {
	f.parser.Reset()
	return f.flatten(document)
}

func (f *Flattener[E]) flatten(document any) ([]Entry[E], error) {
	const maxBytes = 4 << 20
	if f.bytes > maxBytes { // as happens if keys never repeat
		f.root = Path[E]{}
		f.bytes = 0
	}
	clear(f.entries)
	f.entries = f.entries[:0]
	switch {
	case document == nil:
		return nil, nil
	case !isObject(document):
		return nil, errNotObject
	}
	if err := f.addObject(&f.root, document, 0); err != nil {
		return nil, err
	}
	// Only keys with a dot, or a byte below it, can spoil the order so far.
	for i := 1; i < len(f.entries); i++ {
		if f.entries[i-1].Name >= f.entries[i].Name {
			return f.entries, sortEntries(f.entries)
		}
	}
	return f.entries, nil
}

func sortEntries[E any](entries []Entry[E]) error {
	slices.SortFunc(entries, byPath)
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Name == entries[i].Name {
			return fmt.Errorf("path %.100s: the path occurs twice", entries[i].Name)
		}
	}
	return nil
}

func isObject(value any) bool {
	switch value.(type) {
	case map[string]any, *Object:
		return true
	}
	return false
}

// addObject adds the values of an object that get a path of their own.
func (f *Flattener[E]) addObject(at *Path[E], object any, depth int) (err error) {
	if depth >= native.DefaultMaxDepth {
		return errTooDeep
	}
	for _, m := range f.members(make([]Entry[E], 0, 8), at, object) {
		if m.Typed >= 0 {
			f.entries = append(f.entries, Entry[E]{m.Path, WithMaps(m.Value)})
			continue
		}
		if m.skipped {
			continue
		}
		if m.Value, err = f.generalize(m.Value, depth); err != nil {
			return err
		}
		if isObject(m.Value) {
			err = f.addObject(m.Path, m.Value, depth+1)
		} else if m.Value != nil {
			m.Value, err = f.withType(m.Value, depth)
			f.entries = append(f.entries, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
