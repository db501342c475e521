//go:build unix

package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"

	"github.com/chnative/chnative"
)

// withSQLAndFloor adds a side that shows what database/sql costs by itself: its
// driver drops every argument, and answers with one row, boxed already, again and again.
func withSQLAndFloor(row []driver.Value, rows int, work func(*sql.DB) uint64) map[string]side {
	sides := withSQL(work)
	sides[floor] = func(chnative.Config) (func() uint64, func()) {
		db := sql.OpenDB(&idle{row: row, rows: rows})
		return func() uint64 { return work(db) }, func() { check(db.Close()) }
	}
	return sides
}

// idle is every part of a driver at once.
type idle struct {
	row        []driver.Value
	rows, left int
}

func (d *idle) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d *idle) Driver() driver.Driver                        { return nil }
func (d *idle) Prepare(string) (driver.Stmt, error)          { return d, nil }
func (d *idle) Begin() (driver.Tx, error)                    { return d, nil }
func (d *idle) Commit() error                                { return nil }
func (d *idle) Rollback() error                              { return nil }
func (d *idle) Close() error                                 { return nil }
func (d *idle) NumInput() int                                { return -1 }
func (d *idle) CheckNamedValue(*driver.NamedValue) error     { return nil }
func (d *idle) Columns() []string                            { return make([]string, len(d.row)) }
func (d *idle) Exec([]driver.Value) (driver.Result, error)   { return driver.ResultNoRows, nil }

func (d *idle) ExecContext(context.Context, []driver.NamedValue) (driver.Result, error) {
	return driver.ResultNoRows, nil
}

func (d *idle) Query([]driver.Value) (driver.Rows, error) {
	d.left = d.rows
	return d, nil
}

func (d *idle) Next(dest []driver.Value) error {
	if d.left--; d.left < 0 {
		return io.EOF
	}
	copy(dest, d.row)
	return nil
}
