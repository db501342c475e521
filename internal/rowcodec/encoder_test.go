package rowcodec

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/native"
)

// A fuse is a Valuer that panics if it is negative.
type fuse int

func (f fuse) Value() (driver.Value, error) {
	if f < 0 {
		panic("blown")
	}
	return int64(f), nil
}

type fusedRow struct {
	Name  string
	Tags  []string
	Fuses []fuse
	Last  uint8
}

func survivesPanics[T any](t *testing.T, convert func(fusedRow) T) {
	t.Helper()
	e := must(NewEncoder[T](table("name String, tags Array(String), fuses Array(Nullable(Int8)), last UInt8")))
	add := func(row fusedRow) (panicked bool) {
		defer func() { panicked = recover() != nil }()
		must(0, e.Add(new(convert(row))))
		return false
	}
	for i := range 3 {
		for range 200 {
			if !add(fusedRow{"bad", []string{"bad"}, []fuse{1, -1}, 9}) {
				t.Fatal("no panic")
			}
		}
		if add(fusedRow{fmt.Sprint(i), []string{"t"}, nil, uint8(i)}) {
			t.Fatal("a good row was refused")
		}
	}
	expect(t, show(e.Block()), "name=0 tags=[t] fuses=[] last=0; name=1 tags=[t] fuses=[] last=1; name=2 tags=[t] fuses=[] last=2")
}

func TestARowWhoseValuerPanicsIsDroppedWhole(t *testing.T) {
	survivesPanics(t, func(r fusedRow) fusedRow { return r })
	survivesPanics(t, func(r fusedRow) *fusedRow { return &r })
	survivesPanics(t, func(r fusedRow) Row { return Row{Values: []any{r.Name, r.Tags, r.Fuses, r.Last}} })
	survivesPanics(t, func(r fusedRow) native.Record {
		return native.Record{"name": r.Name, "tags": r.Tags, "fuses": r.Fuses, "last": r.Last}
	})
}

