//go:build unix

package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/chnative/chnative"
)

func ourWriter(write func(*chnative.Client) error) side {
	return withOurs(func(client *chnative.Client) uint64 {
		check(write(client))
		return 0
	})
}

func ourInsert[T any](rows []T) side {
	return ourWriter(func(client *chnative.Client) error { return chnative.Insert(ctx, client, sink, rows) })
}

// structWriters may send the rows as they encode them.
func (d *dataset[T, C]) structWriters() sides {
	return d.writersOf(ourInsert(d.all()), d.peerBlock)
}

// batchWriters hold all the rows before they send any.
func (d *dataset[T, C]) batchWriters() sides {
	rows := d.all()
	return d.writersOf(ourWriter(func(client *chnative.Client) error {
		batch := must(chnative.NewBatch[T](ctx, client, sink))
		for i := range rows {
			check(batch.Append(rows[i]))
		}
		return batch.Send(ctx)
	}), len(rows))
}

// writersOf returns own, and peers that write structs in blocks of perBlock rows.
func (d *dataset[T, C]) writersOf(own side, perBlock int) sides {
	rows := d.all()
	var columns C
	return sides{
		ours: own,
		ourColumns: ourWriter(func(client *chnative.Client) error {
			reslice(&columns, 0, 0)
			for i := range rows {
				d.add(&columns, &rows[i])
			}
			return chnative.InsertColumns(ctx, client, sink, columns)
		}),
		chGo: d.chGoWriter(perBlock, func(m mapping[T, C], lo, hi int) {
			for i := lo; i < hi; i++ {
				m.put(&rows[i])
			}
		}),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			batch := must(conn.PrepareBatch(ctx, "INSERT INTO "+sink))
			sendBatch(batch, len(rows), perBlock, func(i int) error { return batch.AppendStruct(&rows[i]) })
			return 0
		}),
		clickhouseGoByHand: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			clickhouseGoInsert(ctx, conn, rows, perBlock)
			return 0
		}),
	}
}

// chGoWriter makes one INSERT, for each block of which fill puts the rows lo to hi in the columns.
func (d *dataset[T, C]) chGoWriter(perBlock int, fill func(m mapping[T, C], lo, hi int)) side {
	return d.withChGo(func(client *ch.Client, m mapping[T, C]) uint64 {
		sent := 0
		next := func(context.Context) error {
			m.columns.Reset()
			if sent == d.count {
				return io.EOF
			}
			end := min(sent+perBlock, d.count)
			fill(m, sent, end)
			sent = end
			return nil
		}
		check(next(ctx))
		check(client.Do(ctx, ch.Query{Body: m.columns.Into(sink), Input: m.columns, OnInput: next}))
		return 0
	})
}

// clickhouseGoInsert is its cheapest way with structs: Append, with a pointer to each
// field, so that it need not be boxed. Strings go by value, as its LowCardinality
// column would take equal pointers for equal strings.
func clickhouseGoInsert[T any](ctx context.Context, conn clickhouse.Conn, rows []T, perBlock int) {
	var row T
	fields := fieldsOf(&row)
	values := pointersTo(&row)
	var direct []int
	for j, field := range fields {
		if kind := field.Kind(); kind == reflect.String || kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
			direct = append(direct, j)
		}
	}
	batch := must(conn.PrepareBatch(ctx, insertFields[T]()))
	sendBatch(batch, len(rows), perBlock, func(i int) error {
		row = rows[i]
		for _, j := range direct {
			values[j] = fields[j].Interface()
		}
		return batch.Append(values...)
	})
}

// sendBatch calls add so many times, and ends a block after each perBlock of those.
func sendBatch(batch driver.Batch, times, perBlock int, add func(i int) error) {
	for i := range times {
		if i > 0 && i%perBlock == 0 {
			check(batch.Flush())
		}
		check(add(i))
	}
	check(batch.Send())
}

