#include "call.h"

#include <stdint.h>

#include "express.h"
#include "guest.h"

static const struct {
	const char *name;
	struct shapes shapes;
} kinds[] = {
	[BARRIER] = {"barrier", {NO_BUFFER, NO_BUFFER}},
	[BCAST] = {"bcast", {ONE_BLOCK, NO_BUFFER}},
	[REDUCE] = {"reduce", {ONE_BLOCK | ON_ROOT, ONE_BLOCK}},
	[ALLREDUCE] = {"allreduce", {ONE_BLOCK, ONE_BLOCK}},
	[REDUCE_SCATTER] = {"reduce_scatter", {ONE_BLOCK, EQUAL_BLOCKS}},
	[REDUCE_SCATTERV] = {"reduce_scatterv", {ONE_BLOCK, LISTED_BLOCKS}},
	[SCAN] = {"scan", {ONE_BLOCK, ONE_BLOCK}},
	[EXSCAN] = {"exscan", {ONE_BLOCK, ONE_BLOCK}},
	[GATHER] = {"gather", {EQUAL_BLOCKS | ON_ROOT, ONE_BLOCK}},
	[GATHERV] = {"gatherv", {LISTED_BLOCKS | ON_ROOT, ONE_BLOCK}},
	[SCATTER] = {"scatter", {ONE_BLOCK, EQUAL_BLOCKS | ON_ROOT}},
	[SCATTERV] = {"scatterv", {ONE_BLOCK, LISTED_BLOCKS | ON_ROOT}},
	[ALLGATHER] = {"allgather", {EQUAL_BLOCKS, ONE_BLOCK}},
	[ALLGATHERV] = {"allgatherv", {LISTED_BLOCKS, ONE_BLOCK}},
	[ALLTOALL] = {"alltoall", {EQUAL_BLOCKS, EQUAL_BLOCKS}},
	[ALLTOALLV] = {"alltoallv", {LISTED_BLOCKS, LISTED_BLOCKS}},
	[NEIGHBOR] = {"neighbor_alltoall", {LISTED_BLOCKS, LISTED_BLOCKS}},
};

static enum shape shape_on(enum shape shape, bool is_root)
{
	return shape & ON_ROOT && !is_root ? NO_BUFFER : shape & ~ON_ROOT;
}

struct shapes shapes_of(enum kind kind, bool is_root)
{
	return (struct shapes){shape_on(kinds[kind].shapes.dst, is_root), shape_on(kinds[kind].shapes.src, is_root)};
}

static size_t size_of(tutti_type type)
{
	static const unsigned char sizes[] = {
		[TUTTI_BOOL] = 1,    [TUTTI_INT8] = 1,    [TUTTI_INT16] = 2,     [TUTTI_INT32] = 4,
		[TUTTI_INT64] = 8,   [TUTTI_UINT8] = 1,   [TUTTI_UINT16] = 2,    [TUTTI_UINT32] = 4,
		[TUTTI_UINT64] = 8,  [TUTTI_FLOAT16] = 2, [TUTTI_BFLOAT16] = 2,  [TUTTI_FLOAT32] = 4,
		[TUTTI_FLOAT64] = 8, [TUTTI_COMPLEX64] = 8, [TUTTI_COMPLEX128] = 16,
	};
	return (unsigned)type < sizeof sizes ? sizes[type] : 0;
}

size_t element_size(const tutti_op *op)
{
	if (!op || (unsigned)op->code > TUTTI_MAXLOC || op->reserved[0] | op->reserved[1] | op->reserved[2] | op->reserved[3])
		return 0;
	if (op->code == TUTTI_FUNCTION)
		return op->function ? op->element_size : 0;
	size_t value = size_of(op->type);
	if (op->code < TUTTI_MINLOC)
		return value;
	size_t index = size_of(op->index_type);
	if (!value || !index)
		return 0;
	return op->packed ? value + index : 2 * (value > index ? value : index);
}

/* No buffer is this long; a signature has no room for more. */
#define TOO_LONG ((size_t)1 << 47)

static bool is_block(const void *data, size_t bytes) { return bytes < TOO_LONG && (data || !bytes); }

