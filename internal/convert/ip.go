package convert

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// holdsAddress reports whether t is FixedString(16), and so holds the bytes of g, an address, as IPv6 does.
func holdsAddress(t *native.Type, g reflect.Type) bool {
	class := gotype.ClassOf(g)
	return t.Kind == native.KindFixedString && t.Width == 16 && (class == gotype.Addr || class == gotype.IP)
}

// encodeAddresses encodes IPv4, IPv6 and FixedString(16).
//
//go:noinline
func encodeAddresses(t *native.Type, g reflect.Type) *EncodePlan {
	switch class := gotype.ClassOf(g); {
	case class == gotype.Addr:
		return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
			return scalar.StoreAddr(cell, *mem.At[netip.Addr](src, i))
		}).boundedBy(func(value mem.Cursor) bool {
			var cell [16]byte
			return scalar.StoreAddr(cell[:t.Width], *mem.At[netip.Addr](value, 0)) == nil
		})
	case class == gotype.IP:
		return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
			addr, _ := netip.AddrFromSlice(*mem.At[[]byte](src, i)) // StoreAddr refuses the zero Addr
			return scalar.StoreAddr(cell, addr)
		})
	case holdsBytesOf(t, g) && t.Kind == native.KindIPv6:
		return encodeVerbatim()
	case holdsBytesOf(t, g):
		return encodeCells(func(_ *State, cell []byte, src mem.Cursor, i int) error {
			return scalar.StoreAddr(cell, netip.AddrFrom4([4]byte(src.Bytes(i))))
		})
	case t.Kind == native.KindIPv4:
		return encodeAsInteger(t, g)
	}
	return nil
}

func parseAddress(_ *State, cell, text []byte) error {
	addr, _ := netip.ParseAddr(string(text)) // StoreAddr refuses the zero Addr
	return scalar.StoreAddr(cell, addr)
}

// decodeAddresses is the counterpart of encodeAddresses.
//
//go:noinline
func decodeAddresses(t *native.Type, g reflect.Type) decoder {
	switch class := gotype.ClassOf(g); {
	case class == gotype.Addr:
		return decodeAddrs
	case class == gotype.IP && t.Kind == native.KindIPv4:
		return decodeIPv4Slices
	case class == gotype.IP:
		return decodeBytes
	case holdsBytesOf(t, g):
		return decodeCells(func(_ *State, dst mem.Cursor, i int, cell []byte) error {
			copy(dst.Bytes(i), valuetext.Addr(cell).AsSlice())
			return nil
		})
	case class == gotype.Int && t.Kind == native.KindIPv4:
		return decodeStored(t, g)
	}
	return nil
}

func decodeAddrs(_ *State, c native.Column, first int, dst mem.Cursor) error {
	cells, width := cellsOf(c, first, dst.Len()), c.Type().Width
	addresses := mem.View[netip.Addr](dst)
	for i := range addresses.Len() {
		*addresses.At(i) = valuetext.Addr(cells[i*width : (i+1)*width])
	}
	return nil
}

func decodeIPv4Slices(s *State, c native.Column, first int, dst mem.Cursor) error {
	err := decodeBytes(s, c, first, dst)
	addresses := mem.View[[]byte](dst)
	for i := range addresses.Len() {
		slices.Reverse(*addresses.At(i))
	}
	return err
}
