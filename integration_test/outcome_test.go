package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/proto"
)

// execAPIs returns Exec of each API.
func (e *env) execAPIs() map[string]func(query string, args ...any) error {
	return map[string]func(string, ...any) error{
		"typed": func(query string, args ...any) error { return e.client.Exec(e.ctx, query, args...) },
		"sql":   func(query string, args ...any) error { return errorOf(e.db.ExecContext(e.ctx, query, args...)) },
	}
}

func isUnknown(t testing.TB, err error, code proto.Code) {
	t.Helper()
	if !errors.Is(err, code) || !errors.Is(err, chnative.ErrOutcomeUnknown) || chnative.SafeToRetry(err) {
		t.Errorf("the error is %v, want %v with an unknown outcome", err, code)
	}
}

func isRefusal(t testing.TB, err error, code proto.Code) {
	t.Helper()
	if !errors.Is(err, code) || errors.Is(err, chnative.ErrOutcomeUnknown) {
		t.Errorf("the error is %v, want %v with nothing done", err, code)
	}
}

func TestAWriteThatWasHalfDoneHasAnUnknownOutcome(t *testing.T) {
	const source = "CREATE TABLE a (n UInt64, s String) ENGINE = MergeTree ORDER BY n AS SELECT number, 'x' FROM numbers(9)"
	const rowByRow = " SETTINGS max_block_size = 1, max_threads = 1, min_insert_block_size_rows = 1, min_insert_block_size_bytes = 1"
	failing := chnative.Settings{
		"allow_custom_error_code_in_throwif": 1, "max_block_size": 1, "max_threads": 1,
		"min_insert_block_size_rows": 1, "min_insert_block_size_bytes": 1,
	}
	const brokenView = "CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT throwIf(n >= 0, 'gone', toInt32(%d)) AS x FROM a"
	for _, c := range []struct {
		setUp, statement string
		code             proto.Code
		// trace is a query that shows what the statement has left behind.
		trace string
	}{
		{"", "CREATE MATERIALIZED VIEW IF NOT EXISTS v ENGINE = Log POPULATE AS SELECT throwIf(n = 8, 'full', toInt32(241)) AS x FROM a",
			proto.CodeMemoryLimitExceeded, ""},
		{"", "CREATE TABLE b ENGINE = Log AS SELECT throwIf(n = 8, 'full', toInt32(241)) AS x FROM a" + rowByRow, proto.CodeMemoryLimitExceeded, ""},
		{"", "ALTER TABLE a UPDATE s = toString(toUInt8(s)) WHERE 1 SETTINGS mutations_sync = 1", 341,
			"SELECT count() FROM system.mutations WHERE database = currentDatabase()"},
		{"", "ALTER TABLE a MODIFY COLUMN s UInt8", 341,
			"SELECT type = 'UInt8' FROM system.columns WHERE database = currentDatabase() AND name = 's'"},
		{"", "RENAME TABLE a TO b, missing TO c", proto.CodeUnknownTable, "EXISTS b"},
		{"", "DROP TABLE a, missing", proto.CodeUnknownTable, "SELECT count() = 0 FROM system.tables WHERE database = currentDatabase()"},
		{"", "TRUNCATE TABLE a PARALLEL WITH DROP TABLE missing", proto.CodeUnknownTable, ""},
		{"", "DROP TABLE a PARALLEL WITH CREATE TABLE c ENGINE = Memory AS SELECT CAST(1, 'Array(')", proto.CodeSyntaxError, ""},
		{"", "DROP TABLE a PARALLEL WITH CREATE TABLE c (n UInt8) ENGINE = Memory AS SELECT 1 SETTINGS readonly = 1", proto.CodeReadOnly, ""},
		{fmt.Sprintf(brokenView, 60), "INSERT INTO a VALUES (100, 'y')", proto.CodeUnknownTable, ""},
		{fmt.Sprintf(brokenView, 252), "INSERT INTO a SELECT 100, 'y'", proto.CodeTooManyParts, ""},
		{"", "INSERT INTO a SELECT 100 + throwIf(number = 8, 'gone', toInt32(60)), 'y' FROM numbers(9)", proto.CodeUnknownTable, ""},
	} {
		for _, api := range []string{"typed", "sql"} {
			e := newEnv(t)
			e.http(source)
			if c.setUp != "" {
				e.exec(c.setUp, failing)
			}
			isUnknown(t, e.execAPIs()[api](c.statement, failing), c.code)
			if c.trace != "" {
				e.holds(c.trace, "1")
			}
		}
	}
}

