/* A shared counter that lines the ranks up without the library under test. */
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"

enum { SPINS_BEFORE_YIELD = 20000 };

static _Atomic uint64_t *arrivals; /* every rank adds to it */
static uint64_t opens_at;
static int ranks;

bool gate_open(void)
{
	char name[64] = "";
	int rank, file = -1;
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	if (rank == 0) {
		snprintf(name, sizeof name, "/tutti-bench.%d.%lld", getpid(), (long long)time(NULL));
		file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
		if (file < 0 || posix_fallocate(file, 0, sizeof *arrivals) != 0)
			fail("cannot make %s in /dev/shm; use --method barrier, which needs no shared memory", name);
	}
	MPI_Bcast(name, sizeof name, MPI_INT8_T, 0, WORLD);
	if (rank != 0)
		file = shm_open(name, O_RDWR, 0);
	void *counter = mmap(NULL, sizeof *arrivals, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);

	int32_t everywhere = counter != MAP_FAILED;
	MPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT32_T, MPI_MIN, WORLD);
	if (rank == 0)
		shm_unlink(name);
	arrivals = everywhere ? counter : NULL;
	return everywhere;
}

bool gate_is_open(void) { return arrivals != NULL; }

void gate_pass(void)
{
	opens_at += ranks;
	++*arrivals;
	for (uint64_t spins = 0; *arrivals < opens_at; spins++)
		if (spins > SPINS_BEFORE_YIELD)
			sched_yield();
}
