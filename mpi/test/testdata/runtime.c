/* What a runtime needs of the C API beyond collectives. It runs the case that its argument names, on 3 ranks. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tutti.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, tutti_error()), fflush(stdout), _exit(1)))
#define OK(call) CHECK((call) == TUTTI_OK)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(tutti_error(), words))

enum { RANKS = 3, LONG = 1 << 20 };

static const tutti_op sum = {.code = TUTTI_SUM, .type = TUTTI_INT32};
static tutti_comm *world;
static int me, next, previous;
static pthread_t main_thread;

static int gather_on_world(void *unused, void *dst, const void *src, size_t bytes)
{
	(void)unused;
	return tutti_allgather(world, dst, src, bytes);
}

static tutti_comm *duplicate(void)
{
	tutti_comm *comm;
	OK(tutti_comm_create(world, (int[]){0, 1, 2}, RANKS, gather_on_world, NULL, &comm));
	return comm;
}

static int32_t *counting_from(int first)
{
	int32_t *values = malloc(LONG * sizeof *values);
	for (int i = 0; i < LONG; i++)
		values[i] = first + i;
	return values;
}

static void check_counts(const int32_t *values, int first, int step)
{
	for (int i = 0; i < LONG; i++)
		CHECK(values[i] == first + step * i);
}

static void finish_by_testing(tutti_request *request)
{
	for (int done = 0; !done;)
		OK(tutti_request_test(request, &done));
	OK(tutti_request_wait(request));
}

/* ---- Messages ---- */

static void messages(void)
{
	int32_t value, *out = counting_from(me), *in = counting_from(-1);
	tutti_status status;
	tutti_request *send, *receive;
	OK(tutti_send(world, &(int32_t){me}, 4, next, 7 + me));
	FAILS(tutti_recv(world, &value, 2, TUTTI_ANY, TUTTI_ANY, &status), TUTTI_ERR_ARGUMENT, "has 4 bytes, but the buffer has 2");
	CHECK(status.source == previous && status.tag == 7 + previous && status.bytes == 4);
	OK(tutti_recv(world, &value, 4, status.source, status.tag, NULL));
	CHECK(value == previous);
	OK(tutti_barrier(world));

	OK(tutti_isend(world, out, LONG * 4, next, 1, &send));
	OK(tutti_irecv(world, in, LONG * 4, TUTTI_ANY, 1, &status, &receive));
	for (int round = 0; round < 2; round++) {
		finish_by_testing(receive);
		OK(tutti_request_wait(send));
		CHECK(status.source == previous && status.bytes == LONG * 4);
		check_counts(in, previous, 1);
		memset(in, 0, LONG * 4);
		OK(round ? tutti_request_free(send) : tutti_request_start(send));
		OK(round ? tutti_request_free(receive) : tutti_request_start(receive));
	}

	OK(tutti_isend(world, out, LONG * 4, me, 2, &send));
	OK(tutti_recv(world, in, LONG * 4, me, 2, NULL));
	check_counts(in, me, 1);
	OK(tutti_request_wait(send));
	FAILS(tutti_comm_free(world), TUTTI_ERR_ARGUMENT, "free their requests");
	OK(tutti_request_free(send));

	FAILS(tutti_send(world, out, 4, TUTTI_ANY, 0), TUTTI_ERR_ARGUMENT, "the destination is");
	FAILS(tutti_recv(world, in, 4, RANKS, 0, NULL), TUTTI_ERR_ARGUMENT, "the source is 3");
	FAILS(tutti_isend(world, out, 4, next, -1, &send), TUTTI_ERR_ARGUMENT, "the tag is -1");
	FAILS(tutti_irecv(world, NULL, 4, next, 0, NULL, &receive), TUTTI_ERR_ARGUMENT, "null");
	FAILS(tutti_isend(world, out, 4, next, 0, NULL), TUTTI_ERR_ARGUMENT, "request is null");
	FAILS(tutti_send(NULL, out, 4, 0, 0), TUTTI_ERR_ARGUMENT, "communicator is null");
	CHECK(!send && !receive);
}

