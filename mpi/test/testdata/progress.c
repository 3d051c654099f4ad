/* The host's own traffic, which must move while ranks are in Tutti's calls. */
#include "check.h"

/* Rank 1 reaches each barrier only after something that needs the help of rank 0, which is already in it. */
static void host_keeps_moving(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Barrier(MPI_COMM_WORLD);
	enum { N = 1 << 21 };
	static int data[N], sum;
	MPI_Datatype spaced; /* which no host can read from afar */
	MPI_Type_vector(N / 2, 1, 2, MPI_INT, &spaced);
	MPI_Type_commit(&spaced);
	MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
	data[N - 2] = rank + 5;
	MPI_Iallreduce(&size, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
	if (rank == 0)
		MPI_Isend(data, 1, spaced, 1, 0, MPI_COMM_WORLD, &requests[1]);
	if (rank == 1) {
		MPI_Recv(data, 1, spaced, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	CHECK(sum == size * size && (rank > 1 || data[N - 2] == 5));
	MPI_Type_free(&spaced);
}

/* MPICH has the target do such an accumulate, so rank 0 must answer from inside its barrier. */
static void one_sided_replies(void)
{
	start(MPI_THREAD_SINGLE);
	static int exposed[4] = {2, 3, 4, 5};
	MPI_Win window;
	MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 1) {
		MPI_Datatype spaced;
		MPI_Type_vector(2, 1, 2, MPI_INT, &spaced);
		MPI_Type_commit(&spaced);
		int factors[2] = {10, 10}, before[2];
		usleep(20000);
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
		MPI_Get_accumulate(factors, 2, MPI_INT, before, 2, MPI_INT, 0, 0, 1, spaced, MPI_PROD, window);
		MPI_Win_unlock(0, window);
		CHECK(before[0] == 2 && before[1] == 4);
		MPI_Type_free(&spaced);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_free(&window);
	CHECK(exposed[2] == (rank == 0 ? 40 : 4));
}

/* MPI does not promise this, but hosts do it, and programs rely on it. */
static void sent_before_a_barrier(void)
{
	start(MPI_THREAD_SINGLE);
	for (int round = 0; round < 100; round++) {
		int burst = 1 + round % 8, found;
		for (int tag = 0; tag < burst; tag++)
			MPI_Send(NULL, 0, MPI_INT, !rank, tag, MPI_COMM_WORLD);
		MPI_Barrier(MPI_COMM_WORLD);
		MPI_Iprobe(!rank, burst - 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
		CHECK(found, "in round %d", round);
		for (int tag = 0; tag < burst; tag++)
			MPI_Recv(NULL, 0, MPI_INT, !rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){CASE(host_keeps_moving), CASE(one_sided_replies), CASE(sent_before_a_barrier), {0}});
}
