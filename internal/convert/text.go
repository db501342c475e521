package convert

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// decodeText decodes String, FixedString and aggregate function states.
func decodeText(t *native.Type, g reflect.Type) decoder {
	switch class := classOf(g); {
	case class == classByteArray && g.Len() == t.Width:
	case class == classTime:
		return decodeCells(func(s *state, dst cursor, text []byte) (err error) {
			*at[time.Time](dst, 0), err = parseTime(string(text), new(clock).zone(s))
			return err
		})
	case unmarshalsText(g):
		targets := addresserOf(g)
		return decodeCells(func(_ *state, dst cursor, text []byte) error {
			return targets.pointer(dst, 0).(encoding.TextUnmarshaler).UnmarshalText(text)
		})
	case class == classString:
		return decodeStrings(func(b []byte) string { return string(b) }, cutStrings)
	case class == classBytes:
		return decodeStrings(bytes.Clone, cutBytes)
	case class.machineNumber():
		parse := numberParser(mustParseType(numberTypes[sizedKind(g)].Name()))
		return decodeCells(func(s *state, dst cursor, text []byte) error { return parse(s, dst.bytes(0, int(g.Size())), text) })
	case class != classByteArray:
		return nil
	}
	return decodeCells(func(_ *state, dst cursor, text []byte) error {
		if len(text) != g.Len() {
			return fmt.Errorf("it has %d bytes", len(text))
		}
		copy(dst.bytes(0, g.Len()), text)
		return nil
	})
}

// decodeStrings copies a slab's worth of a column's memory at once, and has
// cut divide it. The cut gets the values' ends, or else their common width.
//
//go:noinline
func decodeStrings[S string | []byte](clone func([]byte) S, cut func(dst cursor, slab S, base int, ends []int, width int)) decoder {
	return func(_ *state, c native.Column, lo, hi int, dst cursor) error {
		if column, ok := c.(*native.FixedColumn); ok {
			width := c.Type().Width
			for start, step := lo, max(slabSize/width, 1); start < hi; start += step {
				cut(dst.from(start-lo), clone(column.Data[start*width:min(start+step, hi)*width]), 0, nil, width)
			}
			return nil
		}
		column := c.(*native.StringColumn)
		for start := lo; start < hi; {
			base, ends := column.Start(start), column.Ends[start:hi]
			if ends[len(ends)-1]-base > slabSize {
				ends = ends[:max(sort.SearchInts(ends, base+slabSize+1), 1)]
			}
			cut(dst.from(start-lo), clone(column.Data[base:ends[len(ends)-1]]), base, ends, 0)
			start += len(ends)
		}
		return nil
	}
}

func cutStrings[S string | []byte](dst cursor, slab S, base int, ends []int, width int) {
	for i := 0; width > 0 && i*width < len(slab); i++ {
		*at[S](dst, i) = slab[i*width : (i+1)*width]
	}
	start := 0
	for i, end := range ends {
		for slab[start] >= 0x80 {
			start++
		}
		// An empty value need not keep the slab alive.
		if value := slab[start+1 : end-base]; len(value) > 0 {
			*at[S](dst, i) = value
		}
		start = end - base
	}
}

// cutBytes also keeps an append from running into the next value, and nil for NULL.
func cutBytes(dst cursor, slab []byte, base int, ends []int, width int) {
	cutStrings(dst, slab, base, ends, width)
	n := len(ends)
	if width > 0 {
		n = len(slab) / width
	}
	for i := range n {
		if value := at[[]byte](dst, i); *value == nil {
			*value = []byte{}
		} else {
			*value = slices.Clip(*value)
		}
	}
}

var textColumns = sync.Pool{New: func() any { return native.NewColumn(stringColumnType) }}

// decodeAsText prints the values into a String column, and decodes that.
func decodeAsText(fromText decoder) decoder {
	return decodePrinted(fromText, func(p *printer, c native.Column, row int) { p.scalar(c.(byteColumn), row) })
}

//go:noinline
func decodePrinted(fromText decoder, print func(p *printer, c native.Column, row int)) decoder {
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		texts := textColumns.Get().(*native.StringColumn)
		defer textColumns.Put(texts)
		texts.Truncate(0)
		p := printer{state: s, dialect: readable, out: s.text}
		for row := lo; row < hi; row++ {
			p.out = p.out[:0]
			if print(&p, c, row); p.err != nil {
				return refuse(s, c, row, p.err)
			}
			texts.Append(p.out)
		}
		s.text = p.out
		return moved(fromText(s, texts, 0, hi-lo, dst), func(row int) int { return lo + row })
	}
}

