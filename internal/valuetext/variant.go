package valuetext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chnative/chnative/native"
)

// variant stores a value in the first member that prints it back the same, or
// else in the first that takes it at all.
func (p *Parser) variant(c *native.VariantColumn, value tree) error {
	order := make([]int, len(c.Members))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return prefer(c.Members[a].Type(), c.Members[b].Type()) })

	fallback := -1 // a member that holds the value for now
	for _, i := range order {
		member := c.Members[i]
		row := member.Len()
		err := p.store(member, value)
		switch {
		case err == nil && p.printsAs(member, row, value[0].text):
			if fallback >= 0 {
				c.Members[fallback].Truncate(c.Members[fallback].Len() - 1)
			}
			c.Select(i)
			return nil
		case err == nil && fallback < 0:
			fallback = i
		default:
			member.Truncate(row)
		}
	}
	if fallback < 0 {
		return fmt.Errorf("no member of %.200v can hold %.50s", c.Type(), value[0].text)
	}
	c.Select(fallback)
	return nil
}

// printsAs reports whether a row's text is the given one, spaces aside.
func (p *Parser) printsAs(c native.Column, row int, text string) bool {
	printer := Printer{Style: Server, Zone: p.Zone}
	var err error
	p.printed, err = printer.AppendLiteral(p.printed[:0], c, row)
	for _, b := range p.printed {
		if b == ' ' {
			continue
		}
		text = strings.TrimLeft(text, spaces)
		if text == "" || text[0] != b {
			return false
		}
		text = text[1:]
	}
	return err == nil && text == ""
}

// prefer orders the members of a Variant: those that take few texts come first,
// and of those that round, the finest.
func prefer(a, b *native.Type) int {
	a, b = a.Base(), b.Base()
	if IsComposite(a) && IsComposite(b) {
		return slices.CompareFunc(a.Elems, b.Elems, prefer)
	}
	rankA, rankB := rank(a), rank(b)
	return slices.Compare(rankA[:], rankB[:])
}

func rank(t *native.Type) [3]int {
	switch kind := t.Kind; {
	case IsComposite(t):
		return [3]int{0}
	case kind >= native.KindUUID && kind <= native.KindEnum16:
		return [3]int{1, int(kind)}
	case kind >= native.KindUInt8 && kind <= native.KindInt256:
		return [3]int{2, t.Width, -int(kind)} // signed first
	case kind == native.KindDecimal:
		return [3]int{3, t.Width}
	case isFloat(t):
		return [3]int{4, -t.Width}
	case kind == native.KindDateTime, kind == native.KindDateTime64, kind == native.KindTime, kind == native.KindTime64:
		return [3]int{5, -t.Scale, t.Width}
	case kind == native.KindString, kind == native.KindFixedString, kind == native.KindAggregateFunction:
		return [3]int{7, int(kind)}
	}
	return [3]int{6, int(t.Kind)}
}
