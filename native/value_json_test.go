package native_test

import (
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/native"
)

func TestRecordMarshalsToJSONThatJavaScriptReadsExactly(t *testing.T) {
	madras := time.Date(1900, 1, 1, 5, 21, 10, 0, time.FixedZone("MMT", 5*3600+21*60+10))
	for _, c := range []struct {
		value any
		want  string
	}{
		{nil, `null`},
		{(*int32)(nil), `null`},
		{(*big.Int)(nil), `null`},
		{(*time.Time)(nil), `null`},
		{math.NaN(), `null`},
		{[]*float32{new(float32(math.Inf(-1))), new(float32(0.1))}, `[null,0.1]`},
		{[2]float64{math.Inf(1), 2}, `[null,2]`},
		{[]byte{1, 255}, `[1,255]`},
		{[][]byte{{}, {7}}, `[[],[7]]`},
		{int64(1<<53 - 1), `9007199254740991`},
		{int64(-1 << 53), `"-9007199254740992"`},
		{uint64(math.MaxUint64), `"18446744073709551615"`},
		{big.NewInt(-5), `-5`},
		{new(big.Int).Lsh(big.NewInt(1), 70), `"1180591620717411303424"`},
		{map[uint8]float64{2: math.NaN(), 1: 1}, `{"1":1,"2":null}`},
		{[]native.Pair{{Key: math.NaN(), Value: []byte{1}}}, `[{"Key":null,"Value":[1]}]`},
		{native.Variant{Type: "Array(UInt8)", Value: []byte{3}}, `[3]`},
		{netip.MustParseAddr("::1"), `"::1"`},
		{json.RawMessage(`{"a":1}`), `{"a":1}`},
		{madras, `"1900-01-01T00:00:00Z"`},
		{map[time.Time]*time.Time{madras: &madras}, `{"1900-01-01T00:00:00Z":"1900-01-01T00:00:00Z"}`},
		{time.Unix(0, 0).In(time.FixedZone("", 3600)), `"1970-01-01T01:00:00+01:00"`},
	} {
		got, err := json.Marshal(native.Record{"v": c.value})
		if want := `{"v":` + c.want + `}`; err != nil || string(got) != want {
			t.Errorf("%#v gives %s, %v; want %s", c.value, got, err, want)
		}
	}
}

func TestARecordThatHoldsItselfDoesNotMarshal(t *testing.T) {
	record := native.Record{}
	record["self"] = record
	if _, err := json.Marshal(record); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("the error is %v", err)
	}
}
