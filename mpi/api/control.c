/* The C API's timeouts, cancel and abort, its shared buffers, and progress. */
#include "../engine/control.h"

#include <stdio.h>
#include <unistd.h>

#include "guest.h"

int tutti_comm_set_timeout(tutti_comm *comm, double seconds)
{
	const double century = 100 * 365 * 86400.0;
	if (!comm || !(seconds >= 0))
		return fail(TUTTI_ERR_ARGUMENT, "tutti: set_timeout: it needs a communicator, and seconds that are 0 or more");
	int64_t nanoseconds = seconds > century ? 0 : seconds > 0 && seconds < 1e-9 ? 1 : (int64_t)(seconds * 1e9 + 0.5);
	__atomic_store_n(&comm->limits->timeout, nanoseconds, __ATOMIC_SEQ_CST);
	return TUTTI_OK;
}

void tutti_comm_cancel(tutti_comm *comm)
{
	if (comm)
		__atomic_store_n(&comm->limits->cancelled, 1, __ATOMIC_SEQ_CST);
}

void tutti_abort(tutti_comm *comm, const char *reason)
{
	enum { STATUS_ABORTED = 86 };
	struct ending ending = {comm, reason ? reason : "it gave no reason"};
	fflush(NULL);
	if (comm)
		engine_call_on_sockets(ENTRY_ABORT, &ending); /* returns only in the child of a fork */
	fprintf(stderr, "tutti: aborted: %s\n", ending.reason);
	_exit(STATUS_ABORTED);
}

int tutti_alloc(tutti_comm *comm, size_t bytes, void **memory)
{
	if (!comm || !memory)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: alloc: it needs a communicator, and the address of a pointer");
	struct allocation allocation = {comm, bytes, NULL};
	int code = bytes ? engine_call(ENTRY_ALLOC, &allocation) : TUTTI_OK;
	*memory = allocation.memory;
	return code;
}

int tutti_free(tutti_comm *comm, void *memory)
{
	if (!comm)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: free: the communicator is null");
	return memory ? engine_call(ENTRY_DEALLOC, &(struct allocation){comm, 0, memory}) : TUTTI_OK;
}

int tutti_progress(tutti_comm *comm)
{
	return comm ? engine_call(ENTRY_PROGRESS, comm) : fail(TUTTI_ERR_ARGUMENT, "tutti: progress: the communicator is null");
}
