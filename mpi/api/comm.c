/* The C API's communicators. */
#include "comm.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../engine/control.h"
#include "express.h"
#include "guest.h"

int tutti_comm_rank(const tutti_comm *comm) { return comm ? comm->rank : -1; }
int tutti_comm_size(const tutti_comm *comm) { return comm ? comm->size : 0; }

int tutti_comm_job_rank(const tutti_comm *comm, int rank)
{
	struct member member = {comm, rank};
	return comm && engine_call(ENTRY_JOB_RANK, &member) == TUTTI_OK ? member.rank : -1;
}

/* Hands out a copy of what the engine has filled in, if it has. */
static int keep(int code, struct tutti_comm *made, tutti_comm **comm)
{
	if (code != TUTTI_OK)
		return code;
	if (!(*comm = malloc(sizeof *made))) {
		engine_call(ENTRY_FREE, made);
		return fail(TUTTI_ERR_OTHER, "tutti: no memory for a communicator");
	}
	**comm = *made;
	return TUTTI_OK;
}

int comm_start(struct start *start, tutti_comm **world)
{
	start->world = &(struct tutti_comm){0};
	return keep(engine_call_on_sockets(ENTRY_START, start), start->world, world);
}

int comm_create(struct creation *creation, tutti_comm **comm)
{
	creation->comm = &(struct tutti_comm){0};
	return keep(engine_call(ENTRY_CREATE, creation), creation->comm, comm);
}

tutti_block *comm_blocks(struct tutti_comm *comm)
{
	return comm->blocks ? comm->blocks : (comm->blocks = malloc(comm_most_blocks(comm) * sizeof *comm->blocks));
}

static const char *fault_of(const tutti_host *host)
{
	int messages = !!host->send + !!host->receive + !!host->test + !!host->cancel;
	if (host->rank < 0 || host->rank >= host->size)
		return "its rank must be from 0 to size - 1";
	if (!host->allgather)
		return "it needs an allgather";
	if (messages != 0 && messages != 4)
		return "give all of send, receive, test and cancel, or none";
	return NULL;
}

/* Copies the fields that both the host and this library know, and leaves the others zero. Returns null, or a fault. */
static const char *complete(tutti_host *whole, const tutti_host *host)
{
	if (host->struct_size < offsetof(tutti_host, progress) || host->struct_size % sizeof(void *))
		return "set struct_size to sizeof(tutti_host)";
	memcpy(whole, host, host->struct_size < sizeof *whole ? host->struct_size : sizeof *whole);
	return fault_of(whole);
}

int tutti_init(const tutti_host *host, tutti_comm **world)
{
	if (!world)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: init: world is null; pass the address of a pointer");
	*world = NULL;
	tutti_host whole = {0};
	const char *fault = host ? complete(&whole, host) : NULL;
	if (fault)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: init: the host is not usable: %s", fault);
	return comm_start(&(struct start){.environment = environ, .host = host ? &whole : NULL}, world);
}

int tutti_comm_create(tutti_comm *peer, const int *ranks, int size, tutti_allgather_fn *allgather, void *context,
                      tutti_comm **comm)
{
	if (comm)
		*comm = NULL;
	if (!peer || !ranks || size < 1 || !allgather || !comm)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: create: size must be at least 1, and only context may be null");
	return comm_create(&(struct creation){.peer = peer, .ranks = ranks, .size = size, .allgather = allgather, .context = context}, comm);
}

int tutti_comm_shrink(tutti_comm *comm, tutti_comm **survivors)
{
	if (!comm || !survivors)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: shrink: no argument may be null");
	struct creation creation = {.peer = comm, .comm = &(struct tutti_comm){0}};
	int code = engine_call(ENTRY_SHRINK, &creation);
	if (code != TUTTI_ERR_ARGUMENT) /* its shared memory is gone */
		express_close(comm);
	*survivors = NULL;
	return keep(code, creation.comm, survivors);
}

int tutti_comm_free(tutti_comm *comm)
{
	int code = comm ? engine_call(ENTRY_FREE, comm) : TUTTI_OK;
	if (comm && code != TUTTI_ERR_ARGUMENT) { /* if so, a call is still using it */
		express_close(comm);
		free(comm->blocks);
		free(comm);
	}
	return code;
}
