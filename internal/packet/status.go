package packet

import (
	"fmt"
	"math"
	"time"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
)

// A TableStatus is the state of a table on one server.
type TableStatus struct {
	Replicated bool
	// Delay is how far the replica lags.
	Delay time.Duration
	// ReadOnly is sent from [RevisionReadOnlyStatus].
	ReadOnly bool
}

// maxTables is the most tables that one status may cover.
const maxTables = 1 << 16

// AskTablesStatus asks for the status of tables. The answer is in any order, and
// leaves out those that do not exist.
func (w *Writer) AskTablesStatus(tables []sqltext.Table) error {
	switch {
	case w.Revision < revisionTablesStatus:
		return fmt.Errorf("at protocol revision %d, a table's status cannot be asked for", w.Revision)
	case len(tables) > maxTables:
		return fmt.Errorf("a status can cover at most %d tables", maxTables)
	}
	out := w.start(clientTablesStatus)
	out.Count(len(tables))
	for _, table := range tables {
		out.String(table.Database)
		out.String(table.Name)
	}
	w.end()
	return nil
}

// AskIdle sends what only a server that is ready for a query will answer. A
// Ping is also answered while a server waits for the rest of a failed query, so
// this asks for the status of no tables.
func (w *Writer) AskIdle() {
	if IdleAnswer(w.Revision) == KindPong {
		w.Ping()
		return
	}
	w.start(clientTablesStatus).Count(0)
	w.end()
}

// IdleAnswer returns the kind of packet that answers AskIdle.
func IdleAnswer(revision int) Kind {
	if revision < revisionTablesStatus {
		return KindPong
	}
	return KindTablesStatus
}

func readTablesStatus(in *wire.Reader, revision int) []TableStatus {
	var tables []TableStatus
	for range in.Count("the number of tables in a status", maxTables) {
		_ = in.String(maxText) // the database and the table, as they were asked for
		_ = in.String(maxText)
		status := TableStatus{Replicated: in.Byte() != 0}
		if status.Replicated {
			status.Delay = time.Duration(min(in.Uvarint(), math.MaxUint32)) * time.Second
			status.ReadOnly = revision >= RevisionReadOnlyStatus && in.Uvarint() != 0
		}
		if in.Err() != nil {
			return nil
		}
		tables = append(tables, status)
	}
	return tables
}
