package packet

import (
	"errors"
	"slices"

	"github.com/chnative/chnative/internal/wire"
)

// With chunked framing a packet is pieces, each after its 32-bit size, and then a size of zero.

type chunkReader struct {
	*wire.Reader
	left uint64 // in the current chunk
}

// Next implements wire.Lender.
func (r *chunkReader) Next() ([]byte, error) {
	if r.left == 0 {
		r.left = r.Uint(4)
		if r.left == 0 {
			r.Failf("the last chunk ends inside its packet")
		}
	}
	if !r.Fill() {
		return nil, r.Err()
	}
	data := r.Buffered()
	data = data[:min(uint64(len(data)), r.left)]
	r.Discard(len(data))
	r.left -= uint64(len(data))
	return data, nil
}

func (r *chunkReader) endPacket(unread int) error {
	if unread > 0 || r.left > 0 || r.Uint(4) != 0 {
		return errors.New("chunks go on after the end of their packet")
	}
	return r.Err()
}

type chunkWriter struct{ out *wire.Writer }

func (w chunkWriter) Write(p []byte) (int, error) {
	const maxChunk = 1 << 30
	for chunk := range slices.Chunk(p, maxChunk) {
		w.out.Uint(4, uint64(len(chunk)))
		if _, err := w.out.Write(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
