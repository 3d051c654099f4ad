/* A trial's call in each of its forms. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#include "driver.h"

#if defined OMPI_MAJOR_VERSION && OMPI_MAJOR_VERSION < 5
#define PERSISTENT_PREFIX "MPIX_"
#else
#define PERSISTENT_PREFIX "MPI_"
#endif

/* They are looked up, so that the driver still builds for a library that is older than they are. */
mpi_function *find_persistent(const char *collective)
{
	char name[64];
	snprintf(name, sizeof name, PERSISTENT_PREFIX "%s_init", collective);
	void *function = dlsym(RTLD_DEFAULT, name);
	if (!function)
		fail("this library has no %s; leave the persistent forms out of a race", name);
	return (mpi_function *)function;
}

void call_open(struct trial *t)
{
	t->comm = WORLD;
	if (t->groups > 1)
		MPI_Comm_split(WORLD, t->group, 0, &t->comm);
	if (t->op.dst.root == PER_NEIGHBOR) {
		int from[] = {neighbor(t, 0), neighbor(t, 1)}, to[] = {from[1], from[0]}, weights[] = {1, 1};
		MPI_Comm group = t->comm;
		MPI_Dist_graph_create_adjacent(group, neighbors(t), from, weights, neighbors(t), to, weights, MPI_INFO_NULL, 0, &t->comm);
		if (group != WORLD)
			MPI_Comm_free(&group);
	}
	if (t->form == PERSISTENT)
		t->op.call(t);
}

void call(struct trial *t)
{
	if (t->form == PERSISTENT)
		MPI_Start(&t->request);
	else
		t->op.call(t);
	if (t->form == BLOCKING)
		return;
	if (t->meanwhile.computing != NOTHING)
		compute(&t->meanwhile, &t->request);
	MPI_Wait(&t->request, MPI_STATUS_IGNORE);
}

void call_close(struct trial *t)
{
	if (t->form == PERSISTENT)
		MPI_Request_free(&t->request);
	if (t->comm != WORLD)
		MPI_Comm_free(&t->comm);
}
