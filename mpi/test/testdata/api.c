/* The C API, without a host. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <tutti.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, tutti_error()), fflush(stdout), _exit(1)))
#define OK(call) CHECK((call) == TUTTI_OK)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(tutti_error(), words))
#define HOLDS(array, ...) CHECK(!memcmp(array, (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__})))

static const tutti_op sum = {.code = TUTTI_SUM, .type = TUTTI_INT32};

static void subtract(void *context, const void *in, void *inout, size_t count)
{
	for (size_t i = 0; i < count; i++)
		((int32_t *)inout)[i] = ((const int32_t *)in)[i] - ((int32_t *)inout)[i] + *(int *)context;
}

static void reductions(tutti_comm *world, int32_t me)
{
	int32_t in[3] = {1 + me, 10 + me, 100 + me}, out[3] = {0};
	OK(tutti_exscan(world, out, in, 1, &sum));
	HOLDS(out, me);
	OK(tutti_scan(world, out, in, 1, &sum));
	HOLDS(out, me ? 3 : 1);
	OK(tutti_reduce(world, me ? out : NULL, in, 2, &sum, 1));
	CHECK(!me || out[1] == 21);
	OK(tutti_reduce_scatter(world, out, in, 1, &sum));
	HOLDS(out, me ? 21 : 3);
	OK(tutti_reduce_scatterv(world, out, in, (size_t[]){2, 1}, &sum));
	HOLDS(out, me ? 201 : 3);
	OK(tutti_allreduce(world, in, in, 3, &(tutti_op){.function = subtract, .context = &(int){8}, .element_size = 4}));
	HOLDS(in, 7, 7, 7);

	struct { double value; int32_t index; } pairs[2] = {{me, 5 + me}, {-me, 5 + me}};
	OK(tutti_allreduce(world, pairs, pairs, 2, &(tutti_op){.code = TUTTI_MAXLOC, .type = TUTTI_FLOAT64, .index_type = TUTTI_INT32}));
	CHECK(pairs[0].index == 6 && pairs[1].index == 5);
}

/* Short calls are folded in C, and long ones by the engine's kernels. */
static void same_bits(tutti_comm *world, int32_t me)
{
	enum { KINDS = 5, SHORT = KINDS * KINDS, LONG = 4096 };
	const double odd[KINDS] = {-__builtin_nan("7"), -0.0, 0.0, __builtin_inf(), -__builtin_inf()};
	static double doubles[LONG], few[SHORT], many[LONG];
	static float floats[LONG];
	for (int i = 0; i < LONG; i++)
		floats[i] = doubles[i] = odd[(me ? i : i / KINDS) % KINDS];
	for (tutti_op_code code = TUTTI_SUM; code <= TUTTI_MAX; code++) {
		for (int wide = 0; wide < 2; wide++) {
			tutti_op op = {.code = code, .type = wide ? TUTTI_FLOAT64 : TUTTI_FLOAT32};
			const void *in = wide ? (void *)doubles : floats;
			OK(tutti_allreduce(world, few, in, SHORT, &op));
			OK(tutti_allreduce(world, many, in, LONG, &op));
			CHECK(!memcmp(few, many, SHORT * (wide ? 8 : 4)));
		}
	}
}

static void moves(tutti_comm *world, int32_t me)
{
	int32_t in[2] = {1 + me, 10 + me}, out[2] = {me, me};
	tutti_block ins[] = {{&in[1], 4}, {&in[0], 4}}, outs[] = {{&out[1], 4}, {&out[0], 4}};
	OK(tutti_barrier(world));
	OK(tutti_bcast(world, out, 8, 1));
	HOLDS(out, 1, 1);
	OK(tutti_gather(world, me ? NULL : out, in, 4, 0));
	HOLDS(out, 1, me ? 1 : 2);
	OK(tutti_scatter(world, out, me ? in : NULL, 4, 1));
	HOLDS(out, me ? 11 : 2);
	OK(tutti_allgather(world, out, in, 4));
	HOLDS(out, 1, 2);
	OK(tutti_alltoall(world, out, in, 4));
	HOLDS(out, me ? 10 : 1, me ? 11 : 2);
	OK(tutti_gatherv(world, me ? outs : NULL, in, 4, 1));
	HOLDS(out, me ? 2 : 1, me ? 1 : 2);
	OK(tutti_scatterv(world, out, 4, me ? NULL : ins, 0));
	HOLDS(out, me ? 1 : 10);
	OK(tutti_allgatherv(world, outs, in, 4));
	HOLDS(out, 2, 1);
	OK(tutti_alltoallv(world, outs, ins));
	HOLDS(out, me ? 2 : 11, me ? 1 : 10);
}

static int add_up(void *value, tutti_comm *comm) { return tutti_allreduce(comm, value, value, 1, &sum); }
static int bad_root(void *value, tutti_comm *comm) { return tutti_bcast(comm, value, 4, 7); }

