/* Reductions beside the runtime of mock_cuda.c, whose path is in RUNTIME. Only rank 1 loads it. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "check.h"

enum { SHORT = 512, LONG = 1 << 14 };

static int *host, *device;

static void load(bool use)
{
	host = device = mmap(NULL, LONG * sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (rank != 1)
		return;
	void *runtime = dlopen(getenv("RUNTIME"), RTLD_NOW | RTLD_GLOBAL);
	CHECK(runtime, "%s", dlerror());
	if (use) {
		device = *(int **)dlsym(runtime, "device_memory");
		host = *(int **)dlsym(runtime, "device_contents");
	}
}

static void sum_both_lengths(void)
{
	for (int round = 0; round < 10; round++) {
		int n = round % 2 ? LONG : SHORT;
		for (int i = 0; i < n; i++)
			host[i] = i + round;
		MPI_Allreduce(MPI_IN_PLACE, device, n, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		for (int i = 0; i < n; i++)
			CHECK(host[i] == (i + round) * size);
	}
}

static void loaded_early(void)
{
	start(MPI_THREAD_SINGLE);
	load(true);
	sum_both_lengths();
}

static void loaded_late(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Barrier(MPI_COMM_WORLD);
	load(true);
	sum_both_lengths();
}

static void loaded_but_unused(void)
{
	start(MPI_THREAD_SINGLE);
	load(false);
	sum_both_lengths();
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){CASE(loaded_early), CASE(loaded_late), CASE(loaded_but_unused), {0}});
}
