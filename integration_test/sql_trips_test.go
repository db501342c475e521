package integration

import (
	"database/sql"
	"database/sql/driver"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

// commitRows runs a prepared statement once for each row, in one transaction.
func (e *env) commitRows(query string, rows ...[]any) {
	e.Helper()
	tx := must(e.db.Begin())
	stmt := must(tx.Prepare(query))
	for _, row := range rows {
		check(e, errorOf(stmt.Exec(row...)))
	}
	check(e, tx.Commit())
}

func TestStatementRoundTrips(t *testing.T) {
	t.Parallel()
	e, trips := newEnv(t).counted(func(*chnative.Config) {})
	table := e.table("id UInt32, s Nullable(String), at DateTime")
	rows := [][]any{{1, "a", time.Now()}, {2, nil, time.Now()}}
	batch := func() { e.commitRows("INSERT INTO "+table+" (id, s, at) VALUES (?, ?, ?)", rows...) }
	trips.takes(e, 2, "a batch into a table that is not remembered", func() {
		table = e.table("id UInt32, s Nullable(String), at DateTime")
		batch()
	})
	trips.takes(e, 1, "a batch", batch)
	trips.takes(e, 2, "a batch without a list of columns", func() { e.commitRows("INSERT INTO "+table, rows...) })
	trips.takes(e, 2, "a batch with an expression", func() { e.commitRows("INSERT INTO "+table+" VALUES (?, upper(?), ?)", rows...) })

	e.http("CREATE VIEW by_id AS SELECT {id:UInt8} AS id")
	e.inBothAPIs(func(e *env, exec execFunc) {
		for statement, want := range map[string]int{
			"SELECT count() FROM %s WHERE id = ?":             1,
			"INSERT INTO %s (id) VALUES (?)":                  1,
			"INSERT INTO %s (id, at) VALUES (?, now())":       2,
			"INSERT INTO %s (id) VALUES (toUInt8(?))":         1,
			"INSERT INTO %s (id) SELECT ?":                    2,
			"INSERT INTO %s (id) SELECT 1 WHERE 1 = ?":        1,
			"ALTER TABLE %s DELETE WHERE id = ?":              1,
			"ALTER TABLE %s UPDATE s = NULL WHERE id = ?":     1,
			"ALTER TABLE %s UPDATE s = ? WHERE 1":             2,
			"ALTER TABLE %s UPDATE s = toString(?) WHERE 1":   1,
			"SELECT count() FROM by_id(id = ?), %s AS unused": 2,
		} {
			trips.takes(e, want, statement, func() { check(e, exec(strings.Replace(statement, "%s", table, 1), 1)) })
		}
	})
}

func TestPreparedExpressionsInATransactionAreOneInsert(t *testing.T) {
	e := newEnv(t)
	for _, typ := range []string{"String", "Dynamic"} {
		table := e.tableWith("n UInt16, at DateTime, v "+typ, "MergeTree ORDER BY n")
		e.http("SYSTEM STOP MERGES %s", table)
		tx := must(e.db.Begin())
		stmt := must(tx.Prepare("INSERT INTO " + table + " VALUES (?, now(), ?)"))
		for n := range 100 {
			equal(t, must(must(stmt.Exec(n, "2020/01/02")).RowsAffected()), 1)
		}
		fails(t, errorOf(stmt.Exec(1<<16, "")), "out of range")
		e.holds("SELECT count() FROM "+table, "0")
		check(t, tx.Commit())
		e.holds("SELECT count(), sum(n), uniqExact(_part), min(at) > now() - 600, groupUniqArray(toString(v)) FROM "+table, "100\t4950\t1\t1\t['2020/01/02']")
	}
}

func TestSQLRepeatsAWriteThatSentNothing(t *testing.T) {
	e, armed := breakableEnv(t)
	table := e.table("n UInt8")
	for _, args := range [][]any{{"VALUES (1)"}, {"VALUES (?)", 2}, {"SELECT ?", 3}, {"FORMAT CSV", "4"}} {
		check(t, e.db.Ping())
		armed.Store(true)
		check(t, errorOf(e.db.Exec("INSERT INTO "+table+" "+args[0].(string), args[1:]...)))
		equal(t, armed.Load(), false)
	}
	e.holds("SELECT n FROM "+table+" ORDER BY n", "1\n2\n3\n4")

	// A reader has been used up, so a second run would store nothing and say nil.
	armed.Store(true)
	is(t, errorOf(e.db.Exec("INSERT INTO "+table+" FORMAT CSV", strings.NewReader("5"))), syscall.EPIPE)

	check(t, e.db.Ping())
	armed.Store(true)
	is(t, errorOf(e.db.Exec("INSERT INTO "+table+" SELECT * FROM given", chnative.WithExternalRows("given", "n UInt8", []int{5}))), syscall.EPIPE)

	conn := must(e.db.Conn(e.ctx))
	armed.Store(true)
	is(t, errorOf(conn.ExecContext(e.ctx, "INSERT INTO "+table+" VALUES (6)")), driver.ErrBadConn)
	is(t, conn.Close(), sql.ErrConnDone)
	e.holds("SELECT count() FROM "+table, "4")
}
