package fabric

import (
	"runtime"

	"github.com/tutti/tutti/internal/network/scratch"
)

// A lease is memory that the device may use.
//
// Only a [scratch.Mapping] stays registered beyond a lease. Go gives pages back to the kernel in a way that no library
// sees, and a cached registration of its memory would go on meaning the old pages.
type lease struct {
	mem    []byte // nil if there is no lease
	region Region
	pin    runtime.Pinner
	kept   *kept // the region's owner, or nil if that is the lease
}

// A kept is the registration of a whole mapping, for one direction.
type kept struct {
	region     Region
	registered bool
	leases     int
	unmapped   bool
}

type keptKey struct {
	*scratch.Mapping
	writable bool
}

func (l *lease) covers(data []byte) bool {
	return l.mem != nil && address(l.mem) <= address(data) && address(data)+uint64(len(data)) <= address(l.mem)+uint64(len(l.mem))
}

func (t *Transport) borrow(l *lease, mem []byte, writable bool) (err error) {
	if k := t.keep(mem, writable); k != nil && k.registered {
		k.leases++
		l.mem, l.region, l.kept = mem, k.region, k
		return nil
	}
	l.pin.Pin(&mem[0])
	if l.region, err = t.device.Register(mem, writable); err != nil && t.evict() {
		l.region, err = t.device.Register(mem, writable)
	}
	if err != nil {
		l.pin.Unpin()
		return err
	}
	l.mem = mem
	return nil
}

// giveBack ends a lease, if there is one. Once the device has been shut, its regions are gone already.
func (t *Transport) giveBack(l *lease) {
	if l.mem == nil {
		return
	}
	if k := l.kept; k != nil {
		if k.leases--; k.unmapped {
			t.unkeep(k)
		}
	} else if t.device != nil {
		t.device.Deregister(l.region)
	}
	l.pin.Unpin()
	l.mem, l.kept = nil, nil
}

// keep registers the mapping that holds mem, the first time that it meets it. It returns nil for other memory.
func (t *Transport) keep(mem []byte, writable bool) *kept {
	key := keptKey{scratch.Find(mem), writable}
	if key.Mapping == nil || t.kept[key] != nil {
		return t.kept[key]
	}
	region, err := t.device.Register(key.Bytes, writable)
	k := &kept{region: region, registered: err == nil}
	t.kept[key] = k
	key.OnLeave(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.kept, key)
		k.unmapped = true
		t.unkeep(k)
	})
	return k
}

// unkeep deregisters a mapping unless it is in use, and reports whether it has.
func (t *Transport) unkeep(k *kept) bool {
	if !k.registered || k.leases > 0 || t.device == nil {
		return false
	}
	t.device.Deregister(k.region)
	k.registered = false
	return true
}

// evict is for when locked memory is short. The mappings that it takes are from then on like any other memory.
func (t *Transport) evict() (some bool) {
	for _, k := range t.kept {
		some = t.unkeep(k) || some
	}
	return some
}
