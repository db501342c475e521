package sqltext

import (
	"slices"
	"strings"
	"testing"
)

var scripts = map[string][]string{
	"":                                                                  nil,
	" ;; -- a\n;":                                                       nil,
	"\ufeffa;b ; /* ; /* ; */ */ c -- ;":                                {"a", "b", "c"},
	"a ';' `;` \";\" $x$;$$;$x$; b":                                     {"a ';' `;` \";\" $x$;$$;$x$", "b"},
	"INSERT INTO t VALUES (';'),\n\n(2); b":                             {"INSERT INTO t VALUES (';'),\n\n(2)", "b"},
	"INSERT INTO t FORMAT Values (1); b":                                {"INSERT INTO t FORMAT Values (1)", "b"},
	"INSERT INTO t FORMAT CSV; b":                                       {"INSERT INTO t FORMAT CSV", "b"},
	"INSERT INTO t FORMAT CSV\n;it's\n-- x\n\nb":                        {"INSERT INTO t FORMAT CSV\n;it's\n-- x", "b"},
	"INSERT INTO t FORMAT CSV\n1;;\n2;;\n \nb":                          {"INSERT INTO t FORMAT CSV\n1;;\n2;;", "b"},
	"INSERT INTO t FORMAT TSV\n\t\na;\n ; \nb":                          {"INSERT INTO t FORMAT TSV\n\t\na;", "b"},
	"INSERT INTO t FORMAT CSV\r\n1\r\n\r\nb":                            {"INSERT INTO t FORMAT CSV\r\n1", "b"},
	"INSERT INTO t FORMAT CSV\n\"a\"\"\n\n;\n\",5\" disk\n;\nb":         {"INSERT INTO t FORMAT CSV\n\"a\"\"\n\n;\n\",5\" disk", "b"},
	"INSERT INTO t FORMAT TSV\n\"\t/*\n":                                {"INSERT INTO t FORMAT TSV\n\"\t/*"},
	`INSERT INTO t FORMAT JSONEachRow {"a":"\";"}; b`:                   {`INSERT INTO t FORMAT JSONEachRow {"a":"\";"}`, "b"},
	"INSERT INTO t FORMAT JSONEachRow\n{\n\n}\n\nb":                     {"INSERT INTO t FORMAT JSONEachRow\n{\n\n}", "b"},
	"INSERT INTO t SELECT 1; SELECT 1 FORMAT CSV; b":                    {"INSERT INTO t SELECT 1", "SELECT 1 FORMAT CSV", "b"},
	"INSERT INTO t SELECT * FROM input('a String') FORMAT CSV ';'\n\nb": {"INSERT INTO t SELECT * FROM input('a String') FORMAT CSV ';'", "b"},
}

func TestSplit(t *testing.T) {
	for script, want := range scripts {
		if got, err := Split(script); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q is %q (%v), want %q", script, got, err, want)
		}
	}
	if _, err := Split("-- a\rb"); err == nil {
		t.Error("a comment that ends in a carriage return swallows the script")
	}
	const csv = "INSERT INTO t FORMAT CSV\n"
	for _, script := range []string{"a;\nb 'c;", "a;\n/* b", csv + "x;", csv + "x; \r\n\r\nb", csv + "x;y;\ndrop table t;"} {
		if _, err := Split(script); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q gives %v", script, err)
		}
	}
}

// FuzzSplit checks that the statements are the script's text, in order, with only blanks and semicolons between them.
func FuzzSplit(f *testing.F) {
	for script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		statements, err := Split(script)
		if err != nil {
			return
		}
		l := NewLexer(script)
		for _, statement := range statements {
			for l.Accept(";") {
			}
			start := l.Peek().Pos
			if statement == "" || !strings.HasPrefix(script[start:], statement) {
				t.Fatalf("%q is not at offset %d of %q", statement, start, script)
			}
			l.pos = start + len(statement)
		}
		if !l.atEnd() {
			t.Fatalf("%q of %q is lost", script[l.pos:], script)
		}
	})
}
