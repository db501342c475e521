package convert

import (
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/native"
)

type (
	// color's method panics for a number that has no name.
	color uint8
	// status has numbers that are large, negative and powers of two.
	status  int32
	hexID   uint64
	plainID int64
	// shout has methods that a string's content comes before.
	shout string
	// priced has a Value, which comes before its name.
	priced int
	// version has only String.
	version struct{ Major, Minor int }
	// packed has only a binary form.
	packed struct{ n uint32 }
	// both has a text and a binary form of four bytes.
	both struct{ packed }
	// described has a String that is not its binary form.
	described struct{ packed }
	// civil takes no offset.
	civil struct{ text string }
	// stamped needs one.
	stamped struct{ time.Time }
	selfish struct{}
	wide    big.Int
)

func (c color) String() string { return [...]string{"red", "green", "blue"}[c] }

func (s status) String() string {
	if name, ok := map[status]string{-1: "lost", 200: "ok", 5003: "busy", 1 << 20: "flagged"}[s]; ok {
		return name
	}
	return "unknown"
}

func (id hexID) String() string   { return strconv.FormatUint(uint64(id), 16) }
func (id plainID) String() string { return strconv.FormatInt(int64(id), 10) }

func (s shout) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(s))), nil }
func (*shout) UnmarshalText([]byte) error    { return errors.New("not to be called") }

func (priced) String() string                 { return "name" }
func (p priced) Value() (driver.Value, error) { return int64(p) * 100, nil }

func (v version) String() string { return fmt.Sprintf("v%d.%d", v.Major, v.Minor) }

func (p packed) MarshalBinary() ([]byte, error) { return binary.BigEndian.AppendUint32(nil, p.n), nil }

func (p *packed) UnmarshalBinary(b []byte) error {
	if len(b) != 4 {
		return errors.New("not four bytes")
	}
	p.n = binary.BigEndian.Uint32(b)
	return nil
}

func (b both) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "#%d", b.n), nil }

func (b *both) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text)+"\n", "#%d\n", &b.n)
	return err
}

func (d described) String() string { return fmt.Sprintf("%04d", d.n) }

func (c *civil) UnmarshalText(text []byte) error {
	c.text = string(text)
	_, err := time.Parse("2006-01-02T15:04:05.999999999Z07:00", c.text+"Z")
	return err
}

func (s selfish) Value() (driver.Value, error) { return &s, nil }

const colors = "Enum8('red' = 1, 'green' = 2, 'blue' = 3, 'pink' = 4)"

func TestValuesWithMethodsAreWritten(t *testing.T) {
	link := &url.URL{Scheme: "https", Host: "example.com", Path: "/a b"}
	checkWrites(t, stateIn(""), []writeCase{
		{"String", time.March, "March"},
		{"LowCardinality(Nullable(String))", time.March, "March"},
		{"FixedString(5)", time.March, "March"},
		{"Enum8('March' = 1, 'May' = 3)", time.March, "March"},
		{"Enum8('May' = 3)", time.March, "!not a member"},
		{"UInt8", time.March, "3"},
		{"Decimal(9, 2)", time.March, "3"},
		{colors, color(1), "green"},
		{"Array(" + colors + ")", []color{0, 2}, "['red','blue']"},
		{"Array(UInt8)", []color{0, 2}, "[0,2]"},
		{"Array(String)", []color{0, 2}, "['red','blue']"},
		{"Array(String)", [2]color{0, 2}, "['red','blue']"},
		{"String", []color{0, 2}, "!same kind"},
		{"Dynamic", []color{0, 2}, "['red','blue']::Array(String)"},
		{"Map(String, String)", map[color]time.Weekday{2: 1, 0: 0}, "{'red':'Sunday','blue':'Monday'}"},
		{"Nullable(String)", sql.Null[color]{V: 1, Valid: true}, "green"},
		{"Enum8('WARN' = 1, 'x' = 4)", slog.LevelWarn, "WARN"},
		{"Dynamic", time.March, "March::String"},
		{"Variant(Int64, String)", time.March, "March::String"},
		{"Variant(Int64, Date)", time.March, "3::Int64"},
		{"Variant(Enum8('March' = 1), String)", time.March, "March::Enum8('March' = 1)"},
		{"String", shout("quiet"), "quiet"},
		{"Enum8('quiet' = 1)", shout("quiet"), "quiet"},
		{"String", priced(3), "300"},
		{"Int32", priced(3), "300"},
		{"String", version{1, 2}, "v1.2"},
		{"Enum8('v1.2' = 1)", version{1, 2}, "v1.2"},
		{"Tuple(major Int8, minor Int8)", version{1, 2}, "(1,2)"},
		{"String", link, "https://example.com/a%20b"},
		{"Nullable(String)", (*url.URL)(nil), "NULL"},
		{"String", time.Second, "!same kind"},
		{"FixedString(4)", packed{0x61626364}, "abcd"},
		{"FixedString(3)", packed{}, "!4 bytes"},
		{"String", packed{0x61626364}, "abcd"},
		{"FixedString(4)", both{packed{0x61626364}}, "abcd"},
		{"FixedString(3)", both{packed{12}}, "#12"},
		{"String", both{packed{12}}, "#12"},
		{"FixedString(4)", described{packed{0x61626364}}, "abcd"},
		{"String", described{packed{12}}, "0012"},
		{"FixedString(16)", netip.MustParseAddr("6162::63"), "ab" + strings.Repeat("\x00", 13) + "c"},
		{"FixedString(16)", net.IP{97, 98, 99, 100}, strings.Repeat("\x00", 10) + "\xff\xffabcd"},
		{"FixedString(16)", netip.Addr{}, "!not an IP"},
		{"FixedString(7)", netip.MustParseAddr("1.2.3.4"), "1.2.3.4"},
		{"String", wide(*big.NewInt(-5)), "-5"},
		{"Int8", selfish{}, "!returns a convert.selfish again"},
	})
}

