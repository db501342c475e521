package rowcodec

import (
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chnative/chnative/native"
)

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
