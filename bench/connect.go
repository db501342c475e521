//go:build unix

package main

import (
	"database/sql"
	"maps"
	"runtime"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/sqldriver"
)

// Each function that starts with "with" makes a side from what a driver does with its connection.

func withOurs(work func(*chnative.Client) uint64) side {
	return func(config chnative.Config) (func() uint64, func()) {
		client := must(chnative.OpenConfig(ctx, &config))
		return func() uint64 { return work(client) }, client.Close
	}
}

// withChGo gives work the same mapping each time, so that it reuses its columns.
func (t table[T, C]) withChGo(work func(*ch.Client, mapping[T, C]) uint64) side {
	return func(config chnative.Config) (func() uint64, func()) {
		client := must(ch.Dial(ctx, chGoOptions(config)))
		m := t.mapping()
		return func() uint64 { return work(client, m) }, func() { check(client.Close()) }
	}
}

func withClickhouseGo(work func(clickhouse.Conn) uint64) side {
	return func(config chnative.Config) (func() uint64, func()) {
		conn := must(clickhouse.Open(clickhouseGoOptions(config)))
		check(conn.Ping(ctx))
		run := func() uint64 {
			sum := work(conn)
			awaitIdle(conn)
			return sum
		}
		return run, func() { check(conn.Close()) }
	}
}

// awaitIdle spares clickhouse-go a dial: it returns a connection to its pool a moment after the query's end.
func awaitIdle(conn clickhouse.Conn) {
	for conn.Stats().Idle == 0 {
		runtime.Gosched()
	}
}

// withSQL returns the sides of the two database/sql drivers, which run the same code.
func withSQL(work func(*sql.DB) uint64) sides {
	with := func(open func(chnative.Config) *sql.DB) side {
		return func(config chnative.Config) (func() uint64, func()) {
			db := open(config)
			check(db.Ping())
			return func() uint64 { return work(db) }, func() { check(db.Close()) }
		}
	}
	return sides{ours: with(openOurDB), clickhouseGo: with(openClickhouseGoDB)}
}

func openOurDB(config chnative.Config) *sql.DB {
	return sql.OpenDB(must(sqldriver.NewConnector(&config)))
}

func openClickhouseGoDB(config chnative.Config) *sql.DB {
	return clickhouse.OpenDB(clickhouseGoOptions(config))
}

func chGoOptions(config chnative.Config) ch.Options {
	options := ch.Options{Address: config.Hosts[0], Database: config.Database, User: config.User, Password: config.Password}
	switch config.Compression {
	case compress.LZ4:
		options.Compression = ch.CompressionLZ4
	case compress.ZSTD:
		options.Compression = ch.CompressionZSTD
	}
	for name, value := range config.Settings {
		options.Settings = append(options.Settings, ch.Setting{Key: name, Value: value.(string)})
	}
	return options
}

func clickhouseGoOptions(config chnative.Config) *clickhouse.Options {
	options := &clickhouse.Options{
		Addr:         config.Hosts,
		Auth:         clickhouse.Auth{Database: config.Database, Username: config.User, Password: config.Password},
		Settings:     clickhouse.Settings(maps.Clone(config.Settings)),
		MaxOpenConns: config.MaxOpenConns,
		MaxIdleConns: config.MaxOpenConns,
	}
	switch config.Compression {
	case compress.LZ4:
		options.Compression = &clickhouse.Compression{Method: clickhouse.CompressionLZ4}
	case compress.ZSTD:
		options.Compression = &clickhouse.Compression{Method: clickhouse.CompressionZSTD}
	}
	return options
}
