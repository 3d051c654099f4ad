/* The methods, step by step as in bench. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"

enum { WARM_UP_CALLS = 2, ESTIMATE_CALLS = 4, STRETCHES = 10, MAX_TIMINGS = 4000, MAX_CALLS = 100000, LONGEST_FIELD = 128 };

static int64_t entered[MAX_TIMINGS], left[MAX_TIMINGS], spent[MAX_TIMINGS];

int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t clamp(int64_t n, int64_t low, int64_t high) { return n < low ? low : n > high ? high : n; }

static bool is_averaged(const struct timer *timer, const struct trial *t) { return timer->method == OSU && !t->op.messages; }

static void time_calls(const struct timer *timer, struct trial *t, int nth, int calls)
{
	int64_t zero = 0;
	if (gate_is_open()) {
		gate_pass();
	} else {
		MPI_Barrier(WORLD);
		zero = now();
	}
	if (timer->skew && t->ranks > 1) {
		int64_t until = now() + timer->skew * ((t->rank + nth) % t->ranks) / (t->ranks - 1);
		while (now() < until)
			continue;
	}
	if (is_averaged(timer, t) && t->op.origin) { /* not for the barrier, which has no output */
		entered[nth] = left[nth] = 0;
		while (calls--) {
			int64_t start = now();
			call(t);
			left[nth] += now() - start;
			MPI_Barrier(WORLD);
		}
		return;
	}
	int64_t start = now();
	while (calls--)
		call(t);
	left[nth] = now() - zero;
	entered[nth] = start - zero;
}

/* Fills in entered and left for all ranks together, and returns how often a call can be made. */
static int64_t batch(const struct timer *timer, struct trial *t, int timings, int each)
{
	for (int i = 0; i < timings; i++) {
		int64_t began = now();
		if (!timer->warm)
			trial_refill(t);
		time_calls(timer, t, i, each);
		spent[i] = now() - began;
	}
	MPI_Op combine = is_averaged(timer, t) ? MPI_SUM : MPI_MAX;
	MPI_Allreduce(MPI_IN_PLACE, entered, timings, MPI_INT64_T, combine, WORLD);
	MPI_Allreduce(MPI_IN_PLACE, left, timings, MPI_INT64_T, combine, WORLD);
	MPI_Allreduce(MPI_IN_PLACE, spent, timings, MPI_INT64_T, MPI_MAX, WORLD);
	int64_t least = INT64_MAX;
	for (int i = 0; i < timings; i++)
		least = clamp(spent[i], each, least);
	return least / each;
}

static int ascending(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

/* Sorts the values. */
static double median(double *values, int n)
{
	qsort(values, n, sizeof *values, ascending);
	return (values[(n - 1) / 2] + values[n / 2]) / 2;
}

static double distance(const struct timer *timer, const struct trial *t)
{
	enum { TRIES = 9, PASSES = 200 };
	if (timer->method != GATED || t->ranks * t->groups != 2 || sysconf(_SC_NPROCESSORS_ONLN) < 2)
		return 0;
	double times[TRIES];
	for (int i = 0; i < TRIES; i++) {
		int64_t start = now();
		for (int pass = 0; pass < PASSES; pass++)
			gate_pass();
		times[i] = (now() - start) / (1e3 * PASSES);
	}
	return median(times, TRIES);
}

/* Writes the microseconds of a call in each timing of the last batch. */
static void collect(const struct timer *timer, const struct trial *t, int timings, int each, double *times)
{
	double divisor = 1e3 * each * (t->op.messages ?: 1) * (is_averaged(timer, t) ? t->ranks * t->groups : 1);
	for (int i = 0; i < timings; i++)
		times[i] = (left[i] - entered[i]) / divisor;
}

static double typical(const struct timer *timer, struct trial *t, int timings, int each)
{
	static double times[MAX_TIMINGS];
	batch(timer, t, timings, each);
	collect(timer, t, timings, each, times);
	return median(times, timings);
}

static void only_compute(struct trial *t) { compute(&t->meanwhile, NULL); }

/* Writes a field for the record. */
static void overlap(const struct timer *timer, struct trial *t, int timings, int each, char field[static LONGEST_FIELD])
{
	double alone[STRETCHES], overall[STRETCHES], percent[STRETCHES];
	for (int i = 0; i < STRETCHES; i++) {
		t->meanwhile.computing = NOTHING;
		double pure = typical(timer, t, timings / STRETCHES, each);
		t->meanwhile = work_lasting(timer->overlap, pure * 1e3);
		struct trial idle = *t;
		idle.form = BLOCKING, idle.op.call = only_compute;
		alone[i] = typical(timer, &idle, timings / STRETCHES, each);
		overall[i] = typical(timer, t, timings / STRETCHES, each);
		double hidden = pure > 0 ? 1 - (overall[i] - alone[i]) / pure : 0;
		percent[i] = hidden < 0 ? 0 : hidden > 1 ? 100 : 100 * hidden;
	}
	snprintf(field, LONGEST_FIELD, "\"overlap\":{\"compute\":%.4f,\"overall\":%.4f,\"percent\":%.4f},",
	         median(alone, STRETCHES), median(overall, STRETCHES), median(percent, STRETCHES));
}

static void print(const struct timer *timer, const double *times, int timings, int each, double before, double after, const char *field)
{
	printf("tutti-bench {\"method\":%d,\"calls\":%d,\"before\":%.4f,\"after\":%.4f,%s\"times\":[",
	       timer->method, timings * each, before, after, field);
	for (int i = 0; i < timings; i++)
		printf("%s%.4f", i ? "," : "", times[i]);
	printf("]}\n");
	fflush(stdout);
}

void measure(const struct timer *timer, struct trial *t)
{
	bool one_by_one = timer->method == GATED || timer->method == BARRIER;
	trial_spoil(t);
	batch(timer, t, 1, WARM_UP_CALLS);
	int64_t pace = one_by_one ? batch(timer, t, ESTIMATE_CALLS, 1) : batch(timer, t, 2, ESTIMATE_CALLS);
	int calls = clamp(timer->budget / pace, STRETCHES, one_by_one ? MAX_TIMINGS : MAX_CALLS);
	int timings = one_by_one ? calls : STRETCHES, each = calls / timings;
	double before = distance(timer, t);
	batch(timer, t, timings, each);
	double after = distance(timer, t);
	static double times[MAX_TIMINGS];
	collect(timer, t, timings, each, times);
	char field[LONGEST_FIELD] = "";
	if (timer->overlap != NOTHING && t->form != BLOCKING)
		overlap(timer, t, timings, each, field);

	trial_spoil(t);
	call(t);
	trial_check(t);
	/* Nobody starts the next cell while rank 0 prints, nor does it print what another rank finds wrong. */
	MPI_Barrier(WORLD);
	if (t->rank == 0 && t->group == 0)
		print(timer, times, timings, each, before, after, field);
	MPI_Barrier(WORLD);
}
