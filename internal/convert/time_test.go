package convert

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

func TestTimesFromTextAndNumbers(t *testing.T) {
	const ten = "2024-03-05 10:00:00"
	checkWrites(t, stateIn("Asia/Kolkata"), []writeCase{
		{"DateTime", "1709632800", ten},
		{"DateTime", "2024-03-05 10:00:00 +0000 UTC", ten},
		{"DateTime", "2024/03/05 15:30:00", ten},
		{"DateTime('Fixed/UTC+05:45:00')", "2024-03-05T10:00:00Z", "2024-03-05 15:45:00"},
		{"DateTime", 1709632800, ten},
		{"DateTime", 1709632800.0, ten},
		{"DateTime", json.Number("1.7096328e9"), ten},
		{"DateTime", json.Number("20240305"), "1970-08-23 06:18:25"},
		{"DateTime", 1709632800.5, "!not exactly"},
		{"DateTime", float32(1709632800), "!lost digits"},
		{"DateTime", math.NaN(), "!not a number"},
		{"DateTime", -1, "!out of range"},
		{"DateTime", int64(1709632800123), "!out of range"},
		{"DateTime", time.Hour, "!same kind"},
		{"DateTime64(3)", "1709632800.25", ten + ".250"},
		{"DateTime64(3)", "1709632800123", "!not a time"},
		{"DateTime64(3)", 1709632800, "!WithTimeUnit"},
		{"DateTime64(0)", json.Number("1709632800"), "!WithTimeUnit"},
		{"DateTime64(3)", "0001-01-01T00:00:00Z", "0001-01-01 00:00:00.000"},
		{"DateTime64(3)", time.Time{}, "1970-01-01 00:00:00.000"},
		{"DateTime", "0001-01-01T00:00:00Z", "1970-01-01 00:00:00"},
		{"Date", "2022-07-20 +08:00", "2022-07-20"},
		{"Date", "1709632800", "!depends on the zone"},
		{"Date", 19787, "!same kind"},
		{"Date", json.Number("20240305"), "!same kind"},
		{"Time", 1500 * time.Millisecond, "00:00:01"},
		{"Time", -time.Nanosecond, "-00:00:01"},
		{"Time64(3)", 1999999 * time.Nanosecond, "00:00:00.001"},
		{"Time64(3)", "1:02:03.4567", "01:02:03.456"},
		{"Time", "1.5:99:99", "!not a time"},
		{"Time", "1:99:00", "!not a time"},
		{"Time", 1000 * time.Hour, "!out of range"},
		{"Time", 61.0, "00:01:01"},
		{"Time64(3)", 5, "!unit=ms"},
		{"IntervalSecond", 1500 * time.Millisecond, "!not exactly"},
		{"IntervalMonth", json.Number("3"), "3"},
		{"IntervalMonth", time.Hour, "!same kind"},
	})
}

func TestTheOptionsUnit(t *testing.T) {
	s := stateIn("")
	s.TimeUnit = time.Millisecond
	checkWrites(t, s, []writeCase{
		{"DateTime64(3)", int64(1709632800123), "2024-03-05 10:00:00.123"},
		{"DateTime64(9)", 1709632800123.5, "2024-03-05 10:00:00.123500000"},
		{"DateTime64(1)", json.Number("-1"), "1969-12-31 23:59:59.9"},
		{"Array(Nullable(DateTime64(3)))", []any{"1709632800123", nil}, "['2024-03-05 10:00:00.123',NULL]"},
		{"DateTime64(3)", "2024-03-05", "2024-03-05 00:00:00.000"},
		{"DateTime64(9)", int64(math.MaxInt64), "!out of range"},
		{"DateTime64(3)", uint64(math.MaxUint64), "!out of range"},
		{"DateTime64(3)", 1.7e18, "!lost digits"},
		{"DateTime", 1709632800, "2024-03-05 10:00:00"},
		{"Variant(DateTime64(3), Int64)", int32(5), "5::Int64"},
	})
	checkReads(t, s, []readCase{
		{"DateTime64(3)", "2024-03-05 10:00:00.123", int64(1709632800123), ""},
		{"DateTime64(0)", "1969-12-31 23:59:59", -1000, ""},
		{"DateTime64(6)", "2024-03-05 10:00:00.1235", 1709632800123.5, ""},
		{"DateTime64(6)", "2024-03-05 10:00:00.1235", int64(0), "not exactly"},
		{"DateTime64(1)", "2024-03-05 10:00:00", int32(0), "out of range"},
		{"DateTime", "2024-03-05 10:00:00", uint32(1709632800), ""},
	})
	checkReads(t, stateIn(""), []readCase{{"DateTime64(3)", "2024-03-05", int64(0), "WithTimeUnit"}})
}

