/* What Tutti takes from a process, and what it does when the program has taken the rest. */
#include <pthread.h>
#include <sys/mman.h>

#include "check.h"

static _Thread_local volatile char locals[1 << 20]; /* as Fortran's threadprivate arrays are, in every thread's stack */

static void long_sums(int rounds)
{
	static int data[1 << 12];
	for (int i = 0; i < rounds; i++) {
		data[LENGTH(data) - 1] = 1;
		MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(data), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		CHECK(data[LENGTH(data) - 1] == size + locals[0]);
	}
}

static void sums(void)
{
	start(MPI_THREAD_SINGLE);
	long_sums(2);
}

/* Makes garbage in Go, for which its heap must grow and its collector must run. */
static void churn(void)
{
	for (int i = 0; i < 1500; i++) {
		MPI_Comm comm;
		MPI_Comm_dup(MPI_COMM_SELF, &comm);
		check_sum(comm, 0);
		MPI_Comm_free(&comm);
	}
}

/* Prints the address space and the data in MiB, the threads, and whether the engine is loaded. */
static void footprint(void)
{
	sums();
	churn();
	char line[4096];
	bool engine = false;
	for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
		engine |= !!strstr(line, "libtutti-engine");
	if (rank == 0)
		printf("%ld %ld %ld %s\n", status_of("VmSize") >> 10, status_of("VmData") >> 10, status_of("Threads"), engine ? "true" : "false");
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

/* The program uses up the limit that SQUEEZE names, and goes on making calls. */
static void greedy(void)
{
	sums();
	char kind = *getenv("SQUEEZE");
	int taken[1000], files = 0;
	while (kind == 'n' && files < LENGTH(taken) && (taken[files] = dup(2)) >= 0)
		files++;
	for (int threads = 0; kind == 'u' && pthread_create(&(pthread_t){0}, NULL, rest, NULL) == 0; threads++)
		CHECK(threads < 100, "the limit on threads does not hold");
	void *kept = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int maps = 0; strchr("vd", kind) && mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED; maps++)
		CHECK(maps < 1 << 14, "the limit on memory does not hold");
	munmap(kept, 1 << 20); /* for the host */
	churn();
	long_sums(2);
	while (files > 0)
		close(taken[--files]);
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){CASE(sums), CASE(footprint), CASE(greedy), {0}});
}
