package integration

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/sqldriver"
)

type execFunc func(query string, args ...any) error

// inBothAPIs runs a test with the Exec of each API.
func (e *env) inBothAPIs(test func(e *env, exec execFunc)) {
	e.run("typed", func(e *env) {
		test(e, func(query string, args ...any) error { return e.client.Exec(e.ctx, query, args...) })
	})
	e.run("sql", func(e *env) {
		test(e, func(query string, args ...any) error { return errorOf(e.db.Exec(query, args...)) })
	})
}

func TestArgumentsOnAServerInKolkata(t *testing.T) {
	e := envOn(t, privateServer(t, chtest.Config{TimeZone: "Asia/Kolkata"}))
	e = e.with(t, func(c *chnative.Config) {
		c.Settings = chnative.Settings{"mutations_sync": 1, "enable_time_time64_type": 1}
	})
	e.run("days", checkDayArguments)
	e.run("times", checkTimeArguments)
	e.run("indexes", checkTimeFiltersUseIndexes)
	e.run("views", checkViewArguments)
	e.run("durations", checkDurationArguments)
}

func midnightInKolkata() time.Time {
	return time.Date(2024, 3, 5, 0, 0, 0, 0, must(time.LoadLocation("Asia/Kolkata")))
}

func checkDayArguments(e *env) {
	k := midnightInKolkata()
	days := func() string {
		table := e.tableWith("d Date, d32 Date32, other Date", "MergeTree PARTITION BY d ORDER BY d")
		e.http("INSERT INTO %s (d, d32) VALUES ('2024-03-04', '1950-03-04'), ('2024-03-05', '1950-03-05')", table)
		return table
	}
	table := days()
	for _, condition := range []string{"d = ?", "d IN (?)", "d IN (?, toDate(0))", "d = toDate(?)", "d >= ?", "? = d", "(d, 1) = (?, 1)"} {
		selects(e, []string{"['2024-03-05']"}, "SELECT toString(groupArray(d)) FROM "+table+" WHERE "+condition, k)
	}
	selects(e, []string{"1"}, "SELECT count() FROM "+table+" WHERE d = $1 AND d IN ($1)", struct{ time.Time }{k})
	selects(e, []string{"1"}, "SELECT count() FROM "+table+" WHERE (d, 1) IN (?)", [][]any{{k, 1}})
	rejects(e, "compare with =", "SELECT count() FROM "+table+" WHERE [d] IN (?)", [][]time.Time{{k}})
	rejects(e, "compare with =", "SELECT count() FROM "+table+" WHERE (1, (d, 1)) IN (?)", [][]any{{1, struct{ D, N any }{k, 1}}})
	rejects(e, "tuple(toDate(?))", "ALTER TABLE "+table+" DROP PARTITION ?", k)
	read := one[time.Time](e, "SELECT max(d32) FROM "+table)
	for _, condition := range []string{"d32 = ?", "d32 IN (?)", "d32 BETWEEN $1 AND $1"} {
		selects(e, []string{"['1950-03-05']"}, "SELECT toString(groupArray(d32)) FROM "+table+" WHERE "+condition, read)
	}
	selects(e, []string{"2"}, "SELECT count() FROM "+table+" WHERE d32 IN (?, ?)", read, read.AddDate(0, 0, -1))
	e.inBothAPIs(func(e *env, exec execFunc) {
		for _, statement := range []string{"DELETE FROM %s WHERE d IN (?)", "ALTER TABLE %s DROP PARTITION tuple(toDate(?))"} {
			table := days()
			check(e, exec(fmt.Sprintf(statement, table), k))
			e.holds("SELECT d FROM "+table, "2024-03-04")
		}
		table := days()
		check(e, exec("ALTER TABLE "+table+" UPDATE other = ? WHERE 1", k))
		e.holds("SELECT DISTINCT other FROM "+table, "2024-03-05")
	})
}

func checkTimeArguments(e *env) {
	whole := time.Unix(1700000000, 0)
	fraction := whole.Add(time.Millisecond)
	for query, want := range map[string]string{
		"SELECT toDateTime(1700000000) IN (?)":                                            "1",
		"SELECT count() FROM (SELECT toDateTime(1699999998) t ORDER BY t WITH FILL TO ?)": "2",
		"SELECT length(timeSlots(?, toUInt32(0)))":                                        "1",
	} {
		selects(e, []string{want}, query, whole)
		rejects(e, "fraction of a second", query, fraction)
		rejects(e, "Truncate(time.Second)", query, fraction)
	}
	selects(e, []string{"1700000000000", "1700000000001"}, "SELECT toUnixTimestamp64Milli(?), toUnixTimestamp64Milli(?)", whole, fraction)

	// The clocks went forward on that day.
	noon := time.Date(2024, 3, 10, 12, 0, 0, 0, must(time.LoadLocation("America/New_York")))
	equal(e, one[time.Time](e, "SELECT toStartOfDay(?)", noon), noon.Add(-11*time.Hour))
	selects(e, []string{"2024-03-11"}, "SELECT toString(toDate(?))", noon.In(time.FixedZone("", 8*3600+45*60)))
}

