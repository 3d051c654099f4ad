/* Every rank must take the same path. So a call goes to the host only for what MPI says is equal on all ranks (the
 * communicator, the collective, a reduction's operation and type), for what the ranks have voted, or for an argument that the host will refuse. */
#include "serve.h"

#include <limits.h>
#include <stdio.h>

#include "../api/comm.h"
#include "../api/guest.h"
#include "devices.h"
#include "idle.h"
#include "progress.h"
#include "reduction.h"
#include "session.h"

#define NAME(Name, name, ...) #name,
const char *const collective_names[] = {COLLECTIVES(NAME, , , , , ) NULL};

#define KIND(Name, name, kind, ...) kind,
static const enum kind kinds[] = {COLLECTIVES(KIND, , , , , )};

struct sides {
	struct side in, out;
	bool deliver; /* the output is the program's to get */
};

static bool may_meet_devices(void) { return !session.settings.serve_devices && devices_possible(); }

static bool is_ordinary(const void *data) { return !may_meet_devices() || !devices_hold(data); }

static bool list_plain(struct buffer *buffer, const struct layout *layout, size_t size, int ranks, tutti_block *blocks)
{
	const int *counts = layout->counts, *places = layout->displacements;
	int signs = 0;
	for (int rank = 0; rank < ranks; rank++) {
		blocks[rank] = (tutti_block){(char *)layout->buffer + places[rank] * (int64_t)size, counts[rank] * size};
		signs |= counts[rank];
	}
	*buffer = (struct buffer){.blocks = blocks};
	return signs >= 0 && is_ordinary(layout->buffer);
}

/* Blocks is room for a list, if the call can have one here. */
static bool fill_plain(struct buffer *buffer, const void *data, const struct layout *layout, enum shape shape, int ranks, tutti_block *blocks)
{
	const struct datatype *type = datatype_plain(layout->type);
	if (!type || !data || data == host.in_place || (uint64_t)layout->count > INT_MAX)
		return false;
	if (shape == LISTED_BLOCKS)
		return blocks && layout->counts && layout->displacements && !layout->types && list_plain(buffer, layout, type->size, ranks, blocks);
	size_t bytes = layout->count * type->size;
	*buffer = shape == EQUAL_BLOCKS ? (struct buffer){(char *)data, bytes * ranks, bytes, NULL} : (struct buffer){(char *)data, bytes, 0, NULL};
	return !bytes || is_ordinary(data);
}

/* Fills in the buffers of the usual call, which needs no sides, and reports whether this is one. */
static bool is_plain(struct call *call, const struct comm *comm, const struct request *request)
{
	tutti_block *blocks = request->large || comm->handover.watches ? NULL : call->comm->blocks;
	const struct layout *in = request->send, *out = request->receive;
	struct shapes shapes = shapes_of(call->kind, call->root == call->comm->rank);
	const void *src = in->buffer == host.in_place && reduces(call->kind) && shapes.dst ? out->buffer : in->buffer;
	return (!shapes.src || fill_plain(&call->src, src, in, shapes.src, comm->size, blocks)) &&
	       (!shapes.dst || fill_plain(&call->dst, out->buffer, out, shapes.dst, comm->size, blocks ? blocks + comm->size : NULL));
}

static void describe(struct side *side, const struct layout *layout, enum shape shape, const struct comm *comm, bool large)
{
	side->layout = *layout;
	side->shape = shape;
	side->ranks = comm->size;
	side->large = large;
	side->bytes = 0;
	side->flat = true;
	side->packed = NULL;
}

static bool is_valid(struct side *side) { return !side->shape || side_measure(side); }

/* Measures both sides. MPI_IN_PLACE becomes a description of the memory that it stands for. */
__attribute__((noinline)) static bool measure(struct sides *s, const struct comm *comm, const struct request *request)
{
	enum kind kind = kinds[request->collective];
	bool is_root = request->root == comm->rank;
	struct shapes shapes = shapes_of(kind, is_root);
	struct side *in = &s->in, *out = &s->out;
	describe(in, request->send, shapes.src, comm, request->large);
	describe(out, request->receive, shapes.dst, comm, request->large);
	s->deliver = !(kind == BCAST && is_root) && !(kind == EXSCAN && comm->rank == 0);
	if (!in->shape || !out->shape)
		return is_valid(in) && is_valid(out);

	if (kind == REDUCE_SCATTERV && in->layout.counts)
		out->layout.count = side_count(in, comm->rank);
	if (out->layout.buffer == host.in_place && (kind == SCATTER || kind == SCATTERV)) {
		if (!is_valid(in))
			return false;
		out->layout = side_block(in, comm->rank);
		s->deliver = false;
		return is_valid(out);
	}
	if (kind == EXSCAN && comm->rank == 0 && in->layout.buffer != host.in_place)
		out->layout.buffer = in->layout.buffer; /* which is not written, and the program's may be null */
	if (!is_valid(out))
		return false;
	if (in->layout.buffer == host.in_place && kind != SCATTER && kind != SCATTERV) {
		if (reduces(kind))
			in->layout.buffer = out->layout.buffer;
		else
			in->layout = in->shape == out->shape ? out->layout : side_block(out, comm->rank);
	}
	return is_valid(in);
}

