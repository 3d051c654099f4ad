/* The C API's collectives. Each fills in a call. */
#include <stdint.h>

#include "call.h"
#include "comm.h"
#include "guest.h"

/* Rather than wrap, a length stops at one that submit rejects. */
static size_t times(size_t a, size_t b) { return __builtin_mul_overflow(a, b, &a) ? SIZE_MAX : a; }

static struct buffer one(const void *data, size_t bytes) { return (struct buffer){.data = (char *)data, .bytes = bytes}; }

static struct buffer equal(const tutti_comm *comm, const void *data, size_t each)
{
	return (struct buffer){.data = (char *)data, .bytes = times(each, tutti_comm_size(comm)), .each = each};
}

static struct buffer listed(const tutti_block *blocks) { return (struct buffer){.blocks = blocks}; }

static int move(tutti_comm *comm, enum kind kind, struct buffer dst, struct buffer src, int root)
{
	return submit(&(struct call){.comm = comm, .kind = kind, .root = root, .dst = dst, .src = src});
}

static int reduce(tutti_comm *comm, enum kind kind, void *dst, const void *src, size_t count, const tutti_op *op, int root)
{
	struct call call = {.comm = comm, .kind = kind, .root = root, .op = op, .element_size = element_size(op)};
	call.dst = one(dst, times(count, call.element_size));
	call.src = kind == REDUCE_SCATTER ? equal(comm, src, call.dst.bytes) : one(src, call.dst.bytes);
	return submit(&call);
}

int tutti_reduce(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op, int root)
{
	return reduce(comm, REDUCE, dst, src, count, op, root);
}

int tutti_allreduce(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op)
{
	return reduce(comm, ALLREDUCE, dst, src, count, op, 0);
}

int tutti_scan(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op)
{
	return reduce(comm, SCAN, dst, src, count, op, 0);
}

int tutti_exscan(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op)
{
	return reduce(comm, EXSCAN, dst, src, count, op, 0);
}

int tutti_reduce_scatter(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op)
{
	return reduce(comm, REDUCE_SCATTER, dst, src, count, op, 0);
}

int tutti_reduce_scatterv(tutti_comm *comm, void *dst, const void *src, const size_t *counts, const tutti_op *op)
{
	struct call call = {.comm = comm, .kind = REDUCE_SCATTERV, .op = op, .element_size = element_size(op)};
	if (comm && !comm_blocks(comm))
		return fail(TUTTI_ERR_NO_MEMORY, "tutti: reduce_scatterv: no memory for a list of its blocks");
	if (comm && counts) {
		call.src = (struct buffer){.data = (char *)src, .blocks = comm->blocks};
		for (int rank = 0; rank < comm->size; rank++) {
			comm->blocks[rank] = (tutti_block){call.src.data + call.src.bytes, times(counts[rank], call.element_size)};
			call.src.bytes += comm->blocks[rank].bytes;
		}
		call.dst = one(dst, comm->blocks[comm->rank].bytes);
	}
	return submit(&call);
}

int tutti_barrier(tutti_comm *comm) { return submit(&(struct call){.comm = comm, .kind = BARRIER}); }

int tutti_bcast(tutti_comm *comm, void *buffer, size_t bytes, int root)
{
	return move(comm, BCAST, one(buffer, bytes), one(NULL, 0), root);
}

int tutti_gather(tutti_comm *comm, void *dst, const void *src, size_t bytes, int root)
{
	return move(comm, GATHER, equal(comm, dst, bytes), one(src, bytes), root);
}

int tutti_scatter(tutti_comm *comm, void *dst, const void *src, size_t bytes, int root)
{
	return move(comm, SCATTER, one(dst, bytes), equal(comm, src, bytes), root);
}

int tutti_allgather(tutti_comm *comm, void *dst, const void *src, size_t bytes)
{
	return move(comm, ALLGATHER, equal(comm, dst, bytes), one(src, bytes), 0);
}

int tutti_alltoall(tutti_comm *comm, void *dst, const void *src, size_t bytes)
{
	return move(comm, ALLTOALL, equal(comm, dst, bytes), equal(comm, src, bytes), 0);
}

int tutti_gatherv(tutti_comm *comm, const tutti_block *dst, const void *src, size_t bytes, int root)
{
	return move(comm, GATHERV, listed(dst), one(src, bytes), root);
}

int tutti_scatterv(tutti_comm *comm, void *dst, size_t bytes, const tutti_block *src, int root)
{
	return move(comm, SCATTERV, one(dst, bytes), listed(src), root);
}

int tutti_allgatherv(tutti_comm *comm, const tutti_block *dst, const void *src, size_t bytes)
{
	return move(comm, ALLGATHERV, listed(dst), one(src, bytes), 0);
}

int tutti_alltoallv(tutti_comm *comm, const tutti_block *dst, const tutti_block *src)
{
	return move(comm, ALLTOALLV, listed(dst), listed(src), 0);
}
