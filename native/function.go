package native

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
)

// A function is the aggregate function that a type names.
type function struct {
	version    int // of its state's layout
	name       string
	parameters string // SQL literals
}

func (f *function) String() string {
	if f.parameters == "" {
		return f.name
	}
	return f.name + "(" + f.parameters + ")"
}

// Tags of parameters in the binary type encoding.
const (
	paramNull        = 0x00
	paramUInt64      = 0x01
	paramInt64       = 0x02
	paramUInt128     = 0x03
	paramInt256      = 0x06
	paramFloat64     = 0x07
	paramDecimal32   = 0x08
	paramDecimal256  = 0x0b
	paramString      = 0x0c
	paramArray       = 0x0d
	paramTuple       = 0x0e
	paramMap         = 0x0f
	paramIPv4        = 0x10
	paramIPv6        = 0x11
	paramUUID        = 0x12
	paramBool        = 0x13
	paramObject      = 0x14
	paramState       = 0x15
	paramNegInfinity = 0xfe
	paramInfinity    = 0xff
)

// The parameters that are spelt 'text'::Type, in the order of their tags.
var (
	wideParams    = []string{"UInt128", "Int128", "UInt256", "Int256"}
	decimalParams = []string{"Decimal32", "Decimal64", "Decimal128", "Decimal256"}
)

func (d *decoder) function(version int) *function {
	return &function{version: version, name: d.text(), parameters: d.parameters(d.parameter)}
}

func (d *decoder) parameters(item func() string) string {
	var items []string
	d.repeat(func() { items = append(items, item()) })
	return strings.Join(items, ", ")
}

// parameter reads one tagged value as a SQL literal.
func (d *decoder) parameter() string {
	defer d.leave()
	quote := func(s string) string { return string(sqltext.AppendString(nil, s)) }
	switch tag := d.Byte(); {
	case !d.enter(), tag == paramNull:
		return "NULL"
	case tag == paramUInt64:
		return strconv.FormatUint(d.Uvarint(), 10)
	case tag == paramInt64:
		v := d.Uvarint()
		return strconv.FormatInt(int64(v>>1)^-int64(v&1), 10)
	case tag >= paramUInt128 && tag <= paramInt256:
		class := tag - paramUInt128
		return fmt.Sprintf("'%v'::%s", d.bigInt(16<<(class/2), class%2 == 1), wideParams[class])
	case tag == paramFloat64:
		text := strings.ToLower(strconv.FormatFloat(math.Float64frombits(d.Uint(8)), 'g', -1, 64))
		if text = strings.ReplaceAll(text, "+", ""); !strings.ContainsAny(text, ".en") {
			text += "."
		}
		return text
	case tag >= paramDecimal32 && tag <= paramDecimal256:
		class, scale := tag-paramDecimal32, d.Count("decimal scale", 76)
		return fmt.Sprintf("'%v'::%s(%d)", decimal.NewFromBigInt(d.bigInt(4<<class, true), int32(-scale)), decimalParams[class], scale)
	case tag == paramString:
		return quote(d.text())
	case tag == paramArray:
		return "[" + d.parameters(d.parameter) + "]"
	case tag == paramTuple:
		return "(" + d.parameters(d.parameter) + ")"
	case tag == paramMap:
		return "[" + d.parameters(func() string { return "(" + d.parameter() + ", " + d.parameter() + ")" }) + "]"
	case tag == paramObject:
		return "{" + d.parameters(func() string { return quote(d.text()) + ": " + d.parameter() }) + "}"
	case tag == paramIPv4:
		return quote(netip.AddrFrom4([4]byte(d.bigInt(4, false).FillBytes(make([]byte, 4)))).String())
	case tag == paramIPv6:
		var addr [16]byte
		d.Full(addr[:])
		return quote(netip.AddrFrom16(addr).String())
	case tag == paramUUID:
		var id uuid.UUID
		d.Full(id[:])
		slices.Reverse(id[:8])
		slices.Reverse(id[8:])
		return quote(id.String())
	case tag == paramBool:
		return strconv.FormatBool(d.Byte() != 0)
	case tag == paramState:
		d.text()
		return quote(d.text())
	case tag == paramNegInfinity:
		return "-inf"
	case tag == paramInfinity:
		return "inf"
	default:
		d.Failf("unknown parameter tag 0x%02x", tag)
		return ""
	}
}

