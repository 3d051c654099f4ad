/* Starts the Go runtime if the process has room for it, and introduces threads to it. Signals are blocked meanwhile. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime.h"

enum { THREADS = 8, DESCRIPTORS = 8 };

/* These are Go's. The first would run when the library is loaded, but for `detach`. */
void go_start(int argc, char **argv);
extern struct {
	int32_t flags;
	const char *name;
	size_t name_length;
} go_signals[NSIG];
int tuttiThread(struct thread_setup *setup, char *error);

/* Without its flags, Go neither handles a signal nor unblocks it. The two that the C library sends to every thread,
 * and refuses to the program, keep theirs. */
static bool disown_signals(void)
{
	if (go_signals[SIGPROF].name_length > 100 || strncmp(go_signals[SIGPROF].name, "SIGPROF", 7) != 0)
		return false;
	for (int number = 1; number < NSIG; number++)
		if (number < 32 || number >= SIGRTMIN)
			go_signals[number].flags = 0;
	return true;
}

static bool has_descriptors(void)
{
	int taken[DESCRIPTORS], n = 0;
	while (n < DESCRIPTORS && (taken[n] = eventfd(0, EFD_CLOEXEC)) >= 0)
		n++;
	for (int i = 0; i < n; i++)
		close(taken[i]);
	return n == DESCRIPTORS;
}

/* Returns what Linux would give a Go program: its arguments, its environment and the auxiliary vector, end to end.
 * Go keeps it. Of two entries with one name the first counts, and of two words in GODEBUG the last. */
static char **describe_process(void)
{
	static const unsigned long inherited[] = {AT_PAGESZ, AT_HWCAP, AT_HWCAP2, AT_SECURE, AT_SYSINFO_EHDR};
	static char debug[512], random[16];
	/* No signals for preemption; stacks that stay large, for the program's handlers; no watch on the number of CPUs. */
	const char *given = getenv("GODEBUG");
	snprintf(debug, sizeof debug, "GODEBUG=%.400s,asyncpreemptoff=1,gcshrinkstackoff=1,updatemaxprocs=0,containermaxprocs=0",
	         given ? given : "");
	size_t entries = 0;
	while (environ && environ[entries])
		entries++;
	char **words = calloc(entries + 32, sizeof *words), **at = words;
	if (!words)
		return NULL;
	*at++ = program_invocation_name;
	*at++ = NULL;
	*at++ = debug;
	*at++ = "GOMAXPROCS=3";
	for (size_t i = 0; i < entries; i++)
		*at++ = environ[i];
	unsigned long *pair = (unsigned long *)at + 1;
	for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++, pair += 2)
		pair[0] = inherited[i], pair[1] = getauxval(inherited[i]);
	if (getrandom(random, sizeof random, GRND_NONBLOCK) == sizeof random)
		pair[0] = AT_RANDOM, pair[1] = (unsigned long)random;
	return words;
}

/* A handler runs on whatever stack it interrupts, so a thread's goroutine gets one as large as the thread's own.
 * Under a limit it takes at most an eighth of what is left. */
static size_t room_for_handlers(void)
{
	size_t own = 8 * MIB, room = MIB / 4;
	pthread_attr_t attributes;
	if (is_own_thread())
		return 0;
	if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
		pthread_attr_getstacksize(&attributes, &own);
		pthread_attr_destroy(&attributes);
	}
	while (room < own && room < 256 * MIB && memory_has(8 * 2 * room))
		room *= 2;
	return room;
}

/* Go gives a thread that it has not seen a stack for signals, which would be too small for the program's handlers. */
static int introduce(struct thread_setup setup, char *error)
{
	stack_t stack;
	sigaltstack(NULL, &stack);
	int code = tuttiThread(&setup, error);
	sigaltstack(&stack, NULL);
	return code;
}

/* A thread that waits in Go keeps its P. Two more serve the runtime, which then leaves a thread's P alone between
 * calls. Go may want a thread of its own for each. */
int tuttiAdmit(int *admitted, char *error)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int processors = 3;
	threads_note_caller();
	pthread_mutex_lock(&lock);
	while (processors < *admitted + 2 && threads_add())
		processors++;
	int code = introduce((struct thread_setup){processors, room_for_handlers()}, error);
	pthread_mutex_unlock(&lock);
	return code;
}

#define REFUSE(code, ...) (snprintf(error, ERROR_SIZE, "tutti: the engine " __VA_ARGS__), TUTTI_ERR_##code)

static int boot(size_t *thread_stack, char *error)
{
	static char **words;
	if (!disown_signals())
		return REFUSE(OTHER, "was built with a version of Go whose signals it cannot turn off; build it with Go 1.26");
	if (!has_descriptors())
		return REFUSE(OTHER, "needs %d more open files to start; raise ulimit -n", DESCRIPTORS);
	size_t lacking = (words = describe_process()) ? memory_start(THREADS * *thread_stack) : MIB;
	if (lacking)
		return REFUSE(NO_MEMORY, "needs %zu MiB more address space to start; raise ulimit -v and -d", lacking / MIB);
	int failure = threads_start(THREADS, *thread_stack);
	if (failure) {
		memory_end();
		return REFUSE(OTHER, "cannot start its %d threads (%s); raise ulimit -u, or the job's limit on tasks", THREADS, strerror(failure));
	}
	struct rlimit files; /* which Go raises */
	getrlimit(RLIMIT_NOFILE, &files);
	go_start(1, words);
	int code = introduce((struct thread_setup){0}, error); /* returns once the runtime has started */
	setrlimit(RLIMIT_NOFILE, &files);
	return code;
}

/* The preload and the C API may both be in a process, and each asks. */
int tuttiBoot(size_t *thread_stack, char *error)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool runs;
	pthread_mutex_lock(&lock);
	int code = runs ? TUTTI_OK : boot(thread_stack, error);
	runs = code == TUTTI_OK;
	pthread_mutex_unlock(&lock);
	return code;
}
