package scratch

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"
)

// A Mapping is memory that Tutti has mapped itself, and whose pages stay the same until it says so. So a device may
// keep it registered, as it must not any other memory.
type Mapping struct {
	Bytes   []byte
	onLeave []func()
}

// mappings are the process's, as its address space is.
var mappings struct {
	sync.RWMutex
	list []*Mapping // by address
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func search(b []byte) (i int, found bool) {
	return slices.BinarySearchFunc(mappings.list, address(b), func(m *Mapping, at uintptr) int { return cmp.Compare(address(m.Bytes), at) })
}

// Enter makes memory a Mapping.
func Enter(mem []byte) {
	mappings.Lock()
	defer mappings.Unlock()
	i, _ := search(mem)
	mappings.list = slices.Insert(mappings.list, i, &Mapping{Bytes: mem})
}

// Leave ends the Mapping that starts where mem does, if there is one. It must come before the memory is unmapped.
func Leave(mem []byte) {
	var calls []func()
	mappings.Lock()
	if i, found := search(mem); found {
		calls = mappings.list[i].onLeave
		mappings.list = slices.Delete(mappings.list, i, i+1)
	}
	mappings.Unlock()
	for _, call := range calls {
		call()
	}
}

// Find returns the Mapping that holds all of data, or nil.
func Find(data []byte) *Mapping {
	mappings.RLock()
	defer mappings.RUnlock()
	i, found := search(data)
	if !found {
		i--
	}
	if i < 0 || address(data)+uintptr(len(data)) > address(mappings.list[i].Bytes)+uintptr(len(mappings.list[i].Bytes)) {
		return nil
	}
	return mappings.list[i]
}

// OnLeave has Leave call a function.
func (m *Mapping) OnLeave(call func()) {
	mappings.Lock()
	defer mappings.Unlock()
	m.onLeave = append(m.onLeave, call)
}
