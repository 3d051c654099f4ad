/* Runs one of MPI's collectives, or decides that the host must. */
#ifndef TUTTI_SERVE_H
#define TUTTI_SERVE_H

#include "collectives.h"
#include "comm.h"
#include "side.h"

struct request {
	enum collective collective;
	bool large; /* its lists hold 64-bit numbers */
	int root;
	handle op;
	const struct layout *send, *receive;
};

/* As TUTTI_SERVE and TUTTI_STATS spell them, up to a null. */
extern const char *const collective_names[];

/* Returns false if the host must run the call. Otherwise *code is MPI's code for the outcome. */
bool serve(struct comm *comm, const struct request *request, int *code);

/* Why it last did so in this thread, as TUTTI_STATS says it. */
extern _Thread_local const char *serve_passed_for;

/* Returns the length under which the engine would count a valid call. */
size_t serve_length(const struct comm *comm, const struct request *request);

#endif
