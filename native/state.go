package native

import (
	"fmt"
	"math"
	"slices"

	"github.com/chnative/chnative/internal/wire"
)

// Aggregate function states have no length on the wire, so the end of one can
// only be found by knowing its layout.

// A stateReader copies one state.
type stateReader func(*stateCopy)

// A stateCopy appends what it reads to out.
type stateCopy struct {
	*decoder
	out wire.Writer
}

func (s *stateCopy) bytes(n, width int) {
	if s.charge(n, width) {
		s.out.Buf = s.Append(s.out.Buf, n*width)
	}
}

func (s *stateCopy) uint(width int) uint64 {
	v := s.Uint(width)
	s.out.Uint(width, v)
	return v
}

func (s *stateCopy) uvarint() uint64 {
	v := s.Uvarint()
	s.out.Uvarint(v)
	return v
}

func (s *stateCopy) list(width int) { s.bytes(clampInt(s.uvarint()), width) }

func clampInt(n uint64) int { return int(min(n, math.MaxInt)) }

// stateLayout returns nil if the layout of t's states is not known.
func stateLayout(t *Type) stateReader {
	name, version := t.function.name, t.function.version
	if version > 1 || version == 1 && stateVersionGate(name) == 0 {
		return nil
	}
	if name == "count" {
		return func(s *stateCopy) { s.uvarint() }
	}
	if len(t.Elems) == 0 || t.Elems[0].Base().Kind == KindNothing {
		return nil
	}
	layout := valueStateLayout(name, version, t.Elems[0].Base(), len(t.Elems))
	nullable := slices.ContainsFunc(t.Elems, (*Type).Nullable)
	if layout == nil || !nullable || name == "groupArray" {
		return layout
	}
	return func(s *stateCopy) {
		if s.uint(1) != 0 {
			layout(s)
		}
	}
}

func valueStateLayout(name string, version int, arg *Type, args int) stateReader {
	number := arg.Kind >= KindUInt8 && arg.Kind <= KindBool
	// The types whose states hold the plain value.
	plain := number || arg.Kind == KindDate || arg.Kind == KindDate32 || arg.Kind == KindDateTime
	sumWidth := max(arg.Width, 8)
	if arg.Kind == KindDecimal || arg.Kind == KindDateTime64 {
		sumWidth = max(arg.Width, 16)
	}
	switch {
	case name == "uniq":
		return func(s *stateCopy) { s.uniq(version) }
	case stateVersionGate(name) == revisionQuantileState && plain && arg.Width <= 8:
		return func(s *stateCopy) {
			samples := clampInt(s.uint(8))
			s.uint(8)
			s.bytes(samples, 2*max(arg.Width, 4)) // a value and a 32-bit hash, padded
			s.bytes(version, 1)
		}
	case args > 1:
		return nil
	case name == "sum" && (number || arg.Kind == KindDecimal):
		return func(s *stateCopy) { s.bytes(1, sumWidth) }
	case name == "avg" && (plain || arg.Kind == KindDecimal || arg.Kind == KindDateTime64):
		return func(s *stateCopy) {
			s.bytes(1, sumWidth)
			s.uvarint()
		}
	case slices.Contains([]string{"min", "max", "any", "anyLast"}, name) && (plain || arg.Kind == KindDecimal || arg.Kind == KindDateTime64):
		return func(s *stateCopy) { s.bytes(int(min(s.uint(1), 1)), arg.Width) }
	case (name == "groupArray" || name == "uniqExact") && plain:
		return func(s *stateCopy) { s.list(arg.Width) }
	}
	return nil
}

func (s *stateCopy) uniq(version int) {
	const hasWideSample, wideSampleIncomplete = 1, 2
	var flags uint64
	if version == 1 {
		if flags = s.uint(1); flags > wideSampleIncomplete {
			s.Failf("uniq state has invalid flags 0x%02x", flags)
		}
	}
	s.uint(1)
	s.list(4)
	if flags == hasWideSample {
		s.uint(1)
		s.list(8)
	}
}

// stateVersionGate returns the revision that brought version 1 of a function's state, or 0.
func stateVersionGate(function string) int {
	switch function {
	case "uniq":
		return revisionUniqState
	case "quantileDeterministic", "quantilesDeterministic", "medianDeterministic":
		return revisionQuantileState
	}
	return 0
}

func (c *StringColumn) readStates(d *decoder, n int) {
	if c.t.state == nil && n > 0 {
		d.Failf("the states of aggregate function %s have no length and no known layout: "+
			"select CAST(x AS String) to read them as bytes, or finalize them", c.t.function.name)
	}
	s := stateCopy{decoder: d}
	for ; n > 0 && d.charge(1, 16); n-- {
		s.out.Buf = s.out.Buf[:0]
		c.t.state(&s)
		c.Append(s.out.Buf)
	}
}

// writeStates checks each state, since a wrong length would shift all that follows.
func (c *StringColumn) writeStates(e *encoder, lo, hi int) {
	f := c.t.function
	if f.version > 0 && e.Revision > 0 && e.Revision < max(stateVersionGate(f.name), revisionStateVersions) {
		e.fail(fmt.Errorf("version %d of %s states cannot be written at revision %d", f.version, f.name, e.Revision))
	}
	for i := lo; i < hi; i++ {
		if err := c.t.CheckState(c.At(i)); err != nil {
			e.fail(fmt.Errorf("row %d: %w", i, err))
		}
		e.Raw(c.At(i))
	}
}

// CheckState returns an error if t is an AggregateFunction of known layout and
// state is not exactly one state of it.
func (t *Type) CheckState(state []byte) error {
	if t.state == nil {
		return nil
	}
	s := stateCopy{decoder: &decoder{Reader: wire.FromBytes(state), budget: len(state)}}
	if t.state(&s); s.Err() != nil || len(s.Buffered()) > 0 {
		return fmt.Errorf("%d bytes are not one state of %v", len(state), t)
	}
	return nil
}
