package convert

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/native"
)

// A schemaKey identifies a Go type together with the names and types of some columns.
type schemaKey struct {
	goType      reflect.Type
	schema      string
	spareFields bool
}

func keyOf(g reflect.Type, b *native.Block, spareFields bool) schemaKey {
	schema := make([]byte, 0, 512)
	for _, f := range b.Fields {
		schema = append(binary.AppendUvarint(schema, uint64(len(f.Name))), f.Name...)
		schema = append(append(schema, f.Column.Type().String()...), 0)
	}
	return schemaKey{g, string(schema), spareFields}
}

// A schema is the names and types of a block's columns.
type schema struct {
	names []string
	types []*native.Type
}

func schemaOf(b *native.Block) (s schema) {
	for _, f := range b.Fields {
		s.names, s.types = append(s.names, f.Name), append(s.types, f.Column.Type())
	}
	return s
}

func (s schema) matches(b *native.Block) bool {
	for i, f := range b.Fields[:min(len(b.Fields), len(s.names))] {
		if t := f.Column.Type(); f.Name != s.names[i] || t != s.types[i] && t.String() != s.types[i].String() {
			return false
		}
	}
	return len(b.Fields) == len(s.names)
}

// bindRow matches a row type to columns. A type that is not a struct of
// columns is the value of the only column. If all is set, each field needs a column.
func bindRow(g reflect.Type, s schema, all bool) ([]binding, error) {
	whole := []binding{{field: &field{typ: g}}}
	if !IsRecord(g) {
		if len(s.names) != 1 {
			return nil, fmt.Errorf("%v holds one column, but there are %d: use a struct or chnative.Row", g, len(s.names))
		}
		return whole, nil
	}
	bindings, unbound, err := bind(g, s.names)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(bindings, func(b binding) bool { return b.field == nil }); i >= 0 {
		if kind := s.types[i].Base().Kind; len(s.names) == 1 && kind >= native.KindTuple && kind != native.KindAggregateFunction {
			return whole, nil
		}
		return nil, fmt.Errorf("%v has no field for column %q: add one, or a tag `ch:%[2]q`", g, s.names[i])
	}
	if all && len(unbound) > 0 {
		return nil, errNoColumn(g, unbound[0])
	}
	return bindings, nil
}

func errNoColumn(g reflect.Type, f field) error {
	return fmt.Errorf("there is no column for field %s of %v: name one in a `ch` tag, or leave it out with `ch:\"-\"`", f.name, g)
}

// IsRecord reports whether g is a struct of columns, or a pointer to one.
func IsRecord(g reflect.Type) bool {
	return isRecord(g) || g.Kind() == reflect.Pointer && isRecord(g.Elem())
}

// Columns returns the columns that inserting values of g would set, given
// those that the table lists by default. Nil means all of them.
func Columns(g reflect.Type, table *native.Block) ([]string, error) {
	if !IsRecord(g) {
		return nil, nil
	}
	s := schemaOf(table)
	bindings, unbound, err := bind(g, s.names)
	if err != nil {
		return nil, err
	}
	var names []string
	for i, b := range bindings {
		if b.field != nil {
			names = append(names, s.names[i])
		}
	}
	if _, err := bindRow(g, s, true); err == nil && names == nil {
		return nil, nil // the struct is the value of the only column
	}
	for _, f := range unbound {
		// A tag may name an EPHEMERAL column, which the table does not list.
		if !f.tagged {
			return nil, errNoColumn(g, f)
		}
		names = append(names, f.name)
	}
	return names, unless(names != nil, fmt.Errorf("%v has no exported fields", g))
}

// TaggedColumns is Columns for a struct whose tags settle them. Otherwise it returns nil.
func TaggedColumns(g reflect.Type) (names []string) {
	if !IsRecord(g) {
		return nil
	}
	fields, _ := fieldsOf(g) // Columns reports an unusable struct
	for _, f := range fields {
		if !f.tagged || f.typ.Kind() == reflect.Slice && isRecord(f.typ.Elem()) {
			return nil
		}
		names = append(names, f.name)
	}
	return names
}
