package native

import "github.com/chnative/chnative/internal/portable"

// marshalPortable renders a Go value as [Record.MarshalJSON] describes.
func marshalPortable(value any) ([]byte, error) {
	return portable.Marshaler{Unwrap: plainValue, MaxDepth: DefaultMaxDepth}.Marshal(value)
}

// plainValue replaces this package's values, so that their insides are looked at too.
func plainValue(value any) any {
	switch value := value.(type) {
	case Variant:
		return &value.Value
	case Record:
		return map[string]any(value)
	case Pair:
		return map[string]any{"Key": value.Key, "Value": value.Value}
	}
	return value
}
