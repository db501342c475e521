// Package wire reads and writes the primitives that ClickHouse's formats are
// made of: VarUInts, strings and little-endian numbers.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	minReadBuffer = 8 << 10
	maxReadBuffer = 256 << 10

	// directRead is the least that is worth reading past the buffer.
	directRead = 32 << 10

	// firstGrowth is the most that a length from the wire can allocate before
	// any of its bytes have arrived.
	firstGrowth = 64 << 10
)

// A Lender is a source that already holds its bytes in memory, and so can
// spare the Reader a copy. A slice is valid until the next call.
type Lender interface {
	Next() ([]byte, error)
}

// A Reader buffers a stream. Its first error sticks: later reads return zero
// values, so a parser checks Err once per loop rather than once per field.
type Reader struct {
	data   []byte // the unread bytes are data[pos:]
	pos    int
	src    io.Reader
	lender Lender
	buffer []byte
	// afterDirect limits the refill that follows a direct read to minReadBuffer,
	// so that the next large read can skip the buffer too.
	afterDirect bool
	err         error
}

// NewReader returns a Reader of src, or src itself if it is one, so that
// layers sharing a stream never read ahead of each other.
func NewReader(src io.Reader) *Reader {
	if r, ok := src.(*Reader); ok {
		return r
	}
	lender, _ := src.(Lender)
	return &Reader{src: src, lender: lender}
}

// FromBytes returns a Reader of b.
func FromBytes(b []byte) *Reader { return &Reader{data: b} }

// ResetBytes makes r a Reader of b.
func (r *Reader) ResetBytes(b []byte) { *r = Reader{data: b} }

// Err returns the first error. The end of the stream is io.ErrUnexpectedEOF.
func (r *Reader) Err() error { return r.err }

// Fail stops the Reader with err, unless it has stopped already.
func (r *Reader) Fail(err error) {
	if r.err != nil {
		return
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	r.err = err
	r.dropBuffered()
}

func (r *Reader) dropBuffered() {
	r.data = nil
	r.pos = 0
}

// Failf is Fail with a formatted error.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.Fail(fmt.Errorf(format, args...))
	}
}

// Buffered returns the bytes that can be consumed without reading.
func (r *Reader) Buffered() []byte { return r.data[r.pos:] }

// Discard consumes n buffered bytes.
func (r *Reader) Discard(n int) { r.pos += n }

// AtEOF waits for a byte and reports whether the stream ended cleanly instead.
func (r *Reader) AtEOF() bool {
	if r.pos < len(r.data) || r.err != nil {
		return false
	}
	err := r.refill()
	if errors.Is(err, io.EOF) {
		return true
	}
	if err != nil {
		r.Fail(err)
	}
	return false
}

// Fill waits until a byte is buffered. It returns false after an error.
func (r *Reader) Fill() bool {
	if r.AtEOF() {
		r.Fail(io.ErrUnexpectedEOF)
	}
	return r.err == nil
}

func (r *Reader) refill() (err error) {
	wasFull := len(r.data) == len(r.buffer)
	r.dropBuffered()
	switch {
	case r.src == nil:
		return io.EOF
	case r.lender != nil:
		for len(r.data) == 0 && err == nil {
			r.data, err = r.lender.Next()
		}
		return err
	}
	if wasFull && len(r.buffer) < maxReadBuffer {
		r.buffer = make([]byte, min(max(4*len(r.buffer), minReadBuffer), maxReadBuffer))
	}
	room := r.buffer
	if r.afterDirect {
		room = room[:minReadBuffer]
		r.afterDirect = false
	}
	n, err := io.ReadAtLeast(r.src, room, 1)
	r.data = r.buffer[:n]
	return err
}

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	if r.AtEOF() {
		return 0, io.EOF
	}
	n := copy(p, r.Buffered())
	r.pos += n
	return n, r.err
}

// Full fills p.
func (r *Reader) Full(p []byte) {
	for {
		n := copy(p, r.Buffered())
		r.pos += n
		p = p[n:]
		if len(p) == 0 {
			return
		}
		if r.passesBuffer(len(p)) {
			if _, err := io.ReadFull(r.src, p); err != nil {
				r.Fail(err)
			}
			return
		}
		if !r.Fill() {
			return
		}
	}
}

