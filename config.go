package chnative

import "github.com/chnative/chnative/internal/transport"

// Config says how to connect; [ParseDSN] makes one.
type Config = transport.Config

// ParseDSN parses clickhouse://user:password@host:9000/database?key=value.
func ParseDSN(dsn string) (*Config, error) { return transport.ParseDSN(dsn) }
