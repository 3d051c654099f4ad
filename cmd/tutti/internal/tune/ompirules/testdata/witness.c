// Makes the calls that its arguments name, as COLLECTIVE BYTES, and prints the function that Open MPI chose for each.
// WATCHED lists those functions, as WATCH(name). The program's definitions come before the library's.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *chosen;

#define WORDS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define WATCH(name) \
	int ompi_coll_base_##name(WORDS) { \
		if (!chosen) \
			chosen = #name; \
		return ((int (*)(WORDS))dlsym(RTLD_NEXT, __func__))(a, b, c, d, e, f, g, h, i, j, k, l); \
	}
WATCHED

#define ON(name) if (strcmp(collective, name) == 0)

static void call(const char *collective, int n) {
	static char in[1 << 20], out[1 << 20];
	MPI_Datatype t = MPI_BYTE;
	MPI_Comm w = MPI_COMM_WORLD;
	ON("barrier") MPI_Barrier(w);
	ON("bcast") MPI_Bcast(in, n, t, 0, w);
	ON("reduce") MPI_Reduce(in, out, n, t, MPI_BOR, 0, w);
	ON("allreduce") MPI_Allreduce(in, out, n, t, MPI_BOR, w);
	ON("reduce_scatter") MPI_Reduce_scatter_block(in, out, n, t, MPI_BOR, w);
	ON("scan") MPI_Scan(in, out, n, t, MPI_BOR, w);
	ON("exscan") MPI_Exscan(in, out, n, t, MPI_BOR, w);
	ON("gather") MPI_Gather(in, n, t, out, n, t, 0, w);
	ON("scatter") MPI_Scatter(in, n, t, out, n, t, 0, w);
	ON("allgather") MPI_Allgather(in, n, t, out, n, t, w);
	ON("alltoall") MPI_Alltoall(in, n, t, out, n, t, w);
}

int main(int argc, char **argv) {
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 1; i + 1 < argc; i += 2) {
		chosen = NULL;
		call(argv[i], atoi(argv[i + 1]));
		if (rank == 0)
			printf("%s %s %s\n", argv[i], argv[i + 1], chosen ? chosen : "another");
	}
	return MPI_Finalize();
}
