/* What the shim and the rest of the API need of a communicator. */
#ifndef TUTTI_API_COMM_H
#define TUTTI_API_COMM_H

#include "../engine/engine.h"

/* These are tutti_init and tutti_comm_create, given arguments that need no check. They fill in the new communicator. */
int comm_start(struct start *start, tutti_comm **world);
int comm_create(struct creation *creation, tutti_comm **comm);

/* Returns how many blocks the two lists of any call have together, at most. */
static inline int comm_most_blocks(const struct tutti_comm *comm) { return 2 * (comm->size > comm->degree ? comm->size : comm->degree); }

/* Returns room for those of the current call; or null if there is no memory. */
tutti_block *comm_blocks(struct tutti_comm *comm);

#endif
