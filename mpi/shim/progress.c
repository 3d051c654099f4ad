#include "progress.h"

#include <stdatomic.h>

#include "queue.h"
#include "session.h"

/* Open MPI exports its engine. Its probes will not do, since on some transports they seldom or never turn it. */
static void (*opal_progress)(void);
static bool (*opal_set_yield)(bool); /* null unless that engine yields the CPU whenever it is idle */

/* For other hosts, a receive that nothing matches. MPI promises that testing a request makes progress. */
static handle standing;

typedef int hook_fn(int (*function)(void));
static int (*hooked)(void);

static atomic_flag turning;

bool progress_sees_looks;
static atomic_int owed; /* turns */

void progress_start(void)
{
	enum { UNUSED_TAG = 32767 };
	int level;
	host.Query_thread(&level);
	session.threaded = level > 2 && level != 1024 && level != 2048; /* the levels below MPI_THREAD_MULTIPLE, in the ABIs */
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
	owed = 0;
	if (hooked)
		((hook_fn *)host_symbol("opal_progress_unregister"))(hooked);
	hooked = NULL;
	if (opal_progress)
		return;
	host.Cancel(&standing);
	host.Wait(&standing, &ignored);
}

bool progress_has_hooks(void) { return opal_progress; }

void progress_hook(int (*function)(void))
{
	if (opal_progress)
		((hook_fn *)host_symbol("opal_progress_register"))(hooked = function);
}

/* Reports whether this thread may use the standing request, or the setting for yields, until it calls release. */
static bool claim(void) { return !session.threaded || !atomic_flag_test_and_set(&turning); }

static void release(void) { atomic_flag_clear_explicit(&turning, memory_order_release); }

void progress_turn(void)
{
	if (opal_progress && !opal_set_yield) {
		opal_progress();
		return;
	}
	if (!claim()) {
		host.Iprobe(session.rank, 0, session.comm, &(int){0}, &(status){0});
		return;
	}
	if (opal_progress) {
		bool yielded = opal_set_yield(false);
		opal_progress();
		opal_set_yield(yielded);
	} else {
		int done;
		status ignored;
		host.Test(&standing, &done, &ignored);
	}
	release();
}

int progress_test(handle *request, int *done, status *outcome)
{
	if (!opal_set_yield || !claim())
		return host.Test(request, done, outcome);
	bool yielded = opal_set_yield(false);
	int code = host.Test(request, done, outcome);
	opal_set_yield(yielded);
	release();
	return code;
}

void progress_owe(bool after_barrier)
{
	/* MPICH takes one message a turn, and a sender has at most 64 under way. */
	enum { SERIES = 64, CALLS_BETWEEN_TURNS = 32 };
	static _Thread_local unsigned calls;
	int turns = after_barrier ? SERIES : 1;
	if (progress_sees_looks && atomic_load_explicit(&owed, memory_order_relaxed) < turns)
		atomic_store_explicit(&owed, turns, memory_order_relaxed);
	if (!progress_sees_looks || ++calls % CALLS_BETWEEN_TURNS == 0)
		progress_turn();
}

void progress_settle(void)
{
	queue_advance(false);
	if (atomic_load_explicit(&owed, memory_order_relaxed))
		for (int turns = atomic_exchange(&owed, 0); turns > 0; turns--)
			progress_turn();
}
