package sqltext

import (
	"slices"
	"strings"
	"testing"
)

func tokens(sql string) (texts []string) {
	l := NewLexer(sql)
	for t := l.Next(); t.Kind != End; t = l.Next() {
		texts = append(texts, t.Text)
	}
	return texts
}

var lexed = map[string]string{
	"a--b\n-c//d\n# e\n#!f\n#g":           "a|-|c|#|g",
	"a/* /* ' */ */b\u00a0c/* d":          "a|b|c|/* d",
	`'a''b\'c'"d""e"` + "`f\\`g`x'41'":    `'a''b\'c'|"d""e"|` + "`f\\`g`|x'41'",
	"$$a$b$$ $t$ $$ $t$ $1 a$1 $1a $ $u$": "$$a$b$$|$t$ $$ $t$|$1|a$1|$1a|$|$u$",
	"1.5e-3-1 0x1e-1 1_0 2day":            "1.5e-3|-|1|0x1e|-|1|1_0|2day",
	"@a u@h @@v ‘?’ “?”":                  "@a|u|@|h|@@|v|‘?’|“?”",
}

func TestLexer(t *testing.T) {
	for sql, want := range lexed {
		if got := strings.Join(tokens(sql), "|"); got != want {
			t.Errorf("%q is %q, want %q", sql, got, want)
		}
	}
}

func TestEffectOf(t *testing.T) {
	for want, statements := range map[Effect][]string{
		Reads:   {"((select 1))", "-- insert\nWITH (SELECT 1) AS insert SELECT insert", "desc t", "SELECT 1 GROUP BY parallel WITH TOTALS", "SELECT 'PARALLEL WITH USE a'"},
		Inserts: {"insert into t", "WITH 1 AS a INSERT INTO t SELECT a", "INSERT INTO t FORMAT CSV parallel with use"},
		Sets:    {"/**/set a = 1", "SET ROLE r"},
		Scopes:  {"Use db", "CREATE TEMPORARY TABLE t (a Int8)", "EXECUTE AS u;"},
		Mixed:   {"DROP TABLE t parallel /**/ with USE db", "SET a = 1 PARALLEL WITH DROP TABLE t", "INSERT INTO t SELECT 1 PARALLEL WITH SET a = 1"},
		Writes:  {"", "CREATE TABLE temporary (a Int8)", "SET DEFAULT ROLE r TO u", "ALTER TABLE t DELETE WHERE 1", "SELECT 1 PARALLEL WITH DROP TABLE t", "EXECUTE AS u DROP TABLE t"},
	} {
		for _, sql := range statements {
			if got := EffectOf(sql); got != want {
				t.Errorf("%q has effect %d, want %d", sql, got, want)
			}
		}
	}
}

func TestFileClause(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1 into /**/ outfile 'f'":           "INTO OUTFILE",
		"INSERT INTO t FROM INFILE ? FORMAT CSV":   "FROM INFILE",
		"INSERT INTO outfile SELECT * FROM infile": "",
		"INSERT INTO t FORMAT CSV from infile 'f'": "",
	} {
		if got := FileClause(sql); got != want {
			t.Errorf("%q has %q, want %q", sql, got, want)
		}
	}
}

func TestParseTable(t *testing.T) {
	for text, want := range map[string]string{"t": "`t`", " db . `a.b` ": "`db`.`a.b`", `"a""b"`: "`a\"b`", "": "", "a.b.c": "", "t; DROP": "", "f(1)": "", "a-b": "", "``.t": ""} {
		if got, err := ParseTable(text); (err == nil) != (want != "") || err == nil && got.String() != want {
			t.Errorf("%q is %v (%v), want %q", text, got, err, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE USER u IDENTIFIED BY 's3cret' -- s3cret": "CREATE USER u IDENTIFIED BY ?",
		"SELECT a1, -1.5, $$x$$, TRUE, 'open":            "SELECT a1, -?, ?, ?, ?",
		"INSERT INTO t FORMAT CSV s3cret":                "INSERT INTO t FORMAT CSV",
	} {
		if got := Redact(sql); got != want {
			t.Errorf("%q is %q, want %q", sql, got, want)
		}
	}
}

func FuzzLexer(f *testing.F) {
	for sql := range lexed {
		f.Add(sql)
	}
	f.Add("WITH 1 a INSERT INTO TABLE db.t (a) SETTINGS s = 'x' VALUES (?, {a:Map(A, B)}), () SETTINGS b = 1;")
	f.Fuzz(func(t *testing.T, sql string) {
		l := NewLexer(sql)
		end := 0
		for token := l.Next(); token.Kind != End; token = l.Next() {
			token.Value()
			if token.Pos < end || token.Text == "" || sql[token.Pos:token.End()] != token.Text {
				t.Fatalf("token %+v of %q is out of place", token, sql)
			}
			end = token.End()
		}
		if insert, ok := ParseInsert(sql); ok {
			insert.Tuples(sql)
			insert.HasSequel(sql)
		}
		EffectOf(sql)
		FileClause(sql)
		Redact(sql)
		Setting(sql, "s")
		for _, quoted := range []string{string(AppendString(nil, sql)), QuoteName(sql), QuoteNameIfNeeded(sql)} {
			if l := NewLexer(quoted); !slices.Equal(tokens(quoted), []string{quoted}) || l.Next().Value() != sql {
				t.Fatalf("%q does not read back from %q", sql, quoted)
			}
		}
	})
}
