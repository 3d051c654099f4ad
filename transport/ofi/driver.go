//go:build tutti_ofi

package ofi

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter -I${SRCDIR}/../internal/native
#cgo LDFLAGS: -ldl
#include "driver.h"
*/
import "C"

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/internal/fabric"
	"github.com/tutti/tutti/transport/internal/native"
)

var library = native.Library{
	Package: "libfabric1",
	Load: func() (string, bool) {
		var shared C.bool
		return C.GoString(C.tutti_ofi_load(&shared)), bool(shared)
	},
	Variables: func() map[string]string { return variables(hasOmniPath()) },
}

func hasOmniPath() bool {
	devices, _ := filepath.Glob("/dev/hfi1_*") // it fails only for a malformed pattern
	return devices != nil
}

// list returns the library's offers, in both forms. The caller must forget them.
func list() (infos []*C.struct_fi_info, offers []offer, err error) {
	err = library.Use(nil, func() error {
		for info := C.tutti_ofi_offers(); info != nil; info = info.next {
			infos, offers = append(infos, info), append(offers, offer{
				C.GoString(info.fabric_attr.prov_name), C.GoString(info.domain_attr.name), info.addr_format == C.FI_SOCKADDR_IN6,
			})
		}
		return nil
	})
	return infos, offers, err
}

func forget(infos []*C.struct_fi_info) {
	if infos != nil {
		C.tutti_ofi_forget(infos[0])
	}
}

func providers() (names []string) {
	infos, offers, _ := list() // open tells of a failure
	defer forget(infos)
	for _, o := range offers {
		if !slices.Contains(names, o.provider) {
			names = append(names, o.provider)
		}
	}
	return names
}

func open(cfg network.FabricConfig) (network.OpenFabric, string, error) {
	infos, offers, err := list()
	if err != nil {
		return nil, "", err
	}
	defer forget(infos)
	i, err := choose(offers, cfg.Site, cfg.Named)
	if err != nil {
		return nil, "", err
	}

	description, key := offers[i].String(), keyFor(offers[i].core(), cfg.Secret, os.Getenv)
	var device fabric.Device
	err = library.Use(key.variables, func() (err error) {
		device, err = native.Wrap(C.tutti_ofi_open(C.int(cfg.Size), infos[i], unsafe.Pointer(unsafe.SliceData(key.auth)), C.size_t(len(key.auth))))
		return err
	})
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", description, err)
	}
	traits := fabric.Traits{Name: "ofi on " + description, Packet: 16<<10 - 256, BulkFrom: library.BulkFrom(16 << 10)}
	if offers[i].mayCache(hasOmniPath()) {
		traits.BulkFrom = math.MaxInt
	}
	if key.source != "" {
		description += ", keyed by " + key.source
	}
	opened, err := fabric.Open(cfg, device, traits)
	return opened, description, err
}
