#include "datatype.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "devices.h"
#include "flatten.h"
#include "session.h"

static void measure(handle type, struct datatype *d)
{
	int64_t lb;
	*d = (struct datatype){.handle = type};
	host.Type_size_x(type, &d->size);
	host.Type_get_extent_x(type, &lb, &d->extent);
	host.Type_get_true_extent_x(type, &d->true_lb, &d->true_extent);
}

/* The predefined types. Each is measured on first use, since a host may lack some. */
static struct {
	atomic_bool claimed, ready;
	struct datatype type;
} known[PREDEFINED_TYPES];

RARE static const struct datatype *describe_predefined(handle type, int place, struct datatype *spare)
{
	measure(type, spare);
	spare->gapless = spare->size > 0 && spare->true_extent == spare->size;
	spare->number = predefined_number(place, spare->size);
	if (!atomic_exchange(&known[place].claimed, true)) {
		known[place].type = *spare;
		known[place].ready = true;
	}
	return spare;
}

/* What is known of any other type is one of its attributes. */
static int key;

/* Some libraries make a type for each call, as BLACS does. Flattening a short one costs more than the host's packing, so
 * once a few in a row have been freed almost unused, only one in many is flattened. */
enum { SHORT_TYPE = 4 << 10, FEW_USES = 4, FEW_IN_A_ROW = 4, ONE_IN = 64 };
static atomic_uint wasted;

static bool is_worth_flattening(const struct datatype *d)
{
	static _Thread_local unsigned skipped;
	return d->size > SHORT_TYPE || wasted < FEW_IN_A_ROW || ++skipped % ONE_IN == 0;
}

static atomic_ulong deletions; /* each may free a handle for reuse, and so empties every thread's cache */

static int forget(handle type, int key, void *value, void *extra)
{
	(void)type, (void)key, (void)extra;
	struct datatype *d = value;
	deletions++;
	wasted = d->uses < FEW_USES ? wasted + 1 : 0;
	free(d->map.strips);
	free(d);
	return 0;
}

void datatype_start(void) { host.Type_create_keyval(never_copy, forget, &key, NULL); }

static struct datatype *attribute_of(handle type)
{
	static _Thread_local struct cached {
		handle type;
		unsigned long deletions;
		struct datatype *d;
	} cache[8];
	struct cached *cached = &cache[(uint64_t)type * 0x9e3779b97f4a7c15 >> 61], fresh = {type, deletions, NULL};
	int found;
	if (cached->type == type && cached->deletions == fresh.deletions)
		return cached->d;
	return !host.Type_get_attr(type, key, &fresh.d, &found) && found ? (*cached = fresh).d : NULL;
}

static bool is_committed(handle type)
{
	char nothing = 0;
	return !host.Pack(&nothing, 0, type, &nothing, 0, &(int){0}, session.self);
}

__attribute__((noinline)) static const struct datatype *describe_derived(handle type, struct datatype *spare)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* or one thread's attribute could replace another's */
	measure(type, spare);
	bool flattens = is_worth_flattening(spare) && !(host.is_private && host.is_private(type)) && is_committed(type);
	struct datatype *made = flattens ? malloc(sizeof *made) : NULL;
	if (!made)
		return spare;
	*made = *spare;
	/* A type without holes may still list its values in another order. */
	made->gapless = flatten(type, &made->map) && made->map.strips->length == made->size && made->map.strips->offset == 0;
	pthread_mutex_lock(&lock);
	const struct datatype *first = attribute_of(type);
	if (!first && !host.Type_set_attr(type, key, made))
		first = made;
	pthread_mutex_unlock(&lock);
	if (first != made)
		forget(type, key, made, NULL);
	return first ? first : spare;
}

const struct datatype *datatype_describe(handle type, struct datatype *spare)
{
	if (!type || type == host.type_null)
		return NULL;
	int place = predefined_place(type);
	if (place >= 0)
		return known[place].ready ? &known[place].type : describe_predefined(type, place, spare);
	struct datatype *d = attribute_of(type);
	if (!d)
		return describe_derived(type, spare);
	if (__atomic_load_n(&d->uses, __ATOMIC_RELAXED) < FEW_USES)
		__atomic_fetch_add(&d->uses, 1, __ATOMIC_RELAXED);
	return d;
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

__attribute__((noinline)) static int convert_by_host(enum direction direction, char *elements, int64_t count, const struct datatype *type, char *packed)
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
	if (!elements || bytes > INT_MAX || devices_present())
		return convert_by_message(direction, elements, count, type, packed);
	return direction == PACK ? host.Pack(elements, count, type->handle, packed, bytes, &position, session.self)
	                         : host.Unpack(packed, bytes, &position, elements, count, type->handle, session.self);
}

bool datatype_is_mapped(const struct datatype *type) { return type->map.strips && !devices_present(); }

int datatype_convert(enum direction direction, char *elements, int64_t count, const struct datatype *type, char *packed)
{
	if (!datatype_is_mapped(type))
		return convert_by_host(direction, elements, count, type, packed);
	typemap_copy(&type->map, direction, elements, 0, packed, count * type->size);
	return 0;
}

int64_t datatype_size(handle type)
{
	int64_t size = 0;
	if (type && type != host.type_null)
		host.Type_size_x(type, &size);
	return size;
}
