package gotype

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/mem"
)

// A Field is a struct's field that stands for a column or a tuple's element.
type Field struct {
	// Name is the tag's, if Tagged, and else the field's own.
	Name   string
	Tagged bool
	Type   reflect.Type
	// Unit is what a number counts in a column of times, if the tag says so.
	Unit time.Duration
	// The way to the field leads through each of Pointers, and then to Place.
	Pointers []mem.Field
	Place    mem.Field
	// NotNil says that the first of Pointers is known not to be nil.
	NotNil bool

	depth int
}

// Whole returns a value of g as a field of itself.
func Whole(g reflect.Type) Field {
	return Field{Type: g, Place: mem.TypeOf(g).Whole()}
}

// Value returns the field of struct i, or no value if it lies behind a nil pointer.
func (f *Field) Value(structs mem.Cursor, i int) reflect.Value {
	at := structs.One(i)
	for _, pointer := range f.Pointers {
		var ok bool
		if at, ok = at.Field(pointer).Pointee(0); !ok {
			return reflect.Value{}
		}
	}
	return at.Field(f.Place).Value(0)
}

// followed returns the struct that f is, or points to.
func (f Field) followed() Field {
	if f.Type.Kind() == reflect.Pointer {
		f.Pointers = append(slices.Clip(f.Pointers), f.Place)
		f.Type = f.Type.Elem()
		f.Place = mem.TypeOf(f.Type).Whole()
	}
	return f
}

// Fields lists the fields of a struct, or of a pointer to one, with embedded
// structs flattened. As in Go, a field hides deeper ones of its name.
func Fields(g reflect.Type) ([]Field, error) {
	all, err := appendFields(nil, Whole(g).followed(), nil)
	if err != nil {
		return nil, err
	}
	depths := make(map[string]int, len(all))
	for _, f := range all {
		if depth, seen := depths[f.Name]; !seen || f.depth < depth {
			depths[f.Name] = f.depth
		}
	}
	all = slices.DeleteFunc(all, func(f Field) bool { return f.depth > depths[f.Name] })
	seen := make(map[string]bool, len(all))
	for _, f := range all {
		if seen[f.Name] {
			return nil, fmt.Errorf("%v has two fields for %q", pointee(g), f.Name)
		}
		seen[f.Name] = true
	}
	return all, nil
}

// appendFields adds the fields of parent, which is embedded in the structs of outer.
func appendFields(all []Field, parent Field, outer []reflect.Type) ([]Field, error) {
	g := parent.Type
	if slices.Contains(outer, g) {
		return all, nil
	}
	for i := range g.NumField() {
		declared := g.Field(i)
		if isLeftOut(declared) {
			continue
		}
		name, unit, err := parseTag(declared)
		if err != nil {
			return nil, fmt.Errorf("field %s of %v: %w", declared.Name, g, err)
		}
		f := Field{
			Name:     name,
			Tagged:   name != "",
			Type:     declared.Type,
			Unit:     unit,
			Pointers: parent.Pointers,
			Place:    parent.Place.Then(mem.TypeOf(g).Field(i)),
			depth:    parent.depth + 1,
		}
		switch {
		case declared.Anonymous && !f.Tagged && IsRecord(f.Type):
			all, err = appendFields(all, f.followed(), append(outer, g))
			if err != nil {
				return nil, err
			}
		case declared.IsExported():
			if !f.Tagged {
				f.Name = declared.Name
			}
			all = append(all, f)
		case declared.Tag.Get("ch") != "":
			return nil, fmt.Errorf("field %s of %v has a `ch` tag, but is not exported", declared.Name, g)
		}
	}
	return all, nil
}

var units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// isLeftOut reports whether a field's tag is a dash. As in encoding/json, "-," names the column "-".
func isLeftOut(f reflect.StructField) bool {
	tag, ok := f.Tag.Lookup("ch")
	if !ok {
		tag = f.Tag.Get("db")
	}
	name, _, _ := strings.Cut(tag, ",")
	return name == "-" && tag != "-,"
}

// cutName splits a ch tag at its first comma that has no backslash before it.
func cutName(tag string) (name, options string) {
	name, options, found := strings.Cut(tag, ",")
	for found && strings.HasSuffix(name, `\`) {
		var rest string
		rest, options, found = strings.Cut(options, ",")
		name = name[:len(name)-1] + "," + rest
	}
	return name, options
}

// parseTag reads a field's ch tag, or else the name in its db tag.
func parseTag(f reflect.StructField) (name string, unit time.Duration, err error) {
	tag, ok := f.Tag.Lookup("ch")
	if !ok {
		name, _, _ = strings.Cut(f.Tag.Get("db"), ",")
		return name, 0, nil
	}
	name, options := cutName(tag)
	for option := range strings.SplitSeq(options, ",") {
		if spelling, ok := strings.CutPrefix(strings.TrimSpace(option), "unit="); ok {
			unit = units[spelling]
			if unit == 0 {
				return "", 0, fmt.Errorf("the unit %q is not s, ms, us or ns", spelling)
			}
		}
	}
	return name, unit, nil
}
