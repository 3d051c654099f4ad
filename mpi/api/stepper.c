/* Runs a short plan in C. It knows no algorithm, and only the good case: the engine makes any step that has to wait long,
 * or meets a mismatch, a failure or a message in an unusual place. Package board is the reference for all that is here. */
#include "stepper.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"
#include "guest.h"

enum { SPINS = 8192, YIELDS = 16, UNFINISHED = -1 };

#define ONE_CALL (UINT64_C(1) << 32) /* in stamps */

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest ^= value;
	return (digest << 23 | digest >> 41) * 0x9e3779b97f4a7c15;
}

/* As agree.History's Add. */
static void add_to_history(struct go_record *r, const struct run *run, uint64_t length)
{
	struct go_signature signature = {run->history | length, run->what};
	r->digest = mix(mix(r->digest, run->what), length);
	r->notice = (struct go_notice){r->notice.number + 1, signature};
	r->recent[r->notice.number % (sizeof r->recent / sizeof *r->recent)] = (struct go_entry){signature, r->notice.number - r->own};
}

static bool before(uint64_t s, uint64_t t) { return (int64_t)(s - t) < 0; }

static struct go_slot *slot_of(const struct run *run, int rank, uint32_t number)
{
	return (struct go_slot *)run->x->rings + rank * run->x->depth + ((run->index + number) & (run->x->depth - 1));
}

static _Atomic uint64_t *passed_by(const struct run *run, int rank) { return &((struct go_ack *)run->x->acks)[rank].passed; }

/* Lets a moment pass, and reports whether a wait may go on. */
static bool keep_waiting(const struct run *run, int *looks)
{
	return ++*looks <= run->patience && (!run->x->crowded || sched_yield() == 0);
}

static void publish(_Atomic uint64_t *word, uint64_t stamp, uintptr_t its_bell)
{
	atomic_store_explicit(word, stamp, memory_order_release);
	_Atomic uint32_t *bell = (void *)its_bell;
	uint32_t rung = *bell;
	if (rung & 1 && atomic_compare_exchange_strong(bell, &rung, rung + 1))
		syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX);
}

static void pass_to(const struct run *run, uint64_t stamp) { publish(passed_by(run, run->call->comm->rank), stamp, run->x->passed); }

/* Waits a little for a message's readers to pass it. */
static bool is_free(const struct run *run, struct go_posting *message)
{
	uint64_t *seen = (uint64_t *)run->x->seen;
	int self = run->call->comm->rank, looks = 0;
	for (const struct go_members *m = message->readers; m < (&message->readers)[1] && m->stride; m++)
		for (int peer = m->first; peer <= m->last; peer += m->stride)
			while (peer != self && !before(message->stamp, seen[peer]) && !before(message->stamp, seen[peer] = *passed_by(run, peer)))
				if (!keep_waiting(run, &looks))
					return false;
	message->readers[0].stride = 0;
	return true;
}

/* Most calls are of one number, for which a call to memcpy would show. */
static void copy(void *dst, const void *src, size_t bytes)
{
	__asm__("" : "+r"(bytes)); /* or the compiler, which knows that it is small, uses a slow string instruction */
	if (bytes == 8)
		memcpy(dst, src, 8);
	else if (bytes == 4)
		memcpy(dst, src, 4);
	else if (bytes)
		memcpy(dst, src, bytes);
}

static void prefetch_for_writing(const struct go_slot *slot)
{
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*slot));
#else
	__builtin_prefetch(slot, 1);
#endif
}

static bool is_eager_buffer_free(const struct run *run)
{
	const struct go_express *x = run->x;
	const struct go_cursor *cursor = (void *)x->cursor;
	uint64_t last = cursor->eager_stamps[cursor->next_eager];
	struct go_posting *message = (struct go_posting *)x->postings + ((x->stride * (last >> 32) + last) & (x->depth - 1));
	return message->stamp != last || is_free(run, message);
}

