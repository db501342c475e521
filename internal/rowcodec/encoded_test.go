package rowcodec

import (
	"bytes"
	"database/sql/driver"
	"runtime"
	"slices"
	"strings"
	"testing"
)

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
	decoder := NewDecoder[mixedRow](Options{})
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
