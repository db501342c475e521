package convert

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// checkColumn encodes values in one call, with zeros for the NULLs that the type cannot hold.
func checkColumn[T any](t *testing.T, s *State, typ string, values []T, want ...string) {
	t.Helper()
	c := native.NewColumn(mustParseType(typ))
	plan, err := encodePlanFor(c.Type(), reflect.TypeFor[T]())
	if err == nil {
		err = plan.EncodeOrZero(s, c, mem.Over(mem.TypeFor[T](), values))
	}
	if err != nil || c.Len() != len(want) {
		t.Fatalf("%s has %d rows, want %d (%v)", typ, c.Len(), len(want), err)
	}
	var got []string
	for row := range c.Len() {
		got = append(got, spell(c, row))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s has %q, want %q", typ, got, want)
	}
}

func TestAKeyThatATypedMapLacksIsNotItsGoZero(t *testing.T) {
	s := stateIn("")
	s.FromJSON = true
	checkColumn(t, s, "Tuple(a Int8, b Nullable(Int8), c String)",
		[]map[string]int{{"a": 1}, {"b": 0, "c": 0}, nil}, "(1,NULL,'')", "(0,0,'0')", "(0,NULL,'')")
	checkWrites(t, s, []writeCase{
		{"Nested(a String, b Nullable(String))", []map[string]string{{"a": "x"}, {"b": ""}}, "[('x',NULL),('','')]"},
		{"Tuple(a Int8, b Enum8('x' = 5))", map[string]string{"a": "1"}, "(1,'x')"},
		{"Tuple(a Int8, b Int8)", map[string]*int{"a": nil}, "(0,0)"},
		{"Tuple(a Int8, b Int8)", map[string]int{"a": 128}, "!out of range"},
		{"Tuple(a Int8, b Int8)", map[string]int{"z": 1}, `!key "z"`},
	})
}

func TestRawJSONNullInANullableTuple(t *testing.T) {
	values := []json.RawMessage{[]byte("[1]"), []byte("null"), nil, []byte("[2]")}
	checkColumn(t, stateIn(""), "Nullable(Tuple(Int8))", values[:2], "(1)", "NULL")
	checkColumn(t, stateIn(""), "Array(Nullable(Tuple(Int8)))", [][]json.RawMessage{values}, "[(1),NULL,NULL,(2)]")
}

func TestTheZeroOfJSONHasMembersInItsEnums(t *testing.T) {
	checkColumn(t, stateIn(""), "JSON(e Enum8('a' = 5, 'b' = 6))",
		[]*string{new(`{"e":"b","n":1}`), nil, new("{}")}, `{"e":"b","n":1}`, `{"e":"a"}`, `{"e":"a"}`)
}

func TestAVariantTakesAnyNumberOfNilPointers(t *testing.T) {
	for _, n := range []int{fewestGathered - 1, fewestGathered} {
		want := "[NULL" + strings.Repeat(",NULL", n-1) + "]::Array(Nullable(String))"
		checkWrites(t, stateIn(""), []writeCase{{"Variant(Array(Nullable(String)))", make([]*int, n), want}})
	}
}
