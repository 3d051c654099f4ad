package topo

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MovePages asks Linux to put each whole page of mem in the NUMA domain that domainAt gives for its middle, unless that is
// negative. It returns how many of those are there afterwards. A page that another process has mapped stays where it is.
func MovePages(mem []byte, domainAt func(offset int) int32) (arrived int) {
	const mayMove = 2 // MPOL_MF_MOVE
	var (
		pages   []uintptr
		domains []int32
	)
	start, size := uintptr(unsafe.Pointer(unsafe.SliceData(mem))), os.Getpagesize()
	for at := int(-start % uintptr(size)); at+size <= len(mem); at += size {
		if domain := domainAt(at + size/2); domain >= 0 {
			pages, domains = append(pages, start+uintptr(at)), append(domains, domain)
		}
	}
	if pages == nil {
		return 0
	}
	found := make([]int32, len(pages))
	_, _, errno := unix.Syscall6(unix.SYS_MOVE_PAGES, 0, uintptr(len(pages)), uintptr(unsafe.Pointer(&pages[0])),
		uintptr(unsafe.Pointer(&domains[0])), uintptr(unsafe.Pointer(&found[0])), mayMove)
	for i := range found {
		if errno == 0 && found[i] == domains[i] {
			arrived++
		}
	}
	return arrived
}
