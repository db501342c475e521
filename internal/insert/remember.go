package insert

import (
	"context"
	"time"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A tableKey names a table for the connections of one configuration.
type tableKey struct {
	scope uint64
	table string
}

// A sighting is a table's columns, as they were seen at some time.
type sighting struct {
	columns []Column
	at      time.Time
	// changes is how many statements that could alter a table had run by then.
	changes uint64
	// text is the server's description that columns came from, if any.
	text string
}

var sightings bounded.Cache[tableKey, sighting]

// A memory is the place of one table in sightings. The zero memory keeps nothing.
type memory struct {
	key     tableKey
	changes uint64
}

// memoryOf must be called before the server is asked, so that an ALTER which
// ends in the meantime outdates the answer.
func memoryOf(c *transport.Conn, table string, options *transport.Options) memory {
	scope, changes, shared := c.Scope()
	// With parameters, the same text can name another table.
	if !shared || len(options.Parameters) > 0 {
		return memory{}
	}
	return memory{tableKey{scope, table}, changes}
}

// recall returns the columns, or nil.
func (m memory) recall(maxAge time.Duration) []Column {
	seen, _ := sightings.Get(m.key)
	if seen.changes != m.changes || seen.columns == nil || time.Since(seen.at) >= maxAge {
		return nil
	}
	return seen.columns
}

// keep remembers columns. With nil, it forgets the table.
func (m memory) keep(columns []Column, text string) {
	if m == (memory{}) {
		return
	}
	const columnBytes = 256 // with a simple type
	size := len(m.key.table) + len(text)
	for _, column := range columns {
		size += columnBytes + len(column.Name) + len(column.Default) + len(column.Comment) + 8*len(column.Type.String())
	}
	sightings.Add(m.key, sighting{columns, time.Now(), m.changes, text}, size)
}

// learn remembers and returns the columns in the description that came with an
// INSERT's header. Without one that it can read, it forgets the table.
func (m memory) learn(text string) []Column {
	seen, _ := sightings.Get(m.key)
	columns := seen.columns
	if text == "" || text != seen.text {
		columns, _ = parseColumns(text) // a column that the insert does not set may be of an unknown type
	}
	m.keep(columns, text)
	return columns
}

// Recall returns a table, which is spelled as in SQL. It asks the server unless
// the table was seen less than maxAge ago, and reports which it was. Times are
// read as in a statement with these clauses and options.
func Recall(ctx context.Context, c *transport.Conn, table, clauses string, options transport.Options, maxAge time.Duration) (_ *Table, remembered bool, err error) {
	m := memoryOf(c, table, &options)
	columns := m.recall(maxAge)
	remembered = columns != nil
	if !remembered {
		described, err := DescribeTable(ctx, c, table, options)
		if err != nil {
			m.keep(nil, "")
			return nil, false, err
		}
		columns = described.Columns
		m.keep(columns, "")
	}
	var stamp native.Block
	if err := c.Stamp(ctx, &stamp, clauses, &options); err != nil {
		return nil, false, err
	}
	return &Table{Columns: columns, TimeZone: stamp.TimeZone, EscapedDots: stamp.EscapedDots}, remembered, nil
}
