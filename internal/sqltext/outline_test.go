package sqltext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPlaceholders(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT ?, '?', ?::Int8 -- ?":                "7 15",
		"SELECT a ? b : c, ?":                        "18",
		"SELECT ? ? ? : ?":                           "7 11 15",
		"SELECT a = ? ? f(?, 1) : (b ? 1 : 2)":       "11 17",
		"SELECT a ? x BETWEEN ? AND 2 : 3":           "21",
		"SELECT {t:Identifier} ? 1 : 2 WHERE a = ?":  "7 40",
		"SELECT a ? $1":                              "11",
		"SELECT TOP ? j.a.:Int8":                     "11",
		"INSERT INTO t VALUES ({?: ?}, @a)":          "23 26 30",
		"INSERT INTO t FORMAT Values (?)":            "29",
		"INSERT INTO {t:Identifier} FORMAT CSV ?, ?": "12",
	} {
		var got []string
		for _, p := range Placeholders(sql) {
			got = append(got, fmt.Sprint(p.Pos))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q has placeholders at %v, want %s", sql, got, want)
		}
	}
}

func TestUse(t *testing.T) {
	for want, statements := range map[Use][]string{
		{Role: Operand}: {"f(?)", "a = toDate(?)", "WITH ? AS a", "SELECT ? AS a", "a IN (SELECT ?)", "a * ?", "a AND ?", "WITH FILL TO ?", "a IN (f(?))", "a > -?"},
		{Role: Compared}: {"a = ?", "? != a", "a BETWEEN ? AND ?", "? NOT BETWEEN a AND b", "a >= ? - 1", "(a, b) > (?, ?)", "(?, 1) < (a, b)", "has(a, ?)", "a = [(?)]", "SELECT a, f(b = ?)", "FROM (a = ?)",
			"WHERE a >= ?", "WHERE 1 + a = ?", "WHERE a = ? || b", "SETTINGS a = ?",
			"a >= ? OR b", "f(a) != ? OR b", "f(a) = ? AND f(b) = ? OR (f(a) = ? AND b)"},
		{Role: Member}:   {"a IN (?, 1)", "a IN (1, ?)", "a IN (?, {b:Int8})", "a IN [?]", "(a, b) IN ((?, ?), tuple(?, 1))"},
		{Role: Added}:    {"now() - ? > a", "? + a", "a - (?)", "DATE_ADD(a, ?)", "toStartOfInterval(a, ?)", "STEP ?"},
		{Role: Count}:    {"LIMIT ?, ?", "LIMIT ? OFFSET ?"},
		{Role: Selected}: {"SELECT ?, ? FROM t", "SELECT ?;"},
		{Role: Ticks}:    {"toUnixTimestamp64Milli(?)"},
		{Role: Passed}:   {"FROM v(a = ?, b = ?)", "FROM t JOIN db.v(a = ?)", "FROM (SELECT 1) x, v(a = ?)"},

		{Role: Member, Set: BareSet}:                   {"a IN ?", "f(a, b) IN ?", "(a) IN ?"},
		{Role: Member, Set: BracketedSet, Tuple: true}: {"WHERE (a, b) GLOBAL NOT IN (?)", "tuple(a) IN (?)"},
		{Role: Compared, Chained: true}:                {"f(a) = ? OR (? = f(a)) OR (a, b) = (?, ?)", "f(a) != ? AND ((f(a) <> ?)) AND ? != a"},
		{Role: Compared, Tuple: true}:                  {"(a, b) >= ?"},
		{Role: Compared, Column: "t.`a`"}:              {"WHERE t.`a` = ?", "b AND ((t.`a` = ?))", "WHERE t.`a` != ?", "NOT t.`a` <> ? LIMIT 1", "HAVING t.`a` == ?;"},
	} {
		for _, sql := range statements {
			placeholders := Placeholders(sql)
			for i := range placeholders {
				if got := NewOutline(sql, placeholders).Use(i); got != want {
					t.Errorf("placeholder %d of %q is %+v, want %+v", i, sql, got, want)
				}
			}
		}
	}
}

