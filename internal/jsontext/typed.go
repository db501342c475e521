package jsontext

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/native"
)

// generalize leaves alone the values that have a ClickHouse type of their own,
// and makes generic JSON of the others.
func (f *Flattener[E]) generalize(value any, depth int) (any, error) {
	switch v := value.(type) {
	case nil, string, bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64,
		json.Number, time.Time, uuid.UUID, netip.Addr, map[string]any, *Object, []any:
		return value, nil
	case native.Record:
		return map[string]any(v), nil
	case native.Variant:
		if v.Type != "" && v.Value != nil {
			return value, nil
		}
		if depth > native.DefaultMaxDepth {
			return nil, errTooDeep
		}
		return f.generalize(v.Value, depth+1)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return f.parser.Parse(string(text))
}

// withType settles the type of a number or an array, as the server would but without loss.
func (f *Flattener[E]) withType(value any, depth int) (any, error) {
	switch v := value.(type) {
	case json.Number:
		return Number(v)
	case map[string]any, *Object:
		return native.Variant{Type: f.schema.nested, Value: WithMaps(v)}, nil
	case []any:
		return f.array(v, depth+1)
	}
	return value, nil
}

func (f *Flattener[E]) array(list []any, depth int) (any, error) {
	if depth > native.DefaultMaxDepth {
		return nil, errTooDeep
	}
	elems := make([]any, len(list))
	var common elementType
	for i, elem := range list {
		elem, err := f.generalize(elem, depth)
		if err != nil {
			return nil, err
		}
		if elems[i], err = f.withType(elem, depth); err != nil {
			return nil, err
		}
		_, fromText := elem.(json.Number)
		common.add(elems[i], fromText)
	}
	return native.Variant{Type: "Array(" + common.name(f.schema.nested) + ")", Value: elems}, nil
}

// An elementType is the type that holds all the values of a JSON array.
type elementType struct {
	first string
	// mixed says that there are several types, and numbers that Float64 holds them all.
	mixed, numbers bool
	nulls          bool
}

func (t *elementType) add(value any, fromText bool) {
	var name string
	fitsFloat := false
	switch v := value.(type) {
	case nil:
		t.nulls = true
		return
	case native.Variant:
		name = v.Type
	case string:
		name = "String"
	case float64:
		name = "Float64"
		fitsFloat = true
	case int64:
		name = "Int64"
		// In text, 1 beside 2.5 is a float that happens to be whole.
		fitsFloat = fromText && -scalar.MaxExactFloat <= v && v <= scalar.MaxExactFloat
	default:
		name = gotype.ColumnType(reflect.TypeOf(v))
	}
	if t.first == "" {
		t.first = name
		t.numbers = true
	}
	t.mixed = t.mixed || name != t.first
	t.numbers = t.numbers && fitsFloat
}

func (t *elementType) name(object string) string {
	switch {
	case t.first == "":
		return "Nullable(String)"
	case t.mixed && t.numbers:
		return "Nullable(Float64)"
	case t.mixed:
		return "Dynamic"
	case t.first == object && !t.nulls:
		return object
	}
	return gotype.OrNull(t.first)
}
