/* Preloaded after Tutti, this makes the host refuse Go's memory, as one that caches RDMA registrations would have to. */
#include <dlfcn.h>

#include "check.h"

static bool checked;

/* As mpi/runtime/memory.c places it. */
static bool is_gos(uintptr_t address) { return address >> 41 == 0x48 >> 1; }

static void check(const void *address, int count)
{
	checked = true;
	CHECK(!count || !is_gos((uintptr_t)address), "%d bytes at %p are Go's", count, address);
}

__attribute__((destructor)) static void report(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	for (uintptr_t start; checked && fscanf(maps, "%lx%*[^\n]", &start) == 1;)
		if (is_gos(start)) {
			puts("the host was given none of Go's memory");
			return;
		}
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

int PMPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request)
{
	check(data, count);
	return NEXT(PMPI_Isend)(data, count, type, to, tag, comm, request);
}

int PMPI_Irecv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *request)
{
	check(data, count);
	return NEXT(PMPI_Irecv)(data, count, type, from, tag, comm, request);
}

int PMPI_Allreduce(const void *src, void *dst, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
	check(src, count);
	check(dst, count);
	return NEXT(PMPI_Allreduce)(src, dst, count, type, op, comm);
}

int PMPI_Reduce_local(const void *in, void *inout, int count, MPI_Datatype type, MPI_Op op)
{
	check(in, count);
	check(inout, count);
	return NEXT(PMPI_Reduce_local)(in, inout, count, type, op);
}
