/* What Tutti keeps inside an MPI program, from MPI_Init to MPI_Finalize. */
#ifndef TUTTI_SESSION_H
#define TUTTI_SESSION_H

#include <pthread.h>

#include "../engine/engine.h"
#include "host.h"

extern struct session {
	tutti_comm *world; /* null unless Tutti is serving */
	bool idle;         /* TUTTI_SERVE=none: there is no engine, and a world only to count calls */
	bool profiles;     /* the program's calls are timed */
	bool threaded;     /* several threads may call MPI at once */
	bool expects_devices; /* some rank may come to use a GPU */
	struct settings settings;
	int rank;
	handle comm, self; /* private copies of MPI_COMM_WORLD and MPI_COMM_SELF */
	handle world_group;
	void (*on_stop)(void); /* the way in may set it */
} session;

/* These guard what only the program's calls of MPI use. */

static inline void session_lock(pthread_mutex_t *mutex)
{
	if (session.threaded)
		pthread_mutex_lock(mutex);
}

static inline void session_unlock(pthread_mutex_t *mutex)
{
	if (session.threaded)
		pthread_mutex_unlock(mutex);
}

/* Returns nanoseconds on CLOCK_MONOTONIC. */
int64_t session_now(void);

/* An attribute_copy_fn. */
int never_copy(handle comm, int key, void *extra, void *in, void *out, int *copied);

/* Gives the launcher time to pass on a first error's text, which it drops if the job is aborted at once. */
void session_linger(void);

_Noreturn void session_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
