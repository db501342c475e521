package sqldriver

import (
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/chnative/chnative/internal/convert"
)

// Scan wraps a pointer for [sql.Rows.Scan], which then fills it by the rules of
// package chnative: arrays into slices of any fitting type, tuples and JSON into
// structs, enums into numbers.
func Scan(dest any) sql.Scanner { return scanner{dest} }

type scanner struct{ dest any }

// Through Next, a Scanner is handed a bare value, which has lost its column's
// type. But each value is a box of its own, so it can be traced back among the
// open results, and converted from the column itself.
var (
	open     sync.Map // of *rows
	lastUsed atomic.Pointer[rows]
)

func (r *rows) list() {
	r.values.listed = true
	open.Store(r, nil)
}

func (r *rows) unlist() {
	if r.values.listed {
		open.Delete(r)
		lastUsed.CompareAndSwap(r, nil)
	}
}

func (s scanner) Scan(src any) error {
	if src == nil {
		return convert.StoreNull(s.dest)
	}
	r := lastUsed.Load()
	column := r.columnOf(src)
	if column < 0 {
		for candidate := range open.Range {
			r = candidate.(*rows)
			if column = r.columnOf(src); column >= 0 {
				lastUsed.Store(r)
				break
			}
		}
	}
	if column < 0 {
		return errors.New("sqldriver.Scan works only on the rows of the clickhouse-native driver")
	}
	return r.cells.Convert(column, r.row, s.dest)
}

// columnOf returns the column of the current row that value came from, or -1.
func (r *rows) columnOf(value any) int {
	if r == nil {
		return -1
	}
	v := &r.values
	v.mu.Lock()
	defer v.mu.Unlock()
	row := int(v.current.Load())
	for i, c := range v.columns {
		if row >= c.first && row-c.first < len(c.values) && convert.SameBox(c.values[row-c.first], value) {
			return i
		}
	}
	return -1
}
