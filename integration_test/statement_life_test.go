package integration

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/proto"
	"github.com/chnative/chnative/sqldriver"
)

func TestRoundTripsOfQueries(t *testing.T) {
	e, trips := newEnv(t).counted(func(*chnative.Config) {})
	for name, run := range e.apis() {
		trips.takes(t, 1, name+": a query", func() { must(run.all(e.ctx, "SELECT ?", 1)) })
		trips.takes(t, 2, name+": an error and the next query", func() {
			is(t, errorOf(run.all(e.ctx, "SELECT * FROM missing")), proto.CodeUnknownTable)
			must(run.all(e.ctx, "SELECT ?", 1))
		})
	}
	table := e.table("n UInt8")
	for name, exec := range e.execAPIs() {
		trips.takes(t, 3, name+": an error and a write at once", func() {
			is(t, exec("DROP TABLE missing"), proto.CodeUnknownTable)
			check(t, exec("TRUNCATE TABLE "+table))
		})
	}
	const connectLoginAndQuery = 3
	trips.takes(t, connectLoginAndQuery, "a new client's first query", func() {
		client := must(chnative.OpenConfig(e.ctx, &e.config))
		defer client.Close()
		check(t, client.Exec(e.ctx, "SELECT 1"))
	})
	trips.takes(t, connectLoginAndQuery, "a new database's first query", func() {
		db := sql.OpenDB(must(sqldriver.NewConnector(&e.config)))
		must(db.Exec("SELECT 1"))
		check(t, db.Close())
	})
	trips.takes(t, 0, "the server's version", func() {
		version := must(e.client.ServerVersion(e.ctx))
		equal(t, strings.HasPrefix(e.http("SELECT version()"), version.String()+"."), true)
		equal(t, []bool{version.AtLeast(25, 12), version.AtLeast(version.Major, version.Minor+1)}, []bool{true, false})
	})
}

func TestAProfileThatTheServerDoesNotAnnounce(t *testing.T) {
	const tokyo = "<session_timezone>Asia/Tokyo</session_timezone><json_type_escape_dots_in_keys>1</json_type_escape_dots_in_keys>"
	base := envOn(t, privateServer(t, chtest.Config{TimeZone: "Asia/Kolkata", Users: []chtest.User{
		{Name: "open", Password: "x", Grants: []string{"GRANT INSERT, SELECT ON *.*"}, Profile: tokyo},
		{Name: "hidden", Password: "x", Grants: []string{"GRANT INSERT ON *.*"}, Profile: tokyo + "<apply_settings_from_server>0</apply_settings_from_server>"},
	}}))
	for user, revisions := range map[string][]int{"open": {0, 54473, 54420}, "hidden": {0}} {
		for _, revision := range revisions {
			e := base.with(t, func(c *chnative.Config) {
				c.User = user
				c.Password = "x"
				c.Revision = revision
			})
			table := e.table("at DateTime")
			check(t, chnative.Insert(e.ctx, e.client, table, []string{"1970-01-01 09:00:01"}))
			must(e.db.Exec("INSERT INTO "+table+" VALUES (?)", "1970-01-01 09:00:02"))
			e.holds("SELECT toUInt32(at) FROM "+table+" ORDER BY at", "1\n2")
			for block, err := range e.client.Blocks(e.ctx, "SELECT 1") {
				check(t, err)
				equal(t, fmt.Sprint(block.TimeZone, " ", block.EscapedDots), "Asia/Tokyo true")
			}
		}
	}
}

func TestAnUnannouncedProfileCostsOneTripForAllConnections(t *testing.T) {
	e, trips := newEnv(t).counted(func(c *chnative.Config) { c.Revision = 54473 })
	const connectLoginAndQuery = 3
	trips.takes(t, 2*connectLoginAndQuery+1, "two first queries", func() {
		db := sql.OpenDB(must(sqldriver.NewConnector(&e.config)))
		db.SetMaxIdleConns(0)
		must(db.Exec("SELECT 1"))
		must(db.Exec("SELECT 1"))
		check(t, db.Close())
	})
}

func TestAZoneThatAStatementDoesNotName(t *testing.T) {
	e := envOn(t, privateServer(t, chtest.Config{Users: []chtest.User{
		{Name: "tokyo", Password: "x", Profile: "<session_timezone>Asia/Tokyo</session_timezone>"},
	}}))
	agrees := func(q chnative.Querier, clause, want string) {
		t.Helper()
		for block, err := range q.Blocks(e.ctx, "SELECT 1"+clause) {
			check(t, err)
			equal(t, block.TimeZone, want)
		}
		equal(t, must(chnative.QueryOne[string](e.ctx, q, "SELECT timezone()"+clause)), want)
	}
	agrees(e.client, " SETTINGS profile = 'tokyo'", "Asia/Tokyo")
	agrees(e.client, "", "UTC")
	fails(t, e.client.Exec(e.ctx, "SELECT 1 SETTINGS profile = 'missing'"), "missing")

	session := must(e.client.Acquire(e.ctx))
	defer session.Release()
	for _, step := range [][2]string{
		{"SET session_timezone = 'Asia/Dubai'", "Asia/Dubai"},
		{"SET profile = 'tokyo'", "Asia/Tokyo"},
		{"set time zone 'Europe/Paris'", "Europe/Paris"},
		{"SET session_timezone = DEFAULT", "UTC"},
	} {
		check(t, session.Exec(e.ctx, step[0]))
		agrees(session, "", step[1])
	}
	agrees(session, " SETTINGS session_timezone = 'Asia/Baku'", "Asia/Baku")
}

