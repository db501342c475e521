package aggregate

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

	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
)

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

type parameterReader struct{ *limited.Reader }

func (d parameterReader) list(item func() string) string {
	var items []string
	d.Repeat(func() { items = append(items, item()) })
	return strings.Join(items, ", ")
}

// parameter reads one tagged value as a SQL literal.
func (d parameterReader) parameter() string {
	defer d.Leave()
	quote := func(s string) string { return string(sqltext.AppendString(nil, s)) }
	switch tag := d.Byte(); {
	case !d.Enter(), tag == paramNull:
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
		text = strings.ReplaceAll(text, "+", "")
		if !strings.ContainsAny(text, ".en") {
			text += "."
		}
		return text
	case tag >= paramDecimal32 && tag <= paramDecimal256:
		class := tag - paramDecimal32
		scale := d.Count("decimal scale", 76)
		return fmt.Sprintf("'%v'::%s(%d)", decimal.NewFromBigInt(d.bigInt(4<<class, true), int32(-scale)), decimalParams[class], scale)
	case tag == paramString:
		return quote(d.Text())
	case tag == paramArray:
		return "[" + d.list(d.parameter) + "]"
	case tag == paramTuple:
		return "(" + d.list(d.parameter) + ")"
	case tag == paramMap:
		return "[" + d.list(func() string { return "(" + d.parameter() + ", " + d.parameter() + ")" }) + "]"
	case tag == paramObject:
		return "{" + d.list(func() string { return quote(d.Text()) + ": " + d.parameter() }) + "}"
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
		d.Text()
		return quote(d.Text())
	case tag == paramNegInfinity:
		return "-inf"
	case tag == paramInfinity:
		return "inf"
	default:
		d.Failf("unknown parameter tag 0x%02x", tag)
		return ""
	}
}

func (d parameterReader) bigInt(width int, signed bool) *big.Int {
	b := make([]byte, width)
	d.Full(b)
	return wire.BigInt(new(big.Int), b, signed)
}

// A parameterWriter encodes SQL literals.
type parameterWriter struct{ sqltext.Lexer }

// maxParameterDepth bounds the nesting of arrays and tuples in parameters.
const maxParameterDepth = 1000

// list encodes the literals before closer.
func (e *parameterWriter) list(w *wire.Writer, closer string, depth int) error {
	if depth > maxParameterDepth {
		return limited.ErrTooDeep(maxParameterDepth)
	}
	var items wire.Writer
	n := 0
	for ; !e.Accept(closer); n++ {
		if err := e.parameter(&items, depth); err != nil {
			return err
		}
		e.Accept(",")
	}
	w.Count(n)
	w.Raw(items.Buf)
	return nil
}

func (e *parameterWriter) parameter(w *wire.Writer, depth int) error {
	t := e.Next()
	text := t.Text
	if t.Is("-") {
		text += e.Next().Text
	}
	unsigned, notUnsigned := strconv.ParseUint(text, 10, 64)
	signed, notSigned := strconv.ParseInt(text, 10, 64)
	float, notFloat := strconv.ParseFloat(text, 64)
	switch {
	case e.Accept(":") && e.Accept(":"): //nolint:staticcheck // each call takes one colon of "::"
		return e.typed(w, t.Value())
	case t.Is("NULL"):
		w.Byte(paramNull)
	case t.Is("true"), t.Is("false"):
		w.Byte(paramBool)
		w.Bool(t.Is("true"))
	case t.Kind == sqltext.String:
		w.Byte(paramString)
		w.String(t.Value())
	case t.Is("["):
		w.Byte(paramArray)
		return e.list(w, "]", depth+1)
	case t.Is("("):
		w.Byte(paramTuple)
		return e.list(w, ")", depth+1)
	case notUnsigned == nil:
		w.Byte(paramUInt64)
		w.Uvarint(unsigned)
	case notSigned == nil:
		w.Byte(paramInt64)
		w.Uvarint(uint64(signed<<1 ^ signed>>63))
	case notFloat == nil:
		w.Byte(paramFloat64)
		w.Uint(8, math.Float64bits(float))
	default:
		return fmt.Errorf("function parameter %q has no binary encoding", text)
	}
	return nil
}

// typed encodes 'text'::Type, of which the type comes next.
func (e *parameterWriter) typed(w *wire.Writer, text string) error {
	name := e.Next().Text
	var scale, width int
	signed := true
	if class := slices.Index(wideParams, name); class >= 0 {
		w.Byte(paramUInt128 + byte(class))
		width = 16 << (class / 2)
		signed = class%2 == 1
	} else if class := slices.Index(decimalParams, name); class >= 0 && e.Accept("(") {
		if n, err := strconv.ParseUint(e.Next().Text, 10, 7); err == nil && e.Accept(")") {
			scale = int(n)
			width = 4 << class
		}
		w.Byte(paramDecimal32 + byte(class))
		w.Count(scale)
	}
	value, err := decimal.NewFromString(text)
	b := make([]byte, width)
	if err != nil || width == 0 || strings.ContainsAny(text, "eE") || !wire.PutBigInt(b, value.Shift(int32(scale)).BigInt(), signed) {
		return fmt.Errorf("function parameter %q::%s has no binary encoding", text, name)
	}
	w.Raw(b)
	return nil
}
