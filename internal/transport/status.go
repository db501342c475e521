package transport

import (
	"context"
	"errors"
	"fmt"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// This file has the questions that the driver itself asks a server.

// aside runs ask on a connection of its own to h.
func (d *Dialer) aside(ctx context.Context, h *host, ask func(*Conn) error) error {
	hello, err := d.hello(ctx)
	if err != nil {
		return err
	}
	l, err := d.login(ctx, h, hello, d.config.DialTimeout, d.config.DialTimeout)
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

// queryTexts returns the last row of a query whose columns are all String, by name.
func (c *Conn) queryTexts(ctx context.Context, sql string) (map[string]string, error) {
	result, err := c.Query(ctx, sql, Options{})
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for {
		block, err := result.Next()
		if block == nil {
			return texts, err
		}
		for row := range block.Rows() {
			for _, field := range block.Fields {
				texts[field.Name] = string(record{block, row}.text(field.Name))
			}
		}
	}
}

// anyRow reports whether a row of a system table meets a condition.
func (c *Conn) anyRow(ctx context.Context, table, condition string) (bool, error) {
	texts, err := c.queryTexts(ctx, "SELECT toString(count()) AS n FROM system."+table+" WHERE "+condition)
	return texts["n"] != "" && texts["n"] != "0", err
}

func quote(text string) string { return string(sqltext.AppendString(nil, text)) }

// TableStatus asks the server how its replica of a table is. It needs no privilege.
func (c *Conn) TableStatus(ctx context.Context, table sqltext.Table) (packet.TableStatus, error) {
	var statuses []packet.TableStatus
	err := c.use(ctx, func(l *link) error {
		err := l.write(true, func(w *packet.Writer) error { return w.AskTableStatus(table.Database, table.Name) })
		if err != nil {
			return err
		}
		p, err := l.expect(packet.KindTablesStatus)
		if err == nil {
			statuses = p.Tables
		}
		return err
	})
	if err != nil {
		return packet.TableStatus{}, err
	}
	if len(statuses) == 0 {
		return packet.TableStatus{}, &proto.ServerError{Code: proto.CodeUnknownTable, Message: fmt.Sprintf("%s has no table %v", c.Address(), table)}
	}
	status := statuses[0]
	if status.Replicated && c.Revision() < packet.RevisionReadOnlyStatus {
		status.ReadOnly, err = c.readOnlyBySystemTable(ctx, table)
	}
	return status, err
}

const replicaIsReadOnly = "(is_readonly OR is_session_expired)"

// readOnlyBySystemTable says false if the user may not read system.replicas.
func (c *Conn) readOnlyBySystemTable(ctx context.Context, table sqltext.Table) (bool, error) {
	unpin, err := c.Pin(ctx)
	if err != nil {
		return false, err
	}
	defer unpin()
	database := "currentDatabase()"
	if table.Database != "" {
		database = quote(table.Database)
	}
	found, err := c.anyRow(ctx, "replicas", replicaIsReadOnly+" AND database = "+database+" AND table = "+quote(table.Name))
	if errors.Is(err, proto.CodeAccessDenied) {
		return false, nil
	}
	return found, err
}

// refuses reports whether the server still cannot write table.
func (c *Conn) refuses(ctx context.Context, table sqltext.Table) (bool, error) {
	if table.Name != "" {
		status, err := c.TableStatus(ctx, table)
		if err != nil || status.Replicated {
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
	_ = d.aside(ctx, h, func(c *Conn) (err error) { // no answer means no
		running, err = c.anyRow(ctx, "processes", "query_id = "+quote(queryID))
		running = running || errors.Is(err, proto.CodeAccessDenied)
		return err
	})
	return running
}
