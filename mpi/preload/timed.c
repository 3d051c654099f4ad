/* The functions that Tutti only passes on, so that a profile can time them.
 *
 * All their arguments are integers and pointers, which both of Linux's calling conventions pass in a word each. So the
 * lists need only say how many there are. Without a profile, such a function is a test and a jump. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "../shim/profile.h"
#include "../shim/progress.h"
#include "interpose.h"
#include "lookup.h"

#define WORDS_1(W) W a1
#define WORDS_2(W) WORDS_1(W), W a2
#define WORDS_3(W) WORDS_2(W), W a3
#define WORDS_4(W) WORDS_3(W), W a4
#define WORDS_5(W) WORDS_4(W), W a5
#define WORDS_6(W) WORDS_5(W), W a6
#define WORDS_7(W) WORDS_6(W), W a7
#define WORDS_8(W) WORDS_7(W), W a8
#define WORDS_9(W) WORDS_8(W), W a9
#define WORDS_10(W) WORDS_9(W), W a10
#define WORDS_11(W) WORDS_10(W), W a11
#define WORDS_12(W) WORDS_11(W), W a12
#define WORDS_13(W) WORDS_12(W), W a13

/* Defines a function that makes a call, after a statement. */
#define AROUND(Name, n, kind, first, call) \
	static int timed_##Name(WORDS_##n(handle)); \
	INTERPOSE(Name, (WORDS_##n(handle))) \
	{ \
		if (profile_wants()) \
			return timed_##Name(WORDS_##n()); \
		first; \
		return call; \
	} \
	RARE static int timed_##Name(WORDS_##n(handle)) \
	{ \
		static struct function function = {.name = #Name, .class = kind}; \
		int64_t start = profile_enter(); \
		int code = own_##Name(WORDS_##n()); \
		profile_function(&function, start); \
		return code; \
	} \
	FORWARD(Name, (WORDS_##n(handle)), (WORDS_##n()))

#define TIMED(Name, n, class) AROUND(Name, n, class, , HOST(Name)(WORDS_##n()))

/* By these a program can tell whether something has come. */
#define LOOK(Name, n, class) AROUND(Name, n, class, progress_settle(), HOST(Name)(WORDS_##n()))

/* A program may call a function with large counts because it finds Tutti's, though the host has none. The counts are
 * then the small function's, if they fit. */
#define LARGE(Name, n, class, counts) \
	TIMED(Name, n, class) \
	AROUND(Name##_c, n, class, , !is_missing(&next_##Name##_c) ? HOST(Name##_c)(WORDS_##n()) \
	                             : (intptr_t)(counts) <= INT_MAX ? HOST(Name)(WORDS_##n()) : too_large(#Name))

RARE static int too_large(const char *name)
{
	fprintf(stderr, "tutti: MPI_%s_c: a count is above INT_MAX, and this MPI library has no functions for that\n", name);
	exit(127); /* as for a function that is missing: a program that ignores error codes would lose the message */
}

static int freeing(int (*free_comm)(handle), handle comm)
{
	handle outer = being_freed;
	being_freed = session.world && comm ? handle_at((void *)comm, 0) : 0;
	int code = free_comm(comm);
	being_freed = outer;
	return code;
}

AROUND(Comm_free, 1, MANAGEMENT, , freeing(HOST(Comm_free), a1))
AROUND(Comm_disconnect, 1, MANAGEMENT, , freeing(HOST(Comm_disconnect), a1))
TIMED(Comm_dup, 2, MANAGEMENT) TIMED(Comm_dup_with_info, 3, MANAGEMENT) TIMED(Comm_split, 4, MANAGEMENT)
TIMED(Comm_split_type, 5, MANAGEMENT) TIMED(Comm_create, 3, MANAGEMENT) TIMED(Comm_create_group, 4, MANAGEMENT)
TIMED(Cart_create, 6, MANAGEMENT) TIMED(Cart_sub, 3, MANAGEMENT) TIMED(Dist_graph_create, 9, MANAGEMENT)
TIMED(Dist_graph_create_adjacent, 10, MANAGEMENT) TIMED(Intercomm_create, 6, MANAGEMENT) TIMED(Intercomm_merge, 3, MANAGEMENT)

LARGE(Send, 6, POINT_TO_POINT, a2) LARGE(Ssend, 6, POINT_TO_POINT, a2) LARGE(Bsend, 6, POINT_TO_POINT, a2)
LARGE(Rsend, 6, POINT_TO_POINT, a2) LARGE(Isend, 7, POINT_TO_POINT, a2) LARGE(Issend, 7, POINT_TO_POINT, a2)
LARGE(Recv, 7, POINT_TO_POINT, a2) LARGE(Irecv, 7, POINT_TO_POINT, a2) LARGE(Mrecv, 5, POINT_TO_POINT, a2)
LARGE(Sendrecv, 12, POINT_TO_POINT, a2 | a7) LARGE(Sendrecv_replace, 9, POINT_TO_POINT, a2)
TIMED(Ibsend, 7, POINT_TO_POINT) TIMED(Irsend, 7, POINT_TO_POINT) TIMED(Imrecv, 5, POINT_TO_POINT)
TIMED(Probe, 4, POINT_TO_POINT) TIMED(Mprobe, 5, POINT_TO_POINT) TIMED(Start, 1, POINT_TO_POINT)
TIMED(Startall, 2, POINT_TO_POINT) TIMED(Wait, 2, POINT_TO_POINT) TIMED(Waitall, 3, POINT_TO_POINT)
TIMED(Waitany, 4, POINT_TO_POINT) TIMED(Waitsome, 5, POINT_TO_POINT)
LOOK(Iprobe, 5, POINT_TO_POINT) LOOK(Improbe, 6, POINT_TO_POINT) LOOK(Test, 3, POINT_TO_POINT) LOOK(Testall, 4, POINT_TO_POINT)
LOOK(Testany, 5, POINT_TO_POINT) LOOK(Testsome, 5, POINT_TO_POINT) LOOK(Request_get_status, 3, POINT_TO_POINT)

TIMED(Ibarrier, 2, COLLECTIVE) TIMED(Ibcast, 6, COLLECTIVE) TIMED(Ireduce, 8, COLLECTIVE) TIMED(Iallreduce, 7, COLLECTIVE)
TIMED(Ireduce_scatter, 7, COLLECTIVE) TIMED(Ireduce_scatter_block, 7, COLLECTIVE) TIMED(Iscan, 7, COLLECTIVE)
TIMED(Iexscan, 7, COLLECTIVE) TIMED(Igather, 9, COLLECTIVE) TIMED(Igatherv, 10, COLLECTIVE) TIMED(Iscatter, 9, COLLECTIVE)
TIMED(Iscatterv, 10, COLLECTIVE) TIMED(Iallgather, 8, COLLECTIVE) TIMED(Iallgatherv, 9, COLLECTIVE)
TIMED(Ialltoall, 8, COLLECTIVE) TIMED(Ialltoallv, 10, COLLECTIVE) TIMED(Ialltoallw, 10, COLLECTIVE)
TIMED(Neighbor_allgather, 7, COLLECTIVE) TIMED(Neighbor_allgatherv, 8, COLLECTIVE) TIMED(Neighbor_alltoall, 7, COLLECTIVE)
TIMED(Neighbor_alltoallv, 9, COLLECTIVE) TIMED(Neighbor_alltoallw, 9, COLLECTIVE)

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
