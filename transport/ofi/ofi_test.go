package ofi

import (
	"bytes"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/network/rdma"
)

func environment(pairs map[string]string) func(string) string {
	return func(name string) string { return pairs[name] }
}

func TestKeyIsTheJobsOwnOnlyWhereTheJobMayChoose(t *testing.T) {
	secret, none := []byte("0123456789abcdef0123456789abcdef"), environment(nil)
	for _, provider := range []string{"cxi", "verbs", "novel"} {
		if key := keyFor(provider, secret, none); key.auth != nil || key.variables != nil {
			t.Errorf("%s gets %+v", provider, key)
		}
	}
	own, again, other := keyFor("psm2", secret, none), keyFor("psm2", secret, none), keyFor("psm2", secret[1:], none)
	if len(own.auth) != 16 || !bytes.Equal(own.auth, again.auth) || bytes.Equal(own.auth, other.auth) || bytes.Contains(secret, own.auth[:4]) {
		t.Errorf("one job gets %x and %x, and another %x", own.auth, again.auth, other.auth)
	}
}

func TestSitesKeyComesBeforeOpenMPIs(t *testing.T) {
	given := map[string]string{openMPIKey: "0706050403020100-0f0e0d0c0b0a0908", "FI_PSM2_UUID": "the site's"}
	for provider, want := range map[string]string{
		"psm2": " map[] FI_PSM2_UUID",
		"psm3": "000102030405060708090a0b0c0d0e0f map[] Open MPI",
		"opx":  " map[FI_OPX_UUID:000102030405060708090a0b0c0d0e0f] Open MPI",
	} {
		key := keyFor(provider, nil, environment(given))
		if got := fmt.Sprintf("%x %v %s", key.auth, key.variables, key.source); got != want {
			t.Errorf("%s: got %q, want %q", provider, got, want)
		}
	}
}

func TestSoftwareProvidersServeOnlyWhenAskedForAndOnTheJobsNetwork(t *testing.T) {
	site, err := rdma.Survey(t.Context(), fstest.MapFS{}, dial.Config{OneMachine: true}, 0)
	if err != nil {
		t.Fatal(err)
	}
	offers := []offer{{"tcp;ofi_rxm", "docker0", false}, {"tcp", "lo", true}, {"shm", "shm", false}, {"tcp", "lo", false}, {"cxi", "cxi0", false}}
	for named, want := range map[bool]int{true: 3, false: 4} {
		if got, err := choose(offers, site, named); got != want {
			t.Errorf("named %v: got %d (%v), want %d", named, got, err, want)
		}
	}
}

func TestOfferIsOnTheJobsBestPort(t *testing.T) {
	site, err := rdma.Survey(t.Context(), fstest.MapFS{}, dial.Config{OneMachine: true}, 0)
	if err != nil {
		t.Fatal(err)
	}
	offers := []offer{{provider: "efa", domain: "efa_10-rdm"}, {provider: "efa", domain: "efa_2-rdm"}, {provider: "efa", domain: "efa_1-rdm"}}
	site.Ports = []rdma.Port{{Device: "efa_1"}, {Device: "efa_2"}}
	for _, site.Restricted = range []bool{false, true} {
		if got, err := choose(offers, site, false); got != 2 {
			t.Errorf("restricted %v: got %d (%v)", site.Restricted, got, err)
		}
	}
}

func TestNoProviderSeesBulkWithACacheOn(t *testing.T) {
	for _, omniPath := range []bool{false, true} {
		given := variables(omniPath)
		cacheOn := given["FI_MR_CACHE_MAX_COUNT"] != "0"
		if cacheOn != omniPath || cacheOn && given["FI_OPX_TID_DISABLE"] != "1" || cacheOn != (offer{provider: "verbs;ofi_rxm"}).mayCache(omniPath) {
			t.Errorf("with Omni-Path %v: got %v", omniPath, given)
		}
	}
}
