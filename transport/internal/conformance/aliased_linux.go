package conformance

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// aliasedBuffer returns a buffer that takes little memory, since its body is the same few pages over and over.
func aliasedBuffer(j *Job, body, tail int) []byte {
	const period, access = 1 << 20, unix.PROT_READ | unix.PROT_WRITE
	check := func(err error) {
		if err != nil {
			j.Fatal(err)
		}
	}
	buffer, err := unix.Mmap(-1, 0, body+tail, access, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	check(err)
	j.Cleanup(func() { check(unix.Munmap(buffer)) })
	pages, err := unix.MemfdCreate("aliased", unix.MFD_CLOEXEC)
	check(err)
	defer unix.Close(pages)
	check(unix.Fallocate(pages, 0, 0, period))
	for at := 0; at < body; at += period {
		_, err := unix.MmapPtr(pages, 0, unsafe.Pointer(&buffer[at]), period, access, unix.MAP_SHARED|unix.MAP_FIXED|unix.MAP_POPULATE)
		check(err)
	}
	return buffer
}
