/* Go reserves 1.2 GB of address space, and touches a few pages of it. Here it gets addresses in a part of the address
 * space that nothing else uses, and only what it then asks to use is mapped. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "runtime.h"

enum { PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, WRITABLE = PROT_READ | PROT_WRITE };

/* Linux puts programs and their heaps at least 10 TiB above this, and its own choices as far away on either side. */
#define WILDERNESS ((uintptr_t)0x48 << 40)
#define WILDERNESS_SIZE ((uintptr_t)2 << 40)
#define ARENA (64 * MIB) /* Go's unit of heap */

static atomic_uintptr_t frontier; /* zero where there is no wilderness, as on a machine with short addresses */

/* Go ends the process when it cannot map memory. This is given up for it, should the program use up a limit. */
enum { BALLAST_MIB = 16 };
static char *ballast;
static atomic_int ballast_left = BALLAST_MIB;

/* What Go maps as it starts, which is mostly an index of its heap, and what it reserves if it must. */
#define FIRST_MAPPINGS (48 * MIB)
#define RESERVATIONS (1280 * MIB)

bool memory_has(size_t bytes)
{
	void *trial = mmap(NULL, bytes, WRITABLE, PRIVATE, -1, 0);
	return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* Returns 0 if it could map the range, or else an errno. Linux looks for other mappings before it looks at limits. */
static int try_range(uintptr_t at, size_t bytes)
{
	void *trial = mmap((void *)at, bytes, PROT_NONE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0);
	if (trial == MAP_FAILED)
		return errno;
	munmap(trial, bytes);
	return trial == (void *)at ? 0 : EEXIST;
}

size_t memory_start(size_t stacks)
{
	uintptr_t random;
	if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
		random = 0;
	uintptr_t start = WILDERNESS + random % (WILDERNESS_SIZE / 2) / ARENA * ARENA;
	frontier = try_range(start, 1) == 0 ? start : 0;
	size_t needed = stacks + FIRST_MAPPINGS + BALLAST_MIB * MIB + (frontier ? 0 : RESERVATIONS);
	ballast = memory_has(needed) ? mmap(NULL, BALLAST_MIB * MIB, WRITABLE, PRIVATE, -1, 0) : MAP_FAILED;
	return ballast == MAP_FAILED ? needed : 0;
}

void memory_end(void) { munmap(ballast, BALLAST_MIB * MIB); }

static bool drop_ballast(void)
{
	int left = atomic_fetch_sub(&ballast_left, 1) - 1;
	return left >= 0 && munmap(ballast + left * MIB, MIB) == 0;
}

static void *pretend_to_reserve(size_t bytes)
{
	size_t step = (bytes + ARENA - 1) / ARENA * ARENA;
	for (uintptr_t at; (at = atomic_fetch_add(&frontier, step)) + step <= WILDERNESS + WILDERNESS_SIZE;) {
		int error = try_range(at, bytes);
		if (error == 0 || error == ENOMEM)
			return (void *)at;
	}
	errno = ENOMEM;
	return MAP_FAILED;
}

void *for_go_mmap(void *at, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	if (frontier && protection == PROT_NONE && !(flags & MAP_FIXED)) {
		errno = ENOMEM; /* Go proposes places for its heap, and then takes any */
		return at ? MAP_FAILED : pretend_to_reserve(bytes);
	}
	if (frontier && flags & MAP_FIXED && protection != PROT_NONE) /* if a stranger has come after all, it is not overwritten */
		flags ^= MAP_FIXED | MAP_FIXED_NOREPLACE;
	void *mapped;
	while ((mapped = mmap(at, bytes, protection, flags, fd, offset)) == MAP_FAILED && errno == ENOMEM && drop_ballast())
		;
	return mapped;
}
