package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/proto"
)

func TestBatch(t *testing.T) {
	e := newEnv(t).with(t, oneConnection)
	type row struct {
		Name  *string
		Tags  []string
		Level int
		Note  string
	}
	table := e.table("name LowCardinality(String), tags Array(String), level UInt8, note String, kept UInt8 DEFAULT 7")
	batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
	name, tags := new(string), make([]string, 1)
	for i, text := range []string{"a", "bad", "b", "c"} {
		*name, tags[0] = text, text
		if text == "bad" {
			fails(t, batch.Append(row{name, tags, 256, text}), "row 1", "level")
		} else {
			check(t, batch.Append(row{name, tags, i, text}))
		}
	}
	equal(t, batch.Len(), 3)
	e.works()

	e.http("RENAME TABLE %s TO away", table)
	is(t, batch.Send(e.ctx), proto.CodeUnknownTable)
	e.http("RENAME TABLE away TO %s", table)
	check(t, batch.Send(e.ctx))
	fails(t, batch.Send(e.ctx), "already")
	fails(t, batch.Append(row{}), "already")
	e.holds("SELECT * FROM "+table, "a\t['a']\t0\ta\t7\nb\t['b']\t2\tb\t7\nc\t['c']\t3\tc\t7")
}

func TestBatchOfRows(t *testing.T) {
	e := newEnv(t)
	table := e.table("a UInt8, b String DEFAULT 'default', c UInt8")
	batch := must(chnative.NewBatch[chnative.Row](e.ctx, e.client, table))
	fails(t, batch.Append(chnative.Row{Columns: []string{"typo"}, Values: []any{1}}), "typo")
	check(t, batch.Append(chnative.Row{Columns: []string{"c", "a"}, Values: []any{1, 2}}))
	check(t, batch.Append(chnative.Row{Columns: []string{"a", "c"}, Values: []any{3, 4}}))
	fails(t, batch.Append(chnative.Row{Columns: []string{"a", "b", "c"}, Values: []any{5, "", 6}}), "has the columns")
	check(t, batch.Send(e.ctx))
	e.holds("SELECT * FROM "+table, "2\tdefault\t1\n3\tdefault\t4")
}

func TestABatchChecksTheTableAgain(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt16", "MergeTree ORDER BY ()")
	batch := must(chnative.NewBatch[int](e.ctx, e.client, table))
	check(t, batch.Append(300))
	e.http("ALTER TABLE %s MODIFY COLUMN n UInt8", table)
	fails(t, batch.Send(e.ctx), "UInt8", "UInt16")
	e.http("ALTER TABLE %s MODIFY COLUMN n Nullable(Int64)", table)
	check(t, batch.Send(e.ctx))
	e.holds("SELECT n FROM "+table, "300")
}

// eagerParts makes the server store each block as it comes.
var eagerParts = chnative.Settings{"min_insert_block_size_rows": 1, "min_insert_block_size_bytes": 1}

func TestLargeInserts(t *testing.T) {
	e := newEnv(t)
	type row struct {
		N    int
		Text string
		Odd  *bool
	}
	rows := make([]row, 500_000)
	for i := range rows {
		if rows[i] = (row{N: i, Text: fmt.Sprint(i)}); i%3 > 0 {
			rows[i].Odd = new(i%2 == 1)
		}
	}
	batched := func(table string) error {
		batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
		for _, r := range rows {
			check(t, batch.Append(r))
		}
		return batch.Send(e.ctx)
	}
	const structure = "n UInt32, text String, odd Nullable(Bool)"
	for _, insert := range []func(table string) error{
		func(table string) error { return chnative.Insert(e.ctx, e.client, table, rows) },
		func(table string) error { return chnative.InsertSeq(e.ctx, e.client, table, seqOf(rows...)) },
		batched,
	} {
		table := e.table(structure)
		check(t, insert(table))
		e.holds("SELECT count(), uniqExact(n), countIf(text = toString(n) AND if(n % 3 = 0, odd IS NULL, odd = n % 2)) FROM "+table, "500000\t500000\t500000")
	}

	table := e.tableWith(structure, "MergeTree ORDER BY n")
	rows[len(rows)-1].N = -1
	err := chnative.Insert(e.ctx, e.client, table, rows, eagerParts)
	fails(t, err, "row 499999")
	equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)
	e.holds("SELECT count() FROM "+table, "0")
	is(t, chnative.InsertSeq(e.ctx, e.client, table, seqOf(rows...), eagerParts), chnative.ErrOutcomeUnknown)
	e.works()
}

