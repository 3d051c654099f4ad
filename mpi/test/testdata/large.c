/* Looks for each large-count form as mpi4py does, and holds it to the form with ints. */
#include <dlfcn.h>

#include "check.h"

enum { MOST = 4, ROOM = 64 };
static int in[ROOM], out[2][ROOM];

/* Lists that are not significant on this rank point nowhere. */
#define ONLY_IF(significant, list) ((significant) ? list : (void *)8)

/* Makes a call in both forms. Every argument is cast to a word, as the two have different types. */
#define BOTH(Name, ...) \
	for (int large = 0; large < 2; large++) { \
		int *to = memcpy(out[large], in, sizeof in); \
		void *ns = large ? (void *)wide_counts : counts, *ds = large ? (void *)wide_places : places; \
		void *bytes = large ? (void *)wide_offsets : offsets; \
		(void)ns, (void)ds, (void)bytes; \
		int (*function)() = dlsym(RTLD_DEFAULT, large ? "MPI_" #Name "_c" : "MPI_" #Name); \
		CHECK(function && function(__VA_ARGS__, comm) == MPI_SUCCESS, #Name); \
		CHECK(!large || !memcmp(out[0], out[1], sizeof in), #Name); \
	}

static void compare(MPI_Comm comm, int root, bool is_root, bool inter)
{
	int counts[MOST], places[MOST], offsets[MOST];
	MPI_Count n = 2, wide_counts[MOST];
	MPI_Aint wide_places[MOST], wide_offsets[MOST];
	MPI_Datatype t = MPI_INT, types[MOST];
	for (int i = 0; i < MOST; i++) {
		wide_counts[i] = counts[i] = n;
		wide_places[i] = places[i] = 3 * (MOST - i);
		wide_offsets[i] = offsets[i] = places[i] * sizeof(int);
		types[i] = t;
	}
	BOTH(Bcast, to, n, t, root)
	BOTH(Reduce, in, to, n, t, MPI_SUM, root)
	BOTH(Allreduce, in, to, n, t, MPI_SUM)
	BOTH(Gather, in, n, t, to, n, t, root)
	BOTH(Gatherv, in, n, t, to, ONLY_IF(is_root, ns), ONLY_IF(is_root, ds), t, root)
	BOTH(Scatter, in, n, t, to, n, t, root)
	BOTH(Scatterv, in, ONLY_IF(is_root, ns), ONLY_IF(is_root, ds), t, to, n, t, root)
	BOTH(Allgather, in, n, t, to, n, t)
	BOTH(Allgatherv, in, n, t, to, ns, ds, t)
	BOTH(Alltoall, in, n, t, to, n, t)
	BOTH(Alltoallv, in, ns, ds, t, to, ns, ds, t)
	BOTH(Alltoallw, in, ns, bytes, types, to, ns, bytes, types)
	if (inter)
		return;
	BOTH(Reduce_scatter_block, in, to, n, t, MPI_SUM)
	BOTH(Reduce_scatter, MPI_IN_PLACE, to, ns, t, MPI_SUM)
	BOTH(Scan, in, to, n, t, MPI_SUM)
	BOTH(Exscan, MPI_IN_PLACE, to, n, t, MPI_SUM)
	BOTH(Allgather, MPI_IN_PLACE, (MPI_Count)1 << 40, t, to, n, t)
	BOTH(Alltoallv, MPI_IN_PLACE, NULL, NULL, t, to, ns, ds, t)
}

/* The intercommunicator has one rank on one side, and two on the other. */
static void all_forms(void)
{
	start(MPI_THREAD_SINGLE);
	for (int i = 0; i < ROOM; i++)
		in[i] = 100 * rank + i;
	compare(MPI_COMM_WORLD, 1, rank == 1, false);
	MPI_Comm side, both;
	MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &side);
	MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 7, &both);
	compare(both, rank == 0 ? MPI_ROOT : 0, rank == 0, true);
	compare(both, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, rank == 2, true);
}

static void too_many(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	int (*bcast)(void *, MPI_Count, MPI_Datatype, int, MPI_Comm) = dlsym(RTLD_DEFAULT, "PMPI_Bcast_c");
	CHECK(bcast(in, ((MPI_Count)1 << 32) + 1, MPI_BYTE, 0, MPI_COMM_WORLD) == MPI_ERR_COUNT);
}

int main(int argc, char **argv) { return run_case(argv[argc - 1], (struct test_case[]){CASE(all_forms), CASE(too_many), {0}}); }
