// Package chtest gives a test or a program a real ClickHouse server, in one call.
//
//	func TestReport(t *testing.T) {
//		client, err := chnative.Open(t.Context(), chtest.DSN(t))
//		...
//	}
//
// The server comes from the first of these backends that is available:
//
//   - external: the server that CLICKHOUSE_DSN names. Its HTTP address is
//     CLICKHOUSE_HTTP_URL, or else port 8123 of its first host.
//   - embedded: ClickHouse 26.7 from its makers' chDB library, in a child
//     process that ends with its parent. It needs Linux on amd64 and, for a
//     download of 178 MB into the user's cache folder, npm.
//   - docker: the same version in a container.
//
// CHTEST_BACKEND chooses one by name. A server that chtest starts listens on
// loopback, and has the users default (no password), app (p@ss/w:rd), reader
// (reader, with readonly=1) and writer (writer, who may only INSERT).
//
// [NewCluster] gives a test four servers, as shards and replicas that it can kill and pause.
package chtest

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"html"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chnative/chnative"
)

//go:embed config/server.xml
var serverXML string

// A Config asks for an unusual server, which an external one cannot be.
type Config struct {
	// TimeZone is the server's, by default UTC.
	TimeZone string
	// Chunked makes the server require chunked framing.
	Chunked bool
	// Private asks for a server of the caller's own, which can be restarted.
	Private bool
	// Users are added to the usual ones.
	Users []User
}

func (c Config) isUsual() bool {
	return c.TimeZone == "" && !c.Chunked && !c.Private && len(c.Users) == 0
}

// xml returns the server's configuration, with more elements added.
func (c Config) xml(more string) string {
	if c.Chunked {
		more += "<proto_caps><send>chunked</send><recv>chunked</recv></proto_caps>"
	}
	return strings.NewReplacer(">UTC<", ">"+html.EscapeString(c.zone())+"<", "</clickhouse>", more+"</clickhouse>").Replace(serverXML)
}

func (c Config) zone() string { return cmp.Or(c.TimeZone, "UTC") }

// A Server is a running ClickHouse.
type Server struct {
	// DSN is for chnative.Open and sql.Open.
	DSN string
	// HTTP is the URL of the HTTP interface.
	HTTP string

	stop    func() error
	restart func(context.Context) error
}

// Start returns a server that is ready for queries. Close it when done.
func Start(ctx context.Context, config Config) (*Server, error) {
	dsn := os.Getenv("CLICKHOUSE_DSN")
	backend := strings.ToLower(os.Getenv("CHTEST_BACKEND"))
	switch {
	case backend == "embedded":
		return startEmbedded(ctx, config)
	case backend == "docker":
		return startDocker(ctx, config)
	case backend != "" && backend != "external":
		return nil, fmt.Errorf("chtest: CHTEST_BACKEND is %q: want external, embedded or docker", backend)
	case dsn != "" && config.isUsual():
		return external(dsn)
	case backend == "external":
		return nil, errors.New("chtest: the external backend needs CLICKHOUSE_DSN, and cannot be configured")
	}
	server, noEngine := startEmbedded(ctx, config)
	if !errors.Is(noEngine, ErrUnavailable) {
		return server, noEngine
	}
	server, noDocker := startDocker(ctx, config)
	if noDocker != nil {
		return nil, fmt.Errorf("chtest: no server: install Docker, or Node.js for npm (on Linux amd64), or set CLICKHOUSE_DSN\n%w\n%w", noEngine, noDocker)
	}
	return server, nil
}

// ErrUnavailable says that this machine lacks what a server or a cluster needs.
var ErrUnavailable = errors.New("the server is not available")

func external(dsn string) (*Server, error) {
	config, err := chnative.ParseDSN(dsn)
	if err != nil {
		return nil, fmt.Errorf("chtest: CLICKHOUSE_DSN: %w", err)
	}
	host, _, _ := net.SplitHostPort(config.Hosts[0]) // ParseDSN has checked it
	return &Server{DSN: dsn, HTTP: cmp.Or(os.Getenv("CLICKHOUSE_HTTP_URL"), "http://"+net.JoinHostPort(host, "8123"))}, nil
}

// Close stops the server and deletes its data, unless it is external.
func (s *Server) Close() error {
	if s.stop == nil {
		return nil
	}
	return s.stop()
}

// Restart kills an embedded server, and starts it again with the same ports and data.
func (s *Server) Restart(ctx context.Context) error {
	if s.restart == nil {
		return fmt.Errorf("chtest: only an embedded server can be restarted: %w", errors.ErrUnsupported)
	}
	return s.restart(ctx)
}

// Database returns the DSN of a new, empty database, which is dropped when the test ends.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	config, err := chnative.ParseDSN(s.DSN)
	if err != nil {
		t.Fatal(err)
	}
	config.Database = "test_" + strings.ToLower(rand.Text())
	if err := s.Exec(context.Background(), "CREATE DATABASE "+config.Database); err != nil {
		t.Fatalf("chtest: %v", err)
	}
	t.Cleanup(func() {
		if err := s.Exec(context.Background(), "DROP DATABASE IF EXISTS "+config.Database); err != nil {
			t.Errorf("chtest: %v", err)
		}
	})
	return config.DSN()
}

// Exec runs statements in turn, until one fails.
func (s *Server) Exec(ctx context.Context, statements ...string) error {
	client, err := chnative.Open(ctx, s.DSN)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, sql := range statements {
		if err := client.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

var shared = sync.OnceValues(func() (*Server, error) { return Start(context.Background(), Config{}) })

// Shared returns the server that all the tests of this process share. It starts
// on first use, and ends with the process. Without one, the test fails.
func Shared(t testing.TB) *Server {
	t.Helper()
	server, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return server
}

// DSN returns the DSN of a database of the test's own, on the shared server.
func DSN(t testing.TB) string {
	t.Helper()
	return Shared(t).Database(t)
}
