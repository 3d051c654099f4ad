/* Every collective against a serial reference, with a different datatype on odd ranks, in place and not. */
#include "check.h"
#include "forms.h"

enum { MOST_RANKS = 16, UNTOUCHED = -7 };

static MPI_Comm comm;
static int count, root;
static int salt; /* changes between repeated calls, so that stale data is wrong data */
static bool in_place;

/* Ints, with a hole after each if the rank's type is spaced. */
static MPI_Datatype type;
static int stride;

static int value(int from, int to, int i) { return 1000 * from + 37 * to + i % 1009 + salt; }

/* In the v forms, blocks differ in length, and lie in reverse order with gaps. */
struct blocks {
	int *data, counts[MOST_RANKS], places[MOST_RANKS], length;
};

static int uneven(int a, int b) { return (a + b) % 3 * count; }

static struct blocks make(int blocks, bool v, int other)
{
	struct blocks b = {0};
	for (int i = 0; i < blocks; i++) {
		int r = v ? blocks - 1 - i : i;
		b.counts[r] = v ? uneven(r, other) : count;
		b.places[r] = b.length;
		b.length += b.counts[r] + v;
	}
	b.data = malloc((b.length * stride + 1) * sizeof(int));
	for (int i = 0; i <= b.length * stride; i++)
		b.data[i] = UNTOUCHED;
	return b;
}

static struct blocks one(int n)
{
	int kept = count;
	count = n;
	struct blocks b = make(1, false, 0);
	count = kept;
	return b;
}

static int *at(const struct blocks *b, int block, int i) { return &b->data[(b->places[block] + i) * stride]; }

static void fill(struct blocks *b, int block, int from, int to)
{
	for (int i = 0; i < b->counts[block]; i++)
		*at(b, block, i) = value(from, to, i);
}

/* Checks that a block holds the sum over some ranks, and wipes it. */
static void expect(const char *name, struct blocks *b, int block, int first, int last, int to)
{
	for (int i = 0; i < b->counts[block]; i++) {
		int want = 0;
		for (int from = first; from <= last; from++)
			want += value(from, to, i);
		CHECK(*at(b, block, i) == want, "%s of %d, in place %d: element %d of block %d", name, count, in_place, i, block);
		*at(b, block, i) = UNTOUCHED;
	}
}

static void finish(const char *name, struct blocks *out, struct blocks *in)
{
	for (int i = 0; i <= out->length * stride; i++)
		CHECK(out->data[i] == UNTOUCHED, "%s of %d, in place %d, wrote int %d", name, count, in_place, i);
	free(out->data);
	free(in ? in->data : NULL);
	if (rank == root)
		usleep(100); /* so that the others wait in the engine, while it makes its next short call in C */
}

static void bcast(void)
{
	struct blocks b = one(count);
	if (rank == root)
		fill(&b, 0, root, 0);
	MPI_Bcast(b.data, count, type, root, comm);
	expect("bcast", &b, 0, root, root, 0);
	finish("bcast", &b, NULL);
}

static void gather(bool all, bool v)
{
	struct blocks out = make(size, v, 1), in = one(out.counts[rank]);
	bool receives = all || rank == root, here = in_place && receives;
	fill(here ? &out : &in, here ? rank : 0, rank, 0);
	void *src = here ? MPI_IN_PLACE : in.data, *dst = receives ? out.data : NULL;
	MPI_Datatype sent = here ? MPI_DATATYPE_NULL : type, received = receives ? type : MPI_DATATYPE_NULL;
	if (all && v)
		MPI_Allgatherv(src, in.length, sent, dst, out.counts, out.places, received, comm);
	else if (all)
		MPI_Allgather(src, count, sent, dst, count, received, comm);
	else if (v)
		MPI_Gatherv(src, in.length, sent, dst, out.counts, out.places, received, root, comm);
	else
		MPI_Gather(src, count, sent, dst, count, received, root, comm);
	for (int r = 0; r < size && receives; r++)
		expect("gather", &out, r, r, r, 0);
	finish("gather", &out, &in);
}

