package charrow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chnative/chnative/native"
)

// sameTypes are the types that both sides have.
var sameTypes = map[native.Kind]arrow.DataType{
	native.KindUInt8: arrow.PrimitiveTypes.Uint8, native.KindUInt16: arrow.PrimitiveTypes.Uint16,
	native.KindUInt32: arrow.PrimitiveTypes.Uint32, native.KindUInt64: arrow.PrimitiveTypes.Uint64,
	native.KindInt8: arrow.PrimitiveTypes.Int8, native.KindInt16: arrow.PrimitiveTypes.Int16,
	native.KindInt32: arrow.PrimitiveTypes.Int32, native.KindInt64: arrow.PrimitiveTypes.Int64,
	native.KindFloat32: arrow.PrimitiveTypes.Float32, native.KindFloat64: arrow.PrimitiveTypes.Float64,
	native.KindBool: arrow.FixedWidthTypes.Boolean, native.KindDate32: arrow.PrimitiveTypes.Date32,
	native.KindString: arrow.BinaryTypes.String, native.KindNothing: arrow.Null,
}

// intervalUnits are in the order of arrow.TimeUnit, each a thousandth of the one before.
var intervalUnits = []string{"Second", "Millisecond", "Microsecond", "Nanosecond"}

// scaleOf returns the digits after the point of t's seconds, or -1 if it does not count seconds.
func scaleOf(t *native.Type) int {
	switch t.Kind {
	case native.KindDateTime, native.KindDateTime64, native.KindTime, native.KindTime64:
		return t.Scale
	case native.KindInterval:
		return max(3*slices.Index(intervalUnits, t.Unit), -1)
	}
	return -1
}

func schemaOf(b *native.Block) (*arrow.Schema, error) {
	b = cmp.Or(b, new(native.Block))
	if err := b.Check(); err != nil {
		return nil, err
	}
	var fields []arrow.Field
	for _, f := range b.Fields {
		field, err := fieldOf(f.Name, f.Column.Type(), b.TimeZone)
		if err != nil {
			return nil, inColumn(f.Name, err)
		}
		field.Metadata = arrow.NewMetadata([]string{TypeKey}, []string{f.Column.Type().String()})
		fields = append(fields, field)
	}
	return arrow.NewSchema(fields, nil), nil
}

func fieldOf(name string, t *native.Type, zone string) (arrow.Field, error) {
	dataType, err := arrowType(t.Base(), zone)
	return arrow.Field{Name: name, Type: dataType, Nullable: t.Nullable()}, err
}

func arrowType(t *native.Type, zone string) (arrow.DataType, error) {
	if same := sameTypes[t.Kind]; same != nil {
		return same, nil
	}
	unit := arrow.TimeUnit((scaleOf(t) + 2) / 3)
	switch t.Kind {
	case native.KindBFloat16:
		return arrow.PrimitiveTypes.Float32, nil
	case native.KindDate:
		return arrow.PrimitiveTypes.Date32, nil
	case native.KindIPv4:
		return arrow.PrimitiveTypes.Uint32, nil
	case native.KindEnum8, native.KindEnum16:
		return arrow.BinaryTypes.String, nil
	case native.KindAggregateFunction:
		return arrow.BinaryTypes.Binary, nil
	case native.KindDateTime, native.KindDateTime64:
		return &arrow.TimestampType{Unit: unit, TimeZone: arrowZone(cmp.Or(t.Zone, zone, "UTC"))}, nil
	case native.KindTime, native.KindTime64, native.KindInterval:
		if scaleOf(t) < 0 {
			return arrow.PrimitiveTypes.Int64, nil
		}
		return &arrow.DurationType{Unit: unit}, nil
	case native.KindDecimal:
		if t.Width == 32 {
			return &arrow.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}, nil
		}
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}, nil
	case native.KindDynamic, native.KindJSON:
		return nil, fmt.Errorf("no Arrow type can hold %v: select toString(x), or cast it to one type", t)
	}
	if t.Width > 0 {
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Width}, nil
	}
	return nestedType(t, zone)
}

