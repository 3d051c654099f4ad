package ofi

// variables returns what keeps the providers from caching registrations, and from binding the calling thread to a CPU.
//
// The library's own cache is on or off for all providers, before any is chosen, and opx opens no domain without it. So
// it stays on where there is Omni-Path, and opx is kept from the one protocol that would use it.
func variables(omniPath bool) map[string]string {
	all := map[string]string{
		"FI_EFA_MR_CACHE_ENABLE": "0", "PSM3_MR_CACHE_MODE": "0", "HFI_NO_CPUAFFINITY": "1", "PSM3_NO_CPUAFFINITY": "1",
	}
	if omniPath {
		all["FI_OPX_TID_DISABLE"], all["FI_OPX_EXPECTED_RECEIVE_ENABLE"] = "1", "0" // the new name and the old
	} else {
		all["FI_MR_CACHE_MAX_COUNT"], all["FI_MR_CACHE_MONITOR"] = "0", "disabled"
	}
	return all
}

// mayCache reports whether the provider might cache in spite of the variables, and so must see only the packets' memory.
func (o offer) mayCache(omniPath bool) bool {
	return omniPath && o.core() != "opx" && o.core() != "psm2"
}
