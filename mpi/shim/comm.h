/* What Tutti keeps for one of the program's communicators. */
#ifndef TUTTI_COMM_H
#define TUTTI_COMM_H

#include "../include/tutti.h"
#include "handover.h"
#include "host.h"

struct comm {
	handle handle;
	int rank, size;
	tutti_comm *tutti;   /* once it is set up */
	const char *refusal; /* why it never will be, as TUTTI_STATS says it */
	struct handover handover;
	struct comm *previous, *next;
};

extern const char intercommunicator[]; /* a refusal */

/* Fills in what needs no word with other ranks. */
void comm_open(struct comm *comm, handle handle);

/* Sets the communicator up on its first use, with all its ranks. Returns false if it has a refusal. */
bool comm_set_up(struct comm *comm);

void comm_close(struct comm *comm);

/* Closes those that the program has not freed. */
void comm_close_all(void);

/* A combine_fn on the communicator whose handle context points to. */
int comm_combine(void *context, uint32_t *words, size_t count, bool by_maximum);

#endif
