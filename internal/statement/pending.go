package statement

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/transport"
)

// Pending is the rows of a transaction, which wait for Send. The zero Pending is empty.
type Pending struct {
	writes []*pendingWrite
	// options and scratch are reused, to keep Add from allocating for each row.
	options transport.Options
	scratch []any
}

// A pendingWrite is blocks for a table or, if it has neither those nor an encoder, bound SQL.
type pendingWrite struct {
	Encoded
	table   Table
	options transport.Options
	encoder *convert.ValueEncoder
	// source is the last statement whose arguments were just a row for encoder, under sourceCtx.
	source    *Statement
	sourceCtx context.Context
}

// Add checks and copies the rows of a statement that [Statement.HasRows], and returns how many they are.
// The arguments may include options.
func (p *Pending) Add(ctx context.Context, c *transport.Conn, s *Statement, given []any) (int64, error) {
	if done, err := p.addAgain(ctx, s, given); done {
		return 1, err
	}
	args, options, err := Split(ctx, given)
	if err != nil {
		return 0, err
	}
	if p.options = options; !s.takesBlocks {
		sql, err := s.bindAll(ctx, c, args, &p.options)
		if err != nil {
			return 0, err
		}
		p.push(&pendingWrite{Encoded: Encoded{SQL: sql}, table: Table{name: s.SQL[:s.insert.Table.End]}})
		rows, _, _ := s.insert.Tuples(s.SQL)
		return int64(len(rows)), nil
	}
	k, err := s.newCall(ctx, c, args, &p.options)
	if err != nil {
		return 0, err
	}
	if k.typed != nil {
		encoded, rows, err := k.typed.encode(ctx, c, k.table, p.options)
		if err == nil {
			p.push(&pendingWrite{Encoded: encoded, table: k.table})
		}
		return rows, err
	}
	w, err := p.writeFor(ctx, c, k.table)
	if err != nil {
		return 0, err
	}
	rows, err := k.addTo(w.encoder, &p.scratch)
	if err != nil {
		return 0, err
	}
	if w.sealIfFull(); s.takesRow(args) && arePlain(given) {
		w.source, w.sourceCtx = s, ctx
	}
	return int64(rows), nil
}

// addAgain is for the usual run of a statement: with the context of the last,
// and only a row for arguments. It goes where that one went, without looking at
// the SQL or the options.
func (p *Pending) addAgain(ctx context.Context, s *Statement, row []any) (done bool, err error) {
	for _, w := range slices.Backward(p.writes) {
		if w.source == s && convert.SameBox(w.sourceCtx, ctx) && len(row) == len(w.encoder.Block().Fields) && arePlain(row) {
			if err = w.encoder.Add(row); err == nil {
				w.sealIfFull()
			}
			return true, err
		}
	}
	return false, nil
}

func arePlain(args []any) bool {
	for _, arg := range args {
		switch arg.(type) {
		case transport.Option, Rows, sql.NamedArg:
			return false
		}
	}
	return true
}

func (w *pendingWrite) sealIfFull() {
	if w.encoder.Full() {
		w.Blocks = append(w.Blocks, w.encoder.Take())
	}
}

func (p *Pending) push(w *pendingWrite) {
	w.options, w.options.Settings = p.options, maps.Clone(p.options.Settings)
	p.writes = append(p.writes, w)
}

// writeFor returns the batch that rows for table can join.
func (p *Pending) writeFor(ctx context.Context, c *transport.Conn, table Table) (*pendingWrite, error) {
	for _, w := range slices.Backward(p.writes) {
		if a, b := &w.options, &p.options; w.encoder != nil && w.table == table && a.QueryID == b.QueryID && a.QuotaKey == b.QuotaKey &&
			slices.Equal(a.Parameters, b.Parameters) && (len(a.Settings)+len(b.Settings) == 0 || reflect.DeepEqual(a.Settings, b.Settings)) {
			return w, nil
		}
	}
	target, err := describe(ctx, c, table.sql(nil), p.options)
	if err != nil {
		return nil, err
	}
	w := &pendingWrite{Encoded: Encoded{SQL: table.sql(nil)}, table: table, encoder: convert.NewValueEncoder(target)}
	p.push(w)
	return w, nil
}

// Send stores the rows in the order that their tables first came, and leaves p
// empty. It stops at the first failure, and returns the tables that were stored.
func (p *Pending) Send(ctx context.Context, c *transport.Conn) (stored []string, err error) {
	writes := p.writes
	*p = Pending{}
	for _, w := range writes {
		if err := w.send(ctx, c); err != nil {
			return stored, fmt.Errorf("inserting into %s: %w", w.table.Name(), err)
		}
		if !slices.Contains(stored, w.table.Name()) {
			stored = append(stored, w.table.Name())
		}
	}
	return stored, nil
}

func (w *pendingWrite) send(ctx context.Context, c *transport.Conn) error {
	if w.encoder != nil {
		w.Blocks, w.spares = append(w.Blocks, w.encoder.Block()), w.encoder.Spares
	}
	if w.Blocks != nil {
		defer w.Discard()
		_, err := w.Send(ctx, c, w.options)
		return err
	}
	result, err := c.Query(ctx, w.SQL, w.options)
	if err == nil {
		_, err = drain(result)
	}
	return err
}
