package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// This file has the questions that the driver itself asks a server.

// onSideConn runs ask on a connection of its own to h.
func (d *Dialer) onSideConn(ctx context.Context, h *host, ask func(*Conn) error) error {
	hello, err := d.hello(ctx)
	if err != nil {
		return err
	}
	l, err := d.login(ctx, h, hello, loginLimits{connect: d.config.DialTimeout, login: d.config.DialTimeout})
	if err != nil {
		return err
	}
	defer l.close()
	return ask(d.privateConn(l))
}

// privateConn returns a connection that uses l and nothing else.
func (d *Dialer) privateConn(l *link) *Conn {
	c := d.NewConn()
	c.link = l
	c.pins = 1
	c.private = true
	return c
}

// eachRow runs a query, and passes each of its rows to use.
func (c *Conn) eachRow(ctx context.Context, sql string, use func(record)) error {
	result, err := c.Query(ctx, sql, Options{})
	if err != nil {
		return err
	}
	for {
		block, err := result.Next()
		if block == nil {
			return err
		}
		for row := range block.Rows() {
			use(record{block, row})
		}
	}
}

// queryTexts returns the last row of a query whose columns are all String, by name.
func (c *Conn) queryTexts(ctx context.Context, sql string) (map[string]string, error) {
	texts := map[string]string{}
	err := c.eachRow(ctx, sql, func(r record) {
		for _, field := range r.block.Fields {
			texts[field.Name] = string(r.text(field.Name))
		}
	})
	return texts, err
}

// anyRow reports whether a row of a system table meets a condition.
func (c *Conn) anyRow(ctx context.Context, table, condition string) (bool, error) {
	texts, err := c.queryTexts(ctx, "SELECT toString(count()) AS n FROM system."+table+" WHERE "+condition)
	return texts["n"] != "" && texts["n"] != "0", err
}

func quote(text string) string { return string(sqltext.AppendString(nil, text)) }

// TableStatus asks the server how its replicas of tables are, and returns the
// worst of the answers. It needs no privilege.
func (c *Conn) TableStatus(ctx context.Context, tables ...sqltext.Table) (worst packet.TableStatus, err error) {
	var statuses []packet.TableStatus
	err = c.use(ctx, func(l *link) error {
		if err := l.write(true, func(w *packet.Writer) error { return w.AskTablesStatus(tables) }); err != nil {
			return err
		}
		p, err := l.expect(packet.KindTablesStatus)
		if err == nil {
			statuses = p.Tables
		}
		return err
	})
	if err != nil {
		return worst, err
	}
	if len(statuses) == 0 && len(tables) > 0 {
		return worst, &proto.ServerError{Code: proto.CodeUnknownTable, Message: fmt.Sprintf("%s has no table %v", c.Address(), tables[0])}
	}
	for _, status := range statuses {
		worst.Replicated = worst.Replicated || status.Replicated
		worst.ReadOnly = worst.ReadOnly || status.ReadOnly
		worst.Delay = max(worst.Delay, status.Delay)
	}
	if worst.Replicated && c.Revision() < packet.RevisionReadOnlyStatus {
		worst.ReadOnly, err = c.readOnlyBySystemTable(ctx, tables)
	}
	return worst, err
}

const replicaIsReadOnly = "(is_readonly OR is_session_expired)"

// readOnlyBySystemTable says false if the user may not read system.replicas.
func (c *Conn) readOnlyBySystemTable(ctx context.Context, tables []sqltext.Table) (bool, error) {
	unpin, err := c.Pin(ctx)
	if err != nil {
		return false, err
	}
	defer unpin()
	// Listing the tables in the query could take it past max_query_size.
	found := false
	err = c.eachRow(ctx, "SELECT database, table, currentDatabase() AS own FROM system.replicas WHERE "+replicaIsReadOnly, func(r record) {
		found = found || slices.ContainsFunc(tables, func(t sqltext.Table) bool {
			return t.Name == string(r.text("table")) && cmp.Or(t.Database, string(r.text("own"))) == string(r.text("database"))
		})
	})
	if errors.Is(err, proto.CodeAccessDenied) {
		return false, nil
	}
	return found, err
}

// refuses reports whether the server cannot write table. before says that it has refused to.
func (c *Conn) refuses(ctx context.Context, table sqltext.Table, before bool) (bool, error) {
	if table.Name != "" {
		status, err := c.TableStatus(ctx, table)
		if err != nil || status.Replicated || !before {
			return status.ReadOnly, err
		}
	}
	// The replica is one that the statement reached in another way, such as a view.
	return c.anyRow(ctx, "replicas", replicaIsReadOnly)
}

// stillRuns reports whether h is at work on a query. If the user may not look,
// it is enough that h answers: TCP's keep-alive finds a connection that is dead.
func (d *Dialer) stillRuns(ctx context.Context, h *host, queryID string) bool {
	ctx, cancel := context.WithTimeout(ctx, d.config.DialTimeout)
	defer cancel()
	running := false
	_ = d.onSideConn(ctx, h, func(c *Conn) (err error) { // no answer means no
		running, err = c.anyRow(ctx, "processes", "query_id = "+quote(queryID))
		running = running || errors.Is(err, proto.CodeAccessDenied)
		return err
	})
	return running
}
