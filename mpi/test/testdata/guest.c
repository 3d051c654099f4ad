/* The Go runtime's manners. */
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

/* Prints what a process is like. It must be the same with Tutti as without. */
static void portrait(void)
{
	signal(SIGUSR1, exit);
	signal(SIGPIPE, SIG_IGN);
	sigset_t mask;
	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = 999;
	setrlimit(RLIMIT_NOFILE, &files);
	start(MPI_THREAD_SINGLE);
	fesetround(FE_UPWARD);
	check_sum(MPI_COMM_WORLD, 0);
	if (rank != 0)
		return;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		Dl_info owner = {.dli_fname = "nobody"};
		if (sigaction(number, NULL, &action))
			continue;
		dladdr((void *)action.sa_handler, &owner);
		printf("signal %d: blocked %d, ignored %d, own stack %d, handled by %s\n", number, sigismember(&mask, number),
		       action.sa_handler == SIG_IGN, !!(action.sa_flags & SA_ONSTACK), owner.dli_fname);
	}
	stack_t stack;
	sigaltstack(NULL, &stack);
	getrlimit(RLIMIT_NOFILE, &files);
	cpu_set_t cpus;
	sched_getaffinity(0, sizeof cpus, &cpus);
	volatile double three = 3;
	printf("signal stack %zu, files %ld, a third %a\n", stack.ss_size, (long)files.rlim_cur, 1 / three);
	printf("CPUs %d, scheduling policy %d\n", CPU_COUNT(&cpus), sched_getscheduler(0));
	for (char **entry = environ; *entry; entry++)
		if (strncmp(*entry, "GO", 2) == 0)
			puts(*entry);
}

static volatile long ticks, ticks_elsewhere;

static void tick(int number)
{
	volatile char deep[100 << 10];
	for (size_t i = 0; i < sizeof deep; i += 512)
		deep[i] = number;
	ticks++;
	ticks_elsewhere += gettid() != getpid();
}

/* A handler that needs much stack, and has none of its own, interrupts calls. */
static void signals_in_calls(void)
{
	start(MPI_THREAD_SINGLE);
	check_sum(MPI_COMM_WORLD, 0);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
	for (long i = 0, least = 0; least < 1000; i++) {
		MPI_Comm comm;
		if (i % 64 == 0) { /* which keeps the garbage collector at work */
			MPI_Comm_dup(MPI_COMM_WORLD, &comm);
			check_sum(comm, 0);
			MPI_Comm_free(&comm);
		}
		MPI_Allreduce(&(long){ticks - ticks_elsewhere}, &least, 1, MPI_LONG, MPI_MIN, MPI_COMM_WORLD);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* Returns how often the Go runtime's threads have been run. They are those that came after the first so many. */
static long switches(int older)
{
	long total = 0, runs;
	struct dirent **tasks;
	int n = scandir("/proc/self/task", &tasks, NULL, versionsort);
	for (int i = 2 + older; i < n; i++) {
		char path[300];
		snprintf(path, sizeof path, "/proc/self/task/%s/schedstat", tasks[i]->d_name);
		FILE *file = fopen(path, "r");
		CHECK(file && fscanf(file, "%*d %*d %ld", &runs) == 1);
		fclose(file);
		total += runs;
		if (i < 2 + older + 2) /* the runtime's main thread, and its monitor */
			CHECK(sched_getscheduler(atoi(tasks[i]->d_name)) != SCHED_OTHER, "on waking it would take the program's CPU");
	}
	return total;
}

/* Prints the threads and the private memory, in KiB, of a rank that has made some calls. */
static void footprint(void)
{
	start(MPI_THREAD_SINGLE);
	static double data[1 << 18];
	MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(data), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%ld %ld\n", status_of("Threads"), status_of("RssAnon"));
}

/* HOST_THREADS is what footprint printed without Tutti. */
static void quiet_between_calls(void)
{
	start(MPI_THREAD_SINGLE);
	if (rank == 0)
		usleep(100000); /* so that the others' runtimes see a long call */
	check_sum(MPI_COMM_WORLD, 0);
	int older = atoi(getenv("HOST_THREADS"));
	CHECK(switches(older) > 0);
	for (long tries = 0, before = -1; before != switches(older); tries++) {
		CHECK(tries < 20, "the runtime never rests");
		before = switches(older);
		CHECK(nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL) == 0, "a signal cut a sleep short");
	}
}

/* A child ends as programs do, and another outlives rank 1. */
static void forks(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	check_sum(MPI_COMM_WORLD, 0);
	int status;
	if (fork() == 0)
		_exit(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
	CHECK(wait(&status) > 0 && status == 0);
	CHECK(system("true") == 0);
	check_sum(MPI_COMM_WORLD, 1);
}

static void traps(void)
{
	feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
	start(MPI_THREAD_SINGLE);
	double sum, huge = 1e308;
	for (int i = 0; i < 3000; i++) {
		MPI_Comm comm;
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		MPI_Allreduce(&huge, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
		MPI_Comm_free(&comm);
	}
	CHECK(sum > huge && fegetexcept() == (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW));
}

static void *outlive_main(void *unused)
{
	usleep(400000);
	printf("rank %d has flushed its output\n", rank);
	return unused;
}

static void last_thread_ends(void)
{
	start(MPI_THREAD_FUNNELED);
	check_sum(MPI_COMM_WORLD, 0);
	MPI_Finalize();
	timer_t timer; /* nothing less ends a process whose threads block all signals */
	timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
	timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 20}, NULL);
	pthread_create(&(pthread_t){0}, NULL, outlive_main, NULL);
	pthread_exit(NULL);
}

static void call_on_the_way_out(void *unused)
{
	(void)unused;
	MPI_Comm comm;
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	check_sum(comm, 0);
	MPI_Comm_free(&comm);
	stack_t stack;
	sigaltstack(NULL, &stack);
	CHECK(stack.ss_flags & SS_DISABLE, "the thread has got a signal stack of %zu bytes", stack.ss_size);
}

static void *call_and_end(void *key)
{
	check_sum(MPI_COMM_WORLD, 0);
	pthread_setspecific(*(pthread_key_t *)key, key);
	return NULL;
}

static void calls_in_a_destructor(void)
{
	start(MPI_THREAD_SERIALIZED);
	pthread_key_t key;
	pthread_t thread;
	pthread_key_create(&key, call_on_the_way_out);
	pthread_create(&thread, NULL, call_and_end, &key);
	pthread_join(thread, NULL);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	(void)type;
	for (int i = 0; i < *count; i++)
		((double *)inout)[i] += ((double *)in)[i];
}

/* As interval arithmetic does, for an upper bound. */
static void rounds_upward(void)
{
	start(MPI_THREAD_SINGLE);
	static double sums[1 << 16];
	MPI_Op op;
	MPI_Op_create(add, true, &op);
	fesetround(FE_UPWARD);
	for (int n = 1; n <= LENGTH(sums); n *= 256) {
		for (int i = 0; i < n; i++)
			sums[i] = rank ? 1e-30 : 1;
		MPI_Allreduce(MPI_IN_PLACE, sums, n, MPI_DOUBLE, op, MPI_COMM_WORLD);
		for (int i = 0; i < n; i++)
			CHECK(sums[i] > 1, "element %d of %d", i, n);
	}
	MPI_Op_free(&op);
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){
		CASE(portrait), CASE(signals_in_calls), CASE(footprint), CASE(quiet_between_calls), CASE(forks), CASE(traps),
		CASE(last_thread_ends), CASE(calls_in_a_destructor), CASE(rounds_upward), {0}});
}
