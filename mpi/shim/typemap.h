/* Where a derived datatype's bytes lie, in a form from which Tutti copies any part of them itself. */
#ifndef TUTTI_TYPEMAP_H
#define TUTTI_TYPEMAP_H

#include <stddef.h>
#include <stdint.h>

/* So many blocks of one length, evenly spaced. */
struct strip {
	int64_t offset, length, count, stride;
	int64_t packed; /* the bytes of all earlier strips */
};

/* The strips of one element, in the order of packing. */
struct typemap {
	struct strip *strips;
	size_t count, room;
	int64_t size, extent;
};

enum direction { PACK, UNPACK };

/* Copies between elements, and the bytes of their packed form that start at from. Packed holds only those. */
void typemap_copy(const struct typemap *map, enum direction direction, char *elements, int64_t from, char *packed, int64_t bytes);

#endif
