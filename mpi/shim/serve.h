/* Runs one of MPI's blocking collectives, or decides that the host must. */
#ifndef TUTTI_SERVE_H
#define TUTTI_SERVE_H

#include "operation.h"

/* Returns false if the host must run the call. Otherwise *code is MPI's code for the outcome. */
bool serve(struct comm *comm, const struct request *request, int *code);

/* Why it last did so in this thread, as TUTTI_STATS says it. */
extern _Thread_local const char *serve_passed_for;

/* What follows is for calls of any form. */

/* Returns null, or why the host must run the call before Tutti has looked at its arguments. */
const char *serve_refusal(struct comm *comm, const struct request *request);

/* Notes that the host runs the call, and returns false. */
bool serve_pass(const struct comm *comm, const struct request *request, const char *why);

/* Turns FAILED into MPI's code, once it has printed the reason. */
int serve_complain(const struct comm *comm, int code);

#endif