func TestAViewThatLacksATableLeavesTheInsertsOutcomeUnknown(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt64", "MergeTree ORDER BY n")
	joined := e.table("n UInt64")
	e.http("CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT n FROM %s JOIN %s USING n", table, joined)
	e.http("DROP TABLE " + joined)
	for _, exec := range e.execAPIs() {
		isUnknown(t, exec("INSERT INTO "+table+" VALUES (1)"), proto.CodeUnknownTable)
		isUnknown(t, exec("INSERT INTO "+table+" VALUES (?)", 1), proto.CodeUnknownTable)
	}
}

func TestATablesOwnLimitOfQueriesProvesNothing(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt64", "MergeTree ORDER BY n SETTINGS max_concurrent_queries = 1, min_marks_to_honor_max_concurrent_queries = 1")
	e.http("INSERT INTO " + table + " VALUES (1)")
	// The header comes once the query holds the table's one place.
	for _, err := range e.client.Blocks(e.ctx, "SELECT arrayJoin(range(1000000)), rand64(n) FROM "+table+" CROSS JOIN numbers(100) AS many") {
		check(t, err)
		for name, exec := range e.execAPIs() {
			isUnknown(t, exec("CREATE MATERIALIZED VIEW IF NOT EXISTS "+name+" ENGINE = Log POPULATE AS SELECT n FROM "+table), proto.CodeTooManyQueries)
			e.holds("EXISTS "+name, "1")
		}
		break
	}
}

func TestAWriteThatWasRefusedHasAKnownOutcome(t *testing.T) {
	e := newEnv(t)
	e.http("CREATE TABLE a (n UInt64) ENGINE = Memory")
	for _, exec := range e.execAPIs() {
		for statement, code := range map[string]proto.Code{
			"CREATE TABLE a (n UInt8, m UInt8) ENGINE = Memory SETTINGS min_rows_to_keep = 1, max_rows_to_keep = 2": proto.CodeTableAlreadyExists,

			"CREATE TABLE a ENGINE = Memory AS SELECT 1, 2":  proto.CodeTableAlreadyExists,
			"CREATE VIEW v AS SELECT 1, n FROM missing":      proto.CodeUnknownTable,
			"DROP DATABASE missing":                          proto.CodeUnknownDatabase,
			"ALTER TABLE a ADD COLUM m UInt8, DROP COLUMN n": proto.CodeSyntaxError,
			"SELEC 1, 2":                           proto.CodeSyntaxError,
			"DROP TABLE a, b; DROP TABLE c":        proto.CodeSyntaxError,
			"DROP TABLE a, 'b":                     proto.CodeSyntaxError,
			"DROP TABLE a, b)":                     proto.CodeSyntaxError,
			"DROP TABLE a, b /* c":                 proto.CodeSyntaxError,
			"ALTER TABLE a MODIFY COLUMN n Array(": proto.CodeSyntaxError,
			"ALTER TABLE a FROB Table x, y":        proto.CodeSyntaxError,
			"DORP TABLE a":                         proto.CodeSyntaxError,
			"DROP TABLE missing":                   proto.CodeUnknownTable,
			"RENAME TABLE a TO b, c TO":            proto.CodeSyntaxError,
			"INSERT INTO missing VALUES (1), (2)":  proto.CodeUnknownTable,
			"INSERT INTO a (nope) VALUES (1)":      proto.CodeNoSuchColumn,
			"INSERT INTO nowhere.a VALUES (1)":     proto.CodeUnknownDatabase,
			"INSERT INTO a SELECT nope FROM a":     proto.CodeUnknownIdentifier,
		} {
			isRefusal(t, exec(statement), code)
		}
	}
	writer := e.with(t, func(c *chnative.Config) {
		c.User = "writer"
		c.Password = "writer"
	})
	isRefusal(t, writer.client.Exec(e.ctx, "INSERT INTO a SELECT n FROM a"), proto.CodeAccessDenied)
	isRefusal(t, writer.client.Exec(e.ctx, "DROP TABLE a"), proto.CodeAccessDenied)
	isRefusal(t, e.with(t, asReader).client.Exec(e.ctx, "INSERT INTO a VALUES (1)"), proto.CodeReadOnly)
}

