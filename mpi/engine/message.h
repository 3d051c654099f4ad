/* What passes to the engine for a send or a receive. */
#ifndef TUTTI_MESSAGE_H
#define TUTTI_MESSAGE_H

#include "engine.h"

/* For tuttiMessage. Its arguments have been checked. */
struct message {
	struct tutti_comm *comm;
	const char *name;
	bool incoming;
	void *data;
	size_t bytes;
	int peer, tag;
	tutti_status *status;          /* may be null */
	struct tutti_request *request; /* null for a blocking call; else the engine fills in its other half, and starts it */
};

#endif
