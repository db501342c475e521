package native

import (
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/aggregate"
)

// stateLayout returns nil if the layout of t's states is not known.
func stateLayout(t *Type) aggregate.Layout {
	args := aggregate.Arguments{Count: len(t.Elems), Nullable: slices.ContainsFunc(t.Elems, (*Type).Nullable)}
	if args.Count > 0 {
		first := t.Elems[0].Base()
		args.Class = argumentClass(first.Kind)
		args.Width = first.Width
	}
	return aggregate.LayoutOf(t.function, args)
}

func argumentClass(kind Kind) aggregate.Class {
	switch {
	case kind == KindNothing:
		return aggregate.Nothing
	case kind <= KindBool:
		return aggregate.Number
	case kind == KindDecimal:
		return aggregate.Decimal
	case kind <= KindDateTime:
		return aggregate.Date
	case kind == KindDateTime64:
		return aggregate.DateTime64
	}
	return aggregate.Other
}

func (c *StringColumn) readStates(d *decoder, n int) {
	if c.t.state == nil && n > 0 {
		d.Failf("the states of aggregate function %s have no length and no known layout: "+
			"select CAST(x AS String) to read them as bytes, or finalize them", c.t.function.Name)
	}
	c.t.state.Read(&d.Reader, n, c.Append)
}

// writeStates checks each state, since a wrong length would shift all that follows.
func (c *StringColumn) writeStates(e *encoder, lo, hi int) {
	f := c.t.function
	if f.Version > 0 && e.Revision > 0 && e.Revision < max(f.VersionRevision(), revisionStateVersions) {
		e.fail(fmt.Errorf("version %d of %s states cannot be written at revision %d", f.Version, f.Name, e.Revision))
	}
	for i := lo; i < hi; i++ {
		if err := c.t.CheckState(c.At(i)); err != nil {
			e.fail(fmt.Errorf("row %d: %w", i, err))
		}
		e.Raw(c.At(i))
	}
}

// CheckState returns an error if t is an AggregateFunction and state is not
// exactly one state of it. Where the layout is unknown, only an empty one is noticed.
func (t *Type) CheckState(state []byte) error {
	unknownAndEmpty := t.Kind == KindAggregateFunction && t.state == nil && len(state) == 0
	if unknownAndEmpty || t.state != nil && !t.state.Fits(state) {
		return fmt.Errorf("%d bytes are not one state of %v", len(state), t)
	}
	return nil
}
