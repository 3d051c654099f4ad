/* The functions that start, complete and free requests, which may be the host's and Tutti's mixed. Where Tutti has none,
 * each goes straight to the host. */
#include <stdio.h>

#include "../shim/progress.h"
#include "get_status.h"
#include "interpose.h"
#include "requests.h"

static bool any_in_use(void) { return __builtin_expect(atomic_load_explicit(&requests_in_use, memory_order_relaxed), false); }

/* A spare one's handle is one that the program has kept after its completion, for which the host has its own words. */
static struct own_request *known_at(void *handles, int i)
{
	struct own_request *r = any_in_use() && handles ? requests_find(handle_at(handles, i)) : NULL;
	return r && (r->is_active || r->task.is_persistent || r->is_hosts) ? r : NULL;
}

/* Returns null for one of the host's. */
static struct own_request *to_start(void *handles, int i)
{
	struct own_request *r = known_at(handles, i);
	if (r && is_timing)
		profile_meet(&r->description, true);
	return r && !r->is_hosts ? r : NULL;
}

/* One call on an array of requests. */
struct set {
	int count;
	void *handles;
	char *statuses;           /* null if they are ignored */
	bool keeps;               /* it only asks, and completes none */
	bool is_plural;           /* it reports errors in the statuses */
	struct own_request *own;  /* Tutti's active ones, in order, */
	struct own_request *others; /* those that it follows, and its inactive ones, which MPICH would take for active */
	int code;
};

/* Finds Tutti's requests, and leaves null in their places for the host. Reports whether any is active. */
static bool open_set(struct set *set, int count, void *handles, void *statuses, bool is_plural)
{
	*set = (struct set){count, handles, is_ignored(statuses) ? NULL : statuses, .is_plural = is_plural};
	for (int i = count - 1; handles && i >= 0; i--) {
		struct own_request *r = known_at(handles, i);
		if (!r)
			continue;
		if (is_timing && (r->is_active || r->is_hosts))
			profile_meet(&r->description, false);
		struct own_request **list = r->is_active ? &set->own : &set->others;
		r->index = i, r->next_found = *list, *list = r;
		if (!r->is_hosts)
			handle_put(handles, i, host.request_null);
	}
	return set->own;
}

/* Puts back those that have not been completed, and returns the call's code. */
static int close_set(const struct set *set)
{
	for (const struct own_request *r = set->own; r; r = r->next_found)
		handle_put(set->handles, r->index, r->handle);
	for (struct own_request *r = set->others, *next; r; r = next) {
		next = r->next_found;
		if (!r->is_hosts)
			handle_put(set->handles, r->index, r->handle);
		else if (handle_at(set->handles, r->index) != r->handle)
			requests_forget(r);
	}
	return set->code;
}

/* Returns with the host's call, unless the set that it opens has an active request of Tutti's. */
#define OPEN_OR_RETURN(call, ...) \
	struct set set; \
	if (!any_in_use()) \
		return call; \
	if (!open_set(&set, __VA_ARGS__)) \
		return set.code = call, close_set(&set)

static bool has_ended(const struct own_request *r) { return atomic_load_explicit(&r->task.queued.ended, memory_order_acquire); }

static int *error_in(const struct set *set, int i) { return (int *)(set->statuses + i * host.status_size + host.error_in_status); }

/* So many statuses are in use, and the one with the index is the request's. */
RARE static void report(struct set *set, const struct own_request *r, int code, int i, int statuses)
{
	for (int other = 0; set->is_plural && set->statuses && !set->code && other < statuses; other++)
		*error_in(set, other) = 0;
	if (set->is_plural && set->statuses)
		*error_in(set, i) = code;
	set->code = set->is_plural ? host.err_in_status : code;
	host.Comm_call_errhandler(r->task.comm->handle, set->code);
}

/* Completes one that has ended, with the ith of so many statuses. */
static void complete(struct set *set, struct own_request **link, int i, int statuses)
{
	struct own_request *r = *link;
	int index = r->index, code = task_finish(&r->task);
	*link = r->next_found;
	if (set->statuses) { /* the host knows what an empty one is */
		handle null = host.request_null;
		host.Wait(&null, (status *)(set->statuses + i * host.status_size));
	}
	if (set->statuses && set->code && set->is_plural)
		*error_in(set, i) = 0;
	if (code)
		report(set, r, code, i, statuses);
	else
		operation_catch_up(&r->task.operation);
	r->was_asked = set->keeps;
	handle_put(set->handles, index, set->keeps ? r->handle : requests_complete(r));
}

