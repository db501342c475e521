package jsontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/big"
	"strconv"
	"strings"

	"github.com/chnative/chnative/internal/scalar"
)

// UnmarshalExact is json.Unmarshal, but keeps numbers in interfaces as json.Number, since a float64 could round them.
func UnmarshalExact(text []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	switch err := d.Decode(into); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errIncomplete
	case err != nil:
		return err
	case len(bytes.Trim(text[d.InputOffset():], " \t\r\n")) > 0:
		return errMore
	}
	return nil
}

// Number returns the first of int64, uint64, *big.Int and float64 that holds n.
func Number(n json.Number) (any, error) {
	text := string(n)
	if len(text) > scalar.MaxNumberText || strings.ContainsFunc(text, func(r rune) bool { return r == '.' || r == 'e' || r == 'E' }) {
		return n.Float64()
	}
	if v, err := strconv.ParseInt(text, 10, 64); err == nil {
		return v, nil
	}
	v, ok := new(big.Int).SetString(text, 10)
	switch {
	case !ok:
		return n.Float64()
	case v.IsUint64():
		return v.Uint64(), nil
	}
	return v, nil
}

// WithNumbers replaces each json.Number in value by its [Number], in place where it can.
func WithNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if number, err := Number(v); err == nil {
			return number
		}
	case []any:
		for i := range v {
			v[i] = WithNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = WithNumbers(v[key])
		}
	}
	return value
}
