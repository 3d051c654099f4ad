/* A rank's neighbours in a communicator with a Cartesian or a graph topology. */
#ifndef TUTTI_TOPOLOGY_H
#define TUTTI_TOPOLOGY_H

#include "../engine/engine.h"
#include "host.h"

/* Fills in all but the lists. Returns false if the communicator has no topology. */
bool topology_count(handle comm, struct edges *edges);

/* Returns null if it has none. One call of free releases all. */
struct edges *topology_read(handle comm);

#endif