static void complete_all(struct set *set)
{
	while (set->own)
		complete(set, &set->own, set->own->index, set->count);
}

typedef int all_fn(int count, void *handles, int *flag, void *statuses);
typedef int any_fn(int count, void *handles, int *index, int *flag, void *status);
typedef int some_fn(int count, void *handles, int *done, int *indices, void *statuses);

/* These three take the host's function for its own requests, and the statuses as the program gave them. */

static void test_all(struct set *set, all_fn *test, int *flag, void *statuses)
{
	*flag = true;
	for (const struct own_request *r = set->own; r && *flag; r = r->next_found)
		*flag = has_ended(r);
	if (!*flag)
		queue_pause(0);
	else if (test)
		set->code = test(set->count, set->handles, flag, statuses);
	if (*flag)
		complete_all(set);
}

static void test_any(struct set *set, any_fn *test, int *index, int *flag, void *status)
{
	for (struct own_request **link = &set->own; *link; link = &(*link)->next_found) {
		if (has_ended(*link)) {
			*index = (*link)->index, *flag = true;
			complete(set, link, 0, 1);
			return;
		}
	}
	set->code = test(set->count, set->handles, index, flag, status);
	if (!set->code && *flag && *index == UNDEFINED) { /* the host has had nothing to make progress for */
		*flag = false;
		queue_pause(0);
	}
}

static void test_some(struct set *set, some_fn *test, int *done, int *indices, void *statuses)
{
	if ((set->code = test(set->count, set->handles, done, indices, statuses)) && set->code != host.err_in_status)
		return;
	bool host_has_none = *done == UNDEFINED;
	*done = host_has_none ? 0 : *done;
	for (struct own_request **link = &set->own; *link;) {
		if (!has_ended(*link)) {
			link = &(*link)->next_found;
			continue;
		}
		indices[(*done)++] = (*link)->index;
		complete(set, link, *done - 1, *done);
	}
	if (host_has_none && *done == 0)
		queue_pause(0);
}

/* By the tests, a program can tell whether something has come. */

#define TEST_ALL(Name, keeping, on_host) \
	TIMED_FUNCTION(Name, (int count, void *handles, int *flag, void *statuses), (count, handles, flag, statuses), POINT_TO_POINT) \
	{ \
		progress_settle(); \
		OPEN_OR_RETURN(on_host(count, handles, flag, statuses), count, handles, statuses, true); \
		set.keeps = keeping; \
		test_all(&set, on_host, flag, statuses); \
		return close_set(&set); \
	}

#define TEST_ANY(Name, keeping, on_host) \
	TIMED_FUNCTION(Name, (int count, void *handles, int *index, int *flag, void *status), (count, handles, index, flag, status), POINT_TO_POINT) \
	{ \
		progress_settle(); \
		OPEN_OR_RETURN(on_host(count, handles, index, flag, status), count, handles, status, false); \
		set.keeps = keeping; \
		test_any(&set, on_host, index, flag, status); \
		return close_set(&set); \
	}

#define TEST_SOME(Name, keeping, on_host) \
	TIMED_FUNCTION(Name, (int count, void *handles, int *done, int *indices, void *statuses), (count, handles, done, indices, statuses), POINT_TO_POINT) \
	{ \
		progress_settle(); \
		OPEN_OR_RETURN(on_host(count, handles, done, indices, statuses), count, handles, statuses, true); \
		set.keeps = keeping; \
		test_some(&set, on_host, done, indices, statuses); \
		return close_set(&set); \
	}

#define HOST_OR(Name, own) (is_missing(&next_##Name) ? own : HOST(Name))

TEST_ALL(Testall, false, HOST(Testall)) TEST_ALL(Request_get_status_all, true, HOST_OR(Request_get_status_all, get_status_all))
TEST_ANY(Testany, false, HOST(Testany)) TEST_ANY(Request_get_status_any, true, HOST_OR(Request_get_status_any, get_status_any))
TEST_SOME(Testsome, false, HOST(Testsome)) TEST_SOME(Request_get_status_some, true, HOST_OR(Request_get_status_some, get_status_some))

TIMED_FUNCTION(Test, (void *place, int *flag, void *status), (place, flag, status), POINT_TO_POINT)
{
	progress_settle();
	OPEN_OR_RETURN(HOST(Test)(place, flag, status), 1, place, status, false);
	test_all(&set, NULL, flag, status);
	return close_set(&set);
}

