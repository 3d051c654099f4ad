/* What MPI promises of non-blocking and persistent collectives. */
#include <pthread.h>

#include "check.h"
#include "forms.h"

#define WORLD MPI_COMM_WORLD

enum { LONG = 1 << 20 };

static int sum_of(int salt) { return size * salt + size * (size - 1) / 2; }

static int *filled(int count, int salt)
{
	int *data = malloc(count * sizeof *data);
	for (int i = 0; i < count; i++)
		data[i] = rank + salt + i;
	return data;
}

static void check_summed(int *data, int count, int salt)
{
	for (int i = 0; i < count; i++)
		CHECK(data[i] == sum_of(salt + i), "element %d of %d is %d", i, count, data[i]);
	free(data);
}

/* The last rank starts its call only once rank 0 has returned from its own, and then waits while that is in MPI_Recv. */
static void in_turn(void (*begin)(MPI_Request *))
{
	MPI_Request request;
	int last = size - 1;
	if (rank == last)
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
	begin(&request);
	if (rank == 0)
		MPI_Send(NULL, 0, MPI_INT, last, 0, WORLD);
	if (rank != last)
		MPI_Recv(NULL, 0, MPI_INT, last, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	for (int other = 0; rank == last && other < last; other++)
		MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD);
}

static MPI_Comm comm;
static int *data, count;

static void begin_sum(MPI_Request *request) { MPI_Iallreduce(MPI_IN_PLACE, data = filled(count, 5), count, MPI_INT, MPI_SUM, comm, request); }

static void progress_in_recv(void)
{
	start(MPI_THREAD_SINGLE);
	for (int round = 0; round < 6; round++) {
		count = round % 2 ? LONG : 3, comm = WORLD;
		if (round / 2 == 1)
			MPI_Comm_dup(WORLD, &comm);
		if (round / 2 == 2)
			MPI_Comm_split(WORLD, 0, rank, &comm);
		in_turn(begin_sum);
		check_summed(data, count, 5);
	}
}

static void add_every_other(void *in, void *inout, int *n, MPI_Datatype *type)
{
	int bytes;
	MPI_Type_size(*type, &bytes);
	CHECK(bytes == sizeof(int));
	for (int i = 0; i < *n; i++)
		((int *)inout)[2 * i] += ((int *)in)[2 * i];
}

static void begin_and_free(MPI_Request *request)
{
	MPI_Datatype type, other;
	MPI_Op op;
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
	MPI_Type_commit(&type);
	MPI_Op_create(add_every_other, true, &op);
	data = filled(2 * count, 0);
	if (getenv("REDUCES"))
		MPI_Iallreduce(MPI_IN_PLACE, data, count, type, op, comm, request);
	else
		MPI_Ibcast(data, count, type, 0, comm, request);
	MPI_Type_free(&type);
	MPI_Op_free(&op);
	MPI_Comm_free(&comm);
	CHECK(type == MPI_DATATYPE_NULL && op == MPI_OP_NULL && comm == MPI_COMM_NULL);
	MPI_Type_contiguous(5, MPI_DOUBLE, &other); /* which would take the place of the first */
}

static void freed_while_running(void)
{
	start(MPI_THREAD_SINGLE);
	for (count = 3; count < LONG; count *= 300) {
		MPI_Comm_dup(WORLD, &comm);
		in_turn(begin_and_free);
		for (int i = 0; i < 2 * count; i++)
			CHECK(data[i] == (i % 2 ? rank + i : getenv("REDUCES") ? sum_of(i) : i), "element %d is %d", i, data[i]);
	}
}

static void opposite_orders(void)
{
	enum { REQUESTS = 12 };
	int src[REQUESTS][2000], dst[REQUESTS][2000];
	MPI_Request requests[REQUESTS];
	start(MPI_THREAD_SINGLE);
	for (int r = 0; r < REQUESTS; r++)
		INIT(Allreduce)(src[r], dst[r], r % 3 ? 1 : 2000, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[r]);
	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < REQUESTS; i++) {
			int r = rank % 2 ? REQUESTS - 1 - i : i;
			src[r][0] = src[r][1999] = rank + 100 * r + round;
			MPI_Start(&requests[r]);
		}
		check_sum(WORLD, round);
		MPI_Waitall(REQUESTS, requests, (MPI_Status[REQUESTS]){{0}});
		for (int r = 0; r < REQUESTS; r++)
			CHECK(dst[r][0] == sum_of(100 * r + round) && (r % 3 || dst[r][1999] == dst[r][0]), "request %d gave %d", r, dst[r][0]);
	}
	for (int r = 1; r < REQUESTS; r++) /* the first is left to MPI_Finalize */
		MPI_Request_free(&requests[r]);
}

