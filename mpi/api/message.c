/* The C API's sends and receives. */
#include "../engine/message.h"

#include <stdlib.h>

#include "guest.h"

#define REJECT(m, format, ...) fail(TUTTI_ERR_ARGUMENT, "tutti: %s: " format, m->name, ##__VA_ARGS__)

static int pass(struct message *m)
{
	if (!m->comm)
		return REJECT(m, "the communicator is null");
	if ((m->peer < 0 || m->peer >= m->comm->size) && !(m->incoming && m->peer == TUTTI_ANY))
		return REJECT(m, "the %s is %d, but the communicator's ranks are 0 to %d", m->incoming ? "source" : "destination",
		              m->peer, m->comm->size - 1);
	if (m->tag < 0 && !(m->incoming && m->tag == TUTTI_ANY))
		return REJECT(m, "the tag is %d; it cannot be negative", m->tag);
	if (m->bytes >> 47 || (m->bytes && !m->data))
		return REJECT(m, "the buffer is null though it is not empty, or its length is negative or absurd");
	return engine_call(ENTRY_MESSAGE, m);
}

static int start(struct message *m, tutti_request **request)
{
	if (!request)
		return REJECT(m, "request is null; pass the address of a pointer");
	*request = NULL;
	if (!(m->request = calloc(1, sizeof *m->request)))
		return fail(TUTTI_ERR_NO_MEMORY, "tutti: no memory for a request");
	int code = pass(m);
	if (code == TUTTI_OK)
		*request = m->request;
	else
		free(m->request);
	return code;
}

int tutti_send(tutti_comm *comm, const void *src, size_t bytes, int to, int tag)
{
	return pass(&(struct message){comm, "send", false, (void *)src, bytes, to, tag, NULL, NULL});
}

int tutti_recv(tutti_comm *comm, void *dst, size_t bytes, int from, int tag, tutti_status *status)
{
	return pass(&(struct message){comm, "recv", true, dst, bytes, from, tag, status, NULL});
}

int tutti_isend(tutti_comm *comm, const void *src, size_t bytes, int to, int tag, tutti_request **request)
{
	return start(&(struct message){comm, "isend", false, (void *)src, bytes, to, tag, NULL, NULL}, request);
}

int tutti_irecv(tutti_comm *comm, void *dst, size_t bytes, int from, int tag, tutti_status *status, tutti_request **request)
{
	return start(&(struct message){comm, "irecv", true, dst, bytes, from, tag, status, NULL}, request);
}
