/* Steps through a short plan, as package executor does, and on a port's own state, by package board's protocol. */
#ifndef TUTTI_STEPPER_H
#define TUTTI_STEPPER_H

#include "../engine/engine.h"
#include "fold.h"
#include "layouts.h"

enum { SCRATCH_ALIGNMENT = 64 };

/* The state of one call. */
struct run {
	const struct go_express *x;
	const struct call *call;
	const struct go_short_step *step, *end; /* those that are left; step is null once it is over */
	kernel *fold;                           /* null for the call's own function */
	struct attempt *attempt;                /* null if it is to wait */
	int patience;                           /* the looks that a wait takes before it gives up */
	bool assisted;                          /* the engine has the current step */
	uint32_t index;                         /* the slot of its message 0, */
	uint64_t start;                         /* and that one's stamp */
	uint64_t history, what;                 /* of its signature */
	char *areas[BLOCK_AREAS];
};

/* Reports whether the next call is one that needs nothing else of the engine. */
bool stepper_is_ready(const struct go_express *port, const struct call *call);

int stepper_run(const struct go_express *port, const struct short_plan *plan, kernel *fold, const struct call *call);

/* These two make a call without waiting. */
int stepper_begin(struct run *run, const struct go_express *port, const struct short_plan *plan, kernel *fold, char *scratch,
                  struct attempt *attempt);
int stepper_advance(struct run *run, struct attempt *attempt);

#endif