// arrowZone turns the name of a fixed zone, such as Fixed/UTC+05:45:00, into an
// offset. Arrow's have no seconds, so a zone with some becomes UTC.
func arrowZone(name string) string {
	offset, fixed := strings.CutPrefix(name, "Fixed/UTC")
	if !fixed {
		return name
	}
	if offset, whole := strings.CutSuffix(offset, ":00"); whole {
		return offset
	}
	return "UTC"
}

func nestedType(t *native.Type, zone string) (_ arrow.DataType, err error) {
	fields := make([]arrow.Field, len(t.Elems))
	for i, elem := range t.Elems {
		name := strconv.Itoa(i + 1)
		if t.Names != nil {
			name = t.Names[i]
		} else if t.Kind == native.KindVariant {
			name = elem.String()
		}
		if fields[i], err = fieldOf(name, elem, zone); err != nil {
			return nil, err
		}
	}
	switch t.Kind {
	case native.KindTuple:
		return arrow.StructOf(fields...), nil
	case native.KindMap:
		if fields[0].Nullable {
			return nil, fmt.Errorf("no Arrow map can hold the NULL keys of %v", t)
		}
		m := arrow.MapOf(fields[0].Type, fields[1].Type)
		m.SetItemNullable(fields[1].Nullable)
		return m, nil
	case native.KindVariant:
		if len(fields) > int(arrow.MaxUnionTypeCode) {
			return nil, fmt.Errorf("no Arrow union can hold %d types", len(fields))
		}
		codes := make([]arrow.UnionTypeCode, len(fields)+1)
		for i := range codes {
			codes[i] = arrow.UnionTypeCode(i)
		}
		return arrow.DenseUnionOf(append(fields, arrow.Field{Name: "NULL", Type: arrow.Null, Nullable: true}), codes), nil
	}
	fields[0].Name = "item"
	return arrow.ListOfField(fields[0]), nil
}

func headerOf(schema *arrow.Schema, chosen *native.Block) (*native.Block, error) {
	header := new(native.Block)
	for _, field := range schema.Fields() {
		name, known := field.Metadata.GetValue(TypeKey)
		if column := cmp.Or(chosen, new(native.Block)).Column(field.Name); column != nil {
			name = column.Type().String()
		} else if !known {
			name = nearestName(field)
		}
		t, err := native.ParseType(name)
		if err != nil {
			return nil, inColumn(field.Name, fmt.Errorf("no ClickHouse type for %v: %w", field.Type, err))
		}
		header.Fields = append(header.Fields, native.Field{Name: field.Name, Column: native.NewColumn(t)})
	}
	return header, nil
}

var quote = strings.NewReplacer(`\`, `\\`, "`", "\\`", `'`, `\'`).Replace

// nearestName returns a name that does not parse if ClickHouse has no such type.
func nearestName(field arrow.Field) string {
	name := field.Type.String()
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		name = "UUID"
		if t.ExtensionName() != "arrow.uuid" {
			return nearestName(arrow.Field{Type: t.StorageType(), Nullable: field.Nullable})
		}
	case *arrow.DictionaryType:
		return nearestName(arrow.Field{Type: t.ValueType, Nullable: field.Nullable})
	case *arrow.MapType:
		return "Map(" + nearestName(t.KeyField()) + ", " + nearestName(t.ItemField()) + ")"
	case arrow.ListLikeType:
		return "Array(" + nearestName(t.ElemField()) + ")"
	case *arrow.StructType:
		var elems []string
		for _, f := range t.Fields() {
			elems = append(elems, "`"+quote(f.Name)+"` "+nearestName(f))
		}
		return "Tuple(" + strings.Join(elems, ", ") + ")"
	case arrow.BinaryDataType:
		name = "String"
	case *arrow.FixedSizeBinaryType:
		name = fmt.Sprintf("FixedString(%d)", t.ByteWidth)
	case arrow.DecimalType:
		name = fmt.Sprintf("Decimal(%d, %d)", t.GetPrecision(), t.GetScale())
	case *arrow.TimestampType:
		name = fmt.Sprintf("DateTime64(%d, 'UTC')", 3*t.Unit)
	case arrow.TemporalWithUnit:
		name = fmt.Sprintf("Time64(%d)", 3*t.TimeUnit())
	}
	for kind, same := range sameTypes {
		if same.ID() == field.Type.ID() {
			name = kind.String()
		}
	}
	if field.Nullable {
		return "Nullable(" + name + ")"
	}
	return name
}
