package sqlvalue

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"strings"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// byColumnType writes a value that must equal l.Column. An address or a UUID is
// its bytes in a FixedString of their length, and its text in any other column.
// The server chooses between the two before it reads a row, so indexes still serve.
func (l *Literal) byColumnType(v reflect.Value) error {
	start := len(l.out)
	if err := l.value(v, l.Tuple, 0); err != nil || l.out[start] != '\'' {
		return err
	}
	data := fixedStringForm(v)
	// The binder escapes each $, which would spoil a name.
	if data == nil || strings.Contains(l.Column, "$") || bytes.Equal(sqltext.AppendString(nil, data), l.out[start:]) {
		return nil
	}
	text := string(l.out[start:])
	l.out = fmt.Appendf(l.out[:start], "if(toTypeName(%s) LIKE '%%FixedString(%d)%%', unhex('%x'), %s)", l.Column, len(data), data, text)
	return nil
}

// fixedStringForm returns what an insert stores for v in a FixedString as long
// as its binary form, or nil if it has none.
func fixedStringForm(v reflect.Value) []byte {
	width := 0
	switch g, class := v.Type(), gotype.ClassOf(v.Type()); {
	case class == gotype.Addr, class == gotype.IP:
		width = 16
	case class == gotype.ByteArray:
		width = g.Len()
	case class == gotype.Other && gotype.Implements[encoding.BinaryMarshaler](g):
		data, _ := pointerTo(v).Interface().(encoding.BinaryMarshaler).MarshalBinary()
		width = len(data)
	}
	if width == 0 {
		return nil
	}
	t, err := native.ParseType(fmt.Sprintf("FixedString(%d)", width))
	if err != nil {
		return nil
	}
	stored, err := Convert(v.Interface(), Target{Type: t})
	if err != nil {
		return nil // then no such column holds it
	}
	return stored.column.(*native.FixedColumn).At(0)
}
