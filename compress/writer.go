package compress

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/chnative/chnative/internal/wire"
)

const (
	// frameSize is small enough to share a block among processors, and large
	// enough that it costs the compression ratio little.
	frameSize  = 256 << 10
	maxWorkers = 4
)

// A Writer compresses into frames. Each Write makes whole frames and passes
// them on, so there is nothing to flush, and small writes are best gathered
// first. A large Write uses up to four processors.
type Writer struct {
	// Level is the effort for LZ4HC (1 to 9, by default 9) and ZSTD (1 to 22,
	// by default 1, which is also the server's level on the network).
	Level int

	dst    io.Writer
	method Method
	frames [2 * maxWorkers]frame
}

type frame struct {
	plain, framed []byte
	err           error
}

// NewWriter returns a Writer of frames to w.
func NewWriter(w io.Writer, method Method) *Writer { return &Writer{dst: w, method: method} }

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (n int, err error) {
	for batch := range slices.Chunk(p, len(w.frames)*frameSize) {
		// Frames of one size keep the workers equally busy.
		frames := w.frames[:(len(batch)+frameSize-1)/frameSize]
		for i := range frames {
			frames[i].plain = batch[i*len(batch)/len(frames) : (i+1)*len(batch)/len(frames)]
		}
		w.fillAll(frames)
		for _, f := range frames {
			if f.err != nil {
				return n, fmt.Errorf("compress: %w", f.err)
			}
			if _, err := w.dst.Write(f.framed); err != nil {
				return n, err
			}
		}
		n += len(batch)
	}
	return n, nil
}

func (w *Writer) fillAll(frames []frame) {
	if len(frames) == 1 {
		w.fill(&frames[0])
		return
	}
	var next atomic.Int32
	var helpers sync.WaitGroup
	work := func() {
		for i := int(next.Add(1)); i <= len(frames); i = int(next.Add(1)) {
			w.fill(&frames[i-1])
		}
	}
	for range min(len(frames), maxWorkers, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

func (w *Writer) fill(f *frame) {
	plain := f.plain
	f.plain = nil
	f.framed = wire.Extend(f.framed[:0], bodyStart+lz4.CompressBlockBound(len(plain)))
	var method byte
	method, f.framed, f.err = w.compress(f.framed, plain)
	if f.err == nil {
		f.framed[checksumSize] = method
		binary.LittleEndian.PutUint32(f.framed[checksumSize+1:], uint32(len(f.framed)-checksumSize))
		binary.LittleEndian.PutUint32(f.framed[checksumSize+5:], uint32(len(plain)))
		sum := checksum(f.framed)
		copy(f.framed, sum[:])
	}
}

// The compressors are shared, because each holds large tables.
var (
	fastCompressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}
	highCompressors = sync.Pool{New: func() any { return new(lz4.CompressorHC) }}
)

// compress puts the body in room, after space for the header. Even a tiny frame
// has the writer's method, since older servers refuse a stream that mixes them.
func (w *Writer) compress(room, plain []byte) (method byte, framed []byte, err error) {
	var n int
	switch {
	case w.method == None:
		return byteNone, append(room[:bodyStart], plain...), nil
	case len(plain) <= maxStored && w.method == ZSTD:
		return byteZSTD, appendStoredZSTD(room[:bodyStart], plain), nil
	case len(plain) <= maxStored && (w.method == LZ4 || w.method == LZ4HC):
		return byteLZ4, appendStoredLZ4(room[:bodyStart], plain), nil
	case w.method == LZ4:
		c := fastCompressors.Get().(*lz4.Compressor)
		defer fastCompressors.Put(c)
		n, err = c.CompressBlock(plain, room[bodyStart:])
	case w.method == LZ4HC:
		c := highCompressors.Get().(*lz4.CompressorHC)
		defer highCompressors.Put(c)
		c.Level = lz4.Level1 << (min(max(cmp.Or(w.Level, 9), 1), 9) - 1)
		n, err = c.CompressBlock(plain, room[bodyStart:])
	case w.method == ZSTD:
		encoder, err := zstdEncoders[zstd.EncoderLevelFromZstd(w.Level)]()
		if err != nil {
			return 0, nil, err
		}
		return byteZSTD, encoder.EncodeAll(plain, room[:bodyStart]), nil
	default:
		err = fmt.Errorf("unknown %v", w.method)
	}
	return byteLZ4, room[:bodyStart+n], err
}

// zstdEncoders has one encoder for each level.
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