func TestTooManyPartsIsSafeToRetry(t *testing.T) {
	e := newEnv(t)
	table := e.tableWith("n UInt64", "MergeTree PARTITION BY n ORDER BY n SETTINGS parts_to_throw_insert = 1")
	e.http("SYSTEM STOP MERGES " + table)
	e.http("INSERT INTO " + table + " VALUES (1)")
	for name, err := range map[string]error{
		"blocks":     chnative.Insert(e.ctx, e.client, table, []int{1}),
		"again":      chnative.Insert(e.ctx, e.client, table, []int{1}),
		"text":       e.client.Exec(e.ctx, "INSERT INTO "+table+" VALUES (1)"),
		"sql text":   errorOf(e.db.Exec("INSERT INTO " + table + " VALUES (1)")),
		"sql blocks": errorOf(e.db.Exec("INSERT INTO "+table+" VALUES (?)", 1)),
		"select":     e.client.Exec(e.ctx, "INSERT INTO "+table+" SELECT 1"),
	} {
		if !errors.Is(err, proto.CodeTooManyParts) || !chnative.SafeToRetry(err) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
	e.holds("SELECT count() FROM "+table, "1")

	// The same code for rows of too many partitions never passes.
	table = e.tableWith("n UInt64", "MergeTree PARTITION BY n ORDER BY n")
	err := e.client.Exec(e.ctx, "INSERT INTO "+table+" SELECT number FROM numbers(200)")
	isUnknown(t, err, proto.CodeTooManyParts)
	equal(t, conn.Temporary(err), false)
}

func TestAStatementOnAClusterHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{Replicated: true})
	check(t, cluster.Nodes[3].Exec(t.Context(), "CREATE TABLE a (n UInt8) ENGINE = Memory"))
	e := onNodes(t, conn.InOrder, cluster.Nodes[0])
	for _, exec := range e.execAPIs() {
		isUnknown(t, exec("CREATE TABLE a ON CLUSTER main (n UInt8) ENGINE = Memory"), proto.CodeTableAlreadyExists)
		isRefusal(t, exec("CREATE TABLE a ON CLUSTER main ("), proto.CodeSyntaxError)
	}

	// A caller who wants only the first host's row still waits for the last host.
	var host string
	for table, first := range map[string]func(query string) error{
		"typed": func(query string) error { return errorOf(chnative.QueryOne[chnative.Row](e.ctx, e.client, query)) },
		"sql": func(query string) error {
			return e.db.QueryRowContext(e.ctx, query).Scan(&host, new(any), new(any), new(any), new(any), new(any))
		},
	} {
		cluster.Nodes[3].Pause()
		time.AfterFunc(time.Second, cluster.Nodes[3].Resume)
		check(t, first("CREATE TABLE "+table+" ON CLUSTER main (n UInt8) ENGINE = Memory"))
		check(t, cluster.Exec(t.Context(), "SELECT * FROM "+table))
	}
}

func TestAFailureOfTheLocalShardHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{})
	for _, node := range cluster.Nodes[:3] {
		check(t, node.Exec(t.Context(), "CREATE TABLE part (n UInt64) ENGINE = Memory"))
	}
	e := onNodes(t, conn.InOrder, cluster.Nodes[3])
	e.http("CREATE TABLE whole (n UInt64) ENGINE = Distributed(weighted, default, part, n)")
	isUnknown(t, e.client.Exec(e.ctx, "INSERT INTO whole VALUES (0), (7)"), proto.CodeUnknownTable)
	eventually(t, "another shard has its row", func() bool {
		return e.http("SELECT count() FROM remote('%s', default.part)", cluster.Nodes[0].Address) == "1"
	})

	e.http("CREATE TABLE part (n UInt64) ENGINE = MergeTree ORDER BY n SETTINGS parts_to_throw_insert = 1")
	e.http("INSERT INTO part VALUES (1)")
	isUnknown(t, e.client.Exec(e.ctx, "INSERT INTO whole VALUES (0), (7)"), proto.CodeTooManyParts)
	isUnknown(t, chnative.Insert(e.ctx, e.client, "whole", []int{0, 7}), proto.CodeTooManyParts)
}

