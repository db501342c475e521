package deepcopy

import "sync"

const chunkRows = 512

type chunk[T any] [chunkRows]T

// A List holds rows in chunks, so that it grows without copying or waste.
type List[T any] struct {
	// Pool has the spare chunks of lists of the same T.
	Pool   *sync.Pool
	chunks []*chunk[T]
	length int
}

// Len returns the number of rows.
func (l *List[T]) Len() int { return l.length }

// At returns the address of row i.
func (l *List[T]) At(i int) *T { return &l.chunks[uint(i)/chunkRows][uint(i)%chunkRows] }

// Extend adds a zero row, and returns its address.
func (l *List[T]) Extend() *T {
	if l.length == len(l.chunks)*chunkRows {
		l.grow()
	}
	l.length++
	return l.At(l.length - 1)
}

func (l *List[T]) grow() {
	spare, ok := l.Pool.Get().(*chunk[T])
	if !ok {
		spare = new(chunk[T])
	}
	l.chunks = append(l.chunks, spare)
}

// Clear empties the list, and gives its chunks to the pool.
func (l *List[T]) Clear() {
	for i, used := range l.chunks {
		clear(used[:min(l.length-i*chunkRows, chunkRows)])
		l.Pool.Put(used)
	}
	l.chunks = nil
	l.length = 0
}
