/* Tutti's tasks as the program's requests.
 *
 * A task's handle is that of an inactive persistent request of the host's, so the host can convert it for Fortran, and
 * none of its own has the same. The host sees it only to make it and to free it. */
#ifndef TUTTI_REQUESTS_H
#define TUTTI_REQUESTS_H

#include "../shim/task.h"

struct own_request {
	handle handle;
	bool is_hosts;  /* it is only followed, and has no task */
	bool is_active; /* started, and not yet completed by the program */
	bool was_asked; /* MPI_Request_get_status or its kin has told the program of its end, so it may be freed */

	/* For the call that has found it in an array. */
	int index;
	struct own_request *next_found;

	struct own_request *same_hash;
	struct own_request *previous, *next; /* of those that are in use, or else of the spare ones */
	struct timed_call description;
	struct task task;
};

/* Without any, the host's calls cost a look at this. */
extern atomic_int requests_in_use;

/* Returns false if the host must run a non-blocking collective. Otherwise *code is MPI's code. */
bool requests_begin(handle comm, const struct request *request, void *place, int *code);

/* Takes over a persistent collective that the host has made, if Tutti is to serve it. Returns MPI's code. */
int requests_adopt(handle comm, const struct request *request, void *place);

/* Returns null for one of the host's. */
struct own_request *requests_find(handle handle);

void requests_start(struct own_request *r);

/* Makes one that has ended inactive, and returns the handle that the program is to have. */
handle requests_complete(struct own_request *r);

/* Forgets one that it follows, or an inactive persistent one, whose handle is then the host's again. */
void requests_forget(struct own_request *r);

/* What a task needs until it is closed: the handle of a datatype or of an operation, or a struct comm. */
enum need { NEEDS_TYPE, NEEDS_OP, NEEDS_COMM };

/* Reports whether a request needs something. If so, it is freed once none does, by a function that gets its address. */
bool requests_put_off(enum need kind, handle thing, int (*release)(void *place));

/* Describes a new request for the profile. Tutti follows the host's too then, so that it can tell what a wait is for. */
void requests_observe(handle comm, const struct request *request, const void *place);

#endif
