package integration

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

// hundredths is stored as a whole number of units, and panics if it is negative.
type hundredths int

func (h hundredths) Value() (driver.Value, error) {
	if h < 0 {
		panic("a negative price")
	}
	return int64(h / 100), nil
}

func panics(t testing.TB, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Error("there was no panic")
		}
	}()
	f()
}

func TestARowThatPanicsIsDroppedWhole(t *testing.T) {
	e := newEnv(t)
	type row struct {
		Tags  []string
		Price hundredths
		N     int
	}
	table := e.table("tags Array(String), price Int64, n UInt8")
	good, bad := row{[]string{"a"}, 100, 1}, row{[]string{"b"}, -1, 2}
	in := ingester[row](e, table, chnative.IngesterConfig{})
	check(t, in.Add(e.ctx, good))
	panics(t, func() { _ = in.Add(e.ctx, bad) })
	panics(t, func() { _, _ = in.Submit(e.ctx, good, bad) })
	check(t, ingest(e, in, row{[]string{"c"}, 300, 3}))
	e.holds("SELECT * FROM "+table, "['a']\t1\t1\n['c']\t3\t3")

	e.http("TRUNCATE TABLE " + table)
	batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
	panics(t, func() { _ = batch.Append(bad) })
	check(t, errors.Join(batch.Append(good), batch.Send(e.ctx)))
	e.holds("SELECT * FROM "+table, "['a']\t1\t1")
}

func TestUndeliveredRowsAreAsTheyWereGiven(t *testing.T) {
	e := newEnv(t)
	type row struct {
		Price  hundredths
		At     time.Time
		Body   []byte
		Tags   map[string]string
		Offset *int64 `ch:"-"`
	}
	given := func(n int) *row {
		return &row{1234, time.Unix(1700000000, int64(n)), []byte{byte(n)}, map[string]string{"n": fmt.Sprint(n)}, new(int64(n))}
	}
	table := e.table("price Int64, at DateTime, body String, tags Map(String, String)")
	in := ingester[*row](e, table, chnative.IngesterConfig{})
	var back []*row
	in.OnUndelivered(func(rows []*row, _ error) { back = append(back, rows...) })
	e.http("DROP TABLE " + table)
	reused := given(0)
	for n := 1; n <= 3; n++ {
		reused.At = given(n).At
		reused.Body[0] = byte(n)
		reused.Tags["n"] = fmt.Sprint(n)
		*reused.Offset = int64(n)
		check(t, in.Add(e.ctx, reused))
	}
	clear(reused.Tags)
	*reused = row{}
	fails(t, in.Close(e.ctx), "3 rows")
	equal(t, back, []*row{given(1), given(2), given(3)})
}

func TestOnUndeliveredOfTheConfig(t *testing.T) {
	e := newEnv(t)
	table := e.table("n UInt8")
	var back []int
	in := ingester[int](e, table, chnative.IngesterConfig{OnUndelivered: func(err error) { back = handedBack[int](err) }})
	e.http("DROP TABLE " + table)
	fails(t, ingest(e, in, 1, 2), "handed back already")
	equal(t, back, []int{1, 2})
}

func TestIngesterFollowsAChangedColumn(t *testing.T) {
	e := newEnv(t)
	for _, c := range []struct {
		from, to      string
		before, after any
		want          string
	}{
		{"UInt8", "UInt16", 1, 300, "1\n1\n300"},
		{"UInt8", "Nullable(UInt8) DEFAULT 0", 1, nil, "1\n1\n\\N"},
		{"Enum8('a' = 1)", "Enum8('a' = 1, 'b' = 2)", "a", "b", "a\na\nb"},
		{"DateTime('UTC')", "DateTime64(3, 'UTC')", time.Unix(0, 0), time.UnixMilli(5), "1970-01-01 00:00:00.000\n1970-01-01 00:00:00.000\n1970-01-01 00:00:00.005"},
		{"DateTime('UTC')", "DateTime('Asia/Tokyo')", time.Unix(0, 0), "2024-01-01 00:00:00", "1970-01-01 09:00:00\n1970-01-01 09:00:00\n2024-01-01 00:00:00"},
	} {
		e.run(c.to, func(e *env) {
			table := e.tableWith("id UInt8, v "+c.from, plainEngine)
			in := ingester[cell[any]](e, table, chnative.IngesterConfig{})
			check(e, ingest(e, in, cell[any]{1, c.before}))
			check(e, in.Add(e.ctx, cell[any]{2, c.before}))
			e.http("ALTER TABLE %s MODIFY COLUMN v %s", table, c.to)
			check(e, ingest(e, in, cell[any]{3, c.after}))
			e.holds("SELECT v FROM "+table+" ORDER BY id", c.want)
		})
	}
	e.run("narrowed", func(e *env) {
		table := e.tableWith("n UInt16", plainEngine)
		in := ingester[int](e, table, chnative.IngesterConfig{})
		e.http("ALTER TABLE %s MODIFY COLUMN n UInt8", table)
		equal(e, handedBack[int](ingest(e, in, 2, 300)), []int{300})
		fails(e, in.Add(e.ctx, 300), "out of range")
		check(e, ingest(e, in, 3))
		e.holds("SELECT n FROM "+table+" ORDER BY n", "2\n3")
	})
}