TIMED_FUNCTION(Request_get_status, (handle request, int *flag, void *status), (request, flag, status), POINT_TO_POINT)
{
	progress_settle();
	OPEN_OR_RETURN(HOST(Request_get_status)(request, flag, status), 1, &request, status, false);
	set.keeps = true;
	test_all(&set, NULL, flag, status);
	return set.code;
}

__attribute__((flatten)) static int wait_for_own(struct set *set)
{
	queue_await(&set->own->task.queued);
	complete_all(set);
	return set->code;
}

TIMED_FUNCTION(Wait, (void *place, void *status), (place, status), POINT_TO_POINT)
{
	OPEN_OR_RETURN(HOST(Wait)(place, status), 1, place, status, false);
	return wait_for_own(&set);
}

TIMED_FUNCTION(Waitall, (int count, void *handles, void *statuses), (count, handles, statuses), POINT_TO_POINT)
{
	OPEN_OR_RETURN(HOST(Waitall)(count, handles, statuses), count, handles, statuses, true);
	for (const struct own_request *r = set.own; r; r = r->next_found)
		queue_await(&r->task.queued);
	set.code = HOST(Waitall)(count, handles, statuses);
	complete_all(&set);
	return close_set(&set);
}

TIMED_FUNCTION(Waitany, (int count, void *handles, int *index, void *status), (count, handles, index, status), POINT_TO_POINT)
{
	OPEN_OR_RETURN(HOST(Waitany)(count, handles, index, status), count, handles, status, false);
	for (unsigned looks = 0;; queue_pause(looks++)) {
		int flag = false;
		queue_advance(false);
		test_any(&set, HOST(Testany), index, &flag, status);
		if (flag || set.code)
			return close_set(&set);
	}
}

TIMED_FUNCTION(Waitsome, (int count, void *handles, int *done, int *indices, void *statuses), (count, handles, done, indices, statuses), POINT_TO_POINT)
{
	OPEN_OR_RETURN(HOST(Waitsome)(count, handles, done, indices, statuses), count, handles, statuses, true);
	for (unsigned looks = 0;; queue_pause(looks++)) {
		queue_advance(false);
		test_some(&set, HOST(Testsome), done, indices, statuses);
		if (set.code || *done)
			return close_set(&set);
	}
}

RARE static int refuse(const struct own_request *r, const char *function, const char *why)
{
	fprintf(stderr, "tutti: MPI_%s: the request of %s %s\n", function, r->task.operation.call.name, why);
	host.Comm_call_errhandler(r->task.comm->handle, host.err_request);
	return host.err_request;
}

static const char is_active[] = "is active; complete it first, as with MPI_Wait";

__attribute__((flatten)) static int start(struct own_request *r)
{
	if (r->is_active)
		return refuse(r, "Start", is_active);
	requests_start(r);
	return 0;
}

TIMED_FUNCTION(Start, (void *place), (place), POINT_TO_POINT)
{
	struct own_request *r = to_start(place, 0);
	return r ? start(r) : HOST(Start)(place);
}

/* The host gets its own in runs, and in order. */
TIMED_FUNCTION(Startall, (int count, char *handles), (count, handles), POINT_TO_POINT)
{
	int size = host.abi == ABI_MPICH ? sizeof(uint32_t) : sizeof(handle), from = 0, code = 0;
	for (int i = 0; i < count && any_in_use() && !code; i++) {
		struct own_request *r = to_start(handles, i);
		if (!r)
			continue;
		code = from < i ? HOST(Startall)(i - from, handles + from * size) : 0;
		code = code ? code : start(r);
		from = i + 1;
	}
	return code || (from && from == count) ? code : HOST(Startall)(count - from, handles + from * size);
}

INTERPOSE(Request_free, (void *place))
{
	struct own_request *r = known_at(place, 0);
	if (r && r->is_active && !r->was_asked)
		return refuse(r, "Request_free", is_active);
	if (r && r->is_active && !r->task.is_persistent) {
		handle_put(place, 0, requests_complete(r));
		return 0;
	}
	if (r)
		requests_forget(r);
	return HOST(Request_free)(place);
}
FORWARD(Request_free, (void *place), (place))

INTERPOSE(Cancel, (void *place))
{
	struct own_request *r = known_at(place, 0);
	return r && !r->is_hosts ? refuse(r, "Cancel", "is a collective's, which MPI does not let a program cancel") : HOST(Cancel)(place);
}
FORWARD(Cancel, (void *place), (place))
