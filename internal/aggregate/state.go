package aggregate

import (
	"slices"

	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/wire"
)

// A Layout copies one state. States have no length on the wire, so the end of
// one can only be found by knowing its layout.
type Layout func(*stateCopy)

// A Class is a family of argument types whose states are laid out alike.
type Class uint8

// The classes.
const (
	Other Class = iota
	Nothing
	Number // an integer, a float or a Bool
	Date   // a Date, Date32 or DateTime
	Decimal
	DateTime64
)

// Arguments is what a state's layout depends on, beside its function.
type Arguments struct {
	Count    int
	Nullable bool // whether any is
	// Class and Width are those of the first.
	Class Class
	Width int
}

// LayoutOf returns nil if the layout of f's states is not known.
func LayoutOf(f *Function, args Arguments) Layout {
	switch {
	case f.Version > 1, f.Version == 1 && f.VersionRevision() == 0:
		return nil
	case f.Name == "count":
		return func(s *stateCopy) { s.uvarint() }
	case args.Count == 0, args.Class == Nothing:
		return nil
	}
	layout := layoutWithoutNulls(f, args)
	if layout == nil || !args.Nullable || f.Name == "groupArray" {
		return layout
	}
	return func(s *stateCopy) {
		if s.uint(1) != 0 {
			layout(s)
		}
	}
}

func layoutWithoutNulls(f *Function, args Arguments) Layout {
	plain := args.Class == Number || args.Class == Date
	scaled := args.Class == Decimal || args.Class == DateTime64
	sumWidth := max(args.Width, 8)
	if scaled {
		sumWidth = max(args.Width, 16)
	}
	switch {
	case f.Name == "uniq":
		return func(s *stateCopy) { s.uniq(f.Version) }
	case f.VersionRevision() == revisionQuantileState && plain && args.Width <= 8:
		return func(s *stateCopy) {
			samples := limited.ClampInt(s.uint(8))
			s.uint(8)
			s.bytes(samples, 2*max(args.Width, 4)) // a value and a 32-bit hash, padded
			s.bytes(f.Version, 1)
		}
	case args.Count > 1:
		return nil
	case f.Name == "sum" && (args.Class == Number || args.Class == Decimal):
		return func(s *stateCopy) { s.bytes(1, sumWidth) }
	case f.Name == "avg" && (plain || scaled):
		return func(s *stateCopy) {
			s.bytes(1, sumWidth)
			s.uvarint()
		}
	case slices.Contains([]string{"min", "max", "any", "anyLast"}, f.Name) && (plain || scaled):
		return func(s *stateCopy) { s.bytes(int(min(s.uint(1), 1)), args.Width) }
	case (f.Name == "groupArray" || f.Name == "uniqExact") && plain:
		return func(s *stateCopy) { s.list(args.Width) }
	}
	return nil
}

// Read reads n states, and passes each to add, which must not keep it.
func (l Layout) Read(r *limited.Reader, n int, add func(state []byte)) {
	const rowSize = 16
	s := stateCopy{in: r}
	for ; n > 0 && r.Charge(1, rowSize); n-- {
		s.out.Buf = s.out.Buf[:0]
		l(&s)
		add(s.out.Buf)
	}
}

// Fits reports whether data is exactly one state.
func (l Layout) Fits(data []byte) bool {
	r := limited.Reader{Reader: wire.FromBytes(data)}
	r.Start(len(data)+1, 0)
	l(&stateCopy{in: &r})
	return r.Err() == nil && len(r.Buffered()) == 0
}

// A stateCopy appends what it reads to out.
type stateCopy struct {
	in  *limited.Reader
	out wire.Writer
}

func (s *stateCopy) bytes(n, width int) { s.out.Buf = s.in.Append(s.out.Buf, n, width) }

func (s *stateCopy) uint(width int) uint64 {
	v := s.in.Uint(width)
	s.out.Uint(width, v)
	return v
}

func (s *stateCopy) uvarint() uint64 {
	v := s.in.Uvarint()
	s.out.Uvarint(v)
	return v
}

func (s *stateCopy) list(width int) { s.bytes(limited.ClampInt(s.uvarint()), width) }

func (s *stateCopy) uniq(version int) {
	const hasWideSample, wideSampleIncomplete = 1, 2
	var flags uint64
	if version == 1 {
		flags = s.uint(1)
	}
	if flags > wideSampleIncomplete {
		s.in.Failf("uniq state has invalid flags 0x%02x", flags)
	}
	s.uint(1)
	s.list(4)
	if flags == hasWideSample {
		s.uint(1)
		s.list(8)
	}
}
