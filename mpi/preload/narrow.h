/* MPI 4's large-count collectives, for a host that has only those with ints. A program may look for the former,
 * find Tutti's, and call them. */
#ifndef TUTTI_NARROW_H
#define TUTTI_NARROW_H

#include "../shim/serve.h"

/* Call it before anything is made of the request's handles. */
void narrow_prepare(void);

/* Returns the host's function of a name that begins with PMPI_ or, if it has no profiling interface, its MPI_ one. */
static inline void *host_function(const char *name)
{
	void *function = host_symbol(name);
	return function ? function : host_symbol(name + 1);
}

/* Runs the request by the host's function with ints, with the last two arguments if its form has them. If a number does not fit, it raises MPI_ERR_COUNT. */
int narrow_call(void *function, const struct request *request, handle comm, handle info, void *place);

#endif
