package pmix

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "client.h"
*/
import "C"

import (
	"fmt"
	"sync"
	"time"
	"unsafe"
)

var load = sync.OnceValues(func() (string, error) {
	if why := C.client_load(); why != nil {
		return "", fmt.Errorf("%s; install it (Debian's libpmix2), or add its directory to LD_LIBRARY_PATH", C.GoString(why))
	}
	return C.GoString(C.client_version()), nil
})

// Load loads the library.
func Load() (version string, err error) { return load() }

func failure(function string, status C.int) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("PMIx_%s failed with %s", function, C.GoString(C.client_error(status)))
}

// text returns a string for C, in memory that Go manages.
func text(s string) *C.char { return (*C.char)(unsafe.Pointer(&append([]byte(s), 0)[0])) }

// Connect joins the launcher that the environment names.
func Connect() (*Client, error) {
	if _, err := Load(); err != nil {
		return nil, err
	}
	var rank, size C.uint32_t
	if err := failure("Init", C.client_init(&rank, &size)); err != nil {
		return nil, err
	}
	return &Client{int(rank), int(size)}, nil
}

// Put stores a value, which others can get after the next Fence.
func (*Client) Put(key, value string) error {
	return failure("Put", C.client_put(text(key), text(value)))
}

// Fence returns when all ranks have called it.
func (*Client) Fence() error { return failure("Fence", C.client_fence()) }

// Get returns what a rank has put.
func (*Client) Get(rank int, key string) (string, error) { return get(rank, key, 0) }

func get(rank int, key string, seconds C.int) (string, error) {
	var value *C.char
	status := C.client_get(C.uint32_t(rank), text(key), seconds, &value) //nolint:gocritic // It sees the pointer check that cgo adds.
	defer C.free(unsafe.Pointer(value))
	return C.GoString(value), failure("Get", status)
}

// Announce puts a name. A server fetches it on demand, without a Fence.
func (c *Client) Announce(name string) error { return c.Put(name, "here") }

// Announced reports whether a rank has announced a name, or does so within a second.
func (*Client) Announced(rank int, name string) bool {
	_, err := get(rank, name, 1)
	return err == nil
}

// Abort asks the launcher to end all ranks, and gives it time to end this one. Open MPI 5's mpirun sometimes never
// returns if the rank exits by itself meanwhile.
func (*Client) Abort() {
	C.client_abort()
	time.Sleep(5 * time.Second)
}

// Finalize tells the launcher that this rank's exit will be orderly.
func (*Client) Finalize() { C.client_finalize() }
