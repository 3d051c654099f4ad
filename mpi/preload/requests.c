#include "requests.h"

#include <stdlib.h>

#include "../shim/profile.h"
#include "lookup.h"

atomic_int requests_in_use;

enum { HASH_BITS = 10 };

/* The host is never called with the lock, which guards all these. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct own_request *by_hash[1 << HASH_BITS], *in_use, *spare;
static struct put_off {
	enum need kind;
	handle thing;
	int (*release)(void *place);
	struct put_off *next;
} *put_off;

static void lock(void) { session_lock(&mutex); }
static void unlock(void) { session_unlock(&mutex); }

/* With the lock, a count needs no locked instruction. */
static void add_in_use(int n)
{
	atomic_store_explicit(&requests_in_use, atomic_load_explicit(&requests_in_use, memory_order_relaxed) + n, memory_order_relaxed);
}

static struct own_request **link_to(handle handle)
{
	struct own_request **link = &by_hash[(uint64_t)handle * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS)];
	while (*link && (*link)->handle != handle)
		link = &(*link)->same_hash;
	return link;
}

struct own_request *requests_find(handle handle)
{
	lock();
	struct own_request *r = *link_to(handle);
	unlock();
	return r;
}

static void *allocate(size_t bytes)
{
	void *memory = calloc(1, bytes);
	if (!memory)
		session_abort("tutti: no memory for a request");
	return memory;
}

static void discard(struct own_request *r)
{
	lock();
	*link_to(r->handle) = r->same_hash;
	unlock();
	free(r->task.blocks);
	free(r);
}

static void free_spares(void)
{
	for (struct own_request *r; (r = spare);) {
		handle token = r->handle;
		spare = r->next;
		discard(r);
		host.Request_free(&token);
	}
}

RARE static struct own_request *make(handle handle)
{
	struct own_request *r = allocate(sizeof *r);
	r->handle = handle;
	lock();
	*link_to(handle) = r;
	session.on_stop = free_spares;
	unlock();
	return r;
}

static struct own_request *take_spare(void)
{
	lock();
	struct own_request *r = spare;
	if (r)
		spare = r->next;
	unlock();
	handle token = 0;
	if (!r && host.Recv_init(NULL, 0, host.byte, 0, 0, session.self, &token))
		session_abort("tutti: the MPI library has no room for another request");
	return r ? r : make(token);
}

static void keep_spare(struct own_request *r)
{
	lock();
	r->next = spare, spare = r;
	unlock();
}

static void enter_use(struct own_request *r)
{
	lock();
	r->previous = NULL, r->next = in_use, in_use = r;
	if (r->next)
		r->next->previous = r;
	add_in_use(1);
	unlock();
}

struct search {
	handle type;
	bool found;
};

static void compare_type(handle type, void *search) { ((struct search *)search)->found |= ((struct search *)search)->type == type; }

static bool is_needed(const struct put_off *item)
{
	struct search search = {item->thing, false};
	for (const struct own_request *r = in_use; r && !search.found; r = r->next)
		if (item->kind == NEEDS_TYPE)
			task_each_type(&r->task, compare_type, &search);
		else
			search.found = item->thing == (item->kind == NEEDS_OP ? task_op(&r->task) : (handle)r->task.comm);
	return search.found;
}

bool requests_put_off(enum need kind, handle thing, int (*release)(void *place))
{
	if (!atomic_load_explicit(&requests_in_use, memory_order_relaxed) || !thing)
		return false;
	lock();
	struct put_off item = {kind, thing, release, put_off};
	bool needed = is_needed(&item);
	if (needed)
		*(put_off = allocate(sizeof item)) = item;
	unlock();
	return needed;
}

RARE static void free_unused(void)
{
	for (;;) {
		lock();
		struct put_off **link = &put_off, *item;
		while ((item = *link) && is_needed(item))
			link = &item->next;
		if (item)
			*link = item->next;
		unlock();
		if (!item)
			return;
		item->release(&item->thing);
		free(item);
	}
}

static void leave_use(struct own_request *r)
{
	lock();
	*(r->previous ? &r->previous->next : &in_use) = r->next;
	if (r->next)
		r->next->previous = r->previous;
	add_in_use(-1);
	bool may_free = put_off;
	unlock();
	task_close(&r->task);
	if (may_free && session.world)
		free_unused();
}

void requests_start(struct own_request *r)
{
	task_start(&r->task);
	r->is_active = true, r->was_asked = false;
}

__attribute__((flatten)) bool requests_begin(handle word, const struct request *request, void *place, int *code)
{
	struct comm *comm = place ? lookup(handle_of(word)) : NULL;
	if (!comm)
		return false;
	struct own_request *r = take_spare();
	bool served = task_open(&r->task, comm, request, code);
	if (!served || *code) {
		keep_spare(r);
		if (served)
			host.Comm_call_errhandler(comm->handle, *code);
		return served;
	}
	r->description.communicator = 0;
	requests_start(r);
	enter_use(r);
	handle_put(place, 0, r->handle);
	return true;
}

int requests_adopt(handle word, const struct request *request, void *place)
{
	struct comm *comm = lookup(handle_of(word));
	if (!comm)
		return 0;
	int code;
	struct own_request *r = make(handle_at(place, 0));
	bool served = task_open(&r->task, comm, request, &code);
	if (served && !code) {
		enter_use(r);
		return 0;
	}
	discard(r);
	if (!served)
		return 0;
	host.Request_free(place);
	host.Comm_call_errhandler(comm->handle, code);
	return code;
}

RARE void requests_observe(handle word, const struct request *request, const void *place)
{
	static _Thread_local struct timed_call unfollowed;
	struct comm *comm = lookup(handle_of(word));
	struct own_request *r = requests_find(handle_at(place, 0));
	int is_over = false; /* a host may give one handle to all requests that are over at once */
	if (!r && request->form == IMMEDIATE)
		host.Request_get_status(handle_at(place, 0), &is_over, &(status){0});
	if (!comm)
		return;
	if (!r && !is_over) {
		(r = make(handle_at(place, 0)))->is_hosts = true;
		enter_use(r);
	}
	struct timed_call *description = r ? &r->description : &unfollowed;
	profile_describe(description, comm, request);
	if (request->form == IMMEDIATE)
		profile_meet(description, true);
}

handle requests_complete(struct own_request *r)
{
	r->is_active = false;
	if (r->task.is_persistent)
		return r->handle;
	leave_use(r);
	keep_spare(r);
	return host.request_null;
}

void requests_forget(struct own_request *r)
{
	leave_use(r);
	discard(r);
}
