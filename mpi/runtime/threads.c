/* Go starts threads when it likes, and ends the process if it cannot. So they are started beforehand, with stacks
 * that do not grow with ulimit -s. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime.h"

static size_t stack_size, stack_usable;
static _Thread_local char *stack_top; /* null on the program's threads */

static atomic_int started, idle;
static sem_t offered, vacant; /* the job below */
static struct job {
	void *(*run)(void *); /* null to end */
	void *argument;
	bool is_monitor;
} job;

bool is_own_thread(void) { return stack_top; }

static void take(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

/* Under SCHED_BATCH, waking does not take the CPU from the program. After a call, Go's monitor would otherwise do so
 * fifty times in a few milliseconds, which can double the next calls' time. */
static void *await_job(void *unused)
{
	stack_top = __builtin_frame_address(0);
	pthread_setname_np(pthread_self(), "tutti");
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
	take(&offered);
	struct job own = job;
	sem_post(&vacant);
	if (own.is_monitor) /* it asks for naps of 20 µs, with which the monitors of a crowded node would take half its time */
		prctl(PR_SET_TIMERSLACK, 10 * 1000 * 1000);
	return own.run ? own.run(own.argument) : unused;
}

static void offer(struct job next)
{
	take(&vacant);
	job = next;
	sem_post(&offered);
}

/* The caller has blocked all signals, which the thread inherits. */
static int spawn(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, stack_size);
	int error = pthread_create(&(pthread_t){0}, &attributes, await_job, NULL);
	pthread_attr_destroy(&attributes);
	started += !error;
	return error;
}

bool threads_add(void) { return spawn() == 0 && ++idle; }

/* The C library takes the program's thread-local variables out of every thread's stack. */
static int add_locals(struct dl_phdr_info *object, size_t size, void *total)
{
	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
	return 0;
}

static pid_t process;
static pthread_key_t caller_key;
static atomic_int callers; /* the program's threads that have entered, and still exist */

/* Linux counts a main thread that has ended until the process does. */
static bool is_program_over(void)
{
	char text[1024], state;
	int own = started, all, fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, text, sizeof text - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	const char *fields = strrchr(text, ')');
	return fields && sscanf(fields, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d", &state, &all) == 2 &&
	       state == 'Z' && all == own + 2; /* that one, and the caller */
}

/* A process exits when its last thread ends. Go's never do, and take no signal but SIGKILL. */
static void *await_end(void *unused)
{
	for (;; usleep(callers ? 1000000 : 100000))
		if (!callers && is_program_over())
			exit(0);
	return unused;
}

/* The watcher has a stack of the usual size, since the program's exit handlers run on it. */
static void forget_caller(void *unused)
{
	static atomic_flag watched;
	(void)unused;
	if (--callers || getpid() != process || atomic_flag_test_and_set(&watched))
		return;
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	if (pthread_create(&(pthread_t){0}, NULL, await_end, NULL))
		atomic_flag_clear(&watched);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void threads_note_caller(void)
{
	if (!is_own_thread() && !pthread_getspecific(caller_key) && pthread_setspecific(caller_key, &callers) == 0)
		callers++;
}

int threads_start(int count, size_t stack)
{
	stack_size = stack_usable = stack;
	dl_iterate_phdr(add_locals, &stack_size);
	sem_init(&offered, 0, 0);
	sem_init(&vacant, 0, 1);
	int error = 0;
	while (idle < count && !(error = spawn()))
		idle++;
	for (; error && idle > 0; idle--)
		offer((struct job){0});
	process = getpid();
	if (!error)
		pthread_key_create(&caller_key, forget_caller);
	return error;
}

static bool claim_idle(void)
{
	for (int n = idle; n > 0;)
		if (atomic_compare_exchange_weak(&idle, &n, n - 1))
			return true;
	return false;
}

int for_go_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
	(void)thread, (void)attributes;
	for (int tries = 0, error; !claim_idle() && (error = spawn()); usleep(10000))
		if (++tries == 100)
			fprintf(stderr, "tutti: waiting to start a thread (%s); raise ulimit -u or -v\n", strerror(error));
	static atomic_int created; /* Go's first starts the runtime, which begins by starting its monitor */
	offer((struct job){run, argument, ++created == 2});
	return 0;
}

/* A thread's first malloc or free takes 64 MiB of address space. The rest of this file spares Go's threads theirs. */

int for_go_pthread_getattr_np(pthread_t self, pthread_attr_t *attributes)
{
	if (!stack_top)
		return pthread_getattr_np(self, attributes);
	size_t size = stack_usable - (32 << 10); /* less what the C library keeps there */
	return pthread_attr_setstack(attributes, stack_top + 4096 - size, size);
}

enum { NOTES = 64 };
static struct note {
	_Alignas(max_align_t) char bytes[32];
	atomic_flag taken;
} notes[NOTES];

void *for_go_malloc(size_t bytes)
{
	for (int i = 0; i < NOTES && bytes <= sizeof notes->bytes; i++)
		if (!atomic_flag_test_and_set(&notes[i].taken))
			return &notes[i];
	return malloc(bytes);
}

void for_go_free(void *memory)
{
	if ((uintptr_t)memory - (uintptr_t)notes < sizeof notes)
		atomic_flag_clear(&((struct note *)memory)->taken);
	else
		free(memory);
}
