/* Loads the engine and enters it so that the program's signal masks and its floating-point mode stay as they were.
 * ../runtime holds the Go runtime itself to a guest's manners. */
#include "guest.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const entry_names[ENTRIES] = {
	[ENTRY_ADVANCE] = "tuttiAdvance", [ENTRY_ATTEND] = "tuttiAttend",
	[ENTRY_ADMIT] = "tuttiAdmit",   [ENTRY_SETTINGS] = "tuttiSettings", [ENTRY_START] = "tuttiStart",
	[ENTRY_CREATE] = "tuttiCreate", [ENTRY_RUN] = "tuttiRun",           [ENTRY_COUNT] = "tuttiCount",
	[ENTRY_BOOT] = "tuttiBoot",     [ENTRY_LEARN] = "tuttiLearn",       [ENTRY_ASSIST] = "tuttiAssist",
	[ENTRY_FREE] = "tuttiFree",     [ENTRY_REQUEST] = "tuttiRequest",   [ENTRY_AWAIT_MEMBERS] = "tuttiAwaitMembers",
	[ENTRY_RECORD] = "tuttiRecord", [ENTRY_NAME_COMM] = "tuttiNameComm",
	[ENTRY_ABORT] = "tuttiAbort",   [ENTRY_SHRINK] = "tuttiShrink",     [ENTRY_JOB_RANK] = "tuttiJobRank",
	[ENTRY_ALLOC] = "tuttiAlloc",   [ENTRY_DEALLOC] = "tuttiDealloc",   [ENTRY_PROGRESS] = "tuttiProgress",
	[ENTRY_MESSAGE] = "tuttiMessage",
};

size_t engine_thread_stack = 8 << 20;

static void *engine;
static engine_entry *entries[ENTRIES];
static char unusable[ERROR_SIZE]; /* why, if the engine cannot be entered */
static int unusable_code = TUTTI_ERR_OTHER;
static atomic_int threads;        /* that have entered, and still exist */
static pthread_key_t thread_key;

static _Thread_local struct {
	bool known; /* to the engine */
	char error[ERROR_SIZE];
} thread;

const char *tutti_error(void) { return thread.error; }

int fail(int code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(thread.error, sizeof thread.error, format, arguments);
	va_end(arguments);
	return code;
}

/* Go's own arithmetic must not trap, and all ranks must round alike. The usual mode costs only a look. */
#if defined(__x86_64__)
enum { STICKY_FLAGS = 0x3f };
unsigned get_mode(void) { return __builtin_ia32_stmxcsr(); }
void set_mode(unsigned mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
enum { STICKY_FLAGS = 0 };
unsigned get_mode(void) { return __builtin_aarch64_get_fpcr(); }
void set_mode(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
#endif

static bool is_usual(unsigned mode) { return (mode & ~STICKY_FLAGS) == USUAL_MODE; }

unsigned enter_usual_mode(void)
{
	unsigned mode = get_mode();
	if (!is_usual(mode))
		set_mode(USUAL_MODE);
	return mode;
}

void leave_usual_mode(unsigned before)
{
	if (!is_usual(before))
		set_mode(before);
}

bool is_admitted(void) { return thread.known; }

static void introduce_thread(void)
{
	entries[ENTRY_ADMIT](&(int){++threads}, thread.error);
	pthread_setspecific(thread_key, &thread);
	thread.known = true;
}

/* Go has forgotten it too, and a later destructor of the program's may still make calls. */
static void forget_thread(void *unused)
{
	(void)unused;
	thread.known = false;
	threads--;
}

/* The child has none of the runtime's threads. */
static void in_child(void)
{
	strcpy(unusable, "tutti: the child of a fork cannot use Tutti");
	thread.known = false;
}

/* ENGINE_PATH is relative to this library's true place, so that an installation can be moved. */
static bool open_engine(void)
{
	Dl_info self;
	char here[PATH_MAX], path[PATH_MAX + sizeof ENGINE_PATH];
	if (!dladdr(entries, &self) || !realpath(self.dli_fname, here)) {
		snprintf(unusable, sizeof unusable, "tutti: cannot find its own library: %s", strerror(errno));
		return false;
	}
	*strrchr(here, '/') = '\0';
	snprintf(path, sizeof path, "%s/%s", here, ENGINE_PATH);
	engine = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	for (int i = 0; i < ENTRIES; i++) {
		if (!engine || !(entries[i] = (engine_entry *)dlsym(engine, entry_names[i]))) {
			snprintf(unusable, sizeof unusable, "tutti: cannot load the engine (%s); keep Tutti's lib directory whole, "
			         "or raise ulimit -v or -n", dlerror());
			return false;
		}
	}
	return true;
}

static void load(void)
{
	int code = open_engine() ? entries[ENTRY_BOOT](&engine_thread_stack, unusable) : TUTTI_ERR_OTHER;
	if (code != TUTTI_OK) {
		unusable_code = code;
		if (code == TUTTI_ERR_NO_MEMORY) /* nothing of it runs, and the program needs the room */
			dlclose(engine);
		return;
	}
	pthread_key_create(&thread_key, forget_thread);
	pthread_atfork(NULL, NULL, in_child);
}

/* Signals are blocked meanwhile. The runtime's own threads inherit that, and so leave them to the program's. */
RARE static bool admit_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	pthread_once(&once, load);
	if (!*unusable && !thread.known)
		introduce_thread();
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return thread.known;
}

__attribute__((noinline)) int engine_call(enum entry entry, void *arguments)
{
	unsigned mode = enter_usual_mode();
	int code = thread.known || admit_thread() ? entries[entry](arguments, thread.error) : fail(unusable_code, "%s", unusable);
	leave_usual_mode(mode);
	return code;
}

int engine_call_on_sockets(enum entry entry, void *arguments)
{
	sigset_t broken_pipe, mask;
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &mask);
	int code = engine_call(entry, arguments);
	if (!sigismember(&mask, SIGPIPE)) {
		sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
		pthread_sigmask(SIG_SETMASK, &mask, NULL);
	}
	return code;
}
