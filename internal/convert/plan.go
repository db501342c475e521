// Package convert moves the values of one column to and from Go, exactly or not at all.
//
// A plan is compiled once for each pair of a column type and a Go type, from the
// plans of their parts, and converts a range of rows in one call. Rows, columns,
// database/sql values and query parameters all run the same plans.
//
// The functions that return a hot loop as a closure are marked go:noinline: the
// compiler inlines nothing into the closures of a function that it has inlined.
package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// An encoder appends at least one value to c. Its error is a *CellError.
type encoder func(s *State, c native.Column, src mem.Cursor) error

// A decoder fills dst, which is zeroed and not empty, from row first of c on.
// Its error is a *CellError.
type decoder func(s *State, c native.Column, first int, dst mem.Cursor) error

// An EncodePlan appends Go values of one type to columns of one type.
// Goroutines may share it.
type EncodePlan struct {
	// CanFail is false if every value encodes.
	CanFail bool
	// CallsUser says that a method or a function of the user's may run.
	CallsUser bool
	// HasBounds says that [EncodePlan.Sure] can be used.
	HasBounds bool
	// SureTimes, unless empty, says that the values are times, and has most of those
	// that [EncodePlan.Sure] takes. Asking it spares a row a call for each time.
	SureTimes Period
	// Verbatim says that [EncodePlan.Borrow] can be used.
	Verbatim bool

	encode encoder
	sure   func(value mem.Cursor) bool
}

func infallible(encode encoder) *EncodePlan { return &EncodePlan{encode: encode} }

func fallible(encode encoder) *EncodePlan { return &EncodePlan{CanFail: true, encode: encode} }

// callingUser returns a plan that may do anything.
func callingUser(encode encoder) *EncodePlan {
	return &EncodePlan{CanFail: true, CallsUser: true, encode: encode}
}

// composed returns a plan that fails, or calls the user, only where its parts do.
func composed(encode encoder, parts ...*EncodePlan) *EncodePlan {
	p := infallible(encode)
	for _, part := range parts {
		p.CanFail = p.CanFail || part.CanFail
		p.CallsUser = p.CallsUser || part.CallsUser
	}
	return p
}

// boundedBy gives a new plan its test for [EncodePlan.Sure].
func (p *EncodePlan) boundedBy(sure func(value mem.Cursor) bool) *EncodePlan {
	p.sure = sure
	p.HasBounds = sure != nil
	return p
}

// withEncoder returns a copy of p for an encoder that takes the same values.
func (p *EncodePlan) withEncoder(encode encoder) *EncodePlan {
	other := *p
	other.encode = encode
	return &other
}

// Encode appends values to c. After an error, a [*CellError], the caller truncates c.
func (p *EncodePlan) Encode(s *State, c native.Column, values mem.Cursor) error {
	if values.Len() == 0 {
		return nil
	}
	return p.encode(s, c, values)
}

// EncodeOrZero is Encode, but appends the type's zero for a NULL that it cannot hold.
func (p *EncodePlan) EncodeOrZero(s *State, c native.Column, values mem.Cursor) error {
	for done := 0; values.Len() > 0; {
		err := p.encode(s, c, values)
		if err == nil || !AsCell(err).Null {
			return shiftRow(err, done)
		}
		AppendDefault(c)
		next := AsCell(err).Row + 1
		values = values.Range(next, values.Len())
		done += next
	}
	return nil
}

// encodeElements encodes the parts of arrays, maps and tuples, where only JSON may have NULL for zero.
func (p *EncodePlan) encodeElements(s *State, c native.Column, values mem.Cursor) error {
	if s.FromJSON {
		return p.EncodeOrZero(s, c, values)
	}
	return p.encode(s, c, values)
}

// Sure reports whether one value will encode, at less cost than encoding it.
func (p *EncodePlan) Sure(value mem.Cursor) bool { return p.sure(value) }

// Borrow makes c, which is empty, share the memory of values that lie side by side.
func (p *EncodePlan) Borrow(s *State, c native.Column, values mem.Cursor) {
	c.(*native.FixedColumn).Data = values.AllBytes()
	if c.Type().Kind == native.KindUInt8 {
		s.assumeNotBool(values.AllBytes())
	}
}

// A DecodePlan stores the values of columns of one type in Go values of one type.
// Goroutines may share it.
type DecodePlan struct {
	// CallsUser says that a method of the user's may run.
	CallsUser bool
	// Verbatim says that [DecodePlan.Borrow] can be used.
	Verbatim bool

	decode decoder
	goType *mem.Type
}

// DecodePlanFor returns the plan from t to g.
func DecodePlanFor(t *native.Type, g reflect.Type) (*DecodePlan, error) {
	return decodePlanFor(t, g, declared)
}

// DriverPlanFor is DecodePlanFor for database/sql: an interface gets a [DriverType].
func DriverPlanFor(t *native.Type, g reflect.Type) (*DecodePlan, error) {
	if gotype.IsAny(g) {
		return decodePlanFor(t, g, forDriver)
	}
	return decodePlanFor(t, g, typed)
}

// Decode fills values, which are zeroed, from row first of c on. An error is a [*CellError].
func (p *DecodePlan) Decode(s *State, c native.Column, first int, values mem.Cursor) error {
	if values.Len() == 0 {
		return nil
	}
	return p.decode(s, c, first, values)
}

// Borrow returns all the values of c, in c's own memory.
func (p *DecodePlan) Borrow(c native.Column) mem.Cursor {
	return mem.OverBytes(p.goType, c.(*native.FixedColumn).Data)
}
