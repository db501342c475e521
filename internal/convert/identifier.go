package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// swapUUID converts either way between a UUID and its two little-endian halves on the wire.
func swapUUID(dst, src *[16]byte) {
	high, low := binary.BigEndian.Uint64(src[:]), binary.BigEndian.Uint64(src[8:])
	binary.LittleEndian.PutUint64(dst[:], high)
	binary.LittleEndian.PutUint64(dst[8:], low)
}

func swapUUIDs(dst, src cursor, n int) {
	for i := range n {
		swapUUID(at[[16]byte](dst, i), at[[16]byte](src, i))
	}
}

const uuidTextSize = 36

func appendUUID(out, cell []byte) []byte {
	out = wire.Extend(out, uuidTextSize)
	text, high, low := (*[uuidTextSize]byte)(out[len(out)-uuidTextSize:]), binary.LittleEndian.Uint64(cell), binary.LittleEndian.Uint64(cell[8:])
	second, third := hexDigits(uint32(high)), hexDigits(uint32(low>>32))
	binary.BigEndian.PutUint64(text[:], hexDigits(uint32(high>>32)))
	binary.BigEndian.PutUint32(text[9:], uint32(second>>32))
	binary.BigEndian.PutUint32(text[14:], uint32(second))
	binary.BigEndian.PutUint32(text[19:], uint32(third>>32))
	binary.BigEndian.PutUint32(text[24:], uint32(third))
	binary.BigEndian.PutUint64(text[28:], hexDigits(uint32(low)))
	text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
	return out
}

// hexDigits spreads the eight digits of v over the bytes of a word, and spells them all at once.
func hexDigits(v uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(v)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (0x0f * ones)
	letters := (x + 6*ones) >> 4 & ones
	return x + '0'*ones + letters*('a'-'0'-10)
}

func loadAddr(cell []byte) netip.Addr {
	if len(cell) == 16 {
		return netip.AddrFrom16([16]byte(cell))
	}
	var octets [4]byte
	binary.BigEndian.PutUint32(octets[:], binary.LittleEndian.Uint32(cell))
	return netip.AddrFrom4(octets)
}

func storeAddr(cell []byte, addr netip.Addr) error {
	switch {
	case !addr.IsValid():
		return errors.New("not an IP address")
	case addr.Zone() != "":
		return errors.New("the column cannot hold the address's zone")
	case len(cell) == 16:
		*(*[16]byte)(cell) = addr.As16()
	case addr.Unmap().Is4():
		octets := addr.As4()
		binary.LittleEndian.PutUint32(cell, binary.BigEndian.Uint32(octets[:]))
	default:
		return errors.New("not an IPv4 address")
	}
	return nil
}

// holdsBytesOf reports whether g is a byte array for t. A UUID has the size of an IPv6 address, but is not one.
func holdsBytesOf(t *native.Type, g reflect.Type) bool {
	return classOf(g) == classByteArray && g.Len() == t.Width && (t.Kind == native.KindUUID || !marshalsText(g))
}

func decodeIdentifiers(t *native.Type, g reflect.Type) decoder {
	class := classOf(g)
	whole := holdsBytesOf(t, g)
	switch {
	case t.Kind == native.KindUUID && whole:
		return func(_ *state, c native.Column, lo, hi int, dst cursor) error {
			swapUUIDs(dst, cells(c, lo), hi-lo)
			return nil
		}
	case t.Kind == native.KindUUID && class == classString && !unmarshalsText(g):
		return decodeUUIDTexts
	case t.Kind == native.KindUUID:
		return nil
	case class == classIP:
		return decodeIPs(t)
	case t.Kind == native.KindIPv4 && class == classInt:
		return decodeStored(t, g)
	case class != classAddr && !whole:
		return nil
	}
	return decodeCells(func(_ *state, dst cursor, cell []byte) error {
		if addr := loadAddr(cell); class == classAddr {
			*at[netip.Addr](dst, 0) = addr
		} else {
			copy(dst.bytes(0, t.Width), addr.AsSlice())
		}
		return nil
	})
}

// decodeUUIDTexts spares the commonest of printed values the way through a String column.
func decodeUUIDTexts(s *state, c native.Column, lo, hi int, dst cursor) error {
	for start := lo; start < hi; start += slabSize / uuidTextSize {
		text, src := s.text[:0], cells(c, start)
		for i := range min(hi-start, slabSize/uuidTextSize) {
			text = appendUUID(text, src.bytes(i, 16))
		}
		s.text = text
		cutStrings(dst.from(start-lo), string(text), 0, nil, uuidTextSize)
	}
	return nil
}

func decodeIPs(t *native.Type) decoder {
	asBytes := decodeStrings(bytes.Clone, cutBytes)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		err := asBytes(s, c, lo, hi, dst)
		for i := 0; t.Kind == native.KindIPv4 && i < hi-lo; i++ {
			slices.Reverse(*at[net.IP](dst, i))
		}
		return err
	}
}

func encodeIdentifiers(t *native.Type, g reflect.Type) encoder {
	class := classOf(g)
	whole := holdsBytesOf(t, g)
	switch {
	case t.Kind == native.KindUUID && whole:
		return func(_ *state, c native.Column, src cursor, n int) error {
			swapUUIDs(newCells(c, n), src, n)
			return nil
		}
	case t.Kind == native.KindUUID:
		return nil
	case t.Kind == native.KindIPv4 && class == classInt:
		return encodeStored(t, g, nil)
	case class != classAddr && class != classIP && !whole:
		return nil
	}
	return encodeCells(g, func(_ *state, cell []byte, src cursor) error {
		var addr netip.Addr
		switch class {
		case classAddr:
			addr = *at[netip.Addr](src, 0)
		case classIP:
			addr, _ = netip.AddrFromSlice(*at[net.IP](src, 0))
		default:
			addr, _ = netip.AddrFromSlice(src.bytes(0, t.Width))
		}
		return storeAddr(cell, addr)
	})
}

func identifierParser(t *native.Type) parser {
	if t.Kind != native.KindUUID {
		return func(_ *state, cell, text []byte) error {
			addr, _ := netip.ParseAddr(string(text)) // storeAddr refuses the zero Addr
			return storeAddr(cell, addr)
		}
	}
	return func(_ *state, cell, text []byte) error {
		id, err := uuid.ParseBytes(text)
		swapUUID((*[16]byte)(cell), (*[16]byte)(&id))
		return err
	}
}
