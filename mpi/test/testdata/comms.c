/* Communicators, threads and errors. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include "../../include/tutti.h"
#include "check.h"

static void sums(void)
{
	start(MPI_THREAD_SINGLE);
	check_sum(MPI_COMM_WORLD, 1);
	MPI_Barrier(MPI_COMM_WORLD);
}

static void uneven_exchange(void)
{
	start(MPI_THREAD_SINGLE);
	int in[4] = {0}, out[4], counts[2] = {rank ? 3 : 1, rank ? 1 : 3}, places[2] = {0, counts[0]};
	MPI_Alltoallv(in, counts, places, MPI_INT, out, counts, places, MPI_INT, MPI_COMM_WORLD);
}

/* Ranks 0 and 1 are one half. */
static void halves(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm half, inter;
	MPI_Comm_split(MPI_COMM_WORLD, rank < 2, 0, &half);
	check_sum(half, 1);
	check_sum(MPI_COMM_WORLD, 2);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 0, &inter);
	int others;
	MPI_Allreduce(&(int){1}, &others, 1, MPI_INT, MPI_SUM, inter);
	CHECK(others == (rank < 2 ? size - 2 : 2));
}

/* Open MPI makes these of collectives on datatypes of its own. */
static void joined_halves(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm half, inter, all;
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 0, &inter);
	int others[2];
	MPI_Allgatherv(&rank, 1, MPI_INT, others, (int[]){1, 1}, (int[]){1, 0}, MPI_INT, inter);
	CHECK(others[1] == !(rank % 2) && others[0] == others[1] + 2);
	MPI_Intercomm_merge(inter, rank % 2, &all);
	check_sum(all, 1);
}

