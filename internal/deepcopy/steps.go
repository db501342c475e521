package deepcopy

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
)

func (c *copier) stepFor(g reflect.Type, column bool) step {
	key := stepKey{g, column}
	if known := c.steps[key]; known != nil {
		return *known
	}
	// A type that contains itself finds this stand-in.
	var built step
	c.steps[key] = new(step(func(values mem.Cursor, i int) { built(values, i) }))
	built = c.build(mem.TypeOf(g), column)
	*c.steps[key] = built
	return built
}

func (c *copier) build(t *mem.Type, column bool) step {
	g := t.Reflect()
	if t.Flat() || immutable(g) {
		return nil
	}
	switch g.Kind() {
	case reflect.Struct:
		return structStep(t, func(f reflect.StructField) step { return c.stepFor(f.Type, column) })
	case reflect.Array:
		return arrayStep(c.stepFor(g.Elem(), column))
	case reflect.Slice:
		return c.sliceStep(t, c.stepFor(g.Elem(), column))
	case reflect.Map:
		return c.mapStep(t, c.stepFor(g.Elem(), column))
	case reflect.Interface:
		return c.interfaceStep(column)
	case reflect.Pointer:
		if !live(g.Elem()) && (column || plain(g.Elem(), map[reflect.Type]bool{})) {
			return c.pointerStep(t, c.stepFor(g.Elem(), column))
		}
	case reflect.Func, reflect.Chan:
	default:
		return nil
	}
	if !column {
		return nil
	}
	return func(values mem.Cursor, i int) {
		c.kept = c.kept || !values.IsNil(i)
	}
}

// recordStep is for the row's struct and those embedded in it, whose
// fields may or may not be columns.
func (c *copier) recordStep(t *mem.Type, encoded []encodedField) step {
	if t.Reflect().Kind() == reflect.Pointer {
		return c.pointerStep(t, c.recordStep(t.Elem(), encoded))
	}
	return structStep(t, func(f reflect.StructField) step {
		if slices.ContainsFunc(encoded, func(e encodedField) bool { return e.index == f.Index[0] }) {
			return nil
		}
		tag, tagged := f.Tag.Lookup("ch")
		if !tagged {
			tag = f.Tag.Get("db")
		}
		name, _, _ := strings.Cut(tag, ",")
		if f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && gotype.IsRecord(f.Type) {
			return c.recordStep(mem.TypeOf(f.Type), nil)
		}
		return c.stepFor(f.Type, name != "-" && (f.IsExported() || f.Anonymous))
	})
}

func structStep(t *mem.Type, stepOf func(reflect.StructField) step) step {
	type fieldStep struct {
		field mem.Field
		step  step
	}
	var steps []fieldStep
	for i := range t.Reflect().NumField() {
		if s := stepOf(t.Reflect().Field(i)); s != nil {
			steps = append(steps, fieldStep{t.Field(i), s})
		}
	}
	if steps == nil {
		return nil
	}
	return func(values mem.Cursor, i int) {
		for _, s := range steps {
			s.step(values.Field(s.field), i)
		}
	}
}

func arrayStep(inner step) step {
	if inner == nil {
		return nil
	}
	return func(values mem.Cursor, i int) {
		elements := values.Elements(i)
		for j := range elements.Len() {
			inner(elements, j)
		}
	}
}

func (c *copier) pointerStep(t *mem.Type, inner step) step {
	slab := c.slabFor(t.Elem())
	return c.follow(t, func(values mem.Cursor, i int) mem.Cursor {
		original, _ := values.Pointee(i)
		copied := slab.take(1)
		copied.Set(0, original, 0)
		values.SetPointer(i, copied, 0)
		return copied
	}, inner)
}

func (c *copier) sliceStep(t *mem.Type, inner step) step {
	slab := c.slabFor(t.Elem())
	empty := t.Elem().New(0)
	return c.follow(t, func(values mem.Cursor, i int) mem.Cursor {
		original, copied := values.Elements(i), empty
		if original.Len() > 0 {
			copied = slab.take(original.Len())
			copied.Copy(original)
		}
		values.SetSlice(i, copied)
		return copied
	}, inner)
}

