package convert

import (
	"math"
	"reflect"
	"time"

	"github.com/chnative/chnative/native"
)

// A deferral lets a field of a single row be encoded later, with those of other
// rows, which costs a third as much. For that the value must be the encoder's
// own, and sure to encode. A value that is not sure is left to its plan, at once.
type deferral struct {
	offset uintptr
	// If the field is a pointer, what it points to is copied to room.
	pointee *memory
	room    cursor

	look        look
	least, most int64
}

// A look is what must be seen of a value now.
type look uint8

const (
	nothing    look = iota
	itsLength       // of a string, for the size of the block
	itsNumber       // of a 64-bit integer, for the bounds
	itsSeconds      // of a time, for the bounds
)

// deferralFor returns false if a g for type t must always be encoded at once.
func deferralFor(t *native.Type, g reflect.Type) (d deferral, ok bool) {
	switch {
	case !t.Nullable():
	case g.Kind() == reflect.Pointer:
		g, d.pointee = g.Elem(), memoryOf(g.Elem())
	case isNullStruct(g):
		g = g.Field(0).Type
	}
	switch t, class := t.Base(), classOf(g); {
	case !isSimple(g):
		return d, false
	case infallible(t, g) && class == classString:
		d.look = itsLength
	case infallible(t, g):
	case class == classTime && (t.Kind == native.KindDateTime || t.Kind == native.KindDateTime64):
		k := clockOf(t)
		d.look, d.least, d.most = itsSeconds, k.first+1, k.last-1
	case class == classInt && g.Size() == 8 && isNumeric(t) && isMachineNumber(t) && !isFloat(t):
		d.look = itsNumber
		d.least, d.most = boundsOf(castBetween(sizedKind(g), t.Storage()))
	default:
		return d, false
	}
	return d, true
}

// boundsOf asks a cast from 64-bit integers which of them it takes, read as int64.
func boundsOf(cast cast) (least, most int64) {
	takes := func(n int64) bool { return cast(overOne(new(int64)), overOne(&n), 1) == 1 }
	for most = math.MaxInt64; !takes(most); {
		most >>= 1
	}
	if takes(^most) {
		least = ^most
	}
	return least, most
}

// deferAll readies the copy of a row that waits at index. It returns the bytes
// in its strings, and whether all its values are sure to encode.
func deferAll(deferrals []deferral, row cursor, index int) (bytes int, sure bool) {
	for i := range deferrals {
		d := &deferrals[i]
		value := row.field(d.offset)
		if d.pointee != nil {
			original, ok := value.pointee(0)
			if !ok {
				continue
			}
			d.pointee.set(d.room, index, original, 0)
			value.setPointer(0, d.room.from(index))
			value = original
		}
		switch d.look {
		case itsLength:
			bytes += len(*at[string](value, 0))
		case itsNumber:
			if n := *at[int64](value, 0); n < d.least || n > d.most {
				return 0, false
			}
		case itsSeconds:
			if t := at[time.Time](value, 0); (t.Unix() < d.least || t.Unix() > d.most) && !t.IsZero() {
				return 0, false
			}
		}
	}
	return bytes, true
}
