#include "comm.h"

#include <pthread.h>
#include <stdlib.h>

#include "../api/guest.h"
#include "session.h"

const char intercommunicator[] = "intercommunicator";

/* The ring of those that are set up. */
static struct comm live = {.previous = &live, .next = &live};
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;

void comm_open(struct comm *comm, handle handle)
{
	int inter;
	host.Comm_test_inter(handle, &inter);
	*comm = (struct comm){.handle = handle, .refusal = inter ? intercommunicator : NULL};
	host.Comm_rank(handle, &comm->rank);
	host.Comm_size(handle, &comm->size);
}

int comm_allgather(void *context, void *dst, const void *src, size_t bytes)
{
	return host.Allgather(src, bytes, host.byte, dst, bytes, host.byte, *(handle *)context);
}

/* Finds the members' ranks in MPI_COMM_WORLD. If one is from another world, then all members find one that is. */
static bool translate(const struct comm *comm, int *ranks)
{
	int *members = ranks + comm->size;
	for (int i = 0; i < comm->size; i++)
		members[i] = i;
	handle group = 0;
	host.Comm_group(comm->handle, &group);
	host.Group_translate_ranks(group, comm->size, members, session.world_group, ranks);
	host.Group_free(&group);
	for (int i = 0; i < comm->size; i++)
		if (ranks[i] == UNDEFINED)
			return false;
	return true;
}

static bool have_arrived(struct muster *muster)
{
	int done;
	status ignored;
	return (muster->code = host.Test(&muster->request, &done, &ignored)) || done;
}

static bool is_revoked(const struct comm *comm)
{
	int revoked = false;
	return host.is_revoked && !host.is_revoked(comm->handle, &revoked) && revoked;
}

/* Waits for the other ranks under the engine's eye. If one never came, the host's calls that follow would hang in silence.
 * It returns false if the host refuses the communicator, as it does a revoked one. */
static bool muster(const struct comm *comm, const int *ranks)
{
	struct muster muster = {session.world, ranks, comm->size, have_arrived, 0, 0};
	if (host.Ibarrier(comm->handle, &muster.request))
		return false;
	if (engine_call(ENTRY_MUSTER, &muster) != TUTTI_OK)
		session_abort("%s", tutti_error());
	return !muster.code && !is_revoked(comm);
}

/* Returns a refusal, or null. */
static const char *create(struct comm *comm, int *ranks)
{
	if (!translate(comm, ranks))
		return "other_world";
	if (!muster(comm, ranks))
		return "host_error";
	handover_open(&comm->handover, comm->handle);
	tutti_comm *made;
	int code = tutti_comm_create(session.world, ranks, comm->size, comm_allgather, &comm->handle, &made);
	if (code == TUTTI_ERR_NO_MEMORY)
		return "pool_full";
	if (code != TUTTI_OK) /* perhaps on this rank alone, which can then neither serve nor pass */
		session_abort("%s", tutti_error());

	/* Inside a node, the host's collectives beat Tutti's over the host's messages. */
	const char *refusal = made->fell_back ? "pool_full" : made->spans_nodes && session.settings.node_only ? "TUTTI_SERVE" : NULL;
	if (refusal)
		tutti_comm_free(made);
	else
		comm->tutti = made;
	return refusal;
}

RARE bool comm_set_up(struct comm *comm)
{
	if (comm->refusal)
		return false;
	int *ranks = malloc(2 * comm->size * sizeof *ranks);
	if (!ranks)
		session_abort("tutti: no memory to set up a communicator");
	comm->refusal = create(comm, ranks);
	free(ranks);
	if (comm->refusal)
		return false;
	pthread_mutex_lock(&live_lock);
	comm->previous = &live;
	comm->next = live.next;
	comm->next->previous = comm;
	live.next = comm;
	pthread_mutex_unlock(&live_lock);
	return true;
}

void comm_close(struct comm *comm)
{
	if (!comm->tutti)
		return;
	pthread_mutex_lock(&live_lock);
	comm->previous->next = comm->next;
	comm->next->previous = comm->previous;
	pthread_mutex_unlock(&live_lock);
	if (tutti_comm_free(comm->tutti) != TUTTI_OK) /* a mismatch that no call could report */
		session_abort("%s", tutti_error());
	comm->tutti = NULL;
}

void comm_close_all(void)
{
	while (live.next != &live)
		comm_close(live.next);
}
