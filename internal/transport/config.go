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
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/native"
)

// A Config has the fields of chnative.Config, which describes them. The two
// convert to each other, so the compiler keeps them alike.
type Config struct {
	Hosts                    []string
	Strategy                 conn.Strategy
	Database, User, Password string
	Credentials              func(context.Context) (conn.Credentials, error)
	Settings                 Settings

	Secure                  bool
	SkipVerify              bool
	TLSServerName           string
	TLSCAFile               string
	TLSCertFile, TLSKeyFile string
	TLS                     *tls.Config

	Dial         func(ctx context.Context, network, address string) (net.Conn, error)
	DialTimeout  time.Duration
	ReadTimeout  time.Duration
	WriteTimeout time.Duration

	Compression      compress.Method
	CompressionLevel int

	MaxOpenConns    int
	MaxIdleConns    int
	ConnMaxIdleTime time.Duration
	ConnMaxLifetime time.Duration
	AcquireTimeout  time.Duration
	PoolName        string

	native.Limits
	MaxFrameSize int
	Revision     int
	Product      string

	Tracer    conn.Tracer
	Logger    *slog.Logger
	Debug     bool
	LogValues bool
}

// String returns the DSN with the password hidden.
func (c Config) String() string {
	if c.Password != "" {
		c.Password = "xxxxx"
	}
	return c.DSN()
}

func (c *Config) usesTLS() bool {
	return c.Secure || c.TLS != nil || c.TLSCAFile != "" || c.TLSCertFile != ""
}

// check finds the mistakes that need no file or server to be seen.
func (c *Config) check() error {
	switch {
	case len(c.Hosts) == 0:
		return errors.New("no host")
	case c.Strategy > conn.Random || c.Compression > compress.None:
		return errors.New("unknown strategy or compression method")
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return errors.New("tls_cert_file and tls_key_file go together")
	case c.TLSServerName != "" && !c.usesTLS():
		return errors.New("tls_server_name needs secure=true")
	case c.Revision != 0 && (c.Revision < packet.MinRevision || c.Revision > packet.MaxRevision):
		return fmt.Errorf("protocol_revision must be from %d to %d", packet.MinRevision, packet.MaxRevision)
	case min(c.DialTimeout, c.ReadTimeout, c.WriteTimeout, c.ConnMaxIdleTime, c.ConnMaxLifetime, c.AcquireTimeout) < 0,
		min(c.CompressionLevel, c.MaxOpenConns, c.MaxIdleConns, c.MaxBlockSize, c.MaxDepth, c.MaxFrameSize) < 0:
		return errors.New("a size or a timeout is negative")
	case c.CompressionLevel > 22:
		return errors.New("compress_level is above 22")
	case c.Settings[conn.DeduplicationToken] != nil:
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
	c.WriteTimeout = cmp.Or(c.WriteTimeout, c.ReadTimeout)
	c.PoolName = cmp.Or(c.PoolName, strings.Join(c.Hosts, ",")+"/"+c.Database)
	c.MaxOpenConns = cmp.Or(c.MaxOpenConns, 10)
	c.MaxIdleConns = cmp.Or(c.MaxIdleConns, c.MaxOpenConns)
	c.ConnMaxIdleTime = cmp.Or(c.ConnMaxIdleTime, 10*time.Minute)
	c.ConnMaxLifetime = cmp.Or(c.ConnMaxLifetime, time.Hour)
	c.AcquireTimeout = cmp.Or(c.AcquireTimeout, 30*time.Second)
	c.Revision = cmp.Or(c.Revision, packet.DefaultRevision)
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
			host = strings.Trim(address, "[]")
			port = "9000"
			if c.usesTLS() {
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
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca_file: %s holds no PEM certificate", c.TLSCAFile)
		}
	}
	if c.TLSCertFile != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(c.TLSCertFile, c.TLSKeyFile)
			return &pair, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("tls_cert_file: %w", err)
		}
	}
	return config, nil
}
