package integration

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/proto"
	"github.com/chnative/chnative/sqldriver"
)

// One table for Go 1.26, where database/sql converts, and 1.27, where the driver may.
func TestSQLScan(t *testing.T) {
	e := newEnv(t)
	id := "toUUID('" + someUUID.String() + "')"
	type failure struct{ dest any }
	for _, c := range []struct {
		expression string
		want       any
	}{
		{"toUInt8(1)", uint8(1)}, {"toUInt8(1)", 1}, {"toUInt8(1)", true}, {"toUInt8(1)", "1"}, {"toUInt8(1)", 1.0}, {"toUInt8(1)", userID(1)},
		{"toUInt64(-1)", uint64(1<<64 - 1)}, {"toUInt64(-1)", failure{0}}, {"300", failure{uint8(0)}}, {"-1", failure{uint(0)}},
		{"toFloat32(0.1)", float32(0.1)}, {"toFloat32(0.1)", 0.1}, {"1.5", failure{0}}, {"true", true}, {"true", failure{0}},
		{"'a'", "a"}, {"'a'", []byte("a")}, {"'a'", label("a")}, {"'12'", 12}, {"'a,b'", csv{[]string{"a", "b"}}},
		{"toLowCardinality('a')", "a"}, {"'a'::Enum8('a' = 1)", "a"}, {"'a'::Enum8('a' = 1)", failure{0}}, {"toFixedString('a', 2)", "a\x00"},
		{id, someUUID}, {id, someUUID.String()}, {id, uuid.NullUUID{UUID: someUUID, Valid: true}}, {id, &someUUID},
		{"toDecimal64(1.5, 2)", "1.5"}, {"toDecimal64(1.5, 2)", 1.5}, {"toDecimal64(1.5, 2)", dec("1.5")}, {"toDecimal64(1.5, 2)", failure{0}},
		{"toDateTime(1, 'UTC')", time.Unix(1, 0)}, {"toDateTime(1, 'UTC')", "1970-01-01T00:00:01Z"}, {"toDate(1)", sql.NullTime{Time: time.Unix(86400, 0), Valid: true}},
		{"toNullable(toInt32(1))", new(int32(1))}, {"toNullable(toInt32(1))", sql.NullInt64{Int64: 1, Valid: true}}, {"toNullable(toInt32(1))", int32(1)},
		{"NULL::Nullable(Int32)", (*int32)(nil)}, {"NULL::Nullable(Int32)", sql.Null[int32]{}}, {"NULL::Nullable(Int32)", failure{int32(0)}},
		{"NULL::Nullable(String)", []byte(nil)}, {"NULL::Nullable(Decimal(9, 2))", decimal.NullDecimal{}}, {"NULL::Nullable(Tuple(UInt8))", failure{[]any{}}},
		{"toInt128(1)", big.NewInt(1)}, {"toInt128(-1)", -1}, {"NULL::Nullable(Int128)", (*big.Int)(nil)},
		{"toIPv4('1.2.3.4')", net.IP{1, 2, 3, 4}}, {"[toIPv4('1.2.3.4')]", []net.IP{{1, 2, 3, 4}}}, {"[[toIPv6('::1')]]", [][]net.IP{{net.IPv6loopback}}},
		{"[1, 2]", []uint8{1, 2}}, {"['a']", []string{"a"}}, {"[1, 2]", failure{[]int{}}}, {"map('a', 1)", map[string]uint8{"a": 1}},
		{"toInt64(1)::Dynamic", 1}, {"toDate(1)::Dynamic", time.Unix(86400, 0)},
		{`'{"a":1}'::JSON`, `{"a":1}`}, {`'{"a":1}'::JSON`, json.RawMessage(`{"a":1}`)},
	} {
		failing, fail := c.want.(failure)
		if fail {
			c.want = failing.dest
		}
		rows := must(e.db.Query("SELECT " + c.expression + " FROM numbers(600) SETTINGS enable_nullable_tuple_type = 1"))
		dest, n := reflect.New(reflect.TypeOf(c.want)), 0
		for ; rows.Next() && !t.Failed(); n++ {
			if err := rows.Scan(dest.Interface()); (err != nil) != fail {
				t.Errorf("%s into %T: the error is %v", c.expression, c.want, err)
			} else if !fail && n%299 == 0 {
				equal(t, dest.Elem().Interface(), c.want)
			}
		}
		check(t, errors.Join(rows.Err(), rows.Close()))
		equal(t, n, 600)
	}

	var wide big.Int
	var boxed any
	check(t, e.db.QueryRow("SELECT toInt128('-170141183460469231731687303715884105728') AS n, n").Scan(&wide, &boxed))
	equal(t, wide.String(), "-170141183460469231731687303715884105728")
	equal(t, []string{fmt.Sprint(boxed), string(must(json.Marshal(boxed))), boxed.(sqldriver.BigInt).Int().String()}, slices.Repeat([]string{wide.String()}, 3))

	values := make([]any, 5)
	check(t, e.db.QueryRow("SELECT toInt16(1), "+id+", toDecimal32(1.5, 1), NULL, (1, 'a')").Scan(&values[0], &values[1], &values[2], &values[3], &values[4]))
	equal(t, values, []any{int16(1), someUUID.String(), "1.5", nil, []any{uint8(1), "a"}})
}

