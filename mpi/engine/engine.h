/* What passes between the C libraries and the engine, which is Go. They are built together, so it may change. */
#ifndef TUTTI_ENGINE_H
#define TUTTI_ENGINE_H

#include <stdbool.h>
#include <stdint.h>

#include "../include/tutti.h"

/* Marks a function that the usual call does not need, and that must stay out of its path. */
#define RARE __attribute__((cold, noinline))

enum { ERROR_SIZE = 1024 };

/* Every entry point takes one of the structs below, and writes why it failed into error. */
typedef int engine_entry(void *arguments, char *error);

/* These are the values of coll.Kind. */
enum kind {
	BARRIER, BCAST, REDUCE, ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTERV, SCAN, EXSCAN,
	GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, KINDS
};

/* A rule that says whether calls of so many bytes are left to the host MPI. */
struct verdict {
	enum kind kind;
	bool to_host;
	size_t from, to;
};

enum { POCKETS = 8, POCKET_SIZE = 4096 };

/* An sm.Express, and what express.c keeps. All is zero where there is none. */
struct express {
	uintptr_t number, floor, posted, ledger, segment, seats, rings, bell, failure;
	uint64_t pockets;
	uint32_t depth, stride;
	uint32_t below[KINDS];
	bool crowded;
	bool counted; /* the engine wants to hear of every call */
	uint32_t next_pocket;
	uint64_t pocketed[POCKETS]; /* the stamp of the message in each */
};

struct tutti_comm {
	void *engine; /* its other half, which is pinned */
	int rank, size;
	bool spans_nodes;
	bool fell_back;      /* it found no shared memory, and sends messages instead */
	const struct verdict *verdicts; /* the first that covers a call counts */
	int verdict_count;
	struct express express;
	tutti_block *blocks; /* two lists with an entry for each rank, for the current call */
};

/* For tuttiThread. Zero changes nothing. */
struct newcomer {
	int processors; /* GOMAXPROCS */
	size_t stack;
};

/* For tuttiSettings, which reads them. */
struct settings {
	char **environment;
	const char *const *collectives; /* the names that TUTTI_SERVE may list, up to a null */
	unsigned served;                /* a bit for each of them */
	bool node_only, serve_devices, stats;
	double start_timeout; /* in seconds */
};

/* For tuttiStart. */
struct start {
	char **environment;
	const tutti_host *host;
	struct tutti_comm *world;
};

/* For tuttiCreate. */
struct creation {
	struct tutti_comm *peer, *comm;
	const int *ranks;
	int size;
	tutti_allgather_fn *allgather;
	void *context;
};

/* For tuttiMuster. */
struct muster {
	struct tutti_comm *peer;
	const int *ranks;
	int size;
	bool (*arrived)(struct muster *);
	uintptr_t request; /* the host's, for arrived, */
	int code;          /* and what it has said of it */
};

/* A coll.Buffer. */
struct buffer {
	char *data;
	size_t bytes;
	size_t each;               /* the length of every rank's block, */
	const tutti_block *blocks; /* or else their list */
};

/* Returns a rank's block, or all of a buffer that is not divided. */
static inline tutti_block block_of(const struct buffer *buffer, int rank)
{
	if (buffer->blocks)
		return buffer->blocks[rank];
	if (buffer->each)
		return (tutti_block){buffer->data + rank * buffer->each, buffer->each};
	return (tutti_block){buffer->data, buffer->bytes};
}

/* For tuttiRun: a coll.Call whose buffers have been checked. */
struct call {
	struct tutti_comm *comm;
	enum kind kind;
	int root;
	bool in_place;
	const tutti_op *op;
	size_t element_size;
	struct buffer dst, src;
	const char *name; /* the host's, for statistics and errors, if it has its own */
};

static inline bool reduces(enum kind kind) { return kind >= REDUCE && kind <= EXSCAN; }

/* As coll.Call's Length. */
static inline size_t length_of(const struct call *call)
{
	enum kind kind = call->kind;
	return kind == BCAST || kind == SCATTER || kind == SCATTERV ? call->dst.bytes : kind == ALLTOALL ? call->src.each : call->src.bytes;
}

struct tutti_request {
	void *engine; /* its other half, which is pinned */
	struct tutti_comm *comm;
	struct tutti_comm given;             /* to the work; the engine fills in its other half */
	void (*run)(struct tutti_request *); /* the work, and sets what follows */
	int code;
	char error[ERROR_SIZE];
	tutti_work_fn *work;
	void *context;
};

/* For tuttiRequest. */
struct order {
	struct tutti_request *request;
	enum verb { CREATE, START, TEST, WAIT, RELEASE } verb;
	bool done;
};

/* For tuttiCount: a call that the host has run itself or, without a why, that express.c has. */
struct passed {
	struct tutti_comm *comm;
	const char *name, *why;
	size_t bytes;
};

#endif
