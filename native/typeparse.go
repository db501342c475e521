package native

import (
	"math"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/aggregate"
	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/typesyntax"
)

// sqlAliases are the standard names that people write in {name:Type}.
var sqlAliases = map[string]string{
	"tinyint": "int8", "smallint": "int16", "int": "int32", "integer": "int32", "bigint": "int64",
	"float": "float32", "real": "float32", "double": "float64", "boolean": "bool", "numeric": "decimal",
	"text": "string", "varchar": "string", "char": "string", "blob": "string", "timestamp": "datetime",
	"datetime32": "datetime", "inet4": "ipv4", "inet6": "ipv6",
}

// A typeParser keeps its first error; after one, parse returns Nothing.
type typeParser struct {
	*typesyntax.Scanner
	maxDepth int
}

func newTypeParser(text string, maxDepth int) *typeParser {
	return &typeParser{typesyntax.NewScanner(text), maxDepth}
}

func (p *typeParser) parse(depth int) *Type {
	if depth > p.maxDepth {
		p.Fail(limited.ErrTooDeep(p.maxDepth))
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
	case p.Err() != nil:
	case bracket && p.arguments(t, name, depth+1):
		p.Expect(")")
	case name == "dynamic":
		*t = Type{Kind: KindDynamic, MaxTypes: defaultMaxTypes}
	case name == "json":
		*t = Type{Kind: KindJSON, MaxTypes: defaultMaxTypes, MaxPaths: defaultMaxPaths}
	case name == "datetime64":
		*t = Type{Kind: KindDateTime64, Scale: 3}
	case name == "time64":
		*t = Type{Kind: KindTime64, Scale: 3}
	case name == "decimal":
		*t = Type{Kind: KindDecimal, Precision: 10}
	default:
		p.Failf("unknown type, or wrong arguments: %.100q", word.Text)
	}
	if p.Err() == nil {
		p.Fail(t.finish())
	}
	if p.Err() != nil {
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
		p.Expect(",")
		elem()
	case "variant":
		p.List(elem)
	case "tuple":
		p.tuple(t, depth)
	case "nested":
		tuple := &Type{Kind: KindTuple}
		p.tuple(tuple, depth)
		if tuple.finish() != nil || tuple.Names == nil {
			p.Failf("Nested needs elements with distinct names")
		}
		*t = Type{Kind: KindArray, Alias: aliasNested, Elems: []*Type{tuple}}
	case "fixedstring":
		t.Width = p.Count()
	case "decimal":
		t.Precision = p.Count()
		if p.Accept(",") {
			t.Scale = p.Count()
		}
	case "decimal32", "decimal64", "decimal128", "decimal256":
		class := slices.Index([]string{"32", "64", "128", "256"}, name[len("decimal"):])
		*t = Type{Kind: KindDecimal, Precision: decimalPrecisions[class], Scale: p.Count()}
	case "datetime":
		t.Zone = p.Quoted()
	case "datetime64":
		t.Scale = p.Count()
		if p.Accept(",") {
			t.Zone = p.Quoted()
		}
	case "time64":
		t.Scale = p.Count()
	case "enum", "enum8", "enum16":
		p.enum(t)
	case "qbit":
		elem()
		p.Expect(",")
		t.Dimension = p.Count()
		if p.Accept(",") {
			t.stride = p.Count()
		}
	case "dynamic":
		t.MaxTypes = defaultMaxTypes
		p.List(func() {
			p.Expect("max_types")
			p.Expect("=")
			t.MaxTypes = p.Count()
		})
	case "json":
		t.MaxTypes = defaultMaxTypes
		t.MaxPaths = defaultMaxPaths
		p.List(func() { p.jsonClause(t, depth) })
	case "aggregatefunction":
		t.function = aggregate.ParseFunction(p.Scanner)
		for p.Accept(",") {
			elem()
		}
	case "simpleaggregatefunction":
		f := aggregate.ParseFunction(p.Scanner)
		p.Expect(",")
		*t = simpleAggregate(f, p.parse(depth))
	default:
		return false
	}
	return true
}

func simpleAggregate(f *aggregate.Function, of *Type) Type {
	t := *of
	if t.Kind != KindAggregateFunction { // whose own function matters more than the alias
		t.Alias = aliasSimple
		t.function = f
		t.simple = of
	}
	return t
}

func (p *typeParser) tuple(t *Type, depth int) {
	p.List(func() {
		if ahead := p.Lexer; ahead.Next().IsName() && ahead.Peek().Kind == sqltext.Word {
			t.Names = append(t.Names, p.Path())
		}
		t.Elems = append(t.Elems, p.parse(depth))
	})
	if t.Names != nil && len(t.Names) != len(t.Elems) {
		p.Failf("only some elements have names")
	}
}

func (p *typeParser) enum(t *Type) {
	next := 1
	kind := KindEnum8
	p.List(func() {
		name := p.Quoted()
		if p.Accept("=") {
			next = p.Number(math.MinInt16, math.MaxInt16)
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
			t.SkipPatterns = append(t.SkipPatterns, p.Quoted())
		} else {
			t.SkipPaths = append(t.SkipPaths, p.Path())
		}
		return
	}
	switch path := p.Path(); {
	case path == "max_dynamic_types" && p.Accept("="):
		t.MaxTypes = p.Count()
	case path == "max_dynamic_paths" && p.Accept("="):
		t.MaxPaths = p.Count()
	default:
		t.Names = append(t.Names, path)
		t.Elems = append(t.Elems, p.parse(depth))
	}
}