// A textReader returns the text of a Go value, valid until the next call.
type textReader func(s *state, src cursor) ([]byte, error)

// textOf returns nil if g has no text.
func textOf(g reflect.Type) textReader {
	switch class, sources := classOf(g), addresserOf(g); {
	case class == classTime:
		return func(s *state, src cursor) ([]byte, error) {
			s.text = appendRFC3339(s.text[:0], *at[time.Time](src, 0))
			return s.text, nil
		}
	case marshalsText(g):
		return func(_ *state, src cursor) ([]byte, error) {
			return sources.pointer(src, 0).(encoding.TextMarshaler).MarshalText()
		}
	case class.text(): // a slice starts like a string
		return func(_ *state, src cursor) ([]byte, error) { return wire.StringBytes(*at[string](src, 0)), nil }
	case class == classByteArray:
		return func(_ *state, src cursor) ([]byte, error) { return src.bytes(0, g.Len()), nil }
	case class.machineNumber() && g != durationType:
		return func(s *state, src cursor) ([]byte, error) {
			s.text = appendNumber(s.text[:0], sources.value(src, 0))
			return s.text, nil
		}
	}
	return nil
}

func appendNumber(out []byte, v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return strconv.AppendInt(out, v.Int(), 10)
	case v.CanUint():
		return strconv.AppendUint(out, v.Uint(), 10)
	case v.CanFloat():
		return appendFloat(out, v.Float(), v.Type().Bits())
	}
	return strconv.AppendBool(out, v.Bool())
}

// encodeText encodes String, FixedString and aggregate function states.
func encodeText(t *native.Type, g reflect.Type) encoder {
	class, text := classOf(g), textOf(g)
	switch {
	case text == nil, t.Kind == native.KindAggregateFunction && !class.text():
		return nil
	case t.Kind == native.KindString && class.text() && !marshalsText(g):
		return encodeStrings
	case class == classByteArray && g.Len() == t.Width:
		text = func(_ *state, src cursor) ([]byte, error) { return src.bytes(0, t.Width), nil }
	}
	if !class.text() {
		text = unlessStrict(text)
	}
	if t.Kind == native.KindFixedString {
		return encodeParsed(g, text, pad)
	}
	return func(s *state, c native.Column, src cursor, n int) error {
		for i := range n {
			b, err := text(s, src.from(i))
			if err == nil {
				c.(*native.StringColumn).Append(b)
				err = t.CheckState(b)
			}
			if err != nil {
				return reject(i, src.value(g, i).Interface(), err)
			}
		}
		return nil
	}
}

// unlessStrict refuses the text while a Variant looks for the best member.
func unlessStrict(text textReader) textReader {
	return func(s *state, src cursor) ([]byte, error) {
		b, err := text(s, src)
		if err == nil && s.strict {
			err = errNeedsText
		}
		return b, err
	}
}

// pad is the parser of FixedString.
func pad(_ *state, cell, text []byte) error {
	if len(text) > len(cell) {
		return fmt.Errorf("it has %d bytes", len(text))
	}
	if n := copy(cell, text); n < len(cell) {
		clear(cell[n:])
	}
	return nil
}

// encodeStrings also serves []byte, which starts like a string.
func encodeStrings(_ *state, c native.Column, src cursor, n int) error {
	column := c.(*native.StringColumn)
	column.Ends = wire.Extend(column.Ends, n)
	ends, data, end := column.Ends[len(column.Ends)-n:], column.Data[:cap(column.Data)], len(column.Data)
	for i := range ends {
		value := *at[string](src, i)
		if room := binary.MaxVarintLen64 + len(value); room > len(data)-end {
			column.Data = wire.Extend(data[:end], room)
			data = column.Data[:cap(column.Data)]
		}
		if len(value) < 0x80 {
			data[end] = byte(len(value))
			end++
		} else {
			end += binary.PutUvarint(data[end:], uint64(len(value)))
		}
		if 4 <= len(value) && len(value) <= 16 {
			copyShort(&data[end], value)
		} else if value != "" {
			copy(data[end:], value)
		}
		end += len(value)
		ends[i] = end
	}
	column.Data = column.Data[:end]
	return nil
}
