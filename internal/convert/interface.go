package convert

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// An AnyEncoder appends values of any Go type to columns of one type. The zero AnyEncoder is ready.
type AnyEncoder struct {
	// recent has the plans of the last few Go types, since a column seldom sees more.
	recent [4]*boxedPlan
	last   *boxedPlan
	next   uint8
}

// A boxedPlan encodes a value of one Go type that lives in an interface.
type boxedPlan struct {
	goType *mem.Type
	encode encoder
	// inRuns says that encode may be given copies of many values.
	inRuns bool
	// canWait says that every value encodes, and cannot change.
	canWait bool
}

// CanWait reports whether value is sure to encode, and to the same if that is done
// later. It knows only the Go type that e has encoded last.
func (e *AnyEncoder) CanWait(value any) bool {
	return e.last != nil && e.last.canWait && e.last.goType.Holds(value)
}

// Encode appends *value to c. After an error, a [*CellError], the caller
// truncates c, unless the error is that of a NULL.
func (e *AnyEncoder) Encode(s *State, c native.Column, value *any) error {
	if plan := e.last; plan != nil && plan.goType.Holds(*value) {
		return plan.encode(s, c, mem.Unbox(plan.goType, value))
	}
	if *value == nil {
		return appendNull(s, c, 0)
	}
	for _, plan := range &e.recent {
		if plan != nil && plan.goType.Holds(*value) {
			e.last = plan
			return plan.encode(s, c, mem.Unbox(plan.goType, value))
		}
	}
	plan, err := boxedPlanFor(c.Type(), reflect.TypeOf(*value))
	if err != nil {
		return &CellError{Err: err, value: describe(*value)}
	}
	e.last = plan
	e.recent[e.next] = plan
	e.next = (e.next + 1) % uint8(len(e.recent))
	return plan.encode(s, c, mem.Unbox(plan.goType, value))
}

type boxedKey encodeKey

func boxedPlanFor(t *native.Type, g reflect.Type) (*boxedPlan, error) {
	return Cached(boxedKey{t, g}, func() (*boxedPlan, int, error) {
		values, err := compileEncoder(t, g)
		values, err = allowingJSON(t, g, values, err)
		if err != nil {
			return nil, 0, err
		}
		plan := &boxedPlan{goType: mem.TypeOf(g), encode: guardBoxed(g, values), inRuns: !values.CallsUser}
		plan.canWait = plan.goType.Flat() && !values.CanFail && !values.CallsUser && hasEvidentSize(g)
		return plan, PlanSize(t), nil
	})
}

// hasEvidentSize reports whether a flat value is small, or else a string, whose length takes only a type assertion.
func hasEvidentSize(g reflect.Type) bool {
	const smallBytes = 32
	return g == reflect.TypeFor[string]() || g.Kind() != reflect.String && g.Size() <= smallBytes
}

// guardBoxed protects a value in an interface. It may contain itself, and a
// method that takes a pointer must be given a copy.
func guardBoxed(g reflect.Type, values *EncodePlan) encoder {
	if !values.CallsUser {
		return values.encode
	}
	// These have no methods themselves, and their elements lie elsewhere.
	indirect := g.Kind() == reflect.Pointer || g.Name() == "" && (g.Kind() == reflect.Slice || g.Kind() == reflect.Map)
	needsCopy := !indirect && g != gotype.VariantType
	return func(s *State, c native.Column, src mem.Cursor) error {
		if err := s.enter(); err != nil {
			return encodeError(src, 0, err)
		}
		if needsCopy {
			original := src
			src = original.Type().New(1)
			src.Copy(original)
		}
		err := values.encode(s, c, src)
		s.leave()
		return err
	}
}

func encodeInterfaces(g reflect.Type) *EncodePlan {
	if gotype.IsAny(g) {
		return callingUser(encodeBoxed)
	}
	return callingUser(func(s *State, c native.Column, src mem.Cursor) error {
		return encodeResults(s, c, src, func(i int) (any, error) { return src.Value(i).Interface(), nil })
	})
}

