/* The way into the engine. */
#ifndef TUTTI_GUEST_H
#define TUTTI_GUEST_H

#include "../engine/engine.h"

enum entry {
	ENTRY_BOOT, ENTRY_ADMIT,
	ENTRY_ADVANCE, ENTRY_ATTEND,
	ENTRY_SETTINGS, ENTRY_START, ENTRY_AWAIT_MEMBERS, ENTRY_CREATE, ENTRY_RUN, ENTRY_LEARN, ENTRY_ASSIST,
	ENTRY_COUNT, ENTRY_FREE, ENTRY_REQUEST, ENTRY_RECORD, ENTRY_NAME_COMM,
	ENTRY_JOB_RANK, ENTRY_ABORT, ENTRY_SHRINK, ENTRY_ALLOC, ENTRY_DEALLOC, ENTRY_PROGRESS, ENTRY_MESSAGE,
	ENTRIES
};

/* The stack of each of the engine's threads, on which a request's work runs. It counts when the engine is loaded. */
extern size_t engine_thread_stack;

/* Calls an entry point, after loading the engine if need be. */
int engine_call(enum entry entry, void *arguments);

/* The same for one that writes to sockets, with SIGPIPE kept from the program. */
int engine_call_on_sockets(enum entry entry, void *arguments);

/* Reports whether the thread has entered the engine before, and is not that of a forked child. */
bool is_admitted(void);

/* The thread's floating-point mode: rounding, flushing to zero, and traps. */
unsigned get_mode(void);
void set_mode(unsigned mode);

#if defined(__x86_64__)
enum { USUAL_MODE = 0x1f80 };
#else
enum { USUAL_MODE = 0 };
#endif

/* Between these two the thread has the mode in which the engine computes. The second takes what the first returns. */
unsigned enter_usual_mode(void);
void leave_usual_mode(unsigned before);

/* Sets the text for tutti_error, and returns code. */
int fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

#endif
