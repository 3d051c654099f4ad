#include "fold.h"

#include <math.h>
#include <stdint.h>

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default"), optimize("O3")))
#else
#define VECTORISED __attribute__((optimize("O3")))
#endif

#define KERNEL(name, T, expression) \
	VECTORISED static void name(void *dst, const void *as, const void *bs, size_t bytes) \
	{ \
		typedef T element __attribute__((aligned(1), may_alias)); \
		_Pragma("GCC ivdep") for (size_t i = 0; i < bytes / sizeof(T); i++) { \
			T a = ((const element *)as)[i], b = ((const element *)bs)[i]; \
			((element *)dst)[i] = (expression); \
		} \
	}

#define INTEGER(T) \
	KERNEL(sum_##T, u##T, a + b) \
	KERNEL(min_##T, T, a < b ? a : b) \
	KERNEL(max_##T, T, a < b ? b : a)

/* A NaN wins, and is always the same one. Of two zeros, the negative one is the lesser. */
#define FLOAT(T) \
	KERNEL(sum_##T, T, isnan(a + b) ? (T)NAN : a + b) \
	KERNEL(min_##T, T, isunordered(a, b) ? (T)NAN : a < b || (a == b && signbit(a)) ? a : b) \
	KERNEL(max_##T, T, isunordered(a, b) ? (T)NAN : a < b || (a == b && signbit(a)) ? b : a)

INTEGER(int32_t)
INTEGER(int64_t)
FLOAT(float)
FLOAT(double)

#define ALL(T) {[TUTTI_SUM] = sum_##T, [TUTTI_MIN] = min_##T, [TUTTI_MAX] = max_##T}

kernel *kernel_for(const tutti_op *op)
{
	static kernel *const kernels[TUTTI_FLOAT64 + 1][TUTTI_MAX + 1] = {
		[TUTTI_INT32] = ALL(int32_t), [TUTTI_UINT32][TUTTI_SUM] = sum_int32_t, [TUTTI_FLOAT32] = ALL(float),
		[TUTTI_INT64] = ALL(int64_t), [TUTTI_UINT64][TUTTI_SUM] = sum_int64_t, [TUTTI_FLOAT64] = ALL(double),
	};
	if (op->code > TUTTI_MAX || op->type > TUTTI_FLOAT64)
		return NULL;
	return kernels[op->type][op->code];
}
