package transport

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/conn"
)

func hosts(all ...string) []string { return all }

var goodDSNs = map[string]Config{
	"clickhouse://h":                              {Hosts: hosts("h:9000")},
	" TCP://h/?Secure ":                           {Hosts: hosts("h:9440"), Secure: true},
	"clickhouse://h?secure=false":                 {Hosts: hosts("h:9000")},
	"clickhouse://app:p@ss/w:rd@h:9000/db":        {Hosts: hosts("h:9000"), User: "app", Password: "p@ss/w:rd", Database: "db"},
	"clickhouse://a%40b:%3F%25+#@h":               {Hosts: hosts("h:9000"), User: "a@b", Password: "?%+#"},
	"clickhouse://[::1]:1,[::2],h2/my%20db":       {Hosts: hosts("[::1]:1", "[::2]:9000", "h2:9000"), Database: "my db"},
	"clickhouse://b?hosts=a&alt_hosts=c:1,d":      {Hosts: hosts("a:9000", "b:9000", "c:1", "d:9000")},
	"clickhouse://h?log_comment=007&a=x@y;z":      {Hosts: hosts("h:9000"), Settings: Settings{"log_comment": "007", "a": "x@y;z"}},
	"clickhouse://h?compress=true":                {Hosts: hosts("h:9000")},
	"clickhouse://h?sslmode=require":              {Hosts: hosts("h:9440"), Secure: true},
	"clickhouse://h?SSL=1&sslMode=VERIFY_FULL":    {Hosts: hosts("h:9440"), Secure: true},
	"clickhouse://h?useSSL&sslrootcert=ca":        {Hosts: hosts("h:9440"), Secure: true, TLSCAFile: "ca"},
	"clickhouse://h?sslmode=disable&tls=false":    {Hosts: hosts("h:9000")},
	"clickhouse://h?write_timeout=20s&timeout=3s": {Hosts: hosts("h:9000"), WriteTimeout: 20 * time.Second, DialTimeout: 3 * time.Second},
	"clickhouse://h?maxOpenConns=2&Pool-Name=a":   {Hosts: hosts("h:9000"), MaxOpenConns: 2, PoolName: "a"},
	"clickhouse://h?custom_tls=1":                 {Hosts: hosts("h:9000"), Settings: Settings{"custom_tls": "1"}},
	"clickhouse://h?compress=0":                   {Hosts: hosts("h:9000"), Compression: compress.None},
	"clickhouse://h?username=u&password=p&database=d&connection_open_strategy=round_robin&dial_timeout=1s&read_timeout=2m&secure=1&skip_verify" +
		"&tls_server_name=n&compress=ZSTD&compress_level=3&max_open_conns=4&max_idle_conns=5&conn_max_lifetime=6h&block_buffer_size=7" +
		"&max_compression_buffer=8&client_info_product=a/1&debug=true&protocol_revision=54460": {
		Hosts: hosts("h:9440"), User: "u", Password: "p", Database: "d", Strategy: conn.RoundRobin, DialTimeout: time.Second, ReadTimeout: 2 * time.Minute,
		Secure: true, SkipVerify: true, TLSServerName: "n", Compression: compress.ZSTD, CompressionLevel: 3, MaxOpenConns: 4, MaxIdleConns: 5,
		ConnMaxLifetime: 6 * time.Hour, Product: "a/1", Debug: true, Revision: 54460,
	},
}

func TestParseDSN(t *testing.T) {
	for dsn, want := range goodDSNs {
		if got, err := ParseDSN(dsn); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s is %v (%v), want %v", dsn, got, err, want)
		}
	}
}

func TestBadDSNsAreRefusedWithoutThePassword(t *testing.T) {
	for dsn, want := range map[string]string{
		"u:s3cret@h":                      "clickhouse://",
		"https://u:s3cret@h":              "native protocol",
		"clickhouse://u:s3cret@":          "no host",
		"clickhouse://u:s3cret":           "host number 1",
		"clickhouse://u:s3cret@h:70000":   "host number 1",
		"clickhouse://u:s3cret%@h":        "%25",
		"clickhouse://u:s3cret?s3cret@h":  "%3F",
		"clickhouse://u:x@s3cret?a=b@h":   "%3F",
		"clickhouse://u:s3cret?a=b@h":     "host number 1",
		"clickhouse://h?compress=junk":    "compress must be",
		"clickhouse://h?secure=s3cret":    "true or false",
		"clickhouse://h?dial_timeout=5":   "unit",
		"clickhouse://h?max_open_conns=x": "whole number",
		"clickhouse://h?a=1&a=2":          "twice",
		"clickhouse://h?http_proxy=x":     "HTTP",

		"clickhouse://h?connection_open_strategy=x":   "round_robin",
		"clickhouse://h?protocol_revision=60000":      "protocol_revision",
		"clickhouse://h?insert_deduplication_token=x": "one insert",
		"clickhouse://h?ssl=true&secure=false":        "twice",
		"clickhouse://h?tls_server_name=x":            "secure=true",
		"clickhouse://h?protocol=https":               "use secure",
		"clickhouse://h?verify=true":                  "use secure",
		"clickhouse://h?sslmode=prefer":               "disable, require",
		"clickhouse://h?tls=skip-verify":              "true or false",
		"clickhouse://h?enableTLS=true":               "TLS is set with",
		"clickhouse://h?secured=true":                 "TLS is set with",
		"clickhouse://h?Encrypt=yes":                  "TLS is set with",
		"clickhouse://h?ca_cert=x":                    "TLS is set with",
		"clickhouse://h?tls_config=x":                 "Config.TLS",
		"clickhouse://h?write_timeout=20":             "unit",
		"clickhouse://h?NO_DELAY=true":                "remove it",
		"clickhouse://h?block_size=1":                 "remove it",
		"clickhouse://h?pool_size=1":                  "max_open_conns",
		"clickhouse://h?check_connection_liveness=1":  "remove it",
		"clickhouse://h?pwd=s3cret":                   "use password",
		"clickhouse://h?tls_cert_file=x":              "tls_key_file",
		"clickhouse://h?secure=false&tls_ca_file=x":   "contradicts",
	} {
		if got, err := ParseDSN(dsn); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s is %v (%v), want an error with %q", dsn, got, err, want)
		}
	}
}

func FuzzParseDSN(f *testing.F) {
	for dsn := range goodDSNs {
		f.Add(dsn)
	}
	f.Fuzz(func(t *testing.T, dsn string) {
		config, err := ParseDSN(dsn)
		if err != nil {
			return
		}
		if again, err := ParseDSN(config.DSN()); err != nil || !reflect.DeepEqual(again, config) {
			t.Fatalf("%q prints as %q, which is %v (%v)", dsn, config.DSN(), again, err)
		}
	})
}

func TestSettingsAsText(t *testing.T) {
	encoded, err := Settings{"a": true, "b": 1e6, "c": time.March, "custom_n": -5, "custom_s": "it's"}.encode()
	var got []string
	for _, s := range encoded {
		got = append(got, s.Value)
	}
	if want := []string{"1", "1000000", "3", "Int64_-5", `'it\'s'`}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
	for _, value := range []any{nil, time.Second, []int{1}} {
		if _, err := (Settings{"a": value}).encode(); err == nil {
			t.Errorf("%#v was taken as a setting", value)
		}
	}
}