func checkTimeFiltersUseIndexes(e *env) {
	k := midnightInKolkata()
	for _, typ := range []string{"Date", "Date32", "DateTime", "DateTime64(3)"} {
		table := e.tableWith("x "+typ, "MergeTree ORDER BY x SETTINGS index_granularity = 8")
		e.http("INSERT INTO %s SELECT toDate('2023-01-01') + number FROM numbers(1000)", table)
		for _, condition := range []string{"x = $1", "x IN ($1)", "x >= $1 AND x < $1 + INTERVAL 1 DAY", "x BETWEEN $1 AND $1",
			"x = $1 OR (x = $1) OR $1 = x"} {
			selects(e, []string{"2024-03-05"}, "SELECT toString(toDate(x)) FROM "+table+" WHERE "+condition+" SETTINGS max_rows_to_read = 16", k)
		}
		// The server would make one IN of each of these chains.
		three := []any{k, k.AddDate(0, 0, 1), k.AddDate(0, 0, 2)}
		selects(e, []string{"3"}, "SELECT count() FROM "+table+" WHERE (x, 1) = (?, 1) OR (x, 1) = (?, 1) OR (x, 1) = (?, 1)", three...)
		selects(e, []string{"3"}, "SELECT count() FROM "+table+" WHERE x = ? OR x = ? OR x = ? SETTINGS max_rows_to_read = 24", three...)
		e.exec("DELETE FROM "+table+" WHERE x != ? AND x != ? AND x != ?", three...)
		e.holds("SELECT count() FROM "+table, "3")

		table = e.tableWith("x "+typ, "MergeTree PARTITION BY toYear(x) ORDER BY toStartOfMonth(x) SETTINGS index_granularity = 8")
		e.http("INSERT INTO %s SELECT toDate('2023-01-01') + number FROM numbers(1000)", table)
		selects(e, []string{"2"}, "SELECT count() FROM "+table+" WHERE x BETWEEN ? AND ? SETTINGS max_rows_to_read = 48", k, k.AddDate(0, 0, 1))
	}
}

func checkViewArguments(e *env) {
	e.http("CREATE VIEW at AS SELECT toUnixTimestamp({a:DateTime}) AS x")
	e.http("CREATE VIEW day AS SELECT toString({d:Date}) AS x, {n:UInt8} AS n")
	instant := time.Unix(1700000000, 0).UTC()
	selects(e, []string{"1700000000"}, "SELECT x FROM at(a = ?)", instant)
	selects(e, []string{"1700000000"}, "WITH ? AS t SELECT x FROM at(a = t)", instant)
	selects(e, []string{"1699999940"}, "SELECT x FROM at(a = ? - ?)", instant, time.Minute)
	selects(e.with(e.T, asReader), []string{"2024-03-05", "7"}, "SELECT * FROM day(d = ?, n = ?)", midnightInKolkata(), 7)
	rejects(e, "out of range", "SELECT * FROM day(d = ?, n = ?)", "2024-03-05", 300)
}

func checkDurationArguments(e *env) {
	e.inBothAPIs(func(e *env, exec execFunc) {
		table := e.tableWith("v Int64", "MergeTree ORDER BY ()")
		check(e, exec("INSERT INTO "+table+" VALUES (?), (?)", time.Millisecond, 5*time.Second))
		for _, condition := range []string{"v > ?", "v IN (?)", "greatest(v, ?) = v", "v > -?"} {
			fails(e, exec("SELECT v FROM "+table+" WHERE "+condition, 2*time.Second), "int64(d)", "{d:Time64(9)}")
		}
		check(e, exec("ALTER TABLE "+table+" UPDATE v = ? WHERE 1", 3*time.Second))
		e.holds("SELECT DISTINCT v FROM "+table, "3000000000")
	})
	selects(e, []string{"1"}, "SELECT toTime64('00:00:02', 3) IN ({d:Time64(9)})", sql.Named("d", 2*time.Second))
	selects(e, []string{"120", "130"}, "SELECT toUInt32(toStartOfInterval(toDateTime(125), $1)), toUInt32($1 + toDateTime(70))", time.Minute)
}

type (
	selfValuer struct{}
	hexCode    int
)

func (v selfValuer) Value() (driver.Value, error) { return v, nil }

