package native

// A Kind is a family of types that share a layout. Aliases have the kind of
// what they stand for: Point is a KindTuple, and Nested a KindArray.
type Kind uint8

// The kinds. Those up to KindFixedString have a fixed width.
const (
	KindNothing Kind = iota
	KindUInt8
	KindUInt16
	KindUInt32
	KindUInt64
	KindUInt128
	KindUInt256
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindInt128
	KindInt256
	KindFloat32
	KindFloat64
	KindBFloat16
	KindBool
	KindDecimal
	KindDate
	KindDate32
	KindDateTime
	KindDateTime64
	KindTime
	KindTime64
	KindInterval
	KindUUID
	KindIPv4
	KindIPv6
	KindEnum8
	KindEnum16
	KindFixedString
	KindString
	KindNullable
	KindLowCardinality
	KindArray
	KindTuple
	KindMap
	KindQBit
	KindVariant
	KindDynamic
	KindJSON
	KindAggregateFunction
)

type kindInfo struct {
	name  string
	width int
	tag   byte // in the binary type encoding
}

var kinds = [...]kindInfo{
	KindNothing:           {"Nothing", 1, 0x00},
	KindUInt8:             {"UInt8", 1, 0x01},
	KindUInt16:            {"UInt16", 2, 0x02},
	KindUInt32:            {"UInt32", 4, 0x03},
	KindUInt64:            {"UInt64", 8, 0x04},
	KindUInt128:           {"UInt128", 16, 0x05},
	KindUInt256:           {"UInt256", 32, 0x06},
	KindInt8:              {"Int8", 1, 0x07},
	KindInt16:             {"Int16", 2, 0x08},
	KindInt32:             {"Int32", 4, 0x09},
	KindInt64:             {"Int64", 8, 0x0a},
	KindInt128:            {"Int128", 16, 0x0b},
	KindInt256:            {"Int256", 32, 0x0c},
	KindFloat32:           {"Float32", 4, 0x0d},
	KindFloat64:           {"Float64", 8, 0x0e},
	KindBFloat16:          {"BFloat16", 2, 0x31},
	KindBool:              {"Bool", 1, 0x2d},
	KindDecimal:           {"Decimal", 0, tagDecimal32},
	KindDate:              {"Date", 2, 0x0f},
	KindDate32:            {"Date32", 4, 0x10},
	KindDateTime:          {"DateTime", 4, 0x11},
	KindDateTime64:        {"DateTime64", 8, 0x13},
	KindTime:              {"Time", 4, 0x32},
	KindTime64:            {"Time64", 8, 0x34},
	KindInterval:          {"Interval", 8, 0x22},
	KindUUID:              {"UUID", 16, 0x1d},
	KindIPv4:              {"IPv4", 4, 0x28},
	KindIPv6:              {"IPv6", 16, 0x29},
	KindEnum8:             {"Enum8", 1, 0x17},
	KindEnum16:            {"Enum16", 2, 0x18},
	KindFixedString:       {"FixedString", 0, 0x16},
	KindString:            {"String", 0, 0x15},
	KindNullable:          {"Nullable", 0, 0x23},
	KindLowCardinality:    {"LowCardinality", 0, 0x26},
	KindArray:             {"Array", 0, 0x1e},
	KindTuple:             {"Tuple", 0, 0x1f},
	KindMap:               {"Map", 0, 0x27},
	KindQBit:              {"QBit", 0, 0x36},
	KindVariant:           {"Variant", 0, 0x2a},
	KindDynamic:           {"Dynamic", 0, 0x2b},
	KindJSON:              {"JSON", 0, 0x30},
	KindAggregateFunction: {"AggregateFunction", 0, 0x25},
}

// String returns the name that types of this kind start with.
func (k Kind) String() string { return kinds[k].name }
