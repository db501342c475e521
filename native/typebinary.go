package native

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/aggregate"
)

// Tags of the binary type encoding, beside those in kinds.
const (
	tagDateTimeZone   = 0x12
	tagDateTime64Zone = 0x14
	tagDecimal32      = 0x19
	tagDecimal256     = 0x1c
	tagNamedTuple     = 0x20
	tagAlias          = 0x2c
	tagSimple         = 0x2e
	tagNested         = 0x2f
	tagStridedQBit    = 0x37
)

// typeName reads a type in the stream's way of naming them.
func (d *decoder) typeName() *Type {
	if d.BinaryTypes {
		return d.binaryType()
	}
	return d.parse(d.Text())
}

func (d *decoder) parse(name string) *Type {
	t, err := parseType(name, d.MaxDepth())
	if err != nil {
		d.Fail(err)
		return plainTypes["nothing"]
	}
	return t
}

// binaryType reads a type and returns the shared *Type of that name.
func (d *decoder) binaryType() *Type {
	t := d.binaryTypeTree()
	if t == plainTypesByTag[kinds[t.Kind].tag] {
		return t
	}
	// Only parsed types are shared, since odd names in a stream could make one look like another.
	return d.parse(t.String())
}

func (d *decoder) binaryTypeTree() *Type {
	tag := d.Byte()
	if t := plainTypesByTag[tag]; t != nil {
		return t
	}
	if tag == tagAlias {
		if t := plainTypes[strings.ToLower(d.Text())]; t != nil {
			return t
		}
		d.Failf("unknown type alias")
	}
	t := new(Type)
	if d.Enter() && d.Charge(1, typeCost) {
		d.binaryArguments(t, tag)
	}
	d.Leave()
	if d.Err() == nil {
		if err := t.finish(); err != nil {
			d.Fail(err)
		}
	}
	if d.Err() != nil {
		return plainTypes["nothing"]
	}
	return t
}

func (d *decoder) binaryArguments(t *Type, tag byte) {
	elem := func() { t.Elems = append(t.Elems, d.binaryTypeTree()) }
	namedElem := func() {
		t.Names = append(t.Names, d.Text())
		elem()
	}
	count := func() int { return d.Count("type argument", math.MaxInt32) }
	if i := slices.IndexFunc(kinds[:], func(k kindInfo) bool { return k.tag == tag }); i >= 0 {
		t.Kind = Kind(i)
	}
	switch {
	case tag >= tagDecimal32 && tag <= tagDecimal256:
		*t = Type{Kind: KindDecimal, Precision: int(d.Byte()), Scale: int(d.Byte())}
	case tag == tagDateTimeZone:
		*t = Type{Kind: KindDateTime, Zone: d.Text()}
	case tag == tagDateTime64Zone:
		*t = Type{Kind: KindDateTime64, Scale: int(d.Byte()), Zone: d.Text()}
	case t.Kind == KindDateTime64, t.Kind == KindTime64:
		t.Scale = int(d.Byte())
	case t.Kind == KindInterval:
		t.Unit = intervalUnits[d.Count("interval unit", len(intervalUnits)-1)]
	case t.Kind == KindFixedString:
		t.Width = count()
	case t.Kind == KindEnum8:
		d.Repeat(func() { t.Enum = append(t.Enum, EnumMember{d.Text(), int16(int8(d.Byte()))}) })
	case t.Kind == KindEnum16:
		d.Repeat(func() { t.Enum = append(t.Enum, EnumMember{d.Text(), int16(d.Uint(2))}) })
	case t.Kind == KindNullable, t.Kind == KindLowCardinality, t.Kind == KindArray:
		elem()
	case t.Kind == KindMap:
		elem()
		elem()
	case t.Kind == KindTuple, t.Kind == KindVariant:
		d.Repeat(elem)
	case tag == tagNamedTuple:
		t.Kind = KindTuple
		d.Repeat(namedElem)
	case tag == tagNested:
		d.Repeat(namedElem)
		tuple := &Type{Kind: KindTuple, Names: t.Names, Elems: t.Elems}
		if tuple.finish() != nil || tuple.Names == nil {
			d.Failf("Nested needs elements with distinct names")
		}
		*t = Type{Kind: KindArray, Alias: aliasNested, Elems: []*Type{tuple}}
	case t.Kind == KindQBit, tag == tagStridedQBit:
		elem()
		t.Kind = KindQBit
		t.Dimension = count()
		if tag == tagStridedQBit {
			t.stride = count()
		}
	case t.Kind == KindDynamic:
		t.MaxTypes = int(d.Byte())
	case t.Kind == KindJSON:
		d.Count("JSON type encoding version", 0)
		t.MaxPaths = count()
		t.MaxTypes = int(d.Byte())
		d.Repeat(namedElem)
		d.Repeat(func() { t.SkipPaths = append(t.SkipPaths, d.Text()) })
		d.Repeat(func() { t.SkipPatterns = append(t.SkipPatterns, d.Text()) })
	case t.Kind == KindAggregateFunction:
		t.function = aggregate.ReadFunction(&d.Reader, count())
		d.Repeat(elem)
	case tag == tagSimple:
		f := aggregate.ReadFunction(&d.Reader, 0)
		d.Repeat(elem)
		if len(t.Elems) != 1 {
			d.Failf("SimpleAggregateFunction with %d arguments", len(t.Elems))
			return
		}
		*t = simpleAggregate(f, t.Elems[0])
	default:
		d.Failf("unknown binary type tag 0x%02x", tag)
	}
}

