//go:build go1.27

package sqldriver

import (
	"database/sql"
	"database/sql/driver"
)

var _ driver.RowsColumnScanner = (*rows)(nil)

func (r *rows) NextRow() error { return r.advance() }

// ScanColumn spares the common destinations a trip through an interface.
func (r *rows) ScanColumn(ctx driver.ScanContext, column int, dest any) error {
	if r.reader.Assign(column, dest) {
		return nil
	}
	if s, ok := dest.(scanner); ok {
		return r.reader.Scan(column, s.dest)
	}
	r.startServing()
	var value [1]driver.Value
	if err := r.reader.Values(column, value[:]); err != nil {
		return err
	}
	return sql.ConvertAssign(ctx, dest, value[0])
}
