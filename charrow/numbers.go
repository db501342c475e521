package charrow

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chnative/chnative/native"
)

// A layout is how a column stores integers: their bytes, sign, and digits after the point.
type layout struct {
	width  int
	signed bool
	scale  int
}

// relayout converts integers exactly, and returns data itself if the layouts agree.
// It leaves zero in the rows that skip picks.
func relayout(data []byte, from, to layout, skip func(row int) bool) ([]byte, error) {
	if from == to {
		return data, nil
	}
	out := make([]byte, len(data)/from.width*to.width)
	factor := int64(math.Pow10(max(from.scale-to.scale, to.scale-from.scale)))
	for row := range len(data) / from.width {
		if skip(row) {
			continue
		}
		cell := data[row*from.width : (row+1)*from.width]
		if factor > 1 {
			var wide [8]byte
			resize(wide[:], cell, from.signed, true) // only times are scaled, and they fit
			v := int64(binary.LittleEndian.Uint64(wide[:]))
			scaled := v * factor
			exact := scaled/factor == v
			if to.scale < from.scale {
				scaled = v / factor
				exact = v%factor == 0
			}
			if !exact {
				return nil, fmt.Errorf("value %d, in units of 1e-%d, has no exact form in units of 1e-%d", v, from.scale, to.scale)
			}
			cell = binary.LittleEndian.AppendUint64(wide[:0], uint64(scaled))
		}
		if !resize(out[row*to.width:(row+1)*to.width], cell, from.signed || factor > 1, to.signed) {
			return nil, fmt.Errorf("value number %d is out of range", row)
		}
	}
	return out, nil
}

// resize copies a little-endian integer to another width, and reports whether it fits.
func resize(dst, src []byte, fromSigned, toSigned bool) bool {
	var fill byte
	if fromSigned && src[len(src)-1] >= 0x80 {
		fill = 0xff
	}
	for i := copy(dst, src); i < len(dst); i++ {
		dst[i] = fill
	}
	for _, b := range src[min(len(dst), len(src)):] {
		if b != fill {
			return false
		}
	}
	return (fill == 0xff) == (toSigned && dst[len(dst)-1] >= 0x80)
}

func layoutOf(t *native.Type) layout {
	unsigned := t.Storage() >= reflect.Uint8 && t.Storage() <= reflect.Uint64
	return layout{t.Width, !unsigned, max(scaleOf(t), 0)}
}

func arrowLayout(t arrow.DataType) layout {
	l := layout{width: t.(arrow.FixedWidthDataType).Bytes(), signed: !arrow.IsUnsignedInteger(t.ID())}
	if timed, ok := t.(arrow.TemporalWithUnit); ok {
		l.scale = 3 * int(timed.TimeUnit())
	}
	return l
}