static void receives_given_up(void)
{
	int32_t value = -1, untouched = -1;
	tutti_request *receive;
	OK(tutti_comm_set_timeout(world, 0.05));
	FAILS(tutti_recv(world, &untouched, 4, previous, 0, NULL), TUTTI_ERR_TIMEOUT, "timed out (the timeout is 50ms) while waiting for a message");
	OK(tutti_irecv(world, &untouched, 4, TUTTI_ANY, 0, NULL, &receive));
	FAILS(tutti_request_wait(receive), TUTTI_ERR_TIMEOUT, "timed out");
	OK(tutti_request_start(receive));
	OK(tutti_request_free(receive));
	OK(tutti_comm_set_timeout(world, 0));

	OK(tutti_barrier(world));
	OK(tutti_send(world, &(int32_t){me}, 4, next, 0));
	OK(tutti_recv(world, &value, 4, previous, 0, NULL));
	CHECK(value == previous && untouched == -1);
}

static void *pass_round(void *tag)
{
	for (int32_t i = 0, value; i < 200; i++) {
		OK(tutti_send(world, &i, 4, next, (intptr_t)tag));
		OK(tutti_recv(world, &value, 4, previous, (intptr_t)tag, NULL));
		CHECK(value == i);
	}
	return NULL;
}

