#include "operation.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../api/comm.h"
#include "devices.h"
#include "progress.h"
#include "session.h"
#include "topology.h"

#define BLOCKING_NAME(Name, name, ...) #name,
#define IMMEDIATE_NAME(Name, name, ...) "i" #name,
#define PERSISTENT_NAME(Name, name, ...) #name "_init",
const char *const collective_names[] = {
	COLLECTIVES(BLOCKING_NAME, , , , , ) COLLECTIVES(IMMEDIATE_NAME, , , , , ) COLLECTIVES(PERSISTENT_NAME, , , , , ) NULL
};

#define KIND(Name, name, kind, ...) kind,
enum kind kind_of(const struct request *request)
{
	static const enum kind kinds[] = {COLLECTIVES(KIND, , , , , )};
	return kinds[request->collective];
}

static bool may_meet_devices(void) { return !session.settings.serve_devices && devices_possible(); }

static bool is_ordinary(const void *data) { return !may_meet_devices() || !devices_hold(data); }

/* Where the blocks of one of a call's lists go to, or come from. */
struct list {
	tutti_block *blocks; /* null if the call cannot have one here */
	int count, width;
	const int *peers; /* as in a side */
};

static bool list_plain(struct buffer *buffer, const struct layout *layout, size_t size, struct list list)
{
	const int *counts = layout->counts, *places = layout->displacements;
	if (!list.blocks || layout->types || (layout->count < 0 && !(counts && places)))
		return false;
	int signs = 0;
	for (int i = 0; i < list.count; i++) {
		int count = list.peers && list.peers[i] < 0 ? 0 : counts ? counts[i] : layout->count;
		int64_t place = counts ? places[i] : layout->is_shared ? 0 : i * layout->count;
		list.blocks[i] = (tutti_block){(char *)layout->buffer + place * (int64_t)size, count * size};
		signs |= count;
	}
	for (int i = list.count; i < list.width; i++)
		list.blocks[i] = (tutti_block){0};
	*buffer = (struct buffer){.blocks = list.blocks};
	return signs >= 0 && is_ordinary(layout->buffer);
}

static bool fill_plain(struct buffer *buffer, const void *data, const struct layout *layout, enum shape shape, struct list list)
{
	const struct datatype *type = datatype_plain(layout->type);
	if (!type || !data || data == host.in_place || layout->count > INT_MAX)
		return false;
	if (shape == LISTED_BLOCKS)
		return list_plain(buffer, layout, type->size, list);
	size_t bytes = layout->count * type->size;
	*buffer = shape == EQUAL_BLOCKS ? (struct buffer){(char *)data, bytes * list.count, bytes, NULL} : (struct buffer){(char *)data, bytes, 0, NULL};
	return layout->count >= 0 && (!bytes || is_ordinary(data));
}

/* Fills in the buffers of the usual call, which needs no sides, and reports whether this is one. */
static bool is_plain(struct operation *o, const struct comm *comm, const struct request *request)
{
	struct call *call = &o->call;
	const struct layout *in = request->send, *out = request->receive;
	struct shapes shapes = shapes_of(call->kind, call->root == comm->rank);
	int width = width_of(call);
	tutti_block *blocks = (request->large && (in->counts || out->counts)) || comm->handover.watches ? NULL : o->blocks;
	struct list to = {blocks, width, width, NULL}, from = {blocks ? blocks + width : NULL, width, width, NULL};
	if (call->kind == NEIGHBOR) {
		to.count = comm->edges->out, to.peers = comm->edges->to;
		from.count = comm->edges->in, from.peers = comm->edges->from;
	}
	const void *src = in->buffer == host.in_place && reduces(call->kind) && shapes.dst ? out->buffer : in->buffer;
	return (!shapes.src || fill_plain(&call->src, src, in, shapes.src, to)) && (!shapes.dst || fill_plain(&call->dst, out->buffer, out, shapes.dst, from));
}

static void describe(struct side *side, const struct layout *layout, enum shape shape, const struct comm *comm, bool large)
{
	side->layout = *layout;
	side->shape = shape;
	side->ranks = comm->size;
	side->large = large;
	side->bytes = 0;
	side->flat = true;
	side->peers = NULL;
	side->lists = side->packed = NULL;
}

