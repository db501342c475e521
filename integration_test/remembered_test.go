package integration

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
	"github.com/chnative/chnative/sqldriver"
)

// slicePaths are the inserts whose rows are at hand, and so can be encoded again.
var slicePaths = map[string]func(e *env, table string, value any) error{
	"Row": func(e *env, table string, value any) error {
		return chnative.Insert(e.ctx, e.client, table, []chnative.Row{{Columns: []string{"v"}, Values: []any{value}}})
	},
	"struct": func(e *env, table string, value any) error {
		return chnative.Insert(e.ctx, e.client, table, []struct{ V any }{{value}})
	},
	"columns": func(e *env, table string, value any) error {
		return chnative.InsertColumns(e.ctx, e.client, table, struct{ V []any }{[]any{value}})
	},
	"Exec": func(e *env, table string, value any) error {
		return errorOf(e.db.ExecContext(e.ctx, "INSERT INTO "+table+" (v) VALUES (?)", value))
	},
}

// The table is replaced behind the client's back, between two inserts of the same value.
func TestARememberedTableNeverChangesTheResult(t *testing.T) {
	e := newEnv(t)
	instant := time.Date(2024, 3, 5, 10, 0, 0, 123e6, time.UTC)
	for _, c := range []struct {
		before, after string
		value         any
		want          string // empty if the value must be refused
	}{
		{"UInt16", "UInt8", 300, ""},
		{"UInt16", "UInt8", 200, "200"},
		{"UInt8", "UInt16", 300, "300"},
		{"UInt8", "Bool", 2, ""},
		{"Bool", "UInt8", 2, "2"},
		{"UInt8", "String", 7, "7"},
		{"FixedString(3)", "FixedString(2)", "ab", "ab"},
		{"Decimal(9, 1)", "Decimal(9, 3)", 1.25, "1.25"},
		{"Decimal(9, 2)", "Decimal(5, 2)", 12345.5, ""},
		{"Time64(3)", "Time64(6)", 1500 * time.Microsecond, "00:00:00.001500"},
		{"IntervalSecond", "IntervalMinute", 2 * time.Minute, "2"},
		{"UInt32", "IPv4", 1, "0.0.0.1"},
		{"UInt16", "Date", "1", ""},
		{"Map(Enum8('a' = 1, 'b' = 2), UInt16)", "Map(Enum8('b' = 1, 'a' = 2), UInt16)", map[string]int{"a": 1}, "{'a':1}"},
		{"Variant(UInt8, String)", "Variant(Bool, String)", true, "true"},
		{"Variant(Bool, String)", "Variant(UInt8, String)", "a", "a"},
		{"Variant(Bool, Date)", "Variant(UInt8, Date)", true, "1"},
		{"JSON", "JSON(SKIP a)", `{"a":1,"b":2}`, `{"b":2}`},
		{"JSON(a UInt8)", "JSON(a Bool)", `{"a":2}`, ""},
		{"Nullable(DateTime('UTC'))", "Nullable(DateTime('Asia/Tokyo'))", "2024-03-05 10:00:00", "2024-03-05 10:00:00"},
		{"DateTime64(3, 'UTC')", "DateTime64(6, 'UTC')", instant.Add(time.Microsecond), "2024-03-05 10:00:00.123001"},
		{"Float32", "Float64", 0.1, "0.1"},
		{"DateTime('UTC')", "DateTime64(3, 'UTC')", instant, "2024-03-05 10:00:00.123"},
		{"DateTime('UTC')", "DateTime('Asia/Tokyo')", "2024-03-05 10:00:00", "2024-03-05 10:00:00"},
		{"Enum8('a' = 1, 'b' = 2)", "Enum8('b' = 1, 'a' = 2)", "a", "a"},
		{"Enum8('a' = 1)", "Enum8('a' = 1, 'b' = 2)", "b", "b"},
		{"Enum8('a' = 1, 'b' = 2)", "Enum8('a' = 1)", "b", ""},
		{"Array(Enum8('a' = 1, 'b' = 2))", "Array(Enum8('b' = 1, 'a' = 2))", []string{"a"}, "['a']"},
		{"Tuple(a UInt8, b UInt8)", "Tuple(b UInt8, a UInt8)", map[string]int{"a": 1, "b": 2}, "(2,1)"},
		{"UInt8", "Nullable(UInt8)", nil, `\N`},
		{"Nullable(UInt8)", "UInt8 DEFAULT 7", nil, ""},
		{"UInt8", "UInt8 DEFAULT 7", nil, ""},
		{"UInt8 DEFAULT 7", "UInt8", nil, "0"},
		{"String", "LowCardinality(Nullable(String))", "a", "a"},
		{"Array(Nullable(UInt8))", "Array(UInt8)", []any{nil}, ""},
	} {
		for name, insert := range slicePaths {
			e.run(fmt.Sprintf("%s to %s/%s", c.before, c.after, name), func(e *env) {
				table := e.table("v " + c.before)
				_ = insert(e, table, c.value) // stored or refused, the table is remembered
				e.http("CREATE OR REPLACE TABLE %s (v %s) ENGINE = Memory", table, c.after)
				err := insert(e, table, c.value)
				if _, refused := errors.AsType[*chnative.ConversionError](err); refused != (c.want == "") || !refused && err != nil {
					e.Errorf("got the error %v", err)
				}
				e.holds("SELECT v FROM "+table+" FORMAT TSVRaw", c.want)
			})
		}
	}
}

