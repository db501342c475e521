package convert

import (
	"reflect"

	"github.com/chnative/chnative/native"
)

// Restore decodes block over the rows that it was encoded from, but only into
// the fields that share memory with the caller: pointers, slices and maps. A
// field that cannot be decoded is left as it is.
func Restore[T any](block *native.Block, rows []T) {
	g := reflect.TypeFor[T]()
	if len(rows) == 0 {
		return
	}
	var d Decoder[T]
	decoded := make([]T, len(rows))
	if g.Kind() != reflect.Struct || !isRecord(g) {
		if memoryOf(g).flat || d.Start(block) != nil {
			return
		}
		if _, err := d.Decode(decoded); err == nil {
			copy(rows, decoded)
		}
		return
	}
	d.startBlock(block)
	s := schemaOf(block)
	bindings, _ := bindRow(g, s, false) // it bound when the rows were encoded
	failed := map[*field]bool{}
	for i, b := range bindings {
		if m := memoryOf(b.typ); !m.flat && b.pointers == nil {
			_, started := failed[b.field]
			decode, err := b.decoder(s.types[i], declared, !started)
			failed[b.field] = failed[b.field] || err != nil || decode(&d.state, block.Fields[i].Column, 0, len(rows), over(decoded)) != nil
		}
	}
	for f, failed := range failed {
		for i, set := 0, memoryOf(f.typ).set; !failed && i < len(rows); i++ {
			set(over(rows).field(f.offset), i, over(decoded).field(f.offset), i)
		}
	}
}