/* Points a slot at the next eager buffer and returns the buffer, or null if peers still read it. */
static char *eager_buffer(const struct run *run, struct go_slot *slot, uint64_t stamp)
{
	const struct go_express *x = run->x;
	struct go_cursor *cursor = (void *)x->cursor;
	uint64_t place = x->eager_buffers + cursor->next_eager * EAGER_SIZE;
	if (!is_eager_buffer_free(run))
		return NULL;
	cursor->eager_stamps[cursor->next_eager] = stamp;
	cursor->next_eager = (cursor->next_eager + 1) % EAGER_BUFFERS;
	memcpy(slot->payload, &place, sizeof place);
	return (char *)x->segment + place;
}

static bool post(const struct run *run, const struct go_short_step *s, const char *data)
{
	const struct go_express *x = run->x;
	int self = run->call->comm->rank;
	struct go_slot *slot = slot_of(run, self, s->number);
	struct go_posting *posting = (struct go_posting *)x->postings + ((run->index + s->number) & (x->depth - 1));
	uint64_t stamp = run->start + s->number, form = s->n <= INLINE_SIZE ? INLINE : STAGED;
	char *room = !is_free(run, posting) ? NULL : form == INLINE ? (char *)slot->payload : eager_buffer(run, slot, stamp);
	if (!room)
		return false;
	copy(room, data, s->hole_from);
	copy(room + s->hole_to, data + s->hole_to, s->n - s->hole_to);
	slot->sig = (struct go_signature){run->history | s->length, run->what | form};
	publish(&slot->stamp, stamp, x->posted);
	posting->stamp = stamp;
	memcpy(posting->readers, s->readers, sizeof s->readers);
	if (form == INLINE && !x->crowded)
		prefetch_for_writing(slot_of(run, self, s->number + x->stride));
	return true;
}

/* Returns the part of a message that a step needs, or null. */
static char *find(const struct run *run, const struct go_short_step *s)
{
	struct go_slot *slot = slot_of(run, s->peer, s->number);
	for (int looks = 0; atomic_load_explicit(&slot->stamp, memory_order_acquire) != run->start + s->number;)
		if (!keep_waiting(run, &looks))
			return NULL;
	uint64_t form = slot->sig.what ^ run->what, *seen = (uint64_t *)run->x->seen + s->peer, place;
	if (slot->sig.extent != (run->history | s->length) || form > STAGED)
		return NULL;
	if (before(*seen, run->start))
		*seen = run->start;
	memcpy(&place, slot->payload, sizeof place);
	return (form == INLINE ? (char *)slot->payload : (char *)run->x->segment + place) + s->a.at;
}

static char *address(const struct run *run, struct go_short_place place)
{
	int block = place.area - BLOCK_AREAS, ranks = width_of(run->call);
	if (block < 0)
		return run->areas[place.area] + place.at;
	return (char *)(block < ranks ? run->call->src.blocks[block] : run->call->dst.blocks[block - ranks]).data + place.at;
}

__attribute__((noinline)) static int ask_engine(struct run *run, const struct go_short_step *s, char *data)
{
	struct assist request = {run->call, s, data, run->attempt};
	int code = engine_call(ENTRY_ASSIST, &request);
	if (s && s->verb == TAKE)
		run->areas[s->to.area] = request.data;
	run->assisted = code == TUTTI_OK && run->attempt && !run->attempt->done;
	return run->assisted ? UNFINISHED : code;
}

/* Follows a step that C could not make. If that was only for want of a peer, an attempt just ends. */
static int assist(struct run *run, const struct go_short_step *s, char *data)
{
	bool is_unusual = s->verb != POST && slot_of(run, s->peer, s->number)->stamp == run->start + s->number;
	return run->attempt && !run->attempt->pending && !is_unusual && !run->assisted ? UNFINISHED : ask_engine(run, s, data);
}

/* A host's function overwrites its second operand. */
__attribute__((noinline)) static void apply_function(const tutti_op *op, char *dst, const char *a, const char *b, size_t bytes)
{
	_Alignas(SCRATCH_ALIGNMENT) char room[dst == a ? bytes : 1];
	char *sum = dst == a ? room : dst;
	if (sum != b)
		copy(sum, b, bytes);
	op->function(op->context, a, sum, bytes / op->element_size);
	if (sum != dst)
		copy(dst, sum, bytes);
}

