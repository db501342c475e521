package integration

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/chnative/chnative"
)

// pingBothAPIs returns the errors of opening dsn and running a query.
func pingBothAPIs(t *testing.T, dsn string) (typed, standard error) {
	client, typed := chnative.Open(t.Context(), dsn)
	if typed == nil {
		typed = client.Exec(t.Context(), "SELECT 1")
		client.Close()
	}
	db, standard := sql.Open("clickhouse-native", dsn)
	if standard == nil {
		standard = errors.Join(errorOf(db.Exec("SELECT 1")), db.Close())
	}
	return typed, standard
}

func TestOtherDriversKeysWorkOrFailBeforeDialing(t *testing.T) {
	r := newRelay(t, newEnv(t).config.Hosts[0])
	for keys, want := range map[string]string{
		"username=app&password=p%40ss/w:rd&database=system&read_timeout=10s&write_timeout=20s&timeout=5s&debug=false": "",
		"alt_hosts=" + r.address() + "&connection_open_strategy=random&compress=true&secure=false&skip_verify=true":   "",

		"sslmode=disable":                      "",
		"write_timeout=20":                     "unit",
		"no_delay=true":                        "no_delay",
		"block_size=1000000":                   "block_size",
		"pool_size=100":                        "pool_size",
		"check_connection_liveness=true":       "check_connection_liveness",
		"connection_open_strategy=time_random": "round_robin",
		"tls_config=custom":                    "Config.TLS",
		"sslmode=prefer":                       "sslmode",
		"tls_server_name=h":                    "secure=true",
	} {
		r.accepted.Store(0)
		typed, standard := pingBothAPIs(t, "tcp://"+r.address()+"?"+keys)
		if want == "" {
			check(t, errors.Join(typed, standard))
			continue
		}
		fails(t, typed, want)
		fails(t, standard, want)
		equal(t, r.accepted.Load(), 0)
	}
}

func TestAKeyThatAsksForTLSNeverLogsInWithout(t *testing.T) {
	host := newEnv(t).config.Hosts[0]
	for _, keys := range []string{"sslmode=require", "ssl=true", "SSL=1", "tls", "useSSL=true", "sslMode=verify-full"} {
		typed, standard := pingBothAPIs(t, "clickhouse://app:p@ss/w:rd@"+host+"?dial_timeout=300ms&"+keys)
		if typed == nil || standard == nil {
			t.Errorf("%s logged in to a plain port: %v, %v", keys, typed, standard)
		}
		equal(t, must(chnative.ParseDSN("clickhouse://h?"+keys)).Secure, true)
	}
}
