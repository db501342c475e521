package scalar

import (
	"encoding/binary"
	"errors"
	"net/netip"
)

// Addr reads an IPv4 or an IPv6, told apart by their size.
func Addr(cell []byte) netip.Addr {
	if len(cell) == 16 {
		return netip.AddrFrom16([16]byte(cell))
	}
	var octets [4]byte
	binary.BigEndian.PutUint32(octets[:], binary.LittleEndian.Uint32(cell))
	return netip.AddrFrom4(octets)
}

// StoreAddr is the counterpart of [Addr].
func StoreAddr(cell []byte, addr netip.Addr) error {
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
