//go:build tutti_verbs

package verbs

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter -I${SRCDIR}/../internal/native
#cgo LDFLAGS: -ldl
#include "driver.h"
*/
import "C"

import (
	"math/bits"
	"time"
	"unsafe"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/internal/fabric"
	"github.com/tutti/tutti/transport/internal/native"
)

var library = native.Library{
	Package: "libibverbs1 and ibverbs-providers",
	Load: func() (string, bool) {
		var shared C.bool
		return C.GoString(C.tutti_verbs_load(&shared)), bool(shared)
	},
	Variables: func() map[string]string { return nil },
}

func openDevice(cfg network.FabricConfig, p path) (device fabric.Device, err error) {
	name := C.CString(p.port.Device)
	defer C.free(unsafe.Pointer(name))
	// A packet is tried eight times, each for 4.096 µs times a power of two.
	timeout := min(max(bits.Len64(uint64(cfg.Silence/(8*4096*time.Nanosecond))), 14), 31)
	connections := cfg.Connections
	if cfg.Named { // few jobs use every pair, and this user may know that
		connections = 0
	}
	err = library.Use(nil, func() (err error) {
		device, err = native.Wrap(C.tutti_verbs_open(C.int(cfg.Size), C.long(connections), name, C.struct_path{
			port: C.int(p.port.Number), gid: C.int(p.gid.Index), pkey: C.int(p.membership.Index), timeout: C.int(timeout),
			service_level: C.int(cfg.ServiceLevel), traffic_class: C.int(cfg.TrafficClass),
		}))
		return err
	})
	return device, err
}
