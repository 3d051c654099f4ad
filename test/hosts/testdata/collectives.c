/* Prints the mean microseconds of some collectives, made back to back with the root going round. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALLREDUCE, BCAST, ALLGATHER, ALLTOALL, BARRIER, COLLECTIVES, LONGEST = 128 << 10 };
static const char *const names[] = {"allreduce", "bcast", "allgather", "alltoall", "barrier"};
static const int lengths[] = {8, 16 << 10, LONGEST};

static void call(int collective, float *dst, const float *src, int count, int root)
{
	switch (collective) {
	case ALLREDUCE: MPI_Allreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); break;
	case BCAST: MPI_Bcast(dst, count, MPI_FLOAT, root, MPI_COMM_WORLD); break;
	case ALLGATHER: MPI_Allgather(src, count, MPI_FLOAT, dst, count, MPI_FLOAT, MPI_COMM_WORLD); break;
	case ALLTOALL: MPI_Alltoall(src, count, MPI_FLOAT, dst, count, MPI_FLOAT, MPI_COMM_WORLD); break;
	default: MPI_Barrier(MPI_COMM_WORLD);
	}
}

int main(void)
{
	int rank, size;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	float *dst = calloc(size, LONGEST), *src = calloc(size, LONGEST);
	for (int collective = 0; collective < COLLECTIVES; collective++) {
		for (int i = 0; i < (collective == BARRIER ? 1 : 3); i++) {
			int calls = size * (i == 0 ? 12 : 2);
			double start = 0;
			for (int n = -size; n < calls; n++) { /* the first round makes the connections */
				if (n == 0) {
					MPI_Barrier(MPI_COMM_WORLD);
					start = MPI_Wtime();
				}
				call(collective, dst, src, lengths[i] / sizeof *dst, (n + size) % size);
			}
			MPI_Barrier(MPI_COMM_WORLD);
			if (rank == 0)
				printf("%s/%d %f\n", names[collective], lengths[i], (MPI_Wtime() - start) / calls * 1e6);
		}
	}
	return MPI_Finalize();
}
