package scalar

import (
	"encoding/binary"
	"errors"

	"github.com/google/uuid"
)

// SwapUUID converts either way between a UUID and its two little-endian halves on the wire.
func SwapUUID(dst, src *[16]byte) {
	high := binary.BigEndian.Uint64(src[:])
	low := binary.BigEndian.Uint64(src[8:])
	binary.LittleEndian.PutUint64(dst[:], high)
	binary.LittleEndian.PutUint64(dst[8:], low)
}

var errNotUUID = errors.New("not a UUID such as 550e8400-e29b-41d4-a716-446655440000")

// ParseUUID fills a cell from a UUID's text: with dashes or without, in braces, or as a URN.
func ParseUUID(cell, text []byte) error {
	const inBraces = 38 // at this length, the library skips any first and last byte
	id, err := uuid.ParseBytes(text)
	if err != nil || len(text) == inBraces && (text[0] != '{' || text[inBraces-1] != '}') {
		return errNotUUID
	}
	SwapUUID((*[16]byte)(cell), (*[16]byte)(&id))
	return nil
}
