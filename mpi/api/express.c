/* A call into Go costs as much as all the rest of a short collective. So when the engine meets a short call for the second
 * time, it hands over its plan, and C steps through that from then on. */
#include "express.h"

#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "guest.h"
#include "stepper.h"

/* A factorisation bcasts hundreds of lengths from each root, so routes are hashed. Calls that differ only in their
 * listed blocks share a list, so each list holds as many routes as the engine keeps plans (planner.MostPlans). */
enum { LIST_BITS = 6, LISTS = 1 << LIST_BITS, ROUTES_PER_LIST = 64 };

/* A plan, and the calls that it serves. */
struct route {
	struct route *next; /* which was used longer ago */
	struct key {
		size_t src_bytes, dst_bytes;
		kernel *fold;
		enum kind kind;
		int root;
		uint32_t element; /* its type, or the size that a function works on */
		uint8_t overlap;
		bool by_function, commutes;
	} key;
	size_t *lengths; /* of the listed blocks; they follow the steps */
	struct short_plan plan;
};

struct express {
	struct go_express port;
	struct route *routes[LISTS];
	struct run run; /* of a call that is made without waiting, */
	char *scratch;  /* which cannot have this on the stack */
};

static bool is_listed(const struct call *call) { return call->src.blocks || call->dst.blocks; }

static size_t listed_length(const struct call *call, int i)
{
	int ranks = width_of(call);
	const tutti_block *blocks = i < ranks ? call->src.blocks : call->dst.blocks;
	return blocks ? blocks[i < ranks ? i : i - ranks].bytes : 0;
}

static bool serves(const struct route *route, const struct key *key, const struct call *call)
{
	const struct key *its = &route->key;
	if (its->kind != key->kind || its->src_bytes != key->src_bytes || its->dst_bytes != key->dst_bytes || its->fold != key->fold ||
	    its->root != key->root || its->element != key->element || its->overlap != key->overlap || its->by_function != key->by_function ||
	    its->commutes != key->commutes)
		return false;
	for (int i = 0; route->lengths && i < 2 * width_of(call); i++)
		if (route->lengths[i] != listed_length(call, i))
			return false;
	return true;
}

static struct route **list_for(struct express *x, const struct key *key)
{
	uint64_t word = (key->src_bytes + key->dst_bytes) << 32 | (uint32_t)key->root << 8 | key->kind;
	return &x->routes[word * 0x9e3779b97f4a7c15 >> (64 - LIST_BITS)];
}

static struct route *find(struct express *x, const struct key *key, const struct call *call)
{
	struct route **first = list_for(x, key);
	for (struct route **link = first, *route; (route = *link); link = &route->next) {
		if (!serves(route, key, call))
			continue;
		if (link != first)
			*link = route->next, route->next = *first, *first = route;
		return route;
	}
	return NULL;
}

static void forget(struct route **link)
{
	for (struct route *route; (route = *link); free(route))
		*link = route->next;
}

/* Keeps the plan of the call that the engine has just made, if there is memory for it. */
RARE static int learn(const struct call *call, const struct key *key)
{
	struct tutti_comm *comm = call->comm;
	bool is_first = !comm->express;
	size_t lengths = is_listed(call) ? 2 * width_of(call) : 0, steps = call->short_steps * sizeof(struct go_short_step);
	struct route *route = malloc(sizeof *route + steps + lengths * sizeof(size_t));
	if (!route || (is_first && !(comm->express = calloc(1, sizeof *comm->express)))) {
		free(route);
		return TUTTI_OK;
	}
	struct route **link = list_for(comm->express, key);
	*route = (struct route){*link, *key, lengths ? (size_t *)((char *)(route + 1) + steps) : NULL, {.steps = (void *)(route + 1)}};
	for (size_t i = 0; i < lengths; i++)
		route->lengths[i] = listed_length(call, i);
	*link = route;
	for (int i = 0; i < ROUTES_PER_LIST && *link; i++)
		link = &(*link)->next;
	forget(link);
	return engine_call(ENTRY_LEARN, &(struct plan_export){comm, is_first ? &comm->express->port : NULL, &route->plan});
}

static struct key key_of(const struct call *call)
{
	struct key key = {call->src.bytes, call->dst.bytes, .kind = call->kind, .root = call->root, .overlap = call->in_place};
	if (!call->op)
		return key;
	key.overlap += call->in_place && call->dst.data != block_of(&call->src, call->comm->rank).data;
	if (call->op->code != TUTTI_FUNCTION)
		key.fold = kernel_for(call->op), key.element = call->op->type;
	else if (call->element_size <= EAGER_SIZE)
		key.by_function = true, key.element = call->element_size, key.commutes = call->op->commutative;
	return key;
}

/* Returns the plan that C is to step through, or else null. */
static const struct short_plan *plan_for(struct call *call, const struct key *key)
{
	struct tutti_comm *comm = call->comm;
	call->may_learn = comm->may_express && !call->gapped && (key->fold || key->by_function || !call->op);
	if (call->may_learn && comm->express && is_admitted()) {
		const struct route *route = find(comm->express, key, call);
		if (route && stepper_is_ready(&comm->express->port, call))
			return &route->plan;
		call->may_learn = !route;
	}
	call->short_steps = 0;
	return NULL;
}

int express(struct call *call)
{
	struct key key = key_of(call);
	const struct short_plan *plan = plan_for(call, &key);
	if (plan) {
		unsigned mode = call->op ? enter_usual_mode() : USUAL_MODE;
		int code = stepper_run(&call->comm->express->port, plan, key.fold, call);
		leave_usual_mode(mode);
		return code;
	}
	int code = engine_call(ENTRY_RUN, call);
	return code == TUTTI_OK && call->short_steps ? learn(call, &key) : code;
}

static bool has_scratch(struct express *x) { return x->scratch || (x->scratch = aligned_alloc(SCRATCH_ALIGNMENT, MOST_SHORT)); }

__attribute__((flatten)) int express_advance(struct attempt *attempt)
{
	struct call *call = attempt->call;
	struct express *x = call->comm->express;
	if (!attempt->begun) {
		attempt->begun = true;
		struct key key = key_of(call);
		const struct short_plan *plan = plan_for(call, &key);
		call->short_steps = 0;
		if (plan && (!plan->scratch || has_scratch(x)))
			return stepper_begin(&x->run, &x->port, plan, key.fold, x->scratch, attempt);
	}
	if (x && x->run.step)
		return stepper_advance(&x->run, attempt);
	int code = engine_call(ENTRY_ADVANCE, attempt);
	if (code != TUTTI_OK || !attempt->done)
		return code;
	struct key key = key_of(call);
	code = call->short_steps ? learn(call, &key) : TUTTI_OK;
	return code == TUTTI_OK && call->comm->counted ? count_call(call) : code;
}

void express_close(struct tutti_comm *comm)
{
	for (int i = 0; i < LISTS && comm->express; i++)
		forget(&comm->express->routes[i]);
	if (comm->express)
		free(comm->express->scratch);
	free(comm->express);
	comm->express = NULL;
	comm->may_express = false;
}
