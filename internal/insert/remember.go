package insert

import (
	"context"
	"sync/atomic"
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
	layout *Layout
	// changes is how many statements that could alter a table had run by then.
	changes uint64
	// text is the server's description that layout came from, if any.
	text string
	// at is the time since processStart. Each insert that finds the table unchanged moves it on.
	at atomic.Int64
}

var (
	sightings    bounded.Cache[tableKey, *sighting]
	processStart = time.Now()
)

func (s *sighting) renew() { s.at.Store(int64(time.Since(processStart))) }

func (s *sighting) age() time.Duration {
	at := s.at.Load() // before the clock is read, or another insert could make the age negative
	return time.Since(processStart) - time.Duration(at)
}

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

// lastSeen returns nil unless the table has been seen since it could last have been altered from here.
func (m memory) lastSeen() *sighting {
	if seen, _ := sightings.Get(m.key); seen != nil && seen.changes == m.changes {
		return seen
	}
	return nil
}

// recall returns the columns, or nil.
func (m memory) recall(maxAge time.Duration) *Layout {
	if seen := m.lastSeen(); seen != nil && seen.age() < maxAge {
		return seen.layout
	}
	return nil
}

// keep remembers a layout. With nil, it forgets the table.
func (m memory) keep(layout *Layout, text string) {
	if m == (memory{}) {
		return
	}
	seen := &sighting{layout: layout, changes: m.changes, text: text}
	seen.renew()
	sightings.Add(m.key, seen, len(m.key.table)+len(text)+layout.size())
}

// size returns about how many bytes l keeps alive. l may be nil.
func (l *Layout) size() (bytes int) {
	if l == nil {
		return 0
	}
	const columnBytes = 512 // with a simple type
	for _, column := range l.Columns {
		bytes += columnBytes + 2*len(column.Name) + len(column.Default) + len(column.Comment) + 9*len(column.Type.String())
	}
	return bytes
}

// learn remembers and returns the columns in the description that came with an
// INSERT's header. Without one that it can read, it forgets the table.
func (m memory) learn(text string) *Layout {
	if seen := m.lastSeen(); seen != nil && text != "" && text == seen.text {
		seen.renew()
		return seen.layout
	}
	var layout *Layout
	// A column that the insert does not set may be of an unknown type.
	if columns, _ := parseColumns(text); columns != nil {
		layout = NewLayout(columns)
	}
	m.keep(layout, text)
	return layout
}

// Recall returns a table, which is spelled as in SQL. It asks the server unless
// the table was seen less than maxAge ago, and reports which it was. Times are
// read as in a statement with these clauses and options.
func Recall(ctx context.Context, c *transport.Conn, table, clauses string, options transport.Options, maxAge time.Duration) (_ Table, remembered bool, err error) {
	m := memoryOf(c, table, &options)
	layout := m.recall(maxAge)
	remembered = layout != nil
	if !remembered {
		columns, err := ColumnsOf(ctx, c, table, options)
		if err != nil {
			m.keep(nil, "")
			return Table{}, false, err
		}
		layout = NewLayout(columns)
		m.keep(layout, "")
	}
	var stamp native.Block
	if err := c.Stamp(ctx, &stamp, clauses, &options); err != nil {
		return Table{}, false, err
	}
	return Table{layout, stamp.TimeZone, stamp.EscapedDots}, remembered, nil
}
