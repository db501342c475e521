package chcluster

import (
	"slices"
	"strings"
	"testing"
)

var engines = map[string]engine{
	"Distributed('main', 'db', 'events')":                                       {"main", tableName{"db", "events"}, ""},
	"Distributed(main, db, `a b`, rand())":                                      {"main", tableName{"db", "a b"}, "rand()"},
	`Distributed('{cluster}', 'it\'s', 'a,b)', cityHash64(a, b), 'cold')`:       {"{cluster}", tableName{"it's", "a,b)"}, "cityHash64(a, b)"},
	"Distributed('c', 'd', 't', [1, 2][x]) SETTINGS fsync_after_insert = f(1) ": {"c", tableName{"d", "t"}, "[1, 2][x]"},

	"Distributed('c', '', 't')":                {},
	"Distributed('c', currentDatabase(), 't')": {},
	"Distributed('c', 'd')":                    {},
	"Distributed('c', 'd', 't'":                {},
	"Distributed('c', 'd', 't)":                {},
	"Memory":                                   {},
}

func TestParseEngine(t *testing.T) {
	for text, want := range engines {
		got, err := parseEngine(text)
		if got != want || (err != nil) != (want == engine{}) {
			t.Errorf("%s: got %+v and %v, want %+v", text, got, err, want)
		}
	}
}

var tableNames = map[string]tableName{
	"events":             {name: "events"},
	" db . events ":      {"db", "events"},
	"`a.b`":              {name: "a.b"},
	"\"d\"\"b\".`t\\`x`": {`d"b`, "t`x"},
	"a.b.c":              {},
	"'events'":           {},
	"events (a)":         {},
	"":                   {},
}

func TestParseTableName(t *testing.T) {
	for text, want := range tableNames {
		if got, ok := parseTableName(text); got != want || ok != (want != tableName{}) {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

var inserts = map[string]bool{
	"INSERT INTO t VALUES (1)":                              true,
	"\ufeff\u00a0\f insert\ninto t SELECT 1":                true,
	"-- a\n# b\n// c\n/* d /* e */ f */INSERT INTO t":       true,
	"with x AS (SELECT 'a') Insert /**/ Into t SELECT 1":    true,
	`WITH x AS (SELECT '\x41') INSERT INTO t SELECT 1`:      true,
	"WITH 'INSERT INTO' AS a, 1 AS insert SELECT a, insert": false,
	"/* /* */ INSERT INTO t */ SELECT 1":                    false,
	"`INSERT` INTO t":                                       false,
	"EXPLAIN AST INSERT INTO t":                             false,
	"":                                                      false,
}

func TestIsInsert(t *testing.T) {
	for sql, want := range inserts {
		if isInsert(sql) != want {
			t.Errorf("%q: want %t", sql, want)
		}
	}
}

func TestConstraintsOf(t *testing.T) {
	got, err := constraintsOf("CREATE TABLE `d(`.t (`CONSTRAINT x` Enum8('a, b' = 1), CONSTRAINT c CHECK f(a, b)) ENGINE = Log")
	if err != nil || !slices.Equal(got, []string{"CONSTRAINT c CHECK f(a, b)"}) {
		t.Error(got, err)
	}
}

func FuzzSyntax(f *testing.F) {
	for text := range engines {
		f.Add(text)
	}
	for text := range tableNames {
		f.Add(text)
	}
	for text := range inserts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseEngine(text); err == nil && !strings.Contains(text, parsed.key) {
			t.Errorf("the key %q is not in the text", parsed.key)
		}
		if isInsert(text) && !strings.Contains(strings.ToUpper(text), "INSERT") {
			t.Error("it is taken for an INSERT")
		}
		name := tableName{text, text}
		if again, _ := parseTableName(name.String()); again != name {
			t.Errorf("%s is read as %+v", name, again)
		}
	})
}
