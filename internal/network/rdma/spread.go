package rdma

import (
	"io/fs"
	"slices"
	"strings"
)

// DropUnopenable leaves out the ports whose files are missing from a tree such as /dev/infiniband, unless all are.
// A container that is given one adapter still sees the others in sysfs.
func (s *Site) DropUnopenable(files fs.FS) {
	openable := slices.DeleteFunc(slices.Clone(s.Ports), func(p Port) bool {
		_, err := fs.Stat(files, p.File)
		return p.File != "" && err != nil
	})
	if len(openable) > 0 {
		s.Ports = openable
	}
}

// Rails returns the ports that are as good as the best, and that are not known to be on another network.
func (s *Site) Rails() []Port {
	return slices.DeleteFunc(slices.Clone(s.Ports), func(p Port) bool { return !p.isLike(s.Ports[0]) })
}

func (p Port) isLike(other Port) bool {
	family := func(p Port) string { return strings.TrimRight(p.Device, "0123456789") }
	return p.Layer() == other.Layer() && p.Gbits == other.Gbits && p.subnet() == other.subnet() &&
		(p.Ethernet || family(p) == family(other))
}

// subnet returns the prefix of an InfiniBand port. Ethernet is routed.
func (p Port) subnet() (prefix [8]byte) {
	if !p.Ethernet && len(p.GIDs) > 0 {
		copy(prefix[:], p.GIDs[0].Address.AsSlice())
	}
	return prefix
}

// Spread deals a node's ranks out to the Rails, given their NUMA domains. It returns the site with one rank's port in
// front, and how many ranks have that port.
//
// The ranks of a domain share its ports, or all if it has none. They take them in runs, since the ranks that lead in a
// collective are evenly spaced, and taking turns could give all of those one port.
func (s *Site) Spread(domains []int, self int) (own *Site, sharers int) {
	rails, members := s.Rails(), map[int][]int{}
	if len(rails) < 2 {
		return s, len(domains)
	}
	for rank, domain := range domains {
		if !slices.ContainsFunc(rails, func(p Port) bool { return p.NUMA == domain }) {
			domain = -1
		}
		members[domain] = append(members[domain], rank)
	}
	var port Port
	load := map[string]int{}
	for domain, ranks := range members {
		near := slices.DeleteFunc(slices.Clone(rails), func(p Port) bool { return domain >= 0 && p.NUMA != domain })
		for i, rank := range ranks {
			its := near[i*len(near)/len(ranks)]
			if load[its.String()]++; rank == self {
				port = its
			}
		}
	}
	own = new(*s)
	own.Ports = slices.Insert(slices.DeleteFunc(slices.Clone(s.Ports), func(p Port) bool { return p.named(port.String()) }), 0, port)
	return own, load[port.String()]
}

// Next returns the site without its first port, or nil if that is its last.
func (s *Site) Next() *Site {
	if len(s.Ports) < 2 {
		return nil
	}
	next := new(*s)
	next.Ports = s.Ports[1:]
	return next
}
