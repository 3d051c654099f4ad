#include "task.h"

#include <stdlib.h>

#include "../api/comm.h"
#include "progress.h"
#include "session.h"

static struct comm *channel_of(struct task *task) { return task->is_persistent ? &task->channel : task->comm; }

/* Memory that runs out on one rank leaves it no path that all ranks would take. */
_Noreturn RARE static void give_up(void) { session_abort("tutti: no memory for a request"); }

static tutti_block *blocks_for(struct task *task, enum kind kind)
{
	struct shapes shapes = shapes_of(kind, true);
	int needed = shapes.src == LISTED_BLOCKS || shapes.dst == LISTED_BLOCKS ? comm_most_blocks(channel_of(task)->tutti) : 0;
	if (needed > task->room && !(task->blocks = realloc(task->blocks, (task->room = needed) * sizeof *task->blocks)))
		give_up();
	return task->blocks;
}

/* Returns null, or why the host must run the call. */
static const char *describe(struct task *task, const struct request *request)
{
	struct comm *channel = channel_of(task);
	struct operation *o = &task->operation;
	const char *why = operation_describe(o, channel, request, blocks_for(task, kind_of(request)));
	if (why)
		return why;
	task->queued.attempt.call = &o->call;
	task->queued.needs_host = channel->tutti->spans_nodes || (o->call.op && o->call.op->function);
	if (task->queued.needs_host && !progress_has_hooks())
		return "progress";
	return channel->handover.watches && operation_weigh(o) != LIGHT ? "gpu" : NULL; /* a vote would make the start wait */
}

bool task_open(struct task *task, struct comm *comm, const struct request *request, int *code)
{
	struct operation *o = &task->operation;
	const char *why = serve_refusal(comm, request);
	task->comm = comm, task->is_persistent = request->form == PERSISTENT;
	if (!why && task->is_persistent)
		why = comm_open_channel(comm, &task->channel);
	if (!why && !(why = describe(task, request))) {
		*code = operation_open(o, channel_of(task), request);
		why = *code ? NULL : operation_verdict(o);
		task->is_open = !*code && !why && !task->is_persistent;
		if (!task->is_open)
			operation_close(o, host.err_other);
	}
	if (why || *code) {
		comm_close(&task->channel);
		*code = why ? 0 : serve_complain(comm, *code);
		return !why || serve_pass(comm, request, why);
	}
	if (!o->plain && !(side_keep(&o->in) && side_keep(&o->out)))
		give_up();
	return true;
}

bool task_start(struct task *task)
{
	struct operation *o = &task->operation;
	task->code = task->is_open || o->plain ? 0 : operation_open(o, channel_of(task), NULL);
	task->is_open = true;
	if (!task->code)
		return queue_start(&channel_of(task)->queue, &task->queued);
	task->queued.failed = false;
	return task->queued.ended = true;
}

int task_finish(struct task *task)
{
	if (!task->is_open)
		return task->code;
	task->is_open = false;
	task->code = operation_close(&task->operation, task->queued.failed ? FAILED : task->code);
	if (task->code == FAILED) {
		session_linger();
		task->code = host.err_other;
	}
	return task->code;
}

void task_each_type(const struct task *task, void (*visit)(handle type, void *context), void *context)
{
	if (task->operation.plain)
		return;
	side_each_type(&task->operation.in, visit, context);
	side_each_type(&task->operation.out, visit, context);
}

handle task_op(const struct task *task)
{
	const struct operation *o = &task->operation;
	return o->call.op && o->call.op->function ? o->reduction.host_op : 0;
}

void task_close(struct task *task)
{
	if (!task->operation.plain) {
		free(task->operation.in.lists);
		free(task->operation.out.lists);
	}
	if (task->is_persistent)
		comm_close(&task->channel);
}
