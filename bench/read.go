//go:build unix

package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"iter"
	"net"
	"runtime"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

func (t table[T]) sumOf(client *chnative.Client, query string) (sum uint64) {
	for row, err := range chnative.Query[T](ctx, client, query) {
		check(err)
		sum += t.sum(row)
	}
	return sum
}

// chGoReader calls use for each block, with the same columns each time.
func (t table[T]) chGoReader(query string, use func(m mapping[T], rows int) uint64) side {
	return withChGo(func(client *ch.Client) func() uint64 {
		m, q := t.mapping(), ch.Query{Body: query}
		if t.reading != nil {
			m = t.reading()
		}
		var results proto.Results
		for _, column := range m.columns {
			results = append(results, proto.ResultColumn{Name: column.Name, Data: column.Data.(proto.ColResult)})
		}
		if q.Result = results; t.chGoSetting != "" {
			q.Settings = []ch.Setting{{Key: t.chGoSetting, Value: "1"}}
		}
		return func() (sum uint64) {
			q.OnResult = func(_ context.Context, block proto.Block) error {
				sum += use(m, block.Rows)
				return nil
			}
			check(client.Do(ctx, q))
			return sum
		}
	})
}

func (t table[T]) sumMapped(m mapping[T], rows int) (sum uint64) {
	for i := range rows {
		sum += t.sum(m.get(i))
	}
	return sum
}

func (t table[T]) structReaders(query string) map[string]side {
	return map[string]side{
		ours: withOurs(func(client *chnative.Client) func() uint64 { return func() uint64 { return t.sumOf(client, query) } }),
		chGo: t.chGoReader(query, t.sumMapped),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) func() uint64 {
			ctx := ctx
			if t.chGoSetting != "" {
				ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"output_format_native_use_flattened_dynamic_and_json_serialization": 1}))
			}
			return func() (sum uint64) {
				var row, zero T
				rows := must(conn.Query(ctx, query))
				for ; rows.Next(); row = zero {
					check(rows.ScanStruct(&row))
					sum += t.sum(row)
				}
				check(errors.Join(rows.Err(), rows.Close()))
				// The connection returns to the pool a moment later; a query before that would dial again.
				for conn.Stats().Idle == 0 {
					runtime.Gosched()
				}
				return sum
			}
		}),
	}
}

func countRows(blocks iter.Seq2[*native.Block, error]) (rows uint64) {
	for block, err := range blocks {
		rows += uint64(must(block, err).Rows())
	}
	return rows
}

// tally counts the rows of blocks or, in an audit, takes their checksum.
func (d *dataset[T]) tally(blocks iter.Seq2[*native.Block, error]) (sum uint64) {
	if !d.auditing {
		return countRows(blocks)
	}
	for row, err := range chnative.Decode[T](blocks) {
		sum += d.sum(must(row, err))
	}
	return sum
}

// blockReaders decode every column, and count the rows.
func (d *dataset[T]) blockReaders(options ...any) map[string]side {
	return map[string]side{
		ours: withOurs(func(client *chnative.Client) func() uint64 {
			return func() uint64 { return d.tally(client.Blocks(ctx, selectAll, options...)) }
		}),
		chGo: d.chGoReader(selectAll, func(m mapping[T], rows int) uint64 {
			if d.auditing {
				return d.sumMapped(m, rows)
			}
			return uint64(rows)
		}),
	}
}

// A tap remembers what a query sent, and how much came back.
type tap struct {
	net.Conn
	request  []byte
	received int
}

func (t *tap) Write(p []byte) (int, error) {
	t.request, t.received = append(t.request[:0], p...), 0
	return t.Conn.Write(p)
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	t.received += n
	return n, err
}

// drain runs a query until the replayer has recorded it, and from then on only empties the socket.
func drain(query string) side {
	return func(config chnative.Config) (func() uint64, func()) {
		socket := new(tap)
		config.Dial = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
			socket.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
			return socket, err
		}
		client, buffer := must(chnative.OpenConfig(ctx, &config)), make([]byte, 256<<10)
		var runs int
		var rows uint64
		return func() uint64 {
			if runs++; runs <= 2 {
				rows = countRows(client.Blocks(ctx, query))
				return rows
			}
			must(socket.Conn.Write(socket.request))
			for left := socket.received; left > 0; {
				left -= must(socket.Conn.Read(buffer))
			}
			return rows
		}, client.Close
	}
}

func (t table[T]) sqlReaders(query string, rows int) map[string]side {
	sample := []driver.Value{epoch, uint64(1), "gateway", "info", "message", uuid.Nil.String(), 0.5, int32(200)}
	return withSQLAndFloor(sample, rows, func(db *sql.DB) (sum uint64) {
		var row T
		rows, fields := must(db.Query(query)), t.fields(&row)
		for rows.Next() {
			check(rows.Scan(fields...))
			sum += t.sum(row)
		}
		check(errors.Join(rows.Err(), rows.Close()))
		return sum
	})
}
