package valuetext

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// Float returns the value of a BFloat16, Float32 or Float64, told apart by their size.
func Float(cell []byte) float64 {
	bits := uint64(wire.Int(cell, false))
	if len(cell) == 8 {
		return math.Float64frombits(bits)
	}
	return float64(math.Float32frombits(uint32(bits) << (32 - 8*len(cell))))
}

// AppendFloat appends the shortest text that reads back as v, a float of size bits.
func AppendFloat(out []byte, v float64, size int) []byte {
	switch abs := math.Abs(v); {
	case math.IsNaN(v):
		return append(out, "nan"...)
	case math.IsInf(v, 1):
		return append(out, "inf"...)
	case math.IsInf(v, -1):
		return append(out, "-inf"...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		return strconv.AppendFloat(out, v, 'e', -1, size)
	}
	return strconv.AppendFloat(out, v, 'f', -1, size)
}

// appendServerFloat spells exponents as the server does: 1e21 and 1e-7.
func appendServerFloat(out []byte, v float64, size int) []byte {
	if size == 32 && float32(math.Abs(v)) == 1e-6 {
		// It is a little below the float64 at which exponents end.
		return strconv.AppendFloat(out, v, 'f', -1, size)
	}
	start := len(out)
	out = AppendFloat(out, v, size)
	e := bytes.IndexByte(out[start:], 'e')
	if e < 0 {
		return out
	}
	exponent, _ := strconv.Atoi(string(out[start+e+1:]))
	return strconv.AppendInt(out[:start+e+1], int64(exponent), 10)
}

// AppendScaled appends the integer in cell, divided by 10^scale, without trailing zeros.
func AppendScaled(out, cell []byte, signed bool, scale int) []byte {
	start := len(out)
	switch {
	case len(cell) > 8:
		out = appendWide(out, cell, signed)
	case signed:
		out = strconv.AppendInt(out, wire.Int(cell, true), 10)
	default:
		out = strconv.AppendUint(out, uint64(wire.Int(cell, false)), 10)
	}
	if scale == 0 {
		return out
	}
	if out[start] == '-' {
		start++
	}
	for len(out)-start <= scale {
		out = slices.Insert(out, start, '0')
	}
	out = slices.Insert(out, len(out)-scale, '.')
	return bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte{'.'})
}

// appendWide appends an integer of 16 or 32 bytes. Unlike math/big, it does not allocate.
func appendWide(out, cell []byte, signed bool) []byte {
	var memory [4]uint64
	words := memory[:len(cell)/8]
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(cell[8*i:])
	}
	if signed && int64(words[len(words)-1]) < 0 {
		out = append(out, '-')
		carry := uint64(1)
		for i := range words {
			words[i], carry = bits.Add64(^words[i], 0, carry)
		}
	}
	return appendWords(out, words)
}

// appendWords appends an unsigned little-endian number, and overwrites it.
func appendWords(out []byte, words []uint64) []byte {
	for len(words) > 1 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	if len(words) == 1 {
		return strconv.AppendUint(out, words[0], 10)
	}
	var last uint64 // 19 digits
	for i := len(words) - 1; i >= 0; i-- {
		words[i], last = bits.Div64(last, words[i], 1e19)
	}
	return appendPadded(appendWords(out, words), last, 19)
}

// appendPadded appends n with at least that many digits.
func appendPadded(out []byte, n uint64, digits int) []byte {
	const zeros = "0000000000000000000"
	var memory [20]byte
	text := strconv.AppendUint(memory[:0], n, 10)
	out = append(out, zeros[:max(digits-len(text), 0)]...)
	return append(out, text...)
}

// appendFraction appends a point and the last digits of ticks, if scale is not 0.
func appendFraction(out []byte, ticks uint64, scale int) []byte {
	if scale == 0 {
		return out
	}
	return appendPadded(append(out, '.'), ticks%uint64(powersOfTen[scale]), scale)
}

// appendClockTime appends the ticks of a Time or Time64 as [-]hh:mm:ss[.fraction].
func appendClockTime(out []byte, ticks int64, scale int) []byte {
	abs := uint64(ticks)
	if ticks < 0 {
		out = append(out, '-')
		abs = -abs
	}
	seconds := abs / uint64(powersOfTen[scale])
	out = appendPadded(out, seconds/3600, 2)
	out = appendPadded(append(out, ':'), seconds/60%60, 2)
	out = appendPadded(append(out, ':'), seconds%60, 2)
	return appendFraction(out, abs, scale)
}

// timeOf returns the instant of a DateTime's or a DateTime64's ticks.
func timeOf(t *native.Type, ticks int64) time.Time {
	perSecond := powersOfTen[t.Scale]
	return time.Unix(ticks/perSecond, ticks%perSecond*powersOfTen[9-t.Scale])
}

// AppendRFC3339 falls back on UTC for an offset with seconds, which the format would cut.
func AppendRFC3339(out []byte, t time.Time) []byte {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.AppendFormat(out, time.RFC3339Nano)
}

// AppendUUID appends a UUID, given as its two little-endian halves.
func AppendUUID(out, cell []byte) []byte {
	const size, digits = 36, "0123456789abcdef"
	out = wire.Extend(out, size)
	text := (*[size]byte)(out[len(out)-size:])
	for i, b := range (*[16]byte)(cell) {
		*(*[2]byte)(text[uuidPlaces[i]:]) = [2]byte{digits[b>>4], digits[b&15]}
	}
	text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
	return out
}

// uuidPlaces says where in a UUID's text each byte of its cell goes.
var uuidPlaces = [16]uint8{16, 14, 11, 9, 6, 4, 2, 0, 34, 32, 30, 28, 26, 24, 21, 19}

// Addr returns the value of an IPv4 or IPv6, told apart by their size.
func Addr(cell []byte) netip.Addr {
	if len(cell) == 16 {
		return netip.AddrFrom16([16]byte(cell))
	}
	return netip.AddrFrom4([4]byte{cell[3], cell[2], cell[1], cell[0]})
}

// appendServerAddr ends an IPv6 address with dotted numbers also if it starts
// with exactly six groups of zeros, as the server does.
func appendServerAddr(out, cell []byte) []byte {
	if len(cell) == 16 && [12]byte(cell) == [12]byte{} && [2]byte(cell[12:]) != [2]byte{} {
		return netip.AddrFrom4([4]byte(cell[12:])).AppendTo(append(out, "::"...))
	}
	return Addr(cell).AppendTo(out)
}
