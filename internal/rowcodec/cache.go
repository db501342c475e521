package rowcodec

import (
	"encoding/binary"
	"reflect"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/native"
)

// A use is what a plan is for. Plans for one Go type and schema differ by it.
type use uint8

const (
	encodeRows use = iota
	encodeColumns
	decodeRows
	decodeColumns
)

// A planKey identifies a plan for a whole row.
type planKey struct {
	use           use
	match         Match
	ignoreUnknown bool
	goType        reflect.Type
	// schema has the target's columns, and then whatever the value adds to its Go type.
	schema string
}

// cachedPlan returns the plan for a Go type and a target. If the value at hand
// chooses the columns, shape must tell apart those that choose differently.
func cachedPlan[P any](use use, g reflect.Type, t Target, shape []string, build func() (*P, error)) (*P, error) {
	schema := make([]byte, 0, 512)
	schema = binary.AppendUvarint(schema, uint64(len(t.Header.Fields)))
	for _, f := range t.Header.Fields {
		schema = appendText(schema, f.Name)
		schema = appendText(schema, f.Column.Type().String())
		schema = append(schema, byte(t.kindOf(f.Name)))
	}
	for _, text := range shape {
		schema = appendText(schema, text)
	}
	key := planKey{use, t.Match, t.IgnoreUnknownColumns, g, string(schema)}
	return convert.Cached(key, func() (*P, int, error) {
		plan, err := build()
		return plan, 2*len(key.schema) + planSize(t.Header), err
	})
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func planSize(header *native.Block) (bytes int) {
	const columnBytes = 400 // its entries in the plan's lists, and an empty column
	for _, f := range header.Fields {
		bytes += columnBytes + convert.PlanSize(f.Column.Type())
	}
	return bytes
}

// sameColumns reports whether two blocks have the same names and types.
func sameColumns(a, b *native.Block) bool {
	if len(a.Fields) != len(b.Fields) {
		return false
	}
	for i, f := range a.Fields {
		if f.Name != b.Fields[i].Name || !sameType(f.Column.Type(), b.Fields[i].Column.Type()) {
			return false
		}
	}
	return true
}

func sameType(a, b *native.Type) bool { return a == b || a.String() == b.String() }
