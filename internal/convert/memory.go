package convert

import (
	"net/netip"
	"reflect"
	"time"

	"github.com/shopspring/decimal"
)

// slabSize bounds the allocations that the rows of a window share, so that a
// row that is kept holds on to little else.
const slabSize = 32 << 10

// A memory allocates and copies the values of a Go type.
type memory struct {
	size uintptr
	// flat says that a copy shares nothing that could change.
	flat  bool
	alloc func(n int) cursor
	// set copies value j of src to value i of dst.
	set func(dst cursor, i int, src cursor, j int)
	// gather sets each value i of dst to value keys[i] of src.
	gather func(dst, src cursor, keys []uint32)
	// load sets each value of dst to the one at offset from that pointer of src, or to zero for nil.
	load func(dst, src cursor, offset uintptr, n int)
	// clear zeroes n values from alloc.
	clear func(values cursor, n int)
	zero  cursor
}

// perSlab returns how many values fit in a slab.
func (m *memory) perSlab() int { return max(slabSize/int(max(m.size, 1)), 1) }

// sharing returns how many of some rows, which take size bytes in their columns,
// may share a slab. Whoever keeps one of them also keeps what the others point to.
func sharing(rows, size int) int { return max(slabSize/max(size/max(rows, 1), 1), 1) }

func memoryOf(g reflect.Type) *memory {
	switch class := classOf(g); {
	case class.machineNumber():
		return numberMemory[g.Size()]
	case class == classString:
		return stringMemory
	case class == classTime:
		return timeMemory
	case class == classByteArray && g.Len() == 16:
		return uuidMemory
	case class == classDecimal:
		return decimalMemory
	case class == classAddr:
		return addrMemory
	case isAny(g):
		return anyMemory
	case g.Kind() == reflect.Pointer || g.Kind() == reflect.Map:
		return pointerMemory
	case g.Kind() == reflect.Slice:
		return sliceMemory
	}
	return reflectedMemory(g)
}

var (
	numberMemory = [...]*memory{1: typedMemory[uint8](true), 2: typedMemory[uint16](true), 4: typedMemory[uint32](true), 8: typedMemory[uint64](true)}

	stringMemory  = typedMemory[string](true)
	timeMemory    = typedMemory[time.Time](true)
	uuidMemory    = typedMemory[[16]byte](true)
	decimalMemory = typedMemory[decimal.Decimal](true)
	addrMemory    = typedMemory[netip.Addr](true)
	anyMemory     = typedMemory[any](false)
	pointerMemory = typedMemory[*byte](false)
	sliceMemory   = typedMemory[[]byte](false)
)

//go:noinline
func typedMemory[T any](flat bool) *memory {
	return &memory{
		size:  reflect.TypeFor[T]().Size(),
		flat:  flat,
		zero:  overOne(new(T)),
		alloc: func(n int) cursor { return over(make([]T, n)) },
		clear: func(values cursor, n int) { clear(asSlice[T](values, n)) },
		set:   func(dst cursor, i int, src cursor, j int) { *at[T](dst, i) = *at[T](src, j) },
		gather: func(dst, src cursor, keys []uint32) {
			for i, key := range keys {
				*at[T](dst, i) = *at[T](src, int(key))
			}
		},
		load: func(dst, src cursor, offset uintptr, n int) {
			var zero T
			for i := range n {
				value := &zero
				if target, ok := src.pointee(i); ok {
					value = at[T](target.field(offset), 0)
				}
				*at[T](dst, i) = *value
			}
		},
	}
}

// reflectedMemory has no load, which only simple types need.
func reflectedMemory(g reflect.Type) *memory {
	slice, values := reflect.SliceOf(g), addresserOf(g)
	return &memory{
		size: g.Size(),
		alloc: func(n int) cursor {
			if n == 1 {
				return overValue(reflect.New(g))
			}
			return overValue(reflect.MakeSlice(slice, n, n))
		},
		set: func(dst cursor, i int, src cursor, j int) { values.value(dst, i).Set(values.value(src, j)) },
		gather: func(dst, src cursor, keys []uint32) {
			for i, key := range keys {
				values.value(dst, i).Set(values.value(src, int(key)))
			}
		},
		clear: func(first cursor, n int) { reflect.SliceAt(g, first.p, n).Clear() },
		zero:  overValue(reflect.New(g)),
	}
}
