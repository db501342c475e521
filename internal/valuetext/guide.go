package valuetext

import (
	"cmp"
	"reflect"
	"strings"
	"time"
)

// A Guide says where encoding/json will read a time.Time from JSON text that is
// bound for some Go type. It takes those only as RFC 3339.
type Guide struct {
	isTime bool
	elem   *Guide
	fields map[string]*Guide // by name in lower case
}

// NewGuide returns the guide for g, or nil if g holds no time.Time.
func NewGuide(g reflect.Type) *Guide {
	known := map[reflect.Type]*Guide{}
	guide := guideFor(g, known)
	if known[reflect.TypeFor[time.Time]()] == nil {
		return nil
	}
	return guide
}

func guideFor(g reflect.Type, known map[reflect.Type]*Guide) *Guide {
	// A pointer shares the guide of its target. The count ends a "type P *P".
	for i := 0; g.Kind() == reflect.Pointer && i < 100; i++ {
		g = g.Elem()
	}
	if guide, ok := known[g]; ok {
		return guide
	}
	guide := &Guide{isTime: g == reflect.TypeFor[time.Time]()}
	known[g] = guide
	switch kind := g.Kind(); {
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		guide.elem = guideFor(g.Elem(), known)
	case kind == reflect.Struct && !guide.isTime:
		guide.fields = map[string]*Guide{}
		for _, f := range reflect.VisibleFields(g) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			guide.fields[strings.ToLower(cmp.Or(name, f.Name))] = guideFor(f.Type, known)
		}
	}
	return guide
}

// at returns the guide of a member or an element, or nil.
func (g *Guide) at(key string) *Guide {
	switch {
	case g == nil:
		return nil
	case g.fields != nil:
		return g.fields[strings.ToLower(key)]
	}
	return g.elem
}
