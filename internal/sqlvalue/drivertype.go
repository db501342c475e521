package sqlvalue

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A BigInt is the driver value of an integer of 128 or 256 bits. database/sql
// can store it in a big.Int, a *big.Int or, if it fits, any Go number, which it
// can do with neither of those two types. It prints as a *big.Int does.
type BigInt big.Int

// Int returns the number.
func (n BigInt) Int() *big.Int { return (*big.Int)(&n) }

// String returns the number in decimal.
func (n BigInt) String() string { return n.Int().String() }

// Format implements [fmt.Formatter].
func (n BigInt) Format(s fmt.State, verb rune) { n.Int().Format(s, verb) }

// MarshalJSON implements [encoding/json.Marshaler].
func (n BigInt) MarshalJSON() ([]byte, error) { return n.Int().MarshalJSON() }

var (
	anyType    = mem.TypeFor[any]()
	bigIntType = reflect.TypeFor[BigInt]()
)

// substitute returns the type of t's driver values where database/sql could not
// store those that a Scanner gets in the usual destination, and otherwise nil.
func substitute(t *native.Type) reflect.Type {
	t = t.Base()
	switch t.Kind {
	case native.KindInt128, native.KindInt256, native.KindUInt128, native.KindUInt256:
		return bigIntType
	case native.KindArray:
		switch elem := t.Elems[0].Base(); {
		case elem.Kind == native.KindIPv4, elem.Kind == native.KindIPv6:
			return reflect.SliceOf(gotype.IPType)
		case elem.Kind == native.KindArray && substitute(elem) != nil:
			return reflect.SliceOf(substitute(elem))
		}
	}
	return nil
}

// ScanType returns a Go type that database/sql can scan every value of t into.
func ScanType(t *native.Type) reflect.Type {
	g := convert.DriverType(t)
	if other := substitute(t); other != nil && other != bigIntType {
		g = other
	}
	if t.Nullable() && g.Kind() != reflect.Pointer && g.Kind() != reflect.Interface {
		return reflect.PointerTo(g)
	}
	return g
}

// A driverPlan converts a column's values to driver values.
type driverPlan struct {
	column *native.Type
	plan   *convert.DecodePlan
	// pointer is what the plan fills, if the values have a substitute type.
	pointer *mem.Type
}

func driverPlanFor(t *native.Type) (p driverPlan, err error) {
	if g := substitute(t); g == nil {
		p.plan, err = convert.DriverPlanFor(t, gotype.AnyType)
	} else {
		p.pointer = mem.TypeOf(reflect.PointerTo(g))
		p.plan, err = convert.DecodePlanFor(t, p.pointer.Reflect())
	}
	if err == nil {
		p.column = t
	}
	return p, err
}

// decode fills values, which are nil, from row first on. It makes p the plan for c's type.
func (p *driverPlan) decode(s *convert.State, c native.Column, first int, values []any) (err error) {
	if p.column != c.Type() {
		if *p, err = driverPlanFor(c.Type()); err != nil {
			return err
		}
	}
	boxes := mem.Over(anyType, values)
	if p.pointer == nil {
		return p.plan.Decode(s, c, first, boxes)
	}
	pointers := p.pointer.New(len(values))
	err = p.plan.Decode(s, c, first, pointers)
	for i := range values {
		if value, ok := pointers.Pointee(i); ok {
			boxes.One(i).Box(value)
		}
	}
	return err
}

// failedRow returns the row that a plan failed at, or -1 if it did not compile.
func failedRow(err error) int {
	if cell, ok := errors.AsType[*convert.CellError](err); ok {
		return cell.Row
	}
	return -1
}

// assignsAlike reports whether database/sql either gives a g the same values as
// a plan, whenever the plan succeeds, or lacks a conversion that users expect.
func assignsAlike(t *native.Type, g reflect.Type) bool {
	own := convert.DriverType(t)
	switch kind := t.Base().Kind; {
	case gotype.IsAny(own):
		return false
	case g == own, g == substitute(t):
		// Unlike a plan, database/sql refuses NULL for most slices and maps.
		return !t.Nullable() || g.Kind() != reflect.Slice && g.Kind() != reflect.Map
	case g.Kind() == reflect.Pointer:
		return g.Elem().Kind() != reflect.Pointer && assignsAlike(t.Base(), g.Elem())
	case gotype.IsNullStruct(g):
		return assignsAlike(t.Base(), g.Field(0).Type)
	case g == gotype.StringType:
		return kind >= native.KindArray && kind <= native.KindQBit || substitute(t) == bigIntType
	case g == gotype.UUIDType:
		return kind == native.KindUUID
	}
	return gotype.ClassOf(g) == gotype.Int && g.PkgPath() == "" && gotype.ClassOf(own) == gotype.Int && own != gotype.DurationType
}
