package compress

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/chnative/chnative/internal/wire"
)

// The most that one compressed byte can stand for in each format.
const (
	maxLZ4Ratio  = 255
	maxZSTDRatio = 1 << 15
)

// A Reader decompresses a stream of frames, checking each one's checksum.
// A stream that ends inside a frame gives io.ErrUnexpectedEOF.
type Reader struct {
	// MaxFrameSize limits a frame's size, before and after decompression.
	// Zero means DefaultMaxFrameSize.
	MaxFrameSize int

	src          *wire.Reader
	frame, plain []byte
	unread       []byte
}

// NewReader returns a Reader of the frames in r. It may read ahead.
func NewReader(r io.Reader) *Reader { return &Reader{src: wire.NewReader(r)} }

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	data, err := r.Next()
	n := copy(p, data)
	r.unread = data[n:]
	return n, err
}

// Next returns the rest of the current frame, or else all of the next one,
// without copying. The bytes are valid until the next call.
func (r *Reader) Next() ([]byte, error) {
	data := r.unread
	r.unread = nil
	for len(data) == 0 {
		if r.src.AtEOF() {
			return nil, io.EOF
		}
		var err error
		if data, err = r.readFrame(); err != nil {
			r.src.Fail(err)
			return nil, err
		}
	}
	return data, nil
}

func (r *Reader) readFrame() ([]byte, error) {
	r.frame = r.src.Append(r.frame[:0], bodyStart)
	if r.src.Err() != nil {
		return nil, r.src.Err()
	}
	method := r.frame[checksumSize]
	framed := int64(binary.LittleEndian.Uint32(r.frame[checksumSize+1:]))
	plain := int64(binary.LittleEndian.Uint32(r.frame[checksumSize+5:]))
	limit := cmp.Or(r.MaxFrameSize, DefaultMaxFrameSize)
	switch {
	case method != byteNone && method != byteLZ4 && method != byteZSTD:
		return nil, fmt.Errorf("compress: method 0x%02x (%s) is not supported", method, cmp.Or(columnCodecs[method], "unassigned"))
	case framed < headerSize:
		return nil, fmt.Errorf("compress: frame of %d bytes is shorter than its header", framed)
	case max(framed, plain) > int64(limit):
		return nil, fmt.Errorf("compress: frame of %d bytes is above the limit of %d (MaxFrameSize, max_frame_size in a DSN)", max(framed, plain), limit)
	}
	r.frame = r.src.Append(r.frame, int(framed)-headerSize)
	if r.src.Err() != nil {
		return nil, r.src.Err()
	}
	if checksum(r.frame) != [checksumSize]byte(r.frame) {
		return nil, ErrChecksum
	}
	data, err := r.decompress(method, r.frame[bodyStart:], int(plain))
	if err != nil {
		return nil, fmt.Errorf("compress: corrupt frame: %v", err) //nolint:errorlint // a library's io.EOF is not the stream's
	}
	if len(data) != int(plain) {
		return nil, fmt.Errorf("compress: frame holds %d bytes but declares %d", len(data), plain)
	}
	return data, nil
}

func (r *Reader) decompress(method byte, body []byte, size int) ([]byte, error) {
	if method == byteNone {
		return body, nil
	}
	if method == byteLZ4 && size/maxLZ4Ratio > len(body) || size/maxZSTDRatio > len(body) {
		return nil, fmt.Errorf("%d bytes cannot expand to %d", len(body), size)
	}
	// The slack lets the ZSTD decoder copy in whole words.
	r.plain = wire.Extend(r.plain[:0], size+64)
	if method == byteLZ4 {
		n, err := lz4.UncompressBlock(body, r.plain[:size])
		return r.plain[:n], err
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(body, r.plain[:0:len(r.plain)])
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})