enum { RECEIVE, SUM, NOTHING, SEND, PERSISTENT_SUM, PERSISTENT_RECEIVE, BARRIER, PERSISTENT_SEND, MIXED };
enum { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, GET_STATUS, WAYS };

/* Returns how many it has completed, or MPI_UNDEFINED if none was active. */
static int complete_some(int way, MPI_Request *requests, int *indices, MPI_Status *statuses)
{
	int n = 0, flag = true;
	switch (way) {
	case WAITANY: MPI_Waitany(MIXED, requests, indices, statuses); break;
	case TESTANY: MPI_Testany(MIXED, requests, indices, &flag, statuses); break;
	case WAITSOME: MPI_Waitsome(MIXED, requests, &n, indices, statuses); return n;
	default: MPI_Testsome(MIXED, requests, &n, indices, statuses); return n;
	}
	return flag && *indices == MPI_UNDEFINED ? MPI_UNDEFINED : flag;
}

static void complete_all(int way, MPI_Request *requests, MPI_Status *statuses, const int *sum)
{
	int flag = false, seen = 0, indices[MIXED];
	MPI_Status some[MIXED];
	switch (way) {
	case WAITALL:
		MPI_Waitall(MIXED, requests, statuses);
		break;
	case TESTALL:
		while (!flag)
			MPI_Testall(MIXED, requests, &flag, statuses);
		break;
	case WAIT: case TEST: case GET_STATUS:
		for (int i = MIXED - 1; i >= 0; i--) {
			for (flag = way == WAIT; !flag;)
				way == TEST ? MPI_Test(&requests[i], &flag, &statuses[i]) : MPI_Request_get_status(requests[i], &flag, &statuses[i]);
			CHECK(way != GET_STATUS || i != SUM || (*sum == sum_of(way) && requests[i] != MPI_REQUEST_NULL));
			if (way != TEST)
				MPI_Wait(&requests[i], way == WAIT ? &statuses[i] : MPI_STATUS_IGNORE);
		}
		break;
	default:
		for (int n; (n = complete_some(way, requests, indices, some)) != MPI_UNDEFINED;) {
			CHECK(n > 0 || way == TESTANY || way == TESTSOME);
			for (int i = 0; i < n; i++) {
				CHECK(!(seen >> indices[i] & 1), "request %d has come twice", indices[i]);
				seen |= 1 << indices[i], statuses[indices[i]] = some[i];
			}
		}
		CHECK(seen == (1 << MIXED) - 1 - (1 << NOTHING), "%x", seen);
	}
}

static void mixed_with_the_hosts(void)
{
	start(MPI_THREAD_SINGLE);
	int own, sum, again, got[2], left = (rank + size - 1) % size, right = (rank + 1) % size;
	MPI_Request requests[MIXED];
	INIT(Allreduce)(&own, &again, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[PERSISTENT_SUM]);
	MPI_Recv_init(&got[1], 1, MPI_INT, left, 2, WORLD, &requests[PERSISTENT_RECEIVE]);
	MPI_Send_init(&own, 1, MPI_INT, right, 2, WORLD, &requests[PERSISTENT_SEND]);
	for (int round = 0; round < 2 * WAYS; round++) {
		int way = round % WAYS;
		MPI_Status statuses[MIXED];
		if (round >= WAYS && rank == 0)
			usleep(2000);
		own = rank + way, requests[NOTHING] = MPI_REQUEST_NULL;
		MPI_Irecv(&got[0], 1, MPI_INT, left, 1, WORLD, &requests[RECEIVE]);
		MPI_Iallreduce(&own, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[SUM]);
		MPI_Isend(&own, 1, MPI_INT, right, 1, WORLD, &requests[SEND]);
		MPI_Ibarrier(WORLD, &requests[BARRIER]);
		MPI_Startall(3, (MPI_Request[]){requests[PERSISTENT_RECEIVE], requests[PERSISTENT_SUM], requests[PERSISTENT_SEND]});
		complete_all(way, requests, statuses, &sum);
		CHECK(sum == sum_of(way) && again == sum && got[0] == left + way && got[1] == got[0], "way %d", way);
		CHECK(statuses[RECEIVE].MPI_TAG == 1 && statuses[PERSISTENT_RECEIVE].MPI_SOURCE == left, "way %d", way);
		for (int i = 0; i < MIXED; i++)
			CHECK((requests[i] != MPI_REQUEST_NULL) == (i == PERSISTENT_SUM || i == PERSISTENT_RECEIVE || i == PERSISTENT_SEND), "way %d, request %d", way, i);
	}
	MPI_Request_free(&requests[PERSISTENT_SUM]);
	CHECK(requests[PERSISTENT_SUM] == MPI_REQUEST_NULL);
}