func TestSQLScanWrapperFromManyGoroutines(t *testing.T) {
	e := newEnv(t)
	var group sync.WaitGroup
	for g := range 8 {
		group.Go(func() {
			rows := must(e.db.Query("SELECT [number, ?], 'b'::Enum8('b' = 2), 'b'::Enum8('b' = 3) FROM numbers(2000)", g))
			for want := 0; rows.Next(); want++ {
				var list []int
				var two, three int
				if err := rows.Scan(sqldriver.Scan(&list), sqldriver.Scan(&two), sqldriver.Scan(&three)); err != nil || list[0] != want || list[1] != g || two != 2 || three != 3 {
					t.Errorf("row %d of goroutine %d: %v %d %d %v", want, g, list, two, three, err)
					break
				}
			}
			equal(t, errors.Join(rows.Err(), rows.Close()), nil)
		})
	}
	group.Wait()
}

func TestSQLScanWrapperTellsEqualValuesApart(t *testing.T) {
	e := newEnv(t)
	var one, two int
	var day, instant string
	var number, days chnative.Variant
	var pairs []chnative.Pair
	check(t, e.db.QueryRow("SELECT ''::Enum8('' = 1), ''::Enum8('' = 2), toDate(0), toDateTime(0, 'UTC'), materialize(0::Int64)::Dynamic, materialize(toIntervalDay(0))::Dynamic, map('b', 1, 'a', 2)").Scan(
		sqldriver.Scan(&one), sqldriver.Scan(&two), sqldriver.Scan(&day), sqldriver.Scan(&instant), sqldriver.Scan(&number), sqldriver.Scan(&days), sqldriver.Scan(&pairs)))
	equal(t, fmt.Sprintln(one, two, day, instant, number.Type, days.Type, pairs), "1 2 1970-01-01 1970-01-01T00:00:00Z Int64 IntervalDay [{b 1} {a 2}]\n")
}

func TestSQLColumnTypes(t *testing.T) {
	e := newEnv(t)
	rows := must(e.db.Query("SELECT toUInt8(1) a, toLowCardinality(toNullable('')) b, toFixedString('', 3) c, toDecimal64(1, 2) d, now64(6, 'UTC') e, [toDate(1)] f, [[toDecimal32(1, 3)]] g WHERE 0"))
	defer rows.Close()
	var got []string
	for _, c := range must(rows.ColumnTypes()) {
		nullable, _ := c.Nullable()
		length, _ := c.Length()
		precision, scale, _ := c.DecimalSize()
		got = append(got, fmt.Sprintln(c.Name(), c.DatabaseTypeName(), c.ScanType(), nullable, length, precision, scale))
	}
	equal(t, got, []string{
		"a UInt8 uint8 false 0 0 0\n", "b LowCardinality(Nullable(String)) *string true 9223372036854775807 0 0\n", "c FixedString(3) string false 3 0 0\n",
		"d Decimal(18, 2) string false 0 18 2\n", "e DateTime64(6, 'UTC') time.Time false 0 6 0\n", "f Array(Date) []time.Time false 0 0 0\n",
		"g Array(Array(Decimal(9, 3))) [][]decimal.Decimal false 0 9 3\n",
	})
}