func TestValuesWithMethodsAreRead(t *testing.T) {
	addr := netip.MustParseAddr("2001:db8::1")
	checkReads(t, stateIn("Asia/Kolkata"), []readCase{
		{"Enum8('March' = 1, 'May' = 3)", "March", time.March, ""},
		{"String", "March", time.March, ""},
		{"FixedString(9)", "March", time.March, ""},
		{"LowCardinality(Nullable(String))", "March", new(time.March), ""},
		{"String", "Smarch", time.March, "no value of time.Month"},
		{"String", "3", time.March, ""},
		{"Enum8('3' = 3)", "3", time.March, "no value of time.Month"},
		{"UInt8", 3, time.March, ""},
		{colors, "green", color(1), ""},
		{colors, "pink", color(1), "UnmarshalText"},
		{"String", "7", color(1), "no value"},
		{"Array(" + colors + ")", []string{"blue", "red"}, []color{2, 0}, ""},
		{"Array(String)", []string{"lost", "ok", "busy", "flagged", "unknown"}, []status{-1, 200, 5003, 1 << 20, 0}, ""},
		{"String", "10", hexID(16), ""},
		{"String", "100001", hexID(0), "no value"},
		{"String", "123456789012", plainID(123456789012), ""},
		{"Enum8('WARN' = 1)", "WARN", slog.LevelWarn, ""},
		{"Enum8('loud' = 4)", "loud", slog.LevelWarn, "unknown name"},
		{"Dynamic", "March", time.March, ""},
		{"String", "quiet", shout("quiet"), ""},
		{"String", "https://example.com/a%20b", &url.URL{Scheme: "https", Host: "example.com", Path: "/a b"}, ""},
		{"String", "v1.2", version{}, "same kind"},
		{"FixedString(4)", "abcd", packed{0x61626364}, ""},
		{"FixedString(4)", "abcd", both{packed{0x61626364}}, ""},
		{"FixedString(5)", "#12", both{packed{12}}, ""},
		{"String", "0012", described{}, "written as text"},
		{"FixedString(16)", addr, addr, ""},
		{"FixedString(16)", addr, net.IP(addr.AsSlice()), ""},
		{"FixedString(39)", addr, addr, ""},
		{"Array(IPv4)", []string{"1.2.3.4"}, []net.IP{{1, 2, 3, 4}}, ""},
		{"Int128", -5, *big.NewInt(-5), ""},
		{"String", "-5", wide(*big.NewInt(-5)), ""},
		{"DateTime64(3)", "2024-03-05T00:00:00.5Z", civil{"2024-03-05T05:30:00.5"}, ""},
		{"Date", "2024-03-05", civil{"2024-03-05T00:00:00"}, ""},
		{"Date", "2024-03-05", stamped{time.Date(2024, 3, 5, 0, 0, 0, 0, time.UTC)}, ""},
	})
}

// counted changes itself in a method, which must not reach the value in an interface.
type counted struct{ calls int }

func (c *counted) Value() (driver.Value, error) {
	c.calls++
	return int64(c.calls), nil
}

func TestAMethodGetsACopyOfAValueInAnInterface(t *testing.T) {
	var value any = counted{5}
	checkWrites(t, stateIn(""), []writeCase{{"Int8", value, "6"}, {"Int8", value, "6"}})
}

func TestValuesThatContainThemselves(t *testing.T) {
	type node struct{ Next *node }
	list, object, ring := []any{nil}, map[string]any{}, new(node)
	list[0], object["a"], ring.Next = list, object, ring
	variant := new(native.Variant)
	variant.Value = variant
	s := stateIn("")
	checkWrites(t, s, []writeCase{
		{"Dynamic", list, "!nested more than"},
		{"Dynamic", object, "!nested more than"},
		{"JSON", object, "!nested more than"},
		{"Dynamic", ring, "!nested more than"},
		{"Int8", variant, "!nested more than"},
	})
	if s.depth != 0 {
		t.Errorf("the depth is left at %d", s.depth)
	}
	type pointer *pointer
	if _, err := DecodePlanFor(mustParseType("Int8"), reflect.TypeFor[pointer]()); err == nil {
		t.Error("a pointer to itself has a plan")
	}
}