func TestRefusedAndTruncatedRowsLeaveNoTrace(t *testing.T) {
	type row struct {
		Keys  []string
		Doc   map[string]any
		Label string
		N     int
	}
	target := table("keys Array(LowCardinality(String)), doc JSON, label LowCardinality(String), n UInt8")
	good := row{[]string{"k"}, map[string]any{"a": 1}, "good", 1}
	clean, tried := must(NewEncoder[row](target)), must(NewEncoder[row](target))
	for i := range 600 {
		must(0, clean.Add(&good))
		must(0, tried.Add(&good))
		text := fmt.Sprint("other", i)
		other := row{[]string{text}, map[string]any{text: text}, text, 256}
		if tried.Add(&other) == nil {
			t.Fatal("256 went into a UInt8")
		}
		other.N = 2
		must(0, tried.Add(&other))
		tried.Truncate(i + 1)
	}
	if !bytes.Equal(bytesOf(tried.Block()), bytesOf(clean.Block())) || tried.Size() != clean.Size() {
		t.Errorf("the block takes %d bytes, and without those rows %d", tried.Size(), clean.Size())
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

type distinctRow struct {
	Label string
	Doc   map[string]any
	Text  string
	N     int
}

func refusalsKeepNothing[T any](t *testing.T, convert func(distinctRow) T) {
	t.Helper()
	target := table("label LowCardinality(String), doc JSON, text JSON, n UInt8")
	target.IgnoreUnknownColumns = true
	e := must(NewEncoder[T](target))
	must(0, e.Add(new(convert(distinctRow{"good", map[string]any{"a": 1}, `{"a":1}`, 1}))))
	before := liveHeap()
	for i := range 10_000 {
		key := fmt.Sprintf("%02000d", i)
		if e.Add(new(convert(distinctRow{key, map[string]any{key: key}, `{"` + key + `":1}`, 256}))) == nil {
			t.Fatal("256 went into a UInt8")
		}
	}
	// Each column was given 20 MB. One of JSON may remember 4 MiB of keys.
	if grown := liveHeap() - before; grown > 10<<20 || e.Size() > 1000 {
		t.Errorf("refused rows of type %T left %d kB, and a size of %d", *new(T), grown/1000, e.Size())
	}
}

func TestRefusedRowsWithDistinctValuesCauseNoGrowth(t *testing.T) {
	refusalsKeepNothing(t, func(r distinctRow) distinctRow { return r })
	refusalsKeepNothing(t, func(r distinctRow) Row { return Row{Values: []any{r.Label, r.Doc, r.Text, r.N}} })
	refusalsKeepNothing(t, func(r distinctRow) native.Record {
		return native.Record{"label": r.Label, "doc": r.Doc, "text": r.Text, "n": r.N, r.Label: "ignored"}
	})
}

func sizeFollows[T any](t *testing.T, row func(text string) T) {
	t.Helper()
	e := must(NewEncoder[T](table("id UInt64, v Nullable(String)")))
	for i := range 1000 {
		text := "small"
		if i%300 == 20 {
			text = strings.Repeat("x", 1<<20)
		}
		before := e.Size()
		must(0, e.Add(new(row(text))))
		if grown := e.Size() - before; grown < len(text) || grown > len(text)+40 {
			t.Fatalf("a %T with %d bytes adds %d", row(text), len(text), grown)
		}
	}
	if estimate, size := e.Size(), e.Block().Size(); estimate < size-100 || estimate > size+100 {
		t.Errorf("%d bytes are taken for %d", size, estimate)
	}
}

func TestSizeCountsTheRowJustAdded(t *testing.T) {
	sizeFollows(t, func(s string) withID[string] { return withID[string]{V: s} })
	sizeFollows(t, func(s string) *withID[*string] { return &withID[*string]{V: &s} })
	sizeFollows(t, func(s string) withID[[]byte] { return withID[[]byte]{V: []byte(s)} })
	sizeFollows(t, func(s string) withID[any] { return withID[any]{V: s} })
	sizeFollows(t, func(s string) Row { return Row{Values: []any{1, s}} })
	sizeFollows(t, func(s string) native.Record { return native.Record{"id": 1, "v": s} })
}

func TestAStreamIsCutWhenRowsSuddenlyGrow(t *testing.T) {
	rows := slices.Concat(make([]withID[[]byte], 20), slices.Repeat([]withID[[]byte]{{V: make([]byte, 2<<20)}}, 10))
	var counts []int
	for block, err := range Stream(sequence(rows), func() (Target, error) { return table("id UInt64, v String"), nil }, nil) {
		counts = append(counts, must(block, err).Rows())
	}
	if want := append([]int{21}, slices.Repeat([]int{1}, 9)...); !slices.Equal(counts, want) {
		t.Errorf("the blocks have %v rows", counts)
	}
}

func TestAStreamIsCutWhenDue(t *testing.T) {
	var due atomic.Bool
	rows := func(yield func(int, error) bool) {
		for i := 0; i < 5 && yield(i, nil); i++ {
			if i == 1 {
				due.Store(true)
			}
		}
	}
	var blocks []string
	for block, err := range Stream(rows, func() (Target, error) { return table("v Int8"), nil }, &due) {
		blocks = append(blocks, show(must(block, err)))
	}
	expect(t, strings.Join(blocks, " | "), "v=0; v=1; v=2 | v=3; v=4")
}

func TestTruncatingTheFirstRowFreesItsChoiceOfColumns(t *testing.T) {
	e := must(NewEncoder[Row](table("a Int8, b Int8")))
	must(0, e.Add(&Row{[]string{"a"}, []any{1}}))
	e.Truncate(0)
	must(0, e.Add(&Row{[]string{"b"}, []any{2}}))
	expect(t, show(e.Take()), "b=2")
	if e.Add(&Row{[]string{"a"}, []any{1}}) == nil {
		t.Error("a later block has other columns")
	}
}

func TestRecycleDropsBlocksOfOtherColumns(t *testing.T) {
	e := must(NewEncoder[int](table("v Int8")))
	other := must(native.NewBlock("v String"))
	e.Recycle(other)
	e.Take()
	must(0, e.Add(new(1)))
	expect(t, show(e.Block()), "v=1")
	runtime.KeepAlive(other)
}

func takesAsASliceDoes[V any](t *testing.T, typ string, values ...V) {
	t.Helper()
	target := table("id UInt64, v " + typ)
	e := must(NewEncoder[withID[V]](target))
	var taken []withID[V]
	for i, value := range values {
		row := withID[V]{uint64(i), value}
		_, want := EncodeSlice(target, []withID[V]{row})
		if err := e.Add(&row); (err == nil) != (want == nil) {
			t.Errorf("%v into %s gives %v, and in a slice %v", value, typ, err, want)
		} else if err == nil {
			taken = append(taken, row)
		}
	}
	if len(taken) == 0 || len(taken) == len(values) {
		t.Errorf("%s takes %d of %d values", typ, len(taken), len(values))
	}
	expect(t, show(e.Block()), outcome(EncodeSlice(target, taken)))
}

func TestValuesThatWaitAreCheckedAtOnce(t *testing.T) {
	times := []time.Time{{}}
	for _, edge := range []int64{-1 << 40, -9223372037, -2208988800, 0, 1 << 32, 65536 * 86400, 9223372036, 10413792000, 1 << 40} {
		for _, offset := range []int64{-3 * 86400, -86400, -1, 0, 1, 86400, 3 * 86400} {
			times = append(times, time.Unix(edge+offset, 999_999_999).In(time.FixedZone("", 14*3600)))
		}
	}
	pointers, nullTimes := []*time.Time{nil}, []sql.NullTime{{}}
	for i := range times {
		pointers = append(pointers, &times[i])
		nullTimes = append(nullTimes, sql.NullTime{Time: times[i], Valid: true})
	}
	for _, typ := range []string{"Date", "Date32", "DateTime", "DateTime64(0)", "DateTime64(9)"} {
		takesAsASliceDoes(t, typ, times...)
		takesAsASliceDoes(t, "Nullable("+typ+")", times...)
		takesAsASliceDoes(t, "Nullable("+typ+")", pointers...)
		takesAsASliceDoes(t, "Nullable("+typ+")", nullTimes...)
	}
	decimals := []decimal.Decimal{{}}
	for text := range strings.FieldsSeq("1.5 -9999999.99 10000000 1.005 1.500000 1e-30 9999999999999999.99 1e16 1e40 0e50") {
		decimals = append(decimals, decimal.RequireFromString(text))
	}
	for _, typ := range []string{"Decimal(9, 2)", "Decimal(18, 2)", "Decimal(38, 2)", "Int64"} {
		takesAsASliceDoes(t, typ, decimals...)
	}
	takesAsASliceDoes(t, "FixedString(2)", "", "ab", "abc", "a")
	for _, typ := range []string{"IPv4", "IPv6", "FixedString(16)"} {
		takesAsASliceDoes(t, typ, netip.Addr{}, netip.MustParseAddr("1.2.3.4"), netip.MustParseAddr("::ffff:1.2.3.4"),
			netip.MustParseAddr("::1"), netip.MustParseAddr("fe80::1%eth0"))
	}
	takesAsASliceDoes(t, "Int8", -129, -128, 127, 128)
	takesAsASliceDoes(t, "Enum8('a' = 1)", "a", "b", "a")
}