func TestATokenLosesNoRowsInADistributedTable(t *testing.T) {
	t.Parallel()
	cluster := chtest.NewCluster(t, chtest.ClusterConfig{})
	check(t, cluster.Exec(t.Context(),
		"CREATE TABLE part (n UInt32) ENGINE = MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 100",
		"CREATE TABLE whole (n UInt32) ENGINE = Distributed(weighted, default, part, n)"))
	e := onNodes(t, conn.InOrder, cluster.Nodes[0])
	rows := make([]uint32, 2_500_000)
	for i := range rows {
		rows[i] = uint32(i)
	}
	for range 2 {
		check(t, chnative.Insert(e.ctx, e.client, "whole", rows, chnative.Settings{"insert_deduplication_token": "blocks"}))
		e.http("SYSTEM FLUSH DISTRIBUTED whole")
		e.holds("SELECT count() FROM whole", "2500000")
	}
	e.exec("INSERT INTO whole SETTINGS insert_deduplication_token = 'text' SELECT number FROM numbers(2500000)")
	e.http("SYSTEM FLUSH DISTRIBUTED whole")
	e.holds("SELECT count() FROM whole", "5000000")
}

// A brokenWriter fails each write, once it is told to, with nothing written.
type brokenWriter struct {
	*net.TCPConn
	broken *atomic.Bool
}

func (w brokenWriter) Write(p []byte) (int, error) {
	if w.broken.CompareAndSwap(true, false) {
		return 0, &net.OpError{Op: "write", Err: syscall.EPIPE}
	}
	return w.TCPConn.Write(p)
}

// breakableEnv returns an env whose next write fails once the flag is set.
func breakableEnv(t *testing.T) (*env, *atomic.Bool) {
	broken := new(atomic.Bool)
	return newEnv(t).with(t, func(c *chnative.Config) {
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return brokenWriter{socket.(*net.TCPConn), broken}, nil
		}
	}), broken
}

func TestAWriteThatFailsBeforeItsFirstByte(t *testing.T) {
	e, broken := breakableEnv(t)
	table := e.table("n UInt8")
	for _, write := range []func() error{
		func() error { return e.client.Exec(e.ctx, "INSERT INTO "+table+" VALUES (1)") },
		func() error { return chnative.Insert(e.ctx, e.client, table, []int{1}) },
	} {
		check(t, write())
		broken.Store(true)
		err := write()
		if !chnative.SafeToRetry(err) || !transport.NotSent(err) || chnative.QueryID(err) != "" {
			t.Errorf("the error is %v", err)
		}
	}
	e.holds("SELECT count() FROM "+table, "2")

	// database/sql runs it again by itself.
	check(t, e.db.Ping())
	for values, args := range map[string][]any{"(1)": nil, "(?)": {1}} {
		broken.Store(true)
		check(t, errorOf(e.db.Exec("INSERT INTO "+table+" VALUES "+values, args...)))
		equal(t, broken.Load(), false)
	}
	e.holds("SELECT count() FROM "+table, "4")
}

func TestNoServerSettingIsTakenForAKeyOfTheDSN(t *testing.T) {
	e := newEnv(t)
	for name := range strings.FieldsSeq(e.http("SELECT name FROM system.settings WHERE name != 'insert_deduplication_token'")) {
		if config, err := chnative.ParseDSN("clickhouse://h?" + name + "=1"); err != nil || config.Settings[name] != "1" {
			t.Errorf("the setting %s gives %v (%v)", name, config, err)
		}
	}
}
