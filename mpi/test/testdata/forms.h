/* Has a program's blocking collectives take the form that $FORM names: immediate or persistent. It follows check.h. */
#if OMPI_MAJOR_VERSION == 4
#include <mpi-ext.h>
#define INIT(Name) MPIX_##Name##_init
#else
#define INIT(Name) MPI_##Name##_init
#endif

static MPI_Request form_request;

static inline bool is_form(const char *form) { return getenv("FORM") && strcmp(getenv("FORM"), form) == 0; }

static inline int run_once(int code)
{
	code = code ? code : MPI_Start(&form_request);
	code = code ? code : MPI_Wait(&form_request, MPI_STATUS_IGNORE);
	return code ? code : MPI_Request_free(&form_request);
}

#define IN_FORM(Name, name, ...) \
	(is_form("immediate") ? MPI_I##name(__VA_ARGS__, &form_request) ?: MPI_Wait(&form_request, MPI_STATUS_IGNORE) \
	 : is_form("persistent") ? run_once(INIT(Name)(__VA_ARGS__, MPI_INFO_NULL, &form_request)) : (MPI_##Name)(__VA_ARGS__))

#define MPI_Barrier(...) IN_FORM(Barrier, barrier, __VA_ARGS__)
#define MPI_Bcast(...) IN_FORM(Bcast, bcast, __VA_ARGS__)
#define MPI_Reduce(...) IN_FORM(Reduce, reduce, __VA_ARGS__)
#define MPI_Allreduce(...) IN_FORM(Allreduce, allreduce, __VA_ARGS__)
#define MPI_Reduce_scatter_block(...) IN_FORM(Reduce_scatter_block, reduce_scatter_block, __VA_ARGS__)
#define MPI_Reduce_scatter(...) IN_FORM(Reduce_scatter, reduce_scatter, __VA_ARGS__)
#define MPI_Scan(...) IN_FORM(Scan, scan, __VA_ARGS__)
#define MPI_Exscan(...) IN_FORM(Exscan, exscan, __VA_ARGS__)
#define MPI_Gather(...) IN_FORM(Gather, gather, __VA_ARGS__)
#define MPI_Gatherv(...) IN_FORM(Gatherv, gatherv, __VA_ARGS__)
#define MPI_Scatter(...) IN_FORM(Scatter, scatter, __VA_ARGS__)
#define MPI_Scatterv(...) IN_FORM(Scatterv, scatterv, __VA_ARGS__)
#define MPI_Allgather(...) IN_FORM(Allgather, allgather, __VA_ARGS__)
#define MPI_Allgatherv(...) IN_FORM(Allgatherv, allgatherv, __VA_ARGS__)
#define MPI_Alltoall(...) IN_FORM(Alltoall, alltoall, __VA_ARGS__)
#define MPI_Alltoallv(...) IN_FORM(Alltoallv, alltoallv, __VA_ARGS__)
#define MPI_Alltoallw(...) IN_FORM(Alltoallw, alltoallw, __VA_ARGS__)
#define MPI_Neighbor_allgather(...) IN_FORM(Neighbor_allgather, neighbor_allgather, __VA_ARGS__)
#define MPI_Neighbor_allgatherv(...) IN_FORM(Neighbor_allgatherv, neighbor_allgatherv, __VA_ARGS__)
#define MPI_Neighbor_alltoall(...) IN_FORM(Neighbor_alltoall, neighbor_alltoall, __VA_ARGS__)
#define MPI_Neighbor_alltoallv(...) IN_FORM(Neighbor_alltoallv, neighbor_alltoallv, __VA_ARGS__)
#define MPI_Neighbor_alltoallw(...) IN_FORM(Neighbor_alltoallw, neighbor_alltoallw, __VA_ARGS__)
