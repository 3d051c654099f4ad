/* Datatypes. Tutti moves the bytes of a type's values one after the other, which is how every host packs them.
 * So ranks may describe the same data with different types. */
#ifndef TUTTI_DATATYPE_H
#define TUTTI_DATATYPE_H

#include "predefined.h"
#include "typemap.h"

struct datatype {
	handle handle;
	int64_t size, extent, true_lb, true_extent;
	bool gapless;         /* an element is its own packed form */
	struct number number; /* zero unless predefined */
	struct typemap map;   /* without strips if only the host can pack it */
	unsigned uses;        /* counts the first few */
};

/* Call it once, before the others. */
void datatype_start(void);

/* Returns null for an invalid handle. The result may be in spare. */
const struct datatype *datatype_describe(handle type, struct datatype *spare);

/* Returns the bytes of an element without describing the type, or 0 for an invalid handle. */
int64_t datatype_size(handle type);

/* Returns null unless it is a predefined type without padding, and has been described before. */
const struct datatype *datatype_plain(handle type);

static inline bool datatype_is_flat(const struct datatype *type, int64_t count)
{
	return count == 0 || type->size == 0 || (type->gapless && (count == 1 || type->extent == type->size));
}

/* Reports whether Tutti may copy by the type's map. It may not in a rank that could have device memory. */
bool datatype_is_mapped(const struct datatype *type);

/* Copies between count elements and their packed form. Returns MPI's code. */
int datatype_convert(enum direction direction, char *elements, int64_t count, const struct datatype *type, char *packed);

/* Any number of bytes, as the count and the type for a send or a receive. */
struct bytes {
	int count;
	handle type;
};

struct bytes bytes_make(size_t bytes);
void bytes_free(struct bytes bytes);

#endif
