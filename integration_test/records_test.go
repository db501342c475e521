package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/sqldriver"
)

// recordsOf decodes lines of JSON as a program would.
func recordsOf(lines []string) []chnative.Record {
	records := make([]chnative.Record, len(lines))
	for i, line := range lines {
		must(0, json.Unmarshal([]byte(line), &records[i]))
	}
	return records
}

// bulkPaths returns every way to store many rows in one INSERT.
func bulkPaths[T any](e *env, rows []T, options ...chnative.Option) map[string]func(table string) error {
	return map[string]func(string) error{
		"Insert": func(table string) error {
			return chnative.Insert(e.ctx, e.client, table, rows, options...)
		},
		"InsertSeq": func(table string) error {
			return chnative.InsertSeq(e.ctx, e.client, table, seqOf(rows...), options...)
		},
		"Batch": func(table string) error {
			batch := must(chnative.NewBatch[T](e.ctx, e.client, table, options...))
			for _, row := range rows {
				if err := batch.Append(row); err != nil {
					return err
				}
			}
			return batch.Send(e.ctx)
		},
		"Ingester": func(table string) error {
			ingester := must(chnative.NewIngester[T](chnative.Context(e.ctx, options...), e.client, table, chnative.IngesterConfig{}))
			_, err := ingester.Submit(e.ctx, rows...)
			return errors.Join(err, ingester.Close(e.ctx))
		},
		"database/sql": func(table string) error {
			return errorOf(e.db.ExecContext(chnative.Context(e.ctx, options...), "INSERT INTO "+table, sqldriver.Rows(rows)))
		},
	}
}

// storesAsJSONEachRow checks that the lines, as Records, give one part with what the server makes of them.
// The inserts run as writer, which may be another user.
func storesAsJSONEachRow(e, writer *env, structure string, lines []string, options ...chnative.Option) {
	e.Helper()
	const engine = "MergeTree ORDER BY tuple()"
	oracle := e.tableWith(structure, engine)
	must(e.post("INSERT INTO "+oracle+" FORMAT JSONEachRow", strings.Join(lines, "\n")))
	const contents = "SELECT * FROM %s SETTINGS asterisk_include_materialized_columns = 1"
	want := strings.Split(e.http(contents, oracle), "\n")
	equal(e, len(want), len(lines))
	for name, insert := range bulkPaths(writer, recordsOf(lines), options...) {
		e.run(name, func(e *env) {
			table := e.tableWith(structure, engine)
			check(e, insert(table))
			equal(e, strings.Split(e.http(contents, table), "\n"), want)
			e.holds("SELECT DISTINCT _part FROM "+table, "all_1_1_0")
		})
	}
}

func TestRecordsWithEveryCombinationOfMissingKeys(t *testing.T) {
	e := newEnv(t)
	const structure = `id UInt32, plan LowCardinality(String) DEFAULT 'free', seats UInt16 DEFAULT id % 7 + length(plan),
		note Nullable(String) DEFAULT 'none', tags Array(String) DEFAULT [plan], kind Enum8('b' = 2, 'a' = 0),
		price Decimal(9, 2) DEFAULT seats / 4, total UInt64 MATERIALIZED seats * 2`
	members := [][2]string{{"id", "77"}, {"plan", `"pro"`}, {"seats", "0"}, {"note", `""`}, {"tags", "[]"}, {"kind", `"b"`}, {"price", "19.99"}}
	// Each key is missing, null or has a value.
	lines := []string{""}
	for _, member := range members {
		var longer []string
		for _, line := range lines {
			longer = append(longer, line, fmt.Sprintf("%s,%q:null", line, member[0]), fmt.Sprintf("%s,%q:%s", line, member[0], member[1]))
		}
		lines = longer
	}
	for i, line := range lines {
		lines[i] = "{" + strings.TrimPrefix(line, ",") + "}"
	}
	storesAsJSONEachRow(e, e, structure, lines)
	e.run("with only the INSERT grant", func(e *env) {
		writer := e.with(e.T, func(c *chnative.Config) { c.User, c.Password = "writer", "writer" })
		storesAsJSONEachRow(e, writer, structure, lines)
	})
	e.run("with no key at all", func(e *env) { storesAsJSONEachRow(e, e, structure, []string{"{}", "{}"}) })
}

