package gotype

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Binding is the Go side of a column.
type Binding struct {
	// Field is nil if none stands for the column.
	Field *Field
	// Nested is set for a column of a flattened Nested, such as "events.name".
	// Field is then a slice of structs, and Nested is a field of those.
	Nested *Field
}

// Bind matches the fields of g to names. It returns a binding for each name, and the fields that are left over.
//
// A field stands for the name that equals its own. Without a tag, it otherwise
// stands for one that is equal but for case and underscores.
func Bind(g reflect.Type, names []string) (bindings []Binding, unbound []Field, err error) {
	fields, err := Fields(g)
	if err != nil {
		return nil, nil, err
	}
	return BindFields(g, fields, names)
}

// BindFields is [Bind] for given fields. Errors say that they are g's.
func BindFields(g reflect.Type, fields []Field, names []string) (bindings []Binding, unbound []Field, err error) {
	b := newBinder(g, fields, names)
	for i := range fields {
		f := &fields[i]
		if !b.claim(Binding{Field: f}, f.Name, f.Tagged) && !b.claimNested(f) {
			b.unbound = append(b.unbound, *f)
		}
	}
	return b.bindings, b.unbound, b.err
}

type binder struct {
	g     reflect.Type
	names []string
	// These hold indexes of names. Folded leaves out those that a field matches exactly.
	exact, folded map[string][]int

	bindings []Binding
	unbound  []Field
	err      error
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func newBinder(g reflect.Type, fields []Field, names []string) *binder {
	b := &binder{
		g:        g,
		names:    names,
		exact:    make(map[string][]int, len(names)),
		folded:   map[string][]int{},
		bindings: make([]Binding, len(names)),
	}
	taken := make(map[string]bool, len(fields))
	for _, f := range fields {
		taken[f.Name] = true
	}
	for i, name := range names {
		b.exact[name] = append(b.exact[name], i)
		if !taken[name] {
			b.folded[fold(name)] = append(b.folded[fold(name)], i)
		}
	}
	return b
}

// claim gives binding the column that a field's name stands for, and reports whether there is one.
func (b *binder) claim(binding Binding, name string, tagged bool) bool {
	found := b.exact[name]
	if found == nil && !tagged {
		found = b.folded[fold(name)]
	}
	if found == nil {
		return false
	}
	i := found[0]
	switch earlier := b.bindings[i].Field; {
	case len(found) > 1:
		b.err = fmt.Errorf("field %s of %v matches both %q and %q", name, b.g, b.names[i], b.names[found[1]])
	case earlier != nil:
		b.err = fmt.Errorf("fields %s and %s of %v both match %q", earlier.Name, name, b.g, b.names[i])
	}
	b.bindings[i] = binding
	return true
}

// claimNested matches the fields of a slice of structs to columns named like "events.name".
func (b *binder) claimNested(f *Field) bool {
	if f.Type.Kind() != reflect.Slice || !IsRecord(f.Type.Elem()) {
		return false
	}
	parts, err := Fields(f.Type.Elem())
	if err != nil {
		prefix := fold(f.Name) + "."
		if slices.ContainsFunc(b.names, func(name string) bool { return strings.HasPrefix(fold(name), prefix) }) {
			b.err = err
		}
		return false
	}
	var missing []Field
	for i, part := range parts {
		part.Name = f.Name + "." + part.Name
		if !b.claim(Binding{f, &parts[i]}, part.Name, f.Tagged && part.Tagged) {
			missing = append(missing, part)
		}
	}
	if len(missing) == len(parts) {
		return false
	}
	b.unbound = append(b.unbound, missing...)
	return true
}
