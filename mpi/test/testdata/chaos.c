/* Makes the calls that SEED draws, while one rank suffers the blow that the argument names. */
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "check.h"

enum { STEPS = 60, LONGEST = 40000, MOST_RANKS = 3 };

static unsigned seed;
static int src[MOST_RANKS * LONGEST], dst[MOST_RANKS * LONGEST];

static int draw(int below) { return rand_r(&seed) % below; }

static int input(int of, int step, int i) { return (of + 1) * 1009 + step * 31 + i * (2 * of + 1); }

static void call(MPI_Comm comm, int step)
{
	enum { SUM, STARTED_SUM, BCAST, ALLGATHER, ALLTOALL, KINDS };
	int n = (int[]){0, 1, 100, 5000, LONGEST}[draw(5)], kind = draw(KINDS), root = draw(MOST_RANKS), me, ranks;
	MPI_Request request;
	MPI_Comm_rank(comm, &me);
	MPI_Comm_size(comm, &ranks);
	root %= ranks;
	for (int i = 0; i < n * ranks; i++)
		dst[i] = src[i] = input(me, step, i);
	switch (kind) {
	case SUM: MPI_Allreduce(src, dst, n, MPI_INT, MPI_SUM, comm); break;
	case BCAST: MPI_Bcast(dst, n, MPI_INT, root, comm); break;
	case ALLGATHER: MPI_Allgather(src, n, MPI_INT, dst, n, MPI_INT, comm); break;
	case ALLTOALL: MPI_Alltoall(src, n, MPI_INT, dst, n, MPI_INT, comm); break;
	default:
		MPI_Iallreduce(src, dst, n, MPI_INT, MPI_SUM, comm, &request);
		check_sum(comm, step);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	for (int i = 0; i < (kind < ALLGATHER ? n : n * ranks); i++) {
		int want = kind == BCAST ? input(root, step, i) : kind < BCAST ? 0 : input(i / n, step, i % n + (kind == ALLTOALL ? me * n : 0));
		for (int of = 0; kind < BCAST && of < ranks; of++)
			want += input(of, step, i);
		CHECK(dst[i] == want, "step %d, call %d: element %d is %d", step, kind, i, dst[i]);
	}
}

/* The times are in microseconds, and less than a second. */
static void send_later(int signal, long after, long every)
{
	timer_t timer;
	CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal}, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 1000 * every}, {0, 1000 * after}}, NULL) == 0);
}

static void do_nothing(int signal) { (void)signal; }

static void strike(const char *blow, long after)
{
	if (strcmp(blow, "kill") == 0) {
		send_later(SIGKILL, after, 0);
	} else if (strcmp(blow, "stop") == 0) {
		send_later(SIGCONT, 150000, 150000);
		send_later(SIGSTOP, after, 0);
	} else if (strcmp(blow, "signals") == 0) {
		sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL); /* system calls do not restart */
		send_later(SIGALRM, after, 500);
	} else {
		CHECK(strcmp(blow, "descriptors") == 0);
		struct rlimit limit;
		getrlimit(RLIMIT_NOFILE, &limit);
		limit.rlim_cur = 256;
		for (setrlimit(RLIMIT_NOFILE, &limit); dup(2) >= 0;)
			continue;
	}
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	seed = atoi(getenv("SEED"));
	start(MPI_THREAD_SINGLE);
	int victim = draw(size), when = draw(2) ? 0 : draw(STEPS), after = 1 + draw(3000);
	for (int step = 0; step < STEPS; step++) {
		MPI_Comm comm = MPI_COMM_WORLD;
		if (step == when && rank == victim)
			strike(argv[1], after);
		if (draw(8) == 0)
			MPI_Comm_split(MPI_COMM_WORLD, rank % (1 + draw(2)), -rank, &comm);
		call(comm, step);
		if (comm != MPI_COMM_WORLD)
			MPI_Comm_free(&comm);
	}
	while (rank == victim && strcmp(argv[1], "kill") == 0)
		pause();
	return MPI_Finalize();
}
