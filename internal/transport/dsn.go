package transport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/conn"
)

// ParseDSN is chnative.ParseDSN.
func ParseDSN(dsn string) (*Config, error) {
	c := new(Config)
	if err := c.parse(strings.TrimSpace(dsn)); err != nil {
		return nil, fmt.Errorf("invalid DSN: %w", err)
	}
	return c, nil
}

var errEscapes = errors.New("write %, ? and @ in a password or a value as %25, %3F and %40")

// parse splits by hand, since net/url takes neither a list of hosts nor the
// raw @ and / that people leave in passwords.
func (c *Config) parse(dsn string) (err error) {
	scheme, rest, _ := strings.Cut(dsn, "://")
	if !strings.EqualFold(scheme, "clickhouse") && !strings.EqualFold(scheme, "tcp") {
		return errors.New("it must start with clickhouse:// or tcp://, the native protocol")
	}
	rest, query, _ := strings.Cut(rest, "?")
	login := ""
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		login = rest[:at]
		rest = rest[at+1:]
	}
	user, password, _ := strings.Cut(login, ":")
	hosts, database, hasPath := strings.Cut(rest, "/")
	// An @ after the ? may end a password that has a ? in it.
	before, _, lateAt := strings.Cut(query, "@")
	endsLikePassword := login != "" && !hasPath && !strings.Contains(hosts, ":")
	if lateAt && (!strings.Contains(before, "=") || endsLikePassword) || strings.Contains(user, "/") {
		return errEscapes
	}
	escaped := map[*string]string{&c.User: user, &c.Password: password, &c.Database: strings.TrimSuffix(database, "/"), &hosts: hosts}
	for field, text := range escaped {
		if *field, err = url.PathUnescape(text); err != nil {
			return errEscapes
		}
	}
	c.Hosts = splitHosts(hosts)
	if err := c.parseQuery(query); err != nil {
		return err
	}
	if c.Hosts, err = c.addresses(); err != nil {
		return err
	}
	return c.check()
}

func splitHosts(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *Config) parseQuery(query string) error {
	values, err := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	if err != nil {
		return errEscapes
	}
	given := map[string]string{} // by the key's own name
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, value, err := resolveKey(name, values[name][0])
		if err != nil {
			return err
		}
		earlier, seen := given[key]
		if len(slices.Compact(values[name])) > 1 || seen && earlier != value {
			return fmt.Errorf("%s is given twice", key)
		}
		if seen {
			continue
		}
		given[key] = value
		if want := c.set(key, value); want != "" {
			return fmt.Errorf("%s must be %s", name, want)
		}
	}
	if _, seen := given["secure"]; seen && !c.Secure && c.usesTLS() {
		return errors.New("secure=false contradicts the TLS files")
	}
	return nil
}

// set applies one key. If it cannot, it returns what it wanted.
func (c *Config) set(key, value string) (want string) {
	switch key {
	case "hosts":
		c.Hosts = append(splitHosts(value), c.Hosts...)
	case "alt_hosts":
		c.Hosts = append(c.Hosts, splitHosts(value)...)
	case "username":
		c.User = value
	case "password":
		c.Password = value
	case "database":
		c.Database = value
	default:
		if field := c.dsnKeys()[key]; field != nil {
			return setField(field, value)
		}
		if c.Settings == nil {
			c.Settings = Settings{}
		}
		c.Settings[key] = value
	}
	return ""
}

// setField parses text into a field. If it cannot, it returns what it wanted.
func setField(field any, text string) (want string) {
	var err error
	lower := strings.ToLower(strings.TrimSpace(text))
	switch field := field.(type) {
	case *string:
		*field = text
	case *bool:
		if *field, err = strconv.ParseBool(cmp.Or(lower, "true")); err != nil {
			return "true or false"
		}
	case *int:
		if *field, err = strconv.Atoi(lower); err != nil || *field < 0 {
			return "a whole number"
		}
	case *time.Duration:
		if *field, err = time.ParseDuration(lower); err != nil || *field < 0 {
			return "a duration with its unit, such as 30s"
		}
	case *conn.Strategy:
		for *field = conn.InOrder; field.String() != lower; *field++ {
			if *field == conn.Random {
				return "one of in_order, round_robin, random"
			}
		}
	case *compress.Method:
		if on, err := strconv.ParseBool(cmp.Or(lower, "true")); err == nil {
			lower = map[bool]string{true: "lz4", false: "none"}[on]
		}
		for *field = compress.LZ4; field.String() != lower; *field++ {
			if *field == compress.None {
				return "one of lz4, lz4hc, zstd, none, true, false"
			}
		}
	}
	return ""
}

// DSN returns the text that [ParseDSN] turns back into c, password included.
// The fields that have no key, such as TLS and Dial, are left out.
func (c Config) DSN() string {
	query := url.Values{}
	for name, value := range c.Settings {
		query.Set(name, settingText(value))
	}
	for key, field := range c.dsnKeys() {
		if value := reflect.ValueOf(field).Elem(); !value.IsZero() {
			query.Set(key, fmt.Sprint(value))
		}
	}
	dsn := "clickhouse://"
	if c.Password != "" {
		dsn += url.UserPassword(c.User, c.Password).String() + "@"
	} else if c.User != "" {
		dsn += url.User(c.User).String() + "@"
	}
	dsn += strings.ReplaceAll(strings.Join(c.Hosts, ","), "%", "%25")
	if c.Database != "" {
		dsn += "/" + strings.ReplaceAll(url.PathEscape(c.Database), "@", "%40")
	}
	return strings.TrimSuffix(dsn+"?"+query.Encode(), "?")
}
