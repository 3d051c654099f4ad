/* Datatypes and operations. */
#include <complex.h>
#include <stddef.h>

#include "check.h"
#include "forms.h"

enum { COUNT = 67 }; /* a vector loop's body and its tail */

/* Each value is small enough for a product to be exact in any type. */
static int value(int from, int i) { return (from * 5 + i * 3 + i / 7) % 4; }

enum { ARITHMETIC = 1, ORDER = 2, LOGIC = 4, BITS = 8, INTEGER = 15 };

static int combine(MPI_Op op, int a, int b)
{
	return op == MPI_SUM ? a + b : op == MPI_PROD ? a * b : op == MPI_MIN ? (a < b ? a : b) : op == MPI_MAX ? (a > b ? a : b)
	     : op == MPI_LAND ? a && b : op == MPI_LOR ? a || b : op == MPI_LXOR ? !a != !b
	     : op == MPI_BAND ? a & b : op == MPI_BOR ? a | b : a ^ b;
}

#define NUMBERS(T, type, families) \
	for (int o = 0; o < LENGTH(ops) && type != MPI_DATATYPE_NULL; o++) { \
		if (!(ops[o].family & (families))) \
			continue; \
		T in[COUNT], out[COUNT]; \
		int most = (families) == LOGIC ? 1 : 3; \
		for (int i = 0; i < COUNT; i++) \
			in[i] = value(rank, i) & most; \
		MPI_Allreduce(in, out, COUNT, type, ops[o].op, MPI_COMM_WORLD); \
		for (int i = 0; i < COUNT; i++) { \
			int want = value(0, i) & most; \
			for (int from = 1; from < size; from++) \
				want = combine(ops[o].op, want, value(from, i) & most); \
			CHECK(out[i] == (T)want, "%s, operation %d, element %d", #type, o, i); \
		} \
	}

/* All bits set is the greatest value of an unsigned type, and below zero in a signed one. */
#define INTEGERS(T, type, families) \
	NUMBERS(T, type, families) \
	{ \
		T in = rank == 1 ? (T)-1 : 1, out; \
		MPI_Allreduce(&in, &out, 1, type, MPI_MAX, MPI_COMM_WORLD); \
		CHECK(out == ((T)-1 > 1 ? (T)-1 : 1), "%s", #type); \
	}

/* The bytes that a pair's struct leaves unused must stay as they are. */
#define PAIRS(V, I, type) \
	for (int o = 0; o < 4; o++) { \
		struct pair { V value; I index; } in[COUNT], out[COUNT], want[COUNT]; \
		int count = o < 2 ? COUNT : 1; \
		bool least = o % 2; \
		memset(in, rank, sizeof in); \
		memset(out, 0x5a, sizeof out); \
		memset(want, 0x5a, sizeof want); \
		for (int i = 0; i < count; i++) { \
			in[i].value = value(rank, i) / 2, in[i].index = 100 - rank; \
			for (int from = 0; from < size; from++) \
				if (from == 0 || (least ? value(from, i) / 2 <= want[i].value : value(from, i) / 2 >= want[i].value)) \
					want[i].value = value(from, i) / 2, want[i].index = 100 - from; \
		} \
		MPI_Allreduce(in, out, count, type, least ? MPI_MINLOC : MPI_MAXLOC, MPI_COMM_WORLD); \
		for (int i = 0; i < count; i++) \
			CHECK(out[i].value == want[i].value && out[i].index == want[i].index, "%s, element %d", #type, i); \
		CHECK(sizeof(V) > 8 || !memcmp(out, want, sizeof out), "%s", #type); \
	}

static void predefined(void)
{
	const struct {
		MPI_Op op;
		int family;
	} ops[] = {
		{MPI_SUM, ARITHMETIC}, {MPI_PROD, ARITHMETIC}, {MPI_MIN, ORDER}, {MPI_MAX, ORDER}, {MPI_LAND, LOGIC},
		{MPI_LOR, LOGIC},      {MPI_LXOR, LOGIC},      {MPI_BAND, BITS}, {MPI_BOR, BITS},  {MPI_BXOR, BITS},
	};
	INTEGERS(char, MPI_CHAR, INTEGER)
	INTEGERS(signed char, MPI_SIGNED_CHAR, INTEGER)
	INTEGERS(short, MPI_SHORT, INTEGER)
	INTEGERS(int, MPI_INT, INTEGER)
	INTEGERS(long, MPI_LONG, INTEGER)
	INTEGERS(long long, MPI_LONG_LONG, INTEGER)
	INTEGERS(unsigned char, MPI_UNSIGNED_CHAR, INTEGER)
	INTEGERS(unsigned short, MPI_UNSIGNED_SHORT, INTEGER)
	INTEGERS(unsigned, MPI_UNSIGNED, INTEGER)
	INTEGERS(unsigned long, MPI_UNSIGNED_LONG, INTEGER)
	INTEGERS(unsigned long long, MPI_UNSIGNED_LONG_LONG, INTEGER)
	INTEGERS(int8_t, MPI_INT8_T, INTEGER)
	INTEGERS(int16_t, MPI_INT16_T, INTEGER)
	INTEGERS(int32_t, MPI_INT32_T, INTEGER)
	INTEGERS(int64_t, MPI_INT64_T, INTEGER)
	INTEGERS(uint8_t, MPI_UINT8_T, INTEGER)
	INTEGERS(uint16_t, MPI_UINT16_T, INTEGER)
	INTEGERS(uint32_t, MPI_UINT32_T, INTEGER)
	INTEGERS(uint64_t, MPI_UINT64_T, INTEGER)
	INTEGERS(MPI_Aint, MPI_AINT, INTEGER & ~LOGIC)
	INTEGERS(MPI_Count, MPI_COUNT, INTEGER & ~LOGIC)
	INTEGERS(MPI_Offset, MPI_OFFSET, INTEGER & ~LOGIC)
	INTEGERS(int32_t, MPI_INTEGER, INTEGER & ~LOGIC)
	INTEGERS(int8_t, MPI_INTEGER1, INTEGER & ~LOGIC)
	INTEGERS(int16_t, MPI_INTEGER2, INTEGER & ~LOGIC)
	INTEGERS(int32_t, MPI_INTEGER4, INTEGER & ~LOGIC)
	INTEGERS(int64_t, MPI_INTEGER8, INTEGER & ~LOGIC)
	NUMBERS(float, MPI_FLOAT, ARITHMETIC | ORDER)
	NUMBERS(double, MPI_DOUBLE, ARITHMETIC | ORDER)
	NUMBERS(long double, MPI_LONG_DOUBLE, ARITHMETIC | ORDER)
	NUMBERS(float, MPI_REAL, ARITHMETIC | ORDER)
	NUMBERS(double, MPI_DOUBLE_PRECISION, ARITHMETIC | ORDER)
	NUMBERS(float, MPI_REAL4, ARITHMETIC | ORDER)
	NUMBERS(double, MPI_REAL8, ARITHMETIC | ORDER)
	NUMBERS(float complex, MPI_C_FLOAT_COMPLEX, ARITHMETIC)
	NUMBERS(double complex, MPI_C_DOUBLE_COMPLEX, ARITHMETIC)
	NUMBERS(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, ARITHMETIC)
	NUMBERS(float complex, MPI_CXX_FLOAT_COMPLEX, ARITHMETIC)
	NUMBERS(double complex, MPI_CXX_DOUBLE_COMPLEX, ARITHMETIC)
	NUMBERS(long double complex, MPI_CXX_LONG_DOUBLE_COMPLEX, ARITHMETIC)
	NUMBERS(float complex, MPI_COMPLEX, ARITHMETIC)
	NUMBERS(double complex, MPI_DOUBLE_COMPLEX, ARITHMETIC)
	NUMBERS(float complex, MPI_COMPLEX8, ARITHMETIC)
	NUMBERS(double complex, MPI_COMPLEX16, ARITHMETIC)
	NUMBERS(bool, MPI_C_BOOL, LOGIC)
	NUMBERS(bool, MPI_CXX_BOOL, LOGIC)
	NUMBERS(unsigned char, MPI_BYTE, BITS)
	PAIRS(short, int, MPI_SHORT_INT)
	PAIRS(int, int, MPI_2INT)
	PAIRS(long, int, MPI_LONG_INT)
	PAIRS(float, int, MPI_FLOAT_INT)
	PAIRS(double, int, MPI_DOUBLE_INT)
	PAIRS(long double, int, MPI_LONG_DOUBLE_INT)
	PAIRS(int, int, MPI_2INTEGER)
	PAIRS(float, float, MPI_2REAL)
	PAIRS(double, double, MPI_2DOUBLE_PRECISION)
}

static MPI_Datatype committed(MPI_Datatype type)
{
	MPI_Type_commit(&type);
	return type;
}

static void ten_ints_at_a_time(void)
{
	enum { N = 1000000 };
	MPI_Datatype ten;
	MPI_Type_contiguous(10, MPI_INT, &ten);
	int *data = calloc(N, sizeof *data);
	for (int i = 0; i < N && rank == 0; i++)
		data[i] = i;
	MPI_Bcast(data, rank ? N / 10 : N, rank ? committed(ten) : MPI_INT, 0, MPI_COMM_WORLD);
	for (int i = 0; i < N; i++)
		CHECK(data[i] == i);
	MPI_Type_free(&ten);
	free(data);
}

static void no_holes_but_another_order(void)
{
	MPI_Datatype swapped, two;
	MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &swapped);
	MPI_Type_contiguous(2, swapped, &two);
	int data[4] = {1, 2, 3, 4};
	MPI_Bcast(data, rank ? 4 : 1, rank ? MPI_INT : committed(two), 0, MPI_COMM_WORLD);
	CHECK(!memcmp(data, rank ? (int[]){2, 1, 4, 3} : (int[]){1, 2, 3, 4}, sizeof data));
	MPI_Type_free(&swapped);
	MPI_Type_free(&two);
}

/* These count as predefined, though they have no name. */
static void fortran_kinds(void)
{
	MPI_Datatype kinds[3], two;
	MPI_Type_create_f90_integer(9, &kinds[0]);
	MPI_Type_create_f90_real(6, 30, &kinds[1]);
	MPI_Type_create_f90_complex(6, 30, &kinds[2]);
	for (int i = 0; i < LENGTH(kinds); i++) {
		int data[4] = {rank, rank};
		MPI_Type_contiguous(2, kinds[i], &two);
		MPI_Bcast(data, 1, committed(two), 1, MPI_COMM_WORLD);
		MPI_Bcast(data, 2, kinds[i], 0, MPI_COMM_WORLD);
		CHECK(data[0] == 1 && data[1] == 1);
		MPI_Type_free(&two);
	}
}

static void bottom(void)
{
	static double far;
	int near = rank;
	far = rank + 0.5;
	MPI_Aint addresses[2];
	MPI_Get_address(&near, &addresses[0]);
	MPI_Get_address(&far, &addresses[1]);
	MPI_Datatype both;
	MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &both);
	MPI_Bcast(MPI_BOTTOM, 1, committed(both), 1, MPI_COMM_WORLD);
	__asm__ volatile("" ::: "memory");
	CHECK(near == 1 && far == 1.5);
	MPI_Type_free(&both);
}

/* Appending digits is associative, and shows the order of its operands. */
struct digits {
	short length;
	double number;
};

static void append(void *in, void *inout, int *n, MPI_Datatype *type)
{
	(void)type;
	for (struct digits *a = in, *b = inout; a < (struct digits *)in + *n; a++, b++) {
		double shifted = a->number;
		for (int i = 0; i < b->length; i++)
			shifted *= 10;
		*b = (struct digits){a->length + b->length, shifted + b->number};
	}
}

static void rank_order(void)
{
	enum { N = 30000 };
	MPI_Datatype type;
	MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct digits, number)},
	                       (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE}, &type);
	MPI_Op op;
	MPI_Op_create(append, 0, &op);
	static struct digits data[N];
	double want = 0;
	for (int from = 0; from < size; from++)
		want = 10 * want + from + 1;
	for (int i = 0; i < N; i++)
		data[i] = (struct digits){1, rank + 1};
	MPI_Allreduce(MPI_IN_PLACE, data, N, committed(type), op, MPI_COMM_WORLD);
	for (int i = 0; i < N; i++)
		CHECK(data[i].length == size && data[i].number == want);
	MPI_Op_free(&op);
	MPI_Type_free(&type);
}

