package convert

import (
	"cmp"
	"errors"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

var (
	errKeysCollide   = errors.New("two different keys would become one: use a slice of pairs to keep both")
	errKeyComparable = errors.New("it cannot be the key of a Go map; use []chnative.Pair")
)

// A mapEncoder encodes Go maps in key order, so that equal rows make equal blocks.
type mapEncoder struct {
	maps         *mem.Maps
	keys, values *EncodePlan
	// checksKeys says that different Go keys may become one.
	checksKeys bool
}

// An entryList is the memory for the entries of the maps of one call.
type entryList struct {
	sorter       *gotype.EntrySorter
	keys, values mem.Buffer
	inUse        bool
}

func encodeMaps(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	keys, keyErr := compileEncoder(t.Elems[0], g.Key())
	values, valueErr := compileEncoder(t.Elems[1], g.Elem())
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, err
	}
	e := &mapEncoder{
		maps:       mem.MapsOf(mem.TypeOf(g)),
		keys:       keys,
		values:     values,
		checksKeys: keys.CanFail && !keepsKeysApart(t.Elems[0].Base(), g.Key(), keys),
	}
	plan := composed(e.encode, keys, values)
	plan.CanFail = plan.CanFail || e.checksKeys
	return plan, nil
}

// keepsKeysApart matches the usual keys whose plan can fail, but never rounds or parses.
func keepsKeysApart(t *native.Type, g reflect.Type, keys *EncodePlan) bool {
	class := gotype.ClassOf(g)
	return !keys.CallsUser && (class == gotype.Int && scalar.IsNumeric(t) || class == gotype.String && scalar.IsEnum(t))
}

func (e *mapEncoder) encode(s *State, c native.Column, src mem.Cursor) error {
	column := c.(*native.ArrayColumn)
	firstRow := len(column.Offsets)
	base := column.Offsets.Start(firstRow)
	count := 0
	for i := range src.Len() {
		count += e.maps.Len(src, i)
		column.Offsets = append(column.Offsets, uint64(base+count))
	}
	if count == 0 {
		return nil
	}
	list := s.entryLists.at(e)
	if list.inUse { // by a map that holds these
		list = new(entryList)
	}
	if list.sorter == nil {
		list.sorter = gotype.NewEntrySorter(src.Type())
	}
	keys, values := list.keys.Room(src.Type().Key(), count), list.values.Room(src.Type().Elem(), count)
	ends := column.Offsets[firstRow:]
	start := 0
	for i := range ends {
		end := int(ends[i]) - base
		list.sorter.List(src, i, keys.Range(start, end), values.Range(start, end))
		start = end
	}
	entries := column.Values.(*native.TupleColumn).Elems
	list.inUse = true
	err := e.encodeEntries(s, entries, keys, values)
	list.inUse = false
	values.Clear()
	if err != nil {
		return inside(err, rowOf(ends, base+AsCell(err).Row))
	}
	for i := 0; e.checksKeys && i < src.Len(); i++ {
		lo, hi := column.Offsets.Start(firstRow+i), int(ends[i])
		if s.distinctKeys(entries[0], lo, hi) < hi-lo {
			return encodeError(src, i, errKeysCollide)
		}
	}
	return nil
}

func (e *mapEncoder) encodeEntries(s *State, entries []native.Column, keys, values mem.Cursor) error {
	if err := e.keys.encode(s, entries[0], keys); err != nil {
		return err
	}
	return e.values.encodeElements(s, entries[1], values)
}

// distinctKeys counts the different values among rows lo to hi of c.
func (s *State) distinctKeys(c native.Column, lo, hi int) int {
	if hi-lo < 2 {
		return hi - lo
	}
	seen := make(map[string]struct{}, 8)
	printer := valuetext.Printer{Style: valuetext.Parameter}
	for row := lo; row < hi; row++ {
		if cells, ok := c.(byteColumn); ok {
			seen[string(cells.At(row))] = struct{}{}
			continue
		}
		s.text, _ = printer.AppendLiteral(s.text[:0], c, row) // which is complete even after an error
		seen[string(s.text)] = struct{}{}
	}
	return len(seen)
}