func TestSQLAsText(t *testing.T) {
	e := newEnv(t)
	const query = "SELECT [number], map('b', 1, 'a', 2), if(number = 1, NULL, toDate(number)) FROM numbers(300) SETTINGS max_block_size = 100"
	rows := must(e.db.Query(query, chnative.AsText()))
	column := must(rows.ColumnTypes())[0]
	equal(t, fmt.Sprint(column.DatabaseTypeName(), " ", column.ScanType()), "Array(UInt64) *string")
	var got string
	for rows.Next() {
		var list, pairs string
		var day sql.NullString
		check(t, rows.Scan(&list, &pairs, &day))
		got += list + "\t" + pairs + "\t" + cmp.Or(day.String, `\N`) + "\n"
	}
	check(t, rows.Err())
	equal(t, got, e.raw(query))
}

func TestSQLResultSets(t *testing.T) {
	e := newEnv(t)
	for query, want := range map[string][][]int{
		"SELECT count() FROM numbers(10) GROUP BY number < 3 WITH TOTALS ORDER BY 1 SETTINGS extremes = 1": {{3, 7}, {10}, {3, 7}},
		"SELECT number FROM numbers(3) SETTINGS extremes = 1":                                              {{0, 1, 2}, {0, 2}},
		"SELECT 1": {{1}},
		"CREATE TABLE made (n UInt8) ENGINE = Memory": {nil},
	} {
		rows := must(must(e.db.Prepare(query)).Query())
		var sets [][]int
		for more := true; more; more = rows.NextResultSet() {
			var set []int
			for n := 0; rows.Next(); set = append(set, n) {
				check(t, rows.Scan(&n))
			}
			sets = append(sets, set)
		}
		check(t, rows.Err())
		equal(t, sets, want)
	}
	e.holds("EXISTS made", "1")
	var n int
	is(t, e.db.QueryRow("SELECT 1 WHERE 0").Scan(&n), sql.ErrNoRows)
}

func TestSQLRowsAffected(t *testing.T) {
	e := newEnv(t)
	table := e.table("n UInt8")
	affected := func(query string, args ...any) int64 { return must(must(e.db.Exec(query, args...)).RowsAffected()) }
	equal(t, affected("INSERT INTO "+table+" VALUES (?), (?)", 1, 2), 2)
	equal(t, affected("INSERT INTO "+table+" VALUES (1), (2), (3)"), 3)
	equal(t, affected("INSERT INTO "+table+" SELECT number FROM numbers(4)"), 4)
	equal(t, affected("SELECT 1"), 0)
	equal(t, must(must(must(e.db.Prepare("INSERT INTO "+table)).Exec(1)).RowsAffected()), 1)
	e.holds("SELECT count() FROM "+table, "10")
}

