//go:build unix

package main

import (
	"context"
	"database/sql"
	"io"
	"slices"
	"sync"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/sqldriver"
)

// sink is the table that is written to. It keeps a side's first run, for checking, and then drops all.
const sink = "sink"

// peerBlock is the size of the blocks that the peers stream: the server's own.
const peerBlock = 65536

func writer(write func(*chnative.Client)) side {
	return withOurs(func(client *chnative.Client) func() uint64 {
		return func() uint64 {
			write(client)
			return 0
		}
	})
}

func insert[T any](rows []T) side {
	return writer(func(client *chnative.Client) { check(chnative.Insert(ctx, client, sink, rows)) })
}

// inserters send the rows as they encode them.
func (t table[T]) inserters(rows []T) map[string]side {
	return map[string]side{ours: insert(rows), chGo: t.chGoWriter(rows, peerBlock), clickhouseGo: clickhouseGoWriter(rows, peerBlock), floor: t.pretender(rows)}
}

// pretender encodes nothing. It looks at each row once, and sends one ready block for each whole block of them.
func (t table[T]) pretender(rows []T) side {
	var ready *native.Block
	for block, err := range chnative.Encode(must(native.NewBlock(t.structure)), func(yield func(T, error) bool) {
		for i := 0; i < len(rows) && yield(rows[i], nil); i++ {
		}
	}) {
		ready = must(block, err)
		break
	}
	return writer(func(client *chnative.Client) {
		check(client.InsertBlocks(ctx, sink, func(yield func(*native.Block, error) bool) {
			for part := range slices.Chunk(rows, ready.Rows()) {
				for i := range part {
					t.sum(part[i]) // through a field, so the compiler cannot drop it
				}
				if len(part) == ready.Rows() && !yield(ready, nil) {
					return
				}
			}
		}))
	})
}

// batchers hold all the rows before they send any.
func (t table[T]) batchers(rows []T) map[string]side {
	return map[string]side{
		ours: writer(func(client *chnative.Client) {
			batch := must(chnative.NewBatch[T](ctx, client, sink))
			for i := range rows {
				check(batch.Append(rows[i]))
			}
			check(batch.Send(ctx))
		}),
		chGo: t.chGoWriter(rows, len(rows)), clickhouseGo: clickhouseGoWriter(rows, len(rows)), floor: t.pretender(rows),
	}
}

func (t table[T]) chGoWriter(rows []T, perBlock int) side {
	return withChGo(func(client *ch.Client) func() uint64 {
		m := t.mapping()
		return func() uint64 {
			left := rows
			fill := func(context.Context) error {
				m.columns.Reset()
				n := min(perBlock, len(left))
				for i := range n {
					m.put(&left[i])
				}
				if left = left[n:]; n == 0 {
					return io.EOF
				}
				return nil
			}
			check(fill(ctx))
			check(client.Do(ctx, ch.Query{Body: m.columns.Into(sink), Input: m.columns, OnInput: fill}))
			return 0
		}
	})
}

func clickhouseGoWriter[T any](rows []T, perBlock int) side {
	return withClickhouseGo(func(conn clickhouse.Conn) func() uint64 {
		return func() uint64 {
			batch := must(conn.PrepareBatch(ctx, "INSERT INTO "+sink))
			for i := range rows {
				if i > 0 && i%perBlock == 0 {
					check(batch.Flush())
				}
				check(batch.AppendStruct(&rows[i]))
			}
			check(batch.Send())
			return 0
		}
	})
}

func (t table[T]) sqlRowWriters(rows []T) map[string]side {
	return withSQLAndFloor(nil, 0, func(db *sql.DB) uint64 {
		tx := must(db.Begin())
		stmt := must(tx.Prepare("INSERT INTO " + sink))
		for i := range rows {
			must(stmt.Exec(t.values(&rows[i])...))
		}
		check(tx.Commit())
		return 0
	})
}

func sqlSliceWriter[T any](rows []T) side {
	return withSQL(func(db *sql.DB) uint64 {
		must(db.Exec("INSERT INTO "+sink, sqldriver.Rows(rows)))
		return 0
	})[ours]
}

// ingester keeps one ingester for all the runs, as a service would.
func ingester[T any](rows []T) side {
	const producers = 16
	return func(config chnative.Config) (func() uint64, func()) {
		client := must(chnative.OpenConfig(ctx, &config))
		var in *chnative.Ingester[T]
		run := func() uint64 {
			if in == nil { // the table is made just before the first run
				in = must(chnative.NewIngester[T](ctx, client, sink, chnative.IngesterConfig{}))
			}
			var group sync.WaitGroup
			for p := range producers {
				group.Go(func() {
					for i := p * len(rows) / producers; i < (p+1)*len(rows)/producers; i++ {
						check(in.Add(ctx, rows[i]))
					}
				})
			}
			group.Wait()
			check(in.Flush(ctx))
			return 0
		}
		return run, func() {
			check(in.Close(ctx))
			client.Close()
		}
	}
}
