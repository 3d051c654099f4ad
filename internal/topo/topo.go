// Package topo tells which CPUs a process may use, and what they share.
//
// Every rank calls it at start, so it reads only the files that an answer needs. Containers and sandboxes hide parts
// of sysfs: what is missing makes the machine look flat, and is never an error.
package topo

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// CPU is one hardware thread. Core, Cache and NUMA are machine-wide ids: equal for CPUs that share the thing named,
// never negative, and not dense.
type CPU struct {
	ID    int
	Core  int // the lowest CPU of its core
	Cache int // the lowest CPU that shares its last-level cache
	NUMA  int // the kernel's number for its memory node
}

// Domain is what a set of CPUs has in common: the ids of [CPU], and the lowest CPU of their socket, or -1 where the
// CPUs span several.
type Domain struct{ Socket, NUMA, Cache int32 }

// Describe returns the place of each of the given CPUs, in the order given.
func Describe(ids []int) []CPU { return host.describe(ids) }

// DomainOf returns what the given CPUs have in common. Its cost does not grow with their number.
func DomainOf(ids []int) Domain { return host.domainOf(ids) }

// CacheBytes returns the size of the last-level cache of the first CPU that the process may use.
func CacheBytes() int {
	cpu := 0
	if ids, _ := Allowed(); len(ids) > 0 {
		cpu = ids[0]
	}
	return host.cacheBytes(cpu)
}

// usualCacheBytes stands in for a size that sysfs does not give.
const usualCacheBytes = 8 << 20

// A group is the CPUs that share a core, a cache or a memory node.
type group struct {
	id   int
	cpus cpuList
}

// wholeMachine is the group of a CPU about which sysfs says nothing.
var wholeMachine = group{0, cpuList{{0, math.MaxInt}}}

func (m machine) describe(ids []int) []CPU {
	core, cache, node := remember(m.core), remember(m.cache), remember(m.node)
	cpus := make([]CPU, len(ids))
	for i, id := range ids {
		cpus[i] = CPU{ID: id, Core: core(id), Cache: cache(id), NUMA: node(id)}
	}
	return cpus
}

// remember turns find into a function from CPU to group id that looks each group up once.
func remember(find func(cpu int) group) func(cpu int) int {
	var known []group
	return func(cpu int) int {
		for _, g := range known {
			if g.cpus.has(cpu) {
				return g.id
			}
		}
		g := find(cpu)
		known = append(known, g)
		return g.id
	}
}

func (m machine) domainOf(ids []int) Domain {
	if len(ids) == 0 {
		return Domain{Socket: -1, NUMA: -1, Cache: -1}
	}
	common := func(g group) int32 {
		if slices.ContainsFunc(ids, func(id int) bool { return !g.cpus.has(id) }) {
			return -1
		}
		return int32(g.id)
	}
	return Domain{Socket: common(m.socket(ids[0])), NUMA: common(m.node(ids[0])), Cache: common(m.cache(ids[0]))}
}

func (m machine) core(cpu int) group {
	if g, ok := m.sharers(cpuDir(cpu) + "/topology/thread_siblings_list"); ok {
		return g
	}
	return group{cpu, cpuList{{cpu, cpu}}}
}

func (m machine) cache(cpu int) group {
	if dir, ok := m.lastCacheDir(cpu); ok {
		if g, ok := m.sharers(dir + "/shared_cpu_list"); ok {
			return g
		}
	}
	return m.socket(cpu) // no cache spans sockets, so that is the best guess
}

func (m machine) socket(cpu int) group {
	if g, ok := m.sharers(cpuDir(cpu) + "/topology/core_siblings_list"); ok {
		return g
	}
	return wholeMachine
}

func (m machine) node(cpu int) group {
	id, ok := m.highestNumbered(cpuDir(cpu), "node")
	if !ok {
		return wholeMachine
	}
	cpus := parseCPUList(m.read("/sys/devices/system/node/node" + strconv.Itoa(id) + "/cpulist"))
	if !cpus.has(cpu) {
		cpus = cpuList{{cpu, cpu}}
	}
	return group{id, cpus}
}

func (m machine) cacheBytes(cpu int) int {
	dir, ok := m.lastCacheDir(cpu)
	if !ok {
		return usualCacheBytes
	}
	kib, err := strconv.Atoi(strings.TrimSuffix(m.read(dir+"/size"), "K"))
	if err != nil || kib <= 0 {
		return usualCacheBytes
	}
	return kib << 10
}

// lastCacheDir relies on the kernel numbering a CPU's caches from the nearest to the farthest.
func (m machine) lastCacheDir(cpu int) (string, bool) {
	dir := cpuDir(cpu) + "/cache"
	index, ok := m.highestNumbered(dir, "index")
	return dir + "/index" + strconv.Itoa(index), ok
}

// sharers reads a list of CPUs, and names the group for the lowest. The kernel's own core and cache ids will not do:
// they repeat from socket to socket.
func (m machine) sharers(path string) (group, bool) {
	cpus := parseCPUList(m.read(path))
	if len(cpus) == 0 {
		return group{}, false
	}
	return group{cpus[0].first, cpus}, true
}

func cpuDir(cpu int) string { return "/sys/devices/system/cpu/cpu" + strconv.Itoa(cpu) }
