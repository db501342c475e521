package convert

import (
	"fmt"
	"strconv"
	"time"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A dialect is a way to print times, the one thing that the texts differ in.
type dialect uint8

const (
	readable  dialect = iota // RFC 3339
	parameter                // seconds since 1970, which the server reads in any zone
	local                    // as the server prints them
)

// A printer appends the text of values. It keeps its first error.
type printer struct {
	*state
	dialect dialect
	out     []byte
	err     error
}

// unwrap returns the column and row that hold a value itself, or nil for NULL.
func unwrap(c native.Column, row int) (native.Column, int) {
	for !isNull(c, row) {
		switch column := c.(type) {
		case *native.NullableColumn:
			c = column.Values
		case *native.LowCardinalityColumn:
			c, row = column.Dictionary, int(column.Keys[row])
		case *native.VariantColumn:
			c, row = column.Members[column.Tags[row]], int(column.Positions[row])
		default:
			return c, row
		}
	}
	return nil, 0
}

// isBare reports whether t's text goes without quotes.
func isBare(t *native.Type) bool { return isNumeric(t) || t.Kind == native.KindInterval }

// value prints a row as in a VALUES clause.
func (p *printer) value(c native.Column, row int) {
	c, row = unwrap(c, row)
	switch column := c.(type) {
	case nil:
		p.out = append(p.out, "NULL"...)
	case *native.TupleColumn:
		p.list('(', ')', len(column.Elems), func(i int) { p.value(column.Elems[i], row) })
	case *native.ArrayColumn:
		first, last := column.Offsets.Start(row), column.Offsets.Start(row+1)
		if c.Type().Kind != native.KindMap {
			p.list('[', ']', last-first, func(i int) { p.value(column.Values, first+i) })
			return
		}
		entries := column.Values.(*native.TupleColumn).Elems
		p.list('{', '}', last-first, func(i int) {
			p.value(entries[0], first+i)
			p.out = append(p.out, ':')
			p.value(entries[1], first+i)
		})
	default:
		if text := p.unquoted(c, row); isBare(c.Type()) {
			p.out = append(p.out, text...)
		} else {
			p.out = sqltext.AppendString(p.out, text)
		}
	}
}

// unquoted returns the text of a scalar or a JSON object.
func (p *printer) unquoted(c native.Column, row int) []byte {
	inner := printer{state: p.state, dialect: p.dialect, err: p.err}
	if scalars, ok := c.(byteColumn); ok {
		inner.scalar(scalars, row)
	} else {
		inner.json(c, row, nil)
	}
	p.err = inner.err
	return inner.out
}

func (p *printer) list(open, end byte, n int, item func(i int)) {
	p.out = append(p.out, open)
	for i := range n {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		item(i)
	}
	p.out = append(p.out, end)
}

// scalar prints a value without quotes.
func (p *printer) scalar(c byteColumn, row int) {
	switch t, cell := c.Type(), c.At(row); {
	case t.Kind == native.KindBool:
		p.out = strconv.AppendBool(p.out, cell[0] != 0)
	case isFloat(t):
		p.out = appendFloat(p.out, loadFloat(cell), max(8*t.Width, 32))
	case isBare(t):
		p.out = p.appendScaled(p.out, cell, isSigned(t), t.Scale)
	case isInstant(t):
		p.instant(t, cell)
	case t.Kind == native.KindTime, t.Kind == native.KindTime64:
		p.out = appendClockTime(p.out, wire.Int(cell, true), t.Scale)
	case t.Kind == native.KindUUID:
		p.out = appendUUID(p.out, cell)
	case t.Kind == native.KindIPv4, t.Kind == native.KindIPv6:
		p.out = loadAddr(cell).AppendTo(p.out)
	case !isEnum(t):
		p.out = append(p.out, cell...)
	case enumMember(t, cell) != nil:
		p.out = append(p.out, enumMember(t, cell).Name...)
	default:
		p.out, p.err = strconv.AppendInt(p.out, wire.Int(cell, true), 10), errNotMember
	}
}

var clocks bounded.Cache[*native.Type, *clock]

func cachedClock(t *native.Type) *clock {
	k, _ := clocks.Load(t, func() (*clock, error) { return clockOf(t), nil })
	return k
}

func (p *printer) instant(t *native.Type, cell []byte) {
	k := cachedClock(t)
	ticks, z := wire.Int(cell, k.signed), k.zone(p.state)
	instant := k.time(ticks, z.location)
	switch {
	case k.days:
		p.out = instant.AppendFormat(p.out, time.DateOnly)
	// The server misreads seconds that are negative or have more than ten digits.
	case p.dialect == parameter && ticks >= 0 && ticks/k.perSecond < 1e10:
		if p.out = fmt.Appendf(p.out, "%010d", ticks/k.perSecond); t.Scale > 0 {
			p.out = fmt.Appendf(p.out, ".%0*d", t.Scale, ticks%k.perSecond)
		}
	case p.dialect == readable || z.unknown && p.dialect == local:
		p.out = appendRFC3339(p.out, instant)
	default:
		start, layout := len(p.out), time.DateTime
		if t.Scale > 0 {
			layout += ".000000000"[:1+t.Scale]
		}
		if p.out = instant.AppendFormat(p.out, layout); p.dialect == parameter && p.err == nil {
			_, p.err = parseTime(string(p.out[start:]), z) // the text must name one instant
		}
	}
}
