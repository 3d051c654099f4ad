#include "messages.h"

#include <stdlib.h>

#include "datatype.h"
#include "progress.h"
#include "queue.h"
#include "session.h"

struct message {
	handle request;
	bool incoming;
	struct bytes bytes;
};

static void progress(void *context)
{
	(void)context;
	queue_advance(false);
	progress_turn();
}

static void release(struct message *message)
{
	bytes_free(message->bytes);
	free(message);
}

static int start(bool incoming, void *data, size_t bytes, int peer, int tag, void **request)
{
	struct message *m = *request = malloc(sizeof *m);
	if (!m)
		return host.err_other;
	*m = (struct message){.incoming = incoming, .bytes = bytes_make(bytes)};
	int code = incoming ? host.Irecv(data, m->bytes.count, m->bytes.type, peer, tag, session.comm, &m->request)
	                    : host.Isend(data, m->bytes.count, m->bytes.type, peer, tag, session.comm, &m->request);
	if (code)
		release(m);
	return code;
}

static int send(void *context, const void *data, size_t bytes, int peer, int tag, void **request)
{
	(void)context;
	return start(false, (void *)data, bytes, peer, tag, request);
}

static int receive(void *context, void *data, size_t bytes, int peer, int tag, void **request)
{
	(void)context;
	return start(true, data, bytes, peer, tag, request);
}

static int test(void *context, void *request, int *done, size_t *bytes)
{
	(void)context;
	struct message *m = request;
	status status;
	int code = progress_test(&m->request, done, &status);
	if (!code && *done && m->incoming) {
		int64_t length;
		code = host.Get_elements_x(&status, m->bytes.type, &length);
		*bytes = length;
	}
	if (code || *done)
		release(m);
	return code;
}

/* Hosts do not cancel sends, so one is left to itself. */
static void cancel(void *context, void *request)
{
	(void)context;
	struct message *m = request;
	status ignored;
	if (m->incoming) {
		host.Cancel(&m->request);
		host.Wait(&m->request, &ignored);
	} else {
		host.Request_free(&m->request);
	}
	release(m);
}

void messages_offer(tutti_host *offer)
{
	offer->progress = progress;
	offer->send = send;
	offer->receive = receive;
	offer->test = test;
	offer->cancel = cancel;
}
