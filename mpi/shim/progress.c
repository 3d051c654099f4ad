#include "progress.h"

#include <stdatomic.h>
#include <time.h>

#include "session.h"

/* Open MPI exports its engine. Its probes will not do, since on some transports they seldom or never turn it. */
static void (*opal_progress)(void);
static bool (*opal_set_yield)(bool); /* null unless that engine yields the CPU whenever it is idle */

/* For other hosts, a receive that nothing matches. MPI promises that testing a request makes progress. */
static handle standing;

static bool threaded;
static atomic_flag turning;
static _Atomic uint64_t idle_ticks = UINT32_MAX; /* the least that a turn has taken */

static void choose_way(void)
{
	enum { UNUSED_TAG = 32767 };
	int level;
	host.Query_thread(&level);
	threaded = level != 0; /* MPI_THREAD_SINGLE in every ABI, unlike the other levels */
	if (host.abi != ABI_OPEN_MPI || !(opal_progress = host_symbol("opal_progress"))) {
		host.Irecv(NULL, 0, host.byte, session.rank, UNUSED_TAG, session.comm, &standing);
		return;
	}
	bool (*set_yield)(bool) = host_symbol("opal_progress_set_yield_when_idle");
	if (set_yield && set_yield(false)) {
		set_yield(true);
		opal_set_yield = set_yield;
	}
}

void progress_stop(void)
{
	status ignored;
	if (opal_progress)
		return;
	host.Cancel(&standing);
	host.Wait(&standing, &ignored);
}

void progress_turn(void)
{
	if (opal_progress && !opal_set_yield) {
		opal_progress();
		return;
	}
	if (threaded && atomic_flag_test_and_set(&turning)) { /* the request, or the setting, is another thread's for now */
		host.Iprobe(session.rank, 0, session.comm, &(int){0}, &(status){0});
		return;
	}
	if (opal_progress) {
		opal_set_yield(false);
		opal_progress();
		opal_set_yield(true);
	} else {
		int done;
		status ignored;
		host.Test(&standing, &done, &ignored);
	}
	atomic_flag_clear_explicit(&turning, memory_order_release);
}

static uint64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * UINT64_C(1000000000) + t.tv_nsec;
#endif
}

/* Hosts do not say whether a turn did anything, but one that did takes longer. A wrong alarm costs microseconds. */
static bool turn_was_busy(void)
{
	uint64_t start = ticks();
	progress_turn();
	uint64_t took = ticks() - start, idle = atomic_load_explicit(&idle_ticks, memory_order_relaxed);
	if (took < idle)
		atomic_store_explicit(&idle_ticks, took, memory_order_relaxed);
	return took > 2 * idle;
}

void progress_start(void)
{
	choose_way();
	for (int i = 0; i < 32; i++) /* to learn what an idle turn takes */
		turn_was_busy();
}

static bool has_mail(handle comm)
{
	int found = false;
	host.Iprobe(host.any_source, host.any_tag, comm, &found, &(status){0});
	return found;
}

/* MPICH takes one message a turn, and only the first of a series is slow. A sender has at most 64 under way. */
void progress_drain(handle comm)
{
	enum { SERIES = 64 };
	if (turn_was_busy() || (!opal_progress && has_mail(comm)))
		for (int turns = 0; turns < SERIES; turns++)
			progress_turn();
}
