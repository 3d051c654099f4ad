/* Types and reductions. Their tables are local, since Open MPI's handles need not be constants. */
#include <string.h>

#include "driver.h"

#define ELEMENTS(X) \
	X(int8, int8_t, MPI_INT8_T) \
	X(int16, int16_t, MPI_INT16_T) \
	X(int32, int32_t, MPI_INT32_T) \
	X(int64, int64_t, MPI_INT64_T) \
	X(uint8, uint8_t, MPI_UINT8_T) \
	X(uint16, uint16_t, MPI_UINT16_T) \
	X(uint32, uint32_t, MPI_UINT32_T) \
	X(uint64, uint64_t, MPI_UINT64_T) \
	X(float32, float, MPI_FLOAT) \
	X(float64, double, MPI_DOUBLE) \
	X(complex64, float _Complex, MPI_C_FLOAT_COMPLEX) \
	X(complex128, double _Complex, MPI_C_DOUBLE_COMPLEX)

#define STORE(name, T, handle) \
	static void store_##name(void *at, int value) { memcpy(at, &(T){value}, sizeof(T)); }
ELEMENTS(STORE)

struct element find_element(const char *name)
{
#define ROW(name, T, handle) {#name, handle, sizeof(T), store_##name},
	const struct element elements[] = {ELEMENTS(ROW)};
	RETURN_NAMED(elements, name);
}

static int sum(int a, int b) { return a + b; }
static int prod(int a, int b) { return a * b; }
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static int both(int a, int b) { return a & b; }
static int either(int a, int b) { return a | b; }
static int differing(int a, int b) { return a ^ b; }

struct reduction find_reduction(const char *name)
{
	const struct reduction reductions[] = {
		{"sum", MPI_SUM, 0, 32, 0, sum},
		{"prod", MPI_PROD, 1, 3, 1, prod},
		{"min", MPI_MIN, 0, 23, 127, min},
		{"max", MPI_MAX, 0, 23, 0, max},
		{"land", MPI_LAND, 0, 2, 1, both},
		{"lor", MPI_LOR, 0, 2, 0, either},
		{"lxor", MPI_LXOR, 0, 2, 0, differing},
		{"band", MPI_BAND, 0, 127, 127, both},
		{"bor", MPI_BOR, 0, 127, 0, either},
		{"bxor", MPI_BXOR, 0, 127, 0, differing},
	};
	RETURN_NAMED(reductions, name);
}
