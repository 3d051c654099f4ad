/* The functions that LD_PRELOAD puts ahead of the MPI library's, to start Tutti and to serve. See timed.c for the rest. */
#include "../shim/profile.h"
#include "../shim/progress.h"
#include "../shim/start.h"
#include "interpose.h"
#include "lookup.h"
#include "narrow.h"

/* Tells the Open MPI component to stand back. */
const bool tutti_mpi_is_preloaded = true;

/* AddressSanitizer refuses to start behind another library, which might replace its functions. This one replaces none. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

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

/* Times a call of own_Name, which then finds that it is being timed. */
#define DEFINE_TIMED(Name, parameters, arguments, request) \
	RARE static int timed_##Name(void *site, SPREAD parameters) \
	{ \
		int64_t start = profile_enter(); \
		int code = own_##Name arguments; \
		profile_collective(code ? NULL : lookup(handle_of(comm)), request, code, start, site); \
		return code; \
	}

/* Each gets a copy of the usual path, from which the compiler strikes out what is for other collectives. */
#define DEFINE_SMALL(Name, name, kind, parameters, arguments, ...) \
	__attribute__((flatten)) static int own_##Name parameters; \
	DEFINE_TIMED(Name, parameters, arguments, REQUEST(Name, false, __VA_ARGS__)) \
	INTERPOSE(Name, parameters) \
	{ \
		int code; \
		if (profile_wants()) \
			return timed_##Name(__builtin_return_address(0), SPREAD arguments); \
		if (session.world && served(comm, REQUEST(Name, false, __VA_ARGS__), &code)) \
			return code; \
		return HOST(Name) arguments; \
	} \
	FORWARD(Name, parameters, arguments)

#define DEFINE_LARGE(Name, name, kind, parameters, arguments, ...) \
	static int own_##Name##_c parameters; \
	DEFINE_TIMED(Name##_c, parameters, arguments, REQUEST(Name, true, __VA_ARGS__)) \
	INTERPOSE(Name##_c, parameters) \
	{ \
		int code; \
		if (profile_wants()) \
			return timed_##Name##_c(__builtin_return_address(0), SPREAD arguments); \
		if (session.world && served(comm, REQUEST(Name, true, __VA_ARGS__), &code)) \
			return code; \
		if (is_missing(&next_##Name##_c)) \
			return narrow_call(HOST(Name), REQUEST(Name, true, __VA_ARGS__), handle_of(comm)); \
		return HOST(Name##_c) arguments; \
	} \
	FORWARD(Name##_c, parameters, arguments)

COLLECTIVES(DEFINE_SMALL, int, int, handle, handle, handle)
COLLECTIVES_WITH_COUNTS(DEFINE_LARGE, int64_t, int64_t, handle, handle, handle)
