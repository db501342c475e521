// Package sqldriver is the database/sql driver, named "clickhouse-native":
//
//	import _ "github.com/chnative/chnative/sqldriver"
//
//	db, err := sql.Open("clickhouse-native", "clickhouse://localhost:9000")
//
// Arguments and options are those of package chnative. [Rows] inserts a slice
// of structs, [Scan] scans into any type that chnative can, and [Conn] leads to
// the rest of that package.
//
// # Transactions
//
// A transaction is a batch. The rows given to its prepared INSERTs wait, unseen
// by reads, until Commit stores them or Rollback drops them. Any other write
// runs at once, after the rows that came before it, and cannot be rolled back.
// Outside a transaction, every Exec is stored before it returns.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/internal/transport"
)

func init() { sql.Register("clickhouse-native", nativeDriver{}) }

type nativeDriver struct{}

func (d nativeDriver) Open(dsn string) (driver.Conn, error) {
	opened, err := d.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	return opened.Connect(context.Background())
}

func (nativeDriver) OpenConnector(dsn string) (driver.Connector, error) {
	config, err := chnative.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return NewConnector(config)
}

// NewConnector returns a connector for [sql.OpenDB]. The pool is then
// database/sql's, so size it with [sql.DB.SetMaxOpenConns] and its kin.
func NewConnector(config *chnative.Config) (driver.Connector, error) {
	dialer, err := transport.NewDialer((*transport.Config)(config))
	if err != nil {
		return nil, err
	}
	return connector{dialer}, nil
}

type connector struct{ dialer *transport.Dialer }

func (connector) Driver() driver.Driver { return nativeDriver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	socket := c.dialer.NewConn()
	if err := socket.Connect(ctx); err != nil {
		return nil, err
	}
	return &connection{conn: socket}, nil
}

// Rows makes a slice the argument of an INSERT without values, which then stores
// it as [chnative.Insert] does. If the statement lists columns, only those are set.
func Rows[T any](rows []T) any { return statement.Slice[T](rows) }

// Conn gives the typed API to the connection that [sql.Conn.Raw] passes to its
// function. It must not be used after that function returns.
//
// It sees through wrappers of the driver, such as otelsql, that have a method
// Raw or Unwrap or that pass on [driver.NamedValueChecker]. What runs on the
// result bypasses them.
func Conn(driverConn any) (*chnative.Conn, error) {
	switch c := driverConn.(type) {
	case *connection:
		return chnative.NewConn(c.conn), nil
	case interface{ Raw() driver.Conn }:
		return Conn(c.Raw())
	case interface{ Unwrap() driver.Conn }:
		return Conn(c.Unwrap())
	case driver.NamedValueChecker:
		var probe connectionProbe
		_ = c.CheckNamedValue(&driver.NamedValue{Ordinal: 1, Value: &probe}) // another driver's refuses it
		if probe.found != nil {
			return Conn(probe.found)
		}
	}
	return nil, fmt.Errorf("%T is not a connection of the clickhouse-native driver", driverConn)
}

// A connectionProbe is an argument that the connection fills in when it checks it.
// Wrappers must pass that call on, or no slice or option would reach the driver.
type connectionProbe struct{ found *connection }
