package topo

import "math"

// A distance is the microseconds in which two cores pass a cache line, or 0 if it is not known.
// A hypervisor may change it at any time.

// AreAlike reports whether times that were taken at two distances can be compared.
func AreAlike(a, b float64) bool { return a > 0 && b > 0 && max(a, b) < 1.5*min(a, b) }

// Steady returns the distance during a timing, given those before and after it.
func Steady(before, after float64) float64 {
	if !AreAlike(before, after) {
		return 0
	}
	return math.Round((before+after)/2*1e4) / 1e4
}
