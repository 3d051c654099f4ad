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

/* These are the values of coll.Kind, and plan.Neighbor. */
enum kind {
	BARRIER, BCAST, REDUCE, ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTERV, SCAN, EXSCAN,
	GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, NEIGHBOR
};

/* A rule that says whether calls of so many bytes are left to the host MPI. */
struct host_rule {
	enum kind kind;
	enum verdict { FOR_TUTTI, FOR_HOST, FLAT /* across nodes, with nothing for shared memory to do */ } verdict;
	size_t from, to;
};

struct tutti_comm {
	void *engine; /* its other half, which is pinned */
	int rank, size;
	int degree; /* the length of a NEIGHBOR call's lists */
	bool spans_nodes, crowded;
	bool fell_back;      /* it found no shared memory, and sends messages instead */
	const struct host_rule *host_rules; /* the first that covers a call counts */
	int host_rule_count;
	bool host_is_faster; /* each node has one of its ranks, and nothing says how to send among them */
	bool may_express;
	bool counted;        /* the engine wants to hear of every call */
	struct express *express; /* see express.c; null at first */
	tutti_block *blocks; /* see comm_blocks; null at first */
	struct limits *limits; /* see control.h */
};

/* For tuttiThread. Zero changes nothing. */
struct thread_setup {
	int processors; /* GOMAXPROCS */
	size_t stack;
};

/* For tuttiSettings, which reads them. */
struct settings {
	char **environment;
	const char *const *collectives; /* the names that TUTTI_SERVE may list, up to a null */
	bool served[128];               /* for each of them */
	bool node_only, serve_devices, stats, profile;
	bool chooses; /* it leaves to the host what that does faster */
	double start_timeout; /* in seconds */
};

/* An allreduce in place, by maximum or else by bitwise or. With one, the engine needs no allgather, and nothing that it
 * exchanges grows with the ranks. Returns 0 on success. */
typedef int combine_fn(void *context, uint32_t *words, size_t count, bool by_maximum);

/* What a host that times the program's calls says of itself. */
struct observer {
	const char *library;
	bool only_collectives;
};

/* For tuttiStart. */
struct start {
	char **environment;
	const tutti_host *host;
	combine_fn *combine; /* may be null */
	struct tutti_comm *world;
	const struct observer *observer; /* null unless the host times the program's calls itself */
};

/* A rank's neighbours, as for engine.Comm's SetEdges. */
struct edges {
	int *from, *to;
	int in, out;
	bool is_grid;
};

/* For tuttiCreate. */
struct creation {
	struct tutti_comm *peer, *comm;
	const int *ranks; /* null for all of the job's, in order */
	int size;
	tutti_allgather_fn *allgather;
	combine_fn *combine; /* if not null, takes the place of allgather */
	void *context;
	uint64_t key;              /* if not 0, takes the place of both, as in engine.Comm's Meet */
	const struct edges *edges; /* may be null */
	enum { LIKE_ANY, THE_WORLD, NOT_THE_WORLD } identity; /* for errors to name it by */
	bool is_of_request;        /* it is a persistent request's channel */
};

/* For tuttiAwaitMembers: those of a communicator that is about to be created. */
struct members {
	struct tutti_comm *peer;
	const int *ranks; /* as in a creation */
	int size;
	bool (*arrived)(struct members *);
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

/* What a buffer stands for, if that has gaps. The buffer is then only room for its packed form, of which the engine
 * fills or empties as much as it needs. */
struct gapped {
	/* Copies between the bytes of the packed form that start at from, and the memory at packed. */
	void (*convert)(const struct gapped *, bool unpacks, size_t from, char *packed, size_t bytes);
	const void *type;
	char *elements;
	bool is_input, is_output;
};

/* For tuttiRun: a coll.Call whose buffers have been checked. */
struct call {
	struct tutti_comm *comm;
	enum kind kind;
	int root;
	bool in_place;
	const tutti_op *op;
	size_t element_size;
	struct buffer dst, src;
	const struct gapped *gapped; /* null, or one for src and one for dst; convert is null in one that has no gaps */
	const char *name; /* the host's, for statistics and errors, if it has its own */
	bool may_learn;   /* if so, the engine sets */
	int short_steps;  /* to the length of the plan, where it would like to hand that over */
};

/* A plan of one iteration, inside a node. */
struct short_plan {
	uint64_t what, length; /* of its signature */
	void *steps;           /* board.ShortStep */
	int count, scratch;
};

/* For tuttiLearn, which fills in the last call's plan, and the port's board.Express unless that is null. */
struct plan_export {
	struct tutti_comm *comm;
	void *port;
	struct short_plan *plan;
};

/* For tuttiAdvance, which does what it can of a call without waiting. */
struct attempt {
	struct call *call;
	bool begun;
	bool lingers;   /* it may spin for a moment */
	int pending;    /* these two are */
	int64_t waited; /* an engine.Look */
	bool done, moved;
};

/* For tuttiAttend: as for engine.Comm's Attend. Work returns a wait.Outcome. */
struct attendance {
	struct tutti_comm *world;
	enum { ATTEND, NUDGE, DISMISS } duty;
	int (*work)(void);
};

enum { IDLE, STUCK, MOVED };

/* For tuttiAssist: as for board.Port's Assist. */
struct assist {
	const struct call *call;
	const void *step;
	void *data; /* afterwards, what has been taken */
	struct attempt *attempt; /* null if it is to wait; else its done is the step's */
};

/* Returns the length of a call's lists of blocks. */
static inline int width_of(const struct call *call) { return call->kind == NEIGHBOR ? call->comm->degree : call->comm->size; }

static inline bool reduces(enum kind kind) { return kind >= REDUCE && kind <= EXSCAN; }

/* As coll.Call's Length. */
static inline size_t length_of(const struct call *call)
{
	enum kind kind = call->kind;
	return kind == BCAST || kind == SCATTER || kind == SCATTERV ? call->dst.bytes : kind == ALLTOALL ? call->src.each : call->src.bytes;
}

struct tutti_request {
	uintptr_t engine; /* a handle for its other half; a message needs no more */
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

/* For tuttiCount: a call that the host has run itself or, without a why, that stepper.c has. */
struct passed {
	struct tutti_comm *comm;
	const char *name, *why;
	size_t bytes;
};

/* These are the indices of profile.Classes. */
enum class { COLLECTIVE, POINT_TO_POINT, ONE_SIDED, IO, MANAGEMENT };

/* One call of the program's, with times in nanoseconds on CLOCK_MONOTONIC. The texts are constants. */
struct timed_call {
	const char *name;
	int64_t start, end;
	enum class class;
	int64_t calls; /* more than one in the total of a function */
	uintptr_t request; /* or 0. With a communicator the call starts that request, and without it waits for it or tests it. */
	/* The rest is for a collective. */
	int communicator; /* from tuttiNameComm, or 0 for any other call */
	int root;         /* or -1 */
	int site_weight;  /* how many calls this one stands for in the site's cost */
	uintptr_t site;   /* a return address, or 0 */
	const char *passed_for;
	size_t bytes;
};

/* For tuttiRecord. */
struct timed_calls {
	struct tutti_comm *world;
	const struct timed_call *list;
	int count;
};

/* For tuttiNameComm, which sets the number. Communicators with the same ranks and name get the same. */
struct comm_name {
	struct tutti_comm *world;
	const int *ranks; /* as in a creation */
	int size;         /* 0 if it has ranks of two groups, or of another job */
	const char *name;
	int number;
};

#endif
