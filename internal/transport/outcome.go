package transport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// A write that has reached the server has an unknown outcome, unless its
// exception proves that nothing was done. This file has those proofs.

// mayHaveActed reports whether a statement that failed may have changed
// something. e is its exception, or nil if it failed in another way.
func (x *exchange) mayHaveActed(e *proto.ServerError) bool {
	switch {
	case x.actsAfter < 0 || x.link.sent.Load() == x.actsAfter:
		return false
	case e == nil:
		return true
	case x.op == conn.OpInsert:
		return !x.insertRefused(e)
	}
	return x.rows > 0 || x.summary.WrittenRows > 0 || !provesRefusal(e, x.sql, x.database())
}

// insertRefused reports whether e shows that none of an insert's blocks was stored.
func (x *exchange) insertRefused(e *proto.ServerError) bool {
	// The server reads no block before it has sent the header.
	if x.awaitsHeader() || x.firstBlockRefused(e) || targetIsFull(e, x.sql, x.database()) {
		return true
	}
	return x.options.StoredNothing != nil && x.options.StoredNothing(x.link.host.address, e)
}

// database returns the likely current database. A wrong guess only withholds a proof.
func (x *exchange) database() string { return cmp.Or(x.conn.dialer.config.Database, "default") }

// targetIsFull reports whether e says that an INSERT's own table has too many
// parts. The server counts them once, before the table or its views take a row.
func targetIsFull(e *proto.ServerError, sql, database string) bool {
	if e.Code != proto.CodeTooManyParts || !conn.Temporary(e) || raisedAtWork(e) {
		return false
	}
	target := insertTarget(sql)
	return slices.Equal(nameIn(e.Message), []string{cmp.Or(target.Database, database), target.Name})
}

// nameIn returns the parts of the table's or database's name that a message is about, or nil.
func nameIn(message string) (parts []string) {
	for _, marker := range []string{" in table ", "Table ", "Database ", " ON "} {
		_, rest, found := strings.Cut(message, marker)
		if !found {
			continue
		}
		l := sqltext.NewLexer(strings.TrimPrefix(rest, "'"))
		for more := true; more && len(parts) < 2 && l.Peek().IsName(); more = l.Accept(".") {
			parts = append(parts, l.Next().Value())
		}
		break
	}
	return parts
}

// isAboutStatement reports whether all that e names is in the statement. A
// Distributed table's local shard can fail just as the INSERT itself would, but
// after other shards have got their rows.
func isAboutStatement(e *proto.ServerError, sql, database string) bool {
	missing := nameIn(e.Message)
	if len(missing) == 2 && missing[0] == database {
		missing = missing[1:]
	}
	l := sqltext.NewLexer(sql)
	for t := l.Next(); t.Kind != sqltext.End && len(missing) > 0; t = l.Next() {
		if t.IsName() {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == t.Value() })
		}
	}
	return len(missing) == 0
}

// firstBlockRefused reports whether e is about a type in an insert's first block.
func (x *exchange) firstBlockRefused(e *proto.ServerError) bool {
	// The driver asks for strict types only if all blocks have the first one's.
	// Otherwise, of several, only the lack of an answer shows that it was the first.
	first := !x.acknowledged && (x.written == 1 || x.options.Defaults[StrictTypes] != nil || x.answersBlocks())
	return first && e.Code == proto.CodeTypeMismatch && strings.HasPrefix(e.Message, "Cannot convert: ") && !raisedAtWork(e)
}

// The server adds these to an exception that came up while rows were flowing, or on another host.
const (
	fromView        = "while pushing to view"
	fromShard       = "Received from "
	fromClusterHost = "There was an error on "
)

var workMarks = []string{fromView, fromShard, fromClusterHost, "While executing", "while executing"}

func raisedAtWork(e *proto.ServerError) bool {
	return slices.ContainsFunc(workMarks, func(mark string) bool { return strings.Contains(e.Message, mark) })
}

// neverBegan reports whether e comes before the server looks at what a text asks for.
func neverBegan(e *proto.ServerError) bool {
	if e.Code == proto.CodeSyntaxError {
		return slices.ContainsFunc(parserMarks, func(mark string) bool { return strings.Contains(e.Message, mark) })
	}
	return e.Code == proto.CodeQueryIDInUse || e.Code == proto.CodeConnectionLimit
}

// parserMarks tell a syntax error in the statement itself. One in a type's name can come much later.
var parserMarks = []string{"Syntax error: failed at", "Syntax error (Multi-statements", "Max query size exceeded"}