func TestSQLTransactions(t *testing.T) {
	e := newEnv(t)
	setUp := func(e *env) (tx *sql.Tx, a, b string, add func(table string, n int)) {
		tx = must(e.db.Begin())
		return tx, e.table("n UInt8"), e.table("n UInt8"), func(table string, n int) {
			stmt := must(tx.Prepare("INSERT INTO " + table))
			equal(e, must(must(stmt.Exec(n)).RowsAffected()), 1)
			check(e, stmt.Close())
		}
	}
	e.run("commit", func(e *env) {
		tx, a, b, add := setUp(e)
		add(a, 1)
		add(b, 2)
		fails(e, errorOf(must(tx.Prepare("INSERT INTO "+a+" VALUES (?), (?)")).Exec(5, 256)), "256")
		add(a, 3)
		var seen int
		check(e, tx.QueryRow("SELECT count() FROM "+a).Scan(&seen))
		equal(e, seen, 0)
		check(e, tx.Commit())
		e.holds("SELECT n FROM "+a, "1\n3")
		e.holds("SELECT n FROM "+b, "2")
	})
	e.run("rollback", func(e *env) {
		tx, a, _, add := setUp(e)
		add(a, 1)
		must(must(tx.Prepare("INSERT INTO " + a + " VALUES (1 + ?)")).Exec(1))
		must(must(tx.Prepare("INSERT INTO " + a)).Exec(sqldriver.Rows([]int{1})))
		check(e, tx.Rollback())
		e.works()
		e.holds("SELECT count() FROM "+a, "0")
	})
	e.run("another write", func(e *env) {
		tx, a, b, add := setUp(e)
		add(a, 1)
		must(tx.Exec("INSERT INTO " + b + " SELECT n + 1 FROM " + a))
		add(a, 5)
		fails(e, tx.Rollback(), "cannot roll back")
		e.holds("SELECT n FROM "+a, "1")
		e.holds("SELECT n FROM "+b, "2")
	})
	e.run("a commit that fails part-way", func(e *env) {
		tx, a, b, add := setUp(e)
		add(a, 1)
		add(b, 2)
		e.http("DROP TABLE %s", b)
		err := tx.Commit()
		fails(e, err, "stored the rows for "+a, "inserting into "+b)
		is(e, err, proto.CodeUnknownTable, chnative.ErrOutcomeUnknown)
	})
	e.run("rows that were lost earlier", func(e *env) {
		tx, a, b, add := setUp(e)
		add(a, 1)
		e.http("DROP TABLE %s", a)
		is(e, errorOf(tx.Exec("TRUNCATE "+b)), proto.CodeUnknownTable)
		is(e, tx.Commit(), proto.CodeUnknownTable)
	})
	e.run("many rows", func(e *env) {
		table, tx := e.table("n UInt32, s String"), must(e.db.Begin())
		stmt := must(tx.Prepare("INSERT INTO " + table + " (n, s) VALUES (?, ?)"))
		for n := range 150_000 {
			must(stmt.Exec(n, fmt.Sprint(n)))
		}
		check(e, tx.Commit())
		e.holds("SELECT uniqExact(n), countIf(s = toString(n)) FROM "+table, "150000\t150000")
	})
	fails(t, errorOf(e.db.BeginTx(e.ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})), "isolation")
}

func TestSQLPinnedConnection(t *testing.T) {
	e := newEnv(t)
	conn := must(e.db.Conn(e.ctx))
	defer conn.Close()
	// Without a session, even a cancelled query does not cost the connection.
	ctx, cancel := context.WithTimeout(e.ctx, 20*time.Millisecond)
	defer cancel()
	is(t, errorOf(conn.ExecContext(ctx, slowQuery)), context.DeadlineExceeded)

	must(conn.ExecContext(e.ctx, "CREATE TEMPORARY TABLE scratch (n UInt8)"))
	is(t, errorOf(conn.ExecContext(e.ctx, "SELECT * FROM missing")), proto.CodeUnknownTable)
	check(t, conn.Raw(func(raw any) error { return chnative.Insert(e.ctx, must(sqldriver.Conn(raw)), "scratch", []int{4, 5}) }))
	var sum int
	check(t, conn.QueryRowContext(e.ctx, "SELECT sum(n) FROM scratch").Scan(&sum))
	equal(t, sum, 9)

	// The server hangs up on this, and a new socket would lack the table.
	is(t, errorOf(conn.ExecContext(e.ctx, "SELECT 1", chnative.Settings{"no_such_setting": 1})), proto.CodeUnknownSetting)
	fails(t, errorOf(conn.ExecContext(e.ctx, "SELECT 1")), "session")
	e.works()
}
