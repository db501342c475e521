package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/sqldriver"
)

// A cell is the row of a table with the columns id and v.
type cell[T any] struct {
	ID int
	V  T
}

type cellColumns[T any] struct {
	ID []int
	V  []T
}

// insertPaths returns every way to store value in such a table, whose v has type typ.
func insertPaths[T any](e *env, table, typ string, value T) map[string]func(id int) error {
	insert := "INSERT INTO " + table + " (id, v) VALUES "
	return map[string]func(int) error{
		"struct": func(id int) error { return chnative.Insert(e.ctx, e.client, table, []cell[T]{{id, value}}) },
		"stream": func(id int) error { return chnative.InsertSeq(e.ctx, e.client, table, seqOf(&cell[T]{id, value})) },
		"batch": func(id int) error {
			batch, err := chnative.NewBatch[cell[T]](e.ctx, e.client, table)
			if err != nil {
				return err
			}
			return errors.Join(batch.Append(cell[T]{id, value}), batch.Send(e.ctx))
		},
		"row": func(id int) error {
			return chnative.Insert(e.ctx, e.client, table, []chnative.Row{{Columns: []string{"v", "id"}, Values: []any{value, id}}})
		},
		"columns": func(id int) error {
			return chnative.InsertColumns(e.ctx, e.client, table, cellColumns[T]{[]int{id}, []T{value}})
		},
		"exec":       func(id int) error { return e.client.Exec(e.ctx, insert+"($1, $2)", id, value) },
		"expression": func(id int) error { return e.client.Exec(e.ctx, insert+"(0 + ?, ?)", id, value) },
		"parameter": func(id int) error {
			return e.client.Exec(e.ctx, fmt.Sprintf("INSERT INTO %s (id, v) SELECT %d, {v:%s}", table, id, typ), sql.Named("v", value))
		},
		"sql unprepared": func(id int) error { return errorOf(e.db.Exec(insert+"(?, ?)", id, value)) },
		"sql rows": func(id int) error {
			return errorOf(e.db.Exec("INSERT INTO "+table, sqldriver.Rows([]cell[T]{{id, value}})))
		},
		"sql prepared": func(id int) error {
			tx := must(e.db.Begin())
			return errors.Join(errorOf(must(tx.Prepare(insert+"(@id, @v)")).Exec(sql.Named("id", id), sql.Named("v", value))), tx.Commit())
		},
	}
}

// stores checks that on every path the server ends up with want, the text of expression.
func stores[T any](e *env, typ string, value T, expression, want string) {
	e.Helper()
	table := e.table("id UInt32, v " + typ)
	paths := insertPaths(e, table, typ, value)
	for id, name := range slices.Sorted(maps.Keys(paths)) {
		if err := paths[name](id); err != nil {
			e.Errorf("%T into %s by %s: %v", value, typ, name, err)
		} else if got := e.http("SELECT %s FROM %s WHERE id = %d FORMAT TSVRaw", expression, table, id); got != want {
			e.Errorf("%T into %s by %s: the server has %q, want %q", value, typ, name, got, want)
		}
	}
}

// refuses checks that every path fails with a ConversionError, and stores nothing.
func refuses[T any](e *env, typ string, value T, words ...string) {
	e.Helper()
	table := e.table("id UInt32, v " + typ)
	for name, path := range insertPaths(e, table, strings.Split(typ, " DEFAULT")[0], value) {
		err := path(0)
		if _, ok := errors.AsType[*chnative.ConversionError](err); !ok || errors.Is(err, chnative.ErrOutcomeUnknown) {
			e.Errorf("%#v into %s by %s: the error is %v", value, typ, name, err)
		} else {
			fails(e, err, append(words, `"v"`)...)
		}
	}
	e.holds("SELECT count() FROM "+table, "0")
}

// readPaths returns every way to get the one value of query as a T.
func readPaths[T any](e *env, expression string) map[string]func() (T, error) {
	query := "SELECT " + expression + " AS v"
	return map[string]func() (T, error){
		"value": func() (T, error) { return chnative.QueryOne[T](e.ctx, e.client, query) },
		"struct": func() (T, error) {
			row, err := chnative.QueryOne[cell[T]](e.ctx, e.client, query)
			return row.V, err
		},
		"sql": func() (v T, err error) {
			err = e.db.QueryRow(query).Scan(sqldriver.Scan(&v))
			return v, err
		},
		"columns": func() (v T, err error) {
			for columns, err := range chnative.QueryColumns[cellColumns[T]](e.ctx, e.client, query) {
				if err != nil {
					return v, err
				}
				v = columns.V[0]
			}
			return v, nil
		},
	}
}

func reads[T any](e *env, expression string, want T) {
	e.Helper()
	for name, path := range readPaths[T](e, expression) {
		if got, err := path(); err != nil {
			e.Errorf("%s by %s: %v", expression, name, err)
		} else {
			equal(e, got, want)
		}
	}
}

func cannotRead[T any](e *env, expression string, words ...string) {
	e.Helper()
	for _, path := range readPaths[T](e, expression) {
		fails(e, errorOf(path()), words...)
	}
}

// selects checks the row of a query with arguments, as text, through both APIs.
func selects(e *env, want []string, query string, args ...any) {
	e.Helper()
	var typed []string
	for _, value := range one[chnative.Row](e, query, args...).Values {
		typed = append(typed, fmt.Sprint(value))
	}
	equal(e, typed, want)
	for _, row := range []*sql.Row{e.db.QueryRow(query, args...), must(e.db.Prepare(query)).QueryRow(args...)} {
		values, dests := make([]any, len(want)), make([]any, len(want))
		for i := range dests {
			dests[i] = sqldriver.Scan(&values[i])
		}
		check(e, row.Scan(dests...))
		equal(e, fmt.Sprint(values), fmt.Sprint(want))
	}
}

func rejects(e *env, word, query string, args ...any) {
	e.Helper()
	fails(e, e.client.Exec(e.ctx, query, args...), word)
	fails(e, errorOf(e.db.Exec(query, args...)), word)
}
