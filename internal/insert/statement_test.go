package insert

import (
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative/native"
)

func TestTheTableOfAStatement(t *testing.T) {
	for name, want := range map[string]string{
		"INSERT INTO t":                              "t",
		"/* into */ insert into table db . `t`":      "db . `t`",
		"INSERT INTO table":                          "table",
		"INSERT INTO TABLE table":                    "table",
		"INSERT INTO function.t":                     "function.t",
		"INSERT INTO TABLE FUNCTION null('a UInt8')": "null('a UInt8')",
	} {
		if got := (Statement{Name: name}).Table(); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestSplitList(t *testing.T) {
	for _, c := range []struct {
		clauses string
		names   []string
		rest    string
	}{
		{" (a, `b c`, n.x) SETTINGS x = 1", []string{"a", "b c", "n.x"}, " SETTINGS x = 1"},
		{"(* EXCEPT (a, b))", nil, ""},
		{"(COLUMNS('a')) SETTINGS x = 1", nil, " SETTINGS x = 1"},
		{"(a b)", nil, ""},
	} {
		names, rest := Statement{Clauses: c.clauses, Listed: true}.splitList()
		if !slices.Equal(names, c.names) || rest != c.rest {
			t.Errorf("%s: got %q and %q", c.clauses, names, rest)
		}
	}
}

const description = "columns format version: 1\n4 columns:\n" +
	"`a\\`b` Enum8(\\'x\\' = 1)\tCOMMENT \\'DEFAULT\\'\n" +
	"`n.x` Array(UInt8)\n" +
	"`m` UInt64\tMATERIALIZED\tlength(n.x)\n" +
	"`d` String\tDEFAULT\tconcat(\\'m\\\\t\\', toString(m))\tCODEC(ZSTD(1))\n"

func TestParseColumns(t *testing.T) {
	columns, err := parseColumns(description)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range columns {
		got = append(got, strings.Join([]string{c.Name, c.Type.String(), c.DefaultKind, c.Default}, "|"))
	}
	want := []string{
		"a`b|Enum8('x' = 1)||",
		"n.x|Array(UInt8)||",
		"m|UInt64|MATERIALIZED|length(n.x)",
		`d|String|DEFAULT|concat('m\t', toString(m))`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestADefaultBringsTheColumnsThatItNeeds(t *testing.T) {
	columns, err := parseColumns(description)
	if err != nil {
		t.Fatal(err)
	}
	first := &native.Block{Fields: []native.Field{{Name: "d", Column: native.NewColumn(columns[3].Type), Missing: []byte{}}}}
	got, _, err := Statement{Name: "INSERT INTO t"}.withDefaults(first, indexColumns(columns))
	want := "INSERT INTO t (`d`) WITH defaultValueOfTypeName('Array(UInt8)') AS `n.x`, CAST(length(`n.x`), 'UInt64') AS `m`" +
		" SELECT if(_m0, CAST(concat('m\\t', toString(m)), 'String'), _v0) AS `d` FROM input('_v0 String, _m0 UInt8') FORMAT Native"
	if got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

// FuzzDescription covers the server's description, the expressions in it, and lists of columns.
func FuzzDescription(f *testing.F) {
	f.Add(description)
	f.Add("(a, n.x, * EXCEPT (b)) SETTINGS x = 1")
	f.Fuzz(func(t *testing.T, text string) {
		s := Statement{Name: "INSERT INTO " + text, Clauses: text, Listed: true}
		if _, rest := s.splitList(); !strings.HasSuffix(text, rest) || !strings.HasSuffix(text, s.Table()) {
			t.Errorf("%q gave %q and %q", text, rest, s.Table())
		}
		columns, err := parseColumns(text)
		if err != nil || columns == nil {
			return
		}
		last := columns[len(columns)-1]
		first := &native.Block{Fields: []native.Field{{Name: last.Name, Column: native.NewColumn(last.Type), Missing: []byte{}}}}
		if _, _, err := s.withDefaults(first, indexColumns(columns)); err != nil {
			t.Error(err)
		}
	})
}
