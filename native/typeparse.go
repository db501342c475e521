package native

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/sqltext"
)

// ParseType parses a type name such as "Map(String, Array(Nullable(UInt8)))",
// nested at most [DefaultMaxDepth] deep.
func ParseType(name string) (*Type, error) { return parseType(name, DefaultMaxDepth) }

// parsedTypes makes equal names give the same *Type, which callers key plans by.
var parsedTypes bounded.Cache[string, *Type]

// maxCachedName keeps a stream of huge names from filling memory.
const maxCachedName = 16 << 10

func parseType(name string, maxDepth int) (*Type, error) {
	if t, ok := parsedTypes.Get(name); ok && t.depth <= maxDepth {
		return t, nil
	}
	p := typeParser{Lexer: sqltext.NewLexer(name), text: name, maxDepth: maxDepth}
	t := p.parse(0)
	if p.expectEnd(); p.err != nil {
		return nil, fmt.Errorf("type %.200q: %w", name, p.err)
	}
	if len(name) <= maxCachedName {
		parsedTypes.Put(name, t)
	}
	return t, nil
}

func errTooDeep(limit int) error {
	return fmt.Errorf("nesting is deeper than the limit of %d (MaxDepth, max_depth in a DSN)", limit)
}

// The types without arguments, by name in lower case and by binary tag.
var (
	plainTypes      = map[string]*Type{}
	plainTypesByTag [256]*Type
)

// sqlAliases are the standard names that people write in {name:Type}.
var sqlAliases = map[string]string{
	"tinyint": "int8", "smallint": "int16", "int": "int32", "integer": "int32", "bigint": "int64",
	"float": "float32", "real": "float32", "double": "float64", "boolean": "bool", "numeric": "decimal",
	"text": "string", "varchar": "string", "char": "string", "blob": "string", "timestamp": "datetime",
	"datetime32": "datetime", "inet4": "ipv4", "inet6": "ipv6",
}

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
	ring, line := array("Ring", point), array("LineString", point)
	polygon := array("Polygon", ring)
	// Geometry's order is fixed, with newer members last.
	add(&Type{Kind: KindVariant, Alias: "Geometry", Elems: []*Type{
		line, array("MultiLineString", line), array("MultiPolygon", polygon), point, polygon, ring, array("MultiPoint", point),
	}})
}

// A typeParser keeps its first error; after one, parse returns Nothing.
type typeParser struct {
	sqltext.Lexer
	text     string
	maxDepth int
	err      error
}

func (p *typeParser) fail(err error) {
	if p.err == nil && err != nil {
		p.err, p.Lexer = err, sqltext.NewLexer("")
	}
}

func (p *typeParser) failf(format string, args ...any) { p.fail(fmt.Errorf(format, args...)) }

func (p *typeParser) expect(symbol string) {
	if t := p.Next(); !t.Is(symbol) {
		p.failf("want %q, not %q", symbol, t.Text)
	}
}

func (p *typeParser) expectEnd() {
	if rest := p.Next(); rest.Kind != sqltext.End {
		p.failf("unexpected %.100q", rest.Text)
	}
}

func (p *typeParser) number(lo, hi int) int {
	sign := ""
	if p.Accept("-") {
		sign = "-"
	}
	text := sign + p.Next().Text
	n, err := strconv.Atoi(text)
	if err != nil || n < lo || n > hi {
		p.failf("want a number from %d to %d, not %q", lo, hi, text)
	}
	return n
}

func (p *typeParser) count() int { return p.number(0, math.MaxInt32) }

func (p *typeParser) quoted() string {
	t := p.Next()
	if t.Kind != sqltext.String {
		p.failf("want a string, not %q", t.Text)
	}
	return t.Value()
}

// path reads a name, which may have dots.
func (p *typeParser) path() string {
	var parts []string
	for more := true; more; more = p.Accept(".") {
		t := p.Next()
		if !t.IsName() {
			p.failf("want a name, not %q", t.Text)
		}
		parts = append(parts, t.Value())
	}
	return strings.Join(parts, ".")
}

// list calls item for each comma-separated item before the closing bracket.
func (p *typeParser) list(item func()) {
	for more := !p.Peek().Is(")"); more; more = p.Accept(",") {
		item()
	}
}

func (p *typeParser) parse(depth int) *Type {
	if depth > p.maxDepth {
		p.fail(errTooDeep(p.maxDepth))
	}
	word := p.Next()
	name := strings.ToLower(word.Text)
	if alias, ok := sqlAliases[name]; ok {
		name = alias
	}
	bracket := p.Accept("(")
	if t := plainTypes[name]; t != nil && (!bracket || p.Accept(")")) {
		return t
	}
	t := new(Type)
	switch {
	case p.err != nil:
	case bracket && p.arguments(t, name, depth+1):
		p.expect(")")
	case name == "dynamic":
		t.Kind, t.MaxTypes = KindDynamic, defaultMaxTypes
	case name == "json":
		t.Kind, t.MaxTypes, t.MaxPaths = KindJSON, defaultMaxTypes, defaultMaxPaths
	case name == "datetime64":
		t.Kind, t.Scale = KindDateTime64, 3
	case name == "time64":
		t.Kind, t.Scale = KindTime64, 3
	case name == "decimal":
		t.Kind, t.Precision = KindDecimal, 10
	default:
		p.failf("unknown type, or wrong arguments: %.100q", word.Text)
	}
	if p.err == nil {
		p.fail(t.finish())
	}
	if p.err != nil {
		return plainTypes["nothing"]
	}
	return t
}