func TestRecordsTakeWhatEncodingJSONDecodes(t *testing.T) {
	e := newEnv(t)
	const structure = `i Int64, flag UInt8, ok Bool, f Float32, s String, fixed FixedString(3), d Date, at DateTime, fine DateTime64(3, 'Asia/Tokyo'),
		id UUID, ip IPv6, list Array(Nullable(Int8)), plain Array(UInt8), m Map(UInt8, String), pair Tuple(Int8, String), named Tuple(a Int8, b Array(String)),
		doc JSON DEFAULT '{"none":true}', dyn Dynamic DEFAULT 7, low LowCardinality(Nullable(String)) DEFAULT 'x', n Nested(a Int8, b String), MixedCase String,
		kind Enum8('b' = 2, 'a' = -1)`
	storesAsJSONEachRow(e, e, structure, []string{
		`{"i":-9007199254740991,"flag":true,"ok":true,"f":0.1,"s":"\u00e9\n","fixed":"ab","d":"2024-03-05","at":1709632800,"fine":"2024-03-05 10:00:00.123"}`,
		`{"i":"9223372036854775807","ok":1,"s":12.5,"at":"2024-03-05 10:00:00","id":"61f0c404-5cb3-11e7-907b-a6006ad3dba0","ip":"::1"}`,
		`{"list":[1,null],"plain":[1,null],"m":{"1":"a","2":null},"pair":[1,"x"],"named":{"b":["x"]},"n.a":[1,2],"n.b":["x","y"]}`,
		`{"doc":{"a":{"b":"c"},"l":["x"]},"dyn":"text","low":"y","mixedcase":"folded","kind":2}`,
		`{"doc":null,"dyn":null,"low":null,"named":null,"m":null,"list":null,"unknown":{"a":1}}`,
	}, chnative.IgnoreUnknownColumns())
}

func TestAMissingKeyGetsEachTypesOwnDefault(t *testing.T) {
	e := newEnv(t)
	var structure, members []string
	for i, c := range [][2]string{
		{"Date32", `"2024-03-05"`}, {"DateTime64(3, 'Asia/Tokyo')", `"2024-03-05 10:00:00"`}, {"Time64(3)", `"10:00:00.5"`},
		{"Decimal(40, 2)", "1.5"}, {"Int256", "-1"}, {"BFloat16", "0.5"}, {"IPv4", `"1.2.3.4"`}, {"FixedString(2)", `"a"`},
		{"Enum16('b' = 2, 'a' = -300)", `"b"`}, {"Nullable(Enum8('a' = 5))", `"a"`}, {"Array(Enum8('a' = 5))", `["a"]`},
		{"LowCardinality(FixedString(2))", `"ab"`}, {"LowCardinality(Nullable(String))", `""`}, {"Map(String, Array(UInt8))", `{"a":[1]}`},
		{"Tuple(a Enum8('a' = 5), b String)", `{"a":"a","b":"x"}`}, {"Point", "[1,2]"}, {"Variant(String, Array(String))", `"x"`},
		{"Dynamic", "true"}, {"JSON(a UInt8)", `{"a":1,"b":"x"}`}, {"SimpleAggregateFunction(sum, UInt64)", "3"}, {"QBit(Float32, 2)", "[1,2]"},
	} {
		structure = append(structure, fmt.Sprintf("c%d %s", i, c[0]))
		members = append(members, fmt.Sprintf(`"c%d":%s`, i, c[1]))
	}
	storesAsJSONEachRow(e, e, strings.Join(structure, ", "), []string{"{}", "{" + strings.Join(members, ",") + "}", "{}"})
	e.run("that no row has", func(e *env) {
		const states = ", id UInt8, total AggregateFunction(sum, UInt64), users AggregateFunction(uniq, String), top AggregateFunction(topK(2), String)"
		storesAsJSONEachRow(e, e, strings.Join(structure, ", ")+states, []string{`{"id":1}`, "{}"})
	})
}

