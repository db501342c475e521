package convert

import (
	"sync"
	"weak"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// Spares are sent blocks of one schema, whose memory the next can use. They are
// held weakly, so the garbage collector takes any that it finds here.
type Spares struct {
	mu     sync.Mutex
	blocks []weak.Pointer[native.Block]
}

const maxSpares = 256

var sparesBySchema bounded.Cache[schemaKey, *Spares]

func sparesFor(header *native.Block) *Spares {
	s, _ := sparesBySchema.Load(keyOf(nil, header, false), func() (*Spares, error) { return new(Spares), nil })
	return s
}

// Put takes blocks that nothing else refers to any more.
func (s *Spares) Put(blocks ...*native.Block) {
	for _, b := range blocks {
		for _, f := range b.Fields {
			f.Column.Truncate(0)
		}
		s.mu.Lock()
		if len(s.blocks) < maxSpares {
			s.blocks = append(s.blocks, weak.Make(b))
		}
		s.mu.Unlock()
	}
}

// get returns an empty block. A new one has room for as much as model holds.
func (s *Spares) get(model *native.Block) *native.Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.blocks) > 0 {
		b := s.blocks[len(s.blocks)-1].Value()
		if s.blocks = s.blocks[:len(s.blocks)-1]; b != nil {
			b.TimeZone = model.TimeZone
			return b
		}
	}
	b := model.Header()
	for i, f := range model.Fields {
		if f.Column.Len() > 0 {
			reserveLike(b.Fields[i].Column, f.Column)
		}
	}
	return b
}

// reserveLike spares c the copying of growing to the size of model.
func reserveLike(c, model native.Column) {
	switch c := c.(type) {
	case *native.FixedColumn:
		c.Data = roomFor(model.(*native.FixedColumn).Data)
	case *native.StringColumn:
		c.Data, c.Ends = roomFor(model.(*native.StringColumn).Data), roomFor(model.(*native.StringColumn).Ends)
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

func roomFor[T any](model []T) []T { return make([]T, 0, len(model)+len(model)/16+16) }
