//go:build go1.27

package sqldriver

import (
	"database/sql"
	"database/sql/driver"
)

var _ driver.RowsColumnScanner = (*rows)(nil)

func (r *rows) NextRow() error { return r.advance() }

// ScanColumn spares the common destinations a trip through an interface. The
// results are those of Next and database/sql's own conversions.
func (r *rows) ScanColumn(ctx driver.ScanContext, column int, dest any) error {
	if r.cells.Assign(column, r.row, dest) {
		return nil
	}
	if s, ok := dest.(scanner); ok {
		return r.cells.Convert(column, r.row, s.dest)
	}
	value, err := r.value(column)
	if err != nil {
		return err
	}
	return sql.ConvertAssign(ctx, dest, value)
}
