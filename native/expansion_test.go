// The race detector changes how much a growing slice allocates.

//go:build !race

package native_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// sharedValue is a Dynamic column of one row, whose value is in the shared variant.
func sharedValue(value string) example {
	return example{typ: "Dynamic", rows: 1, data: fmt.Sprintf("u:2 00 u:0 00 v:%d %s", len(bytesOf(value)), value)}
}

// These expand a little at a time, so each is refused only after some of it is made.
func TestGradualExpansionIsRefused(t *testing.T) {
	const wide = " 16 v:16777215 " // FixedString(16777215)
	nulls := " v:100 " + strings.Repeat("01", 100)
	for name, x := range map[string]example{
		"NULLs of a wide type":     sharedValue("1e 23" + wide + nulls),
		"dictionaries for NULLs":   sharedValue("1f 08" + strings.Repeat(" 26 23"+wide, 8) + strings.Repeat("01", 8)),
		"typed paths left out":     sharedValue(`1e 30 00 00 00 01 "a"` + wide + "00 00 v:100 " + strings.Repeat("00", 100)),
		"copies at each level":     sharedValue(strings.Repeat(`30 00 00 00 00 00 00 01 "a" `, 30) + "1e 23" + wide + "01 01"),
		"elements without bytes":   sharedValue("1e 1f 00 v:1000000000"),
		"tuples without bytes":     sharedValue("1e" + strings.Repeat(" 1f 01", 900) + " 1f 00 v:1000000"),
		"many runs of NULL":        {typ: "Variant(UInt8)", rows: 100_000_000, data: "u:1" + strings.Repeat(" v:1000000 01 ff", 100)},
		"a replicated run of NULL": {typ: "Array(Variant(UInt8))", rows: 90, kinds: "01 04", revision: newest, data: "u:1 v:90 01 " + strings.Repeat("00", 90) + " 01 u:500000 v:500000 01 ff"},
	} {
		var err error
		data := x.bytes()
		allocated := allocatedBy(func() { _, err = reader(data, x.revision).ReadBlock() })
		if err == nil || !strings.Contains(err.Error(), "expands") || allocated > 48<<20 {
			t.Errorf("%s: %d bytes took %d MiB, and the error is %v", name, len(data), allocated>>20, err)
		}
	}
}

// sparseBlock has columns of zeros, each of which takes about 20 bytes.
func sparseBlock(columns, rows int) []byte {
	return bytesOf(fmt.Sprintf("%s v:%d v:%d", blockInfo, columns, rows) + strings.Repeat(` "c" "UInt64" 01 01`+sparseZeros(rows), columns))
}

func zstdFrames(data []byte) []byte {
	var frames bytes.Buffer
	must(compress.NewWriter(&frames, compress.ZSTD).Write(data))
	return frames.Bytes()
}

// Each part of these would pass alone.
func TestExpansionsDoNotAddUpOrMultiply(t *testing.T) {
	const rows = 400_000
	replicated := fmt.Sprintf("v:%d 01 %s 01 u:4000 %s", rows, strings.Repeat("00", rows), strings.Repeat("78", 4000))
	detached := func(typ, kinds string, rows int, content []byte) io.Reader {
		frames := zstdFrames(content)
		return bytes.NewReader(example{typ: typ, rows: rows, kinds: kinds, revision: newest, data: fmt.Sprintf("v:%d %x", len(frames), frames)}.bytes())
	}
	compressed := zstdFrames(example{typ: "String", rows: rows, kinds: "01 04", revision: newest, data: replicated}.bytes())
	for name, c := range map[string]struct {
		source io.Reader
		most   uint64
	}{
		"many sparse columns":                {bytes.NewReader(sparseBlock(2000, 130_000)), 270 << 20},
		"long sparse columns":                {bytes.NewReader(sparseBlock(100, 500_000)), 48 << 20},
		"a sparse column from a socket":      {wire.FromBytes(sparseBlock(1, 7_000_000)), 1 << 20},
		"a compressed replicated column":     {compress.NewReader(bytes.NewReader(compressed)), 16 << 20},
		"a detached replicated column":       {detached("String", "01 05 03 00 03 02", rows, bytesOf(replicated)), 16 << 20},
		"detached zeros":                     {detached("UInt64", "01 02", 8<<20, make([]byte, 64<<20)), 16 << 20},
		"detached zeros as one array's many": {detached("Array(UInt8)", "01 02", 1, append(bytesOf("u:60000000"), make([]byte, 60_000_000)...)), 16 << 20},
	} {
		r := native.NewReader(c.source)
		r.Revision = newest
		var err error
		allocated := allocatedBy(func() { _, err = r.ReadBlock() })
		if err == nil || !strings.Contains(err.Error(), "max_block_bytes") || allocated > c.most {
			t.Errorf("%s took %d MiB, and the error is %v", name, allocated>>20, err)
		}
	}
}

func TestBlocksThatEachExpandAnotherColumnDoNotAddUp(t *testing.T) {
	const columns = 40
	var file []byte
	for big := range columns {
		file = append(file, columns, 1)
		for i := range columns {
			elements := 0
			if i == big {
				elements = 1_000_000
			}
			file = append(file, bytesOf(fmt.Sprintf(`"c" "Array(JSON)" u:3 00 u:%d`, elements))...)
		}
	}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	r := reader(file, 0)
	for range columns {
		must(r.ReadBlock())
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(r)
	if kept := int64(after.HeapAlloc - before.HeapAlloc); kept > 20<<20 {
		t.Errorf("the reader keeps %d MiB", kept>>20)
	}
}

func TestGrowthIsCounted(t *testing.T) {
	const rows = 4_000_000
	gaps := strings.Repeat(" v:999999 ", rows/1_000_000) + sparseZeros(0)
	data := example{typ: "UInt64", rows: rows, kinds: "01 01", revision: newest, data: gaps + strings.Repeat(" u:7", 4)}.bytes()
	var block *native.Block
	allocated := allocatedBy(func() { block = must(reader(data, newest).ReadBlock()) })
	if values := must(native.Values[uint64](block, "c")); values[rows-1] != 7 || allocated > 9*rows {
		t.Errorf("the last value is %d, and %d bytes were allocated", values[rows-1], allocated)
	}
}

func TestALimitOfOnesOwnAllowsAnyExpansion(t *testing.T) {
	const rows = 9
	data := example{typ: "FixedString(16000000)", rows: rows, kinds: "01 01", revision: newest, data: sparseZeros(rows)}.bytes()
	if _, err := reader(data, newest).ReadBlock(); err == nil {
		t.Error("it was read by default")
	}
	r := reader(data, newest)
	r.MaxBlockSize = 150_000_000
	if block, err := r.ReadBlock(); err != nil || block.Rows() != rows {
		t.Errorf("the error is %v", err)
	}
}