func TestIngesterKeepsToMaxBytes(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("id UInt8, v String", plainEngine)
	e.http("SYSTEM STOP MERGES " + table)
	in := ingester[cell[[]byte]](e, table, chnative.IngesterConfig{MaxBytes: 4 << 20})
	rows := make([]cell[[]byte], 30)
	for i := 20; i < len(rows); i++ {
		rows[i].V = make([]byte, 2<<20)
	}
	check(t, ingest(e, in, rows...))
	e.holds("SELECT max(large), count() FROM (SELECT countIf(v != '') AS large FROM "+table+" GROUP BY _part)", "2\t5")
}

func TestRefusedRowsLeaveNothingBehind(t *testing.T) {
	e := newEnv(t)
	type row struct {
		Name string
		Doc  map[string]any
		N    int
	}
	table := e.table("name LowCardinality(String), doc JSON, n UInt8")
	in := ingester[row](e, table, chnative.IngesterConfig{})
	batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for n := range 4000 {
		text := fmt.Sprint(strings.Repeat("k", 4000), n)
		bad := row{text, map[string]any{text: 1}, 256}
		fails(t, in.Add(e.ctx, bad), "256")
		fails(t, batch.Append(bad), "256")
	}
	if grown := heap() - before; grown > 8<<20 {
		t.Errorf("the heap grew by %d MiB", grown>>20)
	}
	good := row{"a", map[string]any{"b": 1}, 1}
	check(t, errors.Join(ingest(e, in, good), batch.Append(good), batch.Send(e.ctx)))
	e.holds("SELECT DISTINCT *, count() OVER () FROM "+table, "a\t{\"b\":1}\t1\t2")
}

func TestIngesterTakesRecords(t *testing.T) {
	e, s := newEnv(t).sabotaged(unchanged)
	table := e.tableWith("id UInt8, plan String DEFAULT 'free', tags Array(String), CONSTRAINT c CHECK id != 9", deduplicatingEngine)
	in := ingester[chnative.Record](e, table, chnative.IngesterConfig{})
	records := func() []chnative.Record {
		return []chnative.Record{{"id": 1}, {"id": 2, "plan": "pro"}, {"id": 3, "tags": []any{"a"}}}
	}
	s.next.Store(lostReply())
	check(t, ingest(e, in, records()...))
	equal(t, in.Stats().Retries, 1)
	e.holds("SELECT *, uniqExact(_part) OVER () FROM "+table+" ORDER BY id", "1\tfree\t[]\t1\n2\tpro\t[]\t1\n3\tfree\t['a']\t1")

	fails(t, in.Add(e.ctx, chnative.Record{"id": 4, "region": "eu"}), "region")
	e.http("ALTER TABLE %s ADD COLUMN region String DEFAULT 'us'", table)
	reused := chnative.Record{"id": 9, "tags": []any{"b"}}
	check(t, in.Add(e.ctx, reused))
	reused["tags"].([]any)[0] = "changed"
	clear(reused)
	err := ingest(e, in, chnative.Record{"id": 4, "region": "eu"}, chnative.Record{"id": 5, "plan": "pro"}, chnative.Record{"id": 6})
	equal(t, handedBack[chnative.Record](err), []chnative.Record{{"id": 9, "tags": []any{"b"}}})
	e.holds("SELECT id, plan, region FROM "+table+" WHERE id > 3 ORDER BY id", "4\tfree\teu\n5\tpro\tus\n6\tfree\tus")
}

func TestIngesterTakesRows(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("a UInt8, b String", plainEngine)
	in := ingester[chnative.Row](e, table, chnative.IngesterConfig{})
	check(t, ingest(e, in, chnative.Row{Values: []any{1, "x"}}))
	// Values without names keep their meaning when the columns move.
	e.http("ALTER TABLE %s ADD COLUMN c UInt8 DEFAULT 7 FIRST, MODIFY COLUMN a UInt16", table)
	check(t, ingest(e, in, chnative.Row{Values: []any{2, "y"}}, chnative.Row{Values: []any{300, "z"}}))
	e.holds("SELECT * FROM "+table+" ORDER BY a", "7\t1\tx\n7\t2\ty\n7\t300\tz")
}
