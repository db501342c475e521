package transport

import (
	"testing"

	"github.com/chnative/chnative/proto"
)

func TestProvesRefusal(t *testing.T) {
	const full = "Too many parts (9 with average size of 1 B) in table 'db.t (d925233c)'. Merges are slow"
	for _, c := range []struct {
		sql     string
		code    proto.Code
		message string
		want    bool
	}{
		{"DROP TABLE a", 60, "Table db.a does not exist", true},
		{"DROP TABLE a SETTINGS x = 1, y = 2", 60, "", true},
		{"DROP TABLE a, b", 60, "", false},
		{"DROP TABLE a, b", 62, "Syntax error: failed at position 9", true},
		{"DROP TABLE a, b", 164, "", true},
		{"DORP TABLE a", 62, "Syntax error: failed at position 1", true},
		{"DROP TABLE a PARALLEL WITH CREATE TABLE b (n Array())", 62, "Syntax error (data type): failed at position 6", false},
		{"DROP TABLE a PARALLEL WITH INSERT INTO b SELECT 1 SETTINGS readonly = 1", 164, "", false},
		{"DROP DATABASE d", 81, "", true},
		{"TRUNCATE ALL TABLES FROM d", 497, "", false},
		{"RESTORE DATABASE d FROM File('b')", 57, "", false},
		{"SYSTEM RELOAD DICTIONARIES", 60, "", false},
		{"CREATE TABLE a ENGINE = Log AS SELECT 1", 202, "Too many simultaneous queries. Maximum: 1", true},
		{"CREATE TABLE a ENGINE = Log AS SELECT 1", 202, "Too many simultaneous queries for table db.t. Maximum is: 1", false},
		{"drop table a on /* c */ cluster c", 60, "", false},
		{"DROP TABLE a ON CLUSTER c", 749, "", true},
		{"DROP TABLE a", 60, "There was an error on [h:9000]: Code: 60", false},
		{"DROP TABLE a PARALLEL WITH DROP TABLE b", 497, "", false},
		{"ALTER TABLE a DROP PARTITION (1, 2)", 497, "", true},
		{"ALTER TABLE a DROP PARTITION 1, DROP COLUMN c", 10, "", false},
		{"ALTER TABLE a DELETE WHERE 1", 341, "", false},
		{"OPTIMIZE TABLE a", 241, "", false},
		{"CREATE TABLE a (x UInt8, y UInt8) ENGINE = Nope", 56, "", true},
		{"CREATE TABLE a ENGINE = Log AS (SELECT 1)", 497, "", false},
		{"CREATE TABLE a ENGINE = Log AS SELECT 1", 57, "", true},
		{"CREATE OR REPLACE VIEW v AS SELECT a, b FROM t", 60, "", true},
		{"CREATE MATERIALIZED VIEW v ENGINE = Log POPULATE AS SELECT a FROM t", 60, "", false},

		{"INSERT INTO t VALUES (1), (2)", 60, "Table db.t does not exist. Maybe you meant db.u?", true},
		{"INSERT INTO `o db`.t FORMAT CSV a,b", 60, "Table `o db`.t doesn't exist.", true},
		{"INSERT INTO t FORMAT CSV local", 60, "Table db.local does not exist. Maybe you meant db.t?", false},
		{"INSERT INTO t VALUES (1)", 60, "Table other.t does not exist", false},
		{"INSERT INTO t VALUES (1)", 60, "Table db.t does not exist: while pushing to view db.v", false},
		{"INSERT INTO t VALUES (1)", 497, "u: Not enough privileges. It's necessary to have the grant INSERT(n) ON db.t", true},
		{"INSERT INTO t VALUES (1)", 497, "u: Not enough privileges. It's necessary to have the grant INSERT(n) ON db.local", false},
		{"INSERT INTO t VALUES (1), (", 62, "Cannot parse expression: While executing ValuesBlockInputFormat", false},
		{"INSERT INTO t SELECT * FROM s", 202, "Received from h:9000. Too many simultaneous queries", false},
		{"INSERT INTO t VALUES (1)", 252, full, true},
		{"INSERT INTO other.t VALUES (1)", 252, full, false},
		{"INSERT INTO u SELECT * FROM t", 252, full, false},
		{"INSERT INTO t VALUES (1)", 242, "Table is in readonly mode", false},
	} {
		if got := provesRefusal(&proto.ServerError{Code: c.code, Message: c.message}, c.sql, "db"); got != c.want {
			t.Errorf("%s with %d %q: got %t", c.sql, c.code, c.message, got)
		}
	}
}

func TestHealthAfter(t *testing.T) {
	for e, want := range map[*proto.ServerError]health{
		{Code: 242, Message: "Table is in readonly mode"}:                       readOnly,
		{Code: 999, Message: "Session expired"}:                                 readOnly,
		{Code: 242, Message: "Received from h:9000. Table is in readonly mode"}: healthy,
		{Code: 236, Message: "Server shutdown is called"}:                       unreachable,
		{Code: 236, Message: "Cancelled merging parts"}:                         healthy,
		{Code: 164, Message: "Cannot execute query in readonly mode"}:           healthy,
	} {
		if got := healthAfter(e); got != want {
			t.Errorf("%v: got %d, want %d", e, got, want)
		}
	}
}

func FuzzProvesRefusal(f *testing.F) {
	f.Add("INSERT INTO t FORMAT CSV a", "Table db.t does not exist")
	f.Add("CREATE VIEW v ON CLUSTER c AS SELECT 1 SETTINGS a = 1", "in table 'db.t (x)'")
	f.Fuzz(func(t *testing.T, sql, message string) {
		provesRefusal(&proto.ServerError{Code: proto.CodeUnknownTable, Message: message}, sql, "db")
		if provesRefusal(&proto.ServerError{Code: proto.CodeTooManyParts, Message: message + fromView}, sql, "db") {
			t.Errorf("a view's error proves that %q did nothing", sql)
		}
	})
}
