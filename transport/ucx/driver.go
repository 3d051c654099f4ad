//go:build tutti_ucx

package ucx

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter -I${SRCDIR}/../internal/native
#cgo LDFLAGS: -ldl
#include "driver.h"
*/
import "C"

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport/internal/fabric"
	"github.com/tutti/tutti/transport/internal/native"
)

var library = native.Library{
	Package: "libucx0",
	Load: func() (string, bool) {
		var shared C.bool
		return C.GoString(C.tutti_ucx_load(&shared)), bool(shared)
	},
	Variables: func() map[string]string {
		return map[string]string{
			"UCX_RCACHE_ENABLE": "n", "UCX_IB_REG_METHODS": "direct", "UCX_MEM_EVENTS": "n", "UCX_MEMTYPE_CACHE": "n",
			"UCX_HANDLE_ERRORS": "none", "UCX_WARN_UNUSED_ENV_VARS": "n",
		}
	},
}

func open(cfg network.FabricConfig, devices string) (network.OpenFabric, error) {
	defaults := map[string]string{
		"UCX_NET_DEVICES": devices,
		// Over TCP, endpoints that report a peer's failure copy long messages in segments, by default of 8 KiB with a system call each.
		"UCX_TCP_TX_SEG_SIZE": "256K", "UCX_TCP_RX_SEG_SIZE": "256K",
		"UCX_TCP_CONN_NB": "y",     // or ucp_ep_create blocks for minutes behind a firewall
		"UCX_LOG_LEVEL":   "fatal", // failures come back as errors, and its own lines would go to stdout
	}
	// UCX rules out shared memory for such endpoints, with reason: a rank that dies as it writes blocks the receiver's
	// queue for all senders. So it is allowed only where there would be nothing else.
	if onlySharedMemory(os.Getenv("UCX_TLS")) {
		defaults["UCX_POSIX_ERROR_HANDLING"], defaults["UCX_SYSV_ERROR_HANDLING"] = "y", "y"
	}
	for name, value := range map[string]int{"UCX_IB_SL": cfg.ServiceLevel, "UCX_IB_TRAFFIC_CLASS": cfg.TrafficClass} {
		if value != 0 {
			defaults[name] = strconv.Itoa(value)
		}
	}
	var device fabric.Device
	err := library.Use(defaults, func() (err error) {
		device, err = native.Wrap(C.tutti_ucx_open(C.int(cfg.Size)))
		return err
	})
	if err != nil {
		return nil, err
	}
	return fabric.Open(cfg, device, fabric.Traits{Name: "ucx on " + devices, Packet: 8<<10 - 256, BulkFrom: library.BulkFrom(8 << 10)})
}

func onlySharedMemory(transports string) bool {
	shared := []string{"sm", "shm", "mm", "posix", "sysv", "xpmem", "cma", "knem", "self"}
	return !slices.ContainsFunc(strings.Split(transports, ","), func(name string) bool { return !slices.Contains(shared, name) })
}
