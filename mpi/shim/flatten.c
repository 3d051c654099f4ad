#include "flatten.h"

#include <stdlib.h>

enum { MOST_STRIPS = 1 << 20, MOST_DEPTH = 32 };

enum combiner { DUP, CONTIGUOUS, VECTOR, HVECTOR, INDEXED, HINDEXED, INDEXED_BLOCK, HINDEXED_BLOCK, STRUCT, SUBARRAY, RESIZED, OTHER };

static enum combiner combiner_of(int constant)
{
	static const int constants[][OTHER] = {
		[ABI_OPEN_MPI] = {1, 2, 3, 5, 6, 8, 9, 18, 11, 12, 17},
		[ABI_MPICH] = {2, 3, 4, 6, 7, 9, 10, 19, 12, 13, 18},
		[ABI_STANDARD] = {102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 116},
	};
	enum combiner combiner = DUP;
	while (combiner < OTHER && constants[host.abi][combiner] != constant)
		combiner++;
	return combiner;
}

static bool is_in_c_order(int order) { return order == (int[]){[ABI_OPEN_MPI] = 0, [ABI_MPICH] = 56, [ABI_STANDARD] = 0xc}[host.abi]; }

/* Makes a strip part of the last one, if it goes on where that ends. */
static bool extend(struct strip *last, struct strip s)
{
	if (last->count == 1 && s.count == 1 && s.offset == last->offset + last->length) {
		last->length += s.length;
		return true;
	}
	int64_t stride = last->count > 1 ? last->stride : s.offset - last->offset;
	if (s.length != last->length || s.offset != last->offset + last->count * stride || (s.count > 1 && s.stride != stride))
		return false;
	last->count += s.count, last->stride = stride;
	return true;
}

static bool append(struct typemap *map, struct strip s)
{
	if (s.stride == s.length)
		s.length *= s.count, s.count = 1;
	s.packed = map->size;
	map->size += s.length * s.count;
	if (!s.length || !s.count || (map->count && extend(&map->strips[map->count - 1], s)))
		return true;
	if (map->count == map->room) {
		size_t room = map->room ? 2 * map->room : 4;
		struct strip *grown = room <= MOST_STRIPS ? realloc(map->strips, room * sizeof *grown) : NULL;
		if (!grown)
			return false;
		map->strips = grown, map->room = room;
	}
	map->strips[map->count++] = s;
	return true;
}

/* Appends so many copies of a part, a stride apart. */
static bool repeat(struct typemap *map, const struct typemap *part, int64_t offset, int64_t count, int64_t stride)
{
	const struct strip *s = part->strips;
	if (part->count == 1 && (s->count == 1 || s->count * s->stride == stride))
		return append(map, (struct strip){offset + s->offset, s->length, s->count * count, s->count > 1 ? s->stride : stride, 0});
	for (int64_t i = 0; i < count && part->count; i++)
		for (s = part->strips; s < part->strips + part->count; s++)
			if (!append(map, (struct strip){offset + i * stride + s->offset, s->length, s->count, s->stride, 0}))
				return false;
	return true;
}

/* Replaces a map with so many copies of itself. */
static bool multiply(struct typemap *map, int64_t offset, int64_t count, int64_t stride)
{
	struct typemap part = *map;
	*map = (struct typemap){0};
	bool done = repeat(map, &part, offset, count, stride);
	free(part.strips);
	return done;
}

/* The arguments of the call that made a type, as MPI_Type_get_contents lists them. */
struct contents {
	enum combiner combiner;
	int *integers;
	intptr_t *addresses;
	handle *types;
	int type_count;
};

static bool flatten_at(handle type, struct typemap *map, int depth);

static bool flatten_subarray(struct typemap *map, const int *n)
{
	int dimensions = n[0];
	const int *sizes = n + 1, *subsizes = sizes + dimensions, *starts = subsizes + dimensions;
	int64_t stride = map->extent;
	for (int i = 0; i < dimensions; i++) {
		int d = is_in_c_order(starts[dimensions]) ? dimensions - 1 - i : i;
		if (!multiply(map, starts[d] * stride, subsizes[d], stride))
			return false;
		stride *= sizes[d];
	}
	return true;
}

/* For the combiners that list blocks, each with a place of its own. */
static bool flatten_list(struct typemap *map, const struct contents *c, int depth)
{
	int count = c->integers[0];
	bool one_length = c->combiner == INDEXED_BLOCK || c->combiner == HINDEXED_BLOCK, done = true;
	const int *lengths = c->integers + 1, *places = c->combiner == INDEXED || c->combiner == INDEXED_BLOCK ? lengths + (one_length ? 1 : count) : NULL;
	struct typemap part = {0};
	for (int i = 0; i < count && done; i++) {
		if (i < c->type_count && (i == 0 || handle_at(c->types, i) != handle_at(c->types, i - 1))) {
			free(part.strips);
			done = flatten_at(handle_at(c->types, i), &part, depth);
		}
		done = done && repeat(map, &part, places ? places[i] * part.extent : c->addresses[i], lengths[one_length ? 0 : i], part.extent);
	}
	free(part.strips);
	return done;
}

