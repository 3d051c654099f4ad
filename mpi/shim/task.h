/* A non-blocking or persistent collective that Tutti serves. The way in makes it a request of the host's kind.
 *
 * A communicator's non-blocking calls take turns with its blocking ones, since MPI has all ranks start them in one order.
 * Persistent ones may be started in any order, so each has a channel of its own. */
#ifndef TUTTI_TASK_H
#define TUTTI_TASK_H

#include "serve.h"

/* It starts as zeros, and may be used again after task_close. */
struct task {
	struct queued queued;
	struct comm *comm; /* the program's */
	bool is_persistent;
	bool is_open; /* its operation is */
	int code;     /* of its last start */
	struct comm channel;
	tutti_block *blocks;
	int room; /* in those */
	struct operation operation;
};

/* Returns false if the host must run the call. Otherwise *code is MPI's code, and unless that is an error, task_close must follow. */
bool task_open(struct task *task, struct comm *comm, const struct request *request, int *code);

/* Reports whether it has ended already. */
bool task_start(struct task *task);

/* Follows the end. Delivers the output the first time, and returns MPI's code. */
int task_finish(struct task *task);

/* Calls a function with each datatype that must stay valid until the task is closed. */
void task_each_type(const struct task *task, void (*visit)(handle type, void *context), void *context);

/* Returns the operation that must, or 0. */
handle task_op(const struct task *task);

void task_close(struct task *task);

#endif
