/* What passes to the engine for the calls that are neither collectives nor messages. */
#ifndef TUTTI_CONTROL_H
#define TUTTI_CONTROL_H

#include "engine.h"

/* What ends a communicator's waits. It is the engine's memory. Any thread may store to it atomically, and needs no
 * entry point for that, as a signal handler must not. */
struct limits {
	int64_t timeout; /* in nanoseconds, or 0 */
	int32_t cancelled;
};

/* For tuttiJobRank, which replaces the rank. */
struct member {
	const struct tutti_comm *comm;
	int rank;
};

/* For tuttiAbort. */
struct ending {
	struct tutti_comm *comm;
	const char *reason;
};

/* For tuttiAlloc, which sets the memory, and tuttiDealloc. */
struct allocation {
	struct tutti_comm *comm;
	size_t bytes;
	void *memory;
};

#endif
