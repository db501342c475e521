package transport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// dsnKeys returns the field that each key of a DSN sets.
func (c *Config) dsnKeys() map[string]any {
	return map[string]any{
		"connection_open_strategy": &c.Strategy,
		"secure":                   &c.Secure,
		"skip_verify":              &c.SkipVerify,
		"tls_server_name":          &c.TLSServerName,
		"tls_ca_file":              &c.TLSCAFile,
		"tls_cert_file":            &c.TLSCertFile,
		"tls_key_file":             &c.TLSKeyFile,
		"dial_timeout":             &c.DialTimeout,
		"read_timeout":             &c.ReadTimeout,
		"write_timeout":            &c.WriteTimeout,
		"compress":                 &c.Compression,
		"compress_level":           &c.CompressionLevel,
		"max_open_conns":           &c.MaxOpenConns,
		"max_idle_conns":           &c.MaxIdleConns,
		"conn_max_idle_time":       &c.ConnMaxIdleTime,
		"conn_max_lifetime":        &c.ConnMaxLifetime,
		"acquire_timeout":          &c.AcquireTimeout,
		"pool_name":                &c.PoolName,
		"max_block_bytes":          &c.MaxBlockSize,
		"max_depth":                &c.MaxDepth,
		"max_frame_size":           &c.MaxFrameSize,
		"protocol_revision":        &c.Revision,
		"client_info_product":      &c.Product,
		"debug":                    &c.Debug,
		// These tune clickhouse-go's buffers. They are checked and have no effect.
		"block_buffer_size":      new(int),
		"max_compression_buffer": new(int),
	}
}

// ownKeys maps each key, as squash spells it, to its own name.
var ownKeys = func() map[string]string {
	// These are other drivers' names for the same things.
	keys := map[string]string{
		"user": "username", "dbname": "database", "timeout": "dial_timeout",
		"ssl": "secure", "tls": "secure", "usessl": "secure", "usetls": "secure",
		"sslrootcert": "tls_ca_file", "sslcert": "tls_cert_file", "sslkey": "tls_key_file",
	}
	names := slices.AppendSeq([]string{"hosts", "alt_hosts", "username", "password", "database"}, maps.Keys(new(Config).dsnKeys()))
	for _, name := range names {
		keys[squash(name)] = name
	}
	return keys
}()

// foreignKeys are other drivers' keys that have no meaning here, with what to do instead.
// As server settings they would fail every query.
var foreignKeys = map[string]string{
	"httpproxy":               "it is for HTTP, which this driver does not speak",
	"httppath":                "it is for HTTP, which this driver does not speak",
	"protocol":                "this driver speaks only the native protocol; for TLS, use secure",
	"scheme":                  "this driver speaks only the native protocol; for TLS, use secure",
	"verify":                  "use secure and skip_verify",
	"tlsconfig":               "set Config.TLS, or use secure and the tls_ keys",
	"blocksize":               "remove it, as blocks are sized by their bytes",
	"poolsize":                "remove it, or limit the connections with max_open_conns",
	"nodelay":                 "remove it, as TCP_NODELAY is always on",
	"checkconnectionliveness": "remove it, as connections are always checked",
	"timezone":                "use the setting session_timezone, or the option WithLocation",
	"location":                "use the setting session_timezone, or the option WithLocation",
	"loc":                     "use the setting session_timezone, or the option WithLocation",
	"parsetime":               "remove it, as times are always time.Time",
	"host":                    "put the host in the URL, or use hosts",
	"port":                    "put the port after the host",
	"pass":                    "use password",
	"passwd":                  "use password",
	"pwd":                     "use password",
	"db":                      "use database",
}

// squash makes dial_timeout, dialTimeout and DIAL-TIMEOUT the same.
func squash(key string) string {
	return strings.ToLower(strings.Join(words(key), ""))
}

func words(key string) []string {
	return strings.FieldsFunc(key, func(r rune) bool { return strings.ContainsRune("_-. ", r) })
}

// resolveKey returns the own name of a DSN's key, and its value for that name.
// A server setting stays as it is.
func resolveKey(name, value string) (string, string, error) {
	squashed := squash(name)
	key := ownKeys[squashed]
	switch {
	case squashed == "sslmode":
		secure, err := secureForMode(name, value)
		return "secure", secure, err
	case key == "secure":
		// One spelling, so that ssl=1 and secure=true agree.
		if on, err := strconv.ParseBool(cmp.Or(strings.ToLower(value), "true")); err == nil {
			value = strconv.FormatBool(on)
		}
	case key != "":
	case foreignKeys[squashed] != "":
		return "", "", fmt.Errorf("%s belongs to another driver: %s", name, foreignKeys[squashed])
	case isAboutTLS(name):
		return "", "", fmt.Errorf("%s is not known: TLS is set with secure, skip_verify, tls_server_name, tls_ca_file, tls_cert_file and tls_key_file", name)
	}
	return cmp.Or(key, name), value, nil
}

// secureForMode never skips verification, as some drivers do for "require".
func secureForMode(name, mode string) (string, error) {
	switch squash(mode) {
	case "disable", "disabled":
		return "false", nil
	case "require", "required", "verifyca", "verifyfull", "verifyidentity", "strict":
		return "true", nil
	}
	return "", fmt.Errorf("%s must be disable, require or verify-full; or use secure and skip_verify", name)
}

// isAboutTLS reports whether a key seems to ask for TLS. Taken for a server
// setting, it would let the password go out in the clear.
func isAboutTLS(name string) bool {
	if isCustomSetting(name) {
		return false
	}
	name = strings.ToLower(name)
	squashed := squash(name)
	for _, stem := range []string{"ssl", "tls", "secur", "insecure", "encrypt", "cert"} {
		if strings.HasPrefix(squashed, stem) || strings.HasSuffix(squashed, stem) {
			return true
		}
	}
	return strings.HasSuffix(squashed, "secure") || strings.HasSuffix(squashed, "https") ||
		slices.Contains(words(name), "ssl") || slices.Contains(words(name), "tls")
}
