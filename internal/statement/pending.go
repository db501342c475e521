package statement

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
)

// Pending is the rows of a transaction, which wait for Send. The zero Pending is empty.
type Pending struct {
	writes []*pendingWrite
	// options and row are reused, to keep Add from allocating for each row.
	options transport.Options
	row     rowcodec.Row
}

// A pendingWrite is one INSERT.
type pendingWrite struct {
	head    insert.Statement
	options transport.Options
	send    func(context.Context) error

	// Later rows can join a batch, or a text of the same SQL.
	batch *insert.Batch[rowcodec.Row]
	text  *tupleText
	sql   string

	// source is the last statement whose arguments were just a row for batch, under sourceCtx.
	source    *Statement
	sourceCtx context.Context
	// types has, for each of its arguments, the last type that was seen to be a plain value, or nil.
	types []*mem.Type
}

// Add checks and copies the rows of a statement that [Statement.HasRows], and returns how many they are.
// The arguments may include options.
func (p *Pending) Add(ctx context.Context, c *transport.Conn, s *Statement, given []any) (int64, error) {
	if w := p.repeated(ctx, s, given); w != nil {
		p.row.Values = given
		return 1, w.batch.Add(&p.row)
	}
	args, options, err := Split(ctx, given)
	if err != nil {
		return 0, err
	}
	p.options = options
	b, err := s.newBinder(ctx, c, args, &p.options)
	if err != nil {
		return 0, err
	}
	var rows int
	switch {
	case b.form == asBlocks:
		rows, err = p.addBlocks(&b, given)
	case b.form == asTuples, s.insert.Source == sqltext.Values && len(s.scan()) == 0 && s.valuesClause().tuples != nil:
		rows, err = p.addTuples(&b)
	default:
		err = p.addText(&b)
	}
	return int64(rows), err
}

// repeated returns the write for the usual run of a statement: with the context
// of the last, and only a row for arguments. That spares a look at the SQL and the options.
func (p *Pending) repeated(ctx context.Context, s *Statement, row []any) *pendingWrite {
	for _, w := range slices.Backward(p.writes) {
		if w.source == s && mem.SameBox(w.sourceCtx, ctx) && w.takesAsRow(row) {
			return w
		}
	}
	return nil
}

// takesAsRow reports whether args are as many plain values as w's source takes.
func (w *pendingWrite) takesAsRow(args []any) bool {
	if len(args) != len(w.types) {
		return false
	}
	for i, arg := range args {
		if t := w.types[i]; arg == nil || t != nil && t.Holds(arg) {
			continue
		}
		if !arePlain(args[i : i+1]) {
			return false
		}
		w.types[i] = mem.TypeOf(reflect.TypeOf(arg))
	}
	return true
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

// argsAreRow reports whether the arguments of any run, if they have no names, are as they stand its one row.
func (s *Statement) argsAreRow(args []any) bool {
	if s.values == nil {
		return len(s.scan()) == 0 && (s.insert.Format == "" || len(args) > 1)
	}
	tuples := s.values.tuples
	return len(tuples) == 1 && len(args) == len(tuples[0]) &&
		(s.values.byColumn && len(args) != len(s.placeholders) || s.values.allBare && len(args) == len(s.placeholders) && s.inOrder(args))
}

func (p *Pending) addBlocks(b *binder, given []any) (int, error) {
	head, err := b.head()
	if err != nil {
		return 0, err
	}
	if typed := b.typedRows(); typed != nil {
		w := p.newWrite(head)
		var rows int
		w.send, rows, err = typed.batch(b.ctx, insert.On(b.conn, head, w.options))
		if err == nil {
			p.writes = append(p.writes, w)
		}
		return rows, err
	}
	rows, err := b.valueRows()
	if err != nil {
		return 0, err
	}
	w := p.find(head, func(w *pendingWrite) bool { return w.batch != nil })
	if w == nil {
		w = p.newWrite(head)
		if w.batch, err = insert.NewBatch[rowcodec.Row](b.ctx, insert.On(b.conn, head, w.options)); err != nil {
			return 0, err
		}
		w.send = w.batch.Send
		p.writes = append(p.writes, w)
	}
	if err := w.batch.AddAll(rows); err != nil {
		return 0, err
	}
	if len(rows) == 1 && arePlain(given) && b.argsAreRow(given) {
		w.source = b.Statement
		w.sourceCtx = b.ctx
		w.types = make([]*mem.Type, len(given))
	}
	return len(rows), nil
}

func (p *Pending) addTuples(b *binder) (int, error) {
	head, err := b.head()
	if err != nil {
		return 0, err
	}
	w := p.find(head, func(w *pendingWrite) bool { return w.sql == b.SQL })
	if w != nil && !w.text.full() {
		return len(b.values.tuples), w.text.add(b)
	}
	text := new(tupleText)
	if w == nil {
		err = text.start(b)
	} else {
		*text = *w.text
		text.rows = nil
	}
	if err == nil {
		err = text.add(b)
	}
	if err != nil {
		return 0, err
	}
	w = p.pushText(b, head, text.sql)
	w.text = text
	w.sql = b.SQL
	return len(b.values.tuples), nil
}

// addText is for data in some format, which no other can join.
func (p *Pending) addText(b *binder) error {
	sql, err := b.text()
	if err != nil {
		return err
	}
	if tail := p.options.Tail; tail != nil {
		// The caller may close the file, or reuse the buffer, before Commit.
		if tail.Reader, _, err = hold(tail.Reader, tail.Size+1); err != nil {
			return fmt.Errorf("reading the data: %w", err)
		}
	}
	p.pushText(b, insert.Statement{Name: b.SQL[:b.insert.Table.End]}, func() string { return sql })
	return nil
}

func (p *Pending) pushText(b *binder, head insert.Statement, sql func() string) *pendingWrite {
	w := p.newWrite(head)
	c, advice := b.conn, b.advice
	w.send = func(ctx context.Context) error {
		result, err := startText(ctx, c, sql(), w.options, advice)
		if err == nil {
			_, err = result.drain()
		}
		return err
	}
	p.writes = append(p.writes, w)
	return w
}

func (p *Pending) newWrite(head insert.Statement) *pendingWrite {
	w := &pendingWrite{head: head, options: p.options}
	w.options.Settings = maps.Clone(p.options.Settings)
	return w
}

// find returns the last write for head that has the current options and that matches, or nil.
func (p *Pending) find(head insert.Statement, matches func(*pendingWrite) bool) *pendingWrite {
	for _, w := range slices.Backward(p.writes) {
		if matches(w) && w.head == head && sameOptions(&w.options, &p.options) {
			return w
		}
	}
	return nil
}

func sameOptions(a, b *transport.Options) bool {
	return a.QueryID == b.QueryID && a.QuotaKey == b.QuotaKey && slices.Equal(a.Parameters, b.Parameters) &&
		transport.Value[rowcodec.Options](a) == transport.Value[rowcodec.Options](b) &&
		(len(a.Settings)+len(b.Settings) == 0 || reflect.DeepEqual(a.Settings, b.Settings))
}

// Send stores the rows in the order that their tables first came, and leaves p
// empty. It stops at the first failure, and returns the tables that were stored.
func (p *Pending) Send(ctx context.Context) (stored []string, err error) {
	writes := p.writes
	*p = Pending{}
	for _, w := range writes {
		table := w.head.Table()
		if err := w.send(ctx); err != nil {
			return stored, fmt.Errorf("inserting into %s: %w", table, err)
		}
		if !slices.Contains(stored, table) {
			stored = append(stored, table)
		}
	}
	return stored, nil
}
