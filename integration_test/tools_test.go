package integration

import (
	"database/sql/driver"
	"errors"
	"testing"
	"testing/fstest"
	"time"

	"github.com/XSAM/otelsql"
	"github.com/golang-migrate/migrate/v4"
	migrateclickhouse "github.com/golang-migrate/migrate/v4/database/clickhouse"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/sqldriver"
)

func TestSQLX(t *testing.T) {
	e := newEnv(t)
	type person struct {
		ID   int       `db:"id"`
		Name *string   `db:"name"`
		Born time.Time `db:"born"`
		Tags []string  `db:"tags"`
	}
	people := []person{{1, new("Ada"), utc("1915-12-10T00:00:00Z"), []string{"a"}}, {2, nil, time.Unix(0, 0), []string{}}, {3, new(""), time.Unix(86400, 0), []string{"'"}}}
	db := sqlx.NewDb(e.db, "clickhouse-native")
	db.MustExec("CREATE TABLE people (id UInt32, name Nullable(String), born Date32, tags Array(String)) ENGINE = MergeTree ORDER BY id")
	const insert = "INSERT INTO people (id, name, born, tags) VALUES (:id, :name, :born, :tags)"
	equal(t, must(must(db.NamedExec(insert, people[0])).RowsAffected()), 1)
	equal(t, must(must(db.NamedExec(insert, people[1:])).RowsAffected()), 2)
	e.holds("SELECT * FROM people ORDER BY id", "1\tAda\t1915-12-10\t['a']\n2\t\\N\t1970-01-01\t[]\n3\t\t1970-01-02\t['\\'']")

	var got []person
	query, args, err := sqlx.In("SELECT * FROM people WHERE id IN (?) ORDER BY id", []int{2, 3})
	check(t, errors.Join(err, db.Select(&got, db.Rebind(query), args...)))
	equal(t, got, people[1:])
	var first person
	check(t, db.Get(&first, "SELECT * FROM people WHERE name = ?", "Ada"))
	equal(t, first, people[0])
	check(t, must(db.Preparex("SELECT * FROM people WHERE id = ?")).Get(&first, 3))
	equal(t, first, people[2])
}

func files(contents map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range contents {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

func TestGoose(t *testing.T) {
	e := newEnv(t)
	provider := must(goose.NewProvider(goose.DialectClickHouse, e.db, files(map[string]string{
		"1_create.sql": "-- +goose Up\nCREATE TABLE a (n UInt8) ENGINE = Memory;\n-- +goose Down\nDROP TABLE a;\n",
		"2_fill.sql":   "-- +goose Up\nINSERT INTO a VALUES (1), (2);\n-- +goose Down\nTRUNCATE a;\n",
	})))
	states := func() (states []goose.State) {
		for _, status := range must(provider.Status(e.ctx)) {
			states = append(states, status.State)
		}
		return states
	}
	equal(t, len(must(provider.Up(e.ctx))), 2)
	e.holds("SELECT sum(n) FROM a", "3")
	equal(t, states(), []goose.State{goose.StateApplied, goose.StateApplied})
	must(provider.Down(e.ctx))
	e.holds("SELECT count() FROM a", "0")
	equal(t, states(), []goose.State{goose.StateApplied, goose.StatePending})
}

func TestGolangMigrate(t *testing.T) {
	e := newEnv(t)
	source := must(iofs.New(files(map[string]string{
		"1_a.up.sql": "CREATE TABLE a (n UInt8) ENGINE = Memory;\nINSERT INTO a VALUES (1);\n", "1_a.down.sql": "DROP TABLE a;",
		"2_b.up.sql": "CREATE TABLE b (n UInt8) ENGINE = Memory", "2_b.down.sql": "DROP TABLE b",
	}), "."))
	m := must(migrate.NewWithInstance("iofs", source, "clickhouse", must(migrateclickhouse.WithInstance(e.db, &migrateclickhouse.Config{MultiStatementEnabled: true}))))
	check(t, m.Up())
	e.holds("SHOW TABLES", "a\nb\nschema_migrations")
	e.holds("SELECT n FROM a", "1")
	version, dirty, err := m.Version()
	equal(t, []any{version, dirty, err}, []any{uint(2), false, nil})
	check(t, m.Down())
	e.holds("SHOW TABLES", "schema_migrations")
	check(t, errors.Join(m.Up(), m.Drop()))
	e.holds("SHOW TABLES", "")
}

func TestOtelSQL(t *testing.T) {
	e := newEnv(t)
	table := e.table("n UInt8, tags Array(String)")
	type row struct {
		N    int
		Tags []string
	}
	db := otelsql.OpenDB(must(sqldriver.NewConnector(&e.config)))
	defer db.Close()
	conn := must(db.Conn(e.ctx))
	defer conn.Close()
	must(conn.ExecContext(e.ctx, "INSERT INTO "+table+" VALUES (?, ?)", 1, []string{"a"}, chnative.Settings{"max_threads": 1}))
	must(conn.ExecContext(e.ctx, "INSERT INTO "+table, sqldriver.Rows([]row{{2, nil}})))
	check(t, conn.Raw(func(raw any) error {
		// Some wrappers have no way to unwrap them.
		sealed := struct{ driver.NamedValueChecker }{raw.(driver.NamedValueChecker)}
		return errors.Join(
			chnative.Insert(e.ctx, must(sqldriver.Conn(raw)), table, []row{{3, []string{"b"}}}),
			chnative.Insert(e.ctx, must(sqldriver.Conn(sealed)), table, []row{{4, nil}}))
	}))
	e.holds("SELECT * FROM "+table+" ORDER BY n", "1\t['a']\n2\t[]\n3\t['b']\n4\t[]")
	var number int
	check(t, conn.QueryRowContext(e.ctx, "SELECT 'a'::Enum8('a' = 5)").Scan(sqldriver.Scan(&number)))
	equal(t, number, 5)
	fails(t, errorOf(sqldriver.Conn(struct{}{})), "not a connection")
}
