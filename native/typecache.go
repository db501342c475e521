package native

import (
	"fmt"
	"strings"

	"github.com/chnative/chnative/internal/bounded"
)

// ParseType parses a type name such as "Map(String, Array(Nullable(UInt8)))",
// nested at most [DefaultMaxDepth] deep.
func ParseType(name string) (*Type, error) {
	return parseType(name, DefaultMaxDepth)
}

// parsedTypes makes equal names give the same *Type, which callers key plans by.
var parsedTypes bounded.Cache[string, *Type]

func parseType(name string, maxDepth int) (*Type, error) {
	if t, ok := parsedTypes.Get(name); ok && t.depth <= maxDepth {
		return t, nil
	}
	name = strings.Clone(name) // it may be part of a long statement, and the type keeps parts of it
	p := newTypeParser(name, maxDepth)
	t := p.parse(0)
	p.ExpectEnd()
	if p.Err() != nil {
		return nil, fmt.Errorf("type %.200q: %w", name, p.Err())
	}
	t = internType(t)
	if name != t.String() {
		parsedTypes.Add(name, t, len(name)+t.memory())
	}
	return t, nil
}

// internType returns the *Type that stands for all types of t's name.
func internType(t *Type) *Type {
	if t == plainTypesByTag[kinds[t.Kind].tag] {
		return t
	}
	if known, ok := parsedTypes.Get(t.String()); ok {
		return known
	}
	parsedTypes.Add(t.String(), t, t.memory())
	return t
}

// memory returns about how many bytes t keeps alive: its name, the text that it
// was parsed from, and its parts.
func (t *Type) memory() int { return 2*len(t.String()) + t.partsMemory() }

func (t *Type) partsMemory() int {
	const perItem = 48 // with the room that its slice has to spare
	if t == plainTypesByTag[kinds[t.Kind].tag] {
		return 0
	}
	size := typeCost + perItem*(len(t.Elems)+len(t.Enum)+len(t.SkipPaths)+len(t.SkipPatterns))
	if t.entry != nil {
		size += typeCost
	}
	for _, e := range t.Elems {
		size += e.partsMemory()
		if t.Kind == KindVariant {
			size += len(e.String())
		}
	}
	return size
}

// The types without arguments, by name in lower case and by binary tag.
var (
	plainTypes      = map[string]*Type{}
	plainTypesByTag [256]*Type
)

func init() {
	add := func(t *Type) *Type {
		t.Width = kinds[t.Kind].width
		plainTypes[strings.ToLower(t.seal().String())] = t
		if t.Alias == "" && t.Unit == "" {
			plainTypesByTag[kinds[t.Kind].tag] = t
		}
		return t
	}
	for kind := KindNothing; kind <= KindBool; kind++ {
		add(&Type{Kind: kind})
	}
	for _, kind := range []Kind{KindDate, KindDate32, KindDateTime, KindTime, KindUUID, KindIPv4, KindIPv6, KindString} {
		add(&Type{Kind: kind})
	}
	for _, unit := range intervalUnits {
		add(&Type{Kind: KindInterval, Unit: unit})
	}
	array := func(alias string, of *Type) *Type {
		return add(&Type{Kind: KindArray, Alias: alias, Elems: []*Type{of}})
	}
	point := add(&Type{Kind: KindTuple, Alias: "Point", Elems: []*Type{plainTypes["float64"], plainTypes["float64"]}})
	ring := array("Ring", point)
	line := array("LineString", point)
	polygon := array("Polygon", ring)
	// Geometry's order is fixed, with newer members last.
	add(&Type{Kind: KindVariant, Alias: "Geometry", Elems: []*Type{
		line, array("MultiLineString", line), array("MultiPolygon", polygon), point, polygon, ring, array("MultiPoint", point),
	}})
}
