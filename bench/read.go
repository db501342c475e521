//go:build unix

package main

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"strings"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
)

const selectAll = "SELECT * FROM " + source

// structReaders make a struct of each row.
func (t table[T, C]) structReaders() sides {
	byName := selectFields[T]()
	return sides{
		ours: withOurs(func(client *chnative.Client) uint64 { return t.sumOf(client, selectAll) }),
		ourColumns: withOurs(func(client *chnative.Client) (sum uint64) {
			for columns, err := range chnative.QueryColumns[C](ctx, client, selectAll) {
				check(err)
				sum += t.sumColumns(&columns)
			}
			return sum
		}),
		chGo: t.withChGo(func(client *ch.Client, m mapping[T, C]) uint64 {
			return t.chGoSumOf(client, m, selectAll)
		}),
		clickhouseGo: withClickhouseGo(t.sumScannedStructs),
		clickhouseGoByHand: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			return sumScanned(must(conn.Query(t.clickhouseGoContext(), byName)), t.sum)
		}),
	}
}

func (t table[T, C]) sumOf(client *chnative.Client, query string, args ...any) (sum uint64) {
	for row, err := range chnative.Query[T](ctx, client, query, args...) {
		check(err)
		sum += t.sum(row)
	}
	return sum
}

// A doer is a client or a pool of ch-go.
type doer interface {
	Do(context.Context, ch.Query) error
}

func (t table[T, C]) chGoSumOf(client doer, m mapping[T, C], query string) (sum uint64) {
	t.chGoQuery(client, m, query, func(rows int) {
		for i := range rows {
			sum += t.sum(m.get(i))
		}
	})
	return sum
}

// chGoQuery calls use for each block, once the mapping's columns hold it.
func (t table[T, C]) chGoQuery(client doer, m mapping[T, C], query string, use func(rows int)) {
	results := make(proto.Results, len(m.columns))
	for i, column := range m.columns {
		results[i] = proto.ResultColumn{Name: column.Name, Data: column.Data.(proto.ColResult)}
	}
	q := ch.Query{Body: query, Result: results, OnResult: func(_ context.Context, block proto.Block) error {
		if block.Rows > 0 {
			use(block.Rows)
		}
		return nil
	}}
	if t.hasJSON {
		q.Settings = []ch.Setting{{Key: jsonAsText, Value: "1"}}
	}
	check(client.Do(ctx, q))
}

func (t table[T, C]) clickhouseGoContext() context.Context {
	if !t.hasJSON {
		return ctx
	}
	return clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{jsonFlattened: 1}))
}

func (t table[T, C]) sumScannedStructs(conn clickhouse.Conn) (sum uint64) {
	var row, zero T
	rows := must(conn.Query(t.clickhouseGoContext(), selectAll))
	for rows.Next() {
		row = zero
		check(rows.ScanStruct(&row))
		sum += t.sum(row)
	}
	check(errors.Join(rows.Err(), rows.Close()))
	return sum
}

// columnReaders make a slice of Go values of each column of each block.
func (d *dataset[T, C]) columnReaders() sides {
	tally := func(columns *C) uint64 {
		if d.auditing {
			return d.sumColumns(columns)
		}
		return uint64(length(columns))
	}
	var loaded C
	return sides{
		ours: withOurs(func(client *chnative.Client) (sum uint64) {
			for columns, err := range chnative.QueryColumns[C](ctx, client, selectAll) {
				check(err)
				sum += tally(&columns)
			}
			return sum
		}),
		chGo: d.withChGo(func(client *ch.Client, m mapping[T, C]) (sum uint64) {
			d.chGoQuery(client, m, selectAll, func(int) {
				reslice(&loaded, 0, 0)
				m.load(&loaded)
				sum += tally(&loaded)
			})
			return sum
		}),
	}
}

// rowReaders give each row's values by position. Unless scan is set, chnative
// leaves them in their Row, as a tool would that knows no columns.
func (d *dataset[T, C]) rowReaders(scan bool) sides {
	query := selectFields[T]()
	return sides{
		ours: withOurs(func(client *chnative.Client) (sum uint64) {
			var row, zero T
			fields := pointersTo(&row)
			for r, err := range chnative.Query[chnative.Row](ctx, client, query) {
				check(err)
				if !scan && !d.auditing {
					sum++
					continue
				}
				row = zero
				check(r.Scan(fields...))
				sum += d.sum(row)
			}
			return sum
		}),
		clickhouseGo: withClickhouseGo(func(conn clickhouse.Conn) uint64 {
			sum := d.sum
			if !scan && !d.auditing {
				sum = func(T) uint64 { return 1 }
			}
			return sumScanned(must(conn.Query(ctx, query)), sum)
		}),
	}
}

func (t table[T, C]) sqlReaders() sides {
	query := selectFields[T]()
	return withSQL(func(db *sql.DB) uint64 { return sumScanned(must(db.Query(query)), t.sum) })
}

// scanner is the rows of database/sql, or of clickhouse-go.
type scanner interface {
	Next() bool
	Scan(...any) error
	Err() error
	Close() error
}

func sumScanned[T any](rows scanner, of func(T) uint64) (sum uint64) {
	var row, zero T
	fields := pointersTo(&row)
	for rows.Next() {
		row = zero
		check(rows.Scan(fields...))
		sum += of(row)
	}
	check(errors.Join(rows.Err(), rows.Close()))
	return sum
}

func pointersTo[T any](row *T) (pointers []any) {
	for _, field := range fieldsOf(row) {
		pointers = append(pointers, field.Addr().Interface())
	}
	return pointers
}

// fieldNames are in the order of fieldsOf.
func fieldNames[T any]() (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if !field.Anonymous {
			names = append(names, field.Name)
		}
	}
	return names
}

func fieldList[T any]() string {
	return strings.Join(fieldNames[T](), ", ")
}

func selectFields[T any]() string {
	return "SELECT " + fieldList[T]() + " FROM " + source
}
