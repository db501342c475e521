package integration

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/native"
)

// documentedTypes returns the ClickHouse types in the table of docs/types.md.
func documentedTypes(t *testing.T) (types []*native.Type) {
	page := string(must(os.ReadFile("../docs/types.md")))
	_, page, _ = strings.Cut(page, "| ClickHouse |")
	page, _, _ = strings.Cut(page, "\n\n")
	kinds := map[native.Kind]bool{}
	for _, cell := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(page, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell[1], -1) {
			typ := must(native.ParseType(name[1]))
			types = append(types, typ)
			kinds[typ.Kind] = true
		}
	}
	equal(t, len(kinds), int(native.KindAggregateFunction)+1)
	return types
}

// someValue returns an expression in terms of id that can be cast to t.
func someValue(t *native.Type) string {
	var elems []string
	for _, elem := range t.Elems {
		elems = append(elems, fmt.Sprintf("CAST(%s, $$%v$$)", someValue(elem), elem))
	}
	switch t.Kind {
	case native.KindNullable:
		return "if(id % 3 = 0, NULL, " + someValue(t.Elems[0]) + ")"
	case native.KindLowCardinality, native.KindVariant:
		return elems[0]
	case native.KindArray:
		return "[" + elems[0] + "]"
	case native.KindQBit:
		return fmt.Sprintf("arrayWithConstant(%d, %s)", t.Dimension, elems[0])
	case native.KindTuple:
		return "tuple(" + strings.Join(elems, ", ") + ")"
	case native.KindMap:
		return "map(" + strings.Join(elems, ", ") + ")"
	case native.KindNothing:
		return "NULL"
	case native.KindEnum8, native.KindEnum16:
		return fmt.Sprint(t.Enum[0].Value)
	case native.KindString, native.KindFixedString:
		return "toString(id)"
	case native.KindUUID:
		return "reinterpretAsUUID(toString(id))"
	case native.KindIPv4, native.KindIPv6:
		return "concat('1.2.3.', id)"
	case native.KindDynamic:
		return mixedDynamic
	case native.KindJSON:
		return mixedJSON
	case native.KindAggregateFunction:
		return "initializeAggregation('sumState', " + elems[0] + ")"
	}
	return "toInt32(id) + 1"
}

// copier is the program around the generated structs. It copies each query's rows to a table, or counts them.
const copier = `package main

import (
	"context"
	"fmt"
	"os"

	"github.com/chnative/chnative"
)

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var ctx = context.Background()
var client = check(chnative.Open(ctx, os.Getenv("CLICKHOUSE_DSN")))

func copyRows[T any](from, to string) {
	check(0, chnative.Insert(ctx, client, to, check(chnative.QueryAll[T](ctx, client, "SELECT * FROM "+from))))
}

func show[T any](query string) { fmt.Printf("%%+v\n", check(chnative.QueryOne[T](ctx, client, query))) }

func main() {
%s}
`

// A generatedProgram is a folder in which chstruct runs as it does for its users.
type generatedProgram struct {
	*env
	dir, dsn, tool string
}

func newGeneratedProgram(t *testing.T) generatedProgram {
	server := chtest.Shared(t)
	dsn := server.Database(t)
	e := &env{T: t, httpURL: server.HTTP, httpSettings: experimental, config: *must(chnative.ParseDSN(dsn))}
	p := generatedProgram{env: e.with(t, func(*chnative.Config) {}), dir: t.TempDir(), dsn: dsn}
	p.tool = filepath.Join(t.TempDir(), "chstruct")
	p.must("go", "build", "-o", p.tool, "../cmd/chstruct")
	return p
}

