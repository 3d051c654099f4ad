#include "side.h"

#include <stdlib.h>
#include <string.h>

#include "devices.h"

/* A run of elements: a side's only one, or one rank's if the blocks are listed. */
struct run {
	char *elements;
	int64_t count;
	const struct datatype *type;
	size_t bytes;
	int64_t end; /* in elements from the buffer's start, where the next run follows this one */
	struct datatype spare;
};

static int64_t number_at(const struct side *side, const void *list, int i)
{
	return side->large ? ((const int64_t *)list)[i] : ((const int *)list)[i];
}

static int runs(const struct side *side) { return side->shape == LISTED_BLOCKS ? side->ranks : 1; }

/* Moves run on to the one with the given index, and reports whether that is valid. */
static inline bool find_run(const struct side *side, int i, struct run *run)
{
	const struct layout *layout = &side->layout;
	run->elements = (char *)layout->buffer;
	run->type = side->type;
	if (side->shape != LISTED_BLOCKS) {
		run->count = layout->count * (side->shape == EQUAL_BLOCKS ? side->ranks : 1);
	} else if ((run->count = side->peers && side->peers[i] < 0 ? 0 : side_count(side, i)) == 0) {
		run->bytes = 0; /* and its type need not be one */
		run->end = i ? run->end : 0;
		return true;
	} else if (layout->types) {
		run->elements += layout->by_address ? ((const intptr_t *)layout->displacements)[i] : number_at(side, layout->displacements, i);
		run->type = datatype_describe(handle_at(layout->types, i), &run->spare);
	} else if (!layout->counts) {
		run->elements += layout->is_shared ? 0 : i * run->count * run->type->extent;
	} else {
		int64_t start = layout->displacements ? number_at(side, layout->displacements, i) : i ? run->end : 0;
		run->elements += start * run->type->extent;
		run->end = start + run->count;
	}
	return run->type && run->count >= 0 && !__builtin_mul_overflow(run->count, run->type->size, &run->bytes);
}

bool side_measure(struct side *side)
{
	const struct layout *layout = &side->layout;
	if (side->ranks == 0) /* a rank without neighbours may give anything */
		return true;
	if (layout->buffer == host.in_place)
		return false;
	side->type = layout->types ? NULL : datatype_describe(layout->type, &side->spare);
	if (layout->types ? !layout->displacements : !side->type)
		return false;
	side->bytes = 0;
	side->flat = true;
	struct run run;
	for (int i = 0; i < runs(side); i++) {
		if (!find_run(side, i, &run) || (run.bytes && !run.elements && run.type->true_lb == 0))
			return false;
		side->bytes += run.bytes;
		side->flat &= !run.bytes || datatype_is_flat(run.type, run.count);
	}
	return true;
}

/* Only a side with a type for each block can have them in different allocations. */
bool side_is_on_device(const struct side *side)
{
	struct run run;
	for (int i = 0; i < runs(side); i++) {
		if (!find_run(side, i, &run) || !run.bytes)
			continue;
		bool held = devices_hold(run.elements + run.type->true_lb);
		if (held || !side->layout.types)
			return held;
	}
	return false;
}

int64_t side_count(const struct side *side, int rank)
{
	return side->shape == LISTED_BLOCKS && side->layout.counts ? number_at(side, side->layout.counts, rank) : side->layout.count;
}

size_t side_longest_block(const struct side *side)
{
	size_t longest = 0;
	struct run run;
	for (int i = 0; i < runs(side); i++)
		if (find_run(side, i, &run) && run.bytes > longest)
			longest = run.bytes;
	return side->shape == EQUAL_BLOCKS ? longest / side->ranks : longest;
}

static const void *keep(const void *list, size_t bytes, char **room)
{
	*room += (bytes + 7) & -8;
	return list ? memcpy(*room - ((bytes + 7) & -8), list, bytes) : NULL;
}

bool side_keep(struct side *side)
{
	struct layout *layout = &side->layout;
	size_t n = side->ranks, number = side->large ? sizeof(int64_t) : sizeof(int);
	if (side->shape != LISTED_BLOCKS || !layout->counts)
		return true;
	char *room = side->lists = malloc(3 * (n + 1) * sizeof(int64_t));
	if (!room)
		return false;
	layout->counts = keep(layout->counts, n * number, &room);
	layout->displacements = keep(layout->displacements, n * (layout->by_address ? sizeof(intptr_t) : number), &room);
	layout->types = keep(layout->types, n * (host.abi == ABI_MPICH ? sizeof(uint32_t) : sizeof(handle)), &room);
	return true;
}

