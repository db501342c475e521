package sqldriver

import (
	"database/sql/driver"
	"sync"
	"sync/atomic"

	"github.com/chnative/chnative/internal/wire"
)

// valueWindow is how many rows of a column become driver values at once.
const valueWindow = 256

// values holds some rows of each column as driver values.
type values struct {
	// mu guards changes to columns, which Scan reads from any goroutine.
	mu      sync.Mutex
	columns []valueColumn
	// current is the row that Next returned last.
	current atomic.Int64
	listed  bool // in open
}

type valueColumn struct {
	first  int
	values []any
}

func (v *values) drop() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for i := range v.columns {
		v.columns[i].values = v.columns[i].values[:0]
	}
}

func (r *rows) Next(dest []driver.Value) (err error) {
	if err := r.advance(); err != nil {
		return err
	}
	if !r.values.listed {
		r.list()
	}
	r.values.current.Store(int64(r.row))
	for i := 0; i < len(dest) && err == nil; i++ {
		dest[i], err = r.value(i)
	}
	return err
}

func (r *rows) value(column int) (any, error) {
	if column < len(r.values.columns) {
		if c := &r.values.columns[column]; r.row-c.first < len(c.values) && r.row >= c.first {
			return c.values[r.row-c.first], nil
		}
	}
	return r.convertValues(column)
}

func (r *rows) convertValues(column int) (any, error) {
	v := &r.values
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.columns) < len(r.names) {
		v.columns = make([]valueColumn, len(r.names))
	}
	c := &v.columns[column]
	c.first, c.values = r.row, wire.Extend(c.values[:0], min(valueWindow, r.size-r.row))
	n, err := r.cells.Values(column, r.row, c.values)
	if c.values = c.values[:n]; n == 0 {
		return nil, err
	}
	return c.values[0], nil
}
