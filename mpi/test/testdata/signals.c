/* The program's signals are its own. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "check.h"

/* Makes calls that are too long for C to run, on enough communicators to set Go's collector going. */
static void work(int rounds)
{
	static long data[1 << 13];
	for (int i = 0; i < rounds; i++) {
		MPI_Comm comm;
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		for (int j = 0; j < LENGTH(data); j++)
			data[j] = j + rank;
		MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(data), MPI_LONG, MPI_MIN, comm);
		for (int j = 0; j < LENGTH(data); j++)
			CHECK(data[j] == j);
		MPI_Comm_free(&comm);
	}
}

static bool is_the_programs(int number) { return number != SIGKILL && number != SIGSTOP && (number < 32 || number >= SIGRTMIN); }

/* Each signal that the program blocks waits for it. */
static void all_wait(void)
{
	sigset_t set;
	sigfillset(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	start(MPI_THREAD_SINGLE);
	for (int number = 1; number < NSIG; number++) {
		if (!is_the_programs(number))
			continue;
		kill(getpid(), number);
		work(1);
		sigemptyset(&set);
		sigaddset(&set, number);
		CHECK(sigtimedwait(&set, NULL, &(struct timespec){0}) == number, "signal %d has gone", number);
	}
}

/* Tutti's threads block every signal, though the program blocks none. The C library still reaches them. */
static void all_blocked(void)
{
	start(MPI_THREAD_SINGLE);
	work(20);
	CHECK(setgid(getgid()) == 0);
	struct dirent **tasks;
	int ours = 0;
	for (int n = scandir("/proc/self/task", &tasks, NULL, NULL); n-- > 0;) {
		char path[300], line[256], name[32] = "";
		unsigned long long blocked = 0;
		snprintf(path, sizeof path, "/proc/self/task/%s/status", tasks[n]->d_name);
		FILE *file = fopen(path, "r");
		while (file && fgets(line, sizeof line, file))
			sscanf(line, "Name: %31s", name), sscanf(line, "SigBlk: %llx", &blocked);
		if (strcmp(name, "tutti") != 0)
			continue;
		ours++;
		for (int number = 1; number < NSIG; number++)
			CHECK(!is_the_programs(number) || blocked >> (number - 1) & 1, "signal %d", number);
	}
	CHECK(ours > 0);
}

static size_t frame_size;
static _Thread_local char *stack_low, *stack_high;
static volatile long interrupted_go;

static void deep(int number)
{
	volatile char frame[frame_size];
	for (size_t i = frame_size; i > 512; i -= 512)
		frame[i - 1] = number;
	interrupted_go += (char *)frame < stack_low || (char *)frame > stack_high;
}

/* Its handler takes nine tenths of the thread's stack, and asks for an alternate one that the thread does not have. */
static void *be_interrupted(void *unused)
{
	pthread_attr_t attributes;
	size_t size;
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, (void **)&stack_low, &size);
	stack_high = stack_low + size;
	frame_size = size / 10 * 9;
	interrupted_go = 0;
	stack_t alternate;
	CHECK(sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags == SS_DISABLE);
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = deep, .sa_flags = SA_RESTART | SA_ONSTACK}, NULL);
	timer_t timer;
	CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF,
	                                                       ._sigev_un._tid = gettid()}, &timer) == 0);
	static long data[1 << 16];
	for (long least = 0; least < 10; least = data[0]) {
		timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000}, NULL);
		data[0] = interrupted_go;
		MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(data), MPI_LONG, MPI_MIN, MPI_COMM_WORLD);
	}
	timer_delete(timer);
	work(3);
	return unused;
}

static void deep_handlers(void)
{
	start(MPI_THREAD_SERIALIZED);
	be_interrupted(NULL);
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 40 << 20);
	CHECK(pthread_create(&thread, &attributes, be_interrupted, NULL) == 0);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){CASE(all_wait), CASE(all_blocked), CASE(deep_handlers), {0}});
}
