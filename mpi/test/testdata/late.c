/* Makes calls of every class, in which the last rank is late. Each rank prints when it entered the late ones, and how
 * long it spent in its message, so that a profile can be held to the truth. */
#include <time.h>

#include "check.h"

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	start(MPI_THREAD_SINGLE);
	MPI_Barrier(MPI_COMM_WORLD);
	double x[100] = {0};
	for (int i = 0; i < 3; i++) {
		usleep(rank == size - 1 ? 300000 : 0);
		printf("entered %d %f\n", i, now());
		MPI_Allreduce(MPI_IN_PLACE, x, LENGTH(x), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* the late call */
	}

	usleep(rank == 0 ? 500000 : 0);
	double began = now();
	if (rank == 0)
		MPI_Send(x, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
	if (rank == 1) {
		MPI_Recv(x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		printf("received 0 %f\n", now() - began);
	}

	MPI_Comm pair;
	MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
	MPI_Comm_set_name(pair, rank < 2 ? "first pair" : "the rest");
	check_sum(pair, 0);
	MPI_Comm_free(&pair);

	MPI_Win window;
	MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(void *){0}, &window);
	MPI_Win_fence(0, window);
	MPI_Put(x, 1, MPI_DOUBLE, (rank + 1) % size, 0, 1, MPI_DOUBLE, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);

	MPI_File file;
	CHECK(argc > 1 && MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS);
	MPI_File_write_at_all(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
	return MPI_Finalize();
}
