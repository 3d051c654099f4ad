/* sums BYTES...
 *
 * Prints a hash of the bits of a reduce-scatter for each size of block. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	enum { MOST = 1 << 14 };
	static float in[MOST], out[MOST];
	int rank;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	srand(rank + 1);
	for (int i = 0; i < MOST; i++)
		in[i] = rand() / 1e3f;
	for (int arg = 1; arg < argc; arg++) {
		int bytes = atoi(argv[arg]);
		unsigned hash = 0;
		MPI_Reduce_scatter_block(in, out, bytes / sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
		for (int i = 0; i < bytes; i++)
			hash = 31 * hash + ((unsigned char *)out)[i];
		if (rank == 0)
			printf("%x\n", hash);
	}
	return MPI_Finalize();
}