static void shared_file(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_File file;
	int all[size];
	CHECK(MPI_File_open(MPI_COMM_WORLD, getenv("FILE"), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
	MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
	MPI_File_write_at_all(file, rank, &(int){rank * 7}, 1, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_File_read_at_all(file, 0, all, size, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
	for (int i = 0; i < size; i++)
		CHECK(all[i] == i * 7);
}

/* The send buffer starts where the receive buffer ends, and so where its empty blocks lie. */
static void adjacent_shift(void)
{
	start(MPI_THREAD_SINGLE);
	int cells[2] = {-1, rank}, sent[3] = {0}, received[3] = {0}, places[3] = {0};
	sent[(rank + 1) % 3] = received[(rank + 2) % 3] = 1;
	MPI_Alltoallv(&cells[1], sent, places, MPI_INT, &cells[0], received, places, MPI_INT, MPI_COMM_WORLD);
	CHECK(cells[0] == (rank + 2) % 3 && cells[1] == rank);
}

static void late_rank(void)
{
	start(MPI_THREAD_SINGLE);
	for (int i = 0; i < 2; i++) { /* for the call that sets up, and for an ordinary one */
		usleep(rank * 600000);
		check_sum(MPI_COMM_WORLD, i);
	}
}

static void quadruple_sums(void)
{
	start(MPI_THREAD_SINGLE);
	_Alignas(16) char value[16] = {0};
	MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_REAL16, MPI_SUM, MPI_COMM_WORLD);
}

static void revoked(void)
{
#if OMPI_MAJOR_VERSION >= 5
	int MPIX_Comm_revoke(MPI_Comm);
	start(MPI_THREAD_SINGLE);
	MPI_Comm comm;
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPIX_Comm_revoke(comm);
	CHECK(MPI_Barrier(comm) != MPI_SUCCESS);
#endif
}

static int gather_own(void *context, void *dst, const void *src, size_t bytes)
{
	(void)context;
	memcpy(dst, src, bytes);
	return 0;
}

/* The C API's library, whose path is in LIBRARY, beside the one that is serving MPI. */
static void both_libraries(void)
{
	start(MPI_THREAD_SINGLE);
	check_sum(MPI_COMM_WORLD, 1);
	void *library = dlopen(getenv("LIBRARY"), RTLD_NOW), *world;
	CHECK(library, "%s", dlerror());
	tutti_host alone = {.struct_size = sizeof alone, .size = 1, .allgather = gather_own};
	CHECK(((int (*)(tutti_host *, void **))dlsym(library, "tutti_init"))(&alone, &world) == 0);
	CHECK(((int (*)(void *))dlsym(library, "tutti_barrier"))(world) == 0);
	check_sum(MPI_COMM_WORLD, 2);
}

static void short_buffer(void)
{
	start(MPI_THREAD_SINGLE);
	for (int room = 106; room >= 100; room -= 2) /* the sanitizer sees only the calls that C makes */
		MPI_Bcast(calloc(room, 1), 102, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void churn(void)
{
	start(MPI_THREAD_SINGLE);
	long before = 0;
	for (int i = 0; i < 100000; i++) {
		MPI_Comm comm;
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		check_sum(comm, i);
		MPI_Comm_free(&comm);
		if (i == 20000)
			before = status_of("VmRSS");
	}
	CHECK(status_of("VmRSS") < before + 2048, "from %ld KiB to %ld", before, status_of("VmRSS"));
}

static void keep_alive(int n)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm comms[n];
	for (int i = 0; i < n; i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
		check_sum(comms[i], i);
	}
	for (int i = 0; i < n; i++) {
		check_sum(comms[i], i);
		MPI_Comm_free(&comms[i]);
	}
	MPI_Barrier(MPI_COMM_WORLD); /* a new one, for which there is room again */
}

static void thousands(void) { keep_alive(8000); }
static void over_half_of_mpichs(void) { keep_alive(1100); }

static char *program;

static void spawns(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm inter, all;
	MPI_Comm_get_parent(&inter);
	bool is_child = inter != MPI_COMM_NULL;
	if (!is_child)
		MPI_Comm_spawn(program, (char *[]){"spawns", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
	MPI_Intercomm_merge(inter, is_child, &all);
	check_sum(all, 1);
	MPI_Comm_free(&all);
	MPI_Comm_disconnect(&inter);
}

/* A session's communicator may outlive MPI_Finalize, and so Tutti. */
static void session_beside_the_world(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
	start(MPI_THREAD_SINGLE);
	MPI_Session session;
	MPI_Group group;
	MPI_Comm comm;
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Group_free(&group);
	check_sum(comm, 1);
	MPI_Finalize();
	check_sum(comm, 2);
	MPI_Comm_free(&comm);
	exit(MPI_Session_finalize(&session));
#endif
}

static int sum_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
	(void)key, (void)value, (void)extra;
	check_sum(comm == MPI_COMM_SELF ? MPI_COMM_WORLD : comm, 3);
	return MPI_SUCCESS;
}

/* Each communicator is likely to get the handle of the one before, but has other members. */
static void calls_in_callbacks(void)
{
	start(MPI_THREAD_SINGLE);
	int key;
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_on_delete, &key, NULL);
	for (int i = 0; i < 6; i++) {
		MPI_Comm comm;
		MPI_Comm_split(MPI_COMM_WORLD, i % 2 ? rank : 0, 0, &comm);
		MPI_Comm_set_attr(comm, key, NULL);
		check_sum(comm, i);
		MPI_Comm_free(&comm);
	}
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static int sums_per_thread;

static void *many_sums(void *comm)
{
	for (int i = 0; i < sums_per_thread; i++)
		check_sum(*(MPI_Comm *)comm, i);
	return NULL;
}

/* Rank 0 has all its threads waiting at once, while the others run theirs one by one, last first. */
static void sum_in_threads(MPI_Comm *comms, int n, int each)
{
	pthread_t threads[n];
	sums_per_thread = each;
	for (int i = n - 1; i >= 0; i--) {
		pthread_create(&threads[i], NULL, many_sums, &comms[i]);
		if (rank != 0)
			pthread_join(threads[i], NULL);
	}
	for (int i = 0; i < n && rank == 0; i++)
		pthread_join(threads[i], NULL);
}

static void threads_on_one_core(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	start(MPI_THREAD_MULTIPLE);
	MPI_Comm comms[6];
	for (int i = 0; i < LENGTH(comms); i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	sum_in_threads(comms, LENGTH(comms), 1);    /* they wait in the host's calls, which set a communicator up */
	sum_in_threads(comms, LENGTH(comms), 2000); /* and now in Tutti's */
}

static int handled;

static void count_error(MPI_Comm *comm, int *code, ...)
{
	(void)comm, (void)code;
	handled++;
}

static void errors(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm comm;
	MPI_Errhandler handler;
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_create_errhandler(count_error, &handler);
	MPI_Comm_set_errhandler(comm, handler);
	double in[2] = {0}, out[2];
	int class;
	if (getenv("HOST_CHECKS_ARGUMENTS")) {
		MPI_Error_class(MPI_Bcast(in, 1, MPI_DOUBLE, size, comm), &class);
		CHECK(class == MPI_ERR_ROOT && handled-- == 1);
		MPI_Error_class(MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_BAND, comm), &class);
		CHECK(class == MPI_ERR_OP && handled-- == 1);
	}
	check_sum(comm, 0);
	MPI_Error_class(MPI_Allreduce(in, out, 1 + (rank == 0), MPI_DOUBLE, MPI_SUM, comm), &class);
	CHECK(class == MPI_ERR_OTHER && handled == 1);
	check_sum(MPI_COMM_WORLD, 0);
	MPI_Errhandler_free(&handler);
}

static void fatal_mismatch(void)
{
	start(MPI_THREAD_SINGLE);
	if (rank == 0)
		MPI_Barrier(MPI_COMM_WORLD);
	else
		check_sum(MPI_COMM_WORLD, 0);
	puts("went on");
}

int main(int argc, char **argv)
{
	program = argv[0];
	return run_case(argv[argc - 1], (struct test_case[]){
		CASE(sums), CASE(uneven_exchange), CASE(halves), CASE(churn), CASE(thousands), CASE(over_half_of_mpichs), CASE(spawns),
		CASE(session_beside_the_world), CASE(calls_in_callbacks), CASE(threads_on_one_core),
		CASE(joined_halves), CASE(shared_file), CASE(adjacent_shift), CASE(late_rank), CASE(quadruple_sums), CASE(short_buffer),
		CASE(revoked), CASE(both_libraries), CASE(errors), CASE(fatal_mismatch), {0}});
}