func TestARememberedTableGainsAndLosesColumns(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("a UInt8", "MergeTree ORDER BY a")
	record := func(a int) []chnative.Record { return []chnative.Record{{"a": a, "b": 5}} }
	check(t, chnative.Insert(e.ctx, e.client, table, record(1), chnative.IgnoreUnknownColumns()))
	e.http("ALTER TABLE %s ADD COLUMN b UInt8", table)
	check(t, chnative.Insert(e.ctx, e.client, table, record(2), chnative.IgnoreUnknownColumns()))
	e.holds("SELECT a, b FROM "+table+" ORDER BY a", "1\t0\n2\t5")

	e.http("ALTER TABLE %s DROP COLUMN b", table)
	check(t, chnative.Insert(e.ctx, e.client, table, record(3), chnative.IgnoreUnknownColumns()))
	fails(t, chnative.Insert(e.ctx, e.client, table, record(4)), `"b"`)
	e.http("ALTER TABLE %s ADD COLUMN b UInt8", table)
	check(t, chnative.Insert(e.ctx, e.client, table, record(5)))
	e.holds("SELECT groupArray(a) FROM (SELECT a FROM "+table+" ORDER BY a)", "[1,2,3,5]")

	e.http("DROP TABLE %s", table)
	err := chnative.Insert(e.ctx, e.client, table, record(6))
	is(t, err, proto.CodeUnknownTable)
	equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)
	e.works()
}

func TestValuesByPositionFollowTheTablesOrder(t *testing.T) {
	e := newEnv(t)
	for name, insert := range map[string]func(table string) error{
		"Exec": func(table string) error { return e.client.Exec(e.ctx, "INSERT INTO "+table+" VALUES (?, ?)", 1, 2) },
		"database/sql": func(table string) error {
			return errorOf(e.db.ExecContext(e.ctx, "INSERT INTO "+table+" VALUES (?, ?)", 1, 2))
		},
		"Row": func(table string) error {
			return chnative.Insert(e.ctx, e.client, table, []chnative.Row{{Values: []any{1, 2}}})
		},
	} {
		e.run(name, func(e *env) {
			table := e.tableWith("a Int8, b Int8", "MergeTree ORDER BY ()")
			check(e, insert(table))
			e.http("ALTER TABLE %s MODIFY COLUMN b Int8 FIRST", table)
			check(e, insert(table))
			e.holds("SELECT a, b FROM "+table+" ORDER BY a", "1\t2\n2\t1")

			e.http("ALTER TABLE %s ADD COLUMN c Int8 FIRST", table)
			fails(e, insert(table), "3 columns")
			e.holds("SELECT count() FROM "+table, "2")
		})
	}

	// A batch cannot encode its rows again. If it still trusts the old order, it must fail.
	table := e.tableWith("a Int8, b Int8", "MergeTree ORDER BY ()")
	must(chnative.NewBatch[chnative.Row](e.ctx, e.client, table))
	e.http("ALTER TABLE %s MODIFY COLUMN b Int8 FIRST", table)
	batch := must(chnative.NewBatch[chnative.Row](e.ctx, e.client, table))
	check(t, batch.Append(chnative.Row{Values: []any{1, 2}}))
	if err := batch.Send(e.ctx); err != nil {
		fails(t, err, "by position")
		e.holds("SELECT count() FROM "+table, "0")
	} else {
		e.holds("SELECT a, b FROM "+table, "2\t1")
	}

	// A plain value is for the only column.
	table = e.table("a Int8")
	check(t, chnative.Insert(e.ctx, e.client, table, []int{1}))
	e.http("CREATE OR REPLACE TABLE %s (b Int8, a Int8) ENGINE = Memory", table)
	fails(t, chnative.Insert(e.ctx, e.client, table, []int{1}), "2")
	e.holds("SELECT count() FROM "+table, "0")
}

