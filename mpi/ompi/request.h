/* Tutti's tasks as Open MPI's own requests, which it then waits for, starts and frees itself. */
#ifndef TUTTI_OMPI_REQUEST_H
#define TUTTI_OMPI_REQUEST_H

#include "ompi_config.h"

#include "ompi/request/request.h"

#include "../shim/task.h"

/* Returns false if the host must run the call. Otherwise *code is MPI's code. */
bool request_make(struct comm *comm, const struct request *request, ompi_request_t **place, int *code);

#endif
