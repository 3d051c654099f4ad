package rdma

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network/dial"
)

// A Site is what a job may use of one host's networks.
type Site struct {
	IP         *dial.Host
	Ports      []Port // those that are active and allowed, the best first
	Restricted bool   // by TUTTI_NET
	Slingshot  bool   // the host has such a device, which is no RDMA device to the kernel

	Partition PKey // that the job asked for, or 0
	IPInside  bool // IP keeps to that partition, if there is one

	all []Port
	sys sysfs
	net string
}

// Survey applies TUTTI_NET, which is in cfg, and TUTTI_PKEY to a tree such as /sys.
func Survey(ctx context.Context, tree fs.FS, cfg dial.Config, key PKey) (s *Site, err error) {
	s = &Site{sys: sysfs{tree}, all: Ports(tree), net: cfg.Net, Restricted: cfg.Net != "", Partition: key.Partition(), IPInside: true}
	s.Slingshot = len(s.sys.list("class/cxi")) > 0
	var devices, others []string
	for item := range strings.SplitSeq(cfg.Net, ",") {
		if item = strings.TrimSpace(item); slices.ContainsFunc(s.all, func(p Port) bool { return p.named(item) }) {
			devices = append(devices, item)
		} else {
			others = append(others, item)
		}
	}
	cfg.Net = strings.Join(others, ",")
	if s.IP, err = dial.Local(ctx, cfg); err != nil {
		if len(s.all) > 0 {
			err = fmt.Errorf("%w; its RDMA ports are %v", err, s.all)
		}
		return nil, err
	}

	interfaces := s.IP.Interfaces()
	s.Ports = slices.DeleteFunc(slices.Clone(s.all), func(p Port) bool {
		carries := cfg.Net != "" && slices.ContainsFunc(interfaces, func(name string) bool { return s.carries(p, name) })
		return !p.Active() || s.Restricted && !carries && !slices.ContainsFunc(devices, p.named)
	})
	// An interface speaks for the job only if the user led to it.
	if first := interfaces[0]; (cfg.Net != "" || s.IP.Resolved) && s.partitionOf(first) != 0 {
		if s.Partition != 0 && s.Partition != s.partitionOf(first) && cfg.Net != "" {
			return nil, fault.Argument("TUTTI_PKEY is %v, but TUTTI_NET=%s is in partition %v on %s; unset one of them",
				key, s.net, s.partitionOf(first), cfg.Name)
		}
		if s.Partition == 0 {
			s.Partition = s.partitionOf(first)
		}
	}
	if s.Partition != 0 {
		err = s.confine(ctx, cfg)
	}
	s.sort()
	return s, err
}

// confine drops the ports, and if possible the interfaces, that are outside the partition.
func (s *Site) confine(ctx context.Context, cfg dial.Config) (err error) {
	inside := slices.DeleteFunc(s.IP.Interfaces(), func(name string) bool { return s.keyOf(name).Partition() != s.Partition })
	if s.IPInside = len(inside) > 0; s.IPInside {
		cfg.Net = strings.Join(inside, ",")
		if s.IP, err = dial.Local(ctx, cfg); err != nil {
			return err
		}
	}
	var tables []string
	for _, p := range s.Ports {
		tables = append(tables, fmt.Sprintf("%v has %v", p, p.PKeys))
	}
	s.Ports = slices.DeleteFunc(s.Ports, func(p Port) bool { return p.PKeys.Index(s.Partition) < 0 })
	switch {
	case len(s.Ports) == 0 && tables != nil:
		return fault.Argument("%s is not in partition %v: %s; choose one of those, or have the subnet manager add the host",
			cfg.Name, s.Partition, strings.Join(tables, "; "))
	case len(s.Ports) == 0 && !s.IPInside:
		return fault.Argument("%s cannot join partition %v: %v", cfg.Name, s.Partition, s.Lack())
	}
	return nil
}

func (s *Site) sort() {
	preferred := s.IP.Interfaces()[0]
	demerits := func(p Port) []int { return []int{unless(!p.Ethernet), unless(s.carries(p, preferred)), -int(p.Gbits)} }
	slices.SortStableFunc(s.Ports, func(a, b Port) int { return slices.Compare(demerits(a), demerits(b)) })
}

// carries reports whether an IP interface's packets leave by a port.
func (s *Site) carries(p Port, name string) bool {
	hardware, _ := hex.DecodeString(strings.ReplaceAll(s.sys.read("class/net", name, "address"), ":", ""))
	return slices.ContainsFunc(p.GIDs, func(g GID) bool {
		return g.Interface == name || s.keyOf(name) != 0 && guid(hardware) == guid(g.Address.AsSlice())
	})
}

// keyOf returns the key of an IPoIB interface, and 0 for any other, whatever its name suggests.
func (s *Site) keyOf(name string) PKey {
	key, _ := strconv.ParseUint(s.sys.read("class/net", name, "pkey"), 0, 16)
	return PKey(key)
}

// partitionOf is keyOf, but for the partition that hosts are in anyway.
func (s *Site) partitionOf(name string) PKey {
	if partition := s.keyOf(name).Partition(); partition != defaultPartition {
		return partition
	}
	return 0
}

// Lack says why there are no Ports.
func (s *Site) Lack() error {
	var states []string
	for _, p := range s.all {
		states = append(states, fmt.Sprintf("%v is %s", p, p.State))
	}
	switch {
	case states == nil:
		return errors.New("there is no RDMA device")
	case s.Restricted:
		return fmt.Errorf("TUTTI_NET=%s allows no active RDMA port (%s)", s.net, strings.Join(states, ", "))
	}
	return fmt.Errorf("no RDMA port is active (%s); check cables and the subnet manager", strings.Join(states, ", "))
}

// Membership returns the key that a port uses: that of the job's partition, or else its first.
func (s *Site) Membership(p Port) Membership {
	m := Membership{Host: s.IP.Name, Port: p.String(), Table: p.PKeys}
	if s.Partition != 0 {
		m.Index = p.PKeys.Index(s.Partition)
	}
	return m
}
