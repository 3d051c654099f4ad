/* The functions that LD_PRELOAD puts ahead of the MPI library's.
 *
 * Tutti serves at PMPI_, below any profiler, and where the Fortran bindings of every host arrive. The host's MPI_
 * functions are mere aliases that never call those, so Tutti has them too. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../shim/serve.h"
#include "../shim/progress.h"
#include "../shim/session.h"
#include "../shim/start.h"
#include "lookup.h"
#include "narrow.h"

/* Tells the Open MPI component to stand back. */
const bool tutti_mpi_is_preloaded = true;

/* AddressSanitizer refuses to start behind another library, which might replace its functions. This one replaces none. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

/* What follows one of Tutti's functions. */
struct next {
	const char *pmpi_name;
	void *_Atomic pmpi, *_Atomic profiler; /* another library's MPI_ function, or else Tutti's own PMPI_ */
	_Atomic bool missing;                   /* from the host */
};

static const void *object_of(const void *symbol)
{
	Dl_info info;
	return symbol && dladdr(symbol, &info) ? info.dli_fbase : NULL;
}

RARE static void *find_pmpi(struct next *next)
{
	void *pmpi = host_function(next->pmpi_name);
	if (!pmpi) {
		fprintf(stderr, "tutti: the program calls %s, which no MPI library in it has\n", next->pmpi_name + 1);
		exit(127);
	}
	return next->pmpi = pmpi;
}

static bool is_missing(struct next *large)
{
	if (!large->pmpi && !large->missing && !(large->pmpi = host_function(large->pmpi_name))) {
		narrow_prepare();
		large->missing = true;
	}
	return large->missing;
}

RARE static void *find_profiler(struct next *next, void *own)
{
	void *mpi = host_symbol(next->pmpi_name + 1);
	return next->profiler = mpi && object_of(mpi) != object_of(host_symbol("PMPI_Comm_get_attr")) ? mpi : own;
}

#define HOST(Name) ((__typeof__(own_##Name) *)(next_##Name.pmpi ? next_##Name.pmpi : find_pmpi(&next_##Name)))
#define PROFILER(Name) \
	((__typeof__(own_##Name) *)(next_##Name.profiler ? next_##Name.profiler : find_profiler(&next_##Name, own_##Name)))

/* Declares own_Name, whose body follows, as PMPI_Name. */
#define INTERPOSE(Name, parameters) \
	static struct next next_##Name = {.pmpi_name = "PMPI_" #Name}; \
	static int own_##Name parameters; \
	int PMPI_##Name parameters __attribute__((alias("own_" #Name))); \
	static int own_##Name parameters

#define FORWARD(Name, parameters, arguments) \
	int MPI_##Name parameters { return PROFILER(Name) arguments; }

static int started(int code)
{
	if (code == 0) {
		progress_sees_looks = true;
		session_start();
		lookup_start();
	}
	return code;
}

INTERPOSE(Init, (int *argc, char ***argv)) { return started(HOST(Init)(argc, argv)); }

INTERPOSE(Init_thread, (int *argc, char ***argv, int required, int *provided))
{
	return started(HOST(Init_thread)(argc, argv, required, provided));
}

/* A profiler may find the host's function by itself, and so pass Tutti's by. */
int MPI_Init(int *argc, char ***argv) { return started(PROFILER(Init)(argc, argv)); }

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	return started(PROFILER(Init_thread)(argc, argv, required, provided));
}

static int freeing(int (*free_comm)(void *), void *comm)
{
	handle outer = being_freed;
	being_freed = session.world && comm ? handle_at(comm, 0) : 0;
	int code = free_comm(comm);
	being_freed = outer;
	return code;
}

INTERPOSE(Comm_free, (void *comm)) { return freeing(HOST(Comm_free), comm); }
INTERPOSE(Comm_disconnect, (void *comm)) { return freeing(HOST(Comm_disconnect), comm); }
FORWARD(Comm_free, (void *comm), (comm))
FORWARD(Comm_disconnect, (void *comm), (comm))

/* The calls by which a program can tell whether something has come. */
#define LOOK(Name, parameters, arguments) \
	INTERPOSE(Name, parameters) \
	{ \
		progress_settle(); \
		return HOST(Name) arguments; \
	} \
	FORWARD(Name, parameters, arguments)

LOOK(Iprobe, (int from, int tag, handle comm, int *flag, void *status), (from, tag, comm, flag, status))
LOOK(Improbe, (int from, int tag, handle comm, int *flag, void *message, void *status), (from, tag, comm, flag, message, status))
LOOK(Test, (void *request, int *flag, void *status), (request, flag, status))
LOOK(Testall, (int n, void *requests, int *flag, void *statuses), (n, requests, flag, statuses))
LOOK(Testany, (int n, void *requests, int *index, int *flag, void *status), (n, requests, index, flag, status))
LOOK(Testsome, (int n, void *requests, int *done, int *indices, void *statuses), (n, requests, done, indices, statuses))
LOOK(Request_get_status, (handle request, int *flag, void *status), (request, flag, status))
LOOK(Win_test, (handle window, int *flag), (window, flag))

static bool served(handle word, const struct request *request, int *code)
{
	struct comm *comm = lookup(handle_of(word));
	if (!comm || !serve(comm, request, code))
		return false;
	if (*code)
		host.Comm_call_errhandler(comm->handle, *code);
	return true;
}

#define REQUEST(Name, is_large, ...) &(struct request){.collective = IS_##Name, .large = is_large, __VA_ARGS__}

/* Each gets a copy of the usual path, from which the compiler strikes out what is for other collectives. */
#define DEFINE_SMALL(Name, name, kind, parameters, arguments, ...) \
	__attribute__((flatten)) static int own_##Name parameters; \
	INTERPOSE(Name, parameters) \
	{ \
		int code; \
		if (session.world && served(comm, REQUEST(Name, false, __VA_ARGS__), &code)) \
			return code; \
		return HOST(Name) arguments; \
	} \
	FORWARD(Name, parameters, arguments)

#define DEFINE_LARGE(Name, name, kind, parameters, arguments, ...) \
	INTERPOSE(Name##_c, parameters) \
	{ \
		int code; \
		if (session.world && served(comm, REQUEST(Name, true, __VA_ARGS__), &code)) \
			return code; \
		if (is_missing(&next_##Name##_c)) \
			return narrow_call(HOST(Name), REQUEST(Name, true, __VA_ARGS__), handle_of(comm)); \
		return HOST(Name##_c) arguments; \
	} \
	FORWARD(Name##_c, parameters, arguments)

COLLECTIVES(DEFINE_SMALL, int, int, handle, handle, handle)
COLLECTIVES_WITH_COUNTS(DEFINE_LARGE, int64_t, int64_t, handle, handle, handle)
