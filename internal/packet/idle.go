package packet

import "weak"

// An idle holds buffers weakly while they are not in use: a busy connection
// keeps reusing them, and the garbage collector takes those of a quiet one.
type idle[T any] struct {
	held *T
	weak weak.Pointer[T]
}

// wake returns the buffers, or nil if they are gone.
func (i *idle[T]) wake() *T {
	if i.held == nil {
		i.held = i.weak.Value()
	}
	return i.held
}

func (i *idle[T]) set(buffers *T) *T {
	i.held = buffers
	i.weak = weak.Make(buffers)
	return buffers
}

func (i *idle[T]) release() { i.held = nil }
