package convert

import (
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// encodeDynamic gives each value the ClickHouse type that holds it exactly.
func encodeDynamic(g reflect.Type) encoder {
	static, class := inferredName(g, 0), classOf(g)
	if class.machineNumber() || class == classString {
		if plan := newMemberPlan(static, g); plan.err == nil && infallible(plan.t, g) {
			return plan.encode
		}
	}
	// Compiled on first use, because a recursive Go type leads back here.
	staticPlan := sync.OnceValue(func() *memberPlan { return newMemberPlan(static, g) })
	return func(s *state, c native.Column, src cursor, n int) error {
		defer s.leave()
		if err := s.enter(); err != nil {
			return reject(0, src.value(g, 0).Interface(), err)
		}
		for i := range n {
			var plan *memberPlan
			if name := nameByValue(class, src.from(i)); name != "" {
				plan = newMemberPlan(name, g)
			} else {
				plan = staticPlan()
			}
			if plan.err != nil {
				return reject(i, src.value(g, i).Interface(), plan.err)
			}
			if err := plan.encode(s, c, src.from(i), 1); err != nil {
				return inside(err, i)
			}
		}
		return nil
	}
}

func newMemberPlan(name string, g reflect.Type) *memberPlan {
	plan := new(memberPlan)
	if plan.t, plan.err = native.ParseType(name); plan.err != nil {
		return &memberPlan{err: fmt.Errorf("%v has no ClickHouse type", g)}
	}
	plan.values, plan.err = encoderFor(plan.t, g)
	return plan
}

// nameByValue returns the type of a value whose Go type does not settle it, or else "".
func nameByValue(class class, src cursor) string {
	switch class {
	case classTime:
		if t := at[time.Time](src, 0); !t.IsZero() && (t.Year() < 1678 || t.Year() > 2261) {
			return "DateTime64(7)"
		}
	case classAddr:
		if at[netip.Addr](src, 0).Is4() {
			return "IPv4"
		}
		return "IPv6"
	case classIP:
		if at[net.IP](src, 0).To4() != nil {
			return "IPv4"
		}
		return "IPv6"
	case classBigInt:
		if n := at[big.Int](src, 0); n.Sign() > 0 && n.BitLen() == 256 {
			return "UInt256"
		}
		return "Int256"
	case classDecimal:
		precision, scale := decimalShape(*at[decimal.Decimal](src, 0))
		return fmt.Sprintf("Decimal(%d, %d)", precision, min(scale, precision))
	}
	return ""
}

// decimalShape returns the precision, 38 or 76, and the scale that d needs.
func decimalShape(d decimal.Decimal) (precision, scale int) {
	scale = int(max(-int64(d.Exponent()), 0))
	if scale > 38 || int64(d.NumDigits())+max(int64(d.Exponent()), 0) > 38 {
		return 76, scale
	}
	return 38, scale
}

// inferredName returns the ClickHouse type of all values of g: Dynamic if they differ.
func inferredName(g reflect.Type, depth int) string {
	const maxDepth = 4 // below which Dynamic takes over, as g may be recursive
	switch class := classOf(g); {
	case depth > maxDepth, g.Kind() == reflect.Interface, g == variantType, isValuer(g):
		return "Dynamic"
	case g == durationType:
		return "Time64(9)"
	case g == uuidType:
		return "UUID"
	case class.machineNumber():
		return numberTypes[sizedKind(g)].Name()
	case class == classTime:
		return "DateTime64(9)"
	case class.text(), (class == classOther || class == classByteArray) && marshalsText(g):
		return "String"
	case class != classOther && class != classByteArray:
		return "Dynamic"
	case g.Kind() == reflect.Pointer:
		return nullableName(inferredName(g.Elem(), depth+1))
	case isNullStruct(g):
		return nullableName(inferredName(g.Field(0).Type, depth+1))
	case g.Kind() == reflect.Slice, g.Kind() == reflect.Array:
		return "Array(" + inferredName(g.Elem(), depth+1) + ")"
	case g.Kind() == reflect.Map:
		return "Map(" + inferredName(g.Key(), depth+1) + ", " + inferredName(g.Elem(), depth+1) + ")"
	case g.Kind() == reflect.Struct:
		fields, _ := fieldsOf(g) // an unusable struct has no type
		var elems []string
		for _, f := range fields {
			elems = append(elems, sqltext.QuoteName(f.name)+" "+inferredName(f.typ, depth+1))
		}
		if elems != nil {
			return "Tuple(" + strings.Join(elems, ", ") + ")"
		}
	}
	return ""
}

func nullableName(name string) string {
	if t, err := native.ParseType(name); err == nil && t.Kind > native.KindString {
		return "Dynamic"
	}
	return "Nullable(" + name + ")"
}
