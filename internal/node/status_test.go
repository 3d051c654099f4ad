package node

import (
	"testing"
	"unsafe"
)

// `tutti ps` reads jobs that were built with other versions, and only mpool's magic number would stop it.
func TestWhatObserveReadsOfARankStaysInPlace(t *testing.T) {
	var e entry
	got := [...]uintptr{unsafe.Offsetof(e.state), unsafe.Offsetof(e.rank), unsafe.Offsetof(e.waits), unsafe.Sizeof(e)}
	if got != [...]uintptr{8, 12, 64, 128} {
		t.Errorf("state, rank, waits and the end of an entry are at %v", got)
	}
}