static void large_count_functions(void)
{
#if MPI_VERSION >= 4
	MPI_Count counts[size];
	MPI_Aint places[size];
	int all[2 * size];
	for (int r = 0; r < size; r++)
		counts[r] = 2, places[r] = 2 * (size - 1 - r);
	MPI_Datatype two;
	MPI_Type_contiguous_c(2, MPI_INT, &two);
	MPI_Allgatherv_c((int[]){rank, -rank}, 1, committed(two), all, counts, places, MPI_INT, MPI_COMM_WORLD);
	for (int r = 0; r < size; r++)
		CHECK(all[places[r]] == r && all[places[r] + 1] == -r);
	MPI_Type_free(&two);
#endif
}

static void every_type(void)
{
	start(MPI_THREAD_SINGLE);
	predefined();
	ten_ints_at_a_time();
	no_holes_but_another_order();
	fortran_kinds();
	bottom();
	rank_order();
	large_count_functions();
}

/* The root's type has a hole in the middle, so all of it is packed. */
static void beyond_2_gib(void)
{
	start(MPI_THREAD_SINGLE);
	const size_t half = (1 << 27) + 3, n = 2 * half;
	int64_t *data = calloc(n + 1, sizeof *data);
	MPI_Datatype halves;
	MPI_Type_vector(2, half, half + 1, MPI_INT64_T, &halves);
	for (size_t i = 0; i < n && rank == 0; i += 4099)
		data[i + (i >= half)] = i;
	MPI_Bcast(data, rank ? n : 1, rank ? MPI_INT64_T : committed(halves), 0, MPI_COMM_WORLD);
	for (size_t i = 0; i < n && rank != 0; i += 4099)
		CHECK(data[i] == (int64_t)i);
	MPI_Type_free(&halves);
}

int main(int argc, char **argv)
{
	return run_case(argv[argc - 1], (struct test_case[]){CASE(every_type), CASE(beyond_2_gib), {0}});
}