// encodeSequences encodes an iter.Seq2 as a Map, in its own order.
func encodeSequences(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	if t.Kind != native.KindMap {
		return nil, errMismatch(t, g)
	}
	yield := g.In(0)
	var parts [2]*EncodePlan
	for i := range parts {
		var err error
		if parts[i], err = compileEncoder(t.Elems[i], yield.In(i)); err != nil {
			return nil, err
		}
	}
	keyType, valueType := mem.TypeOf(yield.In(0)), mem.TypeOf(yield.In(1))
	return callingUser(func(s *State, c native.Column, src mem.Cursor) error {
		column := c.(*native.ArrayColumn)
		entry := [2]mem.Cursor{keyType.New(1), valueType.New(1)}
		for i := range src.Len() {
			if !src.IsNil(i) {
				if err := appendEntries(s, column.Values.(*native.TupleColumn), src.Value(i), parts, entry); err != nil {
					return inside(err, i)
				}
			}
			column.Offsets = append(column.Offsets, uint64(column.Values.Len()))
		}
		return nil
	}), nil
}

// appendEntries encodes each entry as it comes, since a sequence may use its memory again.
func appendEntries(s *State, c *native.TupleColumn, sequence reflect.Value, parts [2]*EncodePlan, entry [2]mem.Cursor) error {
	for key, value := range sequence.Seq2() {
		entry[0].Value(0).Set(key)
		entry[1].Value(0).Set(value)
		for i, part := range parts {
			if err := part.encode(s, c.Elems[i], entry[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

type mapDecoder struct {
	maps         *mem.Maps
	keys, values decoder
}

func decodeMaps(t *native.Type, g reflect.Type, style style) (decoder, error) {
	keys, keyErr := compileDecoder(t.Elems[0], g.Key(), style)
	values, valueErr := compileDecoder(t.Elems[1], g.Elem(), style)
	d := &mapDecoder{mem.MapsOf(mem.TypeOf(g)), keys, values}
	return d.decode, cmp.Or(keyErr, valueErr)
}

func (d *mapDecoder) decode(s *State, c native.Column, first int, dst mem.Cursor) error {
	column := c.(*native.ArrayColumn)
	keyType, valueType := dst.Type().Key(), dst.Type().Elem()
	most := slabBytes / max(keyType.Size(), valueType.Size(), 1)
	for row, last := first, first+dst.Len(); row < last; {
		end := rowsWithin(column.Offsets, row, last, most)
		count := column.Offsets.Start(end) - column.Offsets.Start(row)
		keys, keyLoan := s.takeBuffer(keyType, count)
		values, valueLoan := s.takeBuffer(valueType, count)
		err := d.fill(s, column, row, dst.Range(row-first, end-first), keys, values)
		keyLoan.giveBack()
		valueLoan.giveBack()
		if err != nil {
			return err
		}
		row = end
	}
	return nil
}

// fill makes the maps of dst, whose entries keys and values have room for.
func (d *mapDecoder) fill(s *State, column *native.ArrayColumn, first int, dst, keys, values mem.Cursor) error {
	entries := column.Values.(*native.TupleColumn).Elems
	base := column.Offsets.Start(first)
	if err := d.decodeEntries(s, entries, base, keys, values); err != nil {
		return atRowOf(err, column.Offsets)
	}
	lo := 0
	for i, end := range column.Offsets[first : first+dst.Len()] {
		hi := int(end) - base
		// A Map may repeat a key, and the first value then counts.
		if n := d.maps.Fill(dst, i, keys.Range(lo, hi), values.Range(lo, hi)); n < hi-lo && n < s.distinctKeys(entries[0], base+lo, base+hi) {
			return decodeError(s, column, first+i, errKeysCollide)
		}
		lo = hi
	}
	return nil
}

func (d *mapDecoder) decodeEntries(s *State, entries []native.Column, first int, keys, values mem.Cursor) error {
	if keys.Len() == 0 {
		return nil
	}
	if err := d.keys(s, entries[0], first, keys); err != nil {
		return err
	}
	for i := 0; !keys.Type().Flat() && i < keys.Len(); i++ {
		if !keys.Value(i).Comparable() {
			return decodeError(s, entries[0], first+i, errKeyComparable)
		}
	}
	return d.values(s, entries[1], first, values)
}
