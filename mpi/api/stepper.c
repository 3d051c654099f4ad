/* It knows no algorithm, and only the good case: a step that has to wait long, or meets a mismatch, a failure or a
 * message in an unusual place, is the engine's to make. Package board is the reference for all that is here. */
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

enum { SPINS = 8192, YIELDS = 16 };

#define ONE_CALL (UINT64_C(1) << 32) /* in stamps */

/* One call. */
struct trip {
	const struct go_express *x;
	const struct call *call;
	uint64_t start;         /* the stamp of its message 0, */
	uint32_t index;         /* and that one's slot */
	uint64_t history, what; /* of its signature */
	char *areas[BLOCK_AREAS];
};

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest ^= value;
	return (digest << 23 | digest >> 41) * 0x9e3779b97f4a7c15;
}

/* As coll.Ledger's Add. */
static void add_to_ledger(struct go_record *r, const struct trip *t, uint64_t length)
{
	struct go_signature signature = {t->history | length, t->what};
	r->digest = mix(mix(r->digest, t->what), length);
	r->notice = (struct go_notice){r->notice.number + 1, signature};
	r->recent[r->notice.number % (sizeof r->recent / sizeof *r->recent)] = (struct go_entry){signature, r->notice.number - r->own};
}

static bool before(uint64_t s, uint64_t t) { return (int64_t)(s - t) < 0; }

static struct go_slot *slot_of(const struct trip *t, int rank, uint32_t number)
{
	return (struct go_slot *)t->x->rings + rank * t->x->depth + ((t->index + number) & (t->x->depth - 1));
}

static _Atomic uint64_t *passed_by(const struct trip *t, int rank) { return &((struct go_seat *)t->x->seats)[rank].passed; }

/* Lets a moment pass, and reports whether a wait may go on. */
static bool abide(const struct go_express *x, int *looks)
{
	return x->crowded ? ++*looks <= YIELDS && sched_yield() == 0 : ++*looks <= SPINS;
}

static void publish(const struct trip *t, _Atomic uint64_t *word, uint64_t stamp)
{
	atomic_store_explicit(word, stamp, memory_order_release);
	_Atomic uint32_t *bell = (void *)t->x->bell;
	uint32_t rung = *bell;
	if (rung & 1 && atomic_compare_exchange_strong(bell, &rung, rung + 1))
		syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX);
}

