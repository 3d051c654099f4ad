/* Every rank must take the same path. So a call goes to the host only for what MPI says is equal on all ranks (the
 * communicator, the collective, a reduction's operation and type), for what the ranks have voted, or for an argument that the host will refuse. */
#include "serve.h"

#include <stdio.h>

#include "../api/express.h"
#include "../api/guest.h"
#include "idle.h"
#include "progress.h"
#include "session.h"

/* Some hosts garble the text of an added error code. */
RARE static int complain(const struct comm *comm)
{
	char name[256] = ""; /* longer than any ABI's */
	int length;
	if (comm->handle != host.world)
		host.Comm_get_name(comm->handle, name, &length);
	fprintf(stderr, *name ? "%s; the communicator's name is %s\n" : "%s\n", tutti_error(), name);
	session_linger();
	return host.err_other;
}

int serve_complain(const struct comm *comm, int code) { return code == FAILED ? complain(comm) : code; }

RARE static void count_passed(const struct comm *comm, const struct request *request, const char *why)
{
	struct passed call = {session.world, name_of(request), why, operation_length(comm, request)};
	if (session.idle)
		idle_count(&call);
	else
		engine_call(ENTRY_COUNT, &call);
}

_Thread_local const char *serve_passed_for;

bool serve_pass(const struct comm *comm, const struct request *request, const char *why)
{
	serve_passed_for = why;
	if (session.settings.stats)
		count_passed(comm, request, why);
	return false;
}

/* The same call must give the same bits later. Two operands have only one order that matters. */
static bool rounds(const struct comm *comm, const struct request *request)
{
	return reduces(kind_of(request)) && comm->size > 2 && reduction_rounds(request->op, request->receive->type);
}

/* Hosts also pair a grid's double edges otherwise than Tutti does. */
static bool may_differ_from_host(const struct comm *comm, const struct request *request)
{
	return kind_of(request) == NEIGHBOR || rounds(comm, request);
}

/* Counts a call towards the communicator's set-up. A long one counts as many, where all ranks know its length. */
static bool is_too_new(struct comm *comm, const struct request *request)
{
	enum { BYTES_LIKE_A_CALL = 4 << 10 };
	if (comm->work_left <= 0)
		return false;
	enum kind kind = kind_of(request);
	const struct layout *layout = request->receive;
	bool is_agreed = kind == BCAST || kind == ALLGATHER || kind == ALLTOALL || reduces(kind);
	uint64_t calls = 1 + (is_agreed && layout->count > 0 ? (uint64_t)datatype_size(layout->type) * layout->count / BYTES_LIKE_A_CALL : 0);
	comm->work_left = calls < (uint64_t)comm->work_left && !may_differ_from_host(comm, request) ? comm->work_left - calls : 0;
	return comm->work_left > 0;
}

/* Returns null, or why the communicator is still not set up. A non-blocking call must not wait for that. */
RARE static const char *try_to_set_up(struct comm *comm, const struct request *request)
{
	if (request->form == IMMEDIATE) /* a communicator with requests is seldom one that is soon freed */
		comm->work_left = 0;
	if (is_too_new(comm, request))
		return "new_communicator";
	if (request->form == BLOCKING ? comm_set_up(comm) : comm_meet(comm))
		return NULL;
	comm->keeps_sums |= request->form == IMMEDIATE && rounds(comm, request);
	return comm->refusal ? comm->refusal : comm->spans_nodes && !progress_has_hooks() ? "progress" : "new_communicator";
}

const char *serve_refusal(struct comm *comm, const struct request *request)
{
	if (!session.settings.served[number_of(request)])
		return comm->refusal == intercommunicator ? intercommunicator : "TUTTI_SERVE";
	if (!comm->tutti && request->form != PERSISTENT)
		return comm->refusal ? comm->refusal : try_to_set_up(comm, request);
	return request->form == IMMEDIATE && comm->keeps_sums && rounds(comm, request) ? "same_bits" : NULL;
}

__attribute__((flatten)) bool serve(struct comm *comm, const struct request *request, int *code)
{
	struct operation o;
	const char *why = serve_refusal(comm, request);
	if (why || (why = operation_describe(&o, comm, request, NULL)))
		return serve_pass(comm, request, why);
	enum weight weight = comm->handover.watches ? operation_weigh(&o) : LIGHT;
	if (weight != LIGHT && comm->handover.done)
		return serve_pass(comm, request, "gpu");
	if (!(*code = operation_open(&o, comm, request)) && (why = operation_verdict(&o))) {
		operation_close(&o, host.err_other);
		return serve_pass(comm, request, why);
	}
	queue_drain(&comm->queue);
	if (!*code && express(&o.call) != TUTTI_OK)
		*code = FAILED;
	*code = operation_close(&o, *code);
	if (!*code && weight != LIGHT && handover_count(&comm->handover, comm->tutti, weight) != TUTTI_OK)
		*code = FAILED;
	if (!*code)
		operation_catch_up(&o);
	*code = serve_complain(comm, *code);
	return true;
}