void side_each_type(const struct side *side, void (*visit)(handle type, void *context), void *context)
{
	if (side->shape && side->ranks && !side->layout.types)
		visit(side->layout.type, context);
	for (int i = 0; side->shape && side->layout.types && i < side->ranks; i++)
		if (side_count(side, i) && !(side->peers && side->peers[i] < 0))
			visit(handle_at(side->layout.types, i), context);
}

struct layout side_block(const struct side *side, int rank)
{
	const struct layout *layout = &side->layout;
	int64_t count = side_count(side, rank);
	int64_t start = layout->displacements ? number_at(side, layout->displacements, rank) : rank * count;
	return (struct layout){.buffer = (const char *)layout->buffer + start * side->type->extent, .type = layout->type, .count = count};
}

static int convert(const struct side *side, enum direction direction)
{
	int code = 0;
	struct run run;
	char *packed = side->packed;
	for (int i = 0; i < runs(side) && !code; i++, packed += run.bytes)
		if (find_run(side, i, &run) && run.bytes)
			code = datatype_convert(direction, run.elements, run.count, run.type, packed);
	return code;
}

static void list_blocks(const struct side *side, tutti_block *blocks)
{
	struct run run;
	/* Blocks that follow each other have a place even when they are empty. */
	char *next = side->flat ? (char *)side->layout.buffer : side->packed;
	for (int i = 0; i < side->ranks; i++, next += run.bytes) {
		find_run(side, i, &run);
		blocks[i] = (tutti_block){side->flat && run.bytes ? run.elements : next, run.bytes};
	}
}

/* Finds the lowest address of a side, and the one after its highest. */
static void find_bounds(const struct side *side, intptr_t *low, intptr_t *high)
{
	struct run run;
	*low = INTPTR_MAX, *high = INTPTR_MIN;
	for (int i = 0; side->shape && i < runs(side); i++) {
		if (!find_run(side, i, &run) || !run.bytes)
			continue;
		intptr_t first = (intptr_t)run.elements + run.type->true_lb, reach = (run.count - 1) * run.type->extent;
		intptr_t from = first + (reach < 0 ? reach : 0), to = first + run.type->true_extent + (reach > 0 ? reach : 0);
		*low = from < *low ? from : *low, *high = to > *high ? to : *high;
	}
}

/* A shorter side is better packed beforehand, since its call may then take the express path. */
enum { LONGEST_PACKED_AT_ONCE = 4 << 10 };

bool side_may_be_gapped(const struct side *a, const struct side *b)
{
	if (a->bytes <= LONGEST_PACKED_AT_ONCE && b->bytes <= LONGEST_PACKED_AT_ONCE)
		return false;
	intptr_t a_low, a_high, b_low, b_high;
	find_bounds(a, &a_low, &a_high);
	find_bounds(b, &b_low, &b_high);
	return a_low >= b_high || b_low >= a_high;
}

static void convert_part(const struct gapped *gapped, bool unpacks, size_t from, char *packed, size_t bytes)
{
	typemap_copy(gapped->type, unpacks ? UNPACK : PACK, gapped->elements, from, packed, bytes);
}

int side_open(struct side *side, bool is_input, struct buffer *buffer, tutti_block *blocks, struct gapped *gapped)
{
	if (!side->flat && !(side->packed = side->bytes <= sizeof side->room ? side->room : malloc(side->bytes)))
		return host.err_other;
	if (!side->peers && (!side->flat || !side->layout.displacements)) {
		buffer->data = side->flat ? (char *)side->layout.buffer : side->packed;
		buffer->bytes = side->bytes;
	}
	if (side->shape == EQUAL_BLOCKS)
		buffer->each = side->layout.count * side->type->size;
	if (side->shape == LISTED_BLOCKS) {
		list_blocks(side, blocks);
		buffer->blocks = blocks;
	}
	if (gapped && !side->flat && side->shape != LISTED_BLOCKS && side->bytes > LONGEST_PACKED_AT_ONCE && datatype_is_mapped(side->type)) {
		gapped->convert = convert_part, gapped->type = &side->type->map, gapped->elements = (char *)side->layout.buffer;
		return 0;
	}
	return side->flat || !is_input ? 0 : convert(side, PACK);
}

int side_close(struct side *side, bool deliver)
{
	if (!side->packed)
		return 0;
	int code = deliver ? convert(side, UNPACK) : 0;
	if (side->packed != side->room)
		free(side->packed);
	side->packed = NULL;
	return code;
}