/* Waits a little for a message's readers to pass it. */
static bool is_free(const struct trip *t, struct go_posting *message)
{
	uint64_t *seen = (uint64_t *)t->x->seen;
	int self = t->call->comm->rank, looks = 0;
	for (const struct go_members *m = message->readers; m < (&message->readers)[1] && m->stride; m++)
		for (int peer = m->first; peer <= m->last; peer += m->stride)
			while (peer != self && !before(message->stamp, seen[peer]) && !before(message->stamp, seen[peer] = *passed_by(t, peer)))
				if (!abide(t->x, &looks))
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

/* Points a slot at the next pocket and returns that, or null if peers still read it. */
static char *pocket(const struct trip *t, struct go_slot *slot, uint64_t stamp)
{
	const struct go_express *x = t->x;
	struct go_desk *desk = (void *)x->desk;
	uint64_t last = desk->pocketed[desk->next_pocket], place = x->pockets + desk->next_pocket * POCKET_SIZE;
	struct go_posting *message = (struct go_posting *)x->postings + ((x->stride * (last >> 32) + last) & (x->depth - 1));
	if (message->stamp == last && !is_free(t, message))
		return NULL;
	desk->pocketed[desk->next_pocket] = stamp;
	desk->next_pocket = (desk->next_pocket + 1) % POCKETS;
	memcpy(slot->payload, &place, sizeof place);
	return (char *)x->segment + place;
}

static bool post(const struct trip *t, const struct go_short_step *s, const char *data)
{
	const struct go_express *x = t->x;
	int self = t->call->comm->rank;
	struct go_slot *slot = slot_of(t, self, s->number);
	struct go_posting *posting = (struct go_posting *)x->postings + ((t->index + s->number) & (x->depth - 1));
	uint64_t stamp = t->start + s->number, form = s->n <= INLINE_SIZE ? INLINE : STAGED;
	char *room = !is_free(t, posting) ? NULL : form == INLINE ? (char *)slot->payload : pocket(t, slot, stamp);
	if (!room)
		return false;
	copy(room, data, s->hole_from);
	copy(room + s->hole_to, data + s->hole_to, s->n - s->hole_to);
	slot->sig = (struct go_signature){t->history | s->length, t->what | form};
	publish(t, &slot->stamp, stamp);
	posting->stamp = stamp;
	memcpy(posting->readers, s->readers, sizeof s->readers);
	if (form == INLINE && !x->crowded)
		prefetch_for_writing(slot_of(t, self, s->number + x->stride));
	return true;
}

/* Returns the part of a message that a step needs, or null. */
static char *find(const struct trip *t, const struct go_short_step *s)
{
	struct go_slot *slot = slot_of(t, s->peer, s->number);
	for (int looks = 0; atomic_load_explicit(&slot->stamp, memory_order_acquire) != t->start + s->number;)
		if (!abide(t->x, &looks))
			return NULL;
	uint64_t form = slot->sig.what ^ t->what, *seen = (uint64_t *)t->x->seen + s->peer, place;
	if (slot->sig.extent != (t->history | s->length) || form > STAGED)
		return NULL;
	if (before(*seen, t->start))
		*seen = t->start;
	memcpy(&place, slot->payload, sizeof place);
	return (form == INLINE ? (char *)slot->payload : (char *)t->x->segment + place) + s->a.at;
}

static char *address(const struct trip *t, struct go_short_place place)
{
	int block = place.area - BLOCK_AREAS, ranks = t->call->comm->size;
	if (block < 0)
		return t->areas[place.area] + place.at;
	return (char *)(block < ranks ? t->call->src.blocks[block] : t->call->dst.blocks[block - ranks]).data + place.at;
}

RARE static int assist(struct trip *t, const struct go_short_step *s, char *data)
{
	struct assist request = {t->call, s, data};
	int code = engine_call(ENTRY_ASSIST, &request);
	if (s && s->verb == TAKE)
		t->areas[s->to.area] = request.data;
	return code;
}

static int perform(struct trip *t, const struct go_short_step *s, kernel *fold)
{
	const char *found;
	switch (s->verb) {
	case POST:
		return post(t, s, address(t, s->a)) ? TUTTI_OK : assist(t, s, address(t, s->a));
	case TAKE:
		return (t->areas[s->to.area] = find(t, s)) ? TUTTI_OK : assist(t, s, NULL);
	case FETCH:
		if (!(found = find(t, s)))
			return assist(t, s, address(t, s->to));
		copy(address(t, s->to), found, s->n);
		break;
	case RELEASE_BELOW:
		publish(t, passed_by(t, t->call->comm->rank), t->start + s->number);
		break;
	case COPY:
		copy(address(t, s->to), address(t, s->a), s->n);
		break;
	default:
		fold(address(t, s->to), address(t, s->a), address(t, s->b), s->n);
	}
	return TUTTI_OK;
}

static bool has_failed(const struct go_express *x) { return *(_Atomic uint64_t *)x->failure; }

bool stepper_is_ready(const struct go_express *x) { return (((struct go_desk *)x->desk)->number + 1) % RENEW_EVERY && !has_failed(x); }

__attribute__((flatten, noinline))
int stepper_run(const struct go_express *x, const struct short_plan *plan, kernel *fold, const struct call *call)
{
	struct go_desk *desk = (void *)x->desk;
	struct go_record *record = (void *)x->record;
	char scratch[plan->scratch + 1];
	struct trip t; /* an initialiser would clear all of it */
	t.x = x, t.call = call;
	t.start = desk->number * ONE_CALL, t.index = x->stride * desk->number;
	t.history = record->digest & ~LENGTH_MASK, t.what = plan->what;
	t.areas[SRC_AREA] = call->src.data, t.areas[DST_AREA] = call->dst.data, t.areas[SCRATCH_AREA] = scratch;

	const struct go_short_step *step = plan->steps, *end = step + plan->count;
	step += step->verb == POST && post(&t, step, address(&t, step->a)); /* peers need not wait for the ledger */
	add_to_ledger(record, &t, plan->length);
	for (int code; step < end; step++)
		if ((code = perform(&t, step, fold)) != TUTTI_OK)
			return code;

	/* As in Port.End, the look for a failure comes after all that has been read. */
	publish(&t, passed_by(&t, call->comm->rank), t.start + ONE_CALL);
	atomic_thread_fence(memory_order_acquire);
	if (has_failed(x))
		return assist(&t, NULL, NULL);
	desk->number++;
	return call->comm->counted ? count_call(call) : TUTTI_OK;
}