// passesBuffer decides whether to read n bytes, of which none are buffered, straight from the source.
func (r *Reader) passesBuffer(n int) bool {
	passes := n >= directRead && r.lender == nil && r.src != nil && r.err == nil
	r.afterDirect = r.afterDirect || passes
	return passes
}

// Guess appends to dst at least one byte and at most n, for a caller that learns
// only from the bytes how many are its own. It gives the others to [Reader.Unread].
// As in Append, dst grows only as bytes arrive.
func (r *Reader) Guess(dst []byte, n int) []byte {
	start := len(dst)
	if cap(dst)-start < min(n, directRead) {
		dst = slices.Grow(dst, min(n+n/8, max(3*start, firstGrowth)))
	}
	room := dst[start:min(start+min(n, maxReadBuffer), cap(dst))]
	if r.pos == len(r.data) && r.passesBuffer(len(room)) {
		r.dropBuffered()
		n, err := io.ReadAtLeast(r.src, room, 1)
		if err != nil {
			r.Fail(err)
		}
		return dst[:start+n]
	}
	r.Fill()
	n = copy(room, r.Buffered())
	r.pos += n
	return dst[:start+n]
}

// Unread takes back the end of what the last call, to [Reader.Guess], appended.
func (r *Reader) Unread(rest []byte) {
	if len(rest) <= r.pos {
		r.pos -= len(rest)
		return
	}
	if len(r.buffer) < len(rest) {
		r.buffer = make([]byte, maxReadBuffer)
	}
	r.data = r.buffer[:copy(r.buffer, rest)]
}

// Append appends the next n bytes to dst, which grows only as they arrive.
func (r *Reader) Append(dst []byte, n int) []byte {
	for n > 0 && r.err == nil {
		step := min(n, max(cap(dst)-len(dst), 3*len(dst), len(r.Buffered()), firstGrowth))
		dst = Extend(dst, step)
		r.Full(dst[len(dst)-step:])
		n -= step
	}
	return dst
}

// Next returns the next n bytes, valid until the next read, or nil after an
// error. It uses *scratch if they are not all buffered.
func (r *Reader) Next(n int, scratch *[]byte) []byte {
	if b := r.Buffered(); n <= len(b) {
		r.pos += n
		return b[:n]
	}
	*scratch = r.Append((*scratch)[:0], n)
	if r.err != nil {
		return nil
	}
	return *scratch
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.pos == len(r.data) && !r.Fill() {
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

// Uint reads a little-endian number of width bytes, at most eight.
func (r *Reader) Uint(width int) (v uint64) {
	if b := r.Buffered(); len(b) >= 8 {
		r.pos += width
		return binary.LittleEndian.Uint64(b) & (1<<(8*width) - 1)
	}
	for i := range width {
		v |= uint64(r.Byte()) << (8 * i)
	}
	if r.err != nil {
		return 0
	}
	return v
}

// Uvarint reads a VarUInt.
func (r *Reader) Uvarint() (v uint64) {
	if r.pos < len(r.data) && r.data[r.pos] < 0x80 {
		r.pos++
		return uint64(r.data[r.pos-1])
	}
	for i := range binary.MaxVarintLen64 {
		b := r.Byte()
		if r.err != nil || i == binary.MaxVarintLen64-1 && b > 1 {
			break
		}
		v |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			return v
		}
	}
	r.Failf("VarUInt overflows 64 bits")
	return 0
}

// Count reads a VarUInt that counts what, and refuses one above limit.
func (r *Reader) Count(what string, limit int) int {
	n := r.Uvarint()
	if n > uint64(limit) {
		r.Failf("%s is %d, above the limit of %d", what, n, limit)
		return 0
	}
	return int(n)
}

// String reads a length-prefixed string of at most limit bytes.
func (r *Reader) String(limit int) string {
	var scratch []byte
	return string(r.Next(r.Count("string length", limit), &scratch))
}

// Extend lengthens s by n elements of unspecified value. It at least doubles
// the capacity when it must grow, where append would add a quarter.
func Extend[T any](s []T, n int) []T {
	if n > cap(s)-len(s) {
		s = slices.Grow(s, max(n, len(s)))
	}
	return s[:len(s)+n]
}
