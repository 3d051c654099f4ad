#include "lookup.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "../shim/session.h"
#include "requests.h"

_Thread_local handle being_freed;
_Thread_local bool making_for_some;

static int key;
static atomic_ulong deletions; /* each may free a handle for reuse, and so empties every thread's cache */

static _Thread_local struct cached {
	handle handle;
	unsigned long deletions;
	struct comm *comm;
} cache[8];

static int release(void *place)
{
	struct comm *comm = *(struct comm **)place;
	comm_close(comm);
	free(comm);
	return 0;
}

static int delete(handle freed, int key, void *value, void *extra)
{
	(void)freed, (void)key, (void)extra;
	struct comm *comm = value;
	deletions++;
	comm->handle = host.world; /* whose handler gets the errors of its requests from now on */
	return session.world && requests_put_off(NEEDS_COMM, (handle)comm, release) ? 0 : release(&comm);
}

static struct comm *unopened(uint64_t id)
{
	struct comm *comm = calloc(1, sizeof *comm);
	if (!comm)
		session_abort("tutti: no memory to set up a communicator");
	comm->id = id;
	return comm;
}

static int copy(handle handle, int key, void *extra, void *parent, void *child, int *copied)
{
	(void)handle, (void)key, (void)extra;
	uint64_t id = making_for_some ? 0 : comm_next_id(parent);
	if ((*copied = id != 0))
		*(struct comm **)child = unopened(id);
	return 0;
}

void lookup_start(void)
{
	enum { WORLD_ID = 1, SELF_ID };
	static bool started;
	if (!session.world || started || host.Comm_create_keyval(copy, delete, &key, NULL))
		return;
	started = true;
	host.Comm_set_attr(host.world, key, unopened(WORLD_ID));
	host.Comm_set_attr(host.self, key, unopened(SELF_ID));
}

RARE static struct comm *attribute_of(handle handle)
{
	struct comm *comm;
	int found;
	if (host.Comm_get_attr(handle, key, &comm, &found))
		return NULL;
	if (!found)
		host.Comm_set_attr(handle, key, comm = unopened(0));
	if (!comm->handle)
		comm_open(comm, handle);
	return comm;
}

void lookup_note_child(handle parent, handle child)
{
	struct comm *comm = lookup(parent);
	uint64_t id = comm ? comm_next_id(comm) : 0;
	if (id && child != host.comm_null)
		host.Comm_set_attr(child, key, unopened(id));
}

struct comm *lookup(handle handle)
{
	if (!handle || handle == host.comm_null || handle == being_freed)
		return NULL;
	struct cached *cached = &cache[(uint64_t)handle * 0x9e3779b97f4a7c15 >> 61];
	unsigned long now = deletions;
	if (cached->handle != handle || cached->deletions != now)
		*cached = (struct cached){handle, now, attribute_of(handle)};
	return cached->comm;
}
