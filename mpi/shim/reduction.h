/* An MPI operation on a datatype, as a tutti_op on packed elements. */
#ifndef TUTTI_REDUCTION_H
#define TUTTI_REDUCTION_H

#include "datatype.h"

struct reduction {
	tutti_op op;
	handle host_op;
	const struct datatype *type;
	unsigned mode; /* the program's floating-point mode, in which its function runs */
	int failure; /* MPI's code, if the host's function has failed */
};

/* Returns false if MPI does not define the operation on that type. */
bool reduction_bind(struct reduction *reduction, handle op, const struct datatype *type);

/* Reports whether the order of the operands may change a result's bits. */
bool reduction_rounds(handle op, handle type);

#endif
