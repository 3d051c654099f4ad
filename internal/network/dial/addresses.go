package dial

import (
	"encoding/binary"
	"fmt"
	"net/netip"
)

// mostAddresses keeps a host's addresses within 136 bytes, and the attempts on them within a dial's time.
const mostAddresses = 8

// Addresses are those of one host, the preferred one first.
type Addresses []netip.Addr

// An Endpoint is where a process listens.
type Endpoint struct {
	Host      string
	Addresses Addresses
	Port      int
}

// Encode returns the port, and then each address after its length: 5 bytes for IPv4, 17 for IPv6.
func (e Endpoint) Encode() []byte {
	b := binary.LittleEndian.AppendUint16(nil, uint16(e.Port))
	for _, address := range e.Addresses {
		b = append(append(b, byte(address.BitLen()/8)), address.AsSlice()...)
	}
	return b
}

// DecodeEndpoint undoes Encode.
func DecodeEndpoint(host string, b []byte) (Endpoint, error) {
	garbled := fmt.Errorf("the addresses of %s are garbled", host)
	if len(b) < 2 {
		return Endpoint{}, garbled
	}
	e := Endpoint{Host: host, Port: int(binary.LittleEndian.Uint16(b))}
	for rest := b[2:]; len(rest) > 0; {
		end := min(1+int(rest[0]), len(rest))
		address, ok := netip.AddrFromSlice(rest[1:end])
		if !ok || end <= int(rest[0]) {
			return Endpoint{}, garbled
		}
		e.Addresses, rest = append(e.Addresses, address), rest[end:]
	}
	return e, nil
}
