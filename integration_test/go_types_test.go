package integration

import (
	"database/sql/driver"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

type (
	// paint counts from 0, as iota does, where an Enum counts from 1.
	paint   uint8
	release struct{ Major, Minor int }
	// serial has only a binary form.
	serial struct{ N uint32 }
	// wallClock takes no offset, as civil.DateTime does not.
	wallClock struct{ Text string }
	endless   struct{}
)

func (p paint) String() string   { return []string{"red", "green", "blue"}[p] }
func (r release) String() string { return fmt.Sprintf("v%d.%d", r.Major, r.Minor) }

func (s serial) MarshalBinary() ([]byte, error) { return binary.BigEndian.AppendUint32(nil, s.N), nil }

func (s *serial) UnmarshalBinary(b []byte) error {
	s.N = binary.BigEndian.Uint32(b)
	return nil
}

func (w *wallClock) UnmarshalText(text []byte) error {
	w.Text = string(text)
	return errorOf(time.Parse("2006-01-02T15:04:05.999999999", w.Text))
}

func (v endless) Value() (driver.Value, error) { return v, nil }

// readsField is reads for a struct that a whole row could be taken for.
func readsField[T any](e *env, expression string, want T) {
	e.Helper()
	equal(e, one[cell[T]](e, "SELECT "+expression+" AS v").V, want)
}

func TestValuesWithTextGoByIt(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	const months, paints = "Enum8('March' = 1, 'May' = 3)", "Enum('red', 'green', 'blue', 'pink')"
	stores(e, "String", time.March, "v", "March")
	stores(e, months, time.March, "v", "March")
	stores(e, "UInt8", time.March, "v", "3")
	stores(e, paints, paint(1), "v", "green")
	stores(e, "Array("+paints+")", []paint{2, 0}, "v", "['blue','red']")
	stores(e, "Enum8('WARN' = 1, 'x' = 4)", slog.LevelWarn, "v", "WARN")
	stores(e, "LowCardinality(String)", release{1, 2}, "v", "v1.2")
	stores(e, "String", must(url.Parse("https://example.com/a?b=c")), "v", "https://example.com/a?b=c")
	stores(e, "Dynamic", time.March, "v, dynamicType(v)", "March\tString")
	refuses(e, months, time.April, "not a member")
	refuses(e, "Int8", endless{}, "returns a integration.endless again")

	reads(e, "'March'::"+months, time.March)
	reads(e, "'March'", time.March)
	reads(e, "3", time.March)
	reads(e, "'green'::"+paints, paint(1))
	reads(e, "['blue', 'red']::Array("+paints+")", []paint{2, 0})
	reads(e, "'WARN'::Enum8('WARN' = 1)", slog.LevelWarn)
	cannotRead[paint](e, "'pink'::"+paints, "pink")
	cannotRead[time.Month](e, "'Smarch'", "Smarch")
	equal(t, one[cell[*url.URL]](e, "SELECT 'https://example.com/a' AS v").V.Path, "/a")
}

func TestValuesWithBytes(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	addr := netip.MustParseAddr("2001:db8::1")
	stores(e, "FixedString(16)", addr, "IPv6NumToString(v)", "2001:db8::1")
	stores(e, "FixedString(16)", net.IP{1, 2, 3, 4}, "IPv6NumToString(v)", "::ffff:1.2.3.4")
	stores(e, "FixedString(4)", serial{0x01020304}, "hex(v)", "01020304")
	equal(t, one[netip.Addr](e, "SELECT IPv6StringToNum('2001:db8::1')") == addr, true)
	reads(e, "IPv6StringToNum('2001:db8::1')", net.IP(addr.AsSlice()))
	readsField(e, "toFixedString(unhex('01020304'), 4)", serial{0x01020304})
	reads(e, "[toIPv4('1.2.3.4')]", []net.IP{{1, 2, 3, 4}})
	wide := one[big.Int](e, "SELECT toInt128('-170141183460469231731687303715884105728')")
	equal(t, wide.String(), "-170141183460469231731687303715884105728")
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"enable_time_time64_type": 1} })
	const typ, seconds = "DateTime('Asia/Kolkata')", "toUInt32(v)"
	for _, text := range []string{"1709632800", "2024-03-05 10:00:00 +0000 UTC", "2024/03/05 15:30:00"} {
		stores(e, typ, text, seconds, "1709632800")
	}
	stores(e, typ, "2022-07-20 +08:00", seconds, "1658246400")
	stores(e, typ, 1709632800.0, seconds, "1709632800")
	stores(e, typ, json.Number("1709632800"), seconds, "1709632800")
	stores(e, "DateTime('Fixed/UTC+05:45:00')", "2024-03-05 15:45:00", seconds, "1709632800")
	stores(e, "Time", 1999*time.Millisecond, "v", "00:00:01")
	stores(e, "Time64(3)", 1999*time.Microsecond, "v", "00:00:00.001")
	refuses(e, "DateTime64(3)", 1709632800, "unit")

	reads(e, "toDateTime(1709632800, 'Fixed/UTC+05:45:00')", "2024-03-05T15:45:00+05:45")
	reads(e, "toDateTime64(1709632800.5, 3, 'Asia/Kolkata')", wallClock{"2024-03-05T15:30:00.5"})
	cannotRead[int64](e, "now64()", "unit")
}