/* All ranks draw the same calls, and each its own ways and times of completing them. */
static void *chaos_on(void *which)
{
	enum { PENDING = 16, CALLS = 400 };
	MPI_Comm *comms = which;
	unsigned shared = atoi(getenv("SEED")), own = shared + rank + 1;
	MPI_Request requests[PENDING];
	int *buffers[PENDING] = {0}, counts[PENDING], salts[PENDING], flag;
	for (int call = 0; call < CALLS + PENDING; call++) {
		int slot = call % PENDING, n = rand_r(&shared) % 4 ? rand_r(&shared) % 3 * 20 : rand_r(&shared) % 100000;
		MPI_Comm comm = comms[rand_r(&shared) % 2];
		if (buffers[slot]) {
			for (flag = rand_r(&own) % 2; !flag;)
				MPI_Test(&requests[slot], &flag, MPI_STATUS_IGNORE);
			MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
			check_summed(buffers[slot], counts[slot], salts[slot]);
		}
		if (rand_r(&own) % 64 == 0)
			usleep(1000);
		if (rand_r(&shared) % 16 == 0)
			check_sum(comm, call);
		buffers[slot] = call < CALLS ? filled(counts[slot] = n, salts[slot] = call) : NULL;
		if (buffers[slot])
			MPI_Iallreduce(MPI_IN_PLACE, buffers[slot], n, MPI_INT, MPI_SUM, comm, &requests[slot]);
	}
	return NULL;
}

static void chaos(void)
{
	MPI_Comm comms[4];
	pthread_t other;
	start(MPI_THREAD_MULTIPLE);
	for (int i = 0; i < LENGTH(comms); i++) {
		MPI_Comm_dup(WORLD, &comms[i]);
		if (getenv("TUTTI_NODE"))
			MPI_Barrier(comms[i]);
	}
	pthread_create(&other, NULL, chaos_on, comms + 2);
	chaos_on(comms);
	pthread_join(other, NULL);
}

/* The sum comes while both ranks sleep. */
static void in_the_background(void)
{
	MPI_Request request;
	start(MPI_THREAD_SINGLE);
	comm = WORLD, count = 4 * LONG;
	begin_sum(&request);
	for (int naps = 0; ((volatile int *)data)[count - 1] != sum_of(5 + count - 1); naps++) {
		CHECK(naps < 3000, "the sum has not come");
		usleep(10000);
	}
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_summed(data, count, 5);
}

static void mismatch(void)
{
	MPI_Request requests[2] = {MPI_REQUEST_NULL};
	MPI_Status statuses[2];
	int x = 0, class;
	start(MPI_THREAD_SINGLE);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Ibcast(&x, 1, MPI_INT, 1 - rank, WORLD, &requests[1]); /* each waits for the other */
	MPI_Error_class(MPI_Waitall(2, requests, statuses), &class);
	CHECK(class == MPI_ERR_IN_STATUS && statuses[1].MPI_ERROR == MPI_ERR_OTHER, "%d, %d", class, statuses[1].MPI_ERROR);
	puts("failed as it should");
	fflush(stdout);
	MPI_Abort(WORLD, 3);
}

/* Rank 0 is blocked in the host with two requests, until rank 1 has shown what `tutti ps` says of it. */
static void stalled(void)
{
	MPI_Request requests[2];
	start(MPI_THREAD_SINGLE);
	if (rank == 1) {
		CHECK(system("until $TUTTI ps | grep 'pending requests'; do sleep 0.1; done; sleep 2") == 0);
		MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
	}
	MPI_Ibarrier(WORLD, &requests[0]);
	MPI_Ibarrier(WORLD, &requests[1]);
	if (rank == 0)
		MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Waitall(2, requests, (MPI_Status[2]){{0}});
}

