package convert

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A style says what a value becomes in an interface. It matters most for Variant, Dynamic and JSON.
type style uint8

const (
	declared  style = iota // not inside an interface yet
	typed                  // a member is a native.Variant, unless the plain value implies its type
	plain                  // a member is its plain value, and an array is []any
	forDriver              // a DriverType
	withType               // a native.Variant
)

var (
	anyValues      = mem.TypeFor[any]()
	rawMessageType = reflect.TypeFor[json.RawMessage]()
)

// GoType returns the Go type that holds every value of t.
func GoType(t *native.Type) reflect.Type { return gotype.Own(t, false) }

// DriverType returns the Go type that database/sql and Scanners are given for t's values that are not NULL.
func DriverType(t *native.Type) reflect.Type {
	switch t.Base().Kind {
	case native.KindUUID, native.KindDecimal:
		return gotype.StringType
	case native.KindIPv4, native.KindIPv6:
		return gotype.IPType
	case native.KindJSON:
		return gotype.BytesType
	}
	return GoType(t.Base())
}

// hasUserMethods reports whether g or a part of it has a method that a conversion might call.
// An interface counts, as it can hold anything.
func hasUserMethods(g reflect.Type) bool {
	return gotype.Contains(g, func(g reflect.Type) bool {
		if gotype.IsLibraryValue(g) || gotype.IsNullStruct(g) {
			return false
		}
		return g.Kind() == reflect.Interface || gotype.IsScanner(g) || gotype.IsValuer(g) || gotype.HasText(g) || gotype.ReadsText(g) ||
			gotype.Implements[json.Marshaler](g) || gotype.Implements[json.Unmarshaler](g) ||
			gotype.Implements[encoding.BinaryMarshaler](g) || gotype.Implements[encoding.BinaryUnmarshaler](g)
	})
}

// isSimple reports whether values of g can be copied freely, and convert without the user's code.
func isSimple(g reflect.Type) bool { return mem.TypeOf(g).Flat() && !hasUserMethods(g) }
