/* A GPU's memory gets through Tutti only by way of copies, which the host's own collectives can do without. Only the
 * rank that has such a buffer knows, so a communicator's ranks vote now and then on leaving its long calls to the host. */
#ifndef TUTTI_HANDOVER_H
#define TUTTI_HANDOVER_H

#include "../engine/engine.h"
#include "host.h"

struct handover {
	bool watches; /* some rank may come to use a GPU */
	bool wanted;  /* by this rank */
	bool done;
	unsigned calls; /* that were not light */
};

/* All ranks agree on whether a call is light. */
enum weight { LIGHT, MAYBE_LONG, LONG_ON_DEVICE };

/* Reports whether to watch. All ranks call it together. */
bool handover_expected(handle comm);

enum weight weigh(enum kind kind, size_t src_bytes, size_t dst_bytes, bool on_device);

/* Follows each served call that was not light. Returns the code of the vote, if one was due. */
int handover_count(struct handover *handover, tutti_comm *comm, enum weight weight);

#endif