func (c hexCode) String() string { return fmt.Sprintf("%x", int(c)) }

func TestArgumentsOfTypesWithMethods(t *testing.T) {
	e := newEnv(t)
	selects(e, []string{"[49 50]"}, "SELECT groupArray(number) FROM numbers(60) WHERE toUInt8(number) IN (?)", []plainCount{49, 50})
	for _, set := range []any{[]uint8{49, 50}, [2]uint8{49, 50}, map[int]bool{12: true}, map[int]struct{}{}} {
		rejects(e, "slice of the members", "SELECT 12 IN (?)", set)
	}
	selects(e, []string{"1", "1", "0"}, "SELECT 'March' = $1, 'March'::Enum8('March' = 1, 'May' = 3) = $1, 'May'::Enum8('March' = 1, 'May' = 3) IN ($1)", time.March)
	selects(e, []string{"1"}, "SELECT 'green'::Enum('red', 'green', 'blue') = ?", shade(1))
	rejects(e, "pass int(v)", "SELECT 3 = ?", time.March)
	rejects(e, "pass int(v)", "SELECT 10 = ?", hexCode(16))
	selects(e, []string{"https://example.com/a"}, "SELECT ?", must(url.Parse("https://example.com/a")))
	selects(e, []string{"1" + strings.Repeat("0", 28)}, "SELECT toString(toUInt64(1e10) * ?) LIMIT ?", big.NewInt(1e18), big.NewInt(1))
	selects(e, []string{"1"}, "SELECT isNull(?)", []byte(nil))
	rejects(e, "Value method", "SELECT ?", selfValuer{})
}

func TestAnAddressFindsItselfInEveryColumn(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"mutations_sync": 1} })
	addresses := make([]netip.Addr, 1000)
	for i := range addresses {
		addresses[i] = netip.AddrFrom16([16]byte{14: byte(i >> 8), 15: byte(i), 0: 1})
	}
	for _, typ := range []string{"FixedString(16)", "FixedString(39)", "IPv6", "LowCardinality(String)"} {
		table := e.tableWith("ip "+typ, "MergeTree ORDER BY ip SETTINGS index_granularity = 8")
		check(t, chnative.Insert(e.ctx, e.client, table, addresses))
		selects(e, []string{"1"}, "SELECT count() FROM "+table+" t WHERE t.ip = ? SETTINGS max_rows_to_read = 16", addresses[77])
		e.exec("DELETE FROM "+table+" WHERE ip != ?", net.IP(addresses[77].AsSlice()))
		e.holds("SELECT count() FROM "+table, "1")
	}
}

func TestAUUIDPicksItsShard(t *testing.T) {
	e := envOn(t, privateServer(t, chtest.Config{Users: []chtest.User{{Name: "old", Password: "o", Profile: "<enable_analyzer>0</enable_analyzer>"}}}))
	table := e.table("id UUID")
	e.exec("INSERT INTO "+table, someUUID)
	query := fmt.Sprintf("SELECT count() FROM remote('%s,%[1]s', %s.%s, cityHash64(id)) WHERE id = ? "+
		"SETTINGS optimize_skip_unused_shards = 1, force_optimize_skip_unused_shards = 1", e.config.Hosts[0], e.config.Database, table)
	selects(e, []string{"1"}, query, someUUID)
	selects(e, []string{"1"}, query+", enable_analyzer = 0", someUUID)
	selects(e.with(t, func(c *chnative.Config) { c.User, c.Password = "old", "o" }), []string{"1"}, query, someUUID)
}

func TestAFloatEqualsItsDecimal(t *testing.T) {
	e := newEnv(t)
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{648.79, 59.5, 61, -0.07}
	for range 20 {
		values = append(values, float64(random.Int64N(1e15)>>random.IntN(40))/math.Pow10(random.IntN(16)))
	}
	query := " WHERE 0" + strings.Repeat(" OR x = ?", len(values))
	var args []any
	for _, value := range values {
		args = append(args, value)
	}
	for _, typ := range []string{"Float64", "Decimal(38, 18)", "Decimal(76, 20)"} {
		table := e.tableWith("x "+typ, "MergeTree ORDER BY x SETTINGS index_granularity = 1")
		check(t, chnative.Insert(e.ctx, e.client, table, values))
		selects(e, []string{"24"}, "SELECT count() FROM "+table+query, args...)
		if typ != "Float64" {
			selects(e, []string{"1"}, "SELECT count() FROM "+table+" WHERE x = ? SETTINGS max_rows_to_read = 3", 648.79)
		}
	}
	selects(e, []string{"1"}, "SELECT count() FROM (SELECT materialize(toDecimal64('19.99', 2)) x) WHERE x = ? OR x = ? OR x = ? SETTINGS enable_analyzer = 0", 19.99, 1.5, 2.5)
}