func TestAUsersOwnTypeConversionIsNotTrusted(t *testing.T) {
	e := newEnv(t)
	converting := chnative.Settings{"input_format_native_allow_types_conversion": 1}
	table := e.table("v UInt16")
	check(t, chnative.Insert(e.ctx, e.client, table, []int{300}, converting))
	e.http("CREATE OR REPLACE TABLE %s (v UInt8) ENGINE = Memory", table)
	fails(t, chnative.Insert(e.ctx, e.client, table, []int{300}, converting), "out of range")
	e.holds("SELECT count() FROM "+table, "0")
}

func TestABatchFollowsARememberedTable(t *testing.T) {
	e := newEnv(t)
	table := e.table("v UInt8")
	check(t, chnative.Insert(e.ctx, e.client, table, []int{1}))
	e.http("CREATE OR REPLACE TABLE %s (v UInt16) ENGINE = Memory", table)
	batch := must(chnative.NewBatch[int](e.ctx, e.client, table))
	check(t, batch.Append(2))
	check(t, batch.Append(300))
	fails(t, batch.Append(70000), "UInt16")
	check(t, batch.Send(e.ctx))
	e.holds("SELECT groupArray(v) FROM "+table, "[2,300]")

	// The client's own DDL makes it forget at once.
	e.exec("CREATE OR REPLACE TABLE " + table + " (v Decimal(9, 1)) ENGINE = Memory")
	check(t, chnative.Insert(e.ctx, e.client, table, []float64{1}))
	e.exec("CREATE OR REPLACE TABLE " + table + " (v Decimal(9, 2)) ENGINE = Memory")
	floats := must(chnative.NewBatch[float64](e.ctx, e.client, table))
	check(t, floats.Append(1.25))
	check(t, floats.Send(e.ctx))
	e.holds("SELECT v FROM "+table, "1.25")
}

func TestABatchNoticesRenumberedEnums(t *testing.T) {
	e := newEnv(t)
	table := e.table("v Enum8('a' = 1, 'b' = 2)")
	batch := must(chnative.NewBatch[string](e.ctx, e.client, table))
	check(t, batch.Append("a"))
	e.http("CREATE OR REPLACE TABLE %s (v Enum8('b' = 1, 'a' = 2)) ENGINE = Memory", table)
	fails(t, batch.Send(e.ctx), "cannot hold")
	e.holds("SELECT count() FROM "+table, "0")
}

func TestRoundTripsOfInserts(t *testing.T) {
	e, trips := newEnv(t).counted(oneConnection)
	e.db.SetMaxOpenConns(1)
	e.works()
	type row struct {
		At     time.Time
		Name   string
		Status *int32
	}
	const structure = "at DateTime64(3), name LowCardinality(String), status Nullable(Int32)"
	rows := []row{{time.Now(), "a", nil}}
	plain, viewed, copies := e.table(structure), e.table(structure), e.table(structure)
	e.http("CREATE MATERIALIZED VIEW view TO %s AS SELECT * FROM %s", copies, viewed)

	for _, table := range []string{plain, viewed} {
		inserted := 0
		count := func(err error) {
			check(t, err)
			inserted++
		}
		insert := func() { count(chnative.Insert(e.ctx, e.client, table, rows)) }
		equal(t, trips.during(insert) <= 2, true)
		trips.takes(t, 1, "Insert", insert)
		trips.takes(t, 1, "InsertColumns", func() {
			count(chnative.InsertColumns(e.ctx, e.client, table, struct{ Name []string }{[]string{"a"}}))
		})
		trips.takes(t, 1, "Insert of a Record", func() {
			count(chnative.Insert(e.ctx, e.client, table, []chnative.Record{{"name": "a"}}))
		})
		trips.takes(t, 1, "NewBatch and Send", func() {
			batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
			check(t, batch.Append(rows[0]))
			count(batch.Send(e.ctx))
		})
		rowsArgument := func() { count(errorOf(e.db.ExecContext(e.ctx, "INSERT INTO "+table, sqldriver.Rows(rows)))) }
		equal(t, trips.during(rowsArgument) <= 2, true)
		trips.takes(t, 1, "sqldriver.Rows", rowsArgument)
		trips.takes(t, 3, "InsertSeq", func() { count(chnative.InsertSeq(e.ctx, e.client, table, seqOf(rows...))) })
		e.holds("SELECT count() FROM "+table, fmt.Sprint(inserted))
	}
	e.holds("SELECT (SELECT count() FROM "+copies+") = (SELECT count() FROM "+viewed+")", "1")

	enums := e.table("v Enum8('a' = 1)")
	check(t, chnative.Insert(e.ctx, e.client, enums, []string{"a"}))
	trips.takes(t, 2, "Insert of an Enum", func() { check(t, chnative.Insert(e.ctx, e.client, enums, []string{"a"})) })
}

