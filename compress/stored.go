package compress

import "encoding/binary"

// maxStored is the most bytes that a frame holds as they are. They fit one network
// packet either way, and starting a compressor is much of what a small query costs.
const maxStored = 512

// appendStoredLZ4 appends an LZ4 block that has only literals.
func appendStoredLZ4(dst, plain []byte) []byte {
	const tokenLimit, byteLimit = 15, 255
	dst = append(dst, byte(min(len(plain), tokenLimit))<<4)
	for rest := len(plain) - tokenLimit; rest >= 0; rest -= byteLimit {
		dst = append(dst, byte(min(rest, byteLimit)))
	}
	return append(dst, plain...)
}

// appendStoredZSTD appends a Zstandard frame with one raw block.
func appendStoredZSTD(dst, plain []byte) []byte {
	const (
		magic = 0xfd2fb528
		// The frame is one segment, whose size follows in four bytes.
		descriptor = 0b1010_0000
		lastBlock  = 1
	)
	dst = append(binary.LittleEndian.AppendUint32(dst, magic), descriptor)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(plain)))
	header := len(plain)<<3 | lastBlock
	dst = append(dst, byte(header), byte(header>>8), byte(header>>16))
	return append(dst, plain...)
}
