package insert

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/internal/trust"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// On returns the destination of a statement on one connection.
func On(c *transport.Conn, s Statement, options transport.Options) Destination {
	return &connDestination{c, s, options}
}

type connDestination struct {
	conn      *transport.Conn
	statement Statement
	options   transport.Options
}

func (d *connDestination) Describe(ctx context.Context, maxAge time.Duration) (*Description, error) {
	return DescribeInsert(ctx, d.conn, d.statement, d.options, maxAge)
}

func (d *connDestination) InsertBlocks(ctx context.Context, blocks iter.Seq2[*native.Block, error], expect *Expect) error {
	options := d.options
	expect.Apply(&options)
	lease := func() (*transport.Conn, func(), error) { return d.conn, nil, nil }
	return Send(ctx, lease, d.statement, Trusted(blocks), options)
}

// Trusted yields an encoder's blocks, which need no check before they are written.
// They must go straight to a connection, since others could change them.
func Trusted(blocks iter.Seq2[*native.Block, error]) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		blocks(func(block *native.Block, err error) bool {
			if err == nil {
				trust.Block(block)
			}
			return yield(block, err)
		})
	}
}

// DescribeInsert returns the columns that a statement takes: those that it
// lists, in that order, or else all the table's.
func DescribeInsert(ctx context.Context, c *transport.Conn, s Statement, options transport.Options, maxAge time.Duration) (*Description, error) {
	table, remembered, err := s.recall(ctx, c, options, maxAge)
	if table.Layout == nil && err == nil {
		remembered = false
		table, err = s.askForHeader(ctx, c, options)
	}
	if err != nil {
		return nil, err
	}
	d := NewDescription(table, transport.Value[rowcodec.Options](&options))
	d.Remembered = remembered
	if s.Listed {
		d.Target.Match = rowcodec.ListedColumns
	}
	return d, nil
}

// recall returns no layout and no error if only the statement's header can tell.
func (s Statement) recall(ctx context.Context, c *transport.Conn, options transport.Options, maxAge time.Duration) (_ Table, remembered bool, err error) {
	names, _ := s.splitList()
	if s.Input || s.Listed && names == nil {
		return Table{}, false, nil
	}
	table, remembered, err := Recall(ctx, c, s.Table(), s.Clauses, options, maxAge)
	if errors.Is(err, proto.CodeAccessDenied) {
		return Table{}, false, nil // a table function may be open to writes only
	}
	if err != nil || !s.Listed {
		return table, remembered, err
	}
	listed := make([]Column, len(names))
	for i, name := range names {
		column := table.byName[name]
		if column == nil {
			return Table{}, false, nil
		}
		listed[i] = *column
	}
	table.Layout = NewLayout(listed)
	return table, remembered, nil
}

var errOnlyAsking = errors.New("the INSERT only asked for its columns")

// askForHeader starts the INSERT, and gives it up at its header.
func (s Statement) askForHeader(ctx context.Context, c *transport.Conn, options transport.Options) (Table, error) {
	in, err := c.StartInsert(ctx, s.sql(nil), aside(options))
	if err != nil {
		return Table{}, err
	}
	header, err := in.AwaitHeader()
	if err != nil {
		return Table{}, err
	}
	if err := in.Abort(errOnlyAsking); !errors.Is(err, errOnlyAsking) {
		return Table{}, err
	}
	described, _ := parseColumns(in.Description()) // without it, any column may have a DEFAULT
	byName := indexColumns(described)
	columns := make([]Column, len(header.Fields))
	for i, f := range header.Fields {
		columns[i] = Column{Name: f.Name, Type: f.Column.Type(), DefaultKind: "DEFAULT"}
		if known := byName[f.Name]; known != nil {
			columns[i].DefaultKind = known.DefaultKind
		}
	}
	return Table{NewLayout(columns), header.TimeZone, header.EscapedDots}, nil
}
