/* Communicators that make few calls, many calls, and one long one; and one of a single rank. */
#include "check.h"

int main(void)
{
	static char data[1 << 20];
	MPI_Comm comm;
	start(MPI_THREAD_SINGLE);
	MPI_Barrier(MPI_COMM_WORLD);
	for (int round = 0; round < 6; round++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		for (int call = 0; call < (round < 5 ? 2 : 100); call++)
			check_sum(comm, call);
		MPI_Comm_free(&comm);
	}
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Bcast(data, sizeof data, MPI_CHAR, 0, comm);
	MPI_Comm_free(&comm);
	for (int call = 0, own; call < 100; call++) {
		MPI_Allgather(&call, 1, MPI_INT, &own, 1, MPI_INT, MPI_COMM_SELF);
		CHECK(own == call);
	}
	return MPI_Finalize();
}
