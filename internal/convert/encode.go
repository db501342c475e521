package convert

import (
	"database/sql/driver"
	"reflect"
	"slices"
	"sync"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// compileEncoder peels off what is around the value on either side.
func compileEncoder(t *native.Type, g reflect.Type) (encoder, error) {
	switch {
	case pointsToItself(g):
		return nil, errMismatch(t, g)
	case g.Kind() == reflect.Interface:
		return encodeInterfaces(g), nil
	case g.Kind() == reflect.Pointer:
		return encodePointers(t, g.Elem())
	case g == variantType:
		return encodeWithType, nil
	case isNullStruct(g):
		values, err := compileEncoder(t, g.Field(0).Type)
		validOffset := g.Field(1).Offset
		return encodeUnless(func(src cursor, i int) bool { return !*at[bool](src.field(validOffset), i) }, values), err
	case isValuer(g):
		return encodeValuers(g), nil
	}
	values, err := encodeValues(t, g)
	// A nil slice or map is NULL where that is possible, and otherwise empty.
	if (g.Kind() == reflect.Slice || g.Kind() == reflect.Map) && (t.Nullable() || g == ipType) {
		values = encodeUnless(cursor.isNil, values)
	}
	return values, err
}

func encodeValues(t *native.Type, g reflect.Type) (encoder, error) {
	switch t.Kind {
	case native.KindNothing:
		return func(_ *state, _ native.Column, src cursor, _ int) error {
			return reject(0, src.value(g, 0).Interface(), errMismatch(t, g))
		}, nil
	case native.KindNullable:
		values, err := encodeValues(t.Elems[0], g)
		return func(s *state, c native.Column, src cursor, n int) error {
			column := c.(*native.NullableColumn)
			column.Nulls = wire.Extend(column.Nulls, n)
			clear(column.Nulls[len(column.Nulls)-n:])
			return values(s, column.Values, src, n)
		}, err
	case native.KindLowCardinality:
		return encodeDictionary(t.Base(), g)
	case native.KindArray, native.KindMap, native.KindQBit:
		return encodeLists(t, g)
	case native.KindTuple:
		return encodeTuples(t, g)
	case native.KindVariant:
		return encodeVariants(t, g)
	case native.KindDynamic:
		return encodeDynamic(g), nil
	case native.KindJSON:
		return encodeJSON(t, g)
	}
	return encodeScalars(t, g)
}

func appendNull(c native.Column, row int) error {
	if !c.Type().Nullable() {
		return &CellError{Row: row, value: "NULL", Err: errNoNull, Null: true}
	}
	c.AppendZeros(1)
	return nil
}

// appendDefault adds the value that the server gives a column without a DEFAULT.
func appendDefault(c native.Column) {
	switch t := c.Type(); {
	case isEnum(t):
		first := t.Enum[0].Value
		c.(*native.FixedColumn).Append([]byte{byte(first), byte(first >> 8)}[:t.Width])
	case t.Kind == native.KindTuple && len(t.Elems) > 0:
		for _, elem := range c.(*native.TupleColumn).Elems {
			appendDefault(elem)
		}
	default:
		c.AppendZeros(1)
	}
}

// encodeUnless appends NULL for the values that isNull picks, and the runs between them with values.
//
//go:noinline
func encodeUnless(isNull func(src cursor, i int) bool, values encoder) encoder {
	return func(s *state, c native.Column, src cursor, n int) error {
		for start := 0; start < n; start++ {
			end := start
			for end < n && !isNull(src, end) {
				end++
			}
			if end > start {
				if err := values(s, c, src.from(start), end-start); err != nil {
					return moved(err, func(row int) int { return start + row })
				}
			}
			if start = end; end < n {
				if err := appendNull(c, end); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func encodePointers(t *native.Type, elem reflect.Type) (encoder, error) {
	if t.Kind == native.KindNullable && t.Base().Kind <= native.KindString && isSimple(elem) {
		if values, err := encodeValues(t.Elems[0], elem); err == nil && encodesZero(t.Elems[0], elem, values) {
			return encodeLoaded(memoryOf(elem), values), nil
		}
	}
	values, err := compileEncoder(t, elem)
	return encodeThrough(values), err
}

// encodeThrough follows each pointer, with NULL for nil.
//
//go:noinline
func encodeThrough(values encoder) encoder {
	return func(s *state, c native.Column, src cursor, n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			if value, ok := src.pointee(i); ok {
				err = atRow(values(s, c, value, 1), i)
			} else {
				err = appendNull(c, i)
			}
		}
		return err
	}
}

// encodesZero reports whether the zero g can stand behind a NULL.
func encodesZero(t *native.Type, g reflect.Type, values encoder) bool {
	return values(new(state), native.NewColumn(t), memoryOf(g).zero, 1) == nil
}

// encodeLoaded encodes pointers to simple values, with a zero behind each NULL.
//
//go:noinline
func encodeLoaded(m *memory, values encoder) encoder {
	return func(s *state, c native.Column, src cursor, n int) error {
		column := c.(*native.NullableColumn)
		if n == 1 {
			value, ok := src.pointee(0)
			if column.Nulls = append(column.Nulls, 0); !ok {
				value, column.Nulls[len(column.Nulls)-1] = m.zero, 1
			}
			return values(s, column.Values, value, 1)
		}
		column.Nulls = wire.Extend(column.Nulls, n)
		nulls := column.Nulls[len(column.Nulls)-n:]
		for i := range nulls {
			var null byte
			if src.isNil(i) {
				null = 1
			}
			nulls[i] = null
		}
		return s.encodePointees(m, 0, values, column.Values, src, n)
	}
}

// encodePointees copies what lies at offset from each pointer side by side, so that few calls encode it all.
// Values must not lead back here with the same m.
func (s *state) encodePointees(m *memory, offset uintptr, values encoder, c native.Column, src cursor, n int) error {
	const piece = 256
	loaded := s.scratch(m, piece)
	for start := 0; start < n; start += piece {
		count := min(piece, n-start)
		m.load(loaded, src.from(start), offset, count)
		if err := values(s, c, loaded, count); err != nil {
			return moved(err, func(row int) int { return start + row })
		}
	}
	return nil
}

// scratch returns room for n values, with the same n at each call.
func (s *state) scratch(m *memory, n int) cursor {
	room, ok := s.rooms[m]
	if !ok {
		if room = m.alloc(n); s.rooms == nil {
			s.rooms = map[*memory]cursor{}
		}
		s.rooms[m] = room
	}
	return room
}

func encodeInterfaces(g reflect.Type) encoder {
	if isAny(g) {
		return encodeBoxed
	}
	interfaces := addresserOf(g)
	return func(s *state, c native.Column, src cursor, n int) error {
		boxes := make([]any, n)
		for i := range boxes {
			boxes[i] = interfaces.value(src, i).Interface()
		}
		return encodeBoxed(s, c, over(boxes), n)
	}
}

// encodeBoxed encodes empty interfaces.
func encodeBoxed(s *state, c native.Column, src cursor, n int) error {
	var recent recentEncoder
	for i := range n {
		if err := recent.encode(s, c, at[any](src, i)); err != nil {
			return atRow(err, i)
		}
	}
	return nil
}

// A recentEncoder encodes interfaces into columns of one type. It remembers
// its last plan, since neighbouring values mostly have the same Go type.
type recentEncoder struct {
	boxing
	t      *native.Type
	values encoder
}

var boxedEncoders bounded.Cache[planKey, recentEncoder]

func (r *recentEncoder) encode(s *state, c native.Column, value *any) error {
	if *value == nil {
		return appendNull(c, 0)
	}
	if typeOf(*value) != r.id {
		if err := r.switchTo(s, c.Type(), *value); err != nil {
			return reject(0, *value, err)
		}
	}
	return r.values(s, c, r.unbox(value), 1)
}

func (r *recentEncoder) switchTo(s *state, t *native.Type, value any) error {
	for _, earlier := range s.earlier {
		if earlier.id == typeOf(value) && earlier.t == t {
			*r = earlier
			return nil
		}
	}
	g := reflect.TypeOf(value)
	plan, err := boxedEncoders.Load(planKey{column: t, goType: g}, func() (recentEncoder, error) {
		values, err := compileEncoder(t, g)
		return recentEncoder{boxingOf(g), t, guarded(g, values)}, err
	})
	if err != nil {
		return err
	}
	// Where the types keep changing, a short list is quicker than the shared cache.
	if *r = plan; len(s.earlier) == cap(s.earlier) {
		s.earlier = slices.Grow(s.earlier[:0], 16)
	}
	s.earlier = append(s.earlier, plan)
	return nil
}

// guarded runs a plan on a value that lives in an interface. Such a value may
// contain itself, and a method that takes a pointer must be given a copy.
//
//go:noinline
func guarded(g reflect.Type, values encoder) encoder {
	if isLeaf(g) {
		return values
	}
	m, needsCopy := memoryOf(g), g.Kind() != reflect.Slice && g.Kind() != reflect.Map || g.Name() != ""
	needsCopy = needsCopy && g.Kind() != reflect.Pointer && !isKnown(g)
	return func(s *state, c native.Column, src cursor, n int) error {
		defer s.leave()
		if err := s.enter(); err != nil {
			return reject(0, src.value(g, 0).Interface(), err)
		}
		if needsCopy {
			original := src
			src = m.alloc(1)
			m.set(src, 0, original, 0)
		}
		return values(s, c, src, n)
	}
}

//go:noinline
func encodeValuers(g reflect.Type) encoder {
	valuers := addresserOf(g)
	return func(s *state, c native.Column, src cursor, n int) (err error) {
		var recent recentEncoder
		var value any
		for i := range n {
			if value, err = valuers.pointer(src, i).(driver.Valuer).Value(); err != nil {
				return reject(i, src.value(g, i).Interface(), err)
			}
			if err := recent.encode(s, c, &value); err != nil {
				return atRow(err, i)
			}
		}
		return nil
	}
}

func encodeDictionary(t *native.Type, g reflect.Type) (encoder, error) {
	if t.Kind == native.KindString && classOf(g) == classString && !marshalsText(g) {
		return encodeKeys, nil
	}
	values, err := encodeValues(t, g)
	staging := sync.Pool{New: func() any { return native.NewColumn(t) }}
	return func(s *state, c native.Column, src cursor, n int) error {
		staged := staging.Get().(byteColumn)
		defer staging.Put(staged)
		staged.Truncate(0)
		if err := values(s, staged, src, n); err != nil {
			return err
		}
		for i := range n {
			c.(*native.LowCardinalityColumn).Append(staged.At(i))
		}
		return nil
	}, err
}

// encodeKeys encodes strings as LowCardinality(String).
func encodeKeys(_ *state, c native.Column, src cursor, n int) error {
	column := c.(*native.LowCardinalityColumn)
	column.Keys = wire.Extend(column.Keys, n)
	for i, keys := 0, column.Keys[len(column.Keys)-n:]; i < len(keys); i++ {
		keys[i] = column.Key(wire.StringBytes(*at[string](src, i)))
	}
	return nil
}

// infallible reports whether every value of g encodes as t without calling the user's code.
func infallible(t *native.Type, g reflect.Type) bool {
	switch class := classOf(g); {
	case g.Kind() == reflect.Pointer:
		return t.Nullable() && g.Elem().Kind() != reflect.Pointer && infallible(t, g.Elem())
	case isValuer(g) || marshalsText(g) && g != uuidType:
		return false
	case t.Kind == native.KindNullable, t.Kind == native.KindLowCardinality:
		return infallible(t.Elems[0], g)
	case t.Kind == native.KindArray && g.Kind() == reflect.Slice:
		return infallible(t.Elems[0], g.Elem())
	case t.Kind == native.KindMap && g.Kind() == reflect.Map:
		return infallible(t.Elems[0], g.Key()) && infallible(t.Elems[1], g.Elem())
	case class.machineNumber():
		return isNumeric(t) && t.Kind != native.KindDecimal && t.Storage() == sizedKind(g)
	default:
		return t.Kind == native.KindString && class.text() || t.Kind == native.KindUUID && g == uuidType
	}
}
