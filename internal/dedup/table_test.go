package dedup

import (
	"reflect"
	"testing"

	"github.com/chnative/chnative/internal/sqltext"
)

var viewCases = map[string]*view{
	"CREATE MATERIALIZED VIEW db.v TO `o db`.`t 1` (`n` UInt8) AS SELECT n FROM db.s":                {sqltext.Table{Database: "o db", Name: "t 1"}, "SELECT n FROM db.s"},
	"CREATE MATERIALIZED VIEW db.`TO` TO t DEFINER = u SQL SECURITY DEFINER AS WITH 1 AS x SELECT x": {sqltext.Table{Database: "db", Name: "t"}, "WITH 1 AS x SELECT x"},
	"CREATE MATERIALIZED VIEW db.v (`n` UInt8) ENGINE = MergeTree TTL d TO DISK 'x' AS (SELECT 1)":   {sqltext.Table{Database: "db", Name: ".inner_id.u1"}, "(SELECT 1)"},
	"CREATE MATERIALIZED VIEW db.v TO INNER UUID 'u2' (`n` UInt8) ENGINE = Null AS SELECT 1":         {sqltext.Table{Database: "db", Name: ".inner_id.u1"}, "SELECT 1"},
	"CREATE MATERIALIZED VIEW db.v REFRESH EVERY 1 HOUR TO db.t AS SELECT 1":                         nil,
	"": nil,
}

func TestParseView(t *testing.T) {
	for create, want := range viewCases {
		if got := parseView(&table{name: sqltext.Table{Database: "db", Name: "v"}, uuid: "u1"}, create); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", create, got, want)
		}
	}
}

var distributedCases = map[string]*distributed{
	"Distributed('{cluster}', 'db', 't', cityHash64(a, b) % 3, 'policy') SETTINGS x = 1": {"{cluster}", sqltext.Table{Database: "db", Name: "t"}, "cityHash64(a, b) % 3"},
	"Distributed(main, default, `t 1`)":                                                  {"main", sqltext.Table{Database: "default", Name: "t 1"}, ""},
	"Distributed('c', '', 't')":                                                          {"c", sqltext.Table{Name: "t"}, ""},
	"Distributed('c', currentDatabase(), t)":                                             nil,
	"Distributed('c', 'db')":                                                             nil,
}

func TestParseDistributed(t *testing.T) {
	for engine, want := range distributedCases {
		if got := parseDistributed(engine); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", engine, got, want)
		}
	}
}

func TestExpandMacros(t *testing.T) {
	if got, want := expandMacros("a'{b}_{"), `concat('a\'', getMacro('b'), '_{')`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// FuzzDefinitions puts any text wherever the server gives a definition.
func FuzzDefinitions(f *testing.F) {
	for create := range viewCases {
		f.Add(create, "SELECT *, now() AS at, t.day FROM t")
	}
	for engine := range distributedCases {
		f.Add(engine, "toDate(at)")
	}
	f.Fuzz(func(t *testing.T, definition, expression string) {
		for _, engine := range []string{"MaterializedView", "Distributed", "MergeTree"} {
			parseTable(rootTable, []string{"", engine, definition, expression, "", definition})
		}
		target := deduplicating("u").partitionedBy(expression)
		target.defaults["day"] = definition
		w := world{tables: []fakeTable{plainTable("t"), viewOf("t", "u").selecting(expression), target}}
		if r := inspect(t, new(Inspector), w.host("a")); r.Reason == "" {
			t.Error("a plain table counts as deduplicating")
		}
	})
}
