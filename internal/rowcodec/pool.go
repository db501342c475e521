package rowcodec

import (
	"sync"
	"weak"

	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// A blockPool holds sent blocks of one schema, whose memory the next can use. They
// are held weakly, so the garbage collector takes any that it finds here.
type blockPool struct {
	header *native.Block
	// sparse says that the blocks are of Records, and may come back without some columns.
	sparse bool
	mu     sync.Mutex
	blocks []weak.Pointer[native.Block]
}

const maxPooledBlocks = 256

// put takes a block that nothing else refers to any more. It drops one of another schema.
func (p *blockPool) put(b *native.Block) {
	b.Truncate(0)
	if p.sparse {
		b = withColumns(b, p.header.Fields)
		b.Truncate(0)
	}
	if !schema.Same(b, p.header) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.blocks) < maxPooledBlocks {
		p.blocks = append(p.blocks, weak.Make(b))
	}
}

// get returns an empty block. A new one has room for as much as model, if any, holds.
func (p *blockPool) get(model *native.Block) *native.Block {
	if b := p.pop(); b != nil {
		return b
	}
	b := p.header.Header()
	if model != nil {
		for i, f := range model.Fields {
			reserveLike(b.Fields[i].Column, f.Column)
		}
	}
	return b
}

func (p *blockPool) pop() (b *native.Block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for b == nil && len(p.blocks) > 0 {
		last := len(p.blocks) - 1
		b = p.blocks[last].Value()
		p.blocks = p.blocks[:last]
	}
	return b
}

// reserveLike spares c the copying of growing to the size of model.
func reserveLike(c, model native.Column) {
	if model.Len() == 0 {
		return
	}
	switch c := c.(type) {
	case *native.FixedColumn:
		c.Data = roomFor(model.(*native.FixedColumn).Data)
	case *native.StringColumn:
		c.Data = roomFor(model.(*native.StringColumn).Data)
		c.Ends = roomFor(model.(*native.StringColumn).Ends)
	case *native.LowCardinalityColumn:
		c.Keys = roomFor(model.(*native.LowCardinalityColumn).Keys)
	case *native.NullableColumn:
		c.Nulls = roomFor(model.(*native.NullableColumn).Nulls)
		reserveLike(c.Values, model.(*native.NullableColumn).Values)
	case *native.ArrayColumn:
		c.Offsets = roomFor(model.(*native.ArrayColumn).Offsets)
		reserveLike(c.Values, model.(*native.ArrayColumn).Values)
	case *native.TupleColumn:
		for i, elem := range c.Elems {
			reserveLike(elem, model.(*native.TupleColumn).Elems[i])
		}
	}
}

func roomFor[T any](model []T) []T {
	return make([]T, 0, len(model)+len(model)/16+16)
}
