/* The MPI twin of package bench, whose files of the same names give the reasons. */
#ifndef DRIVER_H
#define DRIVER_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORLD MPI_COMM_WORLD

enum { PERIOD = 127, LARGEST_ELEMENT = 16 };
enum length { NONE, ONE, PER_RANK, PER_NEIGHBOR };
enum form { BLOCKING, NONBLOCKING, PERSISTENT };
enum computing { NOTHING, BUSY, POLL, SLEEP };
enum method { GATED, BARRIER, LOOP, OSU };

struct trial;

/* A block of output is the reduction of one block of input over the ranks [from, to). */
struct origin {
	int from, to, block;
};

struct shape {
	enum length root, others;
};

struct operation {
	const char *name;
	void (*call)(struct trial *); /* makes it, starts it or prepares it, by the trial's form */
	struct shape src, dst;
	struct origin (*origin)(const struct trial *, int block);
	int messages; /* in one call between a pair of ranks; 0 for a collective */
};

struct element {
	const char *name;
	MPI_Datatype type;
	size_t size;
	void (*store)(void *at, int value);
};

struct reduction {
	const char *name;
	MPI_Op op;
	int least, spread, neutral;
	int (*apply)(int, int);
};

/* What a rank does between the start of a request and its wait. */
struct work {
	enum computing computing;
	int64_t nanoseconds, parts, steps; /* in each part */
};

struct trial {
	struct operation op;
	enum form form;
	MPI_Comm comm;
	MPI_Request request;
	struct work meanwhile;
	struct element element;
	struct reduction reduction;
	bool reduces, in_place;
	int group, groups;
	int rank, ranks, root; /* in the group */
	int count, round;
	int *counts, *offsets;
	char *src, *dst;
	size_t src_bytes, dst_bytes;
	void *send, *receive; /* src and dst as MPI takes them: one may be MPI_IN_PLACE */
	void *allocated[2];
	char own[2 * PERIOD * LARGEST_ELEMENT];
};

struct timer {
	enum method method;
	bool warm;
	int64_t skew, budget; /* in nanoseconds */
	enum computing overlap;
};

/* main.c */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* operations.c and elements.c. Each fails on a name that it lacks. */
struct operation find_operation(const char *name, enum form *);
struct element find_element(const char *name);
struct reduction find_reduction(const char *name);
int partner(const struct trial *);
int neighbors(const struct trial *);
int neighbor(const struct trial *, int nth);

/* calls.c. Opening and closing are collective. */
void call_open(struct trial *);
void call(struct trial *);
void call_close(struct trial *);
typedef int mpi_function();
mpi_function *find_persistent(const char *collective);

/* overlap.c. The request may be null. */
struct work work_lasting(enum computing, int64_t nanoseconds);
void compute(const struct work *, MPI_Request *);

/* trial.c */
void trial_open(struct trial *, bool page_aligned);
void trial_refill(struct trial *);
void trial_spoil(struct trial *);
void trial_check(const struct trial *);
void trial_close(struct trial *);

/* gate.c. Opening is collective, and fails on all ranks unless they share a machine. */
bool gate_open(void);
bool gate_is_open(void);
void gate_pass(void);

/* timer.c. Rank 0 prints what is measured. */
int64_t now(void);
void measure(const struct timer *, struct trial *);

/* Returns the row of a table that has the name. */
#define RETURN_NAMED(table, wanted) \
	for (size_t i = 0; i < sizeof table / sizeof *table; i++) \
		if (strcmp(table[i].name, wanted) == 0) \
			return table[i]; \
	fail("MPI has no %s; leave it out of a race", wanted)

#endif