func TestRecordsWhoseKeyFirstComesInALaterBlock(t *testing.T) {
	e := newEnv(t)
	records := slices.Repeat([]chnative.Record{{"text": strings.Repeat("x", 10_000)}}, 500)
	records = append(records, chnative.Record{"late": 1})
	for name, insert := range bulkPaths(e, records) {
		e.run(name, func(e *env) {
			table := e.table("text String DEFAULT 'none', late UInt8 DEFAULT 9, never AggregateFunction(sum, UInt8)")
			check(e, insert(table))
			e.holds("SELECT length(text), late, count() FROM "+table+" GROUP BY ALL ORDER BY 1", "4\t1\t1\n10000\t9\t500")
		})
	}
}

func TestRecordsThatSetPartOfANested(t *testing.T) {
	e := newEnv(t)
	records := recordsOf([]string{`{"id":1,"n.a":[1,2]}`, `{"id":2,"n.b":["x"]}`, `{"id":3}`, `{"id":4,"n":[{"a":7}]}`})
	for name, insert := range bulkPaths(e, records) {
		e.run(name, func(e *env) {
			table := e.tableWith("id UInt8, n Nested(a Int8, b String)", "MergeTree ORDER BY id")
			check(e, insert(table))
			e.holds("SELECT n.a, n.b FROM "+table+" ORDER BY id", "[1,2]\t['','']\n[0]\t['x']\n[]\t[]\n[7]\t['']")
		})
	}
}

func TestAnUntaggedFieldSetsAnEphemeralColumn(t *testing.T) {
	e := newEnv(t)
	type row struct {
		ID      int
		HexText string
	}
	for name, insert := range bulkPaths(e, []row{{1, "6869"}}) {
		e.run(name, func(e *env) {
			table := e.table("id UInt8, hex_text String EPHEMERAL, text String DEFAULT unhex(hex_text)")
			check(e, insert(table))
			e.holds("SELECT * FROM "+table, "1\thi")
		})
	}
}

func TestABadRecordSendsNothing(t *testing.T) {
	e := newEnv(t)
	table := e.table("id UInt8, at DateTime64(3)")
	for words, record := range map[string]chnative.Record{"typo": {"typo": 1}, "256": {"id": 256.0}, "exact": {"id": 1.5}, "unit": {"at": 1709632800000.0}} {
		fails(t, chnative.Insert(e.ctx, e.client, table, []chnative.Record{{"id": 1}, record}), "row 1", words)
	}
	e.holds("SELECT count() FROM "+table, "0")
}

func TestANumberInADateTime64HasItsUnitStatedOnce(t *testing.T) {
	e := newEnv(t)
	table := e.table("at DateTime64(6, 'UTC')")
	type plain struct{ At int64 }
	type tagged struct {
		At int64 `ch:"at,unit=us"`
	}
	millis := chnative.WithTimeUnit(time.Millisecond)
	check(t, chnative.Insert(e.ctx, e.client, table, recordsOf([]string{`{"at":1709632800123}`}), millis))
	check(t, chnative.Insert(chnative.Context(e.ctx, millis), e.client, table, []plain{{1709632800123}}))
	check(t, chnative.Insert(e.ctx, e.client, table, []tagged{{1709632800123000}}, millis))
	check(t, chnative.InsertColumns(e.ctx, e.client, table, struct{ At []int64 }{[]int64{1709632800123}}, millis))
	e.holds("SELECT at, count() FROM "+table+" GROUP BY at", "2024-03-05 10:00:00.123000\t4")

	query := "SELECT at FROM " + table
	equal(t, one[plain](e, query, millis).At, 1709632800123)
	equal(t, one[tagged](e, query).At, 1709632800123000)
	fails(t, errorOf(chnative.QueryOne[plain](e.ctx, e.client, query)), "unit")
}

