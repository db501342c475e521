package chnative

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Config says how to connect. Only Hosts is required: zero means the default.
// The names in brackets are the keys of a DSN; see [ParseDSN].
//
// Printing or logging a Config never shows its password.
type Config struct {
	// Hosts are host:port addresses. The port defaults to 9000, or 9440 with TLS.
	Hosts []string
	// Strategy picks the host of each statement: conn.InOrder, conn.RoundRobin or
	// conn.Random (connection_open_strategy).
	Strategy conn.Strategy
	// Database defaults to the user's own, and User to "default".
	Database, User, Password string
	// Credentials, if set, is asked at each dial, for secrets that rotate.
	Credentials func(context.Context) (Credentials, error)
	// Settings go with every query.
	Settings Settings

	// Secure turns TLS on, as does a CA file, a certificate or TLS (secure).
	Secure bool
	// SkipVerify accepts any certificate, and so any impostor (skip_verify).
	SkipVerify bool
	// TLSServerName is the name to verify, by default the host's (tls_server_name).
	TLSServerName string
	// TLSCAFile holds the PEM certificates to trust, instead of the system's (tls_ca_file).
	TLSCAFile string
	// TLSCertFile and TLSKeyFile are the client's certificate, read at each
	// dial (tls_cert_file, tls_key_file).
	TLSCertFile, TLSKeyFile string
	// TLS is a whole configuration, which the fields above then amend.
	TLS *tls.Config

	// Dial replaces the TCP dialer, which has keep-alive on. TLS goes on top.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// DialTimeout limits connecting and logging in to one host (dial_timeout). By
	// default that is 10 s, but the last host to be tried gets 1 min for its login.
	DialTimeout time.Duration
	// ReadTimeout limits how long the server may be silent: 5 min (read_timeout).
	ReadTimeout time.Duration
	// WriteTimeout limits how long it may not read: as ReadTimeout (write_timeout).
	WriteTimeout time.Duration

	// Compression is how blocks are sent: LZ4 by default. With any but
	// compress.None the server compresses too, by the method of its setting
	// network_compression_method (compress, compress_level).
	Compression      compress.Method
	CompressionLevel int

	// MaxOpenConns is the size of a client's pool, and so the most sockets to one host: 10 (max_open_conns).
	MaxOpenConns int
	// MaxIdleConns is how many of them may stay open unused: all (max_idle_conns).
	MaxIdleConns int
	// ConnMaxIdleTime closes a pool's unused connections: 10 min (conn_max_idle_time).
	ConnMaxIdleTime time.Duration
	// ConnMaxLifetime replaces older connections between queries: 1 h (conn_max_lifetime).
	ConnMaxLifetime time.Duration
	// AcquireTimeout limits the wait for a pool that is all in use: 30 s (acquire_timeout).
	AcquireTimeout time.Duration
	// PoolName names the pool in traces and metrics: its hosts and database (pool_name).
	PoolName string

	// Limits bound a block from the server (max_block_bytes, max_depth).
	native.Limits
	// MaxFrameSize bounds a compression frame: 64 MiB (max_frame_size).
	MaxFrameSize int
	// Revision is the protocol revision to announce: 54488 (protocol_revision).
	Revision int
	// Product names the application in the server's query log (client_info_product).
	Product string

	// Tracer and Logger see each connect, query and insert. Logger also gets the
	// server's logs, for queries with the setting send_logs_level.
	Tracer Tracer
	Logger *slog.Logger
	// Debug logs to standard error if there is no Logger (debug).
	Debug bool
	// LogValues leaves literals, and so arguments, in the SQL and the errors
	// that Tracer and Logger see.
	LogValues bool
}

// ParseDSN parses
//
//	clickhouse://[user[:password]@]host[:port][,host...][/database][?key=value&...]
//
// The keys are those named in [Config], and username, password, database, hosts
// and alt_hosts. A key of another driver is honoured or refused, and any other
// is a server setting. The scheme may also be tcp. An error never repeats a
// value from the DSN.
func ParseDSN(dsn string) (*Config, error) {
	config, err := transport.ParseDSN(dsn)
	return (*Config)(config), err
}

// DSN returns the text that [ParseDSN] turns back into c, password included.
// The fields that have no key, such as TLS and Dial, are left out.
func (c Config) DSN() string { return transport.Config(c).DSN() }

// String returns the DSN with the password hidden.
func (c Config) String() string { return transport.Config(c).String() }

// GoString implements fmt.GoStringer, to hide the password.
func (c Config) GoString() string { return c.String() }

// LogValue implements slog.LogValuer, to hide the password.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }
