// Package launcher finds out what has started this process, and makes it a way to reach the job's other ranks.
package launcher

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tutti/tutti/internal/fault"
)

// A Key is a job's secret. Socket names and proofs derive from it, and it cannot be derived from them.
type Key struct{ secret [sha256.Size]byte }

// NewSecret returns a fresh value for TUTTI_JOB_KEY.
func NewSecret() string {
	var bits [32]byte
	_, _ = rand.Read(bits[:]) // never fails
	return hex.EncodeToString(bits[:])
}

const shortestSecret = 16

// KeyFrom returns the key for a value of TUTTI_JOB_KEY.
func KeyFrom(secret string) (Key, error) {
	if len(secret) < shortestSecret {
		return Key{}, fault.Argument("TUTTI_JOB_KEY must hold a secret of at least %d characters, the same on all ranks; "+
			"make one with `openssl rand -hex 32`, or start the job with `tutti run`", shortestSecret)
	}
	return Key{sha256.Sum256([]byte(secret))}, nil
}

// Format keeps the key out of logs, whatever the verb.
func (Key) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "(job key)") }

// Derive returns a secret for one purpose.
func (k Key) Derive(purpose string, from []byte) []byte {
	mac := hmac.New(sha256.New, k.secret[:])
	mac.Write([]byte(purpose + "\x00"))
	mac.Write(from)
	return mac.Sum(nil)
}