// encodeBoxed encodes empty interfaces. A run of values of one type takes one call.
func encodeBoxed(s *State, c native.Column, src mem.Cursor) error {
	const shortestRun, longestRun = 4, 256
	encoder := s.anyEncoders.at(c.Type())
	values := mem.View[any](src)
	for i, n := 0, values.Len(); i < n; {
		plan, run := encoder.last, 0
		if plan != nil && plan.inRuns && n-i >= shortestRun {
			run = src.Range(i, min(i+longestRun, n)).LeadingRun(plan.goType)
		}
		if run < shortestRun {
			if err := encoder.Encode(s, c, values.At(i)); err != nil {
				return atRow(err, i)
			}
			i++
			continue
		}
		copies, loan := s.takeBuffer(plan.goType, run)
		copies.UnboxAll(src.Range(i, i+run))
		err := plan.encode(s, c, copies)
		loan.giveBack()
		if err != nil {
			return shiftRow(err, i)
		}
		i += run
	}
	return nil
}

func encodeValuers(s *State, c native.Column, src mem.Cursor) error {
	return encodeResults(s, c, src, func(i int) (any, error) { return gotype.Resolve(src.Addr(i).(driver.Valuer)) })
}

// encodeResults encodes what each value of src stands for.
func encodeResults(s *State, c native.Column, src mem.Cursor, result func(i int) (any, error)) error {
	encoder := s.anyEncoders.at(c.Type())
	var value any
	for i := range src.Len() {
		var err error
		value, err = result(i)
		if err != nil {
			return encodeError(src, i, err)
		}
		if err := encoder.Encode(s, c, &value); err != nil {
			return atRow(err, i)
		}
	}
	return nil
}

// decodeInterfaces decodes a type that is not a Variant or Dynamic into empty interfaces.
func decodeInterfaces(t *native.Type, style style) (decoder, error) {
	g := gotype.Own(t.Base(), style == plain)
	switch style {
	case forDriver:
		g = DriverType(t)
	case withType:
		g = gotype.VariantType
	}
	if style != plain {
		style = typed
	}
	usual, err := decodeBoxed(t, g, style)
	if err != nil || g == gotype.VariantType || !isMapOrListOfMaps(t.Base()) {
		return usual, err
	}
	g = gotype.ListType
	if t.Base().Kind == native.KindMap {
		g = reflect.TypeFor[[]native.Pair]()
	}
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		if !s.MapsAsPairs {
			return usual(s, c, first, dst)
		}
		ordered, err := decodeBoxed(t, g, style)
		if err != nil {
			return decodeError(s, c, first, err)
		}
		return ordered(s, c, first, dst)
	}, nil
}

func isMapOrListOfMaps(t *native.Type) bool {
	return t.Kind == native.KindMap || t.Kind == native.KindArray && isMapOrListOfMaps(t.Elems[0])
}

// decodeBoxed decodes into empty interfaces, as values of type g.
func decodeBoxed(t *native.Type, g reflect.Type, style style) (decoder, error) {
	values, err := decodeNullable(t, g, style, false)
	return decodeInSlabs(mem.TypeOf(g), values, func(_ native.Column, _ int, dst, slab mem.Cursor) { dst.Box(slab) }), err
}

func decodeScanners(t *native.Type) (decoder, error) {
	values, err := compileDecoder(t, gotype.AnyType, forDriver)
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		boxes := make([]any, dst.Len())
		if err := values(s, c, first, mem.Over(anyValues, boxes)); err != nil {
			return err
		}
		for i, value := range boxes {
			if err := dst.Addr(i).(sql.Scanner).Scan(widen(value)); err != nil {
				return decodeError(s, c, first+i, err)
			}
		}
		return nil
	}, err
}

// widen makes a number one of those that the contract of sql.Scanner lists.
func widen(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return value
}