/* Rank 0 goes on to the same context with rank 2, before rank 1 has come to the first. */
static void context_used_again(void)
{
	MPI_Group world, pair;
	MPI_Request request;
	start(MPI_THREAD_SINGLE);
	MPI_Comm_group(WORLD, &world);
	for (int peer = 1; peer <= 2; peer++) {
		int value = rank ? 0 : 100 * peer;
		if (rank != 0 && rank != peer)
			continue;
		MPI_Group_incl(world, 2, (int[]){0, peer}, &pair);
		MPI_Comm_create_group(WORLD, pair, 0, &comm);
		usleep(rank == 1 ? 300000 : rank == 2 ? 100000 : 0);
		INIT(Bcast)(&value, 1, MPI_INT, 0, comm, MPI_INFO_NULL, &request);
		MPI_Start(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Request_free(&request);
		MPI_Comm_free(&comm);
		CHECK(value == 100 * peer, "%d", value);
	}
}

/* Only some ranks make a child of the world, and then all do. */
static void after_create_group(void)
{
	MPI_Group world, pair;
	MPI_Request request;
	int sum;
	start(MPI_THREAD_SINGLE);
	if (rank < 2) {
		MPI_Comm_group(WORLD, &world);
		MPI_Group_incl(world, 2, (int[]){0, 1}, &pair);
		MPI_Comm_create_group(WORLD, pair, 0, &comm);
	}
	MPI_Comm_dup(WORLD, &comm);
	MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(sum == sum_of(0), "%d", sum);
}

/* Rank 0 is ahead by more of them than shared memory has room for. */
static void thousands(void)
{
	enum { REQUESTS = 4000 };
	static MPI_Request requests[REQUESTS];
	static int sums[REQUESTS];
	start(MPI_THREAD_SINGLE);
	usleep(100000 * rank);
	for (int r = 0; r < REQUESTS; r++)
		INIT(Allreduce)(&rank, &sums[r], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[r]);
	for (int r = 0; r < REQUESTS; r++) {
		MPI_Start(&requests[r]);
		MPI_Wait(&requests[r], MPI_STATUS_IGNORE);
		MPI_Request_free(&requests[r]);
		CHECK(sums[r] == sum_of(0));
	}
}

static int note_deletion(MPI_Comm comm, int key, void *deleted, void *extra)
{
	(void)comm, (void)key, (void)extra;
	*(bool *)deleted = true;
	return MPI_SUCCESS;
}

static void misuse(void)
{
	MPI_Request request;
	bool deleted = false;
	int key;
	start(MPI_THREAD_SINGLE);
	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, NULL);
	MPI_Comm_set_attr(comm, key, &deleted);
	INIT(Barrier)(comm, MPI_INFO_NULL, &request);
	if (rank == 1)
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Start(&request);
	if (rank == 0) {
		CHECK(MPI_Start(&request) != MPI_SUCCESS && MPI_Request_free(&request) != MPI_SUCCESS);
		MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
	}
	MPI_Comm_free(&comm);
	CHECK(deleted, "Open MPI deletes attributes at once");
	CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && MPI_Request_free(&request) == MPI_SUCCESS);

	/* Once it is known to have ended, it may go without a wait. */
	for (int persistent = 0; persistent < 2; persistent++) {
		if (persistent) {
			INIT(Barrier)(WORLD, MPI_INFO_NULL, &request);
			MPI_Start(&request);
		} else {
			MPI_Ibarrier(WORLD, &request);
		}
		for (int ended = false; !ended;)
			MPI_Request_get_status(request, &ended, MPI_STATUS_IGNORE);
		CHECK(MPI_Request_free(&request) == MPI_SUCCESS && request == MPI_REQUEST_NULL);
	}
}

/* Only the last rank is slow. Rank 0 waits for it in a pair, and the others then wait for both in the world. */
static void late_rank(void)
{
	MPI_Request request, again;
	MPI_Comm pair;
	start(MPI_THREAD_SINGLE);
	MPI_Comm_split(WORLD, rank == 0 || rank == size - 1, rank, &pair);
	INIT(Bcast)(&count, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &again);
	for (int round = 0; round < 2; round++) {
		usleep(rank == size - 1 ? 300000 : 0);
		comm = pair, count = 1;
		begin_sum(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Start(&again);
		MPI_Wait(&again, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&again);
}

static void abandoned(void)
{
	MPI_Request request;
	start(MPI_THREAD_SINGLE);
	INIT(Barrier)(WORLD, MPI_INFO_NULL, &request);
	if (rank == 1)
		exit(MPI_Finalize());
	MPI_Start(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){
		CASE(progress_in_recv), CASE(freed_while_running), CASE(opposite_orders), CASE(mixed_with_the_hosts), CASE(chaos),
		CASE(in_the_background), CASE(mismatch), CASE(stalled), CASE(abandoned), CASE(context_used_again), CASE(thousands),
		CASE(misuse), CASE(late_rank), CASE(after_create_group), {0},
	});
}
