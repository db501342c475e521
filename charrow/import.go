package charrow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chnative/chnative/native"
)

func importRecord(header *native.Block, record arrow.RecordBatch) (*native.Block, error) {
	block := header.Header()
	for i, f := range block.Fields {
		if err := fill(f.Column, record.Column(i), func(int) bool { return false }); err != nil {
			return nil, inColumn(f.Name, err)
		}
	}
	return block, nil
}

func errMismatch(c native.Column, a arrow.Array) error {
	return fmt.Errorf("%v from Arrow cannot become %v", a.DataType(), c.Type())
}

// fill converts a into c, which is empty. The rows that hidden picks lie behind a NULL.
func fill(c native.Column, a arrow.Array, hidden func(row int) bool) error {
	isNull := func(row int) bool { return a.DataType().ID() == arrow.NULL || a.IsNull(row) }
	switch a := a.(type) {
	case array.ExtensionArray:
		return fill(c, a.Storage(), hidden)
	case *array.Dictionary:
		return fillFromDictionary(c, a, hidden)
	}
	for row := 0; !c.Type().Nullable() && a.NullN() > 0 && row < a.Len(); row++ {
		if isNull(row) && !hidden(row) {
			return fmt.Errorf("value number %d is NULL, which %v cannot hold", row, c.Type())
		}
	}
	switch c := c.(type) {
	case *native.NullableColumn:
		c.Nulls = make([]byte, a.Len())
		for row := range c.Nulls {
			if isNull(row) {
				c.Nulls[row] = 1
			}
		}
		if !slices.Contains(c.Nulls, 0) {
			c.Values.AppendZeros(a.Len())
			return nil
		}
		return fill(c.Values, a, func(row int) bool { return isNull(row) || hidden(row) })
	case *native.LowCardinalityColumn:
		return fillLowCardinality(c, a, hidden)
	case *native.StringColumn:
		if at := textOf(a); at != nil {
			for row := range a.Len() {
				c.Append(at(row))
			}
			return nil
		}
	case *native.FixedColumn:
		return fillFixed(c, a, hidden)
	case *native.ArrayColumn:
		if list, ok := a.(array.ListLike); ok {
			return fillLists(c, list, hidden)
		}
	case *native.TupleColumn:
		if record, ok := a.(*array.Struct); ok && record.NumField() == len(c.Elems) {
			return fillTuples(c, record, hidden)
		}
	case *native.VariantColumn:
		if union, ok := a.(*array.DenseUnion); ok && c.Type().Kind == native.KindVariant && union.NumFields() == len(c.Members)+1 {
			return fillVariants(c, union)
		}
	}
	return errMismatch(c, a)
}

func fillFromDictionary(c native.Column, a *array.Dictionary, hidden func(int) bool) error {
	entries := native.NewColumn(c.Type())
	if err := fill(entries, a.Dictionary(), func(int) bool { return false }); err != nil {
		return err
	}
	for row := range a.Len() {
		switch {
		case !a.IsNull(row):
			c.AppendRange(entries, a.GetValueIndex(row), a.GetValueIndex(row)+1)
		case c.Type().Nullable() || hidden(row):
			c.AppendZeros(1)
		default:
			return fmt.Errorf("value number %d is NULL, which %v cannot hold", row, c.Type())
		}
	}
	return nil
}

func fillLowCardinality(c *native.LowCardinalityColumn, a arrow.Array, hidden func(int) bool) error {
	plain := native.NewColumn(c.Type().Base())
	if err := fill(plain, a, func(row int) bool { return a.IsNull(row) || hidden(row) }); err != nil {
		return err
	}
	for row := range a.Len() {
		if a.IsNull(row) {
			c.AppendZeros(1)
		} else {
			c.Append(plain.(interface{ At(int) []byte }).At(row))
		}
	}
	return nil
}

// textOf returns nil unless a has strings or bytes.
func textOf(a arrow.Array) func(row int) []byte {
	switch a := a.(type) {
	case interface{ Value(int) []byte }:
		return a.Value
	case interface{ Value(int) string }:
		var buffer []byte
		return func(row int) []byte {
			buffer = append(buffer[:0], a.Value(row)...)
			return buffer
		}
	}
	return nil
}

