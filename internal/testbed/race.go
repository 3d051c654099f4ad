//go:build race

package testbed

// Race reports whether the test has the race detector.
const Race = true