static void scatter(bool v)
{
	struct blocks in = make(size, v, 1), out = one(in.counts[rank]);
	bool here = in_place && rank == root;
	for (int r = 0; r < size; r++)
		fill(&in, r, root, r);
	void *src = rank == root ? in.data : NULL, *dst = here ? MPI_IN_PLACE : out.data;
	if (v)
		MPI_Scatterv(src, in.counts, in.places, type, dst, out.length, type, root, comm);
	else
		MPI_Scatter(src, count, type, dst, count, type, root, comm);
	expect("scatter", here ? &in : &out, here ? rank : 0, root, root, rank);
	finish("scatter", &out, &in);
}

static void alltoall(char form)
{
	struct blocks out = make(size, form != ' ', rank), in = make(size, form != ' ', rank);
	MPI_Datatype types[MOST_RANKS];
	int offsets[MOST_RANKS];
	for (int r = 0; r < size; r++) {
		fill(in_place ? &out : &in, r, rank, r);
		types[r] = type;
		offsets[r] = out.places[r] * stride * sizeof(int);
	}
	void *src = in_place ? MPI_IN_PLACE : in.data;
	if (form == 'w')
		MPI_Alltoallw(src, in.counts, offsets, types, out.data, out.counts, offsets, types, comm);
	else if (form == 'v')
		MPI_Alltoallv(src, in.counts, in.places, type, out.data, out.counts, out.places, type, comm);
	else
		MPI_Alltoall(src, count, type, out.data, count, type, comm);
	for (int r = 0; r < size; r++)
		expect("alltoall", &out, r, r, r, rank);
	finish("alltoall", &out, &in);
}

static void add(void *in, void *inout, int *n, MPI_Datatype *given)
{
	CHECK(*given == type);
	for (int i = 0; i < *n * stride; i += stride)
		((int *)inout)[i] += ((int *)in)[i];
}

static void reduce(const char *name, MPI_Op op)
{
	struct blocks in = one(count), out = one(count);
	bool rooted = !strcmp(name, "reduce"), here = in_place && (!rooted || rank == root);
	fill(here ? &out : &in, 0, rank, 0);
	void *src = here ? MPI_IN_PLACE : in.data;
	int last = size - 1;
	if (rooted) {
		MPI_Reduce(src, rank == root ? out.data : NULL, count, type, op, root, comm);
	} else if (!strcmp(name, "allreduce")) {
		MPI_Allreduce(src, out.data, count, type, op, comm);
	} else if (!strcmp(name, "scan")) {
		MPI_Scan(src, out.data, count, type, op, comm);
		last = rank;
	} else {
		MPI_Exscan(src, out.data, count, type, op, comm);
		last = rank == 0 && here ? 0 : rank - 1;
	}
	if (last >= 0 && (!rooted || rank == root))
		expect(name, &out, 0, 0, last, 0);
	finish(name, &out, &in);
}

static void reduce_scatter(bool v, MPI_Op op)
{
	struct blocks in = make(size, v, 1), out = one(in.counts[rank]);
	for (int r = 0, place = 0; r < size; place += in.counts[r++]) {
		in.places[r] = place;
		fill(&in, r, rank, r);
	}
	void *src = in_place ? MPI_IN_PLACE : in.data, *dst = in_place ? in.data : out.data;
	if (v)
		MPI_Reduce_scatter(src, dst, in.counts, type, op, comm);
	else
		MPI_Reduce_scatter_block(src, dst, count, type, op, comm);
	in.places[rank] = 0;
	expect("reduce_scatter", in_place ? &in : &out, in_place ? rank : 0, 0, size - 1, rank);
	finish("reduce_scatter", &out, &in);
}

