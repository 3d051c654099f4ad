/* How a function goes ahead of the MPI library's.
 *
 * Tutti serves at PMPI_, below any profiler, and where the Fortran bindings of every host arrive. The host's MPI_
 * functions are mere aliases that never call those, so Tutti has them too. */
#ifndef TUTTI_INTERPOSE_H
#define TUTTI_INTERPOSE_H

#include <stdbool.h>

/* What follows one of Tutti's functions. */
struct next {
	const char *pmpi_name;
	void *_Atomic pmpi, *_Atomic profiler; /* another library's MPI_ function, or else Tutti's own PMPI_ */
	_Atomic bool missing;                   /* from the host */
};

/* These fill in a field, and return it. The first ends the process if the host lacks the function. */
void *find_pmpi(struct next *next);
void *find_profiler(struct next *next, void *own);

/* Reports whether the host lacks a function with large counts. */
bool is_missing(struct next *large);

#define HOST(Name) ((__typeof__(own_##Name) *)(next_##Name.pmpi ? next_##Name.pmpi : find_pmpi(&next_##Name)))
#define PROFILER(Name) \
	((__typeof__(own_##Name) *)(next_##Name.profiler ? next_##Name.profiler : find_profiler(&next_##Name, own_##Name)))

/* Declares own_Name, whose body follows, as PMPI_Name. */
#define INTERPOSE(Name, parameters) \
	static struct next next_##Name = {.pmpi_name = "PMPI_" #Name}; \
	static int own_##Name parameters; \
	int PMPI_##Name parameters __attribute__((alias("own_" #Name))); \
	static int own_##Name parameters

#define FORWARD(Name, parameters, arguments) \
	int MPI_##Name parameters { return PROFILER(Name) arguments; }

#endif
