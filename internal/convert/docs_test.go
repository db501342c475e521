package convert

import (
	"database/sql"
	"encoding/json"
	"math/big"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/native"
)

func typesOf(values ...any) (all []reflect.Type) {
	for _, value := range values {
		all = append(all, reflect.TypeOf(value))
	}
	return all
}

func TestTheTableOfTypesIsTrue(t *testing.T) {
	type record = struct {
		A int
		B string
	}
	integers := typesOf(0, int8(0), uint16(0), int32(0), uint64(0))
	scalars := map[string][]reflect.Type{
		"integers": integers, "floats": typesOf(0.5, float32(0)),
		"numbers":   append(typesOf(0.5, float32(0), true, new(big.Int)), append(integers, gotype.DecimalType)...),
		"text":      {gotype.StringType, gotype.BytesType},
		"time.Time": {gotype.TimeType}, "uuid.UUID": {gotype.UUIDType}, "netip.Addr": {gotype.AddrType}, "net.IP": {gotype.IPType},
	}
	spell := strings.NewReplacer("interface {}", "any", "native.", "chnative.", "struct {", "struct{").Replace
	others := map[string][]reflect.Type{"json.RawMessage": typesOf(json.RawMessage{})}
	for _, g := range append(typesOf("", sql.NullInt32{}, sql.Null[int]{}, int32(0), new(int32), []int{}, [2]float64{}, record{}, []record{}, []any{},
		map[int]any{}, []native.Pair{}, native.Variant{}), gotype.DurationType) {
		others[spell(g.String())] = []reflect.Type{g}
	}

	page, err := os.ReadFile("../../docs/types.md")
	if err != nil {
		t.Fatal(err)
	}
	quoted := func(cell string) (words []string) {
		for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			words = append(words, match[1])
		}
		return words
	}
	covered := map[native.Kind]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*) \\| (.*) \\|(.*)\\|$").FindAllStringSubmatch(string(page), -1) {
		own := quoted(row[2])
		for i, name := range quoted(row[1]) {
			typ := mustParseType(name)
			listed := []reflect.Type{GoType(typ)}
			covered[typ.Kind] = true
			if spell(listed[0].String()) != own[min(i, len(own)-1)] {
				t.Errorf("the own Go type of %s is %v", name, listed[0])
			}
			for _, word := range quoted(row[3]) {
				listed = slices.Concat(listed, scalars[word], others[word])
				if scalars[word] == nil && others[word] == nil {
					t.Errorf("%s is unknown to this test", word)
				}
			}
			converts := func(g reflect.Type) bool {
				_, decodeErr := DecodePlanFor(typ, g)
				_, encodeErr := encodePlanFor(typ, g)
				return decodeErr == nil && encodeErr == nil
			}
			for _, g := range listed {
				if !converts(g) {
					t.Errorf("%s does not convert to and from %v", name, g)
				}
			}
			for _, group := range scalars {
				for _, g := range group {
					if typ.Kind > native.KindNothing && typ.Kind <= native.KindString && converts(g) && !slices.Contains(listed, g) {
						t.Errorf("%s also converts to and from %v", name, g)
					}
				}
			}
		}
	}
	if len(covered) != int(native.KindAggregateFunction)+1 {
		t.Errorf("the table covers only %d kinds", len(covered))
	}
}
