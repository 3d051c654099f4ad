/* One side of a collective, its input or its output: from MPI's description to a buffer for the engine. */
#ifndef TUTTI_SIDE_H
#define TUTTI_SIDE_H

#include "../api/call.h"
#include "datatype.h"

/* A side as the program gives it. */
struct layout {
	const void *buffer;
	handle type;
	int64_t count;
	const void *counts;        /* one for each rank, in place of count */
	const void *displacements; /* in extents; without them, blocks follow each other */
	const void *types;         /* one for each rank, in place of type; displacements are then in bytes */
};

struct side {
	struct layout layout;
	enum shape shape;
	int ranks;
	bool large; /* the lists hold 64-bit numbers */

	/* Set by side_measure. */
	const struct datatype *type;
	struct datatype spare;
	size_t bytes;
	bool flat; /* the engine can use the program's memory */

	char *packed;
};

/* Returns false if the layout is not valid. */
bool side_measure(struct side *side);

/* Reports whether any of a measured side is on a GPU. */
bool side_is_on_device(const struct side *side);

/* Returns the elements in one rank's block. */
int64_t side_count(const struct side *side, int rank);

/* Returns one rank's block of a side that has been measured. */
struct layout side_block(const struct side *side, int rank);

/* Fills in a buffer, with blocks as its list if it needs one. Returns MPI's code. */
int side_open(struct side *side, bool is_input, struct buffer *buffer, tutti_block *blocks);

/* Releases what side_open took, and first delivers the output if asked to. Returns MPI's code. */
int side_close(struct side *side, bool deliver);

#endif
