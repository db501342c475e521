package rowcodec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A Row is a list of values. It has the fields of chnative.Row, and either may be a T.
type Row struct {
	// Columns names the values. Nil means the encoder's columns, in order.
	Columns []string
	Values  []any
}

// isRow matches Row and chnative.Row, but not a user's struct with the same fields.
func isRow(g reflect.Type) bool {
	return g == reflect.TypeFor[native.Row]() || g.ConvertibleTo(reflect.TypeFor[Row]()) && g.Implements(reflect.TypeFor[interface{ Types() []*native.Type }]())
}

// rowFields returns the fields of some Rows.
func rowFields(rows mem.Cursor) (columns mem.Values[[]string], values mem.Values[[]any]) {
	t := rows.Type()
	return mem.View[[]string](rows.Field(t.Field(0))), mem.View[[]any](rows.Field(t.Field(1)))
}

// A rowAdder adds Rows.
type rowAdder struct {
	*rowBuilder
	// These are the fields of the row in the window.
	columns  *[]string
	values   *[]any
	encoders []convert.AnyEncoder
	// names are the Columns of an earlier row, and order has each column's place among them.
	names []string
	order []int
}

func newRowAdder(b *rowBuilder, window mem.Cursor) (adder, error) {
	columns, values := rowFields(window)
	a := &rowAdder{rowBuilder: b, columns: columns.At(0), values: values.At(0)}
	return a, a.choose(nil)
}

// choose makes the named columns those of the blocks. Nil means all that a row may set by position.
func (a *rowAdder) choose(names []string) error {
	t := a.target
	if t.Match != AnyColumns {
		names = nil
	}
	plan, err := cachedPlan(encodeRows, reflect.TypeFor[Row](), t, names, func() (*encodePlan, error) {
		indexes, err := t.selectNames(names)
		if err != nil {
			return nil, err
		}
		return newEncodePlan(t, indexes), nil
	})
	if err != nil || plan == a.plan {
		return err
	}
	a.use(plan)
	for i := range plan.columns {
		a.measure(i)
	}
	a.encoders = make([]convert.AnyEncoder, len(plan.columns))
	a.names = nil
	return nil
}

// selectNames returns the indexes of the columns that a Row names.
func (t Target) selectNames(names []string) (indexes []int, err error) {
	if len(names) == 0 {
		return t.columnsUpTo(defaultColumn), nil
	}
	positions := positionsOf(namesOf(t.Header))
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
			return nil, fmt.Errorf("column %q is not one of %.500q", name, namesOf(t.Header))
		}
	}
	if len(indexes) == 0 {
		return nil, fmt.Errorf("none of the columns %.500q is one of %.500q", names, namesOf(t.Header))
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

func (a *rowAdder) add() error {
	names, values := *a.columns, *a.values
	if a.row() == 0 && a.target.Match == AnyColumns {
		if err := a.choose(names); err != nil {
			return err
		}
		a.provisional = len(names) != len(a.encoders)
	}
	order, err := a.orderOf(names, len(values))
	if err != nil {
		return err
	}
	fields := a.block.Fields[:len(a.encoders)]
	for i := range fields {
		position := i
		if order != nil {
			position = order[i]
		}
		if err := a.encoders[i].Encode(&a.state, fields[i].Column, &values[position]); err != nil {
			if err = a.recoverNull(err, i, values[position]); err != nil {
				return err
			}
		}
	}
	a.rows++
	return nil
}

// orderOf returns the position of each column among a row's values, or nil if the row has no names.
func (a *rowAdder) orderOf(names []string, values int) ([]int, error) {
	switch {
	case names == nil && values == len(a.encoders):
		return nil, nil
	case names == nil:
		return nil, a.errCount(values, namesOf(a.block))
	case len(names) != values:
		return nil, a.errCount(values, names)
	case a.names == nil || !slices.Equal(names, a.names):
		if err := a.learnOrder(names); err != nil {
			return nil, err
		}
	}
	return a.order, nil
}

func (a *rowAdder) errCount(values int, names []string) error {
	return fmt.Errorf("row %d has %d values for the %d columns %.500q", a.row(), values, len(names), names)
}

func (a *rowAdder) learnOrder(names []string) error {
	positions := positionsOf(names)
	order := make([]int, 0, len(a.encoders))
	for _, f := range a.block.Fields {
		if position, ok := positions[f.Name]; ok {
			order = append(order, position)
			delete(positions, f.Name)
		}
	}
	repeats := len(names) - len(order) - len(positions)
	if len(order) != len(a.encoders) || repeats > 0 || len(positions) > 0 && !a.mayDrop(positions) {
		return fmt.Errorf("row %d has the columns %.500q, not %.500q", a.row(), names, namesOf(a.block))
	}
	a.provisional = a.provisional || len(positions) > 0
	a.names = slices.Clone(names)
	a.order = order
	return nil
}

// mayDrop reports whether the values of some columns may be left out, because the target has none of them.
func (a *rowAdder) mayDrop(names map[string]int) bool {
	return a.target.IgnoreUnknownColumns && !slices.ContainsFunc(a.target.Header.Fields, func(f native.Field) bool {
		_, named := names[f.Name]
		return named && a.target.accepts(f.Name, true)
	})
}

func (a *rowAdder) flush() {
	*a.columns = nil
	*a.values = nil
}
