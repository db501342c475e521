package convert

import (
	"cmp"
	"errors"
	"reflect"
	"sync"

	"github.com/chnative/chnative/native"
)

func decodeMaps(t *native.Type, g reflect.Type, style style) (decoder, error) {
	keys, keyErr := compileDecoder(t.Elems[0], g.Key(), style, t.Elems[0].Nullable())
	values, valueErr := compileDecoder(t.Elems[1], g.Elem(), style, t.Elems[1].Nullable())
	keyMemory, valueMemory, fill := memoryOf(g.Key()), memoryOf(g.Elem()), mapperOf(g).fill
	perSlab := min(keyMemory.perSlab(), valueMemory.perSlab())
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(*native.ArrayColumn)
		entries := column.Values.(*native.TupleColumn).Elems
		for row := lo; row < hi; {
			end := rowsWithin(column.Offsets, row, hi, perSlab)
			first, last := column.Offsets.Start(row), column.Offsets.Start(end)
			var k, v cursor
			if last > first {
				k, v = keyMemory.alloc(last-first), valueMemory.alloc(last-first)
				err := cmp.Or(keys(s, entries[0], first, last, k), values(s, entries[1], first, last, v))
				for i := 0; err == nil && !keyMemory.flat && i < last-first; i++ {
					if !k.value(g.Key(), i).Comparable() {
						err = refuse(s, entries[0], first+i, errors.New("it cannot be the key of a Go map; use []chnative.Pair"))
					}
				}
				if err != nil {
					return moved(err, func(element int) int { return rowOf(column.Offsets, element) })
				}
			}
			for ; row < end; row++ {
				fill(dst.from(row-lo), k, v, column.Offsets.Start(row)-first, column.Offsets.Start(row+1)-first)
			}
		}
		return nil
	}, cmp.Or(keyErr, valueErr)
}

func encodeMaps(t *native.Type, g reflect.Type) (encoder, error) {
	keys, keyErr := compileEncoder(t.Elems[0], g.Key())
	values, valueErr := compileEncoder(t.Elems[1], g.Elem())
	empty := emptyEntryList(g)
	lists := sync.Pool{New: func() any { return new(empty) }}
	return func(s *state, c native.Column, src cursor, n int) error {
		column, list := c.(*native.ArrayColumn), lists.Get().(*entryList)
		defer func() {
			list.reset()
			lists.Put(list)
		}()
		rows := len(column.Offsets)
		for i, base := 0, column.Offsets.Start(rows); i < n; i++ {
			list.add(src.from(i))
			column.Offsets = append(column.Offsets, uint64(base+list.count))
		}
		if list.count == 0 {
			return nil
		}
		entries := column.Values.(*native.TupleColumn).Elems
		if err := cmp.Or(keys(s, entries[0], list.keys.cursor, list.count), values(s, entries[1], list.values.cursor, list.count)); err != nil {
			return inside(err, rowOf(column.Offsets, column.Offsets.Start(rows)+AsCell(err).Row)-rows)
		}
		return nil
	}, cmp.Or(keyErr, valueErr)
}
