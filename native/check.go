package native

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/trust"
	"github.com/chnative/chnative/internal/vector"
)

// Check returns an error unless the block is well formed: each column has the
// form of its type, all have the same number of rows, and offsets, keys, tags
// and flags are in range. A [Writer] and chnative.Decode call it.
//
// Of a column that a [Reader] filled and that still has the same size, it looks
// only at types and lengths, which takes no time for each row.
func (b *Block) Check() error {
	if b == nil {
		return errors.New("native: the block is nil")
	}
	for i := range b.Fields {
		if err := b.checkField(&b.Fields[i]); err != nil {
			return fmt.Errorf("native: column %.200q: %w", b.Fields[i].Name, err)
		}
	}
	return nil
}

// markSound spares the field's values the check, for as long as the column stays the same.
func (f *Field) markSound() {
	f.sound = f.Column
	f.soundSize = f.Column.Size()
}

func init() {
	trust.Block = func(block any) {
		fields := block.(*Block).Fields
		for i := range fields {
			fields[i].markSound()
		}
	}
}

func (b *Block) checkField(f *Field) error {
	_, err := typeOf(f.Column)
	if err == nil {
		err = checker{}.parts(f.Column)
	}
	if err != nil {
		return err
	}
	rows := b.Rows() // which asks the first column, by now a sound one
	unchanged := f.Column == f.sound && f.Column.Size() == f.soundSize
	if !unchanged {
		err = checker{values: true}.parts(f.Column)
	}
	if err = cmp.Or(err, checkLength(f.Column, rows)); err != nil {
		return err
	}
	if f.Missing == nil {
		return nil
	}
	if len(f.Missing) != rows {
		return fmt.Errorf("its Missing has %d marks for %d rows", len(f.Missing), rows)
	}
	return checkFlags("a mark in Missing", f.Missing)
}

// typeOf returns the type of a column, if NewColumn made it.
func typeOf(c Column) (*Type, error) {
	switch c.(type) {
	case *FixedColumn, *StringColumn, *NullableColumn, *LowCardinalityColumn, *ArrayColumn, *TupleColumn, *VariantColumn, *JSONColumn:
		if !reflect.ValueOf(c).IsNil() && c.Type() != nil && c.Type().name != nil {
			return c.Type(), nil
		}
	}
	return nil, fmt.Errorf("%T was not made by NewColumn, from a type that ParseType returned", c)
}

// A checker always looks at types and lengths, and at each value if asked to.
type checker struct{ values bool }

// anyLength stands for a number of rows that nothing else fixes.
const anyLength = -1

// column checks that c is a sound column of type want.
func (k checker) column(c Column, want *Type, rows int) error {
	t, err := typeOf(c)
	if err != nil {
		return err
	}
	if t != want && t.String() != want.String() {
		return fmt.Errorf("a column of %v is where one of %v belongs", t, want)
	}
	if err := k.parts(c); err != nil {
		return err
	}
	return checkLength(c, rows)
}

func checkLength(c Column, rows int) error {
	if rows != anyLength && c.Len() != rows {
		return fmt.Errorf("%v has %d values where %d are needed", c.Type(), c.Len(), rows)
	}
	return nil
}

func (k checker) columns(all []Column, types []*Type, rows int) error {
	if len(all) != len(types) {
		return fmt.Errorf("%d inner columns are where %d belong", len(all), len(types))
	}
	for i, c := range all {
		if err := k.column(c, types[i], rows); err != nil {
			return err
		}
		rows = c.Len()
	}
	return nil
}

// parts checks that the parts of c agree with each other and with its type.
func (k checker) parts(c Column) error {
	switch c := c.(type) {
	case *FixedColumn:
		return k.fixed(c)
	case *StringColumn:
		return k.strings(c)
	case *NullableColumn:
		if k.values {
			if err := checkFlags("a flag in Nulls", c.Nulls); err != nil {
				return err
			}
		}
		return k.column(c.Values, c.t.Elems[0], len(c.Nulls))
	case *LowCardinalityColumn:
		if err := k.column(c.Dictionary, c.t.Base(), anyLength); err != nil {
			return err
		}
		return k.indexes("key", c.Keys, c.Dictionary.Len())
	case *ArrayColumn:
		return k.array(c)
	case *TupleColumn:
		return k.columns(c.Elems, c.t.Elems, anyLength)
	case *VariantColumn:
		return k.variant(c)
	case *JSONColumn:
		return k.json(c)
	}
	return nil
}

func (k checker) fixed(c *FixedColumn) error {
	if len(c.Data)%c.t.Width != 0 {
		return fmt.Errorf("%d bytes are not whole values of %v", len(c.Data), c.t)
	}
	if k.values && c.t.Kind == KindBool {
		return checkFlags("a Bool", c.Data)
	}
	return nil
}

func checkFlags(what string, flags []byte) error {
	if !vector.AreFlags(flags) {
		return fmt.Errorf("%s is neither 0 nor 1", what)
	}
	return nil
}

