/* One call of a collective: from MPI's arguments to a call for the engine, and back. */
#ifndef TUTTI_OPERATION_H
#define TUTTI_OPERATION_H

#include "collectives.h"
#include "comm.h"
#include "reduction.h"
#include "side.h"

/* The arguments, which last only as long as the program's call. */
struct request {
	enum collective collective;
	enum form form;
	bool large; /* its lists hold 64-bit numbers */
	int root;
	handle op;
	const struct layout *send, *receive;
};

/* As TUTTI_SERVE and TUTTI_STATS spell them, one form after the other, up to a null. */
extern const char *const collective_names[];

static inline int number_of(const struct request *request) { return request->form * ALL_COLLECTIVES + request->collective; }

static inline const char *name_of(const struct request *request) { return collective_names[number_of(request)]; }

enum kind kind_of(const struct request *request);

/* It points into itself. An initialiser would clear it with a string instruction, a tenth of a short call. */
struct operation {
	struct call call;
	struct reduction reduction;
	tutti_block *blocks; /* room for the call's lists */
	bool plain;          /* the call has the program's own memory, and needs none of what follows */
	bool staged;         /* a buffer is on a device */
	bool delivers;       /* the output is the program's to get */
	struct side in, out;
	struct gapped gapped[2];
};

/* Describes a call on a communicator that is set up. Blocks is room for its lists; if it is null, the communicator's is
 * taken. Returns null, or why the host must run it. */
const char *operation_describe(struct operation *o, const struct comm *comm, const struct request *request, tutti_block *blocks);

enum weight operation_weigh(const struct operation *o);

/* Packs the input, and completes and checks the call. Returns MPI's code, or FAILED. Close must follow either way.
 * The request is needed only the first time. */
int operation_open(struct operation *o, const struct comm *comm, const struct request *request);

/* Returns null, or why the rules leave an open call to the host. */
const char *operation_verdict(const struct operation *o);

/* Delivers the output if code is 0. Returns the code for the whole. */
int operation_close(struct operation *o, int code);

/* Has the host catch up with what it would have read in the call. */
void operation_catch_up(const struct operation *o);

/* Returns the length under which the engine would count a valid call. */
size_t operation_length(const struct comm *comm, const struct request *request);

enum { FAILED = -1 }; /* for the reason that tutti_error gives */

#endif