// mapStep leaves the keys as they are: a copy of a pointer would be another key.
func (c *copier) mapStep(t *mem.Type, inner step) step {
	if t.Reflect() == reflect.TypeFor[map[string]string]() {
		// The commonest map is cloned without hashing its keys again.
		return func(values mem.Cursor, i int) {
			m := mem.At[map[string]string](values, i)
			*m = maps.Clone(*m)
		}
	}
	access := mem.MapsOf(t)
	keySlab, valueSlab := c.slabFor(t.Key()), c.slabFor(t.Elem())
	return func(values mem.Cursor, i int) {
		if values.IsNil(i) {
			return
		}
		key, seen := c.lookUp(t, values, i)
		if seen {
			return
		}
		keys, elements := t.Key().New(0), t.Elem().New(0)
		if n := access.Len(values, i); n > 0 {
			keys, elements = keySlab.take(n), valueSlab.take(n)
		}
		access.List(values, i, keys, elements)
		// A map that may contain itself must exist before its elements are copied.
		tracked := key.t != nil
		if tracked {
			values.Value(i).Set(reflect.MakeMap(t.Reflect()))
			c.remember(key, values, i)
		}
		c.depth++
		for j := 0; inner != nil && j < elements.Len(); j++ {
			inner(elements, j)
		}
		c.depth--
		if !tracked {
			access.Fill(values, i, keys, elements)
			return
		}
		for j := range keys.Len() {
			values.Value(i).SetMapIndex(keys.Value(j), elements.Value(j))
		}
	}
}

func (c *copier) interfaceStep(column bool) step {
	return func(values mem.Cursor, i int) {
		if v, ok := values.Addr(i).(*any); ok {
			switch (*v).(type) {
			case nil, string, float64, bool, int, int64, uint64, time.Time:
				return
			}
		}
		v := values.Value(i)
		if v.IsNil() {
			return
		}
		held := v.Elem()
		inner := c.stepFor(held.Type(), column)
		if inner == nil {
			return
		}
		copied := c.slabFor(mem.TypeOf(held.Type())).take(1)
		copied.Value(0).Set(held)
		inner(copied, 0)
		v.Set(copied.Value(0))
	}
}

// immutable reports whether values of g are compared by identity, and never changed.
func immutable(g reflect.Type) bool {
	if g.Kind() != reflect.Pointer {
		return g.PkgPath() == "unique"
	}
	return g == reflect.TypeFor[*time.Location]() || g.Implements(reflect.TypeFor[reflect.Type]()) ||
		g.Implements(reflect.TypeFor[context.Context]()) || g.Implements(reflect.TypeFor[error]()) && !gotype.IsValuer(g)
}

// live reports whether g has a lock, an atomic or a channel of its own. Other
// goroutines may then be using such a value, so it cannot even be read.
func live(g reflect.Type) bool {
	switch g.Kind() {
	case reflect.Chan, reflect.UnsafePointer:
		return true
	case reflect.Pointer:
		return synchronises(g.Elem())
	case reflect.Array:
		return g.Len() > 0 && live(g.Elem())
	case reflect.Struct:
		for field := range g.Fields() {
			if live(field.Type) {
				return true
			}
		}
	}
	return synchronises(g)
}

func synchronises(g reflect.Type) bool {
	return g.PkgPath() == "sync" || g.PkgPath() == "sync/atomic"
}

// plain reports whether all that g leads to is mere data. Other types, such as a
// request or a client, can lead to much of the program's memory.
func plain(g reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[g] || mem.TypeOf(g).Flat() {
		return true
	}
	seen[g] = true
	switch g.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	case reflect.Interface:
		return g.NumMethod() == 0
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return plain(g.Elem(), seen)
	case reflect.Struct:
		for field := range g.Fields() {
			if !plain(field.Type, seen) {
				return false
			}
		}
	}
	return !synchronises(g)
}
