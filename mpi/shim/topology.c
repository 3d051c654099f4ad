#include "topology.h"

#include <stdlib.h>

#include "session.h"

static int topology_of(handle comm)
{
	int kind;
	return host.Topo_test(comm, &kind) ? UNDEFINED : kind;
}

static int rank_in(handle comm)
{
	int rank;
	host.Comm_rank(comm, &rank);
	return rank;
}

bool topology_count(handle comm, struct edges *edges)
{
	int kind = topology_of(comm);
	*edges = (struct edges){.is_grid = kind == host.cartesian};
	if (kind == host.distributed_graph)
		return !host.Dist_graph_neighbors_count(comm, &edges->in, &edges->out, &(int){0});
	if (edges->is_grid ? host.Cartdim_get(comm, &edges->in) : kind != host.graph || host.Graph_neighbors_count(comm, rank_in(comm), &edges->in))
		return false;
	edges->out = edges->in *= edges->is_grid ? 2 : 1;
	return true;
}

struct edges *topology_read(handle comm)
{
	struct edges counted;
	if (!topology_count(comm, &counted))
		return NULL;
	int in = counted.in, out = counted.out;
	struct edges *edges = malloc(sizeof *edges + 2 * (in + out) * sizeof(int));
	if (!edges)
		session_abort("tutti: no memory to set up a communicator");
	int *from = (int *)(edges + 1), *to = from + in, *weights = to + out;
	*edges = (struct edges){from, from, in, out, counted.is_grid};
	if (topology_of(comm) == host.distributed_graph)
		host.Dist_graph_neighbors(comm, in, from, weights, out, edges->to = to, weights + in);
	else if (!edges->is_grid)
		host.Graph_neighbors(comm, rank_in(comm), in, from);
	for (int i = 0; edges->is_grid && i < in; i += 2) /* MPI_PROC_NULL is negative in every ABI */
		host.Cart_shift(comm, i / 2, 1, &from[i], &from[i + 1]);
	return edges;
}
