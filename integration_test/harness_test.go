package integration

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/big"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/sqldriver"
)

// scaled returns long under CHNATIVE_LONG, and otherwise short.
func scaled(short, long int) int {
	if os.Getenv("CHNATIVE_LONG") != "" {
		return long
	}
	return short
}

// experimental lets the server use every type that it has.
var experimental = url.Values{
	"enable_time_time64_type": {"1"}, "enable_nullable_tuple_type": {"1"},
	"allow_suspicious_low_cardinality_types": {"1"}, "allow_suspicious_variant_types": {"1"},
	"allow_suspicious_fixed_string_types": {"1"},
}

// An env is an empty database, reached through both APIs and over HTTP.
type env struct {
	*testing.T
	ctx     context.Context
	config  chnative.Config
	client  *chnative.Client
	db      *sql.DB
	httpURL string
	// httpSettings go with each HTTP request.
	httpSettings url.Values
}

func newEnv(t *testing.T) *env { return envOn(t, chtest.Shared(t)) }

func envOn(t *testing.T, server *chtest.Server) *env {
	t.Helper()
	e := &env{T: t, httpURL: server.HTTP, httpSettings: experimental, config: *must(chnative.ParseDSN(server.Database(t)))}
	return e.with(t, func(*chnative.Config) {})
}

func privateServer(t *testing.T, config chtest.Config) *chtest.Server {
	t.Helper()
	config.Private = true
	server, err := chtest.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

// with returns the same database through connections that are configured differently.
func (e *env) with(t *testing.T, change func(*chnative.Config)) *env {
	t.Helper()
	other := *e
	other.T, other.ctx = t, t.Context()
	change(&other.config)
	var err error
	other.client, err = chnative.OpenConfig(other.ctx, &other.config)
	check(t, err)
	other.db = sql.OpenDB(must(sqldriver.NewConnector(&other.config)))
	t.Cleanup(func() {
		other.client.Close()
		check(t, other.db.Close())
	})
	return &other
}

func asReader(c *chnative.Config) { c.User, c.Password = "reader", "reader" }

// run is t.Run with the same connections.
func (e *env) run(name string, test func(e *env)) {
	e.Run(name, func(t *testing.T) {
		sub := *e
		sub.T = t
		test(&sub)
	})
}

// post sends body after the query, with more URL parameters as name, value, ...
func (e *env) post(query, body string, parameters ...string) (string, error) {
	values := url.Values{"database": {e.config.Database}}
	for name, value := range e.httpSettings {
		values[name] = value
	}
	for i := 0; i < len(parameters); i += 2 {
		values.Set(parameters[i], parameters[i+1])
	}
	if body == "" {
		body = query
	} else {
		values.Set("query", query)
	}
	response, err := http.Post(e.httpURL+"/?"+values.Encode(), "text/plain", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%.300s: %.1000s", query, reply)
	}
	return string(reply), err
}

// raw returns the reply to a query over HTTP.
func (e *env) raw(query string, parameters ...string) string {
	e.Helper()
	reply, err := e.post(query, "", parameters...)
	check(e, err)
	return reply
}

// http is raw without the last newline.
func (e *env) http(format string, args ...any) string {
	e.Helper()
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	return strings.TrimSuffix(e.raw(format), "\n")
}

// holds checks what the server says over HTTP.
func (e *env) holds(query, want string) {
	e.Helper()
	if got := strings.TrimSuffix(e.raw(query), "\n"); got != want {
		e.Errorf("%s\n got: %.2000q\nwant: %.2000q", query, got, want)
	}
}

var tables atomic.Int64

// table creates a Memory table, and returns its name.
func (e *env) table(structure string) string { return e.tableWith(structure, "Memory") }

func (e *env) tableWith(structure, engine string) string {
	e.Helper()
	name := fmt.Sprintf("t%d", tables.Add(1))
	e.http("CREATE TABLE %s (%s) ENGINE = %s", name, structure, engine)
	return name
}

func (e *env) exec(query string, args ...any) {
	e.Helper()
	check(e, e.client.Exec(e.ctx, query, args...))
}

// works checks that both APIs still give right answers.
func (e *env) works() {
	e.Helper()
	equal(e, one[int](e, "SELECT 40 + ?", 2), 42)
	var n int
	check(e, e.db.QueryRowContext(e.ctx, "SELECT 40 + ?", 3).Scan(&n))
	equal(e, n, 43)
}

func one[T any](e *env, query string, args ...any) T {
	e.Helper()
	row, err := chnative.QueryOne[T](e.ctx, e.client, query, args...)
	check(e, err)
	return row
}

func all[T any](e *env, query string, args ...any) []T {
	e.Helper()
	rows, err := chnative.QueryAll[T](e.ctx, e.client, query, args...)
	check(e, err)
	return rows
}

func errorOf[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails checks that err mentions each of words.
func fails(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the error lacks %q: %v", word, err)
		}
	}
}

// is checks that err matches each target.
func is(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Fatalf("the error is %v, want %v", err, target)
		}
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	sameInt := cmp.Comparer(func(a, b *big.Int) bool { return a == b || a != nil && b != nil && a.Cmp(b) == 0 })
	if diff := cmp.Diff(want, got, sameInt, cmpopts.EquateComparable(netip.Addr{}), cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func seqOf[T any](rows ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := 0; i < len(rows) && yield(rows[i], nil); i++ {
		}
	}
}
