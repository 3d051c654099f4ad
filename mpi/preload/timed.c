/* The functions that Tutti only passes on, so that a profile can time them. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "../shim/progress.h"
#include "interpose.h"

#define TIMED(Name, n, class) TIMED_WORDS(Name, n, class) { return HOST(Name)(WORDS_##n()); }

/* By these a program can tell whether something has come. */
#define LOOK(Name, n, class) \
	TIMED_WORDS(Name, n, class) \
	{ \
		progress_settle(); \
		return HOST(Name)(WORDS_##n()); \
	}

/* A program may call a function with large counts because it finds Tutti's, though the host has none. The counts are
 * then the small function's, if they fit. */
#define LARGE(Name, n, class, counts) \
	TIMED(Name, n, class) \
	TIMED_WORDS(Name##_c, n, class) \
	{ \
		if (!is_missing(&next_##Name##_c)) \
			return HOST(Name##_c)(WORDS_##n()); \
		return (intptr_t)(counts) <= INT_MAX ? HOST(Name)(WORDS_##n()) : too_large(#Name); \
	}

RARE static int too_large(const char *name)
{
	fprintf(stderr, "tutti: MPI_%s_c: a count is above INT_MAX, and this MPI library has no functions for that\n", name);
	exit(127); /* as for a function that is missing: a program that ignores error codes would lose the message */
}

TIMED(Comm_dup, 2, MANAGEMENT) TIMED(Comm_dup_with_info, 3, MANAGEMENT)
TIMED(Intercomm_create, 6, MANAGEMENT) TIMED(Intercomm_merge, 3, MANAGEMENT)

LARGE(Send, 6, POINT_TO_POINT, a2) LARGE(Ssend, 6, POINT_TO_POINT, a2) LARGE(Bsend, 6, POINT_TO_POINT, a2)
LARGE(Rsend, 6, POINT_TO_POINT, a2) LARGE(Isend, 7, POINT_TO_POINT, a2) LARGE(Issend, 7, POINT_TO_POINT, a2)
LARGE(Recv, 7, POINT_TO_POINT, a2) LARGE(Irecv, 7, POINT_TO_POINT, a2) LARGE(Mrecv, 5, POINT_TO_POINT, a2)
LARGE(Sendrecv, 12, POINT_TO_POINT, a2 | a7) LARGE(Sendrecv_replace, 9, POINT_TO_POINT, a2)
TIMED(Ibsend, 7, POINT_TO_POINT) TIMED(Irsend, 7, POINT_TO_POINT) TIMED(Imrecv, 5, POINT_TO_POINT)
TIMED(Probe, 4, POINT_TO_POINT) TIMED(Mprobe, 5, POINT_TO_POINT) LOOK(Iprobe, 5, POINT_TO_POINT) LOOK(Improbe, 6, POINT_TO_POINT)

LARGE(Put, 8, ONE_SIDED, a2 | a6) LARGE(Get, 8, ONE_SIDED, a2 | a6) LARGE(Accumulate, 9, ONE_SIDED, a2 | a6)
TIMED(Get_accumulate, 12, ONE_SIDED) TIMED(Fetch_and_op, 7, ONE_SIDED) TIMED(Compare_and_swap, 7, ONE_SIDED)
TIMED(Rput, 9, ONE_SIDED) TIMED(Rget, 9, ONE_SIDED) TIMED(Raccumulate, 10, ONE_SIDED) TIMED(Rget_accumulate, 13, ONE_SIDED)
TIMED(Win_create, 6, ONE_SIDED) TIMED(Win_allocate, 6, ONE_SIDED) TIMED(Win_allocate_shared, 6, ONE_SIDED)
TIMED(Win_create_dynamic, 3, ONE_SIDED) TIMED(Win_free, 1, ONE_SIDED) TIMED(Win_fence, 2, ONE_SIDED)
TIMED(Win_post, 3, ONE_SIDED) TIMED(Win_start, 3, ONE_SIDED) TIMED(Win_complete, 1, ONE_SIDED) TIMED(Win_wait, 1, ONE_SIDED)
TIMED(Win_lock, 4, ONE_SIDED) TIMED(Win_lock_all, 2, ONE_SIDED) TIMED(Win_unlock, 2, ONE_SIDED)
TIMED(Win_unlock_all, 1, ONE_SIDED) TIMED(Win_flush, 2, ONE_SIDED) TIMED(Win_flush_all, 1, ONE_SIDED)
TIMED(Win_flush_local, 2, ONE_SIDED) TIMED(Win_flush_local_all, 1, ONE_SIDED)
LOOK(Win_test, 2, ONE_SIDED)

LARGE(File_read, 5, IO, a3) LARGE(File_read_all, 5, IO, a3) LARGE(File_read_at, 6, IO, a4) LARGE(File_read_at_all, 6, IO, a4)
LARGE(File_write, 5, IO, a3) LARGE(File_write_all, 5, IO, a3) LARGE(File_write_at, 6, IO, a4)
LARGE(File_write_at_all, 6, IO, a4)
TIMED(File_open, 5, IO) TIMED(File_close, 1, IO) TIMED(File_sync, 1, IO) TIMED(File_set_view, 6, IO)
TIMED(File_set_size, 2, IO) TIMED(File_preallocate, 2, IO) TIMED(File_read_shared, 5, IO) TIMED(File_read_ordered, 5, IO)
TIMED(File_read_all_end, 3, IO) TIMED(File_read_at_all_end, 3, IO) TIMED(File_write_shared, 5, IO)
TIMED(File_write_ordered, 5, IO) TIMED(File_write_all_end, 3, IO) TIMED(File_write_at_all_end, 3, IO)
TIMED(File_read_all_begin, 4, IO) TIMED(File_read_at_all_begin, 5, IO) TIMED(File_iread, 5, IO) TIMED(File_iread_at, 6, IO)
TIMED(File_write_all_begin, 4, IO) TIMED(File_write_at_all_begin, 5, IO) TIMED(File_iwrite, 5, IO) TIMED(File_iwrite_at, 6, IO)
