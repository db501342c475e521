//go:build unix

package main

import (
	"database/sql"
	"maps"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/sqldriver"
)

// Each of these makes a side from what a driver does with its connection.

func withOurs(work func(*chnative.Client) func() uint64) side {
	return func(config chnative.Config) (func() uint64, func()) {
		client := must(chnative.OpenConfig(ctx, &config))
		return work(client), client.Close
	}
}

func withChGo(work func(*ch.Client) func() uint64) side {
	return func(config chnative.Config) (func() uint64, func()) {
		options := ch.Options{
			Address: config.Hosts[0], Database: config.Database, User: config.User, Password: config.Password,
			Compression: map[compress.Method]ch.Compression{compress.LZ4: ch.CompressionLZ4, compress.ZSTD: ch.CompressionZSTD}[config.Compression],
		}
		for name, value := range config.Settings {
			options.Settings = append(options.Settings, ch.Setting{Key: name, Value: value.(string)})
		}
		client := must(ch.Dial(ctx, options))
		return work(client), func() { check(client.Close()) }
	}
}

func clickhouseGoOptions(config chnative.Config) *clickhouse.Options {
	options := &clickhouse.Options{
		Addr: config.Hosts, Auth: clickhouse.Auth{Database: config.Database, Username: config.User, Password: config.Password},
		Settings: clickhouse.Settings{}, MaxOpenConns: 1,
	}
	maps.Copy(options.Settings, config.Settings)
	if method, on := map[compress.Method]clickhouse.CompressionMethod{compress.LZ4: clickhouse.CompressionLZ4, compress.ZSTD: clickhouse.CompressionZSTD}[config.Compression]; on {
		options.Compression = &clickhouse.Compression{Method: method}
	}
	return options
}

func withClickhouseGo(work func(clickhouse.Conn) func() uint64) side {
	return func(config chnative.Config) (func() uint64, func()) {
		conn := must(clickhouse.Open(clickhouseGoOptions(config)))
		check(conn.Ping(ctx))
		return work(conn), func() { check(conn.Close()) }
	}
}

// withSQL returns the sides of the two database/sql drivers, which run the same code.
func withSQL(work func(*sql.DB) uint64) map[string]side {
	with := func(db *sql.DB) (func() uint64, func()) {
		check(db.Ping())
		return func() uint64 { return work(db) }, func() { check(db.Close()) }
	}
	return map[string]side{
		ours: func(config chnative.Config) (func() uint64, func()) {
			return with(sql.OpenDB(must(sqldriver.NewConnector(&config))))
		},
		clickhouseGo: func(config chnative.Config) (func() uint64, func()) {
			return with(clickhouse.OpenDB(clickhouseGoOptions(config)))
		},
	}
}
