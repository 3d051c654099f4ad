/* driver METHOD WARM SKEW BUDGET OVERLAP NODES RANKS CELL...
 *
 * Times each CELL, which is OP,BYTES,TYPE,REDUCTION,ROOT,IN_PLACE,GROUPS with - for what does not apply. METHOD is an enum
 * method, OVERLAP an enum computing, times are in nanoseconds, and NODES is the number of pretend nodes.
 * Only package compare starts it. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum { FIRST_CELL = 8 };

void fail(const char *format, ...)
{
	char message[256];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s\n", message);
	exit(1); /* The launcher ends the other ranks. After MPI_Abort, MPICH's may drop the message. */
}

/* Tells Tutti, should it be underneath, of this rank's pretend node. It has to know before MPI_Init. */
static void pretend(int nodes, int ranks)
{
	const char *rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK");
	char node[16];
	if (nodes > 1 && rank) {
		snprintf(node, sizeof node, "%d", atoi(rank) * nodes / ranks);
		setenv("TUTTI_NODE", node, 1);
	}
}

static struct trial read_cell(const char *text)
{
	struct trial t = {0};
	char op[32], type[32], reduction[32];
	size_t bytes;
	int in_place;
	if (sscanf(text, "%31[^,],%zu,%31[^,],%31[^,],%d,%d,%d", op, &bytes, type, reduction, &t.root, &in_place, &t.groups) != 7)
		fail("\"%s\" is not a cell", text);
	MPI_Comm_rank(WORLD, &t.rank);
	MPI_Comm_size(WORLD, &t.ranks);
	t.round = t.group = t.rank % t.groups;
	t.rank /= t.groups, t.ranks /= t.groups;
	t.op = find_operation(op, &t.form);
	t.element = find_element(strcmp(type, "-") ? type : "int8");
	t.reduces = strcmp(reduction, "-") != 0;
	t.reduction = find_reduction(t.reduces ? reduction : "sum");
	t.in_place = in_place;
	size_t count = bytes / t.element.size;
	bool blocked = t.op.src.root > ONE || t.op.dst.root > ONE;
	if (count > (size_t)INT_MAX / (blocked ? t.ranks : 1))
		fail("%s of %zu bytes has more elements than MPI's int can count; use smaller sizes", op, bytes);
	t.count = count;
	return t;
}

int main(int argc, char **argv)
{
	if (argc < FIRST_CELL)
		return 2;
	struct timer timer = {atoi(argv[1]), atoi(argv[2]), atoll(argv[3]), atoll(argv[4]), atoi(argv[5])};
	int nodes = atoi(argv[6]), ranks = atoi(argv[7]), started;
	pretend(nodes, ranks);
	MPI_Init(&argc, &argv);
	MPI_Comm_size(WORLD, &started);
	if (started != ranks)
		fail("the job has %d ranks and not %d; see that LD_LIBRARY_PATH leads to the launcher's own library", started, ranks);
	bool gated = (timer.method == GATED || timer.method == LOOP) && nodes <= 1 && gate_open();
	if (timer.method == GATED && !gated)
		timer.method = BARRIER;

	for (int i = FIRST_CELL; i < argc; i++) {
		struct trial t = read_cell(argv[i]);
		trial_open(&t, timer.method == OSU);
		call_open(&t);
		measure(&timer, &t);
		call_close(&t);
		trial_close(&t);
	}
	return MPI_Finalize();
}
