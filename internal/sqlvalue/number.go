package sqlvalue

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
)

// integer writes a number, or the name that its type gives it. A name is right
// for a String or an Enum and an error for a number, where the number would be
// silently wrong for an Enum.
func (l *Literal) integer(v reflect.Value) error {
	start := len(l.out)
	if v.CanInt() {
		l.out = strconv.AppendInt(l.out, v.Int(), 10)
	} else {
		l.out = strconv.AppendUint(l.out, v.Uint(), 10)
	}
	if v.Type().PkgPath() == "" || l.Role == sqltext.Count || l.Role == sqltext.Added || !gotype.HasText(v.Type()) {
		return nil
	}
	name, err := gotype.Text(pointerTo(v).Interface())
	if err != nil {
		return err
	}
	digits := string(l.out[start:])
	if _, err := strconv.ParseFloat(strings.TrimSpace(string(name)), 64); err == nil && string(name) != digits {
		return fmt.Errorf("this %v is %s in a numeric column and %q in any other: pass %v(v), or its text", v.Type(), digits, name, v.Kind())
	}
	l.out = sqltext.AppendString(l.out[:start], name)
	l.Advice = fmt.Sprintf("a %v goes by its name: for a numeric column, pass %v(v)", v.Type(), v.Kind())
	return nil
}

// float writes every digit of a float32, as the server compares it widened.
func (l *Literal) float(f float64) {
	switch {
	case l.Column != "" && l.Server == Current && isShortDecimal(f):
		// The server would make a float of a Decimal column, which is not exact at a large scale.
		d := decimal.NewFromFloat(f)
		if d.IsInteger() {
			l.out = append(l.out, d.String()...)
		} else {
			l.out = fmt.Appendf(l.out, "toDecimal128('%v', %d)", d, -d.Exponent())
		}
	case l.Role != sqltext.Member || l.Server == BeforeDate32 || math.IsNaN(f) || math.IsInf(f, 0) || f == 0 && math.Signbit(f):
		l.out = appendFloat(l.out, f)
	case f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxUint64:
		l.out = strconv.AppendFloat(l.out, f, 'f', 0, 64)
	case f == math.Trunc(f):
		l.out = appendFloat(l.out, f)
	default:
		// IN would turn 19.99 into the Decimal 19.98, but it reads text exactly.
		l.out = sqltext.AppendString(l.out, valuetext.AppendFloat(nil, f, 64))
		l.Advice = "a float with a fraction is in no set of integers"
	}
}

// isShortDecimal reports whether f has so few digits that the server, which
// divides them by a power of ten, gets f back.
func isShortDecimal(f float64) bool {
	if size := math.Abs(f); !(size >= 1e-15 && size < 1e15) {
		return false
	}
	d := decimal.NewFromFloat(f)
	return d.NumDigits() <= 15 && d.Exponent() >= -15
}

// appendFloat appends a literal of type Float64.
func appendFloat(out []byte, f float64) []byte {
	start := len(out)
	out = valuetext.AppendFloat(out, f, 64)
	if !bytes.ContainsAny(out[start:], ".en") {
		out = append(out, ".0"...)
	}
	return out
}

// takesDigits reports whether only a number's value matters, and not the width of its type.
func (l *Literal) takesDigits() bool {
	return l.Role == sqltext.Member || l.Role == sqltext.Count || l.Role == sqltext.Passed
}

func (l *Literal) decimal(d decimal.Decimal) error {
	const maxDigits = 76
	precision, scale := scalar.DecimalShape(d)
	if scale > maxDigits || int64(d.NumDigits())+max(int64(d.Exponent()), 0) > maxDigits {
		return fmt.Errorf("the decimal has more than %d digits", maxDigits)
	}
	if l.takesDigits() && d.IsInteger() && l.Server != BeforeDate32 {
		return l.bigInt(d.BigInt())
	}
	// As text, IN would drop the digits that the column lacks, and match another value.
	l.out = fmt.Appendf(l.out, "toDecimal%d('%s', %d)", precision/38*128, d.String(), scale)
	l.Advice = "a decimal is a Decimal: for a float column, pass a float64"
	return nil
}

// bigInt writes the widest type, so that arithmetic does not wrap at 64 bits.
func (l *Literal) bigInt(n *big.Int) error {
	var cell [32]byte
	switch {
	case (n.IsInt64() || n.IsUint64()) && (l.takesDigits() || l.Role == sqltext.Compared || l.Server == BeforeDate32):
		l.out = n.Append(l.out, 10)
		return nil
	case wire.PutBigInt(cell[:], n, true):
		l.out = fmt.Appendf(l.out, "toInt256('%v')", n)
	case wire.PutBigInt(cell[:], n, false):
		l.out = fmt.Appendf(l.out, "toUInt256('%v')", n)
	default:
		return errors.New("the integer does not fit in 256 bits")
	}
	l.Advice = "a big.Int has 256 bits: where the server wants fewer, pass an int64"
	return nil
}
