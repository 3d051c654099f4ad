/* Calls that run while the program does something else. Each communicator makes its own in the order of their starts.
 *
 * They advance in three ways, so that MPI's rule of progress holds: in the program's calls that Tutti sees; in all of
 * the host's waits, if it has hooks; and on a thread, the attendant, which sleeps until a peer has waited for this rank. */
#ifndef TUTTI_QUEUE_H
#define TUTTI_QUEUE_H

#include <stdatomic.h>

#include "../engine/engine.h"

struct queued {
	/* Whoever starts it sets the attempt's call, and these two. */
	struct attempt attempt;
	bool needs_host;                   /* so the attendant must leave it alone */
	void (*announce)(struct queued *); /* optional; it follows the end, on one of the program's threads */

	bool failed; /* and the reason has been printed */
	atomic_bool ended;

	struct queue *queue;
	struct queued *next;
	unsigned tries;         /* since it last moved, */
	int64_t stuck, look_at; /* when that was, and how long after that to ask why */
};

struct queue {
	struct queued *_Atomic first;
	struct queued *last;
	struct queue *next; /* of those that are not empty */
};

/* Does what it can of the call. It does not announce one that has ended by the time that it returns true. */
bool queue_start(struct queue *queue, struct queued *call);

/* Advances all calls. One that is the only one may linger, as a blocking call would before it waits in earnest. */
void queue_advance(bool may_linger);

/* Lets the host and other ranks have a turn, after so many looks that have found nothing. */
void queue_pause(unsigned looks);

/* These return when a call has ended, and when all of a queue's have. */
void queue_await(const struct queued *call);
void queue_await_all(const struct queue *queue);

static inline void queue_drain(const struct queue *queue)
{
	if (atomic_load_explicit(&queue->first, memory_order_acquire))
		queue_await_all(queue);
}

/* Ends the attendant. */
void queue_stop(void);

#endif
