/* Each operation's call, the shape of its buffers, and the result that it must give. */
#include <stdio.h>
#include <string.h>

#include "driver.h"

enum { WINDOW = 16 };

#define BLOCK t->count, t->element.type
#define BLOCKS t->counts, t->offsets, t->element.type
#define REDUCING t->element.type, t->reduction.op
#define CALL(name, Name, Iname, ...) \
	static void name(struct trial *t) \
	{ \
		if (t->form == BLOCKING) \
			MPI_##Name(__VA_ARGS__); \
		else if (t->form == NONBLOCKING) \
			MPI_##Iname(__VA_ARGS__, &t->request); \
		else \
			find_persistent(#Name)(__VA_ARGS__, MPI_INFO_NULL, &t->request); \
	}

CALL(barrier, Barrier, Ibarrier, t->comm)
CALL(bcast, Bcast, Ibcast, t->rank == t->root ? t->src : t->dst, BLOCK, t->root, t->comm)
CALL(reduce, Reduce, Ireduce, t->send, t->receive, t->count, REDUCING, t->root, t->comm)
CALL(allreduce, Allreduce, Iallreduce, t->send, t->receive, t->count, REDUCING, t->comm)
CALL(reduce_scatter, Reduce_scatter_block, Ireduce_scatter_block, t->send, t->receive, t->count, REDUCING, t->comm)
CALL(reduce_scatterv, Reduce_scatter, Ireduce_scatter, t->send, t->receive, t->counts, REDUCING, t->comm)
CALL(scan, Scan, Iscan, t->send, t->receive, t->count, REDUCING, t->comm)
CALL(exscan, Exscan, Iexscan, t->send, t->receive, t->count, REDUCING, t->comm)
CALL(gather, Gather, Igather, t->send, BLOCK, t->receive, BLOCK, t->root, t->comm)
CALL(gatherv, Gatherv, Igatherv, t->send, BLOCK, t->receive, BLOCKS, t->root, t->comm)
CALL(scatter, Scatter, Iscatter, t->send, BLOCK, t->receive, BLOCK, t->root, t->comm)
CALL(scatterv, Scatterv, Iscatterv, t->send, BLOCKS, t->receive, BLOCK, t->root, t->comm)
CALL(allgather, Allgather, Iallgather, t->send, BLOCK, t->receive, BLOCK, t->comm)
CALL(allgatherv, Allgatherv, Iallgatherv, t->send, BLOCK, t->receive, BLOCKS, t->comm)
CALL(alltoall, Alltoall, Ialltoall, t->send, BLOCK, t->receive, BLOCK, t->comm)
CALL(alltoallv, Alltoallv, Ialltoallv, t->send, BLOCKS, t->receive, BLOCKS, t->comm)
CALL(neighbor_allgather, Neighbor_allgather, Ineighbor_allgather, t->send, BLOCK, t->receive, BLOCK, t->comm)
CALL(neighbor_allgatherv, Neighbor_allgatherv, Ineighbor_allgatherv, t->send, BLOCK, t->receive, BLOCKS, t->comm)
CALL(neighbor_alltoall, Neighbor_alltoall, Ineighbor_alltoall, t->send, BLOCK, t->receive, BLOCK, t->comm)
CALL(neighbor_alltoallv, Neighbor_alltoallv, Ineighbor_alltoallv, t->send, BLOCKS, t->receive, BLOCKS, t->comm)

int neighbors(const struct trial *t) { return t->ranks > 2 ? 2 : 1; }
int neighbor(const struct trial *t, int nth) { return (t->rank + t->ranks - 1 + 2 * nth) % t->ranks; }

int partner(const struct trial *t)
{
	int before = (t->root + t->ranks - 1) % t->ranks;
	return t->rank == t->root ? before : t->rank == before ? t->root : -1;
}

static void move(const struct trial *t, int peer, bool sending, int count)
{
	if (sending)
		MPI_Send(t->src, count, t->element.type, peer, 0, t->comm);
	else
		MPI_Recv(t->dst, count, t->element.type, peer, 0, t->comm, MPI_STATUS_IGNORE);
}

/* The root sends so many messages, and its partner answers with so many elements. */
static void converse(const struct trial *t, int messages, int answer)
{
	int peer = partner(t);
	if (peer < 0)
		return;
	while (messages--)
		move(t, peer, t->rank == t->root, t->count);
	move(t, peer, t->rank != t->root, answer);
}

static void pingpong(struct trial *t) { converse(t, 1, t->count); }
static void stream(struct trial *t) { converse(t, WINDOW, 0); }

static void exchange(struct trial *t)
{
	int peer = partner(t);
	if (peer >= 0)
		MPI_Sendrecv(t->src, BLOCK, peer, 0, t->dst, BLOCK, peer, 0, t->comm, MPI_STATUS_IGNORE);
}

#define ORIGIN(name, from, to, of_block) \
	static struct origin name(const struct trial *t, int block) \
	{ \
		(void)t, (void)block; \
		return (struct origin){from, to, of_block}; \
	}

ORIGIN(of_root, t->root, t->root + 1, 0)
ORIGIN(of_partner, partner(t), partner(t) + 1, 0)
ORIGIN(gathered, block, block + 1, 0)
ORIGIN(scattered, t->root, t->root + 1, t->rank)
ORIGIN(transposed, block, block + 1, t->rank)
ORIGIN(total, 0, t->ranks, 0)
ORIGIN(share_of_total, 0, t->ranks, t->rank)
ORIGIN(up_to_self, 0, t->rank + 1, 0)
ORIGIN(before_self, 0, t->rank, 0)
ORIGIN(of_neighbor, neighbor(t, block), neighbor(t, block) + 1, 0)
ORIGIN(passed_on, neighbor(t, block), neighbor(t, block) + 1, block)

#define NAMED(call) #call, call

static const struct operation operations[] = {
	{NAMED(barrier), {NONE, NONE}, {NONE, NONE}, NULL, 0},
	{NAMED(bcast), {ONE, NONE}, {NONE, ONE}, of_root, 0},
	{NAMED(reduce), {ONE, ONE}, {ONE, NONE}, total, 0},
	{NAMED(allreduce), {ONE, ONE}, {ONE, ONE}, total, 0},
	{NAMED(reduce_scatter), {PER_RANK, PER_RANK}, {ONE, ONE}, share_of_total, 0},
	{NAMED(reduce_scatterv), {PER_RANK, PER_RANK}, {ONE, ONE}, share_of_total, 0},
	{NAMED(scan), {ONE, ONE}, {ONE, ONE}, up_to_self, 0},
	{NAMED(exscan), {ONE, ONE}, {ONE, ONE}, before_self, 0},
	{NAMED(gather), {ONE, ONE}, {PER_RANK, NONE}, gathered, 0},
	{NAMED(gatherv), {ONE, ONE}, {PER_RANK, NONE}, gathered, 0},
	{NAMED(scatter), {PER_RANK, NONE}, {ONE, ONE}, scattered, 0},
	{NAMED(scatterv), {PER_RANK, NONE}, {ONE, ONE}, scattered, 0},
	{NAMED(allgather), {ONE, ONE}, {PER_RANK, PER_RANK}, gathered, 0},
	{NAMED(allgatherv), {ONE, ONE}, {PER_RANK, PER_RANK}, gathered, 0},
	{NAMED(alltoall), {PER_RANK, PER_RANK}, {PER_RANK, PER_RANK}, transposed, 0},
	{NAMED(alltoallv), {PER_RANK, PER_RANK}, {PER_RANK, PER_RANK}, transposed, 0},
	{NAMED(pingpong), {ONE, ONE}, {ONE, ONE}, of_partner, 2},
	{NAMED(stream), {ONE, NONE}, {NONE, ONE}, of_partner, WINDOW},
	{NAMED(exchange), {ONE, ONE}, {ONE, ONE}, of_partner, 1},
	{NAMED(neighbor_allgather), {ONE, ONE}, {PER_NEIGHBOR, PER_NEIGHBOR}, of_neighbor, 0},
	{NAMED(neighbor_allgatherv), {ONE, ONE}, {PER_NEIGHBOR, PER_NEIGHBOR}, of_neighbor, 0},
	{NAMED(neighbor_alltoall), {PER_NEIGHBOR, PER_NEIGHBOR}, {PER_NEIGHBOR, PER_NEIGHBOR}, passed_on, 0},
	{NAMED(neighbor_alltoallv), {PER_NEIGHBOR, PER_NEIGHBOR}, {PER_NEIGHBOR, PER_NEIGHBOR}, passed_on, 0},
};

struct operation find_operation(const char *name, enum form *form)
{
	const char *suffix = strstr(name, "_init");
	*form = suffix ? PERSISTENT : *name == 'i' ? NONBLOCKING : BLOCKING;
	char blocking[32];
	snprintf(blocking, sizeof blocking, "%.*s", (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name + (*form == NONBLOCKING));
	RETURN_NAMED(operations, blocking);
}
