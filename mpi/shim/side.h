/* One side of a collective, its input or its output: from MPI's description to a buffer for the engine. */
#ifndef TUTTI_SIDE_H
#define TUTTI_SIDE_H

#include "../api/call.h"
#include "datatype.h"

/* A side as the program gives it. */
struct layout {
	const void *buffer;
	handle type;
	int64_t count;             /* negative where there is to be a list */
	const void *counts;        /* one for each rank, in place of count */
	const void *displacements; /* in extents; without them, blocks follow each other */
	const void *types;         /* one for each rank, in place of type; displacements are then in bytes */
	bool is_shared;            /* all blocks are the same one */
	bool by_address;           /* displacements have 64 bits, even if counts do not */
};

struct side {
	struct layout layout;
	enum shape shape;
	int ranks;        /* or edges */
	const int *peers; /* of edges, else null. One that is negative has no block. */
	bool large; /* the lists hold 64-bit numbers */

	/* Set by side_measure. */
	const struct datatype *type;
	struct datatype spare;
	size_t bytes;
	bool flat; /* the engine can use the program's memory */

	void *lists; /* from side_keep */
	char *packed;
	_Alignas(16) char room[1024]; /* for a short packed form */
};

/* Returns false if the layout is not valid. */
bool side_measure(struct side *side);

/* Reports whether any of a measured side is on a GPU. */
bool side_is_on_device(const struct side *side);

/* Has a measured side use copies of the program's lists, which the caller must free. Returns false if there is no memory. */
bool side_keep(struct side *side);

/* Calls a function with each of a measured side's datatypes. */
void side_each_type(const struct side *side, void (*visit)(handle type, void *context), void *context);

/* Returns the elements in one rank's block. */
int64_t side_count(const struct side *side, int rank);

/* Returns the bytes in the longest block of a measured side that has one for each rank. */
size_t side_longest_block(const struct side *side);

/* Returns one rank's block of a side that has been measured. */
struct layout side_block(const struct side *side, int rank);

/* Reports whether the engine may pack and unpack for two measured sides: one is long, and they lie apart. */
bool side_may_be_gapped(const struct side *a, const struct side *b);

/* Fills in a buffer, with blocks as its list if it needs one. Given gapped, it may fill that in too, and leave the packing
 * and unpacking to the engine. Returns MPI's code. */
int side_open(struct side *side, bool is_input, struct buffer *buffer, tutti_block *blocks, struct gapped *gapped);

/* Releases what side_open took, and first delivers the output if asked to. Returns MPI's code. */
int side_close(struct side *side, bool deliver);

#endif
