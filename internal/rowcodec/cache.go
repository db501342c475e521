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
	// columns is the target's, and shape is whatever the value adds to its Go type.
	columns, shape string
}

// cachedPlan returns the plan for a Go type and a target. If the value at hand
// chooses the columns, shape must tell apart those that choose differently.
func cachedPlan[P any](use use, g reflect.Type, t Target, shape []string, build func() (*P, error)) (*P, error) {
	var joined []byte
	for _, text := range shape {
		joined = appendText(joined, text)
	}
	key := planKey{use, t.Match, t.IgnoreUnknownColumns, g, t.Prepared().key, string(joined)}
	return convert.Cached(key, func() (*P, int, error) {
		plan, err := build()
		return plan, 2*(len(key.columns)+len(key.shape)) + planSize(t.Header), err
	})
}

// Prepared returns t for repeated use: it finds its plans without a look at each
// column. The columns and their kinds of default must then stay as they are.
func (t Target) Prepared() Target {
	if t.key != "" {
		return t
	}
	key := make([]byte, 0, 512)
	for _, f := range t.Header.Fields {
		key = appendText(key, f.Name)
		key = appendText(key, f.Column.Type().String())
		key = appendText(key, t.defaultKind(f.Name))
	}
	t.key = string(key)
	return t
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
