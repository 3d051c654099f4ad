/* The host's progress engine, which its own collectives would have turned. Messages, one-sided calls and non-blocking
 * collectives all depend on it. */
#ifndef TUTTI_PROGRESS_H
#define TUTTI_PROGRESS_H

#include "host.h"

/* The others are good between these two, which need the session's communicator. */
void progress_start(void);
void progress_stop(void);

/* Turns it once, and neither blocks nor yields. Any thread that may call the host may call this. */
void progress_turn(void);

/* MPI_Test, but that it does not yield. Where ranks take turns on CPUs, each look at a message would cost a turn of them all. */
int progress_test(handle *request, int *done, status *outcome);

/* Reports whether the host can call a function in all its own waits, as only Open MPI can. */
bool progress_has_hooks(void);

/* Has it do so, if it can, until progress_stop. There is room for one. */
void progress_hook(int (*function)(void));

/* Follows a call in which the host would have read what peers had sent before it. A turn costs a sixth of a short call,
 * and only a look at a request or for a message can tell whether there was one. So where Tutti sees those looks, it
 * puts most turns off until the next. */
void progress_owe(bool after_barrier);

/* The way in calls this before each such look, if it has set progress_sees_looks. */
void progress_settle(void);
extern bool progress_sees_looks;

#endif
