#include "interpose.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "narrow.h"

static const void *object_of(const void *symbol)
{
	Dl_info info;
	return symbol && dladdr(symbol, &info) ? info.dli_fbase : NULL;
}

RARE void *find_pmpi(struct next *next)
{
	void *pmpi = host_function(next->pmpi_name);
	char extension[64];
	if (!pmpi && snprintf(extension, sizeof extension, "PMPIX%s", next->pmpi_name + strlen("PMPI")))
		pmpi = host_function(extension);
	if (!pmpi) {
		fprintf(stderr, "tutti: the program calls %s, which no MPI library in it has\n", next->pmpi_name + 1);
		exit(127);
	}
	return next->pmpi = pmpi;
}

bool is_missing(struct next *next)
{
	if (!next->pmpi && !next->missing && !(next->pmpi = host_function(next->pmpi_name))) {
		narrow_prepare();
		next->missing = true;
	}
	return next->missing;
}

RARE void *find_profiler(struct next *next, void *own)
{
	void *mpi = host_symbol(next->pmpi_name + 1);
	return next->profiler = mpi && object_of(mpi) != object_of(host_symbol("PMPI_Comm_get_attr")) ? mpi : own;
}
