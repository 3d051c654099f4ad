// Package coll is the vocabulary of collectives, for those who build a runtime of their own on Tutti's algorithms.
// Programs that only want to make calls should use package tutti.
//
// A [Module] makes [Call]s among a group of ranks. Package coll/sm has one that uses shared memory, and package
// coll/tuned one that uses any transport of messages.
package coll

import "context"

// A Module is one rank's side of a group. All ranks make the same calls in the same order, and each makes one at a time.
// Only one goroutine may use it at a time.
//
// Its errors are of the kinds that package tutti names. One of kind ErrArgument changes nothing. After any other, the
// call's buffers are the caller's again, and the module is good only for Close. A call that has waited for a minute
// logs a warning that says what it waits for.
type Module interface {
	// Run makes a call, and returns when this rank's part is done or the context has ended.
	Run(context.Context, *Call) error
	// Start begins a call, and does not wait. The call's buffers are the module's until Advance is done with it.
	Start(*Call) error
	// Advance does all that it can without waiting, and reports whether the last call is done.
	Advance() (done bool, err error)
	// Close releases the module, and gives up a call that is not done. It waits for no other rank.
	Close() error

	sealed() // only Tutti makes modules, so they can gain methods
}

// A Component is a family of algorithms. Packages coll/sm, coll/tuned and coll/hier have one each.
type Component interface {
	// Algorithms returns the names of those that can make a collective.
	Algorithms(Kind) []string
	// Defaults returns the rules that come after any others.
	Defaults() []Rule

	sealed()
}