// columnWriters start from a slice of Go values for each column.
func (d *dataset[T, C]) columnWriters() sides {
	var columns C
	for i := range d.all() {
		d.add(&columns, &d.held[i])
	}
	return sides{
		ours: ourWriter(func(client *chnative.Client) error { return chnative.InsertColumns(ctx, client, sink, columns) }),
		chGo: d.chGoWriter(d.peerBlock, func(m mapping[T, C], lo, hi int) {
			part := columns
			reslice(&part, lo, hi)
			m.store(&part)
		}),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			batch := must(conn.PrepareBatch(ctx, insertFields[T]()))
			parts := (d.count + d.peerBlock - 1) / d.peerBlock
			sendBatch(batch, parts, 1, func(i int) (err error) {
				for j, column := range fieldsOf(&columns) {
					part := column.Slice(i*d.peerBlock, min((i+1)*d.peerBlock, d.count))
					err = errors.Join(err, batch.Column(j).Append(part.Interface()))
				}
				return err
			})
			return 0
		}),
	}
}

// boxed returns each row as a []any, so that no side is charged for making those.
func (d *dataset[T, C]) boxed() [][]any {
	values := make([][]any, d.count)
	for i := range d.all() {
		for _, field := range fieldsOf(&d.held[i]) {
			values[i] = append(values[i], field.Interface())
		}
	}
	return values
}

// rowWriters take each row's values by position.
func (d *dataset[T, C]) rowWriters() sides {
	values := d.boxed()
	names := fieldNames[T]()
	rows := make([]chnative.Row, len(values))
	for i := range rows {
		rows[i] = chnative.Row{Columns: names, Values: values[i]}
	}
	return sides{
		ours: ourInsert(rows),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			batch := must(conn.PrepareBatch(ctx, insertFields[T]()))
			sendBatch(batch, len(values), d.peerBlock, func(i int) error { return batch.Append(values[i]...) })
			return 0
		}),
	}
}

func insertFields[T any]() string {
	return "INSERT INTO " + sink + " (" + fieldList[T]() + ")"
}

func (d *dataset[T, C]) sqlWriters() sides {
	values := d.boxed()
	return withSQL(func(db *sql.DB) uint64 {
		sqlInsert(db, insertFields[T](), values)
		return 0
	})
}

func sqlInsert(db *sql.DB, statement string, rows [][]any) {
	tx := must(db.Begin())
	prepared := must(tx.Prepare(statement))
	for _, values := range rows {
		must(prepared.Exec(values...))
	}
	check(tx.Commit())
}

// recordWriters start from objects as encoding/json decodes them, with no key for a NULL.
func (d *dataset[T, C]) recordWriters() sides {
	var records []chnative.Record
	var objects []map[string]any
	for _, row := range d.all() {
		var object map[string]any
		check(json.Unmarshal(must(json.Marshal(row)), &object))
		maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
		objects = append(objects, object)
		records = append(records, object)
	}
	return sides{ours: ourInsert(records), jsonOverHTTP: d.httpWriter(objects)}
}

// httpWriter does not compress, which on loopback would only cost it CPU.
func (b *bench) httpWriter(objects []map[string]any) side {
	return func(config chnative.Config) (func() uint64, func()) {
		address := must(url.Parse(b.http))
		address.RawQuery = url.Values{
			"database":               {config.Database},
			"date_time_input_format": {"best_effort"},
			"query":                  {"INSERT INTO " + sink + " FORMAT JSONEachRow"},
		}.Encode()
		var body bytes.Buffer
		run := func() uint64 {
			body.Reset()
			encoder := json.NewEncoder(&body)
			encoder.SetEscapeHTML(false)
			for _, object := range objects {
				check(encoder.Encode(object))
			}
			response := must(http.Post(address.String(), "application/x-ndjson", &body))
			defer response.Body.Close()
			reply := must(io.ReadAll(response.Body))
			if response.StatusCode != http.StatusOK {
				panic(fmt.Sprintf("%s: %s", response.Status, reply))
			}
			return 0
		}
		return run, http.DefaultClient.CloseIdleConnections
	}
}
