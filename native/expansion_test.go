package native_test

import (
	"fmt"
	"strings"
	"testing"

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
		"many runs of NULL":        {typ: "Variant(UInt8)", rows: 100_000_000, data: "u:1" + strings.Repeat(" v:1000000 01 ff", 100)},
		"a replicated run of NULL": {typ: "Array(Variant(UInt8))", rows: 90, kinds: "01 04", revision: newest, data: "u:1 v:90 01 " + strings.Repeat("00", 90) + " 01 u:2000000 v:2000000 01 ff"},
	} {
		var err error
		data := x.bytes()
		allocated := allocatedBy(func() { _, err = reader(data, x.revision).ReadBlock() })
		if err == nil || !strings.Contains(err.Error(), "expands") || allocated > 160<<20 {
			t.Errorf("%s: %d bytes took %d MiB, and the error is %v", name, len(data), allocated>>20, err)
		}
	}
}

func TestGrowthIsCounted(t *testing.T) {
	const rows = 8_000_000
	gaps := strings.Repeat(" v:999999 ", rows/1_000_000) + sparseZeros(0)
	data := example{typ: "UInt64", rows: rows, kinds: "01 01", revision: newest, data: gaps + strings.Repeat(" u:7", 8)}.bytes()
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
