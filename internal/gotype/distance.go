package gotype

import (
	"reflect"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/native"
)

// The ranks of a member for a Go type. Within one, the members that would round a value come last.
const (
	ownRank = 100 * iota
	familyRank
	numberRank
	otherRank
)

// Distance orders the members of a Variant for a Go type: the least is the best.
func Distance(t *native.Type, g reflect.Type) int {
	t = t.Base()
	if g.Kind() == reflect.Pointer {
		g = g.Elem()
	}
	own := Own(t, false)
	class := ClassOf(g)
	switch {
	case t.Kind == native.KindArray && class == Bytes:
		return 1 + Distance(t.Elems[0], g.Elem())
	case t.Kind == native.KindArray && IsList(g):
		return Distance(t.Elems[0], g.Elem())
	case t.Kind == native.KindMap && g.Kind() == reflect.Map:
		return Distance(t.Elems[0], g.Key()) + Distance(t.Elems[1], g.Elem())
	case GoesByName(g) && scalar.IsEnum(t):
		return ownRank - 2
	case GoesByName(g) && t.Kind == native.KindString:
		return ownRank - 1
	case class == JSONNumber:
		return jsonNumberDistance(t)
	case t.Kind == native.KindString && class.IsText(), ImpliesType(t) && mem.SizedKind(g) == own.Kind() && g != DurationType:
		return ownRank
	case own == g, ClassOf(own) == class && class != Other && g != DurationType && own != DurationType:
		return familyRank + coarseness(t)
	case scalar.IsNumeric(t) || !class.IsNumber():
		return numberRank + coarseness(t)
	}
	return otherRank + coarseness(t)
}

// jsonNumberDistance puts first the members that refuse what they would round.
func jsonNumberDistance(t *native.Type) int {
	switch {
	case t.Kind == native.KindInt64:
		return ownRank
	case scalar.IsFloat(t):
		return numberRank + coarseness(t)
	case scalar.IsNumeric(t) && t.Kind != native.KindBool:
		return familyRank + t.Scale
	}
	return otherRank + coarseness(t)
}

func coarseness(t *native.Type) int {
	const finest = 64
	switch t.Kind {
	case native.KindDate32: // as wide as DateTime
		return finest - t.Width + 1
	case native.KindDecimal:
		return finest - min(t.Scale, 30)
	}
	return max(finest-t.Width-t.Scale, 0)
}
