#include "profile.h"

#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../api/guest.h"

_Thread_local bool is_timing;

/* Events go to the engine in batches, since a call into Go costs as much as a short one of MPI's. */
enum { BATCH = 256 };
static struct timed_call events[BATCH];
static int event_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int64_t profile_enter(void)
{
	is_timing = true;
	serve_passed_for = NULL;
	return session_now();
}

static void flush(tutti_comm *world)
{
	engine_call(ENTRY_RECORD, &(struct timed_calls){world, events, event_count});
	event_count = 0;
}

static void add(const struct timed_call *event)
{
	pthread_mutex_lock(&lock);
	events[event_count++] = *event;
	if (event_count == BATCH)
		flush(session.world);
	pthread_mutex_unlock(&lock);
	is_timing = false;
}

static struct function *_Atomic functions;

void profile_function(struct function *function, int64_t start)
{
	function->time += session_now() - start;
	if (function->calls++ == 0)
		function->next = atomic_exchange(&functions, function);
	is_timing = false;
}

void profile_stop(tutti_comm *world)
{
	for (const struct function *f = functions; f; f = f->next)
		add(&(struct timed_call){.name = f->name, .end = f->time, .class = f->class, .calls = f->calls});
	if (session.profiles)
		flush(world);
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

/* Behind a binding the site takes a microsecond or two to find. So of the short calls, a sample has that done. */
static void find_site(struct timed_call *event, void *direct)
{
	enum { FRAMES = 8, LONG_CALL = 100 * 1000, ONE_IN = 32 };
	static _Thread_local uint64_t random;
	event->site_weight = 1;
	if (!is_in_mpi(direct)) {
		event->site = (uintptr_t)direct;
		return;
	}
	if (event->end - event->start < LONG_CALL) {
		random = random * 6364136223846793005 + 1442695040888963407;
		if (random >> 32 >= UINT32_MAX / ONE_IN)
			return;
		event->site_weight = ONE_IN;
	}
	void *frames[FRAMES];
	for (int i = 0, n = backtrace(frames, FRAMES); i < n && !event->site; i++)
		if (!is_in_mpi(frames[i]))
			event->site = (uintptr_t)frames[i];
}

static void name_comm(struct comm *comm)
{
	char name[256] = ""; /* longer than any ABI's */
	int *ranks = NULL;
	bool is_ours = comm->refusal != intercommunicator && comm_find_members(comm, &ranks);
	if (comm->handle != host.world)
		host.Comm_get_name(comm->handle, name, &(int){0});
	struct comm_name named = {session.world, ranks, is_ours ? comm->size : 0, name, 0};
	pthread_mutex_lock(&lock);
	engine_call(ENTRY_NAME_COMM, &named);
	pthread_mutex_unlock(&lock);
	comm->profile_number = named.number;
	free(ranks);
}

enum { ROOTED = 1 << IS_Bcast | 1 << IS_Reduce | 1 << IS_Gather | 1 << IS_Gatherv | 1 << IS_Scatter | 1 << IS_Scatterv };

void profile_collective(struct comm *comm, const struct request *request, int code, int64_t start, void *site)
{
	enum collective collective = request->collective;
	struct timed_call event = {name_of(request), start, session_now(), COLLECTIVE, 1, .root = -1, .passed_for = serve_passed_for};
	if (comm && !code) {
		if (!comm->profile_number)
			name_comm(comm);
		event.communicator = comm->profile_number;
		event.bytes = operation_length(comm, request);
		if (ROOTED >> collective & 1)
			event.root = request->root;
		find_site(&event, site);
	}
	add(&event);
}
