/* The neighbourhood collectives, against what MPI defines: a send and a receive for each edge. */
#include "check.h"
#include "forms.h"

enum { MOST = 40, UNTOUCHED = -7 };

static MPI_Comm comm;
static int in, out, from[MOST], to[MOST];
static int senders_edge[MOST]; /* for each incoming edge */

static int value(int sender, int edge, int i, int salt) { return ((sender * MOST + edge) * 7 + salt) * 100003 + i; }

/* Blocks have so many ints, a stride apart. Where they may differ, a block's length depends on its edge at the sender. */
static void exchange(int which, int count, int stride, int salt)
{
	enum { ALLGATHER, ALLTOALL, ALLGATHERV, ALLTOALLV, ALLTOALLW };
	bool shared = which == ALLGATHER || which == ALLGATHERV;
	int room = (count + (which >= ALLGATHERV ? MOST : 0)) * stride, n = MOST * room + 1;
	int *src = malloc(n * sizeof *src), *dst = malloc(n * sizeof *dst), *want = malloc(n * sizeof *want);
	int sends[MOST], receives[MOST], sent_at[MOST], received_at[MOST];
	MPI_Aint sent_bytes[MOST], received_bytes[MOST];
	MPI_Datatype type = MPI_INT, types[MOST];
	if (stride > 1) {
		MPI_Type_create_resized(MPI_INT, 0, stride * sizeof(int), &type);
		MPI_Type_commit(&type);
	}
	int used = (in > out ? in : out) * room + 1;
	for (int i = 0; i < used; i++)
		dst[i] = want[i] = UNTOUCHED;
	for (int e = 0; e < MOST; e++) {
		types[e] = type;
		sends[e] = count + (which == ALLGATHERV ? rank : which > ALLGATHERV ? e : 0);
		sent_at[e] = e * room / stride, sent_bytes[e] = e * room * sizeof(int);
		for (int i = 0; (e < out || e == 0) && i < sends[e]; i++)
			src[e * room + i * stride] = value(rank, e, i, salt);
	}
	for (int e = 0; e < in; e++) {
		int place = which >= ALLGATHERV ? in - 1 - e : e;
		receives[e] = from[e] == MPI_PROC_NULL ? count : count + (which == ALLGATHERV ? from[e] : which > ALLGATHERV ? senders_edge[e] : 0);
		received_at[e] = place * room / stride, received_bytes[e] = place * room * sizeof(int);
		for (int i = 0; from[e] != MPI_PROC_NULL && i < receives[e]; i++)
			want[place * room + i * stride] = value(from[e], shared ? 0 : senders_edge[e], i, salt);
	}
	switch (which) {
	case ALLGATHER: MPI_Neighbor_allgather(src, count, type, dst, count, type, comm); break;
	case ALLTOALL: MPI_Neighbor_alltoall(src, count, type, dst, count, type, comm); break;
	case ALLGATHERV: MPI_Neighbor_allgatherv(src, sends[0], type, dst, receives, received_at, type, comm); break;
	case ALLTOALLV: MPI_Neighbor_alltoallv(src, sends, sent_at, type, dst, receives, received_at, type, comm); break;
	default: MPI_Neighbor_alltoallw(src, sends, sent_bytes, types, dst, receives, received_bytes, types, comm);
	}
	for (int i = 0; i < used; i++)
		CHECK(dst[i] == want[i], "collective %d of %d x %d: element %d is %d, not %d", which, count, stride, i, dst[i], want[i]);
	if (stride > 1)
		MPI_Type_free(&type);
	free(src), free(dst), free(want);
}

static void exchanges(void)
{
	const int counts[] = {0, 1, 200, 3000, 40001};
	for (int c = 0; c < LENGTH(counts); c++)
		for (int which = 0; which < 5; which++)
			for (int salt = 0; salt < (counts[c] < 3000 ? 4 : 2); salt++) /* C makes a short call from its third time on */
				exchange(which, counts[c], 1 + salt % 2, salt);
	MPI_Comm_free(&comm);
}

static void grid(int dimensions, const int *periodic)
{
	int sides[3] = {0};
	MPI_Dims_create(size, dimensions, sides);
	MPI_Cart_create(MPI_COMM_WORLD, dimensions, sides, periodic, false, &comm);
	in = out = 2 * dimensions;
	for (int e = 0; e < in; e++) {
		MPI_Cart_shift(comm, e / 2, 1, &from[e & ~1], &from[e | 1]);
		senders_edge[e] = e ^ 1;
	}
	exchanges();
}

/* A rank's later communicators have only four slots, and no eager buffers. */
static void begin(void)
{
	start(MPI_THREAD_SINGLE);
	for (int i = 0; i < 8 && getenv("SHALLOW"); i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		MPI_Barrier(comm);
	}
}

/* Periodic sides of one and of two ranks make loops and double edges. */
static void grids(void)
{
	begin();
	grid(1, (int[]){false});
	grid(3, (int[]){true, true, false});
}

static int degree_of(int r) { return r == 1 ? 0 : 3 + 8 * r % 11; }
static int target_of(int r, int edge) { return (r + edge * edge + edge / 2) % size; }

/* Rank 1 sends nothing, and the others have loops and many edges to one rank. */
static void graphs(void)
{
	int weights[MOST] = {0};
	begin();
	for (in = 0, out = 0; out < degree_of(rank); out++)
		to[out] = target_of(rank, out);
	for (int r = size - 1; r >= 0; r--)
		for (int e = 0; e < degree_of(r); e++)
			if (target_of(r, e) == rank)
				from[in] = r, senders_edge[in++] = e;
	MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in, from, weights, out, to, weights, MPI_INFO_NULL, false, &comm);
	exchanges();

	int ends[MOST], edges[2 * MOST], n = 0; /* a star */
	for (int r = 0; r < size; ends[r++] = n)
		for (int other = 1; other < (r ? 2 : size); other++)
			edges[n++] = r ? 0 : other;
	MPI_Graph_create(MPI_COMM_WORLD, size, ends, edges, false, &comm);
	in = out = rank ? 1 : size - 1;
	for (int e = 0; e < in; e++)
		from[e] = rank ? 0 : e + 1, senders_edge[e] = rank ? rank - 1 : 0;
	exchanges();
}

int main(int argc, char **argv) { return run_case(argv[argc - 1], (struct test_case[]){CASE(grids), CASE(graphs), {0}}); }
