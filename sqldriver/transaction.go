package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/internal/transport"
)

type transaction struct {
	connection *connection
	ctx        context.Context
	pending    statement.Pending
	// wrote says that the server has something that a rollback cannot take back.
	wrote bool
	// lost is why waiting rows were dropped, which Commit must not hide.
	lost error
}

func (c *connection) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c *connection) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if level := sql.IsolationLevel(options.Isolation); level > sql.LevelReadUncommitted || options.ReadOnly {
		return nil, errors.New("a transaction is only a batch of rows: it has no isolation level and cannot be read-only")
	}
	c.tx = &transaction{connection: c, ctx: ctx}
	return c.tx, nil
}

// flush stores the rows that wait.
func (t *transaction) flush(ctx context.Context) error {
	if t.lost != nil {
		return t.lost
	}
	stored, err := t.pending.Send(ctx)
	t.wrote = t.wrote || stored != nil || errors.Is(err, transport.ErrOutcomeUnknown)
	if err != nil && stored != nil {
		// A retry of the whole transaction would store those again.
		err = transport.OutcomeUnknown(fmt.Errorf("stored the rows for %s, but then %w", strings.Join(stored, ", "), err))
	}
	t.lost = err
	return err
}

func (t *transaction) Commit() error {
	t.connection.tx = nil
	return t.flush(t.ctx)
}

func (t *transaction) Rollback() error {
	t.connection.tx = nil
	if t.wrote {
		return errors.New("cannot roll back: the transaction has run a write other than a prepared INSERT, and ClickHouse keeps that and the rows before it")
	}
	return nil
}