func (k checker) strings(c *StringColumn) error {
	if c.Start(c.Len()) != len(c.Data) {
		return errors.New("the last string does not end where the data does")
	}
	if !k.values {
		return nil
	}
	if row := vector.FirstBadString(c.Data, c.Ends); row >= 0 {
		return fmt.Errorf("string %d does not start with its length", row)
	}
	return nil
}

func (k checker) indexes(what string, indexes []uint32, limit int) error {
	if !k.values {
		return nil
	}
	for _, index := range indexes {
		if uint(index) >= uint(limit) {
			return fmt.Errorf("%s %d is outside the %d that there are", what, index, limit)
		}
	}
	return nil
}

// offsets returns the number of elements.
func (k checker) offsets(o Offsets) (int, error) {
	if k.values && !slices.IsSorted(o) {
		return 0, errors.New("offsets decrease")
	}
	if len(o) == 0 {
		return 0, nil
	}
	return limited.ClampInt(o[len(o)-1]), nil
}

func (k checker) array(c *ArrayColumn) error {
	elements, err := k.offsets(c.Offsets)
	if err != nil {
		return err
	}
	if k.values && c.t.Kind == KindQBit {
		for row, end := range c.Offsets {
			if end != uint64(row+1)*uint64(c.t.Dimension) {
				return fmt.Errorf("row %d does not have the %d elements of %v", row, c.t.Dimension, c.t)
			}
		}
	}
	return k.column(c.Values, c.t.Element(), elements)
}

func (k checker) variant(c *VariantColumn) error {
	types := c.t.Elems
	if c.t.Kind == KindDynamic {
		var err error
		if types, err = dynamicTypes(c.Members); err != nil {
			return err
		}
	}
	if len(c.Members) != len(types) {
		return fmt.Errorf("%v has %d members", c.t, len(c.Members))
	}
	if len(c.Positions) != len(c.Tags) {
		return fmt.Errorf("%v has %d positions for %d tags", c.t, len(c.Positions), len(c.Tags))
	}
	counts := vector.AppendRepeated(nil, anyLength, len(types))
	if k.values {
		clear(counts)
		if err := c.countPositions(counts); err != nil {
			return err
		}
	}
	for i, member := range c.Members {
		if err := k.column(member, types[i], counts[i]); err != nil {
			return err
		}
	}
	return nil
}

// dynamicTypes returns the types of a Dynamic's members, which must differ.
func dynamicTypes(members []Column) ([]*Type, error) {
	types := make([]*Type, len(members))
	names := make([]string, len(members))
	for i, member := range members {
		t, err := typeOf(member)
		if err != nil {
			return nil, err
		}
		if t.Nullable() {
			return nil, fmt.Errorf("a Dynamic cannot hold %v", t)
		}
		types[i] = t
		names[i] = t.String()
	}
	return types, distinct("member", names)
}

// countPositions counts each member's rows, which must have its values in order.
func (c *VariantColumn) countPositions(counts []int) error {
	for row, tag := range c.Tags {
		switch {
		case tag == NullTag:
		case tag >= uint32(len(counts)):
			return fmt.Errorf("tag %d is outside the %d types", tag, len(counts))
		case c.Positions[row] != uint32(counts[tag]):
			return fmt.Errorf("row %d has position %d where %d is next", row, c.Positions[row], counts[tag])
		default:
			counts[tag]++
		}
	}
	return nil
}

func (k checker) json(c *JSONColumn) error {
	entries, err := k.offsets(c.Offsets)
	if err != nil {
		return err
	}
	if entries != len(c.Paths) {
		return errors.New("JSON offsets do not end at the last path")
	}
	err = errors.Join(
		k.column(c.Text, plainTypes["string"], anyLength),
		k.column(c.Values, c.t.entry, entries),
		k.columns(c.Typed, c.t.Elems, len(c.Offsets)),
		k.indexes("path", c.Paths, len(c.Names)),
	)
	switch {
	case err != nil:
		return err
	case c.Text.Len() > 0 && len(c.Offsets) > 0:
		return errors.New("JSON has both text rows and structured rows")
	case !k.values:
		return nil
	case slices.Contains(c.Values.Tags, NullTag):
		return errors.New("a JSON entry is NULL")
	}
	return c.checkPathOrder()
}

// checkPathOrder checks that the names in each row rise, and that none is a typed path.
func (c *JSONColumn) checkPathOrder() error {
	sorted := slices.Sorted(slices.Values(c.Names))
	if len(slices.Compact(sorted)) < len(c.Names) {
		return distinct("path", c.Names)
	}
	ranks := make([]int, len(c.Names)) // from 1, or 0 for a typed path
	for i, name := range c.Names {
		if _, typed := slices.BinarySearch(c.t.Names, name); !typed {
			rank, _ := slices.BinarySearch(sorted, name)
			ranks[i] = rank + 1
		}
	}
	for row, end := range c.Offsets {
		last := 0
		for _, path := range c.Paths[c.Offsets.Start(row):end] {
			if ranks[path] <= last {
				return fmt.Errorf("row %d has JSON path %.200q twice or out of order", row, c.Names[path])
			}
			last = ranks[path]
		}
	}
	return nil
}
