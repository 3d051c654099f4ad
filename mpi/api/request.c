/* The C API's requests. */
#include <stdio.h>
#include <stdlib.h>

#include "express.h"
#include "guest.h"

static void run(struct tutti_request *r)
{
	if ((r->code = r->work(r->context, &r->given)) != TUTTI_OK)
		snprintf(r->error, sizeof r->error, "%s", *tutti_error() ? tutti_error() : "tutti: the request's work has failed");
}

static int give(struct order *order)
{
	return order->request ? engine_call(ENTRY_REQUEST, order) : fail(TUTTI_ERR_ARGUMENT, "tutti: the request is null");
}

int tutti_request_create(tutti_comm *comm, tutti_work_fn *work, void *context, tutti_request **request)
{
	if (request)
		*request = NULL;
	if (!comm || !work || !request)
		return fail(TUTTI_ERR_ARGUMENT, "tutti: request: only context may be null");
	struct tutti_request *r = malloc(sizeof *r);
	if (!r)
		return fail(TUTTI_ERR_NO_MEMORY, "tutti: no memory for a request");
	express_close(comm); /* it would overtake requests */
	*r = (struct tutti_request){.comm = comm, .given = *comm, .run = run, .work = work, .context = context};
	r->given.blocks = NULL;
	int code = give(&(struct order){r, CREATE, false});
	if (code == TUTTI_OK)
		*request = r;
	else
		free(r);
	return code;
}

int tutti_request_start(tutti_request *request) { return give(&(struct order){request, START, false}); }

int tutti_request_test(tutti_request *request, int *done)
{
	struct order order = {request, TEST, false};
	int code = done ? give(&order) : fail(TUTTI_ERR_ARGUMENT, "tutti: test: done is null");
	if (code == TUTTI_OK)
		*done = order.done;
	return code;
}

int tutti_request_wait(tutti_request *request)
{
	int code = give(&(struct order){request, WAIT, false});
	return code == TUTTI_OK && request->code != TUTTI_OK ? fail(request->code, "%s", request->error) : code;
}

int tutti_request_free(tutti_request *request)
{
	int code = request ? give(&(struct order){request, RELEASE, false}) : TUTTI_OK;
	if (request && code == TUTTI_OK) {
		free(request->given.blocks);
		free(request);
	}
	return code;
}