func TestRecordsGetDefaultsThatReferToOtherColumns(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith(`id UInt8, key UUID DEFAULT generateUUIDv4(), twice UInt16 MATERIALIZED id * 2, salt UInt8 EPHEMERAL 4,
		n Nested(x UInt8), _v0 LowCardinality(UInt8) DEFAULT 3,
		label String DEFAULT concat(toString(key), '/', toString(twice + salt + _v0), toString(n.x))`, "MergeTree ORDER BY id")
	records := []chnative.Record{{"id": 1}, {"id": 2, "label": "mine"}, {"id": 3, "_v0": 0}}
	// A limit that was meant for reads must not drop rows.
	check(t, chnative.Insert(e.ctx, e.client, table, records, chnative.Settings{"limit": 1}))
	e.holds("SELECT id, twice, replaceOne(label, toString(key), 'key') FROM "+table+" ORDER BY id", "1\t2\tkey/9[]\n2\t4\tmine\n3\t6\tkey/10[]")
	e.holds("SELECT uniqExact(_part), uniqExact(key) FROM "+table, "1\t3")

	e.http("ALTER TABLE %s MODIFY COLUMN label String DEFAULT 'changed'", table)
	check(t, chnative.Insert(e.ctx, e.client, table, []chnative.Record{{"id": 4}, {"id": 5, "label": ""}}))
	e.holds("SELECT label = 'changed' FROM "+table+" WHERE id > 3 ORDER BY id", "1\n0")
}

func TestManyRecordsWithDefaultsMakeOnePart(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.User, c.Password = "writer", "writer" })
	table := e.tableWith("id UInt32, plan String DEFAULT 'free'", "MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10")
	e.http("SYSTEM STOP MERGES %s", table)
	records := make([]chnative.Record, 400_000)
	for i := range records {
		records[i] = chnative.Record{"id": i}
	}
	records[len(records)-1]["plan"] = "pro"
	for range 2 {
		check(t, chnative.Insert(e.ctx, e.client, table, records, chnative.Settings{"insert_deduplication_token": "once"}))
	}
	e.holds("SELECT count(), countIf(plan = 'free'), uniqExact(_part) FROM "+table, "400000\t399999\t1")
	check(t, chnative.InsertSeq(e.ctx, e.client, table, seqOf(records...)))
	e.holds("SELECT count(), countIf(plan = 'free') FROM "+table, "800000\t799998")
}

func TestDescribe(t *testing.T) {
	users := []chtest.User{{Name: "narrow", Password: "narrow", Grants: []string{"GRANT INSERT(a, d) ON default.t"}}}
	e := envOn(t, privateServer(t, chtest.Config{TimeZone: "Asia/Kolkata", Users: users}))
	e.http("CREATE TABLE default.t (a Tuple(x UInt8, y String), d UInt8 DEFAULT 1 + 2 COMMENT 'three', m UInt8 MATERIALIZED d, e UInt8 EPHEMERAL 1) ORDER BY d")
	describe := func(e *env, options ...chnative.Option) (columns []string) {
		table := must(e.client.Describe(e.ctx, "default.t", options...))
		equal(t, table.TimeZone, "Asia/Kolkata")
		for _, c := range table.Columns {
			columns = append(columns, fmt.Sprint(c.Name, "|", c.Type, "|", c.DefaultKind, "|", c.Default, "|", c.Comment))
		}
		return columns
	}
	as := func(user string) *env {
		return e.with(t, func(c *chnative.Config) { c.User, c.Password, c.Database = user, user, "default" })
	}
	want := []string{"a|Tuple(x UInt8, y String)|||", "d|UInt8|DEFAULT|1 + 2|three", "m|UInt8|MATERIALIZED|d|", "e|UInt8|EPHEMERAL|1|"}
	equal(t, describe(e), want)
	equal(t, describe(e, chnative.Settings{"describe_include_subcolumns": 1, "describe_include_virtual_columns": 1}), want)
	equal(t, describe(e, chnative.Settings{"describe_compact_output": 1}), want)
	equal(t, describe(as("reader")), want)
	equal(t, describe(as("writer")), want)

	narrow := as("narrow")
	equal(t, describe(narrow), want[:2])
	for range 2 {
		check(t, chnative.Insert(e.ctx, narrow.client, "t", []struct{ D int }{{5}}))
	}
	e.holds("SELECT sum(m) FROM default.t", "10")

	// Describe itself never answers from memory.
	e.http("ALTER TABLE default.t DROP COLUMN e")
	equal(t, describe(e), want[:3])
	is(t, errorOf(e.client.Describe(e.ctx, "missing")), proto.CodeUnknownTable)
}

