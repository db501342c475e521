package scalar

import (
	"encoding/binary"
	"errors"
	"net/netip"
)

// StoreAddr fills the cell of an IPv4 or an IPv6, told apart by their size.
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
