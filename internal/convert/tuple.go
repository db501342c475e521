package convert

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// bindElements matches the fields of a struct, or the elements of an array, to a tuple's.
func bindElements(t *native.Type, g reflect.Type, allFields bool) ([]gotype.Binding, error) {
	switch {
	case g.Kind() == reflect.Array && g.Len() == len(t.Elems):
		bindings := make([]gotype.Binding, g.Len())
		for i := range bindings {
			bindings[i].Field = &gotype.Field{Type: g.Elem(), Place: mem.TypeOf(g).Index(i)}
		}
		return bindings, nil
	case g.Kind() != reflect.Struct || gotype.ClassOf(g) != gotype.Other:
		return nil, errMismatch(t, g)
	case t.Names == nil:
		return bindByPosition(t, g)
	}
	bindings, unbound, err := gotype.Bind(g, t.Names)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(bindings, func(b gotype.Binding) bool { return b.Field == nil }); i >= 0 {
		return nil, fmt.Errorf("%v has no field for element %q", g, t.Names[i])
	}
	if allFields && len(unbound) > 0 {
		return nil, fmt.Errorf("the tuple has no element for field %s of %v", unbound[0].Name, g)
	}
	return bindings, nil
}

func bindByPosition(t *native.Type, g reflect.Type) ([]gotype.Binding, error) {
	fields, err := gotype.Fields(g)
	if err != nil {
		return nil, err
	}
	if len(fields) != len(t.Elems) {
		return nil, fmt.Errorf("%v has %d fields for %d elements", g, len(fields), len(t.Elems))
	}
	bindings := make([]gotype.Binding, len(fields))
	for i := range fields {
		bindings[i].Field = &fields[i]
	}
	return bindings, nil
}

// holdsElementsApart reports whether g is a slice, or a map from the names of t's elements.
func holdsElementsApart(t *native.Type, g reflect.Type) bool {
	return g.Kind() == reflect.Slice || g.Kind() == reflect.Map && g.Key().Kind() == reflect.String && len(t.Names) == len(t.Elems)
}

// namesAsKeys returns the names of t's elements as keys of the map type g.
func namesAsKeys(t *native.Type, g reflect.Type) mem.Cursor {
	keys := mem.TypeOf(g.Key()).New(len(t.Names))
	copy(mem.Slice[string](keys), t.Names)
	return keys
}

func encodeTuples(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	if holdsElementsApart(t, g) {
		return encodeLooseTuples(t, g)
	}
	bindings, err := bindElements(t, g, true)
	if err != nil {
		return nil, err
	}
	elems := make([]*EncodePlan, len(bindings))
	for i, b := range bindings {
		if elems[i], err = EncodePlanForField(t.Elems[i], b); err != nil {
			return nil, err
		}
	}
	// A struct goes by the elements' names as soon as they have some.
	byName := g.Kind() == reflect.Struct && g != reflect.TypeFor[native.Pair]()
	return composed(func(s *State, c native.Column, src mem.Cursor) error {
		s.Assumed = s.Assumed || byName
		if len(elems) == 0 {
			c.AppendZeros(src.Len())
		}
		for i, column := range c.(*native.TupleColumn).Elems {
			if err := elems[i].encode(s, column, src); err != nil {
				return inside(err, AsCell(err).Row)
			}
		}
		return nil
	}, elems...), nil
}

// encodeLooseTuples copies the elements of slices or maps side by side, and encodes them a column at a time.
func encodeLooseTuples(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	width := len(t.Elems)
	elems := make([]*EncodePlan, width)
	for i, elem := range t.Elems {
		var err error
		if elems[i], err = encodePlanFor(elem, g.Elem()); err != nil {
			return nil, err
		}
	}
	collect := collectSlice
	var partial encoder
	if g.Kind() == reflect.Map {
		collect = mapCollector(t, g)
		if width > 0 && !gotype.IsAny(g.Elem()) {
			partial = encodePartialMaps(t, g, elems)
		}
	}
	plan := composed(func(s *State, c native.Column, src mem.Cursor) error {
		if src.Len() == 1 && g.Kind() == reflect.Slice && src.Elements(0).Len() == width {
			return encodeSideBySide(s, c.(*native.TupleColumn), elems, src.Elements(0), 1)
		}
		all, loan := s.takeBuffer(src.Type().Elem(), src.Len()*width)
		defer loan.giveBack()
		for i := range src.Len() {
			if err := collect(s, all.Range(i*width, (i+1)*width), src, i); err != nil {
				return encodeError(src, i, err)
			}
		}
		if s.FromJSON && partial != nil {
			return partial(s, c, src)
		}
		return encodeSideBySide(s, c.(*native.TupleColumn), elems, all, src.Len())
	}, elems...)
	plan.CanFail = true
	return plan, nil
}

