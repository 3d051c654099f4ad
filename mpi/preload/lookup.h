/* From a communicator's handle to what Tutti keeps for it, which is one of its attributes. */
#ifndef TUTTI_LOOKUP_H
#define TUTTI_LOOKUP_H

#include "../shim/comm.h"

/* Call it once the session has started. */
void lookup_start(void);

/* Returns null if the host must take all calls on it. */
struct comm *lookup(handle handle);

/* Gives an id to a communicator that all of another's ranks have made, though it may be null on some. */
void lookup_note_child(handle parent, handle child);

/* The communicator that this thread is freeing. The program's delete callbacks may still make calls on it, after
 * Tutti's attribute has gone, and must not bring that back. */
extern _Thread_local handle being_freed;

/* This thread is in a call that only some of the parent's ranks make. Open MPI 4 copies attributes there as for a
 * duplicate. If that counted as a child, the ranks would give all later ones different ids. */
extern _Thread_local bool making_for_some;

#endif