func (p generatedProgram) command(name string, args ...string) (string, error) {
	command := exec.CommandContext(p.ctx, name, args...)
	command.Env = append(os.Environ(), "CLICKHOUSE_DSN="+p.dsn)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (p generatedProgram) must(name string, args ...string) string {
	p.Helper()
	output, err := p.command(name, args...)
	if err != nil {
		p.Fatalf("%s %.500q: %v\n%s", name, args, err, output)
	}
	return output
}

func (p generatedProgram) generate(typeName string, args ...string) {
	p.Helper()
	p.must(p.tool, append(args, "-type", typeName, "-o", filepath.Join(p.dir, strings.ToLower(typeName)+".go"))...)
}

func TestChstruct(t *testing.T) {
	t.Parallel()
	p := newGeneratedProgram(t)
	p.run("a table is copied through its struct", func(e *env) { copyThroughStructs(generatedProgram{e, p.dir, p.dsn, p.tool}) })
	p.run("a query is not run, and errors keep the old file", func(e *env) { describeOnly(generatedProgram{e, p.dir, p.dsn, p.tool}) })
}

func copyThroughStructs(p generatedProgram) {
	var documented []sample
	for _, typ := range documentedTypes(p.T) {
		if typ.Base().Kind != native.KindNothing { // which only a query can have
			documented = append(documented, sample{typ.String(), someValue(typ)})
		}
	}
	const hostile = "id UInt64, `-` UInt8, `a,b` String COMMENT '\n+build ignore\n', `a\\`b\"\\\\` Date COMMENT '*/ } func init() { panic(1) }', " +
		"`\n}\nfunc init() { panic(2) }\n` Tuple(`,` Int8, `-` Int8, `\\`` String), `ID` UInt8, `i_d` UInt8, `名前` String, `type` UInt8, `\xff` UInt8, " +
		"n Nested(`x,y` UInt8, x_y String), d UInt8 DEFAULT 7, m UInt64 MATERIALIZED id + 1, al UInt64 ALIAS id, eph UInt8 EPHEMERAL"
	names := fixture{env: p.env, name: p.table(hostile), structure: hostile}
	p.http("INSERT INTO %s VALUES (1, 2, 'c', '2024-03-05', (4, 5, 'f'), 7, 8, 'i', 10, 11, [12], ['m'], 14)", names.name)
	copies := []string{p.table(hostile)}
	p.httpSettings = maps.Clone(experimental)
	p.httpSettings.Set("flatten_nested", "0")
	fixtures := []fixture{names, p.fixture("", 0, documented, 20), p.fixture("", 0, extraTypes, 20)}
	copies = append(copies, p.table(fixtures[1].structure), p.table(fixtures[2].structure))

	var statements string
	for i, f := range fixtures {
		p.generate(fmt.Sprint("Table", i), "-table", f.name)
		statements += fmt.Sprintf("copyRows[Table%d](%q, %q)\n", i, f.name, copies[i])
	}
	const query = "SELECT number + 1, NULL, [] AS none, ('a', 2) FROM numbers(1) AS a JOIN (SELECT 0 AS number) AS b USING number -- a comment"
	p.generate("Result", "-query", query)
	statements += fmt.Sprintf("show[Result](%q)\n", query)
	statements += "_ = Computed{M: 1, Al: 2, Eph: 3}\n"

	// This one is made by go generate, which also names the package.
	directive := fmt.Sprintf("\n//go:generate %q -table %s -type Computed -computed -ephemeral -o computed.go\n", p.tool, names.name)
	main := filepath.Join(p.dir, "main.go")
	check(p, os.WriteFile(main, fmt.Appendf(nil, copier+"%s", statements, directive), 0o600))
	p.must("go", "generate", main)

	files := must(filepath.Glob(filepath.Join(p.dir, "*.go")))
	equal(p, p.must("gofmt", append([]string{"-l"}, slices.DeleteFunc(slices.Clone(files), func(f string) bool { return f == main })...)...), "")
	equal(p, p.must("go", append([]string{"run"}, files...)...), "{PlusNumber1:1 NULL:<nil> None:[] A2:{Elem1:a Elem2:2}}\n")
	for i, f := range fixtures {
		if f.contents(copies[i], "*") != f.contents(f.name, "*") {
			p.Errorf("the copy differs\n got: %s\nwant: %s", p.http("SELECT * FROM %s ORDER BY id", copies[i]), p.http("SELECT * FROM %s ORDER BY id", f.name))
		}
	}
}

func describeOnly(p generatedProgram) {
	table := p.table("n UInt8")
	reader := strings.Replace(p.dsn, "://", "://reader:reader@", 1)
	source := p.must(p.tool, "-dsn", reader, "-param", "n=3", "-query", "select (select throwIf(number = 0) from numbers(1)) as a, {n:Int16} as b;")
	if !strings.Contains(source, "B int16") {
		p.Errorf("the file is\n%s", source)
	}

	file := filepath.Join(p.TempDir(), "old.go")
	check(p, os.WriteFile(file, []byte("old"), 0o600))
	wrongPassword := strings.Replace(p.dsn, "://", "://app:sesame@", 1)
	for want, args := range map[string][]string{
		"must be a SELECT":   {"-query", "DROP TABLE " + table},
		"has 2 statements":   {"-query", "SELECT 1); DROP TABLE " + table},
		"already exists":     {"-query", "SELECT 1 AS a, 1 AS a"},
		"missing":            {"-table", "missing"},
		"password":           {"-table", table, "-dsn", wrongPassword},
		"is one of Go's own": {"-table", table, "-type", "string"},
		"that of a package":  {"-query", "SELECT now()", "-type", "time"},
		"<hidden>":           {"-table", wrongPassword},
	} {
		output, err := p.command(p.tool, append(args, "-o", file)...)
		if err == nil || !strings.Contains(output, want) || strings.Contains(output, "sesame") {
			p.Errorf("%q gives %v and %s, want %q", args, err, output, want)
		}
	}
	equal(p, string(must(os.ReadFile(file))), "old")
	p.holds("EXISTS "+table, "1")
}
