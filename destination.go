package chnative

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A destination is a table behind a Querier. It is an [insert.Destination],
// whose wishes pass through the Querier as options.
type destination struct {
	querier Querier
	table   string
	// given are the caller's options, and options is them together with the context's.
	given   []Option
	options transport.Options
}

func newDestination(ctx context.Context, q Querier, table string, given []Option) (*destination, error) {
	if _, err := sqltext.ParseTable(table); err != nil {
		return nil, err
	}
	options, err := statement.Options(ctx, given)
	if err != nil {
		return nil, err
	}
	return &destination{querier: q, table: table, given: slices.Clip(given), options: options}, nil
}

// keepOptions readies d to outlive its context, and the maps that it was given.
func (d *destination) keepOptions() {
	d.options.Settings = maps.Clone(d.options.Settings)
	d.given = []Option{&d.options}
}

// with returns a copy that has more options.
func (d *destination) with(more ...Option) *destination {
	other := *d
	other.given = slices.Clip(slices.Concat(d.given, more))
	for _, option := range more {
		option.Apply(&other.options)
	}
	return &other
}

// A recall is an option that lets a Client's Describe answer from memory.
type recall struct {
	maxAge time.Duration
	// used is set if it did, and layout is that of its answer either way.
	used   bool
	layout *insert.Layout
}

// Apply implements [Option].
func (r *recall) Apply(o *transport.Options) { o.SetValue(r) }

func (d *destination) Describe(ctx context.Context, maxAge time.Duration) (*insert.Description, error) {
	wish := &recall{maxAge: maxAge}
	table, err := d.querier.Describe(ctx, d.table, append(d.given, wish)...)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, errors.New("the Querier's Describe returned neither a table nor an error")
	}
	layout, err := layoutOf(table.Columns, wish.layout)
	if err != nil {
		return nil, err
	}
	described := insert.NewDescription(
		insert.Table{Layout: layout, TimeZone: table.TimeZone, EscapedDots: table.EscapedDots},
		transport.Value[rowcodec.Options](&d.options))
	described.Remembered = wish.used
	return described, nil
}

// layoutOf returns the Client's layout, unless there is none or a wrapper has changed the columns.
func layoutOf(columns []Column, clients *insert.Layout) (*insert.Layout, error) {
	same := func(a Column, b insert.Column) bool { return a == Column(b) }
	if clients != nil && slices.EqualFunc(columns, clients.Columns, same) {
		return clients, nil
	}
	converted := make([]insert.Column, len(columns))
	for i, column := range columns {
		if column.Type == nil {
			return nil, fmt.Errorf("the Querier's Describe gave column %q no type", column.Name)
		}
		converted[i] = insert.Column(column)
	}
	return insert.NewLayout(converted), nil
}

func (d *destination) InsertBlocks(ctx context.Context, blocks iter.Seq2[*native.Block, error], expect *insert.Expect) error {
	if isOwn(d.querier) {
		blocks = insert.Trusted(blocks)
	}
	return d.querier.InsertBlocks(ctx, d.table, blocks, append(d.given, expect)...)
}
