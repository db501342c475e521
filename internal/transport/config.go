package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Strategy is the order in which a new connection tries the hosts.
type Strategy uint8

// The strategies. With each, hosts that failed lately are tried last.
const (
	InOrder Strategy = iota
	RoundRobin
	Random
)

// Credentials are what a connection logs in with: a user and password, or else a JWT.
type Credentials struct{ User, Password, JWT string }

// A Config says how to connect. Only Hosts is required: zero means the default.
// The names in brackets are the keys of a DSN; see [ParseDSN].
//
// Printing or logging a Config never shows its password.
type Config struct {
	// Hosts are host:port addresses. The port defaults to 9000, or 9440 with TLS.
	Hosts    []string
	Strategy Strategy // (connection_open_strategy)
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
	// DialTimeout limits connecting and logging in to one host: 10 s (dial_timeout).
	DialTimeout time.Duration
	// ReadTimeout limits how long the server may be silent, or not read: 5 min (read_timeout).
	ReadTimeout time.Duration

	// Compression is how blocks are sent: LZ4 by default. With any but
	// compress.None the server compresses too, by the method of its setting
	// network_compression_method (compress, compress_level).
	Compression      compress.Method
	CompressionLevel int

	// MaxOpenConns is the size of a client's pool: 10 (max_open_conns).
	MaxOpenConns int
	// MaxIdleConns is how many of them may stay open unused: all (max_idle_conns).
	MaxIdleConns int
	// ConnMaxIdleTime closes a pool's unused connections: 10 min (conn_max_idle_time).
	ConnMaxIdleTime time.Duration
	// ConnMaxLifetime replaces older connections between queries: 1 h (conn_max_lifetime).
	ConnMaxLifetime time.Duration
	// AcquireTimeout limits the wait for a pool that is all in use: 30 s (acquire_timeout).
	AcquireTimeout time.Duration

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

// String returns the DSN with the password hidden.
func (c Config) String() string {
	if c.Password != "" {
		c.Password = "xxxxx"
	}
	return c.DSN()
}

// GoString implements fmt.GoStringer, to hide the password.
func (c Config) GoString() string { return c.String() }

// LogValue implements slog.LogValuer, to hide the password.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

func (c *Config) usesTLS() bool {
	return c.Secure || c.TLS != nil || c.TLSCAFile != "" || c.TLSCertFile != ""
}

// check finds the mistakes that need no file or server to be seen.
func (c *Config) check() error {
	switch {
	case len(c.Hosts) == 0:
		return errors.New("no host")
	case c.Strategy > Random || c.Compression > compress.None:
		return errors.New("unknown strategy or compression method")
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return errors.New("tls_cert_file and tls_key_file go together")
	case c.Revision != 0 && (c.Revision < proto.MinRevision || c.Revision > proto.MaxRevision):
		return fmt.Errorf("protocol_revision must be from %d to %d", proto.MinRevision, proto.MaxRevision)
	case min(c.DialTimeout, c.ReadTimeout, c.ConnMaxIdleTime, c.ConnMaxLifetime, c.AcquireTimeout) < 0,
		min(c.CompressionLevel, c.MaxOpenConns, c.MaxIdleConns, c.MaxBlockSize, c.MaxDepth, c.MaxFrameSize) < 0:
		return errors.New("a size or a timeout is negative")
	case c.CompressionLevel > 22:
		return errors.New("compress_level is above 22")
	case c.Settings[DeduplicationToken] != nil:
		return errTokenReused
	}
	_, err := c.Settings.encode()
	return err
}

// withDefaults returns a copy that shares nothing that the caller could change.
func (c Config) withDefaults() (_ Config, err error) {
	if err := c.check(); err != nil {
		return c, err
	}
	if c.Hosts, err = c.addresses(); err != nil {
		return c, err
	}
	c.Settings = maps.Clone(c.Settings)
	c.DialTimeout = cmp.Or(c.DialTimeout, 10*time.Second)
	c.ReadTimeout = cmp.Or(c.ReadTimeout, 5*time.Minute)
	c.MaxOpenConns = cmp.Or(c.MaxOpenConns, 10)
	c.MaxIdleConns = cmp.Or(c.MaxIdleConns, c.MaxOpenConns)
	c.ConnMaxIdleTime = cmp.Or(c.ConnMaxIdleTime, 10*time.Minute)
	c.ConnMaxLifetime = cmp.Or(c.ConnMaxLifetime, time.Hour)
	c.AcquireTimeout = cmp.Or(c.AcquireTimeout, 30*time.Second)
	c.Revision = cmp.Or(c.Revision, proto.DefaultRevision)
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	if c.Debug && c.Logger == nil {
		c.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	if c.usesTLS() {
		c.TLS, err = c.tlsConfig()
	}
	return c, err
}

// addresses returns Hosts, each with a port.
func (c *Config) addresses() ([]string, error) {
	all := slices.Clone(c.Hosts)
	for i, address := range all {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			if host, port = strings.Trim(address, "[]"), "9000"; c.usesTLS() {
				port = "9440"
			}
		}
		_, notIP := netip.ParseAddr(host)
		// The text stays out of the error: in a garbled DSN it may be part of the password.
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, "[]/?@,&#= ") ||
			notIP != nil && strings.ContainsAny(host, ":%") {
			return nil, fmt.Errorf("host number %d is not a valid host:port", i+1)
		}
		all[i] = net.JoinHostPort(host, port)
	}
	return all, nil
}

func (c *Config) tlsConfig() (*tls.Config, error) {
	config := cmp.Or(c.TLS, new(tls.Config)).Clone()
	config.InsecureSkipVerify = config.InsecureSkipVerify || c.SkipVerify
	config.ServerName = cmp.Or(c.TLSServerName, config.ServerName)
	if c.TLSCAFile != "" {
		pem, err := os.ReadFile(c.TLSCAFile)
		if err != nil {
			return nil, fmt.Errorf("tls_ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca_file: %s holds no PEM certificate", c.TLSCAFile)
		}
	}
	if certFile, keyFile := c.TLSCertFile, c.TLSKeyFile; certFile != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(certFile, keyFile)
			return &pair, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("tls_cert_file: %w", err)
		}
	}
	return config, nil
}
