// Package tuned has the algorithms that use point-to-point messages.
//
// An algorithm is a pure function from a task to a schedule of sends, receives,
// reductions and copies. Each has a file of its own, algorithms.go lists them, and defaults.go says which one serves
// which call. See builder.go for how they are written.
//
// Costs are those of the slowest rank, with p ranks and n bytes: α is the time of a message, β that of a byte on a
// link, and γ that of reducing a byte. Logarithms are to base 2 unless they name another, and are rounded up.
package tuned
