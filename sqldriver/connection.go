package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/internal/wire"
)

type connection struct {
	conn *transport.Conn
	tx   *transaction
	args []any // reused by each call
}

var (
	_ driver.ConnBeginTx        = (*connection)(nil)
	_ driver.ConnPrepareContext = (*connection)(nil)
	_ driver.ExecerContext      = (*connection)(nil)
	_ driver.QueryerContext     = (*connection)(nil)
	_ driver.NamedValueChecker  = (*connection)(nil)
	_ driver.Pinger             = (*connection)(nil)
	_ driver.SessionResetter    = (*connection)(nil)
	_ driver.Validator          = (*connection)(nil)
	_ driver.StmtExecContext    = (*stmt)(nil)
	_ driver.StmtQueryContext   = (*stmt)(nil)
)

func (c *connection) Close() error {
	c.conn.Close()
	return nil
}

func (c *connection) Ping(ctx context.Context) error { return badIfUnsent(c.conn.Ping(ctx), nil) }

func (c *connection) IsValid() bool { return c.conn.Idle() }

// ResetSession keeps the session, since tools count on their SET and USE. A dead
// socket without one needs no check here: the next statement replaces it.
func (c *connection) ResetSession(ctx context.Context) error {
	c.conn.Reassign()
	if !c.conn.SessionChanged() {
		return nil
	}
	return badIfUnsent(c.conn.Connect(ctx), nil)
}

// badIfUnsent makes database/sql drop the connection and run the statement on
// another, if nothing was sent.
func badIfUnsent(err error, args []any) error {
	if (errors.Is(err, conn.ErrSessionLost) || transport.NotSent(err)) && statement.Repeatable(args) {
		return fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	}
	return err
}

// CheckNamedValue takes every value as it is: what it must become depends on the column.
func (c *connection) CheckNamedValue(arg *driver.NamedValue) error {
	if probe, ok := arg.Value.(*connectionProbe); ok {
		probe.found = c
	}
	return nil
}

// arguments returns a list that is valid until the next call.
func (c *connection) arguments(named []driver.NamedValue) []any {
	args := wire.Extend(c.args[:0], len(named))
	for i := range named {
		if arg := &named[i]; arg.Name == "" {
			args[i] = arg.Value
		} else {
			args[i] = sql.Named(arg.Name, arg.Value)
		}
	}
	c.args = args
	return args
}

func (c *connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s := statement.Parse(query)
	return c.exec(ctx, &s, args, false)
}

func (c *connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s := statement.Parse(query)
	return c.query(ctx, &s, args)
}

func (c *connection) exec(ctx context.Context, s *statement.Statement, args []driver.NamedValue, prepared bool) (driver.Result, error) {
	given := c.arguments(args)
	defer clear(given)
	var written int64
	var err error
	if c.tx != nil && prepared && s.HasRows() {
		written, err = c.tx.pending.Add(ctx, c.conn, s, given)
	} else {
		written, err = c.execNow(ctx, s, given)
	}
	if err != nil {
		return nil, badIfUnsent(err, given)
	}
	return driver.RowsAffected(written), nil
}

func (c *connection) execNow(ctx context.Context, s *statement.Statement, given []any) (written int64, err error) {
	values, options, err := statement.Split(ctx, given)
	if err != nil {
		return 0, err
	}
	err = c.inOrder(ctx, s, func() (err error) {
		written, err = s.Exec(ctx, c.conn, values, options)
		return err
	})
	return written, err
}

func (c *connection) query(ctx context.Context, s *statement.Statement, args []driver.NamedValue) (driver.Rows, error) {
	given := c.arguments(args)
	defer clear(given)
	values, options, err := statement.Split(ctx, given)
	if err != nil {
		return nil, err
	}
	r := newRows(&options)
	err = c.inOrder(ctx, s, func() (err error) {
		r.result, _, err = s.Query(ctx, c.conn, values, options)
		if r.result == nil {
			return err
		}
		return r.start()
	})
	if err != nil {
		return nil, badIfUnsent(err, given)
	}
	return r, nil
}

// inOrder runs a statement, after a transaction's rows if it writes or could change where they go.
func (c *connection) inOrder(ctx context.Context, s *statement.Statement, run func() error) error {
	if c.tx == nil || s.Effect == sqltext.Reads || s.Effect == sqltext.Sets {
		return run()
	}
	if err := c.tx.flush(ctx); err != nil {
		return err
	}
	err := run()
	if err == nil && s.Effect.ChangesData() || errors.Is(err, transport.ErrOutcomeUnknown) {
		c.tx.wrote = true
	}
	return err
}

func (c *connection) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// PrepareContext sends nothing: ClickHouse has no prepared statements.
func (c *connection) PrepareContext(_ context.Context, query string) (driver.Stmt, error) {
	return &stmt{c, statement.Parse(query)}, nil
}

type stmt struct {
	connection *connection
	parsed     statement.Statement
}

// Close leaves a transaction's rows where they are, on the connection.
func (s *stmt) Close() error { return nil }

func (s *stmt) NumInput() int { return -1 }

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.connection.exec(ctx, &s.parsed, args, true)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.connection.query(ctx, &s.parsed, args)
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), unnamed(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), unnamed(args))
}

func unnamed(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}
