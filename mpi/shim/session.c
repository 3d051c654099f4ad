#include "session.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct session session;

int64_t session_now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

void session_linger(void)
{
	static atomic_flag lingered;
	if (!atomic_flag_test_and_set(&lingered))
		nanosleep(&(struct timespec){.tv_nsec = 200 * 1000 * 1000}, NULL);
}

void session_abort(const char *format, ...)
{
	char text[ERROR_SIZE];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s\n", text);
	session_linger();
	host.Abort(host.world, 1);
	_exit(1);
}

int never_copy(handle comm, int key, void *extra, void *in, void *out, int *copied)
{
	(void)comm, (void)key, (void)extra, (void)in, (void)out;
	return *copied = 0;
}
