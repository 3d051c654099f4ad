/* Random nests of derived datatypes, in collectives. The host's MPI_Pack and MPI_Unpack say what must come of them. */
#include "check.h"

static uint64_t seed = 1; /* the same on all ranks */

static int below(int n) { return ((seed = seed * 6364136223846793005 + 1442695040888963407) >> 33) % n; }

static MPI_Aint extent_of(MPI_Datatype type)
{
	MPI_Aint lb, extent;
	MPI_Type_get_extent(type, &lb, &extent);
	return extent;
}

enum { MOST = 5 };

/* Places blocks apart, in any order. */
static void place(int count, const int *lengths, int *places)
{
	int at = below(7) - 3, first = below(count), step = below(2) ? 1 : count - 1;
	for (int n = 0, i = first; n < count; n++, i = (i + step) % count)
		places[i] = at, at += lengths[i] + below(3);
}

static MPI_Datatype subarray(MPI_Datatype part)
{
	int dimensions = 1 + below(3), sizes[3], subsizes[3], starts[3];
	for (int d = 0; d < dimensions; d++)
		subsizes[d] = 1 + below(4), starts[d] = below(2), sizes[d] = subsizes[d] + starts[d] + below(2);
	MPI_Datatype type;
	MPI_Type_create_subarray(dimensions, sizes, subsizes, starts, below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, part, &type);
	return type;
}

/* Returns a type whose elements do not overlap, and that the caller frees. */
static MPI_Datatype random_type(int depth)
{
	MPI_Datatype type, basics[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX, MPI_DOUBLE_INT};
	if (depth == 0) {
		MPI_Type_dup(basics[below(LENGTH(basics))], &type);
		return type;
	}
	MPI_Datatype part = random_type(depth - 1), parts[MOST];
	MPI_Aint extent = extent_of(part), addresses[MOST], lb, span;
	int combiner = below(10), count = 1 + below(MOST), length = 1 + below(3), lengths[MOST], places[MOST];
	for (int i = 0; i < count; i++)
		lengths[i] = combiner == 5 || combiner == 6 ? length : i ? below(4) : length;
	place(count, lengths, places);
	for (int i = 0; i < count; i++)
		addresses[i] = places[i] * extent, parts[i] = extent >= 16 && below(2) ? MPI_CHAR : part;
	switch (combiner) {
	case 0: MPI_Type_contiguous(count, part, &type); break;
	case 1: MPI_Type_vector(count, length, length + below(3), part, &type); break;
	case 2: MPI_Type_create_hvector(count, length, below(2) ? -length * extent - 16 : length * extent + 16 * below(2), part, &type); break;
	case 3: MPI_Type_indexed(count, lengths, places, part, &type); break;
	case 4: MPI_Type_create_hindexed(count, lengths, addresses, part, &type); break;
	case 5: MPI_Type_create_indexed_block(count, length, places, part, &type); break;
	case 6: MPI_Type_create_hindexed_block(count, length, addresses, part, &type); break;
	case 7: MPI_Type_create_struct(count, lengths, addresses, parts, &type); break;
	default: type = subarray(part);
	}
	MPI_Type_free(&part);
	/* Its data then starts at its lower bound, which is 0, so that no part reaches into its neighbour. */
	MPI_Type_get_true_extent(type, &lb, &span);
	MPI_Type_create_hindexed(1, (int[]){1}, (MPI_Aint[]){-lb}, type, &part);
	MPI_Type_free(&type);
	MPI_Type_create_resized(part, 0, span + below(2) * below(9), &type);
	MPI_Type_free(&part);
	return type;
}

static char *pattern(size_t bytes, int salt)
{
	char *memory = malloc(bytes);
	for (size_t i = 0; i < bytes; i++)
		memory[i] = (i * 2654435761 >> 13) + 37 * salt;
	return memory;
}

struct layout {
	MPI_Datatype type;
	int count;
	size_t span; /* of a block */
};

/* Copies a block of a rank's input to a block of an output, through the host. */
static void expect(struct layout from, int from_rank, int from_block, struct layout to, char *output, int to_block, int bytes)
{
	char *input = pattern(size * from.span, from_rank), *packed = malloc(bytes);
	MPI_Pack(input + from_block * from.span, from.count, from.type, packed, bytes, &(int){0}, MPI_COMM_SELF);
	MPI_Unpack(packed, bytes, &(int){0}, output + to_block * to.span, to.count, to.type, MPI_COMM_SELF);
	free(input), free(packed);
}

enum { BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, ALLTOALL_IN_PLACE, CALLS };

/* A rank's input and its output each have the type, or else are plain bytes. */
static void check_call(int call, struct layout gapped, int bytes, int round)
{
	struct layout plain = {MPI_PACKED, bytes, bytes}, in[size], out[size];
	int root = below(size);
	for (int r = 0; r < size; r++) {
		in[r] = below(4) ? gapped : plain;
		out[r] = call == BCAST || call == ALLTOALL_IN_PLACE ? in[r] : below(4) ? gapped : plain;
	}
	struct layout i = in[rank], o = out[rank];
	size_t all = size * o.span;
	char *input = pattern(size * i.span, rank), *output = pattern(all, rank), *want = pattern(all, rank);
	for (int r = 0; r < size; r++) {
		if (call == BCAST || call == SCATTER ? r == root : call != GATHER || rank == root)
			expect(in[r], r, call == SCATTER || call >= ALLTOALL ? rank : 0, o, want, call == BCAST || call == SCATTER ? 0 : r, bytes);
	}
	switch (call) {
	case BCAST: MPI_Bcast(output, o.count, o.type, root, MPI_COMM_WORLD); break;
	case GATHER: MPI_Gather(input, i.count, i.type, output, o.count, o.type, root, MPI_COMM_WORLD); break;
	case SCATTER: MPI_Scatter(input, i.count, i.type, output, o.count, o.type, root, MPI_COMM_WORLD); break;
	case ALLGATHER: MPI_Allgather(input, i.count, i.type, output, o.count, o.type, MPI_COMM_WORLD); break;
	default: MPI_Alltoall(call == ALLTOALL ? input : MPI_IN_PLACE, i.count, i.type, output, o.count, o.type, MPI_COMM_WORLD);
	}
	CHECK(memcmp(output, want, all) == 0, "call %d of round %d, with %d bytes", call, round, bytes);
	free(input), free(output), free(want);
}

/* Tutti stops flattening types that are freed almost unused, so this makes every call. */
static void check_and_free(MPI_Datatype type, int reach, int round)
{
	int one, count = 1 + reach / extent_of(type);
	MPI_Type_commit(&type);
	MPI_Type_size(type, &one);
	for (int call = 0; call < CALLS; call++)
		check_call(call, (struct layout){type, count, count * extent_of(type)}, count * one, round);
	MPI_Type_free(&type);
}

int main(int argc, char **argv)
{
	start(MPI_THREAD_SINGLE);
	for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 1); round++) {
		MPI_Datatype type = random_type(1 + below(3));
		check_and_free(type, round % 8 == 7 ? 300000 : (int[]){0, 100, 6000}[below(3)], round);
	}
	for (int length = 1; length <= 33; length++) { /* short blocks have loops of their own */
		MPI_Datatype column;
		MPI_Type_vector(75, length, length + 1 + below(8), MPI_CHAR, &column);
		check_and_free(column, 0, -length);
	}
	return MPI_Finalize();
}
