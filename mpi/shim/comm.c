#include "comm.h"

#include <pthread.h>
#include <stdlib.h>

#include "../api/comm.h"
#include "../api/guest.h"
#include "session.h"
#include "topology.h"

const char intercommunicator[] = "intercommunicator";
static const char one_rank_a_node[] = "one_rank_a_node";

/* Setting a communicator up costs about as much as Tutti saves in so many short calls, and many live for only a few. */
enum { WORTH_SETTING_UP = 32 };

/* The ring of those that are set up. */
static struct comm live = {.previous = &live, .next = &live};
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;

void comm_open(struct comm *comm, handle handle)
{
	int inter;
	host.Comm_test_inter(handle, &inter);
	*comm = (struct comm){.handle = handle, .id = inter ? 0 : comm->id, .children = comm->children, .refusal = inter ? intercommunicator : NULL};
	host.Comm_rank(handle, &comm->rank);
	host.Comm_size(handle, &comm->size);
	if (!session.settings.chooses || inter || handle == host.world)
		return;
	if (comm->size == 1 && !topology_count(handle, &(struct edges){0})) /* the host's calls are then at most a copy */
		comm->refusal = one_rank_a_node;
	else
		comm->work_left = WORTH_SETTING_UP;
}

int comm_combine(void *context, uint32_t *words, size_t count, bool by_maximum)
{
	return host.Allreduce(host.in_place, words, count, host.word, by_maximum ? host.max : host.bitwise_or, *(handle *)context);
}

static bool is_like_the_world(const struct comm *comm)
{
	handle group = 0;
	int likeness;
	host.Comm_group(comm->handle, &group);
	host.Group_compare(group, session.world_group, &likeness);
	host.Group_free(&group);
	return likeness == host.identical;
}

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

bool comm_find_members(const struct comm *comm, int **ranks)
{
	*ranks = NULL;
	if (is_like_the_world(comm))
		return true;
	if (!(*ranks = malloc(2 * comm->size * sizeof **ranks)))
		session_abort("tutti: no memory to set up a communicator");
	return translate(comm, *ranks);
}

static bool is_revoked(const struct comm *comm)
{
	int revoked = false;
	return host.is_revoked && !host.is_revoked(comm->handle, &revoked) && revoked;
}

/* The host's non-blocking barrier, which ends when all members have arrived. */
struct barrier {
	struct members members;
	const struct comm *comm;
	handle request;
	bool refused;
};

static bool have_arrived(struct members *members)
{
	struct barrier *b = (struct barrier *)members;
	int done;
	b->refused = host.Test(&b->request, &done, &(status){0}) || is_revoked(b->comm);
	return b->refused || done;
}

/* Waits for the other ranks in the engine, which reports a stall. If one never came, the host's calls that follow would
 * hang in silence. It returns false if the host refuses the communicator, as it does a revoked one. */
static bool await_members(const struct comm *comm, const int *ranks)
{
	struct barrier b = {{session.world, ranks, comm->size, have_arrived}, comm, 0, false};
	if (is_revoked(comm) || host.Ibarrier(comm->handle, &b.request))
		return false;
	if (engine_call(ENTRY_AWAIT_MEMBERS, &b.members) != TUTTI_OK)
		session_abort("%s", tutti_error());
	return !b.refused;
}

static const char *refusal_of(const tutti_comm *made)
{
	if (made->fell_back) /* inside a node, the host's collectives beat Tutti's over the host's messages */
		return "pool_full";
	if (made->spans_nodes && session.settings.node_only)
		return "TUTTI_SERVE";
	return made->host_is_faster && session.settings.chooses ? one_rank_a_node : NULL;
}

static void keep(struct comm *comm, tutti_comm *made)
{
	comm->tutti = made;
	pthread_mutex_lock(&live_lock);
	comm->previous = &live;
	comm->next = live.next;
	comm->next->previous = comm;
	live.next = comm;
	pthread_mutex_unlock(&live_lock);
}

/* Returns a refusal, or null. Given a key for ranks on several nodes, it only notes that they are. */
static const char *create(struct comm *comm, struct creation *creation)
{
	if (session.settings.chooses && session.world->host_is_faster) /* as it then is on any of the world's ranks */
		return one_rank_a_node;
	if (!creation->key && !await_members(comm, creation->ranks))
		return "host_error";
	comm->handover.watches = creation->key ? session.expects_devices : handover_expected(comm->handle);
	tutti_comm *made;
	int code = comm_create(creation, &made);
	if (code == TUTTI_ERR_NO_MEMORY)
		return "pool_full";
	if (code == TUTTI_ERR_ARGUMENT && creation->key) {
		comm->spans_nodes = true;
		return NULL;
	}
	if (code != TUTTI_OK) /* perhaps on this rank alone, which can then neither serve nor pass */
		session_abort("%s", tutti_error());

	const char *refusal = refusal_of(made);
	if (refusal)
		tutti_comm_free(made);
	else
		keep(comm, made);
	return refusal;
}

static bool set_up(struct comm *comm, uint64_t key, bool is_channel)
{
	int *ranks;
	struct edges *edges = topology_read(comm->handle);
	int identity = comm->handle == host.world ? THE_WORLD : NOT_THE_WORLD;
	if (comm_find_members(comm, &ranks))
		comm->refusal = create(comm, &(struct creation){session.world, NULL, ranks, comm->size, NULL, comm_combine, &comm->handle, key, edges, identity, is_channel});
	else
		comm->refusal = "other_world";
	free(ranks);
	if (comm->tutti)
		comm->edges = edges;
	else
		free(edges);
	return comm->tutti;
}

bool comm_set_up(struct comm *comm) { return !comm->refusal && set_up(comm, 0, false); }

bool comm_meet(struct comm *comm) { return !comm->refusal && comm->id && !comm->spans_nodes && set_up(comm, comm->id, false); }

const char *comm_open_channel(struct comm *comm, struct comm *channel)
{
	*channel = (struct comm){.handle = comm->handle, .rank = comm->rank, .size = comm->size, .refusal = comm->refusal};
	uint64_t id = comm_next_id(comm);
	if (!channel->refusal && id && set_up(channel, id, true))
		return NULL;
	if (!channel->refusal)
		set_up(channel, 0, true);
	return channel->refusal;
}

uint64_t comm_next_id(struct comm *comm)
{
	uint64_t id = (comm->id ^ comm->id >> 29) * 0x9e3779b97f4a7c15 + ++comm->children;
	id = (id ^ id >> 32) * 0xd6e8feb86659fd93;
	return comm->id ? id | UINT64_C(1) << 63 : 0;
}

void comm_close(struct comm *comm)
{
	if (!comm->tutti)
		return;
	queue_drain(&comm->queue);
	pthread_mutex_lock(&live_lock);
	comm->previous->next = comm->next;
	comm->next->previous = comm->previous;
	pthread_mutex_unlock(&live_lock);
	if (tutti_comm_free(comm->tutti) != TUTTI_OK) /* a mismatch that no call could report */
		session_abort("%s", tutti_error());
	free(comm->edges);
	comm->tutti = NULL, comm->edges = NULL;
}

void comm_close_all(void)
{
	while (live.next != &live)
		comm_close(live.next);
}
