package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// plans is the module's one cache of plans, for columns and for whole rows.
// The type of a key says what its value is.
var plans = bounded.Cache[any, any]{MaxBytes: 32 << 20}

// Cached returns the plan stored for key, or builds and stores it. Build also
// returns about how many bytes the key and the plan keep alive.
func Cached[K comparable, P any](key K, build func() (plan P, bytes int, err error)) (P, error) {
	if plan, ok := plans.Get(key); ok {
		return plan.(P), nil
	}
	plan, bytes, err := build()
	if err == nil {
		plans.Add(key, plan, bytes)
	}
	return plan, err
}

// PlanSize returns about how many bytes a plan for t keeps alive, t included.
func PlanSize(t *native.Type) int {
	const nodeBytes, memberBytes, patternBytes = 640, 128, 4 << 10
	bytes := nodeBytes + 2*len(t.String()) + memberBytes*len(t.Enum) + patternBytes*len(t.SkipPatterns)
	if len(t.Enum) > 0 {
		bytes += 8 * enumSpan(t)
	}
	for _, elem := range t.Elems {
		bytes += PlanSize(elem)
	}
	return bytes
}

type encodeKey struct {
	column *native.Type
	goType reflect.Type
}

func encodePlanFor(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	return Cached(encodeKey{t, g}, func() (*EncodePlan, int, error) {
		plan, err := compileEncoder(t, g)
		return plan, PlanSize(t), err
	})
}

type decodeKey struct {
	column *native.Type
	goType reflect.Type
	style  style
}

func decodePlanFor(t *native.Type, g reflect.Type, style style) (*DecodePlan, error) {
	return Cached(decodeKey{t, g, style}, func() (*DecodePlan, int, error) {
		decode, err := compileDecoder(t, g, style)
		if err != nil {
			return nil, 0, err
		}
		plan := &DecodePlan{CallsUser: hasUserMethods(g), Verbatim: readsVerbatim(t, g), decode: decode, goType: mem.TypeOf(g)}
		return plan, PlanSize(t), nil
	})
}
