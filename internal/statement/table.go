package statement

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Table is an INSERT statement, up to where its rows would start.
type Table struct {
	name    string // from INSERT through the table's name
	clauses string
	listed  bool // the clauses settle the columns
	input   bool // the rows go to the input() function
}

// ParseTable takes exactly [database.]table.
func ParseTable(name string) (Table, error) {
	table, err := sqltext.ParseTable(name)
	return Table{name: "INSERT INTO " + table.String()}, err
}

// Name returns the table as the statement spells it.
func (t Table) Name() string {
	l := sqltext.NewLexer(t.name)
	for token := l.Next(); token.Kind != sqltext.End && !token.Is("INTO"); token = l.Next() {
	}
	return t.name[l.Peek().Pos:]
}

// sql returns the statement that asks for blocks of these columns, or of all.
func (t Table) sql(columns []string) string {
	if t.input {
		return t.name + t.clauses + " FORMAT Native"
	}
	if t.listed || columns == nil {
		return t.name + t.clauses + " VALUES"
	}
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = sqltext.QuoteName(column)
	}
	return t.name + " (" + strings.Join(quoted, ", ") + ")" + t.clauses + " VALUES"
}

func targetOf(in *conn.Insert) convert.Target {
	return convert.Target{Header: in.Header(), HasDefault: in.Defaults()}
}

// describe learns an INSERT's columns by running it without rows, which needs
// no other privilege.
func describe(ctx context.Context, c *conn.Conn, sql string, options conn.Options) (convert.Target, error) {
	in, err := c.Insert(ctx, sql, quiet(options))
	if err != nil {
		return convert.Target{}, err
	}
	return targetOf(in), in.Commit()
}

// quiet returns the options that a statement on the side may share.
func quiet(options conn.Options) conn.Options {
	return conn.Options{Settings: options.Settings, Parameters: options.Parameters, QuotaKey: options.QuotaKey}
}

type statementKey struct {
	host, database string
	table          Table
	goType         reflect.Type
}

// statements holds the INSERT for a Go type and a table. Only the names of the
// columns are remembered; their types come from the server each time.
var statements bounded.Cache[statementKey, string]

// begin starts an insert of the columns that rows like first set. first may be nil.
func begin[T any](ctx context.Context, c *conn.Conn, table Table, first *T, options conn.Options) (in *conn.Insert, sql string, err error) {
	key := statementKey{table: table, goType: reflect.TypeFor[T]()}
	key.database, key.host = c.Database()
	if row, ok := any(first).(*native.Row); ok && row != nil {
		sql = table.sql(row.Columns)
	} else if cached, ok := statements.Get(key); ok {
		in, err = c.Insert(ctx, cached, options)
		// On an old server a missing column has another code.
		if !errors.Is(err, proto.CodeNoSuchColumn) && !errors.Is(err, proto.CodeUnknownIdentifier) {
			return in, cached, err
		}
	}
	if sql == "" {
		columns := convert.TaggedColumns(key.goType)
		if columns == nil && convert.IsRecord(key.goType) && !table.listed {
			all, err := describe(ctx, c, table.sql(nil), options)
			if err != nil {
				return nil, "", err
			}
			if columns, err = convert.Columns(key.goType, all.Header); err != nil {
				return nil, "", err
			}
		}
		sql = table.sql(columns)
		statements.Put(key, sql)
	}
	in, err = c.Insert(ctx, sql, options)
	return in, sql, err
}
