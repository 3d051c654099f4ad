/* The commonest of the engine's kernels, with the same bits: see internal/kernel. */
#ifndef TUTTI_FOLD_H
#define TUTTI_FOLD_H

#include "../include/tutti.h"

/* Sets dst to a op b over so many bytes. Dst may be a or b. */
typedef void kernel(void *dst, const void *a, const void *b, size_t bytes);

/* Returns null for an operation that only the engine has. A kernel needs the usual floating-point mode. */
kernel *kernel_for(const tutti_op *op);

#endif
