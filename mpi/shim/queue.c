#include "queue.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "../api/express.h"
#include "../api/guest.h"
#include "progress.h"
#include "session.h"

/* Its holder never waits for another rank. It guards all queues, and what follows. */
static atomic_flag lock;
static struct queue *busy;
static struct queued *unannounced;
static int running;
static atomic_bool has_work; /* for the program's threads */
static bool was_polled;      /* by one of those, since the attendant last came */

/* A call across nodes turns the host's progress with the lock held, and what runs there may start another, as MPI-IO does. */
static _Thread_local bool is_holder;
static struct queued *nested;

static bool try_lock(void) { return !atomic_flag_test_and_set_explicit(&lock, memory_order_acquire) && (is_holder = true); }

static void append(struct queued *call)
{
	struct queue *queue = call->queue;
	call->next = NULL;
	if (queue->first) {
		queue->last->next = call;
	} else {
		atomic_store_explicit(&queue->first, call, memory_order_relaxed);
		queue->next = busy, busy = queue;
	}
	queue->last = call;
	running++;
}

static void unlock(void)
{
	for (struct queued *call; (call = nested); append(call))
		nested = call->next;
	is_holder = false;
	atomic_store_explicit(&has_work, busy || unannounced, memory_order_relaxed);
	atomic_flag_clear_explicit(&lock, memory_order_release);
}

/* Has the next attempt ask why the call is stuck, if that is due. The rank that it waits for is then nudged. */
static void plan_look(struct queued *call)
{
	enum { FIRST = 200 * 1000, FIRST_IF_CROWDED = 2 * 1000 * 1000, MOST_APART = 4 * 1000 * 1000 };
	int64_t now = session_now();
	if (!call->stuck)
		call->stuck = now, call->look_at = session.world->crowded ? FIRST_IF_CROWDED : FIRST;
	int64_t waited = call->attempt.waited = now - call->stuck;
	if (waited >= call->look_at)
		call->attempt.pending = running, call->look_at = waited + (waited < MOST_APART ? waited : MOST_APART);
}

/* Reports whether the call has ended. */
static bool attempt(struct queued *call, bool lingers)
{
	enum { WITHOUT_THE_CLOCK = 2 };
	call->attempt.lingers = lingers, call->attempt.pending = 0;
	if (call->tries++ >= WITHOUT_THE_CLOCK)
		plan_look(call);
	unsigned mode = enter_usual_mode();
	call->failed = express_advance(&call->attempt) != TUTTI_OK;
	leave_usual_mode(mode);
	if (call->failed) /* the program may be blocked elsewhere for that very reason */
		fprintf(stderr, "%s\n", tutti_error());
	if (call->attempt.moved && call->stuck)
		call->stuck = call->tries = 0;
	return call->failed || call->attempt.done;
}

/* Takes a queue's first call off. Once that has ended, the program may free both. */
static void end_first(struct queue **link)
{
	struct queue *queue = *link;
	struct queued *call = queue->first;
	if (!call->next)
		*link = queue->next;
	atomic_store_explicit(&queue->first, call->next, memory_order_release);
	running--;
	if (call->announce)
		call->next = unannounced, unannounced = call;
	atomic_store_explicit(&call->ended, true, memory_order_release);
}

/* Reports whether any call has moved. */
static bool advance_all(bool lingers, bool may_call_host)
{
	bool moved = false;
	for (struct queue **link = &busy; *link;) {
		struct queued *call = (*link)->first;
		bool may_run = may_call_host || !call->needs_host, ended = may_run && attempt(call, lingers);
		moved |= ended || (may_run && call->attempt.moved);
		if (ended)
			end_first(link);
		else
			link = &(*link)->next;
	}
	return moved;
}

static bool advance(bool may_linger)
{
	if (!atomic_load_explicit(&has_work, memory_order_relaxed) || !try_lock())
		return false;
	bool moved = advance_all(may_linger && running == 1, true);
	struct queued *ended = unannounced;
	unannounced = NULL, was_polled = true;
	unlock();
	for (struct queued *call; (call = ended); call->announce(call))
		ended = call->next, moved = true;
	return moved;
}

void queue_advance(bool may_linger) { advance(may_linger); }

static int advance_for_host(void) { return advance(false); }

/* It stands back while the program polls. Unlike the engine's other threads, it must be able to take a CPU that the host spins on. */
static int attend(void)
{
	static bool has_come;
	if (!has_come && sched_getscheduler(0) == SCHED_BATCH)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
	has_come = true;
	if (!try_lock())
		return STUCK;
	int outcome = !was_polled && advance_all(false, false) ? MOVED : STUCK;
	outcome = busy ? outcome : IDLE;
	was_polled = false;
	unlock();
	return outcome;
}

static bool is_attended;

static void tell_attendant(int duty) { engine_call(ENTRY_ATTEND, &(struct attendance){session.world, duty, attend}); }

static void start_attending(void)
{
	progress_hook(advance_for_host);
	tell_attendant(ATTEND);
	is_attended = true;
}

/* Such a call is worth a thread from its start, so that it runs while the program computes. */
static bool is_long(const struct call *call)
{
	enum { LONG = 2 << 20 };
	size_t bytes = call->src.bytes > call->dst.bytes ? call->src.bytes : call->dst.bytes;
	for (int i = 0; i < width_of(call) && (call->src.blocks || call->dst.blocks); i++)
		bytes += (call->src.blocks ? call->src.blocks : call->dst.blocks)[i].bytes;
	return bytes > LONG;
}

RARE static bool put_aside(struct queued *call)
{
	struct queued **link = &nested;
	while (*link)
		link = &(*link)->next;
	*link = call, call->next = NULL;
	return call->ended = false;
}

bool queue_start(struct queue *queue, struct queued *call)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	call->attempt.begun = call->failed = false;
	call->stuck = call->tries = 0;
	call->queue = queue;
	bool wants_thread = !call->needs_host && is_long(call->attempt.call);
	while (!try_lock()) {
		if (is_holder)
			return put_aside(call);
		sched_yield();
	}
	bool ended = !queue->first && attempt(call, false);
	atomic_store_explicit(&call->ended, ended, memory_order_relaxed);
	if (!ended)
		append(call);
	was_polled = true;
	unlock();
	if (!ended)
		pthread_once(&once, start_attending);
	if (!ended && wants_thread)
		tell_attendant(NUDGE);
	return ended;
}

void queue_pause(unsigned looks)
{
	enum { BEFORE_YIELDING = 256 };
	if (is_holder && looks > 0)
		session_abort("tutti: a callback of the MPI library's progress waits for a collective; list only blocking ones in TUTTI_SERVE");
	progress_turn();
	if (session.world->crowded || looks >= BEFORE_YIELDING)
		sched_yield();
}

void queue_await(const struct queued *call)
{
	for (unsigned looks = 0; !atomic_load_explicit(&call->ended, memory_order_acquire); looks++)
		if (!advance(looks == 0))
			queue_pause(looks);
}

__attribute__((noinline)) void queue_await_all(const struct queue *queue)
{
	for (unsigned looks = 0; atomic_load_explicit(&queue->first, memory_order_acquire); looks++)
		if (!advance(looks == 0))
			queue_pause(looks);
}

void queue_stop(void)
{
	if (has_work)
		fprintf(stderr, "tutti: rank %d has called MPI_Finalize with collective requests still running; complete them first, as with MPI_Wait\n", session.rank);
	for (unsigned looks = 0; has_work; looks++)
		if (!advance(false))
			queue_pause(looks);
	if (is_attended)
		tell_attendant(DISMISS);
}