// arguments parses what is in the brackets after name, if that name takes any.
func (p *typeParser) arguments(t *Type, name string, depth int) bool {
	elem := func() { t.Elems = append(t.Elems, p.parse(depth)) }
	if i := slices.IndexFunc(kinds[:], func(k kindInfo) bool { return strings.EqualFold(k.name, name) }); i >= 0 {
		t.Kind = Kind(i)
	}
	switch name {
	case "nullable", "lowcardinality", "array":
		elem()
	case "map":
		elem()
		p.expect(",")
		elem()
	case "variant":
		p.list(elem)
	case "tuple":
		p.tuple(t, depth)
	case "nested":
		tuple := &Type{Kind: KindTuple}
		p.tuple(tuple, depth)
		if tuple.finish() != nil || tuple.Names == nil {
			p.failf("Nested needs elements with distinct names")
		}
		t.Kind, t.Alias, t.Elems = KindArray, aliasNested, []*Type{tuple}
	case "fixedstring":
		t.Width = p.count()
	case "decimal":
		if t.Precision = p.count(); p.Accept(",") {
			t.Scale = p.count()
		}
	case "decimal32", "decimal64", "decimal128", "decimal256":
		class := slices.Index([]string{"32", "64", "128", "256"}, name[len("decimal"):])
		t.Kind, t.Precision, t.Scale = KindDecimal, decimalPrecisions[class], p.count()
	case "datetime":
		t.Zone = p.quoted()
	case "datetime64":
		if t.Scale = p.count(); p.Accept(",") {
			t.Zone = p.quoted()
		}
	case "time64":
		t.Scale = p.count()
	case "enum", "enum8", "enum16":
		p.enum(t)
	case "qbit":
		elem()
		p.expect(",")
		if t.Dimension = p.count(); p.Accept(",") {
			t.stride = p.count()
		}
	case "dynamic":
		t.MaxTypes = defaultMaxTypes
		p.list(func() {
			p.expect("max_types")
			p.expect("=")
			t.MaxTypes = p.count()
		})
	case "json":
		t.MaxTypes, t.MaxPaths = defaultMaxTypes, defaultMaxPaths
		p.list(func() { p.jsonClause(t, depth) })
	case "aggregatefunction":
		t.function = p.function()
		for p.Accept(",") {
			elem()
		}
	case "simpleaggregatefunction":
		f := p.function()
		p.expect(",")
		*t = simpleAggregate(f, p.parse(depth))
	default:
		return false
	}
	return true
}

func simpleAggregate(f *function, of *Type) Type {
	t := *of
	if t.Kind != KindAggregateFunction { // whose own function matters more than the alias
		t.Alias, t.function, t.simple = aliasSimple, f, of
	}
	return t
}

func (p *typeParser) tuple(t *Type, depth int) {
	p.list(func() {
		if ahead := p.Lexer; ahead.Next().IsName() && ahead.Peek().Kind == sqltext.Word {
			t.Names = append(t.Names, p.path())
		}
		t.Elems = append(t.Elems, p.parse(depth))
	})
	if t.Names != nil && len(t.Names) != len(t.Elems) {
		p.failf("only some elements have names")
	}
}

func (p *typeParser) enum(t *Type) {
	next, kind := 1, KindEnum8
	p.list(func() {
		name := p.quoted()
		if p.Accept("=") {
			next = p.number(math.MinInt16, math.MaxInt16)
		}
		if next != int(int8(next)) {
			kind = KindEnum16
		}
		t.Enum = append(t.Enum, EnumMember{name, int16(next)})
		next++
	})
	if t.Kind == KindNothing {
		t.Kind = kind
	}
}

func (p *typeParser) jsonClause(t *Type, depth int) {
	if ahead := p.Lexer; ahead.Accept("SKIP") && ahead.Peek().IsName() {
		p.Next()
		if ahead.Accept("REGEXP") && ahead.Peek().Kind == sqltext.String {
			p.Next()
			t.SkipPatterns = append(t.SkipPatterns, p.quoted())
		} else {
			t.SkipPaths = append(t.SkipPaths, p.path())
		}
		return
	}
	switch path := p.path(); {
	case path == "max_dynamic_types" && p.Accept("="):
		t.MaxTypes = p.count()
	case path == "max_dynamic_paths" && p.Accept("="):
		t.MaxPaths = p.count()
	default:
		t.Names, t.Elems = append(t.Names, path), append(t.Elems, p.parse(depth))
	}
}

// function reads [version,] name[(parameters)], keeping the parameters as text.
func (p *typeParser) function() *function {
	f := new(function)
	if p.Peek().Kind == sqltext.Number {
		f.version = p.count()
		p.expect(",")
	}
	name := p.Next()
	if f.name = name.Text; name.Kind != sqltext.Word {
		p.failf("want a function, not %q", name.Text)
	}
	if open := p.Peek(); p.Accept("(") {
		for depth := 1; depth > 0 && p.err == nil; {
			switch t := p.Next(); {
			case t.Is("("):
				depth++
			case t.Is(")"):
				depth--
				f.parameters = p.text[open.End():t.Pos]
			case t.Kind == sqltext.End:
				p.failf("unclosed parameters")
			}
		}
	}
	return f
}
