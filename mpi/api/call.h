/* The checks between a caller and the engine. */
#ifndef TUTTI_CALL_H
#define TUTTI_CALL_H

#include "../engine/engine.h"

/* What one of a collective's buffers holds. */
enum shape {
	NO_BUFFER = 0,
	ONE_BLOCK = 1,
	EQUAL_BLOCKS = 2,  /* one for each rank */
	LISTED_BLOCKS = 4, /* one for each rank, with its own length */
	ON_ROOT = 8        /* only the root has it */
};

struct shapes {
	enum shape dst, src;
};

/* Returns the shapes of a rank's buffers, without ON_ROOT. */
struct shapes shapes_of(enum kind kind, bool is_root);

/* Returns 0 if the operation is not well formed. */
size_t element_size(const tutti_op *op);

/* Checks a call's root and buffers, and finds out whether it works in place. */
int check(struct call *call);

/* Checks a call and runs it. */
int submit(struct call *call);

/* Tells the engine's statistics of a call that it has not made. */
int count_call(const struct call *call);

/* Reports whether a checked call's input and output overlap, and not by working in place. Two lists are not compared. */
bool overlaps(const struct call *call);

#endif
