package sqlvalue

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"maps"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

type (
	status uint8
	loud   string
	valuer struct {
		value any
		err   error
	}
	point struct {
		X    int
		Name string
	}
)

func (l loud) MarshalText() ([]byte, error) { return []byte("LOUD"), nil }

func (v valuer) Value() (driver.Value, error) { return v.value, v.err }

// spell returns what value becomes in the first placeholder of sql.
func spell(sql string, value any, server Era) (string, error) {
	literal := Literal{Use: sqltext.NewOutline(sql, sqltext.Placeholders(sql)).Use(0), Server: server}
	out, err := literal.Append(nil, value)
	return string(out), err
}

func TestLiterals(t *testing.T) {
	kolkata, _ := time.LoadLocation("Asia/Kolkata")
	day := time.Date(2024, 3, 5, 0, 0, 0, 0, kolkata)
	for _, c := range []struct {
		sql   string
		value any
		want  string
	}{
		{"f(?)", nil, "NULL"},
		{"f(?)", (*int)(nil), "NULL"},
		{"f(?)", []byte(nil), "NULL"},
		{"f(?)", net.IP(nil), "NULL"},
		{"f(?)", sql.NullString{}, "NULL"},
		{"f(?)", valuer{value: new(sql.Null[int]{V: 1, Valid: true})}, "1"},
		{"f(?)", true, "true"},
		{"f(?)", uint64(math.MaxUint64), "18446744073709551615"},
		{"f(?)", 1.0, "1.0"},
		{"f(?)", float32(0.1), "0.10000000149011612"},
		{"WHERE x = ?", -648.79, "toDecimal128('-648.79', 2)"},
		{"f(x) = ? OR y", 0.5, "materialize(0.5)"},
		{"f(x) = ? OR y", 1, "1"},
		{"WHERE x = ?", 1200.0, "1200"},
		{"WHERE x = ?", 1.0 / 3, "0.3333333333333333"},
		{"x IN (?)", []float64{19.99, 2}, "'19.99', 2"},
		{"f(?)", decimal.New(1999, -2), "toDecimal128('19.99', 2)"},
		{"x * ?", big.NewInt(5), "toInt256('5')"},
		{"LIMIT ?", big.NewInt(5), "5"},
		{"f(?)", "it's\n", `'it\'s\n'`},
		{"f(?)", []byte{}, "''"},
		{"f(?)", loud("quiet"), "'quiet'"},
		{"x = ?", time.March, "'March'"},
		{"x + ?", time.March, "3"},
		{"f(?)", &url.URL{Scheme: "https", Host: "a"}, "'https://a'"},
		{"f(?)", uuid.UUID{15: 1}, "'00000000-0000-0000-0000-000000000001'"},
		{"f(?)", netip.IPv6Loopback(), "'::1'"},
		{"WHERE id = ?", uuid.UUID{15: 1}, "if(toTypeName(id) LIKE '%FixedString(16)%', unhex('00000000000000000000000000000001'), '00000000-0000-0000-0000-000000000001')"},
		{"WHERE id = ?", [2]byte{'a', 'b'}, "'ab'"},
		{"x IN (?)", time.Unix(-86400, 0).UTC(), "SELECT arrayJoin([fromUnixTimestamp64Nano(toInt64(-86400000000000), 'UTC')])"},
		{"f(?)", day, "toDateTime(1709577000, 'Asia/Kolkata')"},
		{"f(?)", day.In(time.FixedZone("NPT", 20700)), "toDateTime(1709577000, 'Fixed/UTC+05:45:00')"},
		{"f(?)", struct{ time.Time }{day}, "toDateTime(1709577000, 'Asia/Kolkata')"},
		{"f(?)", time.Time{}, "toDateTime(0, 'UTC')"},
		{"x = ?", day, "fromUnixTimestamp64Milli(toInt64(1709577000000), 'Asia/Kolkata')"},
		{"f(?)", time.Unix(1, 1).UTC(), "fromUnixTimestamp64Nano(toInt64(1000000001), 'UTC')"},
		{"now() - ?", time.Minute, "toIntervalSecond(60)"},
		{"now() - ?", 1500 * time.Microsecond, "toIntervalMicrosecond(1500)"},
		{"f(?)", []status{49, 50}, "[49, 50]"},
		{"x IN (?)", []status{49, 50}, "49, 50"},
		{"x IN (?)", []int{}, "[]"},
		{"(x, y) IN (?)", [][2]int{{1, 2}}, "tuple(1, 2)"},
		{"f(?)", point{1, "a"}, "tuple(1, 'a')"},
		{"f(?)", map[string]int{"b": 2, "a": 1}, "map('a', 1, 'b', 2)"},
		{"f(?)", maps.All(map[int]int{1: 2}), "map(1, 2)"},
		{"f(?)", native.Variant{Type: "Date", Value: day}, "CAST('2024-03-05', 'Date')"},
	} {
		if got, err := spell(c.sql, c.value, Current); got != c.want || err != nil {
			t.Errorf("%#v in %s is %s (%v), want %s", c.value, c.sql, got, err, c.want)
		}
	}
}

func TestLiteralsForOldServers(t *testing.T) {
	const want = "1, 0.5, 5, toDateTime(60, 'UTC')"
	if got, err := spell("x IN (?)", []any{true, 0.5, big.NewInt(5), time.Unix(60, 0).UTC()}, BeforeDate32); got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestValuesWithoutALiteral(t *testing.T) {
	circular := []any{nil}
	circular[0] = circular
	for word, value := range map[string]any{
		"no SQL form":  make(chan int),
		"deep":         circular,
		"it broke":     valuer{err: errors.New("it broke")},
		"Value method": valuer{value: valuer{}},
		"int64(d)":     time.Second,
		"256 bits":     new(big.Int).Lsh(big.NewInt(1), 256),
		"76 digits":    decimal.New(1, 76),
		"out of range": time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC),
		"UInt8":        native.Variant{Type: "UInt8", Value: 256},
	} {
		if got, err := spell("x = ?", value, Current); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("a %T is %.50s (%v), want an error with %q", value, got, err, word)
		}
	}
}
