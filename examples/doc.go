// Package examples has whole programs, one to a folder. Each starts a server,
// unless CLICKHOUSE_DSN names one, and works in a database that it drops again.
package examples
