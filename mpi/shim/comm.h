/* What Tutti keeps for one of the program's communicators. */
#ifndef TUTTI_COMM_H
#define TUTTI_COMM_H

#include "../include/tutti.h"
#include "handover.h"
#include "host.h"
#include "queue.h"

struct comm {
	handle handle;
	int rank, size;
	tutti_comm *tutti;   /* once it is set up */
	const char *refusal; /* why it never will be, as TUTTI_STATS says it */
	int work_left;       /* for the host to do before it is worth setting up, in short calls */
	int profile_number;  /* 0 until it has one */
	bool spans_nodes;    /* as comm_meet has found */
	bool keeps_sums;     /* the host has run a request that rounds, and so runs all such */
	struct handover handover;
	struct queue queue;
	struct edges *edges; /* null until it is set up, and without a topology */

	/* All members have the same id, if the way in can give one, and then need no word with each other to set it up. */
	uint64_t id;
	uint64_t children; /* the ids that it has given out */
	struct comm *previous, *next;
};

extern const char intercommunicator[]; /* a refusal */

/* Fills in what needs no word with other ranks, but for the id. */
void comm_open(struct comm *comm, handle handle);

/* Finds the members' ranks in MPI_COMM_WORLD, in a list that the caller frees; or none, if they are the world's own.
 * It returns false if one is from another world, and then all members find one that is. */
bool comm_find_members(const struct comm *comm, int **ranks);

/* Sets the communicator up, with all its ranks. Returns false if it has a refusal. */
bool comm_set_up(struct comm *comm);

/* The same without waiting for them. It also returns false if it has no id, or ranks on other nodes. */
bool comm_meet(struct comm *comm);

/* Sets up a channel for a persistent request. Returns null, or a refusal. */
const char *comm_open_channel(struct comm *comm, struct comm *channel);

/* Returns an id for what all members make next from the communicator, or 0. */
uint64_t comm_next_id(struct comm *comm);

void comm_close(struct comm *comm);

/* Closes those that the program has not freed. */
void comm_close_all(void);

/* A combine_fn on the communicator whose handle context points to. */
int comm_combine(void *context, uint32_t *words, size_t count, bool by_maximum);

#endif