static bool flatten_contents(struct typemap *map, const struct contents *c, int depth)
{
	const int *n = c->integers;
	if (c->combiner >= INDEXED && c->combiner <= STRUCT)
		return flatten_list(map, c, depth);
	if (!flatten_at(handle_at(c->types, 0), map, depth))
		return false;
	int64_t extent = map->extent;
	switch (c->combiner) {
	case CONTIGUOUS:
		return multiply(map, 0, n[0], extent);
	case VECTOR: case HVECTOR:
		return multiply(map, 0, n[1], extent) && multiply(map, 0, n[0], c->combiner == VECTOR ? n[2] * extent : c->addresses[0]);
	case SUBARRAY:
		return flatten_subarray(map, n);
	default:
		return true;
	}
}

/* What MPI_Type_get_envelope says. A type without parts is predefined, and may not be freed. */
struct envelope {
	int64_t integers, addresses, large_counts, parts;
	int combiner;
};

static struct envelope envelope_of(handle type)
{
	struct envelope e = {0};
	int integers, addresses, parts;
	if (host.Type_get_envelope_c) { /* MPI 3's function refuses a type that was made with large counts */
		host.Type_get_envelope_c(type, &e.integers, &e.addresses, &e.large_counts, &e.parts, &e.combiner);
		return e;
	}
	host.Type_get_envelope(type, &integers, &addresses, &parts, &e.combiner);
	return (struct envelope){integers, addresses, 0, parts, e.combiner};
}

static bool is_private(handle type) { return host.is_private && host.is_private(type); }

static bool flatten_derived(handle type, struct envelope e, struct typemap *map, int depth)
{
	/* Of the types that are made with large counts, only a contiguous one is common. Its one count takes an integer's place. */
	bool large = e.large_counts == 1 && combiner_of(e.combiner) == CONTIGUOUS;
	if ((e.large_counts && !large) || combiner_of(e.combiner) == OTHER || depth > MOST_DEPTH)
		return false;
	struct contents c = {
		combiner_of(e.combiner), calloc(e.integers + 1, sizeof(int)), calloc(e.addresses + 1, sizeof(intptr_t)), calloc(e.parts, sizeof(handle)), e.parts,
	};
	int64_t count;
	bool listed = c.integers && c.addresses && c.types &&
	              !(large ? host.Type_get_contents_c(type, 0, 0, 1, 1, c.integers, c.addresses, &count, c.types)
	                      : host.Type_get_contents(type, e.integers, e.addresses, e.parts, c.integers, c.addresses, c.types));
	bool done = listed && (large ? flatten_at(handle_at(c.types, 0), map, depth + 1) && multiply(map, 0, count, map->extent)
	                             : flatten_contents(map, &c, depth + 1));
	for (int i = 0; listed && i < e.parts; i++) {
		handle part = handle_at(c.types, i);
		if (is_private(part) || envelope_of(part).parts)
			host.Type_free(&part);
	}
	free(c.integers), free(c.addresses), free(c.types);
	return done;
}

/* Reports whether a map reaches exactly as far as the host says, which it would not if the two read a type otherwise. */
static bool has_bounds(const struct typemap *map, int64_t low, int64_t high)
{
	int64_t lowest = INT64_MAX, highest = INT64_MIN;
	for (const struct strip *s = map->strips; s < map->strips + map->count; s++) {
		int64_t last = s->offset + (s->count - 1) * s->stride;
		int64_t from = last < s->offset ? last : s->offset, to = (last < s->offset ? s->offset : last) + s->length;
		lowest = from < lowest ? from : lowest, highest = to > highest ? to : highest;
	}
	return !map->count || (lowest == low && highest == high);
}

/* It leaves strips to be freed even if it fails. */
static bool flatten_at(handle type, struct typemap *map, int depth)
{
	int64_t size, lb, extent, true_lb, true_extent;
	*map = (struct typemap){0};
	host.Type_size_x(type, &size);
	host.Type_get_extent_x(type, &lb, &extent);
	host.Type_get_true_extent_x(type, &true_lb, &true_extent);
	bool done = size == 0;
	if (!done && !is_private(type)) {
		struct envelope e = envelope_of(type);
		done = e.parts ? flatten_derived(type, e, map, depth) : true_extent == size && append(map, (struct strip){true_lb, size, 1, 0, 0});
	}
	map->extent = extent;
	return done && map->size == size && has_bounds(map, true_lb, true_lb + true_extent);
}

bool flatten(handle type, struct typemap *map)
{
	if (flatten_at(type, map, 0) && map->size > 0)
		return true;
	free(map->strips);
	*map = (struct typemap){0};
	return false;
}
