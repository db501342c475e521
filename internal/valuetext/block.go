package valuetext

import (
	"fmt"

	"github.com/chnative/chnative/native"
)

var nullableString, _ = native.ParseType("Nullable(String)")

// A BlockPrinter turns blocks into blocks of text. The zero BlockPrinter is ready.
type BlockPrinter struct {
	block   native.Block
	scratch []byte
}

// Print returns a block, valid until the next call, in which each column is a
// Nullable(String) of the values in the Server style.
func (b *BlockPrinter) Print(from *native.Block) (*native.Block, error) {
	p := Printer{Style: Server, Zone: LoadZone(from.TimeZone), Location: from.Location, EscapedDots: from.EscapedDots}
	for len(b.block.Fields) < len(from.Fields) {
		b.block.Fields = append(b.block.Fields, native.Field{Column: native.NewColumn(nullableString)})
	}
	b.block.Fields = b.block.Fields[:len(from.Fields)]
	b.block.Truncate(0)
	for i, f := range from.Fields {
		to := &b.block.Fields[i]
		to.Name = f.Name
		if err := b.printColumn(&p, to.Column.(*native.NullableColumn), f.Column); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return &b.block, nil
}

func (b *BlockPrinter) printColumn(p *Printer, to *native.NullableColumn, from native.Column) (err error) {
	texts := to.Values.(*native.StringColumn)
	for row := range from.Len() {
		value, at := Unwrap(from, row)
		if value == nil {
			to.AppendZeros(1)
			continue
		}
		b.scratch, err = p.AppendText(b.scratch[:0], value, at)
		if err != nil {
			return fmt.Errorf("%.50q has no exact text: %w", b.scratch, err)
		}
		to.Nulls = append(to.Nulls, 0)
		texts.Append(b.scratch)
	}
	return nil
}
