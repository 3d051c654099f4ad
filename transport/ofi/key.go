package ofi

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// keyed lists the providers whose key a job may choose, as a UUID. Others get none: cxi has one from the scheduler,
// and an unknown provider's means something unknown. docs/job-keys.md explains.
var keyed = map[string]struct {
	variable string // in which a site gives the key
	onlyThus bool   // the provider does not read the endpoint's auth_key
}{
	"psm2": {variable: "FI_PSM2_UUID"},
	"psm3": {variable: "FI_PSM3_UUID"},
	"opx":  {variable: "FI_OPX_UUID", onlyThus: true},
}

const openMPIKey = "OMPI_MCA_orte_precondition_transports"

// A jobKey is what a provider is given.
type jobKey struct {
	auth      []byte // nil leaves it unset
	variables map[string]string
	source    string
}

func keyFor(provider string, secret []byte, getenv func(string) string) jobKey {
	way, mayChoose := keyed[provider]
	switch {
	case !mayChoose:
		return jobKey{}
	case getenv(way.variable) != "":
		return jobKey{source: way.variable}
	}
	var key jobKey
	var halves [2]uint64
	if n, _ := fmt.Sscanf(getenv(openMPIKey), "%16x-%16x", &halves[0], &halves[1]); n == len(halves) {
		key.auth, key.source = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, halves[0]), halves[1]), "Open MPI"
	} else {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte("ofi auth_key " + provider))
		key.auth, key.source = mac.Sum(nil)[:16], "the job key"
	}
	if way.onlyThus { // given a UUID's dashes, opx would quietly use the key that every job has
		key.auth, key.variables = nil, map[string]string{way.variable: hex.EncodeToString(key.auth)}
	}
	return key
}