func TestAnAddedColumnNeedNotBreakAProgram(t *testing.T) {
	e := newEnv(t)
	type row struct {
		ID    int
		Later string
	}
	table := e.table("id UInt8")
	ctx := chnative.Context(e.ctx, chnative.IgnoreUnknownColumns())
	fails(t, chnative.Insert(e.ctx, e.client, table, []row{{1, "a"}}), "Later")
	check(t, chnative.Insert(ctx, e.client, table, []row{{1, "dropped"}}))
	check(t, chnative.Insert(ctx, e.client, table, []chnative.Record{{"id": 2, "later": "dropped"}}))

	e.http("ALTER TABLE %s ADD COLUMN later String, ADD COLUMN other UInt8", table)
	check(t, chnative.Insert(ctx, e.client, table, []row{{3, "kept"}}))
	query := "SELECT * FROM " + table + " ORDER BY id"
	equal(t, must(chnative.QueryAll[row](ctx, e.client, query)), []row{{1, ""}, {2, ""}, {3, "kept"}})
	fails(t, errorOf(chnative.QueryAll[row](e.ctx, e.client, query)), `"other"`, "IgnoreUnknownColumns")

	var totals row
	query = "SELECT sum(id) AS ID, count() AS n FROM " + table + " GROUP BY later WITH TOTALS"
	all[row](e, query, chnative.WithTotals(func(r row) { totals = r }), chnative.IgnoreUnknownColumns())
	equal(t, totals.ID, 6)
}

func TestAResultDescribesItself(t *testing.T) {
	e := newEnv(t)
	const query = "SELECT number AS z, [toNullable('a')] AS a FROM numbers(?)"
	for rows := range 2 {
		var described []string
		result := all[chnative.Row](e, query, rows, chnative.WithColumns(func(columns []chnative.Column) {
			for _, column := range columns {
				described = append(described, column.Name+" "+column.Type.String())
			}
		}))
		equal(t, described, []string{"z UInt64", "a Array(Nullable(String))"})
		equal(t, len(result), rows)
	}
	equal(t, fmt.Sprint(one[chnative.Row](e, query, 1).Types()), "[UInt64 Array(Nullable(String))]")
	equal(t, one[chnative.Record](e, query, 1), chnative.Record{"z": uint64(0), "a": []*string{new("a")}})
}

func TestARowMarshalsAsTheServerDoes(t *testing.T) {
	e := newEnv(t)
	const query = `SELECT nan AS z, [inf, -inf, 0.5] AS y, [1, 255] AS bytes, map('k', [nan]) AS m, (1, nan) AS t, (nan, [2])::Tuple(a Float32, b Array(UInt8)) AS named,
		[1, 2]::Array(UInt8)::Dynamic AS d, NULL AS nothing, toInt128(-5) AS big, 9007199254740991 AS safe, true AS ok`
	equal(t, string(must(json.Marshal(one[chnative.Row](e, query)))), e.http(query+" FORMAT JSONEachRow"))
	const large = "SELECT 18446744073709551615 AS a, [-9007199254740993] AS b, toUInt256('1e30'::Decimal256(0)) AS c"
	equal(t, string(must(json.Marshal(one[chnative.Record](e, large)))), e.http(large+" SETTINGS output_format_json_quote_64bit_integers = 1 FORMAT JSONEachRow"))
}

func TestQueryOneThroughAWrapper(t *testing.T) {
	e := newEnv(t)
	wrapper := struct{ chnative.Querier }{e.client}
	// One row, and then nothing for longer than the test may take.
	const endless = "SELECT number FROM system.numbers WHERE number = 3 OR sipHash64(number) = 0 SETTINGS max_threads = 1"
	equal(t, must(chnative.QueryOne[int](e.ctx, wrapper, endless)), 3)
	e.works()
}
