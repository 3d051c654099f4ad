/* Times the program's calls, for TUTTI_PROFILE. */
#ifndef TUTTI_PROFILE_H
#define TUTTI_PROFILE_H

#include "serve.h"
#include "session.h"

extern _Thread_local bool is_timing; /* the thread is in a call that is being timed, and any other is the host's own */

/* Reports whether a call is to be timed. If so, profile_enter and one of the two that follow it must be called. */
static inline bool profile_wants(void) { return __builtin_expect(session.profiles, false) && !is_timing; }

void profile_start(void);

/* Takes the call's return address. Returns the time, in the profile's own units. */
int64_t profile_enter(void *site);

/* Each function that is not a blocking collective has one, which starts with only its name and its class. */
struct function {
	const char *name;
	enum class class;
	int64_t calls, time;
	struct function *next; /* of those that have been called */
};

void profile_function(struct function *function, int64_t start);

/* Comm is null, and code is not 0, for a call that has gone wrong. */
void profile_collective(struct comm *comm, const struct request *request, int code, int64_t start);

/* These two are for a function that is being timed, whose time then goes to the collective requests that it meets. The first
 * describes one that it has made. A description's address is the request's name, so it must last as long as that does. */
void profile_describe(struct timed_call *description, struct comm *comm, const struct request *request);
void profile_meet(struct timed_call *description, bool starts);

/* Hands the engine what is left. */
void profile_stop(void);

#endif