func TestATagsUnit(t *testing.T) {
	type times struct {
		Fine    int64   `ch:"fine,unit=us"`
		Coarse  uint64  `ch:"coarse,unit=ms"`
		List    []int64 `ch:"list,unit=s"`
		Clock   int32   `ch:"clock,unit=ms"`
		Without int64   `ch:"without"`
	}
	const typ = "Tuple(fine DateTime64(9), coarse DateTime, list Array(DateTime64(3)), clock Time64(6), without DateTime64(0))"
	s := stateIn("")
	s.TimeUnit = time.Second
	value := times{1_000_001, 2000, []int64{3}, 4, 5}
	c, err := write(s, typ, value)
	const want = "('1970-01-01 00:00:01.000001000','1970-01-01 00:00:02',['1970-01-01 00:00:03.000'],'00:00:00.004000','1970-01-01 00:00:05')"
	if err != nil || spell(c, 0) != want {
		t.Fatalf("the tuple is %s (%v)", spell(c, 0), err)
	}
	if got, err := read(s, c, reflect.TypeFor[times]()); err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("it reads as %v (%v)", got, err)
	}
	type took struct {
		Took time.Duration `ch:"took,unit=ms"`
	}
	checkWrites(t, s, []writeCase{{"Tuple(took UInt64)", took{time.Second}, "!nanoseconds"}})
}

func TestTicksAreBorrowedOnlyInTheirOwnUnit(t *testing.T) {
	for _, test := range []struct {
		typ  string
		g    reflect.Type
		unit time.Duration
		want bool
	}{
		{"DateTime64(3)", reflect.TypeFor[int64](), time.Millisecond, true},
		{"DateTime64(3)", reflect.TypeFor[int64](), time.Second, false},
		{"DateTime64(3)", reflect.TypeFor[int64](), 0, false},
		{"DateTime", reflect.TypeFor[uint32](), 0, true},
		{"DateTime", reflect.TypeFor[uint32](), time.Millisecond, false},
	} {
		f := gotype.Whole(test.g)
		f.Unit = test.unit
		plan, err := DecodePlanForField(mustParseType(test.typ), gotype.Binding{Field: &f}, true)
		if err != nil || plan.Verbatim != test.want {
			t.Errorf("%+v: %+v (%v)", test, plan, err)
		}
	}
}

func TestZones(t *testing.T) {
	instant := time.Unix(5, 0)
	s := stateIn("")
	checkWrites(t, s, []writeCase{{"DateTime('Mars/Olympus')", "2020-01-01 00:00:00", "!not known here"}})
	checkReads(t, s, []readCase{
		{"DateTime('Mars/Olympus')", instant, instant.UTC(), ""},
		{"DateTime('Fixed/UTC+05:45:00')", instant, "1970-01-01T05:45:05+05:45", ""},
	})
	shown := time.FixedZone("", -3600)
	s.StartBlock(&native.Block{Location: shown})
	checkReads(t, s, []readCase{
		{"DateTime('Asia/Tokyo')", instant, instant.In(shown), ""},
		{"Date", instant.UTC(), time.Unix(0, 0).UTC(), ""},
	})
}

func TestADurationThatGoCannotHold(t *testing.T) {
	c, _ := write(stateIn(""), "IntervalWeek", int64(1<<40))
	plan, _ := DecodePlanFor(c.Type(), gotype.DurationType)
	if err := plan.Decode(new(State), c, 0, mem.TypeFor[time.Duration]().New(1)); err == nil {
		t.Error("it was read")
	}
}