static void messages_beside_collectives(void)
{
	pthread_t threads[2];
	for (intptr_t tag = 0; tag < 2; tag++)
		pthread_create(&threads[tag], NULL, pass_round, (void *)tag);
	for (int32_t i = 0, total; i < 200; i++) {
		OK(tutti_allreduce(world, &total, &i, 1, &sum));
		CHECK(total == RANKS * i);
	}
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static void progress_moves_messages(void)
{
	int32_t *out = counting_from(me);
	volatile int32_t *in = counting_from(-LONG);
	tutti_request *requests[2];
	OK(tutti_irecv(world, (void *)in, LONG * 4, previous, 0, NULL, &requests[0]));
	OK(tutti_isend(world, out, LONG * 4, next, 0, &requests[1]));
	for (; in[LONG - 1] != previous + LONG - 1; usleep(10))
		OK(tutti_progress(world));
	for (int i = 0; i < 2; i++) {
		OK(tutti_request_wait(requests[i]));
		OK(tutti_request_free(requests[i]));
	}
	check_counts((void *)in, previous, 1);
}

/* ---- Giving up ---- */

/* Rank 0 waits for the others, which come only when it has given up. */
static void give_up(tutti_comm *comm, int (*call)(tutti_comm *), int code, const char *words)
{
	if (me == 0) {
		FAILS(call(comm), code, words);
		FAILS(tutti_barrier(comm), code, words);
	}
	OK(tutti_barrier(world));
	if (me != 0) {
		int first = tutti_barrier(comm); /* which may find all that it needs of rank 0 */
		FAILS(first ? first : tutti_barrier(comm), TUTTI_ERR_BROKEN, words);
	}
	OK(tutti_barrier(world));
	tutti_comm_free(comm);
}

static int barrier_as_work(void *unused, tutti_comm *comm)
{
	(void)unused;
	return tutti_barrier(comm);
}

static int barrier_by_request(tutti_comm *comm)
{
	tutti_request *request;
	OK(tutti_request_create(comm, barrier_as_work, NULL, &request));
	OK(tutti_request_start(request));
	int code = tutti_request_wait(request);
	OK(tutti_request_free(request));
	return code;
}

static void timeouts(void)
{
	FAILS(tutti_comm_set_timeout(world, -1), TUTTI_ERR_ARGUMENT, "0 or more");
	FAILS(tutti_comm_set_timeout(world, __builtin_nan("")), TUTTI_ERR_ARGUMENT, "0 or more");
	OK(tutti_comm_set_timeout(world, __builtin_inf()));
	for (int way = 0; way < 3; way++) {
		tutti_comm *comm = duplicate();
		for (int i = 0; way == 1 && i < 3; i++) /* after which C makes the call */
			OK(tutti_barrier(comm));
		OK(tutti_comm_set_timeout(comm, me == 0 ? 0.05 : 0));
		give_up(comm, way == 2 ? barrier_by_request : tutti_barrier, TUTTI_ERR_TIMEOUT, "timed out (the timeout is 50ms) while waiting for");
	}
}

static tutti_comm *doomed;

static void cancel_on_signal(int number)
{
	(void)number;
	tutti_comm_cancel(doomed);
}

static void *cancel_soon(void *unused)
{
	usleep(50000);
	tutti_comm_cancel(doomed);
	return unused;
}

static int barrier_until_signal(tutti_comm *comm)
{
	signal(SIGALRM, cancel_on_signal);
	ualarm(50000, 0);
	return tutti_barrier(comm);
}

static int request_until_thread(tutti_comm *comm)
{
	pthread_t thread;
	pthread_create(&thread, NULL, cancel_soon, NULL);
	int code = barrier_by_request(comm);
	pthread_join(thread, NULL);
	return code;
}

static int third_time(void *asked)
{
	CHECK(pthread_equal(pthread_self(), main_thread));
	return asked && ++*(int *)asked == 3;
}

static int asked;

static int barrier_until_interrupted(tutti_comm *comm)
{
	asked = 0;
	int code = barrier_by_request(comm);
	CHECK(asked == 3);
	return code;
}

static void cancels(void)
{
	tutti_comm_cancel(NULL);
	give_up(doomed = duplicate(), barrier_until_signal, TUTTI_ERR_CANCELLED, "was cancelled while waiting for");
	give_up(doomed = duplicate(), request_until_thread, TUTTI_ERR_CANCELLED, "was cancelled while waiting for");
	tutti_host host = {sizeof host, me, RANKS, me == 0 ? &asked : NULL, gather_on_world, .interrupted = third_time};
	OK(tutti_init(&host, &doomed));
	give_up(doomed, barrier_until_interrupted, TUTTI_ERR_CANCELLED, "was interrupted while waiting for");
}

/* After this, unlike after a barrier, no rank is in a call that the end of rank 1 could fail. */
static void report_to_rank_1(void)
{
	OK(tutti_send(world, NULL, 0, 1, 0));
	for (int i = 0; me == 1 && i < RANKS; i++)
		OK(tutti_recv(world, NULL, 0, TUTTI_ANY, 0, NULL));
}

static void aborts(void)
{
	report_to_rank_1();
	if (me == 1)
		tutti_abort(world, "the mesh is inverted");
	int code = tutti_recv(world, NULL, 0, 1, 0, NULL);
	CHECK(code == TUTTI_ERR_ABORTED || (code == TUTTI_ERR_LOST && getenv("APART")));
	pause();
}

static void shrinks(void)
{
	int32_t total;
	for (int i = 0; i < 3; i++)
		OK(tutti_allreduce(world, &total, &me, 1, &sum));
	report_to_rank_1();
	if (me == 1)
		_exit(0);
	int code = tutti_allreduce(world, &total, &me, 1, &sum);
	CHECK(code == TUTTI_ERR_LOST || code == TUTTI_ERR_BROKEN);
	tutti_comm *old = world;
	tutti_comm_cancel(old);
	usleep(me * 20000); /* so that rank 0 waits */
	OK(tutti_comm_shrink(old, &world));
	CHECK(tutti_allreduce(old, &total, &me, 1, &sum) != TUTTI_OK);
	FAILS(tutti_send(old, NULL, 0, 0, 0), TUTTI_ERR_ARGUMENT, "has been shrunk");
	FAILS(tutti_progress(old), TUTTI_ERR_ARGUMENT, "has been shrunk");
	OK(tutti_comm_free(old));
	CHECK(tutti_comm_size(world) == 2 && tutti_comm_rank(world) == me / 2);
	CHECK(tutti_comm_job_rank(world, 1) == 2 && tutti_comm_job_rank(world, 2) == -1);
	OK(tutti_allreduce(world, &total, &me, 1, &sum));
	CHECK(total == 2);
}

/* ---- Shared buffers ---- */

static void shared_buffers(void)
{
	void *memory, *none;
	tutti_comm *comm = duplicate();
	OK(tutti_alloc(comm, LONG * 4, &memory));
	OK(tutti_comm_free(comm));
	int32_t *values = memory;
	CHECK((uintptr_t)memory % getpagesize() == 0);
	check_counts(values, 0, 0);
	for (int i = 0; i < LONG; i++)
		values[i] = me + i;
	OK(tutti_allreduce(world, values, values, LONG, &sum));
	check_counts(values, 3, RANKS);
	FAILS(tutti_free(world, values + 1), TUTTI_ERR_ARGUMENT, "does not start");
	OK(tutti_free(world, memory));
	FAILS(tutti_free(world, memory), TUTTI_ERR_ARGUMENT, "already freed");
	FAILS(tutti_alloc(world, -1, &none), TUTTI_ERR_NO_MEMORY, "no machine holds");
	OK(tutti_alloc(world, 0, &none));
	CHECK(!none);
	OK(tutti_free(world, none));
}

/* ---- Requests over a host's point-to-point, for which the world's messages stand in ---- */

struct host_message {
	tutti_request *request;
	tutti_status status;
};

static int host_messages;

static struct host_message *new_message(void **handle)
{
	CHECK(pthread_equal(pthread_self(), main_thread));
	host_messages++;
	return *handle = calloc(1, sizeof(struct host_message));
}

static int host_send(void *unused, const void *data, size_t bytes, int peer, int tag, void **handle)
{
	(void)unused;
	return tutti_isend(world, data, bytes, peer, tag, &new_message(handle)->request);
}

static int host_receive(void *unused, void *data, size_t bytes, int peer, int tag, void **handle)
{
	(void)unused;
	struct host_message *m = new_message(handle);
	return tutti_irecv(world, data, bytes, peer, tag, &m->status, &m->request);
}

static void host_cancel(void *unused, void *handle)
{
	(void)unused;
	struct host_message *m = handle;
	CHECK(pthread_equal(pthread_self(), main_thread));
	OK(tutti_request_free(m->request));
	free(m);
}

static int host_test(void *unused, void *handle, int *done, size_t *bytes)
{
	struct host_message *m = handle;
	CHECK(pthread_equal(pthread_self(), main_thread));
	OK(tutti_request_test(m->request, done));
	if (*done) {
		OK(tutti_request_wait(m->request));
		*bytes = m->status.bytes;
		host_cancel(unused, m);
	}
	return 0;
}

static bool is_impatient;

static int host_interrupted(void *unused)
{
	(void)unused;
	return is_impatient;
}

static _Atomic int works_ended;

static int add_up(void *values, tutti_comm *comm)
{
	int code = tutti_allreduce(comm, values, values, LONG, &sum);
	works_ended++;
	return code;
}

static void requests_over_the_host(void)
{
	tutti_comm *comm;
	tutti_host host = {sizeof host, me, RANKS, NULL, gather_on_world, NULL, host_send, host_receive, host_test, host_cancel, host_interrupted};
	setenv("TUTTI_NODE", me == 1 ? "b" : "a", 1);
	OK(tutti_init(&host, &comm));
	FAILS(tutti_send(comm, NULL, 0, next, 0), TUTTI_ERR_ARGUMENT, "use the host's own");
	enum { WAITS, TESTS, PROGRESSES, CALLS, WAYS };
	for (int way = 0; way < WAYS; way++) {
		int32_t *values = counting_from(me), before = host_messages;
		tutti_request *request;
		OK(tutti_request_create(comm, add_up, values, &request));
		OK(tutti_request_start(request));
		if (way == TESTS)
			finish_by_testing(request);
		while (way == PROGRESSES && works_ended <= way)
			OK(tutti_progress(comm));
		if (way == CALLS)
			OK(tutti_barrier(comm));
		OK(tutti_request_wait(request));
		OK(tutti_request_free(request));
		check_counts(values, 3, RANKS);
		CHECK(me != 1 || host_messages > before);
	}

	/* Whether the work gives up or the thread that waits for it, the host is told to take back its receive. */
	for (int way = WAITS; way <= TESTS; way++) {
		tutti_comm *other;
		tutti_request *request;
		OK(tutti_comm_create(comm, (int[]){0, 1, 2}, RANKS, gather_on_world, NULL, &other));
		if (me == 1) {
			OK(tutti_comm_set_timeout(other, way == TESTS ? 0.05 : 0));
			OK(tutti_request_create(other, barrier_as_work, NULL, &request));
			OK(tutti_request_start(request));
			for (int done = 0; way == TESTS && !done;)
				OK(tutti_request_test(request, &done));
			is_impatient = true;
			FAILS(tutti_request_wait(request), way == TESTS ? TUTTI_ERR_TIMEOUT : TUTTI_ERR_CANCELLED, "while waiting for");
			is_impatient = false;
			OK(tutti_request_free(request));
		}
		OK(tutti_barrier(world));
		tutti_comm_free(other);
	}
	OK(tutti_comm_free(comm));
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
	const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(messages), CASE(receives_given_up), CASE(messages_beside_collectives), CASE(progress_moves_messages), CASE(timeouts),
		CASE(cancels),  CASE(aborts),            CASE(shrinks), CASE(shared_buffers), CASE(requests_over_the_host), {0},
	}, *c = cases;
	while (argc > 1 && c->name && strcmp(c->name, argv[1]) != 0)
		c++;
	CHECK(c->name);
	main_thread = pthread_self();
	OK(tutti_init(NULL, &world));
	me = tutti_comm_rank(world), next = (me + 1) % RANKS, previous = (me + RANKS - 1) % RANKS;
	c->run();
	OK(tutti_barrier(world));
	OK(tutti_comm_free(world));
	return printf("rank %d is done\n", me) < 0;
}
