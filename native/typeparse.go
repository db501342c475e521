package native

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/chnative/chnative/internal/aggregate"
	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/sqltext"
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
	sqltext.Lexer
	text     string
	maxDepth int
	err      error
}

func newTypeParser(text string, maxDepth int) *typeParser {
	return &typeParser{Lexer: sqltext.NewLexer(text), text: text, maxDepth: maxDepth}
}

func (p *typeParser) fail(err error) {
	if p.err == nil && err != nil {
		p.err = err
		p.Lexer = sqltext.NewLexer("")
	}
}

func (p *typeParser) failf(format string, args ...any) {
	p.fail(fmt.Errorf(format, args...))
}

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
		p.fail(limited.ErrTooDeep(p.maxDepth))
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
		*t = Type{Kind: KindArray, Alias: aliasNested, Elems: []*Type{tuple}}
	case "fixedstring":
		t.Width = p.count()
	case "decimal":
		t.Precision = p.count()
		if p.Accept(",") {
			t.Scale = p.count()
		}
	case "decimal32", "decimal64", "decimal128", "decimal256":
		class := slices.Index([]string{"32", "64", "128", "256"}, name[len("decimal"):])
		*t = Type{Kind: KindDecimal, Precision: decimalPrecisions[class], Scale: p.count()}
	case "datetime":
		t.Zone = p.quoted()
	case "datetime64":
		t.Scale = p.count()
		if p.Accept(",") {
			t.Zone = p.quoted()
		}
	case "time64":
		t.Scale = p.count()
	case "enum", "enum8", "enum16":
		p.enum(t)
	case "qbit":
		elem()
		p.expect(",")
		t.Dimension = p.count()
		if p.Accept(",") {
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
		t.MaxTypes = defaultMaxTypes
		t.MaxPaths = defaultMaxPaths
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
	next := 1
	kind := KindEnum8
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
		t.Names = append(t.Names, path)
		t.Elems = append(t.Elems, p.parse(depth))
	}
}

// function reads [version,] name[(parameters)], keeping the parameters as text.
func (p *typeParser) function() *aggregate.Function {
	f := new(aggregate.Function)
	if p.Peek().Kind == sqltext.Number {
		f.Version = p.count()
		p.expect(",")
	}
	name := p.Next()
	f.Name = name.Text
	if name.Kind != sqltext.Word {
		p.failf("want a function, not %q", name.Text)
	}
	if open := p.Peek(); p.Accept("(") {
		for depth := 1; depth > 0 && p.err == nil; {
			switch t := p.Next(); {
			case t.Is("("):
				depth++
			case t.Is(")"):
				depth--
				f.Parameters = p.text[open.End():t.Pos]
			case t.Kind == sqltext.End:
				p.failf("unclosed parameters")
			}
		}
	}
	return f
}