static bool is_buffer(const struct buffer *buffer, enum shape shape, int ranks)
{
	if (shape == LISTED_BLOCKS && !buffer->blocks)
		return false;
	for (int rank = 0; shape == LISTED_BLOCKS && rank < ranks; rank++)
		if (!is_block(buffer->blocks[rank].data, buffer->blocks[rank].bytes))
			return false;
	return is_block(buffer->data, buffer->bytes) && buffer->each < TOO_LONG;
}

static bool touches(const struct buffer *buffer, const void *data, size_t bytes)
{
	uintptr_t x = (uintptr_t)buffer->data, y = (uintptr_t)data;
	return buffer->bytes && bytes && x < y + bytes && y < x + buffer->bytes;
}

bool overlaps(const struct call *call)
{
	if (call->in_place || call->kind == NEIGHBOR)
		return false;
	const struct buffer *one = call->dst.blocks ? &call->src : &call->dst, *other = call->dst.blocks ? &call->dst : &call->src;
	for (int rank = 0; other->blocks && one->bytes && rank < call->comm->size; rank++)
		if (touches(one, other->blocks[rank].data, other->blocks[rank].bytes))
			return true;
	return touches(one, other->data, other->bytes);
}

/* Reports whether two lists name the very same bytes. The address of an empty block means nothing. */
static bool same_blocks(const struct call *call)
{
	for (int rank = 0; rank < call->comm->size; rank++) {
		tutti_block src = call->src.blocks[rank], dst = call->dst.blocks[rank];
		if (src.bytes != dst.bytes || (src.bytes && src.data != dst.data))
			return false;
	}
	return true;
}

static const char *name_for(const struct call *call) { return call->name ? call->name : kinds[call->kind].name; }

RARE int count_call(const struct call *call)
{
	size_t bytes = length_of(call);
	if (call->kind == ALLTOALLV || call->kind == NEIGHBOR) { /* as in stats.Length */
		bytes = 0;
		for (int i = 0; i < width_of(call); i++)
			bytes = call->src.blocks[i].bytes > bytes ? call->src.blocks[i].bytes : bytes;
	}
	return engine_call(ENTRY_COUNT, &(struct passed){call->comm, name_for(call), NULL, bytes});
}

#define REJECT(call, format, ...) \
	fail(TUTTI_ERR_ARGUMENT, "tutti: %s: " format, name_for(call), ##__VA_ARGS__)

int check(struct call *call)
{
	const struct tutti_comm *comm = call->comm;
	call->in_place = false;
	if (!comm)
		return REJECT(call, "the communicator is null");
	if (call->root < 0 || call->root >= comm->size)
		return REJECT(call, "root is %d, but the communicator's ranks are 0 to %d", call->root, comm->size - 1);
	if (reduces(call->kind) && !call->element_size)
		return REJECT(call, "the operation needs a code and a type, or a function and an element_size");

	struct shapes shapes = shapes_of(call->kind, call->root == comm->rank);
	if (!shapes.dst)
		call->dst = (struct buffer){0};
	if (!shapes.src)
		call->src = (struct buffer){0};
	if (!is_buffer(&call->dst, shapes.dst, width_of(call)) || !is_buffer(&call->src, shapes.src, width_of(call)))
		return REJECT(call, "a buffer is null though it is not empty, or its length is negative or absurd");

	if (shapes.dst && shapes.src && call->kind != NEIGHBOR) {
		tutti_block dst = block_of(&call->dst, comm->rank), src = block_of(&call->src, comm->rank);
		if (dst.bytes != src.bytes)
			return REJECT(call, "rank %d sends %zu bytes to itself, but receives %zu; the two must be equal", comm->rank,
			              src.bytes, dst.bytes);
		if (call->kind == ALLTOALLV)
			call->in_place = same_blocks(call);
		else
			call->in_place = dst.bytes && (dst.data == src.data || (call->op && call->dst.data == call->src.data));
		if (overlaps(call))
			return REJECT(call, "the input and the output overlap; use separate buffers, or work in place");
	}
	return TUTTI_OK;
}

int submit(struct call *call)
{
	int code = check(call);
	return code == TUTTI_OK ? express(call) : code;
}
