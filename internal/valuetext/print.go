package valuetext

import (
	"errors"
	"strconv"
	"time"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A Style is a way to spell the few values that have more than one text.
type Style uint8

const (
	// Readable has times as RFC 3339. It is what a scalar gives a Go string.
	Readable Style = iota
	// Parameter has times as seconds since 1970, which the server reads in any zone.
	Parameter
	// Server is the spelling of the server's own TabSeparated output.
	Server
)

// ErrNotMember is the error for a number that its enum has no name for.
var ErrNotMember = errors.New("not a member of the enum")

// A Printer appends the text of values. After an error, the text is complete
// but not exact. The zero Printer is ready; it belongs to one goroutine.
type Printer struct {
	Style Style
	// Zone is that of the times whose type names none. The zero Zone is UTC.
	Zone Zone
	// Location, if not nil, is the zone to show times in. They then have an
	// offset in all styles but Parameter, which ignores it.
	Location *time.Location
	// EscapedDots says that %2E in a JSON path stands for a dot within a key.
	EscapedDots bool

	out     []byte
	err     error
	inJSON  bool
	named   Zone   // the last that a type named
	scratch []byte // for quote
}

// AppendString appends what a Go string gets for a value that is not NULL:
// arrays, maps and tuples in the Server style, and all else as AppendText does.
func (p *Printer) AppendString(out []byte, c native.Column, row int) ([]byte, error) {
	style := p.Style
	if inner, _ := Unwrap(c, row); inner != nil && IsComposite(inner.Type()) {
		p.Style = Server
	}
	out, err := p.AppendText(out, c, row)
	p.Style = style
	return out, err
}

// AppendText appends a value without quotes around it. NULL is the word.
func (p *Printer) AppendText(out []byte, c native.Column, row int) ([]byte, error) {
	p.out = out
	p.text(Unwrap(c, row))
	return p.result()
}

// AppendLiteral appends a value as in a VALUES clause.
func (p *Printer) AppendLiteral(out []byte, c native.Column, row int) ([]byte, error) {
	p.out = out
	p.literal(c, row)
	return p.result()
}

func (p *Printer) result() ([]byte, error) {
	out, err := p.out, p.err
	p.out, p.err = nil, nil
	return out, err
}

func (p *Printer) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *Printer) literal(c native.Column, row int) {
	c, row = Unwrap(c, row)
	start := len(p.out)
	p.text(c, row)
	if c != nil && !isBare(c.Type()) && !IsComposite(c.Type()) {
		p.out = sqltext.AppendString(p.out[:start], p.copyFrom(start))
	}
}

// copyFrom returns the end of the output, valid until the next call.
func (p *Printer) copyFrom(start int) []byte {
	p.scratch = append(p.scratch[:0], p.out[start:]...)
	return p.scratch
}

// text prints a value that has been unwrapped.
func (p *Printer) text(c native.Column, row int) {
	switch c := c.(type) {
	case nil:
		p.out = append(p.out, "NULL"...)
	case *native.JSONColumn:
		p.jsonDocument(c, row, nil)
	case *native.TupleColumn:
		p.list('(', ')', len(c.Elems), func(i int) { p.literal(c.Elems[i], row) })
	case *native.ArrayColumn:
		first, end := c.Offsets.Start(row), c.Offsets.Start(row+1)
		if c.Type().Kind != native.KindMap {
			p.list('[', ']', end-first, func(i int) { p.literal(c.Values, first+i) })
			return
		}
		entries := c.Values.(*native.TupleColumn).Elems
		p.list('{', '}', end-first, func(i int) {
			p.literal(entries[0], first+i)
			p.out = append(p.out, ':')
			p.literal(entries[1], first+i)
		})
	case scalarColumn:
		p.scalar(c.Type(), c.At(row))
	}
}

func (p *Printer) list(open, end byte, n int, item func(i int)) {
	p.out = append(p.out, open)
	for i := range n {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		item(i)
	}
	p.out = append(p.out, end)
}

