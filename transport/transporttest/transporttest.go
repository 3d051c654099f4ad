// Package transporttest checks an implementation of [transport.Transport].
package transporttest

import (
	"testing"

	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/conformance"
)

// Run has a subtest for each thing that collectives rely on. Open returns the transports of a new job, by rank, and
// closes them when its test ends.
//
// One goroutine drives all the ranks, so a method that waits for another rank hangs. After 30 seconds that is a panic,
// which shows where.
func Run(t *testing.T, open func(t *testing.T, size int) []transport.Transport) {
	conformance.RunBasic(t, open)
}