func (e *encoder) typeName(t *Type) {
	if e.BinaryTypes {
		e.binaryType(t)
	} else {
		e.String(t.String())
	}
}

func (e *encoder) binaryType(t *Type) {
	switch t.Alias {
	case "":
		e.Byte(t.binaryTag())
		e.binaryArguments(t)
	case aliasNested:
		e.Byte(tagNested)
		e.binaryElems(t.Elems[0])
	case aliasSimple:
		e.Byte(tagSimple)
		e.fail(t.function.Write(e.Writer))
		e.Count(1)
		e.binaryType(t.simple)
	default:
		e.Byte(tagAlias)
		e.String(t.Alias)
	}
}

func (t *Type) binaryTag() byte {
	tag := kinds[t.Kind].tag
	if t.Kind == KindDecimal {
		return tag + byte(bits.TrailingZeros(uint(t.Width/4)))
	}
	// The form with more arguments has the next tag.
	if t.Zone != "" || t.Kind == KindTuple && t.Names != nil || t.stride != t.Dimension {
		tag++
	}
	return tag
}

func (e *encoder) binaryArguments(t *Type) {
	switch t.Kind {
	case KindDecimal:
		e.Byte(byte(t.Precision))
		e.Byte(byte(t.Scale))
	case KindDateTime64, KindTime64:
		e.Byte(byte(t.Scale))
	case KindInterval:
		e.Count(slices.Index(intervalUnits, t.Unit))
	case KindFixedString:
		e.Count(t.Width)
	case KindEnum8, KindEnum16:
		e.Count(len(t.Enum))
		for _, m := range t.Enum {
			e.String(m.Name)
			e.Uint(t.Width, uint64(m.Value))
		}
	case KindNullable, KindLowCardinality, KindArray, KindMap:
		for _, elem := range t.Elems {
			e.binaryType(elem)
		}
	case KindTuple, KindVariant:
		e.binaryElems(t)
	case KindQBit:
		e.binaryType(t.Elems[0])
		e.Count(t.Dimension)
		if t.stride != t.Dimension {
			e.Count(t.stride)
		}
	case KindDynamic:
		e.Byte(byte(t.MaxTypes))
	case KindJSON:
		e.Byte(0)
		e.Count(t.MaxPaths)
		e.Byte(byte(t.MaxTypes))
		e.binaryElems(t)
		e.strings(t.SkipPaths)
		e.strings(t.SkipPatterns)
	case KindAggregateFunction:
		e.Count(t.function.Version)
		e.fail(t.function.Write(e.Writer))
		e.binaryElems(t)
	}
	if t.Zone != "" {
		e.String(t.Zone)
	}
}

func (e *encoder) binaryElems(t *Type) {
	e.Count(len(t.Elems))
	for i, elem := range t.Elems {
		if t.Names != nil {
			e.String(t.Names[i])
		}
		e.binaryType(elem)
	}
}
