/* The computing that a request may hide behind. */
#include <errno.h>
#include <time.h>

#include "driver.h"

enum { POLL_EVERY = 10000, SECOND = 1000000000 }; /* nanoseconds */

static void arithmetic(int64_t steps)
{
	static volatile double result;
	double x = result;
	while (steps--)
		x = x / 2 + 1;
	result = x;
}

static double step_time(void)
{
	enum { TRIES = 9, STEPS = 50000 };
	int64_t least = INT64_MAX;
	for (int i = 0; i < TRIES; i++) {
		int64_t start = now();
		arithmetic(STEPS);
		int64_t taken = now() - start;
		least = taken < least ? taken : least;
	}
	return (double)(least ?: 1) / STEPS;
}

struct work work_lasting(enum computing computing, int64_t nanoseconds)
{
	static double step;
	step = step ?: step_time();
	int64_t parts = computing == POLL ? 1 + nanoseconds / POLL_EVERY : 1;
	return (struct work){computing, nanoseconds, parts, nanoseconds / step / parts};
}

void compute(const struct work *work, MPI_Request *request)
{
	if (work->computing == SLEEP) {
		struct timespec rest = {work->nanoseconds / SECOND, work->nanoseconds % SECOND};
		while (nanosleep(&rest, &rest) != 0 && errno == EINTR)
			continue;
		return;
	}
	for (int part = 0, done = 0; part < work->parts; part++) {
		arithmetic(work->steps);
		if (work->computing == POLL && request && !done)
			MPI_Test(request, &done, MPI_STATUS_IGNORE);
	}
}