func TestTextThatOnlyLooksRightIsRefused(t *testing.T) {
	t.Parallel()
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"enable_time_time64_type": 1} })
	refuses(e, "UUID", "X"+someUUID.String()+"Y", "not a UUID")
	refuses(e, "Time", "1.5:99:99", "not a time")
	refuses(e, "Map(Int8, Int8)", map[string]int{"1": 1, "01": 2}, "would become one")
	cannotRead[map[int]int](e, "map('1', 1, '01', 2)", "would become one")
	reads(e, "map('1', 1, '1', 2)", map[int]int{1: 1})
}

func TestASequenceIsAnOrderedMap(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	stores(e, "Map(UInt8, String)", slices.Backward([]string{"a", "b", "c"}), "v", "{2:'c',1:'b',0:'a'}")
	repeating := []chnative.Pair{{Key: "b", Value: 1}, {Key: "a", Value: 2}, {Key: "b", Value: 3}}
	stores(e, "Tuple(Array(Map(String, UInt8)))", []any{[]any{repeating}}, "v", "([{'b':1,'a':2,'b':3}])")
	refuses(e, "Map(UInt8, UInt8)", slices.All([]int{1, 256}), "256")
}

func TestTagsThatAreNotOurs(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	table := e.table("user_name String, secret String DEFAULT 'unset'")
	type account struct {
		Name   string `db:"user_name"`
		Secret string `db:"-"`
	}
	check(t, chnative.Insert(e.ctx, e.client, table, []account{{"ann", "hunter2"}}))
	e.holds("SELECT * FROM "+table, "ann\tunset")
	equal(t, one[account](e, "SELECT user_name FROM "+table), account{Name: "ann"})

	type hidden struct {
		UserName string
		secret   string `ch:"secret"`
	}
	err := chnative.Insert(e.ctx, e.client, table, []hidden{{"bob", "x"}})
	fails(t, err, "secret", "not exported")
	equal(t, errors.Is(err, chnative.ErrOutcomeUnknown), false)
	fails(t, errorOf(chnative.QueryOne[hidden](e.ctx, e.client, "SELECT * FROM "+table)), "not exported")
	e.holds("SELECT count() FROM "+table, "1")
}

func TestDotsInJSONKeysFollowTheSetting(t *testing.T) {
	t.Parallel()
	const setting, text = "json_type_escape_dots_in_keys", `{"a.b":1,"c":{"d.e":[{"f.g":2}]}}`
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{setting: 1} })
	reference := e.table("v JSON")
	_, err := e.post("INSERT INTO "+reference+" FORMAT JSONAsObject", text, setting, "1")
	check(t, err)
	const paths = "JSONAllPaths(v), toString(v)"
	want := e.http("SELECT %s FROM %s FORMAT TSVRaw", paths, reference)
	document := map[string]any{"a.b": int64(1), "c": map[string]any{"d.e": []any{map[string]any{"f.g": int64(2)}}}}
	stores(e, "JSON", text, paths, want)
	stores(e, "JSON", document, paths, want)

	stored := "(SELECT v FROM " + reference + ")"
	reads(e, stored, document)
	reads(e, stored, text)
}