func TestSetsOfTuples(t *testing.T) {
	e := newEnv(t)
	const query = "SELECT toString(groupArray(number)) FROM numbers(4) WHERE (number, number + 1) "
	for want, sets := range map[string][]any{
		"[1,2]": {[][]any{{1, 2}, {2, 3}}, [][2]int{{1, 2}, {2, 3}}, []struct{ A, B int }{{1, 2}, {2, 3}}},
		"[1]":   {[][]any{{1, 2}}, [][]int{{1, 2}, {2, 2}}},
		"[]":    {[]struct{ A, B int }{}, [][]any(nil)},
	} {
		for _, set := range sets {
			selects(e, []string{want}, query+"IN (?)", set)
			selects(e, []string{want}, query+"IN ?", set)
		}
	}
	selects(e, []string{"[0,1,2,3]"}, query+"NOT IN (?)", [][2]int{})
	selects(e, []string{"[2,3]"}, query+"> ?", []any{1, 2})
}

func TestMixedPlaceholders(t *testing.T) {
	e := newEnv(t)
	selects(e, []string{"0"}, "SELECT dummy FROM system.{t:Identifier} WHERE dummy < ?", sql.Named("t", "one"), 1)
	selects(e, []string{"b"}, "SELECT @a ? 'a' : ?", sql.Named("a", 0), "b")
	selects(e, []string{"[a b]"}, "SELECT {a:Array(String)}", sql.Named("a", "['a','b']"))
	e.inBothAPIs(func(e *env, exec execFunc) {
		table := e.table("n UInt8")
		check(e, exec("INSERT INTO "+table+" SELECT x + ? FROM input('x UInt8')", 10, 1))
		check(e, exec("INSERT INTO {t:Identifier} SELECT x + ? FROM input('x UInt8') FORMAT Native", sql.Named("t", table), 20, sqldriver.Rows([]int{1, 2})))
		fails(e, exec("INSERT INTO "+table+" SELECT x + ? FROM input('x UInt8') FORMAT CSV", 30, "1"), "no file for input()")
		e.holds("SELECT arraySort(groupArray(n)) FROM "+table, "[11,21,22]")
	})
}

func TestArgumentsOnClickHouse18(t *testing.T) {
	e := legacyEnv(t)
	e.inBothAPIs(func(e *env, exec execFunc) {
		table := fmt.Sprintf("t%d", tables.Add(1))
		e.http("CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY id", table, assignedColumns)
		check(e, exec("INSERT INTO "+table+" (id) VALUES (?)", 2))
		check(e, exec("ALTER TABLE "+table+" DELETE WHERE id = ?", 2))
		checkAssignments(e, exec, table, "ALTER TABLE %s UPDATE %s WHERE id = ?")
	})
	for _, k := range []time.Time{midnightInKolkata(), midnightInKolkata().In(time.FixedZone("", 5*3600+1800))} {
		selects(e, []string{"1", "1"}, "SELECT toDate('2024-03-05') IN ($1), toDate('2024-03-05') = toDate($1)", k)
	}
	selects(e, []string{"1", "1", "1"}, "SELECT 1 = ?, 0.5 IN (?), 5 = ?", true, 0.5, big.NewInt(5))
}

func TestStatementsThatWouldNotDoTheirWork(t *testing.T) {
	e := newEnv(t)
	table := e.table("s String")
	rejects(e, "files", "SELECT 1 INTO OUTFILE 'f'")
	rejects(e, "files", "INSERT INTO "+table+" FROM INFILE 'f' FORMAT CSV")
	for _, first := range []string{"FORMAT Values ('7')", "format values ('7');;", "SELECT * FROM input('s String') FORMAT Values ('7')"} {
		rejects(e, "second statement", "INSERT INTO "+table+" "+first+"; INSERT INTO "+table+" FORMAT Values ('8')")
	}
	rejects(e, "INSERT", "INSERT INTO "+table+` FORMAT JSONEachRow {"s":"7"}; INSERT INTO `+table+" VALUES ('8')")
	e.holds("SELECT count() FROM "+table, "0")
	for _, statement := range []string{"USE system", "SET max_threads = 1", "CREATE TEMPORARY TABLE t (n UInt8)"} {
		fails(t, e.client.Exec(e.ctx, "DROP TABLE IF EXISTS x PARALLEL WITH "+statement), "Client.Acquire")
	}
	fails(t, e.client.Exec(e.ctx, "EXECUTE AS reader"), "Client.Acquire")
	e.exec("DROP TABLE IF EXISTS x PARALLEL WITH DROP TABLE " + table)
	e.holds("EXISTS "+table, "0")
}