static int perform(struct run *run, const struct go_short_step *s)
{
	const char *found;
	switch (s->verb) {
	case POST:
		return !run->assisted && post(run, s, address(run, s->a)) ? TUTTI_OK : assist(run, s, address(run, s->a));
	case TAKE:
		return !run->assisted && (run->areas[s->to.area] = find(run, s)) ? TUTTI_OK : assist(run, s, NULL);
	case FETCH:
		if (run->assisted || !(found = find(run, s)))
			return assist(run, s, address(run, s->to));
		copy(address(run, s->to), found, s->n);
		break;
	case RELEASE_BELOW:
		pass_to(run, run->start + s->number);
		break;
	case COPY:
		copy(address(run, s->to), address(run, s->a), s->n);
		break;
	default:
		if (run->fold)
			run->fold(address(run, s->to), address(run, s->a), address(run, s->b), s->n);
		else
			apply_function(run->call->op, address(run, s->to), address(run, s->a), address(run, s->b), s->n);
	}
	return TUTTI_OK;
}

static bool has_failed(const struct go_express *x) { return *(_Atomic uint64_t *)x->failure; }

/* Where ranks take turns on CPUs, one that has run far ahead of its readers goes on with a staging buffer, which is the engine's. */
bool stepper_is_ready(const struct go_express *x, const struct call *call)
{
	return (((struct go_cursor *)x->cursor)->number + 1) % RENEW_EVERY && !has_failed(x) &&
	       (!x->crowded || is_eager_buffer_free(&(struct run){.x = x, .call = call}));
}

static int patience_of(const struct go_express *x) { return x->crowded ? YIELDS : SPINS; }

static void begin(struct run *run, const struct go_express *x, const struct short_plan *plan, kernel *fold, const struct call *call, char *scratch)
{
	struct go_cursor *cursor = (void *)x->cursor;
	struct go_record *record = (void *)x->record;
	const struct go_short_step *step = plan->steps;
	run->x = x, run->call = call, run->fold = fold, run->assisted = false;
	run->start = cursor->number * ONE_CALL, run->index = x->stride * cursor->number;
	run->history = record->digest & ~LENGTH_MASK, run->what = plan->what;
	run->areas[SRC_AREA] = call->src.data, run->areas[DST_AREA] = call->dst.data, run->areas[SCRATCH_AREA] = scratch;
	/* Posting comes first, so that peers need not wait while the history is written. */
	run->step = step + (plan->count && step->verb == POST && post(run, step, address(run, step->a)));
	run->end = step + plan->count;
	add_to_history(record, run, plan->length);
}

static int proceed(struct run *run)
{
	for (const struct go_short_step *step = run->step, *end = run->end; step < end; step++) {
		int code = perform(run, step);
		if (code != TUTTI_OK) {
			run->step = step;
			return code;
		}
	}

	/* As in Port.End, the look for a failure comes after all that has been read. */
	pass_to(run, run->start + ONE_CALL);
	atomic_thread_fence(memory_order_acquire);
	if (has_failed(run->x))
		return ask_engine(run, NULL, NULL);
	((struct go_cursor *)run->x->cursor)->number++;
	return run->call->comm->counted ? count_call(run->call) : TUTTI_OK;
}

__attribute__((flatten, noinline))
int stepper_run(const struct go_express *x, const struct short_plan *plan, kernel *fold, const struct call *call)
{
	_Alignas(SCRATCH_ALIGNMENT) char scratch[plan->scratch + 1];
	struct run run; /* an initialiser would clear all of it */
	run.attempt = NULL, run.patience = patience_of(x);
	begin(&run, x, plan, fold, call, scratch);
	return proceed(&run);
}

__attribute__((flatten, noinline)) int stepper_advance(struct run *run, struct attempt *attempt)
{
	const struct go_short_step *before = run->step;
	run->attempt = attempt, run->patience = attempt->lingers ? patience_of(run->x) : 0;
	int code = proceed(run);
	attempt->done = code == TUTTI_OK, attempt->moved = run->step != before;
	if (code == UNFINISHED)
		return TUTTI_OK;
	run->step = NULL;
	return code;
}

int stepper_begin(struct run *run, const struct go_express *x, const struct short_plan *plan, kernel *fold, char *scratch, struct attempt *attempt)
{
	run->patience = 0;
	begin(run, x, plan, fold, attempt->call, scratch);
	return stepper_advance(run, attempt);
}