func fillFixed(c *native.FixedColumn, a arrow.Array, hidden func(int) bool) (err error) {
	t := c.Type()
	switch flags, isBool := a.(*array.Boolean); {
	case a.Len() == 0:
		return nil
	case t.Enum != nil && textOf(a) != nil:
		return fillEnums(c, textOf(a), a.Len(), hidden)
	case t.Kind == native.KindBool && isBool:
		c.Data = make([]byte, a.Len())
		for row := range c.Data {
			if flags.Value(row) {
				c.Data[row] = 1
			}
		}
		return nil
	case !holdsSameKind(t, a.DataType()):
		return errMismatch(c, a)
	}
	from := arrowLayout(a.DataType())
	offset := a.Data().Offset()
	data := slices.Clip(a.Data().Buffers()[1].Bytes()[offset*from.width : (offset+a.Len())*from.width])
	switch t.Kind {
	case native.KindUUID:
		c.Data = swapHalves(data)
	case native.KindBFloat16:
		for row := range a.Len() {
			c.Append(data[4*row+2 : 4*row+4])
			if data[4*row]|data[4*row+1] != 0 && !hidden(row) {
				return fmt.Errorf("value number %d has more digits than BFloat16", row)
			}
		}
	default:
		c.Data, err = relayout(data, from, layoutOf(t), hidden)
	}
	return err
}

// holdsSameKind reports whether an Arrow type's numbers mean what t's do, whatever their width or unit.
func holdsSameKind(t *native.Type, from arrow.DataType) bool {
	own, _ := arrowType(t, "") // every type of fixed width has one
	if decimal, ok := from.(arrow.DecimalType); ok {
		return t.Kind == native.KindDecimal && int(decimal.GetScale()) == t.Scale && int(decimal.GetPrecision()) <= t.Precision
	}
	switch id := from.ID(); {
	case id == arrow.TIME32, id == arrow.TIME64:
		return own.ID() == arrow.DURATION
	case arrow.IsInteger(id):
		// ClickHouse itself writes DateTime as uint32.
		return arrow.IsInteger(own.ID()) || t.Kind == native.KindDateTime
	case id == arrow.TIMESTAMP, id == arrow.DURATION:
		return own.ID() == id
	}
	return arrow.TypeEqual(own, from) && own.ID() != arrow.NULL
}

func fillEnums(c *native.FixedColumn, at func(int) []byte, rows int, hidden func(int) bool) error {
	cells := map[string][]byte{}
	for _, m := range c.Type().Enum {
		cells[m.Name] = enumCell(m, c.Type())
	}
	for row := range rows {
		switch cell, ok := cells[string(at(row))]; {
		case ok:
			c.Append(cell)
		case hidden(row):
			c.AppendZeros(1)
		default:
			return fmt.Errorf("%.40q is not a member of the enum", at(row))
		}
	}
	return nil
}

func fillLists(c *native.ArrayColumn, a array.ListLike, hidden func(int) bool) error {
	if a.Len() == 0 {
		return nil
	}
	first, _ := a.ValueOffsets(0)
	next := first
	for row := range a.Len() {
		start, end := a.ValueOffsets(row)
		if start != next {
			return errors.New("the lists do not follow one another")
		}
		c.Offsets = append(c.Offsets, uint64(end-first))
		next = end
	}
	elements := array.NewSlice(a.ListValues(), first, next)
	defer elements.Release()
	return fill(c.Values, elements, func(element int) bool {
		row, _ := slices.BinarySearch(c.Offsets, uint64(element)+1)
		return hidden(row)
	})
}

func fillTuples(c *native.TupleColumn, a *array.Struct, hidden func(int) bool) error {
	if len(c.Elems) == 0 {
		c.AppendZeros(a.Len())
	}
	for i, elem := range c.Elems {
		from := i
		if names := c.Type().Names; names != nil {
			var found bool
			if from, found = a.DataType().(*arrow.StructType).FieldIdx(names[i]); !found {
				return errMismatch(c, a)
			}
		}
		if err := fill(elem, a.Field(from), hidden); err != nil {
			return err
		}
	}
	return nil
}

// fillVariants takes the unions that this package and ClickHouse write: the members, and then NULL.
func fillVariants(c *native.VariantColumn, a *array.DenseUnion) error {
	members := make([]native.Column, len(c.Members))
	for i := range members {
		members[i] = native.NewColumn(c.Members[i].Type())
		if err := fill(members[i], a.Field(i), func(int) bool { return false }); err != nil {
			return err
		}
	}
	if a.Field(len(members)).DataType().ID() != arrow.NULL {
		return errMismatch(c, a)
	}
	for row := range a.Len() {
		i := a.ChildID(row)
		at := int(a.ValueOffset(row))
		if i == len(members) {
			c.AppendZeros(1)
		} else {
			c.Members[i].AppendRange(members[i], at, at+1)
			c.Select(i)
		}
	}
	return nil
}
