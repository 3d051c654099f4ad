/* The functions that LD_PRELOAD puts ahead of the MPI library's, to start Tutti and to serve collectives. */
#include "../shim/profile.h"
#include "../shim/progress.h"
#include "../shim/start.h"
#include "interpose.h"
#include "lookup.h"
#include "narrow.h"
#include "requests.h"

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

#define FORM(Name, in_form, is_large, ...) &(struct request){.collective = IS_##Name, .form = in_form, .large = is_large, __VA_ARGS__}
#define REQUEST(Name, is_large, ...) FORM(Name, BLOCKING, is_large, __VA_ARGS__)

/* Times a call of own_Name, which then finds that it is being timed. */
#define DEFINE_TIMED(Name, parameters, arguments, request) \
	RARE static int timed_##Name(void *site, SPREAD parameters) \
	{ \
		int64_t start = profile_enter(site); \
		int code = own_##Name arguments; \
		profile_collective(code ? NULL : lookup(handle_of(comm)), request, code, start); \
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
			return narrow_call(HOST(Name), REQUEST(Name, true, __VA_ARGS__), handle_of(comm), 0, NULL); \
		return HOST(Name##_c) arguments; \
	} \
	FORWARD(Name##_c, parameters, arguments)

/* Makes the host's call of a function with large counts, or else of the one with ints. */
#define PASS_LARGE(Name, arguments, request, info) \
	(is_missing(&next_##Name##_c) ? narrow_call(HOST(Name), request, handle_of(comm), info, place) : HOST(Name##_c) arguments)

#define IMMEDIATE_FORM(Function, parameters, arguments, request, pass) \
	TIMED_FUNCTION(Function, WITH(parameters, void *place), WITH(arguments, place), COLLECTIVE) \
	{ \
		int code; \
		if (!session.world || !requests_begin(comm, request, place, &code)) \
			code = pass; \
		if (is_timing && !code) \
			requests_observe(comm, request, place); \
		return code; \
	}

/* The host makes its own request first, which checks the arguments, and whose handle the program gets. */
#define PERSISTENT_FORM(Function, parameters, arguments, request, pass) \
	TIMED_FUNCTION(Function, WITH(parameters, handle info, void *place), WITH(arguments, info, place), MANAGEMENT) \
	{ \
		int code = pass; \
		if (!code && session.world) \
			code = requests_adopt(comm, request, place); \
		if (is_timing && !code) \
			requests_observe(comm, request, place); \
		return code; \
	}

/* Open MPI 4 has the persistent forms under another prefix. */
#define EXTENSION(Name, parameters, arguments) \
	static struct next next_x_##Name = {.pmpi_name = "PMPIX_" #Name}; \
	int PMPIX_##Name parameters __attribute__((alias("own_" #Name))); \
	int MPIX_##Name parameters { return PROFILER_IN(next_x_##Name, Name) arguments; }

#define DEFINE_SMALL_REQUESTS(Name, name, kind, parameters, arguments, ...) \
	IMMEDIATE_FORM(I##name, parameters, arguments, FORM(Name, IMMEDIATE, false, __VA_ARGS__), HOST(I##name) WITH(arguments, place)) \
	PERSISTENT_FORM(Name##_init, parameters, arguments, FORM(Name, PERSISTENT, false, __VA_ARGS__), \
	                HOST(Name##_init) WITH(arguments, info, place)) \
	EXTENSION(Name##_init, WITH(parameters, handle info, void *place), WITH(arguments, info, place))

#define DEFINE_LARGE_REQUESTS(Name, name, kind, parameters, arguments, ...) \
	IMMEDIATE_FORM(I##name##_c, parameters, arguments, FORM(Name, IMMEDIATE, true, __VA_ARGS__), \
	               PASS_LARGE(I##name, WITH(arguments, place), FORM(Name, IMMEDIATE, true, __VA_ARGS__), 0)) \
	PERSISTENT_FORM(Name##_init_c, parameters, arguments, FORM(Name, PERSISTENT, true, __VA_ARGS__), \
	                PASS_LARGE(Name##_init, WITH(arguments, info, place), FORM(Name, PERSISTENT, true, __VA_ARGS__), info))

COLLECTIVES(DEFINE_SMALL, int, int, handle, handle, handle)
COLLECTIVES(DEFINE_SMALL_REQUESTS, int, int, handle, handle, handle)
COLLECTIVES_WITH_COUNTS(DEFINE_LARGE, int64_t, int64_t, handle, handle, handle)
COLLECTIVES_WITH_COUNTS(DEFINE_LARGE_REQUESTS, int64_t, int64_t, handle, handle, handle)