func TestInsertBlocks(t *testing.T) {
	e := newEnv(t)
	copyInto := func(table, query string) error {
		return e.client.InsertBlocks(e.ctx, table, e.client.Blocks(e.ctx, query))
	}
	table := e.table("number UInt64, kept UInt8 DEFAULT 7")
	is(t, copyInto(table, "SELECT n + throwIf(n = 50) AS number FROM (SELECT number AS n FROM numbers(99)) SETTINGS max_block_size = 10"), proto.Code(395))
	is(t, copyInto(table, "SELECT 1 AS typo"), proto.CodeNoSuchColumn)
	e.holds("SELECT count() FROM "+table, "0")
	check(t, copyInto(table, "SELECT toNullable(1) AS number"))
	e.holds("SELECT * FROM "+table, "1\t7")

	for _, c := range []struct{ value, to, want string }{
		{"toUInt32(4000000000)", "Int64", "4000000000"},
		{"toInt16(-3)", "Float32", "-3"},
		{"toInt8(-3)", "Decimal(9, 2)", "-3"},
		{"toDecimal32(1.5, 1)", "Decimal(18, 3)", "1.5"},
		{"['a']", "Array(LowCardinality(Nullable(String)))", "['a']"},
		{"toDateTime(1, 'Asia/Tokyo')", "DateTime64(3, 'UTC')", "1970-01-01 00:00:01.000"},
		{"toDate(65535)", "Date32", "2149-06-06"},
		{"'b'::Enum8('b' = 2)", "Enum16('a' = 1, 'b' = 2)", "b"},
		{"toUInt64(1)", "UInt8", ""},
		{"toInt8(1)", "UInt64", ""},
		{"toInt32(1)", "Float32", ""},
		{"toDecimal32(1, 3)", "Decimal(9, 2)", ""},
		{"toDateTime64(1, 3)", "DateTime", ""},
		{"NULL::Nullable(UInt8)", "UInt8", ""},
		{"'1'", "UInt8", ""},
		{"(1, 2)::Tuple(a UInt8, b UInt8)", "Tuple(a UInt8, c UInt8)", ""},
	} {
		table := e.table("v " + c.to)
		if err := copyInto(table, "SELECT "+c.value+" AS v"); c.want == "" {
			fails(t, err, "cannot hold")
		} else {
			check(t, err)
		}
		e.holds("SELECT v FROM "+table+" FORMAT TSVRaw", c.want)
	}

	// The server answers each block, so the client must read while it writes.
	check(t, copyInto(e.tableWith("number UInt64", "Null"), "SELECT number FROM numbers(40000) SETTINGS max_block_size = 1"))
}

func TestALongInsertNoticesAnException(t *testing.T) {
	e := newEnv(t).with(t, oneConnection)
	table := e.tableWith("n UInt64, CONSTRAINT small CHECK n != 5", "MergeTree ORDER BY n")
	endless := func(yield func(uint64, error) bool) {
		for n := uint64(0); yield(n, nil); n++ {
		}
	}
	conn := must(e.client.Acquire(e.ctx))
	defer conn.Release()
	check(t, conn.Exec(e.ctx, "SET max_threads = 3"))
	is(t, chnative.InsertSeq(e.ctx, conn, table, endless, eagerParts), proto.CodeViolatedConstraint, chnative.ErrOutcomeUnknown)
	equal(t, must(chnative.QueryOne[int](e.ctx, conn, "SELECT getSetting('max_threads')")), 3)

	mine := errors.New("the source failed")
	is(t, chnative.InsertSeq(e.ctx, conn, table, func(yield func(uint64, error) bool) {
		for n := uint64(10); n < 600_000 && yield(n, nil); n++ {
		}
		yield(0, mine)
	}), mine, chnative.ErrOutcomeUnknown)
	check(t, conn.Ping(e.ctx))
	e.holds("SELECT count() FROM "+table, "0")
}

func TestGoMapsAreWrittenInKeyOrder(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("a Map(String, String), b Map(Int16, Array(UInt8))", "MergeTree ORDER BY () SETTINGS non_replicated_deduplication_window = 10")
	type row struct {
		A map[string]string
		B map[int][]byte
	}
	r := row{map[string]string{}, map[int][]byte{}}
	for i := range 50 {
		r.A[fmt.Sprint(i)], r.B[i-25] = "", nil
	}
	for range 3 {
		check(t, chnative.Insert(e.ctx, e.client, table, []row{r}))
	}
	e.holds("SELECT count() FROM "+table, "1")
	equal(t, slices.IsSorted(one[[]int](e, "SELECT mapKeys(b) FROM "+table)), true)
}

// The server's count of inserted rows differs from the client's for many good reasons.
func TestNoFalseAlarmFromTheServersCount(t *testing.T) {
	e := newEnv(t)
	source, copies := e.table("n UInt8"), e.table("n UInt8")
	e.http("CREATE MATERIALIZED VIEW view TO %s AS SELECT n FROM %s", copies, source)
	check(t, chnative.Insert(e.ctx, e.client, source, []int{1}))
	check(t, chnative.Insert(e.ctx, e.client, copies, []int{2}, chnative.Settings{"send_profile_events": 0}))
	e.holds("SELECT sum(n) FROM "+copies, "3")
}