// encodePartialMaps gives an element that a map lacks NULL or its type's zero. The Go zero would count as a value.
func encodePartialMaps(t *native.Type, g reflect.Type, elems []*EncodePlan) encoder {
	maps := mem.MapsOf(mem.TypeOf(g))
	keys := namesAsKeys(t, g)
	return func(s *State, c native.Column, src mem.Cursor) error {
		value, loan := s.takeBuffer(src.Type().Elem(), 1)
		defer loan.giveBack()
		for i, column := range c.(*native.TupleColumn).Elems {
			for row := range src.Len() {
				if maps.Find(src, row, keys.One(i), value) == 0 {
					AppendDefault(column)
				} else if err := elems[i].encodeElements(s, column, value); err != nil {
					return inside(err, row)
				}
			}
		}
		return nil
	}
}

// encodeSideBySide encodes rows whose elements lie in all, a row after another.
func encodeSideBySide(s *State, c *native.TupleColumn, elems []*EncodePlan, all mem.Cursor, rows int) error {
	if len(elems) == 0 {
		c.AppendZeros(rows)
	}
	for i, column := range c.Elems {
		if err := elems[i].encodeElements(s, column, all.Column(i, len(elems))); err != nil {
			return inside(err, AsCell(err).Row)
		}
	}
	return nil
}

// A collector copies the elements of value i of src to elems, which are zero.
type collector func(s *State, elems, src mem.Cursor, i int) error

func collectSlice(_ *State, elems, src mem.Cursor, i int) error {
	list := src.Elements(i)
	if list.Len() != elems.Len() {
		return errLength(elems.Len())
	}
	elems.Copy(list)
	return nil
}

func mapCollector(t *native.Type, g reflect.Type) collector {
	maps := mem.MapsOf(mem.TypeOf(g))
	keys := namesAsKeys(t, g)
	return func(s *State, elems, src mem.Cursor, i int) error {
		s.Assumed = true
		width := keys.Len()
		found := 0
		for next := 0; next < width; next++ {
			n := maps.Find(src, i, keys.Range(next, width), elems.Range(next, width))
			found += n
			next += n
			if next < width && !s.FromJSON {
				return fmt.Errorf("it has no key %q", t.Names[next])
			}
		}
		if found == maps.Len(src, i) || s.IgnoreUnknownKeys {
			return nil
		}
		return errUnknownKey(t, src.Value(i))
	}
}

func errUnknownKey(t *native.Type, m reflect.Value) error {
	var unknown []string
	for key := range m.Seq() {
		if !slices.Contains(t.Names, key.String()) {
			unknown = append(unknown, key.String())
		}
	}
	return fmt.Errorf("the tuple has no element for the key %.100q", slices.Min(unknown))
}

func decodeTuples(t *native.Type, g reflect.Type, style style) (decoder, error) {
	if holdsElementsApart(t, g) {
		return decodeLooseTuples(t, g, style)
	}
	bindings, err := bindElements(t, g, false)
	if err != nil {
		return nil, err
	}
	elems := make([]*DecodePlan, len(bindings))
	started := map[*gotype.Field]bool{}
	for i, b := range bindings {
		if elems[i], err = decodeBinding(t.Elems[i], b, style, !started[b.Field]); err != nil {
			return nil, err
		}
		started[b.Field] = true
	}
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		for i, column := range c.(*native.TupleColumn).Elems {
			if err := elems[i].decode(s, column, first, dst); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// A rowsDecoder decodes several columns into values of one type that lie a row after another.
type rowsDecoder []*DecodePlan

func compileRowsDecoder(types []*native.Type, elem reflect.Type, style style) (d rowsDecoder, err error) {
	d = make(rowsDecoder, len(types))
	for i := 0; i < len(d) && err == nil; i++ {
		d[i], err = decodePlanFor(types[i], elem, style)
	}
	return d, err
}

func (d rowsDecoder) decode(s *State, columns []native.Column, first int, all mem.Cursor) error {
	for i, column := range columns {
		if err := d[i].decode(s, column, first, all.Column(i, len(d))); err != nil {
			return err
		}
	}
	return nil
}

// decodeLooseTuples decodes the elements side by side, and makes slices or maps of them.
func decodeLooseTuples(t *native.Type, g reflect.Type, style style) (decoder, error) {
	rows, err := compileRowsDecoder(t.Elems, g.Elem(), style)
	if err != nil {
		return nil, err
	}
	width := len(rows)
	elem := mem.TypeOf(g.Elem())
	place := mem.Cursor.SetSlice
	if g.Kind() == reflect.Map {
		maps := mem.MapsOf(mem.TypeOf(g))
		keys := namesAsKeys(t, g)
		place = func(dst mem.Cursor, i int, elems mem.Cursor) { maps.Fill(dst, i, keys, elems) }
	}
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		most := slabLength(c, width*elem.Size())
		for start := 0; start < dst.Len(); start += most {
			n := min(most, dst.Len()-start)
			slab := elem.New(n * width)
			if err := rows.decode(s, c.(*native.TupleColumn).Elems, first+start, slab); err != nil {
				return err
			}
			for i := range n {
				place(dst, start+i, slab.Range(i*width, (i+1)*width))
			}
		}
		return nil
	}, nil
}
