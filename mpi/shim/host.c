#include "host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

struct host host;

struct nth {
	int skip;
	char name[4096];
};

static int find_nth(struct dl_phdr_info *object, size_t size, void *data)
{
	(void)size;
	struct nth *nth = data;
	return nth->skip-- == 0 ? snprintf(nth->name, sizeof nth->name, "%s", object->dlpi_name) + 1 : 0;
}

/* Returns the first loaded object that is, or needs, an MPI library. It looks for a function that Tutti does not
 * define. Objects are opened outside the iteration, which holds a lock of the loader's. */
static void *find_library(void)
{
	struct nth nth;
	for (int i = 1; nth.skip = i, dl_iterate_phdr(find_nth, &nth); i++) {
		void *object = dlopen(nth.name, RTLD_LAZY | RTLD_NOLOAD);
		if (object && dlsym(object, "MPI_Comm_rank"))
			return object;
		if (object)
			dlclose(object);
	}
	return NULL;
}

void *host_symbol(const char *name)
{
	static void *library;
	void *symbol = dlsym(RTLD_NEXT, name);
	if (!symbol && (library || (library = find_library())))
		symbol = dlsym(library, name);
	dlerror(); /* the program must not find ours */
	return symbol;
}

handle host_constant(struct constant constant)
{
	if (host.abi != ABI_OPEN_MPI)
		return host.abi == ABI_MPICH ? constant.mpich : constant.standard;
	/* A program may hold its own copy of the object, which is then the one that counts. */
	void *object = dlsym(RTLD_DEFAULT, constant.open_mpi);
	return (handle)(object ? object : host_symbol(constant.open_mpi));
}

const char *host_version(void)
{
	static char version[1 << 14];
	int (*get_version)(char *, int *) = host_symbol("PMPI_Get_library_version");
	return *version || (get_version && get_version(version, &(int){0}) == 0) ? version : "";
}

static const char *find_abi(void)
{
	static char complaint[200];
	int (*get_abi)(int *, int *) = host_symbol("PMPI_Abi_get_version");
	int major = 0, minor;
	Dl_info library = {.dli_fname = "without a name"};
	dladdr(host_symbol("MPI_Comm_rank"), &library);

	/* A library with its own ABI may also answer for the standard one, which only libmpi_abi has. */
	if (strstr(library.dli_fname, "libmpi_abi.")) {
		host.abi = ABI_STANDARD;
		if (get_abi && get_abi(&major, &minor) == 0 && major == 1)
			return NULL;
	} else if (host_symbol("ompi_mpi_comm_world")) {
		host.abi = ABI_OPEN_MPI;
		return NULL;
	} else {
		const char *version = host_version();
		host.abi = ABI_MPICH;
		if (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI"))
			return NULL;
	}
	snprintf(complaint, sizeof complaint, "the MPI library (%s) has neither Open MPI's, MPICH's nor the standard ABI",
	         library.dli_fname);
	return complaint;
}

static void find_constants(void)
{
	host.handle_mask = host.abi == ABI_MPICH ? UINT32_MAX : UINTPTR_MAX;
	host.in_place = host.abi == ABI_MPICH ? (void *)-1 : (void *)1;
	host.err_other = host.abi == ABI_MPICH ? 15 : 16;
	host.err_request = host.abi == ABI_MPICH ? 19 : 7;
	host.err_in_status = host.abi == ABI_MPICH ? 17 : host.abi == ABI_OPEN_MPI ? 18 : 19;
	host.status_size = host.abi == ABI_MPICH ? 20 : host.abi == ABI_OPEN_MPI ? 24 : 32;
	host.error_in_status = host.abi == ABI_MPICH ? 16 : 8;
	host.cartesian = host.abi == ABI_MPICH ? 2 : host.abi == ABI_OPEN_MPI ? 1 : 211;
	host.graph = host.abi == ABI_MPICH ? 1 : host.abi == ABI_OPEN_MPI ? 2 : 212;
	host.distributed_graph = host.abi == ABI_STANDARD ? 213 : 3;
	host.request_null = host_constant((struct constant){"ompi_request_null", 0x2c000000, 0x180});
	host.world = host_constant((struct constant){"ompi_mpi_comm_world", 0x44000000, 0x101});
	host.self = host_constant((struct constant){"ompi_mpi_comm_self", 0x44000001, 0x102});
	host.comm_null = host_constant((struct constant){"ompi_mpi_comm_null", 0x04000000, 0x100});
	host.type_null = host_constant((struct constant){"ompi_mpi_datatype_null", 0x0c000000, 0x200});
	host.op_null = host_constant((struct constant){"ompi_mpi_op_null", 0x18000000, 0x20});
	host.byte = host_constant((struct constant){"ompi_mpi_byte", 0x4c00010d, 0x247});
	host.packed = host_constant((struct constant){"ompi_mpi_packed", 0x4c00010f, 0x207});
	host.integer = host_constant((struct constant){"ompi_mpi_int", 0x4c000405, 0x209});
	host.word = host_constant((struct constant){"ompi_mpi_unsigned", 0x4c000406, 0x20d});
	host.bitwise_or = host_constant((struct constant){"ompi_mpi_op_bor", 0x58000008, 0x29});
	host.max = host_constant((struct constant){"ompi_mpi_op_max", 0x58000001, 0x23});
	host.identical = host.abi == ABI_STANDARD ? 201 : 0;
	host.min = host_constant((struct constant){"ompi_mpi_op_min", 0x58000002, 0x22});
}

const char *host_recognise(void)
{
	const char *complaint = find_abi();
	if (complaint)
		return complaint;
	find_constants();

#define FIND(name, ...) host.name = host_symbol("PMPI_" #name);
#define NEED(name, ...) \
	if (!host.name) \
		return "the MPI library lacks PMPI_" #name ", which is in MPI 3";
	HOST_FUNCTIONS(FIND)
	HOST_LARGE_FUNCTIONS(FIND)
	HOST_FUNCTIONS(NEED)
	host.is_revoked = host.abi == ABI_OPEN_MPI ? host_symbol("PMPIX_Comm_is_revoked") : NULL;
	return NULL;
}

static void ignore_error(void *comm, int *code, ...) { (void)comm, (void)code; }

/* MPI_ERRORS_RETURN will not do: libraries with the standard ABI disagree on which handle it is. */
void host_return_errors(handle comm)
{
	handle handler = 0;
	host.Comm_create_errhandler(ignore_error, &handler);
	host.Comm_set_errhandler(comm, handler);
	host.Errhandler_free(&handler);
}
