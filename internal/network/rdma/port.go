// Package rdma reads a host's RDMA ports and InfiniBand partitions from sysfs, and says which of them a job may use.
// It needs no library.
package rdma

import (
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Port is one of an RDMA device's.
type Port struct {
	Device   string
	Number   int
	State    string // such as ACTIVE or DOWN
	Ethernet bool
	IWARP    bool
	Gbits    float64
	NUMA     int    // the domain that the device is nearest to, or -1
	File     string // by which a process opens it, below /dev/infiniband
	PKeys    Table
	GIDs     []GID
}

// A GID is an address of a port.
type GID struct {
	Index     int
	Address   netip.Addr
	Routable  bool   // RoCE v2
	Interface string // on Ethernet, the one that has the address
}

func (p Port) String() string { return fmt.Sprintf("%s:%d", p.Device, p.Number) }

// Active reports whether the port can carry traffic.
func (p Port) Active() bool { return p.State == "ACTIVE" }

// Layer names the kind of link.
func (p Port) Layer() string {
	switch {
	case p.IWARP:
		return "iWARP"
	case p.Ethernet:
		return "RoCE"
	}
	return "InfiniBand"
}

func (p Port) named(name string) bool { return name == p.Device || name == p.String() }

// sysfs is the tree that is usually at /sys. What it lacks reads as empty.
type sysfs struct{ fs.FS }

func (s sysfs) read(elements ...string) string {
	text, _ := fs.ReadFile(s, path.Join(elements...))
	return strings.TrimSpace(string(text))
}

func (s sysfs) list(elements ...string) (names []string) {
	entries, _ := fs.ReadDir(s, path.Join(elements...))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// numbers lists a directory of numbered entries, in order.
func (s sysfs) numbers(elements ...string) (numbers []int) {
	for _, name := range s.list(elements...) {
		if n, err := strconv.ParseUint(name, 10, 16); err == nil {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Ports returns all the ports in a tree such as /sys.
func Ports(tree fs.FS) (ports []Port) {
	s, files := sysfs{tree}, map[string]string{}
	for _, file := range s.list("class/infiniband_verbs") {
		files[s.read("class/infiniband_verbs", file, "ibdev")] = file
	}
	for _, device := range s.list("class/infiniband") {
		dir := path.Join("class/infiniband", device)
		for _, number := range s.numbers(dir, "ports") {
			p := s.port(path.Join(dir, "ports", strconv.Itoa(number)))
			p.Device, p.Number, p.IWARP = device, number, strings.HasSuffix(s.read(dir, "node_type"), "RNIC")
			p.NUMA, p.File = -1, files[device]
			_, _ = fmt.Sscan(s.read(dir, "device/numa_node"), &p.NUMA) // a software device has none
			ports = append(ports, p)
		}
	}
	return ports
}

func (s sysfs) port(dir string) (p Port) {
	_, p.State, _ = strings.Cut(s.read(dir, "state"), ": ")
	p.Ethernet = s.read(dir, "link_layer") == "Ethernet"
	_, _ = fmt.Sscan(s.read(dir, "rate"), &p.Gbits) // a port that is down may have none
	for _, index := range s.numbers(dir, "pkeys") {
		key, _ := strconv.ParseUint(s.read(dir, "pkeys", strconv.Itoa(index)), 0, 16) // 0 is an empty entry
		p.PKeys = append(append(p.PKeys, make(Table, index-len(p.PKeys))...), PKey(key))
	}
	for _, index := range s.numbers(dir, "gids") {
		name := strconv.Itoa(index)
		if address, err := netip.ParseAddr(s.read(dir, "gids", name)); err == nil && guid(address.AsSlice()) != [8]byte{} {
			p.GIDs = append(p.GIDs, GID{
				Index: index, Address: address,
				Routable: s.read(dir, "gid_attrs/types", name) == "RoCE v2", Interface: s.read(dir, "gid_attrs/ndevs", name),
			})
		}
	}
	return p
}

// guid returns the part of a GID, or of an IPoIB interface's hardware address, that names the port.
func guid(address []byte) (id [8]byte) {
	copy(id[:], address[max(0, len(address)-len(id)):])
	return id
}

// GID returns the address that reaches furthest, and of those the one that is earliest among a host's.
func (p Port) GID(preferred []netip.Addr) (gid GID, ok bool) {
	if len(p.GIDs) == 0 {
		return gid, false
	}
	demerits := func(g GID) []int {
		address := g.Address.Unmap()
		place := slices.Index(preferred, address)
		return []int{unless(g.Routable), unless(place >= 0), place, unless(address.Is4()), unless(!address.IsLinkLocalUnicast())}
	}
	if !p.Ethernet {
		return p.GIDs[0], true
	}
	return slices.MinFunc(p.GIDs, func(a, b GID) int { return slices.Compare(demerits(a), demerits(b)) }), true
}

func unless(good bool) int {
	if good {
		return 0
	}
	return 1
}
