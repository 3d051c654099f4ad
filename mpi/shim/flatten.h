/* From the host's account of how a datatype was made, to a map of its bytes. */
#ifndef TUTTI_FLATTEN_H
#define TUTTI_FLATTEN_H

#include "host.h"
#include "typemap.h"

/* Fills in a map, whose strips the caller frees. It returns false, and leaves none, for a type that is left to the host:
 * a distributed array, one with large counts, or one with more than a million strips. */
bool flatten(handle type, struct typemap *map);

#endif