// A File table takes one insert in Parquet, so an INSERT that only asked for the columns would use it up.
func TestLearningATablesColumnsWritesNothing(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt8", "File(Parquet)")
	check(t, chnative.Insert(e.ctx, e.client, table, []struct{ N int }{{1}}))
	e.holds("SELECT n FROM "+table, "1")
}

// A spy counts what passes through it, and sends inserts to another table.
type spy struct {
	chnative.Querier
	reads, inserts int
	table          string
}

func (s *spy) Blocks(ctx context.Context, sql string, args ...any) iter.Seq2[*native.Block, error] {
	s.reads++
	return s.Querier.Blocks(ctx, sql, args...)
}

func (s *spy) InsertBlocks(ctx context.Context, _ string, blocks iter.Seq2[*native.Block, error], options ...chnative.Option) error {
	s.inserts++
	return s.Querier.InsertBlocks(ctx, s.table, blocks, options...)
}

func TestAWrapperSeesEveryReadAndInsert(t *testing.T) {
	e := newEnv(t)
	table := e.table("n UInt8")
	s := &spy{Querier: e.client, table: e.table("n UInt8")}
	check(t, chnative.Insert(e.ctx, s, table, []int{1}))
	check(t, chnative.InsertSeq(e.ctx, s, table, seqOf(2)))
	check(t, chnative.InsertColumns(e.ctx, s, table, chnative.Record{"n": []uint8{3}}))
	batch := must(chnative.NewBatch[int](e.ctx, s, table))
	check(t, batch.Append(4))
	check(t, batch.Send(e.ctx))
	equal(t, s.inserts, 4)
	e.holds("SELECT (SELECT count() FROM "+table+"), sum(n) FROM "+s.table, "0\t10")

	equal(t, must(chnative.QueryOne[int](e.ctx, s, "SELECT 1")), 1)
	equal(t, must(chnative.QueryAll[int](e.ctx, s, "SELECT 2")), []int{2})
	for _, err := range chnative.Query[int](e.ctx, s, "SELECT 3") {
		check(t, err)
	}
	for _, err := range chnative.QueryColumns[struct{ N []int }](e.ctx, s, "SELECT 4 AS n") {
		check(t, err)
	}
	equal(t, s.reads, 4)

	// Its table may differ from the one that was described.
	s.table = e.table("n Int64")
	check(t, chnative.Insert(e.ctx, s, table, []int{5}))
	e.holds("SELECT n FROM "+s.table, "5")
}

// A hider is a Querier that gives the last column of each table another name.
type hider struct{ chnative.Querier }

func (h hider) Describe(ctx context.Context, table string, options ...chnative.Option) (*chnative.Table, error) {
	described, err := h.Querier.Describe(ctx, table, options...)
	if err == nil {
		described.Columns[len(described.Columns)-1].Name = "hidden"
	}
	return described, err
}

func TestAWrappersDescriptionCountsForItAlone(t *testing.T) {
	e := newEnv(t)
	table := e.table("a UInt16, b UInt16")
	rows := []struct{ A, B int }{{1, 2}}
	for range 2 {
		check(t, chnative.Insert(e.ctx, e.client, table, rows))
		fails(t, chnative.Insert(e.ctx, hider{e.client}, table, rows), "no column for field B")
	}
	e.holds("SELECT sum(a), sum(b) FROM "+table, "2\t4")
}