func TestUseOfASpreadSet(t *testing.T) {
	const sql = "a NOT IN (?, @b, /* c */ ?)"
	want := Use{Role: Member, Set: BracketedSet, More: 2}
	if got := NewOutline(sql, Placeholders(sql)).Use(0); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func describeTargets(sql string) string {
	outline := NewOutline(sql, Placeholders(sql))
	targets := outline.Targets()
	if insert, ok := ParseInsert(sql); ok {
		targets = append(targets, outline.Selected(insert))
	}
	var parts []string
	for _, target := range targets {
		parts = append(parts, sql[target.Name.Pos:target.Name.End]+":")
		for _, a := range target.Assignments {
			if target.Kind == Inserted {
				a.Column = fmt.Sprint(a.Position)
			}
			parts = append(parts, a.Column+"="+sql[a.Pos:a.End])
		}
	}
	return strings.Join(parts, " ")
}

var targets = map[string]string{
	"ALTER TABLE db.t ON CLUSTER c UPDATE a = $1, `b c` = $2 + 1, n.x = $3 IN PARTITION 1 WHERE d = $4": "db.t: a=$1 n.x=$3",
	"alter table t (update a = $1 where 1), delete where b = $2, update c = ($3,$4) where 1":            "t: a=$1 c=($3,$4)",
	"UPDATE {t:Identifier} SET a = @a, b = (NULL), c = NULL WHERE d = @d":                               "{t:Identifier}: a=@a b=(NULL)",
	"DROP TABLE x PARALLEL WITH UPDATE t SET a = ? WHERE 1":                                             "t: a=?",
	"ALTER TABLE t MODIFY SETTING a = ?":                                                                "",
	"SELECT f(a = $1) FROM db.v(a = $2, b = $3 - 1)":                                                    "db.v: a=$2 b=$3 - 1",
	"INSERT INTO t (a, b, c) SELECT $1 AS a, f($2), $3 c FROM (SELECT $4)":                              "t: 0=$1 2=$3",
	"INSERT INTO t SELECT $1 AS a, $2 FROM s WHERE x = a":                                               "t: 0=$1 AS a 1=$2",
	"INSERT INTO t SELECT (($1)) AS x, ($2, $3), ($4) + 1":                                              "t: 0=(($1))",
	"INSERT INTO t SELECT $1, s.* EXCEPT (a), $2, COLUMNS('x'), $3, 1 FROM s":                           "t: 0=$1 -2=$3",
	"INSERT INTO t (SELECT $1) UNION ALL (SELECT DISTINCT $2) UNION ALL SELECT $3":                      "t: 0=$1 0=$2 0=$3",
	"INSERT INTO t WITH (SELECT $1) AS x, y AS (SELECT $2) SELECT format('{}', x), limit, $3":           "t: 2=$3",
}

func TestTargets(t *testing.T) {
	for sql, want := range targets {
		if got := describeTargets(sql); got != want {
			t.Errorf("%q assigns %q, want %q", sql, got, want)
		}
	}
}

func TestInsertColumns(t *testing.T) {
	for sql, want := range map[string][]string{
		"INSERT INTO t (a, `b c`, n.x) SELECT 1": {"a", "b c", "n.x"},
		"INSERT INTO t (* EXCEPT a) SELECT 1":    nil,
		"INSERT INTO t (COLUMNS('a')) SELECT 1":  nil,
		"INSERT INTO t (SELECT a)":               nil,
	} {
		if insert, _ := ParseInsert(sql); !slices.Equal(insert.Columns(sql), want) {
			t.Errorf("%q lists %q, want %q", sql, insert.Columns(sql), want)
		}
	}
}

// FuzzOutline checks that any text has an outline, whose spans lie within it.
func FuzzOutline(f *testing.F) {
	for sql := range targets {
		f.Add(sql)
	}
	f.Fuzz(func(_ *testing.T, sql string) {
		placeholders := Placeholders(sql)
		outline := NewOutline(sql, placeholders)
		for i, p := range placeholders {
			outline.Use(i)
			outline.Term(p.Span)
		}
		describeTargets(sql)
	})
}
