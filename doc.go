// Package tutti runs collective operations, such as allreduce and bcast, among the processes of a job.
//
// Each process, or rank, calls [Init] to get the communicator of all ranks, and then makes the same collective calls
// in the same order as the others. Start the ranks with `tutti run`; a program started alone is a job of one.
// Package tuttitest runs ranks inside a test.
//
// # Buffers
//
// A call takes its output, dst, before its input, src. They are slices of any type that holds no pointers.
// The two must not overlap, except to work in place as each function describes. A buffer that only the root
// uses may be nil on other ranks. When a call returns, Tutti is done with its buffers.
//
// # Values
//
// [BcastValue], [GatherValues] and [AllgatherValues] take one value from a rank, whose length no other need know, and
// return fresh copies. A type without pointers, a slice of such a type, and a string travel as they lie in memory; an
// empty slice arrives as nil. Any other type goes through [encoding/gob], which leaves out unexported fields.
// All ranks must give the same type.
//
// # Failure
//
// A call with a bad argument returns [ErrArgument] before it involves other ranks. It does not count as made: ranks
// whose own arguments were right still wait for it, so make it again or end the job, and do not go on to the next.
// Any failure that other ranks see breaks the communicator for good: every later call on it returns the same error.
// That includes a context that ends while a call waits, which is the only time that a context is looked at.
// Only a receive that no message has matched can be given up without harm.
package tutti