func (p *Printer) scalar(t *native.Type, cell []byte) {
	switch {
	case t.Kind == native.KindBool:
		p.out = strconv.AppendBool(p.out, cell[0] != 0)
	case isFloat(t) && p.Style == Server:
		p.out = appendServerFloat(p.out, Float(cell), max(8*t.Width, 32))
	case isFloat(t):
		p.out = AppendFloat(p.out, Float(cell), max(8*t.Width, 32))
	case isBare(t):
		p.out = AppendScaled(p.out, cell, t.Kind >= native.KindInt8, t.Scale)
	case isInstant(t):
		p.instant(t, cell, false)
	case t.Kind == native.KindTime, t.Kind == native.KindTime64:
		p.out = appendClockTime(p.out, wire.Int(cell, true), t.Scale)
	case t.Kind == native.KindUUID:
		p.out = AppendUUID(p.out, cell)
	case t.Kind == native.KindIPv6 && p.Style == Server:
		p.out = appendServerAddr(p.out, cell)
	case t.Kind == native.KindIPv4, t.Kind == native.KindIPv6:
		p.out = Addr(cell).AppendTo(p.out)
	case t.Kind == native.KindEnum8, t.Kind == native.KindEnum16:
		p.enum(t, cell)
	default:
		p.out = append(p.out, cell...)
	}
}

func (p *Printer) enum(t *native.Type, cell []byte) {
	if member := EnumMember(t, cell); member != nil {
		p.out = append(p.out, member.Name...)
		return
	}
	p.out = strconv.AppendInt(p.out, wire.Int(cell, true), 10)
	p.fail(ErrNotMember)
}

// instant prints a date or a time. If it is for a time.Time, it is always RFC 3339.
func (p *Printer) instant(t *native.Type, cell []byte, forTime bool) {
	ticks := wire.Int(cell, t.Kind == native.KindDate32 || t.Kind == native.KindDateTime64)
	if t.Kind == native.KindDate || t.Kind == native.KindDate32 {
		layout := time.DateOnly
		if forTime {
			layout = time.RFC3339
		}
		p.out = time.Unix(ticks*24*60*60, 0).UTC().AppendFormat(p.out, layout)
		return
	}
	zone := p.zoneOf(t)
	instant := timeOf(t, ticks).In(zone.Location)
	switch {
	case p.Style == Parameter && !p.inJSON:
		p.parameterTime(instant, zone, ticks, t.Scale)
	case p.Location != nil && p.Style != Parameter:
		p.out = AppendRFC3339(p.out, instant.In(p.Location))
	case forTime, zone.Unknown, p.Style == Readable && !p.inJSON:
		p.out = AppendRFC3339(p.out, instant)
	default:
		p.localTime(instant, t.Scale)
	}
}

func (p *Printer) zoneOf(t *native.Type) Zone {
	if t.Zone == "" && p.Zone.Location != nil {
		return p.Zone
	}
	if p.named.Location == nil || p.named.Name != t.Zone {
		p.named = LoadZone(t.Zone)
	}
	return p.named
}

func (p *Printer) localTime(instant time.Time, scale int) {
	p.out = instant.AppendFormat(p.out, time.DateTime)
	p.out = appendFraction(p.out, uint64(int64(instant.Nanosecond())/powersOfTen[9-scale]), scale)
}

func (p *Printer) parameterTime(instant time.Time, zone Zone, ticks int64, scale int) {
	// The server misreads seconds that are negative or have more than ten digits.
	if seconds := instant.Unix(); seconds >= 0 && seconds < 1e10 {
		p.out = appendFraction(appendPadded(p.out, uint64(seconds), 10), uint64(ticks), scale)
		return
	}
	p.localTime(instant, scale)
	_, offset := instant.Zone()
	if _, err := zone.Instant(instant.UTC().Add(time.Duration(offset) * time.Second)); err != nil {
		p.fail(err)
	}
}