/* Leaves all copies from and to a device to the host, as if its datatype had gaps. Reports whether there are any. */
static bool stage_devices(struct sides *s)
{
	bool in = s->in.shape && side_is_on_device(&s->in), out = s->out.shape && side_is_on_device(&s->out);
	s->in.flat &= !in;
	s->out.flat &= !out;
	return in || out;
}

/* The length that rules go by, as in coll.Query. */
static size_t ruled_bytes(const struct call *call)
{
	size_t total = 0;
	switch (call->kind) {
	case BARRIER: case GATHERV: case SCATTERV: case ALLTOALLV:
		return 0;
	case ALLGATHER:
		return call->dst.bytes;
	case ALLGATHERV:
		for (int rank = 0; rank < call->comm->size; rank++)
			total += call->dst.blocks[rank].bytes;
		return total;
	default:
		return length_of(call);
	}
}

static enum verdict verdict_on(const struct call *call)
{
	const struct host_rule *rule = call->comm->host_rules;
	for (int left = call->comm->host_rule_count; left > 0; left--, rule++)
		if (rule->kind == call->kind && rule->from <= ruled_bytes(call) && ruled_bytes(call) <= rule->to &&
		    (rule->verdict != FLAT || session.settings.chooses))
			return rule->verdict;
	return FOR_TUTTI;
}

/* A host's collective reads its peers' messages, and so all that they sent earlier. Programs rely on finding that
 * afterwards, above all after a barrier. A rank that only sends has read nothing. */
static void catch_up(const struct call *call)
{
	enum kind kind = call->kind;
	bool is_root = call->root == call->comm->rank;
	bool from_root = kind == BCAST || kind == SCATTER || kind == SCATTERV, to_root = kind == REDUCE || kind == GATHER || kind == GATHERV;
	if (is_root ? !from_root : !to_root)
		progress_owe(kind == BARRIER);
}

enum { OVERLAPPING = -1, RULED_OUT = -2, FAILED = -3 };

/* Returns 0, or one of the above. */
static int run(struct call *call)
{
	if (verdict_on(call) != FOR_TUTTI)
		return RULED_OUT;
	int code = submit(call);
	if (code == TUTTI_OK)
		return 0;
	if (code == TUTTI_ERR_ARGUMENT && overlaps(call))
		return OVERLAPPING;
	return FAILED;
}

/* Prints why a call failed, since some hosts garble the text of an added error code, and returns MPI's code. */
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

__attribute__((noinline)) static int run_with_sides(struct call *call, struct sides *s)
{
	struct tutti_comm *comm = call->comm;
	call->src = call->dst = (struct buffer){0};
	int code = (s->in.shape == LISTED_BLOCKS || s->out.shape == LISTED_BLOCKS) && !comm_blocks(comm) ? host.err_other : 0;
	bool roots_data = call->kind == BCAST && !s->deliver, apart = side_may_be_gapped(&s->in, &s->out);
	struct gapped gapped[2] = {{.is_input = true}, {.is_input = roots_data, .is_output = s->deliver}};
	if (!code && s->in.shape)
		code = side_open(&s->in, true, &call->src, comm->blocks, apart ? &gapped[0] : NULL);
	if (!code && s->out.shape)
		code = side_open(&s->out, roots_data, &call->dst, comm->blocks + comm->size, apart ? &gapped[1] : NULL);
	call->gapped = gapped[0].convert || gapped[1].convert ? gapped : NULL;
	if (code)
		fprintf(stderr, "tutti: %s: cannot pack the data: a datatype is not committed, or memory has run out\n", call->name);
	else
		code = run(call);
	call->gapped = NULL;
	if (code == FAILED && comm->spans_nodes) /* the host may still be sending from them; it gets a copy of a short one */
		return code;
	side_close(&s->in, false);
	int unpacked = side_close(&s->out, !code && s->deliver && !gapped[1].convert);
	return code ? code : unpacked;
}

/* MPI forbids an input that overlaps the output, but hosts let most such calls pass, and old programs make them. */
RARE static int run_with_copied_input(struct call *call, struct sides *s, const struct comm *comm, const struct request *request)
{
	measure(s, comm, request);
	s->in.flat = false;
	if (may_meet_devices())
		stage_devices(s);
	return run_with_sides(call, s);
}

