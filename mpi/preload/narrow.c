#include "narrow.h"

#include <pthread.h>
#include <stdlib.h>

#include "../shim/topology.h"

enum { ERR_COUNT = 2 }; /* in every ABI */

/* A layout with ints. */
struct narrow {
	void *buffer;
	int count, *counts;
	const void *displacements;
	handle type;
	const void *types;
};

/* The lengths of the lists that the host will read on this rank, or -1 for a side that it ignores altogether. */
struct lengths {
	int send, receive;
};

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static int (*test_inter)(handle, int *), (*own_rank)(handle, int *), (*local_size)(handle, int *), (*remote_size)(handle, int *);

/* The program may use sessions, and so not have called MPI_Init. Even an unknown ABI passes its handles in words. */
static void prepare(void)
{
	if (!host.handle_mask && host_recognise() && !host.handle_mask)
		host.handle_mask = UINTPTR_MAX;
	test_inter = host_function("PMPI_Comm_test_inter");
	own_rank = host_function("PMPI_Comm_rank");
	local_size = host_function("PMPI_Comm_size");
	remote_size = host_function("PMPI_Comm_remote_size");
}

void narrow_prepare(void) { pthread_once(&prepared, prepare); }

static bool is_in_place(const struct layout *layout) { return layout->buffer && layout->buffer == host.in_place; }

static struct lengths lengths_of(const struct request *request, handle comm)
{
	int inter = 0, rank = 0, size = 0;
	if (test_inter)
		test_inter(comm, &inter);
	own_rank(comm, &rank);
	local_size(comm, &size);
	int peers = size;
	if (inter)
		remote_size(comm, &peers);

	int mpi_root = host.abi == ABI_MPICH ? -3 : -4;
	bool is_root = inter ? request->root == mpi_root : request->root == rank, is_leaf = !inter || request->root >= 0;
	struct lengths both = {peers, peers};
	struct edges edges;
	if (kind_of(request) == NEIGHBOR)
		return topology_count(comm, &edges) ? (struct lengths){edges.out, edges.in} : (struct lengths){0, 0};
	switch (request->collective) {
	case IS_Gather: case IS_Gatherv:
		both = (struct lengths){is_leaf ? 0 : -1, is_root ? peers : -1};
		break;
	case IS_Scatter: case IS_Scatterv:
		both = (struct lengths){is_root ? peers : -1, is_leaf ? 0 : -1};
		break;
	case IS_Bcast: case IS_Reduce:
		return is_root || is_leaf ? both : (struct lengths){-1, -1};
	case IS_Reduce_scatter: case IS_Reduce_scatter_block: case IS_Allreduce: case IS_Scan: case IS_Exscan:
		return (struct lengths){size, size};
	default:
		break;
	}
	return (struct lengths){is_in_place(request->send) ? -1 : both.send, is_in_place(request->receive) ? -1 : both.receive};
}

static int *narrow_list(const int64_t *list, int length, int *room, bool *fits)
{
	for (int i = 0; list && i < length; i++)
		*fits &= (room[i] = list[i]) == list[i];
	return list && length >= 0 ? room : NULL;
}

static struct narrow narrow(const struct layout *wide, int length, int *room, bool *fits)
{
	int count = length < 0 ? 0 : wide->count;
	*fits &= length < 0 || count == wide->count;
	return (struct narrow){(void *)wide->buffer, count, narrow_list(wide->counts, length, room, fits),
	                       wide->by_address ? wide->displacements : narrow_list(wide->displacements, length, room + (length > 0 ? length : 0), fits),
	                       wide->type, wide->types};
}

/* Every argument passes in a word, and a function does not mind getting too many. */
#define WORDS intptr_t, intptr_t, intptr_t, intptr_t
#define CALL_WITH(a, b, c, d, e, f, g, h, i, j, k, l, ...) ((int (*)(WORDS, WORDS, WORDS))function)(a, b, c, d, e, f, g, h, i, j, k, l)
#define CALL(...) CALL_WITH(__VA_ARGS__, last[0], last[1], last[2], 0, 0, 0, 0, 0, 0)
#define W(pointer) (intptr_t)(pointer)

static int call(void *function, const struct request *request, struct narrow s, struct narrow r, const intptr_t last[3])
{
	intptr_t from = W(s.buffer), to = W(r.buffer), op = request->op, root = request->root;
	switch (request->collective) {
	case IS_Bcast:
		return CALL(to, r.count, r.type, root);
	case IS_Reduce:
		return CALL(from, to, s.count, s.type, op, root);
	case IS_Reduce_scatter:
		return CALL(from, to, W(s.counts), s.type, op);
	case IS_Gather: case IS_Scatter:
		return CALL(from, s.count, s.type, to, r.count, r.type, root);
	case IS_Gatherv:
		return CALL(from, s.count, s.type, to, W(r.counts), W(r.displacements), r.type, root);
	case IS_Scatterv:
		return CALL(from, W(s.counts), W(s.displacements), s.type, to, r.count, r.type, root);
	case IS_Allgather: case IS_Alltoall: case IS_Neighbor_allgather: case IS_Neighbor_alltoall:
		return CALL(from, s.count, s.type, to, r.count, r.type);
	case IS_Allgatherv: case IS_Neighbor_allgatherv:
		return CALL(from, s.count, s.type, to, W(r.counts), W(r.displacements), r.type);
	case IS_Alltoallv: case IS_Neighbor_alltoallv:
		return CALL(from, W(s.counts), W(s.displacements), s.type, to, W(r.counts), W(r.displacements), r.type);
	case IS_Alltoallw: case IS_Neighbor_alltoallw:
		return CALL(from, W(s.counts), W(s.displacements), W(s.types), to, W(r.counts), W(r.displacements), W(r.types));
	default: /* the other reductions */
		return CALL(from, to, s.count, s.type, op);
	}
}

/* The host may read a request's lists until that is freed, which it has been once the host gives its handle out again. */
static void keep(int *lists, handle request)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct kept {
		handle request;
		int *lists;
		struct kept *next;
	} *all;
	pthread_mutex_lock(&lock);
	struct kept **link = &all;
	while (*link && (*link)->request != request)
		link = &(*link)->next;
	if (*link || (*link = calloc(1, sizeof **link))) {
		free((*link)->lists);
		(*link)->request = request, (*link)->lists = lists;
	}
	pthread_mutex_unlock(&lock);
}

int narrow_call(void *function, const struct request *request, handle comm, handle info, void *place)
{
	struct lengths lengths = lengths_of(request, comm);
	size_t longest = 1 + abs(lengths.send > lengths.receive ? lengths.send : lengths.receive);
	int *room = malloc(4 * longest * sizeof *room), code = room ? ERR_COUNT : host.err_other;
	bool fits = room;
	if (room) {
		struct narrow send = narrow(request->send, lengths.send, room, &fits);
		struct narrow receive = narrow(request->receive, lengths.receive, room + 2 * longest, &fits);
		if (fits)
			code = call(function, request, send, receive, (intptr_t[]){comm, request->form == PERSISTENT ? W(info) : W(place), W(place)});
	}
	if (!code && place && (request->send->counts || request->receive->counts))
		keep(room, handle_at(place, 0));
	else
		free(room);
	if (!fits && host.Comm_call_errhandler)
		host.Comm_call_errhandler(comm, code);
	return code;
}