static void moves(void)
{
	MPI_Barrier(comm);
	bcast();
	for (int v = 0; v < 2; v++) {
		gather(false, v);
		gather(true, v);
		scatter(v);
	}
	for (const char *form = " vw"; *form; form++)
		alltoall(*form);
}

static void reductions(MPI_Op op)
{
	const char *names[] = {"reduce", "allreduce", "scan", "exscan"};
	for (int i = 0; i < LENGTH(names); i++)
		reduce(names[i], op);
	reduce_scatter(false, op);
	reduce_scatter(true, op);
}

/* MPI forbids these calls, whose input lies in another rank's part of the output. */
static void overlapping(void)
{
	enum { N = 40001 };
	static int data[MOST_RANKS * N];
	int counts[MOST_RANKS], places[MOST_RANKS];
	for (int r = 0; r < size; r++)
		counts[r] = N, places[r] = r * N;
	for (int v = 0; v < 2; v++) {
		for (int i = 0; i < N; i++)
			data[i] = value(rank, 0, i);
		if (v)
			MPI_Allgatherv(data, N, MPI_INT, data, counts, places, MPI_INT, comm);
		else
			MPI_Allgather(data, N, MPI_INT, data, N, MPI_INT, comm);
		for (int i = 0; i < size * N; i++)
			CHECK(data[i] == value(i / N, 0, i % N), "element %d", i);
	}
	MPI_Allreduce(data, data + 1, N, MPI_INT, MPI_SUM, comm);
	for (int i = 0; i < N; i++)
		CHECK(data[i + 1] == size * value(0, 0, i), "element %d", i);
}

static void every_collective(void)
{
	start(MPI_THREAD_SINGLE);
	MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + 1) % size, &comm);
	MPI_Comm_rank(comm, &rank);
	MPI_Datatype spaced;
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
	MPI_Type_commit(&spaced);
	MPI_Op own;
	MPI_Op_create(add, 0, &own);

	const int counts[] = {0, 1, 2, 5, 151, 40001};
	for (int i = 0; i < 2 * LENGTH(counts); i++) {
		count = counts[i / 2], in_place = i % 2, root = i % size;
		type = MPI_INT, stride = 1;
		moves();
		reductions(MPI_SUM);
		if (rank % 2)
			type = spaced, stride = 2;
		moves();
		reductions(own);
	}
	if (!is_form("persistent")) /* whose arguments the host checks */
		overlapping();
	MPI_Type_free(&spaced);
	MPI_Op_free(&own);
}

/* The root comes round to each eager buffer again while its readers sleep. */
static void root_runs_ahead(void)
{
	enum { CALLS = 40, SLEEP_AT = 4, N = 100 };
	for (int call = 0, data[N]; call < CALLS; call++) {
		for (int i = 0; i < N; i++)
			data[i] = rank == 0 ? value(call, 0, i) : UNTOUCHED;
		if (rank != 0 && call == SLEEP_AT)
			usleep(100000);
		MPI_Bcast(data, N, MPI_INT, 0, comm);
		for (int i = 0; i < N; i++)
			CHECK(data[i] == value(call, 0, i), "element %d of bcast %d", i, call);
	}
}

/* C makes a short call from its third time on. The counts go from just too long for a slot to all of an eager buffer. */
static void repeated_short_calls(void)
{
	enum { REPEATS = 6 };
	start(MPI_THREAD_SINGLE);
	comm = MPI_COMM_WORLD, type = MPI_INT, stride = 1;
	root_runs_ahead();
	const int counts[] = {11, 60, 1024};
	for (int i = 0; i < 2 * LENGTH(counts); i++) {
		count = counts[i / 2], in_place = i % 2, root = i % size;
		for (salt = 0; salt < REPEATS; salt++)
			moves();
		for (salt = 0; salt < REPEATS; salt++)
			reductions(MPI_SUM);
	}
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){CASE(every_collective), CASE(repeated_short_calls), {0}});
}
