// Package compress reads and writes ClickHouse's compression frames, which
// wrap blocks on the TCP protocol and HTTP bodies sent with compress=1 or
// decompress=1.
//
// A frame is a CityHash128 (version 1.0.2) checksum, a method byte, the
// compressed and the plain size, and the body. Frames do not align with
// blocks, so [Reader] and [Writer] present them as a plain byte stream.
package compress

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-faster/city"
)

// A Method is a way to compress frames. The zero value is LZ4.
type Method uint8

// The methods that a [Writer] offers. A [Reader] accepts all of them.
const (
	LZ4   Method = iota
	LZ4HC        // LZ4's format, searched harder
	ZSTD
	None // checksummed but not compressed
)

// String returns the method's name, as a DSN spells it.
func (m Method) String() string {
	if m > None {
		return fmt.Sprintf("Method(%d)", m)
	}
	return [...]string{"lz4", "lz4hc", "zstd", "none"}[m]
}

// DefaultMaxFrameSize is the default of [Reader.MaxFrameSize]. A server cuts
// its frames at 1 MiB.
const DefaultMaxFrameSize = 64 << 20

// ErrChecksum reports a frame whose bytes changed after it was written.
var ErrChecksum = errors.New("compress: checksum mismatch")

const (
	checksumSize = 16
	headerSize   = 9 // the method and two sizes
	bodyStart    = checksumSize + headerSize

	byteNone = 0x02
	byteLZ4  = 0x82
	byteZSTD = 0x90
)

// columnCodecs are the other assigned method bytes, which belong to storage.
var columnCodecs = map[byte]string{
	0x91: "Multiple", 0x92: "Delta", 0x93: "T64", 0x94: "DoubleDelta", 0x95: "Gorilla",
	0x96: "AES_128_GCM_SIV", 0x97: "AES_256_GCM_SIV", 0x98: "FPC", 0x99: "DeflateQpl",
	0x9a: "GCD", 0x9b: "ZSTD_QPL", 0x9c: "ALP", 0x9d: "SZ3", 0x9e: "Quantized", 0x9f: "ZXC",
}

func checksum(frame []byte) (sum [checksumSize]byte) {
	h := city.CH128(frame[checksumSize:])
	binary.LittleEndian.PutUint64(sum[:], h.Low)
	binary.LittleEndian.PutUint64(sum[8:], h.High)
	return sum
}