static void requests(tutti_comm *world, int32_t me)
{
	int32_t values[2] = {1 + me, 10 + me};
	tutti_request *first, *second, *bad;
	OK(tutti_request_create(world, add_up, &values[0], &first));
	OK(tutti_request_create(world, add_up, &values[1], &second));
	OK(tutti_request_create(world, bad_root, values, &bad));
	for (int round = 0; round < 3; round++) {
		OK(tutti_request_start(first));
		OK(tutti_request_start(second));
		for (int done = 0; !done; usleep(100)) /* which does nothing to advance it */
			OK(tutti_request_test(second, &done));
		OK(tutti_request_wait(first));
	}
	HOLDS(values, 12, 84);
	OK(tutti_request_start(bad));
	FAILS(tutti_request_wait(bad), TUTTI_ERR_ARGUMENT, "root is 7");
	FAILS(tutti_request_start(NULL), TUTTI_ERR_ARGUMENT, "null");
	OK(tutti_request_free(first));
	OK(tutti_request_free(second));
	OK(tutti_request_free(bad));
}

static int gather_on_world(void *world, void *dst, const void *src, size_t bytes) { return tutti_allgather(world, dst, src, bytes); }

static void mistakes(tutti_comm *world)
{
	int32_t data[4] = {0};
	tutti_comm *none;
	FAILS(tutti_barrier(NULL), TUTTI_ERR_ARGUMENT, "communicator is null");
	FAILS(tutti_bcast(world, data, 4, 2), TUTTI_ERR_ARGUMENT, "root is 2");
	FAILS(tutti_bcast(world, NULL, 4, 0), TUTTI_ERR_ARGUMENT, "null");
	FAILS(tutti_allreduce(world, data, data, -1, &sum), TUTTI_ERR_ARGUMENT, "negative");
	FAILS(tutti_allreduce(world, data, data + 1, 2, &sum), TUTTI_ERR_ARGUMENT, "overlap");
	FAILS(tutti_allgatherv(world, (tutti_block[]){{data, 8}, {data + 2, 8}}, data + 1, 8), TUTTI_ERR_ARGUMENT, "overlap");
	FAILS(tutti_allreduce(world, data, data, 1, NULL), TUTTI_ERR_ARGUMENT, "the operation");
	FAILS(tutti_allreduce(world, data, data, 1, &(tutti_op){.code = TUTTI_BAND, .type = TUTTI_FLOAT32}), TUTTI_ERR_ARGUMENT, "no band");
	FAILS(tutti_reduce_scatterv(world, data, data, NULL, &sum), TUTTI_ERR_ARGUMENT, "null");
	FAILS(tutti_allgatherv(world, (tutti_block[]){{data, 4}, {data + 1, 4}}, data + 2, 8), TUTTI_ERR_ARGUMENT, "to itself");
	FAILS(tutti_comm_create(world, (int[]){1, 1}, 2, gather_on_world, world, &none), TUTTI_ERR_ARGUMENT, "must differ");
	FAILS(tutti_init(&(tutti_host){.size = 1, .allgather = gather_on_world}, &none), TUTTI_ERR_ARGUMENT, "set struct_size");
	FAILS(tutti_init(&(tutti_host){.struct_size = sizeof(tutti_host), .size = 1}, &none), TUTTI_ERR_ARGUMENT, "needs an allgather");
}

/* The ranks of a job, as the host of another. */
static tutti_comm *nested(tutti_comm *world)
{
	tutti_comm *inner;
	OK(tutti_init(&(tutti_host){.struct_size = sizeof(tutti_host), .rank = tutti_comm_rank(world), .size = 2, .context = world,
	                            .allgather = gather_on_world}, &inner));
	return inner;
}

/* A host may have been built with an older tutti.h or a newer one. Its struct ends where a page does. */
static void other_versions(tutti_comm *world)
{
	size_t page = getpagesize(), sizes[] = {offsetof(tutti_host, progress), offsetof(tutti_host, send), sizeof(tutti_host) + 64};
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(pages + page, page, PROT_NONE) == 0);
	for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
		tutti_host host = {.struct_size = sizes[i], .rank = tutti_comm_rank(world), .size = 2, .context = world, .allgather = gather_on_world};
		memset(pages, 0xff, page);
		tutti_comm *inner;
		OK(tutti_init(memcpy(pages + page - sizes[i], &host, sizes[i] < sizeof host ? sizes[i] : sizeof host), &inner));
		moves(inner, host.rank);
		OK(tutti_comm_free(inner));
	}
}

/* Rank 1 dies, and leaves a child that has all its descriptors. */
static void death(tutti_comm *world)
{
	OK(tutti_barrier(world));
	if (tutti_comm_rank(world) == 1) {
		if (fork() == 0) {
			FAILS(tutti_barrier(world), TUTTI_ERR_OTHER, "fork");
			pause();
		}
		_exit(0);
	}
	FAILS(tutti_barrier(world), TUTTI_ERR_LOST, "rank 1 on ");
}

int main(void)
{
	tutti_comm *world, *copy;
	OK(tutti_init(NULL, &world));
	int me = tutti_comm_rank(world);
	CHECK(tutti_comm_size(world) == 2);
	mistakes(world);
	other_versions(world);
	OK(tutti_comm_create(world, (int[]){0, 1}, 2, gather_on_world, world, &copy));
	tutti_comm *comms[] = {copy, nested(world)};
	for (int i = 0; i < 2; i++) {
		reductions(comms[i], me);
		moves(comms[i], me);
		same_bits(comms[i], me);
		requests(comms[i], me);
		FAILS(tutti_allreduce(comms[i], &(int64_t){0}, &(int64_t){0}, 1 + me, &sum), TUTTI_ERR_MISMATCH, "2 × int32");
		OK(tutti_comm_free(comms[i]));
	}
	death(world);
	OK(tutti_comm_free(world));
	return puts("done") < 0;
}
