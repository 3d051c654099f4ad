#include "datatype.h"

#include <limits.h>
#include <stdatomic.h>

#include "devices.h"
#include "session.h"

/* Returns the type that this one repeats or duplicates, or itself if it is predefined, or else 0. It must not be empty. */
static handle inner_type(handle type)
{
	int combiner, integer, integers, parts = 0;
	int64_t large, larges, large_parts = 0;
	intptr_t address;
	if (host.is_private && host.is_private(type))
		return 0;
	/* MPI 3's functions refuse a type that was made with large counts. */
	if (host.Type_get_envelope_c)
		host.Type_get_envelope_c(type, &larges, &larges, &larges, &large_parts, &combiner);
	else
		host.Type_get_envelope(type, &integers, &integers, &parts, &combiner);

	handle inner = 0;
	if (!parts && !large_parts) /* named, or from MPI_Type_create_f90_real and its kin; neither may be freed */
		return type;
	if (combiner > host.combiner_named + 2)
		return 0;
	if (host.Type_get_contents_c)
		host.Type_get_contents_c(type, 1, 1, 1, 1, &integer, &address, &large, &inner);
	else
		host.Type_get_contents(type, 1, 1, 1, &integer, &address, &inner);
	return inner;
}

/* A type without holes may still list its values in another order, so only the plainest count as gapless. */
static bool is_in_order(handle type, bool ours)
{
	handle inner = inner_type(type);
	if (inner == type)
		return true;
	bool in_order = inner && is_in_order(inner, true);
	if (ours)
		host.Type_free(&type);
	return in_order;
}

static void inspect(handle type, struct datatype *d)
{
	int64_t lb;
	*d = (struct datatype){.handle = type};
	host.Type_size_x(type, &d->size);
	host.Type_get_extent_x(type, &lb, &d->extent);
	host.Type_get_true_extent_x(type, &d->true_lb, &d->true_extent);
	d->gapless = d->size > 0 && d->true_lb == 0 && d->true_extent == d->size && is_in_order(type, false);
}

/* The predefined types. Each is inspected on first use, since a host may lack some. */
static struct {
	atomic_bool claimed, ready;
	struct datatype type;
} known[PREDEFINED_TYPES];

RARE static const struct datatype *describe_anew(handle type, int place, struct datatype *spare)
{
	if (!type || type == host.type_null)
		return NULL;
	inspect(type, spare);
	if (place >= 0) {
		spare->number = predefined_number(place, spare->size);
		if (!atomic_exchange(&known[place].claimed, true)) {
			known[place].type = *spare;
			known[place].ready = true;
		}
	}
	return spare;
}

const struct datatype *datatype_describe(handle type, struct datatype *spare)
{
	int place = predefined_place(type);
	return place >= 0 && known[place].ready ? &known[place].type : describe_anew(type, place, spare);
}

const struct datatype *datatype_plain(handle type)
{
	int place = predefined_place(type);
	return place >= 0 && known[place].ready && known[place].type.size == known[place].type.extent ? &known[place].type : NULL;
}

struct bytes bytes_make(size_t bytes)
{
	enum { GIB = 1 << 30 };
	if (bytes <= INT_MAX)
		return (struct bytes){bytes, host.packed};
	handle gib = 0, type = 0;
	host.Type_contiguous(GIB, host.packed, &gib);
	const void *parts = host.abi == ABI_MPICH ? (const void *)(uint32_t[]){gib, host.packed} : (const void *)(handle[]){gib, host.packed};
	host.Type_create_struct(2, (int[]){bytes / GIB, bytes % GIB}, (intptr_t[]){0, bytes - bytes % GIB}, parts, &type);
	host.Type_commit(&type);
	host.Type_free(&gib);
	return (struct bytes){1, type};
}

void bytes_free(struct bytes bytes)
{
	if (bytes.type != host.packed)
		host.Type_free(&bytes.type);
}

/* A message to oneself does what MPI_Pack may refuse: MPI_BOTTOM, over 2 GiB, and device memory. */
static int convert_by_message(enum direction direction, char *elements, int count, const struct datatype *type, char *packed)
{
	static atomic_uint tags; /* keep threads apart */
	int tag = tags++ % 32767;
	status ignored;
	struct bytes bytes = bytes_make(count * type->size);
	int code = direction == PACK
		? host.Sendrecv(elements, count, type->handle, 0, tag, packed, bytes.count, bytes.type, 0, tag, session.self, &ignored)
		: host.Sendrecv(packed, bytes.count, bytes.type, 0, tag, elements, count, type->handle, 0, tag, session.self, &ignored);
	bytes_free(bytes);
	return code;
}

RARE int datatype_convert(enum direction direction, char *elements, int64_t count, const struct datatype *type, char *packed)
{
	for (; count > INT_MAX; count -= INT_MAX, elements += INT_MAX * type->extent, packed += INT_MAX * type->size) {
		int code = convert_by_message(direction, elements, INT_MAX, type, packed);
		if (code)
			return code;
	}
	int64_t bytes = count * type->size;
	int position = 0;
	if (bytes == 0)
		return 0;
	if (!elements || bytes > INT_MAX || devices_possible())
		return convert_by_message(direction, elements, count, type, packed);
	return direction == PACK ? host.Pack(elements, count, type->handle, packed, bytes, &position, session.self)
	                         : host.Unpack(packed, bytes, &position, elements, count, type->handle, session.self);
}
