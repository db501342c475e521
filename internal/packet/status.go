package packet

import (
	"fmt"
	"math"
	"time"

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

// AskTableStatus asks for one table's status. The answer leaves out a table that does not exist.
func (w *Writer) AskTableStatus(database, table string) error {
	if w.Revision < revisionTablesStatus {
		return fmt.Errorf("at protocol revision %d, a table's status cannot be asked for", w.Revision)
	}
	out := w.start(clientTablesStatus)
	out.Count(1)
	out.String(database)
	out.String(table)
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
	const maxAsked = 1
	var tables []TableStatus
	for range in.Count("the number of tables in a status", maxAsked) {
		_ = in.String(maxText) // the database and the table, as they were asked for
		_ = in.String(maxText)
		status := TableStatus{Replicated: in.Byte() != 0}
		if status.Replicated {
			status.Delay = time.Duration(min(in.Uvarint(), math.MaxUint32)) * time.Second
			status.ReadOnly = revision >= RevisionReadOnlyStatus && in.Uvarint() != 0
		}
		tables = append(tables, status)
	}
	return tables
}
