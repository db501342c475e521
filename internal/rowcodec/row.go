package rowcodec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// A Row is a list of values. It has the fields of chnative.Row, and either may be a T.
type Row struct {
	// Columns names the values. Nil means the encoder's columns, in order.
	Columns []string
	Values  []any
}

// rowFields returns the fields of some Rows.
func rowFields(rows mem.Cursor) (columns mem.Values[[]string], values mem.Values[[]any]) {
	t := rows.Type()
	return mem.View[[]string](rows.Field(t.Field(0))), mem.View[[]any](rows.Field(t.Field(1)))
}

// namedPlan returns the plan for Rows, the first of which has these names. Nil
// means all the columns that a row may set by position.
func namedPlan(t Target, names []string) (*encodePlan, error) {
	if t.Match != AnyColumns {
		names = nil
	}
	return cachedPlan(encodeRows, reflect.TypeFor[Row](), t, names, func() (*encodePlan, error) {
		indexes, err := t.selectNames(names)
		if err != nil {
			return nil, err
		}
		boxed := gotype.Whole(anyType.Reflect())
		return compile(t, selection{
			indexes:     indexes,
			bindings:    slices.Repeat([]gotype.Binding{{Field: &boxed}}, len(indexes)),
			provisional: t.Match == AnyColumns && len(names) != len(indexes),
			byPosition:  t.Match == AnyColumns && len(names) == 0,
		})
	})
}

// selectNames returns the indexes of the columns that a Row names.
func (t Target) selectNames(names []string) (indexes []int, err error) {
	if len(names) == 0 {
		return t.columnsUpTo(defaultColumn), nil
	}
	positions := positionsOf(schema.Names(t.Header))
	for _, name := range names {
		i, known := positions[name]
		switch {
		case i < 0:
			return nil, fmt.Errorf("column %q is repeated", name)
		case known && t.accepts(name, true):
			indexes = append(indexes, i)
			positions[name] = -1
		case t.IgnoreUnknownColumns:
		case known:
			return nil, errComputed(name)
		default:
			return nil, fmt.Errorf("column %q is not one of %.500q", name, schema.Names(t.Header))
		}
	}
	if len(indexes) == 0 {
		return nil, fmt.Errorf("none of the columns %.500q is one of %.500q", names, schema.Names(t.Header))
	}
	return indexes, nil
}

// positionsOf maps each name to its first position.
func positionsOf(names []string) map[string]int {
	positions := make(map[string]int, len(names))
	for i, name := range slices.Backward(names) {
		positions[name] = i
	}
	return positions
}

// A rowOrder finds each of a plan's columns among the values of Rows.
type rowOrder struct {
	// names are the Columns of an earlier row, and positions has each column's place among them.
	names     []string
	positions []int
	// arranged is the memory for values that must be put in order.
	arranged []any
	inOrder  bool
}

// arrange returns the values of a row for b's columns, in their order.
func (o *rowOrder) arrange(b *builder, row int, names []string, values []any) ([]any, error) {
	switch {
	case names == nil && len(values) == len(b.plan.columns):
		return values, nil
	case names == nil:
		return nil, errCount(row, values, schema.Names(b.plan.header))
	case len(names) != len(values):
		return nil, errCount(row, values, names)
	case o.names == nil || !slices.Equal(names, o.names):
		if err := o.learn(b, row, names); err != nil {
			return nil, err
		}
	}
	if o.inOrder {
		return values, nil
	}
	o.arranged = o.arranged[:0]
	for _, position := range o.positions {
		o.arranged = append(o.arranged, values[position])
	}
	return o.arranged, nil
}

func errCount(row int, values []any, names []string) error {
	return fmt.Errorf("row %d has %d values for the %d columns %.500q", row, len(values), len(names), names)
}

func (o *rowOrder) learn(b *builder, row int, names []string) error {
	header := b.plan.header
	rest := positionsOf(names)
	repeats := len(rest) < len(names)
	positions := make([]int, 0, len(header.Fields))
	for _, f := range header.Fields {
		if position, ok := rest[f.Name]; ok {
			positions = append(positions, position)
			delete(rest, f.Name)
		}
	}
	if len(positions) != len(header.Fields) || repeats || len(rest) > 0 && !b.target.mayDrop(rest) {
		return fmt.Errorf("row %d has the columns %.500q, not %.500q", row, names, schema.Names(header))
	}
	b.provisional = b.provisional || len(rest) > 0
	o.names = slices.Clone(names)
	o.positions = positions
	o.inOrder = len(rest) == 0 && slices.IsSorted(positions)
	return nil
}

// mayDrop reports whether the values of some columns may be left out, because t has none of them.
func (t Target) mayDrop(names map[string]int) bool {
	return t.IgnoreUnknownColumns && !slices.ContainsFunc(t.Header.Fields, func(f native.Field) bool {
		_, named := names[f.Name]
		return named && t.accepts(f.Name, true)
	})
}

// encodeRowSlice encodes Rows a column at a time, from a copy of a few rows' values.
func encodeRowSlice(t Target, rows mem.Cursor) (*Encoded, error) {
	columns, values := rowFields(rows)
	var names []string
	if rows.Len() > 0 {
		names = *columns.At(0)
	}
	plan, err := namedPlan(t, names)
	if err != nil {
		return nil, err
	}
	width := len(plan.columns)
	e := &Encoded{plan: plan, target: t, rows: rows.Len(), window: windowRows(4 * width * anyType.Size())}
	cells := make([]any, min(e.rows, e.window)*width)
	for i := range width {
		e.values = append(e.values, mem.Over(anyType, cells).Column(i, width))
	}
	var order rowOrder
	e.load = func(b *builder, lo, hi int) error {
		for row := lo; row < hi; row++ {
			arranged, err := order.arrange(b, row, *columns.At(row), *values.At(row))
			if err != nil {
				return err
			}
			copy(cells[(row-lo)*width:], arranged)
		}
		return nil
	}
	return e.checked()
}
