package rowcodec

import (
	"bytes"
	"database/sql/driver"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chnative/chnative/native"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// table returns a target with the given kinds of default, as column, kind, ...
func table(structure string, kinds ...string) Target {
	return Target{Header: must(native.NewBlock(structure)), DefaultKind: func(column string) string {
		if i := slices.Index(kinds, column); i >= 0 {
			return kinds[i+1]
		}
		return ""
	}}
}

// show renders blocks as their rows, with ? for a missing value.
func show(blocks ...*native.Block) string {
	var lines []string
	for _, b := range blocks {
		must(0, b.Check())
		for n, row := range must(new(Decoder[Row]).Append(nil, b, b.Rows())) {
			var cells []string
			for i, f := range b.Fields {
				value := row.Values[i]
				if f.Missing != nil && f.Missing[n] == 1 {
					value = "?"
				}
				cells = append(cells, fmt.Sprintf("%s=%v", f.Name, value))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
	}
	return strings.Join(lines, "; ")
}

func blocksOf(e *Encoded) (blocks []*native.Block) {
	for block, err := range e.Blocks() {
		blocks = append(blocks, must(block, err).Clone())
	}
	return blocks
}

func outcome(e *Encoded, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	defer e.Release()
	return show(blocksOf(e)...)
}

func bytesOf(blocks ...*native.Block) []byte {
	var out bytes.Buffer
	w := native.NewWriter(&out)
	for _, b := range blocks {
		must(0, w.WriteBlock(b))
	}
	return out.Bytes()
}

// expect checks an outcome in full or, for an error, that it has the words.
func expect(t *testing.T, got, want string) {
	t.Helper()
	words, isError := strings.CutPrefix(want, "error: ")
	if got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, words)) {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}

func TestWhichColumnsRowsSet(t *testing.T) {
	events := table("id UInt8, user_name String, raw String, day UInt8, twice UInt8", "user_name", "DEFAULT", "raw", "EPHEMERAL", "day", "MATERIALIZED", "twice", "ALIAS")
	lenient := events
	lenient.IgnoreUnknownColumns = true
	listed := table("id UInt8")
	listed.Match = ListedColumns
	schema := table("id UInt8, raw String")
	schema.Match = AllColumns

	type ephemeral struct {
		Raw string
		ID  int
	}
	type extra struct{ ID, Other int }
	type computed struct{ ID, Day int }
	type tagged struct {
		Day int `ch:"day"`
	}
	type point struct{ X, Y int }
	type lookalike struct {
		Columns []string
		Values  []any
	}
	for _, c := range [][2]string{
		{outcome(EncodeSlice(events, []ephemeral{{"r", 1}})), "id=1 raw=r"},
		{outcome(EncodeSlice(events, []*ephemeral{{"r", 1}, nil})), "error: row 1 is nil"},
		{outcome(EncodeSlice(events, []extra{{1, 2}})), "error: no column for field Other"},
		{outcome(EncodeSlice(lenient, []extra{{1, 2}})), "id=1"},
		{outcome(EncodeSlice(listed, []extra{{1, 2}})), "id=1"},
		{outcome(EncodeSlice(schema, []extra{{1, 2}})), `error: no field for column "raw"`},
		{outcome(EncodeSlice(lenient, []point{{1, 2}})), "error: no column for field X"},
		{outcome(EncodeSlice(events, []struct{}{{}})), "error: sets no column"},
		{outcome(EncodeSlice(events, []computed{{1, 2}})), "error: the server computes it"},
		{outcome(EncodeSlice(lenient, []computed{{1, 2}})), "id=1"},
		{outcome(EncodeSlice(events, []tagged{{2}})), "day=2"},
		{outcome(EncodeSlice(events, []int{1})), "error: holds one column, but there are 2"},
		{outcome(EncodeSlice(table("v Int8, w Int8", "w", "ALIAS"), []int{1})), "v=1"},
		{outcome(EncodeSlice(table("p Tuple(Int8, Int8)"), []point{{1, 2}})), "p=[1 2]"},
		{outcome(EncodeSlice(table("m Map(String, Int8)"), []map[string]any{{"m": 1}})), "m=map[m:1]"},
		{outcome(EncodeSlice(table("columns Array(String), values Array(Int8)"), []lookalike{{[]string{"a"}, []any{1}}})), "columns=[a] values=[1]"},

		{outcome(EncodeSlice(events, []Row{{Values: []any{1, "u"}}})), "id=1 user_name=u"},
		{outcome(EncodeSlice(events, []Row{{Values: []any{1}}})), "error: has 1 values for the 2 columns"},
		{outcome(EncodeSlice(events, []Row{{Values: []any{nil, nil}}})), "error: would hide a DEFAULT"},
		{outcome(EncodeSlice(events, []Row{{[]string{"raw", "id"}, []any{"r", 1}}, {[]string{"id", "raw"}, []any{nil, "s"}}})), "raw=r id=1; raw=s id=0"},
		{outcome(EncodeSlice(events, []Row{{[]string{"id", "id"}, []any{1, 2}}})), "error: repeated"},
		{outcome(EncodeSlice(events, []Row{{[]string{"id"}, []any{1}}, {[]string{"id", "id"}, []any{1, 2}}})), "error: row 1 has the columns"},
		{outcome(EncodeSlice(events, []Row{{[]string{"twice"}, []any{1}}})), "error: the server computes it"},
		{outcome(EncodeSlice(events, []Row{{[]string{"x", "id"}, []any{0, 1}}})), `error: "x" is not one of`},
		{outcome(EncodeSlice(lenient, []Row{{[]string{"x", "id"}, []any{0, 1}}, {[]string{"id", "y", "day"}, []any{2, 0, 0}}})), "id=1; id=2"},
		{outcome(EncodeSlice(lenient, []Row{{[]string{"id"}, []any{1}}, {[]string{"id", "raw"}, []any{2, "r"}}})), "error: row 1 has the columns"},

		{outcome(EncodeSlice(events, []native.Record{{"id": 1}, {"id": 2}})), "id=1; id=2"},
		{outcome(EncodeSlice(events, []native.Record{{"id": 1}, {"ID": 2, "raw": "r"}, {"id": 3, "raw": nil}})), "id=1 raw=?; id=2 raw=r; id=3 raw=?"},
		{outcome(EncodeSlice(events, []native.Record{nil, {}})), "id=?; id=?"},
		{outcome(EncodeSlice(events, []native.Record{{"id": (*int)(nil), "raw": ""}})), "raw="},
		{outcome(EncodeSlice(events, []native.Record{{"id": 1}, {"id": 1, "Id": 2}})), `error: row 1 has two keys for column "id"`},
		{outcome(EncodeSlice(events, []native.Record{{"id": 1, "z": 1, "y": 1}})), `error: no column for the key "y"`},
		{outcome(EncodeSlice(events, []native.Record{{"day": 1}})), "error: the server computes it"},
		{outcome(EncodeSlice(lenient, []native.Record{{"id": 1, "day": 1, "z": 1}})), "id=1"},
		{outcome(EncodeSlice(table("a Array(Int64)"), []native.Record{{"a": []any{1.0, nil, 2.0}}})), "a=[1 0 2]"},
		{outcome(EncodeSlice(table("a Array(Int64)"), []native.Record{{"a": []any{1.0, 2.0, 3.0, 4.0, 5.0, 1e17}}})), "error: may have lost digits"},
		{outcome(EncodeSlice(table("n Nullable(Int8)"), []native.Record{{"n": nil}, {}})), "n=<nil>; n=?"},

		{outcome(EncodeColumns(events, struct{ ID []int }{[]int{1, 2}})), "id=1; id=2"},
		{outcome(EncodeColumns(events, &struct{ ID, Raw []string }{[]string{"1"}, nil})), "error: ID has 1 values, and Raw has 0"},
		{outcome(EncodeColumns(events, (*struct{ ID []int })(nil))), "error: nil pointer"},
		{outcome(EncodeColumns(events, extra{})), "error: is not a slice"},
		{outcome(EncodeColumns(events, 1)), "error: does not hold columns"},
		{outcome(EncodeColumns(listed, []uint8{1, 2})), "id=1; id=2"},
		{outcome(EncodeColumns(events, native.Record{"id": []any{1, "2"}, "raw": []string{"a", "b"}})), "id=1 raw=a; id=2 raw=b"},
		{outcome(EncodeColumns(events, native.Record{"id": []int{1, 256}})), "error: row 1"},
		{outcome(EncodeColumns(events, native.Record{"id": 1})), "error: not the slice of a column"},
		{outcome(EncodeColumns(events, native.Record{"id": []int{1}, "z": []int{}})), `error: no column for the key "z"`},
		{outcome(EncodeColumns(lenient, native.Record{"id": []int{1}, "z": []int{}})), "id=1"},
	} {
		expect(t, c[0], c[1])
	}
}

func TestANestedInARecord(t *testing.T) {
	type member struct {
		A int
		B string
	}
	target := table("`n.a` Array(Int8), `n.b` Array(String)")
	expect(t, outcome(EncodeSlice(target, []native.Record{
		{"n": []member{{1, "x"}, {2, "y"}}},
		{"n.a": []int{3}, "n.b": []string{"z"}},
		{"N": []any{map[string]any{"a": 4}}},
		{"n": nil},
		{"n": []any{}},
	})), "n.a=[1 2] n.b=[x y]; n.a=[3] n.b=[z]; n.a=[4] n.b=[]; n.a=? n.b=?; n.a=[] n.b=[]")
	expect(t, outcome(EncodeSlice(target, []native.Record{{"n.a": []int{1, 2}}, {}, {"n.a": nil, "n.b": []string{"x"}}})),
		"n.a=[1 2] n.b=[ ]; n.a=? n.b=?; n.a=[0] n.b=[x]")
	expect(t, outcome(EncodeSlice(target, []native.Record{{"n": []member{}, "n.a": []int{}}})), "error: two keys")
	expect(t, outcome(EncodeSlice(target, []native.Record{{"n": []member{{A: 300}}}})), "error: out of range")
}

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

type withID[V any] struct {
	ID uint64
	V  V
}

func TestSizeCountsTheRowJustAdded(t *testing.T) {
	sizeFollows(t, func(s string) withID[string] { return withID[string]{V: s} })
	sizeFollows(t, func(s string) *withID[*string] { return &withID[*string]{V: &s} })
	sizeFollows(t, func(s string) withID[[]byte] { return withID[[]byte]{V: []byte(s)} })
	sizeFollows(t, func(s string) withID[any] { return withID[any]{V: s} })
	sizeFollows(t, func(s string) Row { return Row{Values: []any{1, s}} })
	sizeFollows(t, func(s string) native.Record { return native.Record{"id": 1, "v": s} })
}

func sequence[T any](rows []T) func(yield func(T, error) bool) {
	return func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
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

func TestASliceIsCutWhenRowsSuddenlyGrow(t *testing.T) {
	rows := slices.Concat(make([]withID[[]byte], 20), slices.Repeat([]withID[[]byte]{{V: make([]byte, 2<<20)}}, 10), make([]withID[[]byte], 2))
	var counts []int
	for block, err := range must(EncodeSlice(table("id UInt64, v String"), rows)).Blocks() {
		counts = append(counts, must(block, err).Rows())
	}
	if want := []int{21, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2}; !slices.Equal(counts, want) {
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

func TestAStreamOfRecordsKeepsItsColumns(t *testing.T) {
	stream := func(cutAfter int, records ...native.Record) string {
		var due atomic.Bool
		rows := func(yield func(native.Record, error) bool) {
			for i := 0; i < len(records); i++ {
				due.Store(i == cutAfter)
				if !yield(records[i], nil) {
					return
				}
			}
		}
		var blocks []string
		for block, err := range Stream(rows, func() (Target, error) { return table("s AggregateFunction(count), a Int8, b Int8"), nil }, &due) {
			if err != nil {
				return "error: " + err.Error()
			}
			blocks = append(blocks, show(block))
		}
		return strings.Join(blocks, " | ")
	}
	expect(t, stream(0, native.Record{"a": 1}, native.Record{"b": 2}), "a=1 b=? | a=? b=2")
	expect(t, stream(-1, native.Record{"a": 1}, native.Record{"a": 2}), "a=1; a=2")
	expect(t, stream(-1, native.Record{}), "a=?")
	expect(t, stream(0, native.Record{"a": 1}, native.Record{"s": []byte{1}}), "error: every Record of a stream must set it")
}

type mixedRow struct {
	ID    uint64
	Small int
	Text  string
	Kind  string
}

const mixedStructure = "id UInt64, small UInt8, text String, kind Enum8('a' = 1, 'b' = 2)"

// mixedRows has a stretch of rows that are far larger than the others.
func mixedRows() []mixedRow {
	rows := make([]mixedRow, 150_000)
	short, long := strings.Repeat("s", 100), strings.Repeat("l", 5000)
	for i := range rows {
		rows[i] = mixedRow{uint64(i), i % 256, short[:i%100], "ab"[i%2:][:1]}
		if i/3000 == 30 {
			rows[i].Text = long
		}
	}
	return rows
}

func TestEqualRowsAreCutIntoEqualBlocks(t *testing.T) {
	rows, target := mixedRows(), table(mixedStructure)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	e := must(EncodeSlice(target, rows))
	blocks := blocksOf(e)
	want := bytesOf(blocks...)
	if !bytes.Equal(bytesOf(blocksOf(e)...), want) {
		t.Error("a second range gives other blocks")
	}
	e.Release()
	runtime.GOMAXPROCS(4)
	if !bytes.Equal(bytesOf(blocksOf(must(EncodeSlice(target, rows)))...), want) {
		t.Error("more processors and used memory give other blocks")
	}
	var decoder Decoder[mixedRow]
	var back []mixedRow
	for _, b := range blocks {
		back = must(decoder.Append(back, b, b.Rows()))
		if b.Size() > 3*blockBytes {
			t.Errorf("a block takes %d bytes", b.Size())
		}
	}
	if !slices.Equal(back, rows) || len(blocks) > 25 {
		t.Errorf("%d rows came back, in %d blocks", len(back), len(blocks))
	}
}

func TestABadRowIsFoundBeforeAnyBlockIsGiven(t *testing.T) {
	rows := mixedRows()
	rows[120_000].Kind = "c"
	rows[149_999].Small = -1
	expect(t, outcome(EncodeSlice(table(mixedStructure), rows)), `error: row 120000, column "kind"`)
}

type counter struct{ calls *int }

func (c counter) Value() (driver.Value, error) {
	*c.calls++
	return "a value that is long enough for several blocks", nil
}

func TestEachValuerIsCalledOnce(t *testing.T) {
	var calls int
	e := must(EncodeSlice(table("v String"), slices.Repeat([]counter{{&calls}}, 150_000)))
	blocksOf(e)
	if blocks := blocksOf(e); calls != e.Rows() || len(blocks) < 3 {
		t.Errorf("%d calls for %d rows in %d blocks", calls, e.Rows(), len(blocks))
	}
}

func TestColumnsShareTheMemoryThatIsTheWires(t *testing.T) {
	type series struct {
		ID    []uint64
		Small []int
	}
	in := series{make([]uint64, 600_000), make([]int, 600_000)}
	for i := range in.ID {
		in.ID[i] = uint64(i)
		in.Small[i] = i % 256
	}
	e := must(EncodeColumns(table("id UInt64, small UInt8"), in))
	var decoder ColumnDecoder[series]
	row := 0
	for block, err := range e.Blocks() {
		out := must(decoder.Decode(must(block, err)))
		if &out.ID[0] != &in.ID[row] || !slices.Equal(out.Small, in.Small[row:row+len(out.ID)]) {
			t.Fatalf("the block at row %d is a copy, or wrong", row)
		}
		row += len(out.ID)
	}
	e.Release()
	blocksOf(must(EncodeColumns(table("id UInt64, small UInt8"), series{[]uint64{7}, []int{7}})))
	if row != len(in.ID) || in.ID[0] != 0 {
		t.Errorf("%d rows, of which the first is now %d", row, in.ID[0])
	}
}

func TestWhichRowsNeedAFreshHeader(t *testing.T) {
	target := table("id UInt64, v Nullable(String), at DateTime, kind Enum8('a' = 1)")
	lenient := target
	lenient.IgnoreUnknownColumns = true
	type at[V any] struct{ At V }
	for i, c := range []struct {
		rows *Encoded
		want bool
	}{
		{must(EncodeSlice(target, []withID[string]{{1, "a"}})), false},
		{must(EncodeSlice(target, []withID[*string]{{1, nil}})), false},
		{must(EncodeSlice(target, []at[time.Time]{{time.Unix(1, 0)}})), false},
		{must(EncodeSlice(target, []at[string]{{"2024-03-05 10:00:00"}})), true},
		{must(EncodeSlice(target, []struct{ Kind string }{{"a"}})), true},
		{must(EncodeSlice(lenient, []struct{ ID, Other int }{{1, 2}})), true},
		{must(EncodeSlice(target, []native.Record{{"id": 1}, {"id": 2}})), false},
		{must(EncodeSlice(target, []native.Record{{"id": 1}, {"v": "a"}})), true},
		{must(EncodeSlice(lenient, []native.Record{{"id": 1, "other": 2}})), true},
		{must(EncodeSlice(target, []Row{{[]string{"id"}, []any{1}}})), false},
		{must(EncodeSlice(table("id UInt64"), []Row{{Values: []any{1}}})), true},
	} {
		if got := c.rows.NeedsFreshHeader(); got != c.want {
			t.Errorf("case %d: %v", i, got)
		}
	}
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

func TestRecordsOfSeveralBlocksAreTrimmedAlike(t *testing.T) {
	e := must(NewEncoder[native.Record](table("a Int8, b Int8, c Int8")))
	must(0, e.Add(&native.Record{"a": 1}))
	first := e.Take()
	must(0, e.Add(&native.Record{"a": 2, "b": 3}))
	e.Block()
	must(0, e.Add(&native.Record{"c": 4}))
	e.Truncate(1)
	expect(t, show(first, e.Block()), "a=1; a=2 b=3")
	trimmed := Trim(first, e.Block())
	expect(t, show(trimmed...), "a=1 b=?; a=2 b=3")
	if marks := [][]byte{trimmed[1].Fields[0].Missing, trimmed[1].Fields[1].Missing}; !reflect.DeepEqual(marks, [][]byte{nil, {0}}) {
		t.Errorf("the marks are %v", marks)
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

func TestTaggedColumns(t *testing.T) {
	type tagged struct {
		A int `ch:"a"`
		B int `db:"b"`
	}
	type nested struct {
		N []tagged `ch:"n"`
	}
	if got := TaggedColumns[*tagged](); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the columns are %q", got)
	}
	if got := slices.Concat(TaggedColumns[nested](), TaggedColumns[mixedRow](), TaggedColumns[Row](), TaggedColumns[int]()); got != nil {
		t.Errorf("the columns are %q", got)
	}
}
