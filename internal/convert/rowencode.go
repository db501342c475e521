package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// A columnEncoder is the plan for one column of a row.
type columnEncoder struct {
	encode encoder
	offset uintptr // in the row
	goType reflect.Type
}

// A rowEncoder is the plan for all the columns of a row.
type rowEncoder struct {
	columns []columnEncoder
	// These list columns by index. Of all, the certain cannot fail, and the risky can.
	// For single rows, the lazy wait for more rows, thanks to deferrals, and the eager do not.
	all, certain, risky, lazy, eager []int
	deferrals                        []deferral
	// pointers says that the rows are pointers to structs, which must not be nil.
	pointers bool
	rowSize  int // of the struct, if so
	// lazyFields are what must be copied of such a struct for it to wait.
	lazyFields []fieldCopy
}

type fieldCopy struct {
	*memory
	offset uintptr
}

var rowEncoders bounded.Cache[schemaKey, *rowEncoder]

func rowEncoderFor(g reflect.Type, target Target) (*rowEncoder, error) {
	header := target.Header
	return rowEncoders.Load(keyOf(g, header, target.Chosen), func() (*rowEncoder, error) {
		s, plan := schemaOf(header), new(rowEncoder)
		bindings, err := bindRow(g, s, !target.Chosen)
		for i, b := range bindings {
			// Adding the field's offset here saves each call a closure.
			inPlace := *b.field
			var offset uintptr
			if b.pointers == nil {
				offset, inPlace.offset = b.offset, 0
			}
			encode, err := binding{&inPlace, b.nested}.encoder(s.types[i])
			if err != nil {
				return nil, explain(err, header.Fields[i], b.typ, 0, true)
			}
			plan.pointers = g.Kind() == reflect.Pointer && b.pointers != nil
			plan.columns = append(plan.columns, columnEncoder{encode, offset, b.typ})
			plan.classify(i, s.types[i], b)
		}
		if plan.rowSize = int(g.Size()); plan.pointers {
			plan.rowSize = int(g.Elem().Size())
		}
		return plan, err
	})
}

func (plan *rowEncoder) classify(i int, t *native.Type, b binding) {
	// The pointer to a row is checked apart.
	inPlace := b.pointers == nil || plan.pointers && len(b.pointers) == 1
	if plan.all = append(plan.all, i); inPlace && infallible(t, b.typ) {
		plan.certain = append(plan.certain, i)
	} else {
		plan.risky = append(plan.risky, i)
	}
	d, ok := deferralFor(t, b.typ)
	if !ok || !inPlace {
		plan.eager = append(plan.eager, i)
		return
	}
	if plan.pointers {
		plan.lazyFields = append(plan.lazyFields, fieldCopy{memoryOf(b.typ), b.offset})
	}
	if plan.lazy, d.offset = append(plan.lazy, i), b.offset; d.look != nothing || d.pointee != nil {
		plan.deferrals = append(plan.deferrals, d)
	}
}

// An Encoder builds blocks from rows of type T.
type Encoder[T any] struct {
	builder
	*rowEncoder
	recent []recentEncoder // if T is native.Row
	names  []string

	// Add encodes at once only the columns that it must. The others wait in
	// this window, to be encoded a column at a time.
	waiting      []T
	waitingBytes int
	copies       cursor // what waiting points to, if the rows are pointers
	structs      *memory
	deferred     []deferral // with room for waiting
	warmed       byte       // keeps the reads of cursor.warm from being optimized away
	size         int        // of block, when last measured
}

// NewEncoder returns an encoder for target.
func NewEncoder[T any](target Target) (e *Encoder[T], err error) {
	e = &Encoder[T]{builder: newBuilder(target)}
	if reflect.TypeFor[T]() == rowType {
		e.rowEncoder, e.recent, e.names = new(rowEncoder), make([]recentEncoder, len(e.block.Fields)), schemaOf(e.block).names
		return e, nil
	}
	if e.rowEncoder, err = rowEncoderFor(reflect.TypeFor[T](), target); err != nil {
		return nil, err
	}
	return e, nil
}

// encode appends n rows to the columns at indexes, or to none of them.
func (b *builder) encode(plan *rowEncoder, indexes []int, rows cursor, n int) error {
	for done, i := range indexes {
		column := &plan.columns[i]
		if err := column.encode(&b.state, b.block.Fields[i].Column, rows.field(column.offset), n); err != nil {
			if err = b.resume(i, column, rows, n, err); err != nil {
				for _, j := range indexes[:done+1] {
					b.truncate(j)
				}
				return err
			}
		}
	}
	return nil
}

// resume goes on after each NULL that may become a zero.
func (b *builder) resume(i int, column *columnEncoder, rows cursor, n int, err error) error {
	f := b.block.Fields[i]
	for start := 0; err != nil; err = column.encode(&b.state, f.Column, rows.from(start).field(column.offset), n-start) {
		if b.orDefault(i, err) != nil {
			return explain(err, f, column.goType, b.taken+b.rows+start, true)
		}
		if start += AsCell(err).Row + 1; start == n {
			break
		}
	}
	return nil
}
