#include "profile.h"

#include <execinfo.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "../api/guest.h"

_Thread_local bool is_timing;

/* What the call that is being timed has met. */
static _Thread_local struct {
	void *site;
	int count, room;
	struct timed_call *requests;
} met;

/* Events go to the engine in batches, since a call into Go costs as much as a short one of MPI's. */
enum { BATCH = 256 };
static struct timed_call events[BATCH];
static int event_count;

/* Calls are timed by the CPU's counter, which costs half of what the clock does, and each batch is then set by the clock. */
static int64_t first_tick, first_time;
static double tick_length = 1; /* in nanoseconds */

static int64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	int64_t count;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
	return count;
#endif
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void profile_start(void)
{
	first_time = session_now(), first_tick = ticks();
	session.profiles = session.settings.profile;
}

int64_t profile_enter(void *site)
{
	is_timing = true, met.site = site, met.count = 0;
	serve_passed_for = NULL;
	return ticks();
}

static void flush(void)
{
	int64_t time = session_now(), tick = ticks();
	tick_length = (double)(time - first_time) / (tick - first_tick);
	for (struct timed_call *e = events; e < events + event_count; e++) {
		int64_t took = e->end > e->start ? (e->end - e->start) * tick_length : 0;
		e->start = time - (int64_t)((tick - e->start) * tick_length), e->end = e->start + took;
	}
	engine_call(ENTRY_RECORD, &(struct timed_calls){session.world, events, event_count});
	event_count = 0;
}

static void add(const struct timed_call *event)
{
	session_lock(&mutex);
	events[event_count++] = *event;
	if (event_count == BATCH)
		flush();
	session_unlock(&mutex);
	is_timing = false;
}

static struct function *functions;

void profile_meet(struct timed_call *description, bool starts)
{
	if (!is_timing || !description->communicator || (!starts && !description->request))
		return;
	if (met.count == met.room && !(met.requests = realloc(met.requests, (met.room = 2 * met.room + 4) * sizeof *met.requests)))
		session_abort("tutti: no memory for the profile");
	description->request = (uintptr_t)description;
	met.requests[met.count++] = starts ? *description : (struct timed_call){.request = description->request};
}

/* The requests share its time evenly. */
static void add_met(int64_t start, int64_t took)
{
	for (struct timed_call *e = met.requests; e < met.requests + met.count; e++) {
		e->start = e->communicator ? start : start + took - took / met.count, e->end = e->start + took / met.count;
		add(e);
	}
}

void profile_function(struct function *function, int64_t start)
{
	int64_t took = ticks() - start;
	if (met.count) {
		add_met(start, took);
		return;
	}
	session_lock(&mutex);
	function->time += took;
	if (function->calls++ == 0)
		function->next = functions, functions = function;
	session_unlock(&mutex);
	is_timing = false;
}

void profile_stop(void)
{
	for (const struct function *f = functions; f; f = f->next)
		add(&(struct timed_call){.name = f->name, .end = f->time, .class = f->class, .calls = f->calls});
	if (session.profiles)
		flush();
	session.profiles = false;
}

enum { ELSEWHERE, IN_MPI, IN_PROGRAM };

static int classify(struct dl_phdr_info *object, size_t size, void *address)
{
	(void)size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		if (segment->p_type != PT_LOAD || (uintptr_t)address - object->dlpi_addr - segment->p_vaddr >= segment->p_memsz)
			continue;
		const char *slash = strrchr(object->dlpi_name, '/'), *name = slash ? slash + 1 : object->dlpi_name;
		return !strncmp(name, "libmpi", 6) || !strncmp(name, "libtutti", 8) || !strncmp(name, "mca_", 4) ? IN_MPI : IN_PROGRAM;
	}
	return ELSEWHERE;
}

/* Reports whether an address is in an MPI library, in its bindings for another language, or in Tutti. */
static bool is_in_mpi(void *address)
{
	static _Thread_local struct {
		void *address;
		bool is_in_mpi;
	} known[64];
	int i = (uintptr_t)address * 0x9e3779b97f4a7c15 >> 58;
	if (known[i].address != address) {
		known[i].address = address;
		known[i].is_in_mpi = dl_iterate_phdr(classify, address) == IN_MPI; /* dladdr would search all the symbols */
	}
	return known[i].is_in_mpi;
}

/* Returns the first of so many return addresses that is the program's. Each takes a microsecond to find. */
static void *unwind(int depth, int *found_at)
{
	void *frames[depth];
	for (int i = 0, n = backtrace(frames, depth); i < n; i++)
		if (!is_in_mpi(frames[i]))
			return frames[*found_at = i];
	return NULL;
}

/* Behind a binding, only a sample of the short calls has its site found, and an ever smaller one. */
static void find_site(struct timed_call *event, bool may_skip)
{
	void *direct = met.site;
	enum { MOST_FRAMES = 12, LONG_CALL = 500 * 1000, ALL_AT_FIRST = 256, AT_MOST_ONE_IN = 512 };
	static _Thread_local uint64_t random, calls;
	static _Thread_local int last_frame;
	event->site_weight = 1;
	if (!is_in_mpi(direct)) {
		event->site = (uintptr_t)direct;
		return;
	}
	if (may_skip && (event->end - event->start) * tick_length < LONG_CALL) {
		event->site_weight = ++calls / ALL_AT_FIRST < AT_MOST_ONE_IN ? 1 + calls / ALL_AT_FIRST : AT_MOST_ONE_IN;
		random = random * 6364136223846793005 + 1442695040888963407;
		if ((random >> 32) * event->site_weight >> 32)
			return;
	}
	void *site = unwind(last_frame + 1, &last_frame);
	event->site = (uintptr_t)(site ? site : unwind(MOST_FRAMES, &last_frame));
}

static void name_comm(struct comm *comm)
{
	char name[256] = ""; /* longer than any ABI's */
	int *ranks = NULL;
	bool is_ours = comm->refusal != intercommunicator && comm_find_members(comm, &ranks);
	if (comm->handle != host.world)
		host.Comm_get_name(comm->handle, name, &(int){0});
	struct comm_name named = {session.world, ranks, is_ours ? comm->size : 0, name, 0};
	session_lock(&mutex);
	engine_call(ENTRY_NAME_COMM, &named);
	session_unlock(&mutex);
	comm->profile_number = named.number;
	free(ranks);
}

enum { ROOTED = 1 << IS_Bcast | 1 << IS_Reduce | 1 << IS_Gather | 1 << IS_Gatherv | 1 << IS_Scatter | 1 << IS_Scatterv };

static void describe(struct timed_call *event, struct comm *comm, const struct request *request)
{
	if (!comm->profile_number)
		name_comm(comm);
	event->communicator = comm->profile_number;
	event->bytes = operation_length(comm, request);
	if (ROOTED >> request->collective & 1)
		event->root = request->root;
	find_site(event, request->form != PERSISTENT);
}

static struct timed_call event_of(const struct request *request, int64_t start, int64_t end)
{
	return (struct timed_call){name_of(request), start, end, COLLECTIVE, 1, .root = -1, .passed_for = serve_passed_for};
}

void profile_describe(struct timed_call *description, struct comm *comm, const struct request *request)
{
	*description = event_of(request, 0, 0);
	describe(description, comm, request);
}

void profile_collective(struct comm *comm, const struct request *request, int code, int64_t start)
{
	struct timed_call event = event_of(request, start, ticks());
	if (comm && !code)
		describe(&event, comm, request);
	add(&event);
}