// notAdmitted reports whether e comes before any step of one statement runs.
func notAdmitted(e *proto.ServerError) bool {
	switch e.Code {
	case proto.CodeReadOnly, proto.CodeUnknownParameter, codeBadParameter, proto.CodeServerOverloaded:
		return true
	case proto.CodeTooManyQueries:
		return !strings.Contains(e.Message, " for table ") // a table's own limit is met on reading it
	}
	return false
}

// lookupCodes are raised before one step of a statement runs, when its names and privileges are checked.
var lookupCodes = []proto.Code{
	proto.CodeNoSuchColumn, proto.CodeUnknownFunction, proto.CodeUnknownIdentifier, proto.CodeUnknownTable,
	proto.CodeUnknownDatabase, proto.CodeUnknownSetting, proto.CodeAccessDenied,
	proto.CodeTableAlreadyExists, proto.CodeDatabaseAlreadyExists, proto.CodeSyntaxError,
	CodeNotFoundColumn, codeDuplicateColumn, codeColumnCount, codeArgumentCount, codeUnknownType, codeUnknownStorage,
}

// provesRefusal reports whether e shows that a statement without blocks did nothing.
func provesRefusal(e *proto.ServerError, sql, database string) bool {
	if raisedAtWork(e) {
		return false
	}
	if neverBegan(e) {
		return true
	}
	insert, inserts := sqltext.ParseInsert(sql)
	if inserts && insert.Source == sqltext.Inline {
		sql = sql[:insert.DataPos]
	}
	shape := shapeOf(sql)
	switch {
	case shape.parallel:
		return false
	case notAdmitted(e):
		return true
	case shape.multiStep:
		return false
	case shape.wholeDatabase:
		return e.Code == proto.CodeUnknownDatabase
	case shape.createsAndInserts:
		return e.Code == proto.CodeTableAlreadyExists
	case targetIsFull(e, sql, database):
		return true
	}
	return slices.Contains(lookupCodes, e.Code) && (!inserts || isAboutStatement(e, sql, database))
}

// A shape says in which ways a statement can be half done.
type shape struct {
	// parallel says that it is several statements, each of which is admitted in its turn.
	parallel bool
	// multiStep says that it may have several actions, or runs on several hosts.
	multiStep bool
	// wholeDatabase says that it acts on each table of a database.
	wholeDatabase bool
	// createsAndInserts says that it creates a table and then inserts into it.
	createsAndInserts bool
}

// singleActions are the first words of the statements that can be one action.
var singleActions = []string{
	"INSERT", "WITH", "CREATE", "REPLACE", "ATTACH", "ALTER", "UPDATE", "DELETE",
	"DROP", "DETACH", "TRUNCATE", "RENAME", "EXCHANGE", "OPTIMIZE", "CHECK", "GRANT", "REVOKE",
}

func shapeOf(sql string) shape {
	l := sqltext.NewLexer(sql)
	first := l.Next()
	s := shape{
		multiStep:     !first.IsAny(singleActions...),
		wholeDatabase: first.IsAny("DROP", "DETACH", "TRUNCATE") && l.Peek().IsAny("DATABASE", "ALL", "TABLES"),
	}
	creates := first.IsAny("CREATE", "REPLACE", "ATTACH")
	lists := !creates && !first.IsAny("INSERT", "WITH")
	view := createsView(l)
	depth := 0
	for t := l.Next(); t.Kind != sqltext.End; t = l.Next() {
		switch {
		case t.Is("(") || t.Is("["):
			depth++
		case t.Is(")") || t.Is("]"):
			depth--
		case creates && (t.Is("POPULATE") || t.Is("CLONE") || t.Is("SELECT") && !view):
			s.createsAndInserts = true
		case depth > 0:
		case t.Is("PARALLEL") && l.Peek().Is("WITH"):
			s.parallel = true
		case t.Is("ON") && l.Peek().Is("CLUSTER"), t.Is(",") && lists:
			s.multiStep = true
		case t.Is("SETTINGS") && l.Peek().IsName():
			ahead := l
			ahead.Next()
			lists = lists && !ahead.Peek().Is("=")
		}
	}
	return s
}

// createsView reports whether the words after CREATE make a view, whose SELECT does not run now.
func createsView(l sqltext.Lexer) bool {
	for l.Accept("OR") || l.Accept("REPLACE") || l.Accept("MATERIALIZED") {
	}
	return l.Accept("VIEW")
}