func TestASocketThatDiesAfterAnExceptionCostsNoError(t *testing.T) {
	e, r := newEnv(t).relayed(func(*chnative.Config) {})
	for _, run := range e.apis() {
		is(t, errorOf(run.all(e.ctx, "SELECT * FROM missing")), proto.CodeUnknownTable)
		time.Sleep(20 * time.Millisecond) // the server usually confirms by then that it is idle
		r.cutAll()
		eventually(t, "the sockets are gone", func() bool { return r.open.Load() == 0 })
		e.works()
	}
}

func TestEveryStatementHasAnID(t *testing.T) {
	var log bytes.Buffer
	e, r := newEnv(t).relayed(func(c *chnative.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	var id string
	ctx := chnative.Context(e.ctx, chnative.WithQueryIDFunc(func(given string) { id = given }))
	first := must(chnative.QueryOne[string](ctx, e.client, "SELECT queryID()"))
	equal(t, first, id)
	for _, fail := range []func() error{
		func() error { return e.client.Exec(ctx, "SELECT * FROM missing") },
		func() error { return chnative.Insert(ctx, e.client, "missing", []int{1}) },
		func() error { return e.db.QueryRowContext(ctx, "SELECT * FROM missing").Scan() },
		func() error { return errorOf(e.db.ExecContext(ctx, "INSERT INTO missing VALUES (?)", 1)) },
		func() error {
			late, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
			defer cancel()
			return errorOf(e.db.ExecContext(late, slowQuery))
		},
		func() error {
			check(t, e.client.Ping(ctx))
			r.set(&fault{direction: toClient, offset: 5, action: cut})
			return e.client.Exec(ctx, "SELECT 1")
		},
	} {
		err := fail()
		fails(t, err, id)
		if id == first || chnative.QueryID(err) != id || !strings.Contains(log.String(), "query_id="+id) {
			t.Errorf("the id is %s, the error %v, and the log\n%s", id, err, &log)
		}
	}

	// Code that passes on only its context, as an ORM does, can have its query killed.
	ids := make(chan string, 1)
	done := make(chan error, 1)
	go func() {
		done <- errorOf(e.db.ExecContext(chnative.Context(e.ctx, chnative.WithQueryIDFunc(func(id string) { ids <- id })), slowQuery))
	}()
	running := <-ids
	eventually(t, "the query is killed", func() bool { return e.http("KILL QUERY WHERE query_id = '%s'", running) != "" })
	is(t, <-done, proto.CodeQueryWasCancelled)
}

func TestASilentMutationOutlastsReadTimeout(t *testing.T) {
	t.Parallel()
	e, r := newEnv(t).relayed(func(c *chnative.Config) { c.ReadTimeout = 700 * time.Millisecond })
	table := e.tableWith("n UInt8, v UInt8", "MergeTree ORDER BY n")
	e.http("INSERT INTO " + table + " VALUES (1, 1)")
	e.exec("ALTER TABLE " + table + " UPDATE v = 2 + sleepEachRow(2) WHERE 1 SETTINGS mutations_sync = 1")
	e.holds("SELECT v FROM "+table, "2")
	must(e.db.Exec("DELETE FROM " + table + " WHERE v + sleepEachRow(1.5) = 2"))
	e.holds("SELECT count() FROM "+table, "0")

	// An answer that was lost is still a timeout.
	r.set(&fault{direction: toClient, action: stall})
	is(t, e.client.Exec(e.ctx, "TRUNCATE TABLE "+table), os.ErrDeadlineExceeded, chnative.ErrOutcomeUnknown)
}

func TestShutdownHasADeadline(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.MaxOpenConns = 3 })
	table := e.table("n UInt8")
	held := must(e.client.Acquire(e.ctx))
	defer held.Release()
	read := make(chan error, 1)
	write := make(chan error, 1)
	waiter := make(chan error, 1)
	go func() { read <- e.client.Exec(e.ctx, slowQuery) }()
	go func() { write <- e.client.Exec(e.ctx, "INSERT INTO "+table+" "+slowQuery) }()
	eventually(t, "both run", func() bool {
		return e.http("SELECT count() FROM system.processes WHERE current_database = currentDatabase()") == "3"
	})
	go func() { waiter <- e.client.Ping(e.ctx) }()
	eventually(t, "a call waits", func() bool { return e.client.Stats().Waiting == 1 })

	ctx, cancel := context.WithTimeout(e.ctx, 20*time.Millisecond)
	defer cancel()
	is(t, e.client.Shutdown(ctx), context.DeadlineExceeded)
	is(t, <-waiter, chnative.ErrClosed)
	is(t, <-write, chnative.ErrClosed, chnative.ErrOutcomeUnknown)
	err := <-read
	is(t, err, chnative.ErrClosed)
	equal(t, chnative.SafeToRetry(err) || errors.Is(err, chnative.ErrOutcomeUnknown), false)
	is(t, held.Ping(e.ctx), chnative.ErrClosed)
}