static bool is_valid(struct side *side) { return !side->shape || side_measure(side); }

/* Measures both sides. MPI_IN_PLACE becomes a description of the memory that it stands for. */
__attribute__((noinline, flatten)) static bool measure(struct operation *o, const struct comm *comm, const struct request *request)
{
	enum kind kind = kind_of(request);
	bool is_root = request->root == comm->rank;
	struct shapes shapes = shapes_of(kind, is_root);
	struct side *in = &o->in, *out = &o->out;
	describe(in, request->send, shapes.src, comm, request->large);
	describe(out, request->receive, shapes.dst, comm, request->large);
	o->delivers = !(kind == BCAST && is_root) && !(kind == EXSCAN && comm->rank == 0);
	if (kind == NEIGHBOR) {
		in->peers = comm->edges->to, in->ranks = comm->edges->out;
		out->peers = comm->edges->from, out->ranks = comm->edges->in;
	}
	if (!in->shape || !out->shape || kind == NEIGHBOR)
		return is_valid(in) && is_valid(out);

	if (kind == REDUCE_SCATTERV && in->layout.counts)
		out->layout.count = side_count(in, comm->rank);
	if (out->layout.buffer == host.in_place && (kind == SCATTER || kind == SCATTERV)) {
		if (!is_valid(in))
			return false;
		out->layout = side_block(in, comm->rank);
		o->delivers = false;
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

/* Leaves all copies from and to a device to the host, as if its datatype had gaps. */
static void stage_devices(struct operation *o)
{
	if (!may_meet_devices())
		return;
	bool in = o->in.shape && side_is_on_device(&o->in), out = o->out.shape && side_is_on_device(&o->out);
	o->in.flat &= !in;
	o->out.flat &= !out;
	o->staged = in || out;
}

const char *operation_describe(struct operation *o, const struct comm *comm, const struct request *request, tutti_block *blocks)
{
	struct call *call = &o->call;
	call->comm = comm->tutti;
	call->kind = kind_of(request);
	call->root = request->root;
	call->name = name_of(request);
	call->op = NULL;
	call->gapped = NULL;
	if (call->kind == NEIGHBOR && (!comm->edges || call->comm->spans_nodes))
		return comm->edges ? "between_nodes" : "bad_argument";
	o->blocks = blocks ? blocks : call->comm->blocks;
	o->staged = false;
	o->plain = is_plain(o, comm, request);
	if (call->root < 0 || call->root >= comm->size || (!o->plain && !measure(o, comm, request)))
		return "bad_argument";
	if (reduces(call->kind)) {
		if (!reduction_bind(&o->reduction, request->op, o->plain ? datatype_plain(request->send->type) : o->in.type))
			return "operation_and_type";
		call->op = &o->reduction.op;
		call->element_size = element_size(call->op);
	}
	if (!o->plain)
		stage_devices(o);
	return NULL;
}

enum weight operation_weigh(const struct operation *o)
{
	const struct call *call = &o->call;
	return o->plain ? weigh(call->kind, call->src.bytes, call->dst.bytes, false) : weigh(call->kind, o->in.bytes, o->out.bytes, o->staged);
}

__attribute__((noinline, flatten)) static int open_sides(struct operation *o)
{
	struct call *call = &o->call;
	int code = 0, width = width_of(call);
	call->src = call->dst = (struct buffer){0};
	if ((o->in.shape == LISTED_BLOCKS || o->out.shape == LISTED_BLOCKS) && !o->blocks && !(o->blocks = comm_blocks(call->comm)))
		code = host.err_other;
	if (!code && call->kind == NEIGHBOR)
		memset(o->blocks, 0, 2 * width * sizeof *o->blocks);
	bool roots_data = call->kind == BCAST && !o->delivers, apart = side_may_be_gapped(&o->in, &o->out);
	o->gapped[0] = (struct gapped){.is_input = true};
	o->gapped[1] = (struct gapped){.is_input = roots_data, .is_output = o->delivers};
	if (!code && o->in.shape)
		code = side_open(&o->in, true, &call->src, o->blocks, apart ? &o->gapped[0] : NULL);
	if (!code && o->out.shape)
		code = side_open(&o->out, roots_data, &call->dst, o->blocks + width, apart ? &o->gapped[1] : NULL);
	call->gapped = o->gapped[0].convert || o->gapped[1].convert ? o->gapped : NULL;
	if (code)
		fprintf(stderr, "tutti: %s: cannot pack the data: a datatype is not committed, or memory has run out\n", call->name);
	return code;
}

/* MPI forbids an input that overlaps the output, but hosts let most such calls pass, and old programs make them. */
RARE static int open_with_copied_input(struct operation *o, const struct comm *comm, const struct request *request)
{
	operation_close(o, host.err_other);
	measure(o, comm, request);
	o->plain = o->in.flat = false;
	stage_devices(o);
	int code = open_sides(o);
	return code ? code : check(&o->call) == TUTTI_OK ? 0 : FAILED;
}

int operation_open(struct operation *o, const struct comm *comm, const struct request *request)
{
	int code = o->plain ? 0 : open_sides(o);
	if (code || check(&o->call) == TUTTI_OK)
		return code;
	return request && overlaps(&o->call) ? open_with_copied_input(o, comm, request) : FAILED;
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

const char *operation_verdict(const struct operation *o)
{
	const struct call *call = &o->call;
	const struct host_rule *rule = call->comm->host_rules;
	for (int left = call->comm->host_rule_count; left > 0; left--, rule++)
		if (rule->kind == call->kind && rule->from <= ruled_bytes(call) && ruled_bytes(call) <= rule->to &&
		    (rule->verdict != FLAT || session.settings.chooses))
			return rule->verdict == FLAT ? "between_nodes" : rule->verdict == FOR_HOST ? "rules" : NULL;
	return NULL;
}

__attribute__((noinline, flatten)) static int close_sides(struct operation *o, int code)
{
	if (code == FAILED && o->call.comm->spans_nodes) /* the host may still be sending from them; it gets a copy of a short one */
		return code;
	side_close(&o->in, false);
	int unpacked = side_close(&o->out, !code && o->delivers && !o->gapped[1].convert);
	return code ? code : unpacked;
}

int operation_close(struct operation *o, int code)
{
	if (!o->plain)
		code = close_sides(o, code);
	return !code && o->call.op ? o->reduction.failure : code;
}

/* A host's collective reads its peers' messages, and so all that they sent earlier. Programs rely on finding that
 * afterwards, above all after a barrier. A rank that only sends has read nothing. */
void operation_catch_up(const struct operation *o)
{
	const struct call *call = &o->call;
	enum kind kind = call->kind;
	bool is_root = call->root == call->comm->rank;
	bool from_root = kind == BCAST || kind == SCATTER || kind == SCATTERV, to_root = kind == REDUCE || kind == GATHER || kind == GATHERV;
	if (is_root ? !from_root : !to_root)
		progress_owe(kind == BARRIER);
}

size_t operation_length(const struct comm *comm, const struct request *request)
{
	struct operation o;
	enum kind kind = kind_of(request);
	const struct layout *layout = kind == BCAST || kind == SCATTER || kind == SCATTERV ? request->receive : request->send;
	const struct datatype *type = datatype_plain(layout->type);
	if (comm->refusal == intercommunicator || kind == BARRIER)
		return 0;
	if (type && layout->count >= 0 && layout->buffer != host.in_place && kind != REDUCE_SCATTER)
		return layout->count * type->size;
	struct comm described = *comm;
	if (kind == NEIGHBOR && !comm->edges && !(described.edges = topology_read(comm->handle)))
		return 0;
	size_t bytes = 0;
	if (measure(&o, &described, request))
		bytes = layout == request->receive ? o.out.bytes : kind == ALLTOALL || kind >= ALLTOALLV ? side_longest_block(&o.in) : o.in.bytes;
	if (described.edges != comm->edges)
		free(described.edges);
	return bytes;
}