RARE static void count_passed(enum collective collective, handle type, int64_t count, const char *why)
{
	size_t bytes = count > 0 && why != intercommunicator ? datatype_size(type) * count : 0;
	struct passed call = {session.world, collective_names[collective], why, bytes};
	if (session.idle)
		idle_count(&call);
	else
		engine_call(ENTRY_COUNT, &call);
}

_Thread_local const char *serve_passed_for;

static bool pass(const struct request *request, const char *why)
{
	serve_passed_for = why;
	if (session.settings.stats) {
		/* The size comes from the side that every rank must describe. */
		enum kind kind = kinds[request->collective];
		bool receives = kind == BCAST || kind == SCATTER || kind == SCATTERV || kind == ALLGATHER || kind == ALLTOALL;
		const struct layout *layout = receives ? request->receive : request->send;
		bool described = reduces(kind) || layout->buffer != host.in_place;
		count_passed(request->collective, layout->type, described ? layout->count : 0, why);
	}
	return false;
}

/* Counts a call towards the communicator's set-up. A long one counts as many, where all ranks know its length. */
RARE static bool is_too_new(struct comm *comm, const struct request *request)
{
	enum { BYTES_LIKE_A_CALL = 4 << 10 };
	if (comm->work_left <= 0)
		return false;
	enum kind kind = kinds[request->collective];
	const struct layout *layout = request->receive;
	bool is_agreed = kind == BCAST || kind == ALLGATHER || kind == ALLTOALL || reduces(kind);
	uint64_t calls = 1 + (is_agreed && layout->count > 0 ? (uint64_t)datatype_size(layout->type) * layout->count / BYTES_LIKE_A_CALL : 0);
	/* The same call must give the same bits later. Two operands have only one order that matters. */
	if (reduces(kind) && comm->size > 2 && reduction_rounds(request->op, layout->type))
		calls = comm->work_left;
	comm->work_left = calls < (uint64_t)comm->work_left ? comm->work_left - calls : 0;
	return comm->work_left > 0;
}

size_t serve_length(const struct comm *comm, const struct request *request)
{
	struct sides s;
	if (comm->refusal == intercommunicator || !measure(&s, comm, request))
		return 0;
	switch (kinds[request->collective]) {
	case BCAST: case SCATTER: case SCATTERV:
		return s.out.bytes;
	case ALLTOALL: case ALLTOALLV:
		return side_longest_block(&s.in);
	default:
		return s.in.bytes;
	}
}

__attribute__((flatten)) bool serve(struct comm *comm, const struct request *request, int *code)
{
	if (!(session.settings.served >> request->collective & 1))
		return pass(request, comm->refusal == intercommunicator ? intercommunicator : "TUTTI_SERVE");
	if (!comm->tutti && is_too_new(comm, request))
		return pass(request, "new_communicator");
	if (!comm->tutti && !comm_set_up(comm))
		return pass(request, comm->refusal);

	struct sides s;
	struct reduction reduction;
	struct call call; /* an initialiser would clear it with a string instruction, a tenth of a short call */
	call.comm = comm->tutti;
	call.kind = kinds[request->collective];
	call.root = request->root;
	call.name = collective_names[request->collective];
	call.op = NULL;
	call.gapped = NULL;
	bool plain = is_plain(&call, comm, request);
	if (call.root < 0 || call.root >= comm->size || (!plain && !measure(&s, comm, request)))
		return pass(request, "bad_argument");
	if (reduces(call.kind)) {
		if (!reduction_bind(&reduction, request->op, plain ? datatype_plain(request->send->type) : s.in.type))
			return pass(request, "operation_and_type");
		call.op = &reduction.op;
		call.element_size = element_size(call.op);
	}
	bool staged = !plain && may_meet_devices() && stage_devices(&s);
	enum weight weight = LIGHT;
	if (comm->handover.watches) {
		weight = plain ? weigh(call.kind, call.src.bytes, call.dst.bytes, false) : weigh(call.kind, s.in.bytes, s.out.bytes, staged);
		if (weight != LIGHT && comm->handover.done)
			return pass(request, "gpu");
	}
	*code = plain ? run(&call) : run_with_sides(&call, &s);
	if (*code == RULED_OUT)
		return pass(request, verdict_on(&call) == FLAT ? "between_nodes" : "rules");
	if (*code == OVERLAPPING)
		*code = run_with_copied_input(&call, &s, comm, request);
	if (!*code && weight != LIGHT && handover_count(&comm->handover, comm->tutti, weight) != TUTTI_OK)
		*code = FAILED;
	if (*code == FAILED)
		*code = complain(comm);
	else
		catch_up(&call);
	if (!*code && call.op)
		*code = reduction.failure;
	return true;
}
