package compress

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/chnative/chnative/internal/wire"
)

const (
	frameSize = 1 << 20

	// tinyFrame is the size below which compressing saves less than it costs.
	tinyFrame = 128
)

// A Writer compresses into frames. Each Write makes whole frames of at most
// 1 MiB and passes them on, so there is nothing to flush, and small writes
// are best gathered first.
type Writer struct {
	// Level is the effort for LZ4HC (1 to 12, by default 9) and ZSTD (1 to 22,
	// by default 1, which is also the server's level on the network).
	Level int

	dst    io.Writer
	method Method
	frame  []byte
	fast   *lz4.CompressorCCompat
	high   *lz4.CompressorHC
}

// NewWriter returns a Writer of frames to w.
func NewWriter(w io.Writer, method Method) *Writer { return &Writer{dst: w, method: method} }

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (n int, err error) {
	for plain := range slices.Chunk(p, frameSize) {
		method, err := w.compress(plain)
		if err != nil {
			return n, fmt.Errorf("compress: %w", err)
		}
		w.frame[checksumSize] = method
		binary.LittleEndian.PutUint32(w.frame[checksumSize+1:], uint32(len(w.frame)-checksumSize))
		binary.LittleEndian.PutUint32(w.frame[checksumSize+5:], uint32(len(plain)))
		sum := checksum(w.frame)
		copy(w.frame, sum[:])
		if _, err := w.dst.Write(w.frame); err != nil {
			return n, err
		}
		n += len(plain)
	}
	return n, nil
}

// compress leaves the body in w.frame, after room for the header.
func (w *Writer) compress(plain []byte) (method byte, err error) {
	w.frame = wire.Extend(w.frame[:0], bodyStart+lz4.CompressBlockBound(len(plain)))
	body, n := w.frame[bodyStart:], 0
	switch {
	case w.method == None || len(plain) < tinyFrame:
		method, n = byteNone, copy(body, plain)
	case w.method == LZ4:
		if w.fast == nil {
			w.fast = new(lz4.CompressorCCompat)
		}
		method = byteLZ4
		n, err = w.fast.CompressBlock(plain, body)
	case w.method == LZ4HC:
		if w.high == nil {
			w.high = new(lz4.CompressorHC)
		}
		method, w.high.Level = byteLZ4, lz4.Level1<<(min(max(cmp.Or(w.Level, 9), 1), 9)-1)
		n, err = w.high.CompressBlock(plain, body)
	case w.method == ZSTD:
		encoder, err := zstdEncoders[zstd.EncoderLevelFromZstd(w.Level)]()
		if err != nil {
			return 0, err
		}
		w.frame = encoder.EncodeAll(plain, w.frame[:bodyStart])
		return byteZSTD, nil
	default:
		err = fmt.Errorf("unknown %v", w.method)
	}
	w.frame = w.frame[:bodyStart+n]
	return method, err
}

// zstdEncoders are shared, one per level, because each holds large tables.
var zstdEncoders = func() (all [zstd.SpeedBestCompression + 1]func() (*zstd.Encoder, error)) {
	for level := range all {
		all[level] = sync.OnceValues(func() (*zstd.Encoder, error) {
			// The frame has a checksum of its own.
			return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevel(level)),
				zstd.WithEncoderCRC(false), zstd.WithWindowSize(frameSize))
		})
	}
	return all
}()
