package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/proto"
)

const assignedColumns = "id UInt8, price Decimal(15, 2), n UInt8, at DateTime, s Nullable(String), ip FixedString(16)"

// checkAssignments runs an UPDATE, given with a %s for the table and one for the assignments.
func checkAssignments(e *env, exec execFunc, table, update string) {
	e.Helper()
	e.http("INSERT INTO %s (id) VALUES (1)", table)
	check(e, exec(fmt.Sprintf(update, table, "price = ?, at = ?"), 19.99, time.Unix(1700000000, 5).In(time.FixedZone("", 3600)), 1))
	err := exec(fmt.Sprintf(update, table, "n = ?"), 300, 1)
	if _, ok := errors.AsType[*chnative.ConversionError](err); !ok {
		e.Errorf("300 into a UInt8 gives %v", err)
	}
	eventually(e, "the row is updated", func() bool {
		return e.http("SELECT price, n, toUnixTimestamp(at) FROM %s", table) == "19.99\t0\t1700000000"
	})
}

func TestAssignedArgumentsAreChecked(t *testing.T) {
	const patched = "MergeTree ORDER BY id SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1"
	const mutation = "ALTER TABLE %s UPDATE %s WHERE id = ?"
	e := newEnv(t)
	e.inBothAPIs(func(e *env, exec execFunc) {
		for _, update := range []string{mutation, "UPDATE %s SET %s WHERE id = ?", "alter table %s (update %s where id = ?)"} {
			checkAssignments(e, exec, e.tableWith(assignedColumns, patched), update)
		}
		table := e.table(assignedColumns)
		ip := netip.MustParseAddr("2001:db8::1")
		check(e, exec("INSERT INTO "+table+" (price, s, ip) SELECT ? AS price, ?, ? UNION ALL SELECT ?, ?, ?", 19.99, []byte(nil), ip, "0.07", time.March, net.IP(ip.AsSlice())))
		check(e, exec("INSERT INTO "+table+" (* EXCEPT (id, n, at, ip)) SELECT ?, 'x'", 1.15))
		fails(e, exec("INSERT INTO "+table+" (n) SELECT ?", 300), "out of range")
		e.holds("SELECT price, s, IPv6NumToString(ip) FROM "+table+" ORDER BY price", "0.07\tMarch\t2001:db8::1\n1.15\tx\t::\n19.99\t\\N\t2001:db8::1")
		is(e, exec("ALTER TABLE missing UPDATE n = ? WHERE 1", 1), proto.CodeUnknownTable)
	})

	e.run("however it is written", func(e *env) {
		for _, statement := range []string{
			"INSERT INTO %s (price) SELECT (?)",
			"insert into table %s (price) (select distinct ? p)",
			"INSERT INTO %s (price) WITH 1 AS one SELECT /* a */ ? FROM numbers(one)",
			"INSERT INTO %s (price, s) SELECT ? AS p, toString(p) WHERE toTypeName(p) = 'Float64'",
			"INSERT INTO %s (price) SELECT ? `p` FROM numbers(2) GROUP BY p",
			"INSERT INTO %s (price) SELECT {p:Float64}",
			"INSERT INTO %s (price, at) VALUES ((?), now())",
			"INSERT INTO %s (price, at) VALUES (@p, DEFAULT)",
		} {
			table := e.table(assignedColumns)
			var value any = 19.99
			if !strings.Contains(statement, "?") {
				value = sql.Named("p", value)
			}
			e.exec(fmt.Sprintf(statement, table), value)
			e.holds("SELECT price FROM "+table+" -- "+statement, "19.99")
		}
	})
	e.run("lists", func(e *env) {
		table := e.table("a Array(Decimal(9, 2)), t Tuple(UInt8, String), d Dynamic")
		insert := "INSERT INTO " + table + " VALUES ((?, ?), (?, ?), (?, ?))"
		e.exec(insert, 19.99, 1, 2, "a", 3, "b")
		fails(e, e.client.Exec(e.ctx, insert, 19.99, 1, 300, "a", 3, "b"), "out of range")
		fails(e, e.client.Exec(e.ctx, "INSERT INTO "+table+" (a) VALUES ([?])", 1e9), "1e+09")
		check(e, e.client.Exec(e.ctx, "ALTER TABLE "+table+" UPDATE a = [?, ?] WHERE 1", 19.99, 1, chnative.Settings{"mutations_sync": 1}))
		e.holds("SELECT * FROM "+table, "[19.99,1]\t(2,'a')\t(3,'b')")
	})
	e.run("with few grants", func(e *env) {
		admin := envOn(e.T, privateServer(e.T, chtest.Config{Users: []chtest.User{
			{Name: "updater", Password: "u", Grants: []string{"GRANT ALTER UPDATE(price, n, at), SELECT(id) ON default.prices"}},
		}}))
		admin.http("CREATE TABLE default.prices (%s) ENGINE = %s", assignedColumns, patched)
		updater := admin.with(e.T, func(c *chnative.Config) { c.User, c.Password, c.Database = "updater", "u", "default" })
		updater.inBothAPIs(func(_ *env, exec execFunc) {
			admin.http("TRUNCATE default.prices")
			checkAssignments(admin, exec, "default.prices", mutation)
		})
	})
}