func (d *decoder) bigInt(width int, signed bool) *big.Int {
	b := make([]byte, width)
	d.Full(b)
	return wire.BigInt(new(big.Int), b, signed)
}

func (e *encoder) function(f *function) {
	e.String(f.name)
	l := sqltext.NewLexer(f.parameters + ")")
	e.parameters(&l, ")", 0)
}

// parameters encodes the literals before closer.
func (e *encoder) parameters(l *sqltext.Lexer, closer string, depth int) {
	items, n := e.inMemory(), 0
	for ; e.err() == nil && !l.Accept(closer); n++ {
		items.parameter(l, depth)
		l.Accept(",")
	}
	e.Count(n)
	e.Raw(items.Buf)
}

func (e *encoder) parameter(l *sqltext.Lexer, depth int) {
	t := l.Next()
	text := t.Text
	if t.Is("-") {
		text += l.Next().Text
	}
	unsigned, notUnsigned := strconv.ParseUint(text, 10, 64)
	signed, notSigned := strconv.ParseInt(text, 10, 64)
	float, notFloat := strconv.ParseFloat(text, 64)
	switch {
	case depth > DefaultMaxDepth:
		e.fail(errTooDeep(DefaultMaxDepth))
	case l.Accept(":") && l.Accept(":"): //nolint:staticcheck // each call takes one colon of "::"
		e.typedParameter(l, t.Value())
	case t.Is("NULL"):
		e.Byte(paramNull)
	case t.Is("true"), t.Is("false"):
		e.Byte(paramBool)
		e.Bool(t.Is("true"))
	case t.Kind == sqltext.String:
		e.Byte(paramString)
		e.String(t.Value())
	case t.Is("["):
		e.Byte(paramArray)
		e.parameters(l, "]", depth+1)
	case t.Is("("):
		e.Byte(paramTuple)
		e.parameters(l, ")", depth+1)
	case notUnsigned == nil:
		e.Byte(paramUInt64)
		e.Uvarint(unsigned)
	case notSigned == nil:
		e.Byte(paramInt64)
		e.Uvarint(uint64(signed<<1 ^ signed>>63))
	case notFloat == nil:
		e.Byte(paramFloat64)
		e.Uint(8, math.Float64bits(float))
	default:
		e.fail(fmt.Errorf("function parameter %q has no binary encoding", text))
	}
}

func (e *encoder) typedParameter(l *sqltext.Lexer, text string) {
	name, scale, width, signed := l.Next().Text, 0, 0, true
	if class := slices.Index(wideParams, name); class >= 0 {
		e.Byte(paramUInt128 + byte(class))
		width, signed = 16<<(class/2), class%2 == 1
	} else if class := slices.Index(decimalParams, name); class >= 0 && l.Accept("(") {
		if n, err := strconv.ParseUint(l.Next().Text, 10, 7); err == nil && l.Accept(")") {
			scale, width = int(n), 4<<class
		}
		e.Byte(paramDecimal32 + byte(class))
		e.Count(scale)
	}
	value, err := decimal.NewFromString(text)
	b := make([]byte, width)
	if err != nil || width == 0 || strings.ContainsAny(text, "eE") || !wire.PutBigInt(b, value.Shift(int32(scale)).BigInt(), signed) {
		e.fail(fmt.Errorf("function parameter %q::%s has no binary encoding", text, name))
	}
	e.Raw(b)
}
