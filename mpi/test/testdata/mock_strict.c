/* Preloaded after Tutti, this makes the host refuse Go's memory, as one that caches RDMA registrations would have to.
 * It knows that memory by the word that it overhears when Go has it mapped. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "check.h"

static struct { const char *start, *end; } mappings[4096];
static atomic_int mapped, checked;

/* Go reserves addresses, and then maps them for use. Nothing else in the engine insists on an address. */
void *mmap(void *at, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	Dl_info caller;
	if (at && flags & MAP_ANONYMOUS && dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libtutti-engine")) {
		int i = mapped++;
		CHECK(i < LENGTH(mappings));
		mappings[i].start = at;
		mappings[i].end = (char *)at + bytes;
	}
	return (void *)syscall(SYS_mmap, at, bytes, protection, flags, fd, offset);
}

static void check(const char *address, int count)
{
	checked++;
	for (int i = 0; i < mapped && count; i++)
		CHECK(address < mappings[i].start || address >= mappings[i].end, "%p is Go's", (void *)address);
}

__attribute__((destructor)) static void report(void)
{
	if (mapped && checked)
		puts("the host was given none of Go's memory");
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

int PMPI_Allgather(const void *src, int sent, MPI_Datatype sent_type, void *dst, int count, MPI_Datatype type, MPI_Comm comm)
{
	check(src, sent);
	check(dst, count);
	return NEXT(PMPI_Allgather)(src, sent, sent_type, dst, count, type, comm);
}
