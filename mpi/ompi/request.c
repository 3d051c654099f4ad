#include "request.h"

#include <string.h>

#include "../shim/session.h"

typedef struct {
	ompi_request_t super;
	void *retained[8]; /* MPI's functions take it for an ompi_coll_base_nbc_request_t, whose header Debian's files cannot compile */
	struct task task;
} tutti_request_t;

static void construct(tutti_request_t *r) { memset(r->retained, 0, sizeof *r - offsetof(tutti_request_t, retained)); }

static void destruct(tutti_request_t *r) { free(r->task.blocks); }

static OBJ_CLASS_INSTANCE(tutti_request_t, ompi_request_t, construct, destruct);

static void announce(struct queued *call)
{
	tutti_request_t *r = (tutti_request_t *)((char *)call - offsetof(tutti_request_t, task.queued));
	r->super.req_status.MPI_ERROR = task_finish(&r->task);
	ompi_request_complete(&r->super, true);
}

static void start(tutti_request_t *r)
{
	ompi_request_t *request = &r->super;
	request->req_complete = REQUEST_PENDING;
	request->req_state = OMPI_REQUEST_ACTIVE;
	request->req_status = ompi_request_empty.req_status;
	if (task_start(&r->task))
		announce(&r->task.queued);
}

static int start_all(size_t count, ompi_request_t **requests)
{
	for (size_t i = 0; i < count; i++) {
		if (!REQUEST_COMPLETE(requests[i]))
			return MPI_ERR_REQUEST;
		start((tutti_request_t *)requests[i]);
	}
	return OMPI_SUCCESS;
}

static void retain(handle object, void *unused)
{
	(void)unused;
	OBJ_RETAIN((opal_object_t *)object);
}

static void release(handle word, void *unused)
{
	(void)unused;
	opal_object_t *object = (opal_object_t *)word;
	OBJ_RELEASE(object);
}

/* The program may free them while the task uses them. */
static void each_object(const struct task *task, void (*visit)(handle, void *))
{
	task_each_type(task, visit, NULL);
	if (task_op(task))
		visit(task_op(task), NULL);
}

static int free_request(ompi_request_t **place)
{
	tutti_request_t *r = (tutti_request_t *)*place;
	if (!REQUEST_COMPLETE(*place))
		return MPI_ERR_REQUEST;
	handle comm = r->task.comm->handle;
	each_object(&r->task, release);
	task_close(&r->task);
	OMPI_REQUEST_FINI(*place);
	OBJ_RELEASE(r);
	release(comm, NULL);
	*place = MPI_REQUEST_NULL;
	return OMPI_SUCCESS;
}

static int cancel(ompi_request_t *request, int complete)
{
	(void)request, (void)complete;
	return MPI_ERR_REQUEST;
}

bool request_make(struct comm *comm, const struct request *request, ompi_request_t **place, int *code)
{
	tutti_request_t *r = OBJ_NEW(tutti_request_t);
	if (!r)
		session_abort("tutti: no memory for a request");
	bool served = task_open(&r->task, comm, request, code);
	if (!served || *code) {
		OBJ_RELEASE(r);
		return served;
	}
	each_object(&r->task, retain);
	retain(comm->handle, NULL);
	r->task.queued.announce = announce;
	ompi_request_t *made = *place = &r->super;
	OMPI_REQUEST_INIT(made, r->task.is_persistent);
	made->req_type = OMPI_REQUEST_COLL;
	made->req_mpi_object.comm = (struct ompi_communicator_t *)comm->handle;
	made->req_status = ompi_request_empty.req_status;
	made->req_start = start_all, made->req_free = free_request, made->req_cancel = cancel;
	if (!r->task.is_persistent)
		start(r);
	return true;
}
