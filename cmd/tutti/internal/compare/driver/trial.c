/* One rank's buffers for a cell, and the rule by which any rank's input is made. */
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum { CONTRIBUTORS = 4, UNWRITTEN = 0xff, PAGE = 4096 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static int blocks(const struct trial *t, struct shape buffer)
{
	if (t->op.messages && partner(t) < 0)
		return 0;
	enum length length = t->rank == t->root ? buffer.root : buffer.others;
	return length == PER_RANK ? t->ranks : length == PER_NEIGHBOR ? neighbors(t) : length == ONE;
}

static int input(const struct trial *t, int rank, int phase)
{
	if (!t->reduces)
		return (phase + 5 * rank) % PERIOD;
	int stride = (t->ranks + CONTRIBUTORS - 1) / CONTRIBUTORS, nth = rank / stride;
	if ((rank + phase) % stride != 0)
		return t->reduction.neutral;
	return t->reduction.least + ((phase >> nth) + nth) % t->reduction.spread;
}

/* Writes two periods of a block, so that one can be read from any phase. */
static void make_pattern(const struct trial *t, struct origin origin, char *pattern)
{
	for (int phase = 0; phase < PERIOD; phase++) {
		int value = input(t, origin.from, phase);
		for (int rank = origin.from + 1; rank < origin.to; rank++)
			value = t->reduction.apply(value, input(t, rank, phase));
		t->element.store(pattern + phase * t->element.size, value);
	}
	memcpy(pattern + PERIOD * t->element.size, pattern, PERIOD * t->element.size);
}

static const char *period_at(const struct trial *t, const char *pattern, int block)
{
	return pattern + ((size_t)block * t->count + t->round) % PERIOD * t->element.size;
}

/* Programs take their buffers from malloc, and OSU's suite aligns them. */
static void *allocate(size_t bytes, bool page_aligned)
{
	void *memory = page_aligned ? aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE) : malloc(bytes + 1);
	if (!memory)
		fail("no memory for a buffer of %zu bytes; use smaller sizes", bytes);
	return memory;
}

static void lay_out_in_place(struct trial *t, bool page_aligned)
{
	size_t in = t->src_bytes, out = t->dst_bytes;
	t->src = t->dst = t->allocated[0] = allocate(in > out ? in : out, page_aligned);
	t->send = MPI_IN_PLACE, t->receive = t->dst;
	if (t->op.dst.root == PER_RANK && t->op.src.root == ONE) {
		t->src += t->rank * in;
	} else if (t->op.src.others == NONE) { /* a scatter, in which the output is what stays in place */
		t->dst += t->rank * out;
		t->send = t->src, t->receive = MPI_IN_PLACE;
	}
}

void trial_open(struct trial *t, bool page_aligned)
{
	int in = blocks(t, t->op.src), out = blocks(t, t->op.dst);
	t->src_bytes = t->element.size * t->count * in;
	t->dst_bytes = t->element.size * t->count * out;
	if (t->in_place && in && out) {
		lay_out_in_place(t, page_aligned);
	} else {
		t->send = t->src = t->allocated[0] = allocate(t->src_bytes, page_aligned);
		t->receive = t->dst = t->allocated[1] = allocate(t->dst_bytes, page_aligned);
	}
	t->counts = allocate(2 * t->ranks * sizeof(int), false);
	t->offsets = t->counts + t->ranks;
	for (int rank = 0; rank < t->ranks; rank++)
		t->counts[rank] = t->count, t->offsets[rank] = (size_t)rank * t->count;
	make_pattern(t, (struct origin){t->rank, t->rank + 1, 0}, t->own);
}

void trial_close(struct trial *t)
{
	free(t->allocated[0]);
	free(t->allocated[1]);
	free(t->counts);
}

void trial_refill(struct trial *t)
{
	t->round++;
	const char *tile = period_at(t, t->own, 0);
	size_t step = PERIOD * t->element.size;
	for (size_t at = 0; at < t->src_bytes; at += step)
		memcpy(t->src + at, tile, least(step, t->src_bytes - at));
}

void trial_spoil(struct trial *t)
{
	memset(t->dst, UNWRITTEN, t->dst_bytes);
	trial_refill(t);
}

void trial_check(const struct trial *t)
{
	char pattern[sizeof t->own];
	size_t size = t->element.size, count = t->count;
	for (int block = 0; block < blocks(t, t->op.dst); block++) {
		struct origin origin = t->op.origin(t, block);
		if (origin.from == origin.to)
			continue;
		make_pattern(t, origin, pattern);
		const char *tile = period_at(t, pattern, origin.block);
		for (size_t at = 0; at < count; at += PERIOD)
			if (memcmp(t->dst + (block * count + at) * size, tile, least(PERIOD, count - at) * size) != 0)
				fail("wrong result on rank %d: %s%s%s of %zu bytes of %s, at or soon after element %zu", t->rank,
				     t->form == NONBLOCKING ? "i" : "", t->op.name, t->form == PERSISTENT ? "_init" : "",
				     count * size, t->element.name, block * count + at);
	}
}
