package wire

import (
	"encoding/binary"
	"io"
)

const (
	// directWrite is the least that is worth a write of its own, to save a copy.
	directWrite    = 64 << 10
	maxWriteBuffer = 512 << 10
	maxGathered    = 4 << 20
)

// A Writer buffers a stream. Its first error sticks, and Flush returns it.
// The zero Writer only collects bytes in Buf.
type Writer struct {
	Buf []byte
	// Gather asks for few and large writes, even at the cost of a copy.
	Gather bool
	// Reserve is how many of the last bytes stay buffered, even after Flush. It must be small.
	Reserve int
	dst     io.Writer
	err     error
}

// NewWriter returns a Writer to dst.
func NewWriter(dst io.Writer) *Writer { return &Writer{dst: dst} }

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (int, error) {
	w.Raw(p)
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

// Raw writes p as it is.
func (w *Writer) Raw(p []byte) {
	direct := directWrite
	full := maxWriteBuffer
	if w.Gather {
		direct = maxGathered / 2
		full = maxGathered
	}
	if w.dst != nil && len(p) >= direct {
		w.send(w.Buf)
		w.send(p[:len(p)-w.Reserve])
		w.Buf = append(w.Buf[:0], p[len(p)-w.Reserve:]...)
		return
	}
	start := len(w.Buf)
	w.Buf = Extend(w.Buf, len(p))
	copy(w.Buf[start:], p)
	if w.dst != nil && len(w.Buf) >= full {
		w.drain()
	}
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	w.drain()
	return w.err
}

func (w *Writer) drain() {
	n := max(len(w.Buf)-w.Reserve, 0)
	w.send(w.Buf[:n])
	w.Buf = append(w.Buf[:0], w.Buf[n:]...)
}

func (w *Writer) send(p []byte) {
	if len(p) > 0 && w.err == nil {
		_, w.err = w.dst.Write(p)
	}
}

// Byte writes one byte.
func (w *Writer) Byte(b byte) { w.Buf = append(w.Buf, b) }

// Bool writes 1 or 0.
func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Uint writes the low width bytes of v, little-endian.
func (w *Writer) Uint(width int, v uint64) {
	w.Buf = binary.LittleEndian.AppendUint64(w.Buf, v)[:len(w.Buf)+width]
}

// Uvarint writes a VarUInt.
func (w *Writer) Uvarint(v uint64) { w.Buf = binary.AppendUvarint(w.Buf, v) }

// Count writes n as a VarUInt.
func (w *Writer) Count(n int) { w.Uvarint(uint64(n)) }

// String writes s after its length.
func (w *Writer) String(s string) {
	w.Count(len(s))
	w.Buf = append(w.Buf, s...)
}
