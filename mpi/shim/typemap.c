#include "typemap.h"

#include <stdbool.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { LINE = 64, AHEAD = 2048 };

ALWAYS_INLINE void copy_each(bool packs, char *restrict block, int64_t stride, char *restrict packed, int64_t length, int64_t count)
{
#pragma GCC unroll 16
	for (int64_t i = 0; i < count; i++)
		packs ? memcpy(packed + i * length, block + i * stride, length) : memcpy(block + i * stride, packed + i * length, length);
}

/* Fills a line with few stores, so that the CPU has room to wait for several lines at once. */
#define GATHER_LINE(T, ...) \
	for (int at = 0; at < LINE; at += 16, block += 16 / sizeof(T) * stride) { \
		typedef T word __attribute__((aligned(1), may_alias)); \
		typedef T vector __attribute__((vector_size(16), aligned(1), may_alias)); \
		*(vector *)(packed + at) = (vector){__VA_ARGS__}; \
	}
#define WORD(i) *(const word *)(block + i * stride)

/* A load for each of such short blocks would take as long as their stores. Both supported CPUs are little-endian. */
ALWAYS_INLINE void scatter_word(char *restrict block, int64_t stride, const char *restrict packed, int64_t length)
{
	uint64_t word;
	memcpy(&word, packed, sizeof word);
#pragma GCC unroll 8
	for (int64_t i = 0; i < 8 / length; i++)
		memcpy(block + i * stride, &(uint64_t){word >> 8 * length * i}, length < 8 ? length : 8); /* or -O0 warns of longer ones */
}

ALWAYS_INLINE void copy_line(bool packs, char *restrict block, int64_t stride, char *restrict packed, int64_t length)
{
	if (packs && length == 4) {
		_Pragma("GCC unroll 4") GATHER_LINE(uint32_t, WORD(0), WORD(1), WORD(2), WORD(3))
	} else if (packs && length == 8) {
		_Pragma("GCC unroll 4") GATHER_LINE(uint64_t, WORD(0), WORD(1))
	} else if (!packs && length <= 4) {
		_Pragma("GCC unroll 8") for (int at = 0; at < LINE; at += 8)
			scatter_word(block + at / length * stride, stride, packed + at, length);
	} else {
		copy_each(packs, block, stride, packed, length, LINE / length);
	}
}

/* The packed bytes are likely to be in another core's cache, so it asks for them early, a line at a time. */
ALWAYS_INLINE void copy_short(bool packs, char *block, int64_t stride, char *packed, int64_t length, int64_t count)
{
	for (int64_t group = LINE / length; count >= group; count -= group, block += group * stride, packed += group * length) {
		packs ? __builtin_prefetch(packed + AHEAD, 1) : __builtin_prefetch(packed + AHEAD, 0);
		copy_line(packs, block, stride, packed, length);
	}
	copy_each(packs, block, stride, packed, length, count);
}

/* A length that the compiler knows makes a block one load and one store. */
ALWAYS_INLINE void copy_blocks(bool packs, char *first, int64_t stride, char *packed, int64_t length, int64_t count)
{
#define COPY(n) copy_short(packs, first, stride, packed, n, count)
	switch (length) {
	case 1: COPY(1); break;
	case 2: COPY(2); break;
	case 4: COPY(4); break;
	case 8: COPY(8); break;
	case 12: COPY(12); break;
	case 16: COPY(16); break;
	case 24: COPY(24); break;
	case 32: COPY(32); break;
	default: copy_each(packs, first, stride, packed, length, count);
	}
}

/* Copies up to so many bytes of a strip from its byte skip on, and returns how many that were. */
ALWAYS_INLINE int64_t copy_strip(bool packs, const struct strip *strip, char *element, int64_t skip, char *packed, int64_t most)
{
	int64_t length = strip->length, all = length * strip->count, bytes = all - skip < most ? all - skip : most, left = bytes;
	char *block = element + strip->offset;
	if (bytes == all) {
		copy_blocks(packs, block, strip->stride, packed, length, strip->count);
		return bytes;
	}
	block += skip / length * strip->stride;
	if (skip %= length) {
		int64_t head = length - skip < left ? length - skip : left;
		packs ? memcpy(packed, block + skip, head) : memcpy(block + skip, packed, head);
		block += strip->stride, packed += head, left -= head;
	}
	int64_t whole = left / length;
	copy_blocks(packs, block, strip->stride, packed, length, whole);
	block += whole * strip->stride, packed += whole * length;
	if (left % length)
		packs ? memcpy(packed, block, left % length) : memcpy(block, packed, left % length);
	return bytes;
}

static const struct strip *strip_with(const struct typemap *map, int64_t byte)
{
	size_t low = 0;
	for (size_t high = map->count; high - low > 1;) {
		size_t middle = (low + high) / 2;
		*(map->strips[middle].packed <= byte ? &low : &high) = middle;
	}
	return &map->strips[low];
}

ALWAYS_INLINE void copy_range(bool packs, const struct typemap *map, char *element, int64_t from, char *packed, int64_t bytes)
{
	const struct strip *strip = map->strips;
	if (map->count == 1 && from == 0 && bytes == map->size) { /* a short call would feel the divisions below */
		copy_blocks(packs, element + strip->offset, strip->stride, packed, strip->length, strip->count);
		return;
	}
	if (map->count == 1 && (strip->count == 1 || strip->count * strip->stride == map->extent)) { /* all elements are one strip */
		struct strip all = {strip->offset, strip->length, (from + bytes) / strip->length + 1, strip->count > 1 ? strip->stride : map->extent, 0};
		copy_strip(packs, &all, element, from, packed, bytes);
		return;
	}
	element += from / map->size * map->extent;
	strip = strip_with(map, from % map->size);
	for (int64_t skip = from % map->size - strip->packed; bytes > 0; skip = 0) {
		int64_t copied = copy_strip(packs, strip, element, skip, packed, bytes);
		packed += copied, bytes -= copied;
		if (++strip == map->strips + map->count)
			strip = map->strips, element += map->extent;
	}
}

__attribute__((noinline)) void typemap_copy(const struct typemap *map, enum direction direction, char *elements, int64_t from, char *packed, int64_t bytes)
{
	if (direction == PACK)
		copy_range(true, map, elements, from, packed, bytes);
	else
		copy_range(false, map, elements, from, packed, bytes);
}
