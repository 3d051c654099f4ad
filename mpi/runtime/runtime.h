/* Stands between the Go runtime and the process. It is linked into the engine, after `detach` has made Go's objects
 * call the functions named for_go_ here in place of the C library's. */
#ifndef TUTTI_RUNTIME_H
#define TUTTI_RUNTIME_H

#include "../engine/engine.h"

#define MIB ((size_t)1 << 20)

/* Prepares for Go's mappings. Returns 0, or what they and the threads' stacks need, if the limits leave less. */
size_t memory_start(size_t stacks);

/* Undoes that. Go must not have started. */
void memory_end(void);

/* Reports whether the limits on address space and data leave so many bytes. */
bool memory_has(size_t bytes);

/* Starts so many threads, all or none, which wait until Go wants them. Returns 0, or an errno. */
int threads_start(int count, size_t stack);

/* Starts one more, and reports whether it could. */
bool threads_add(void);

/* Notes that the calling thread has entered, so that the process ends when only those threads are left. */
void threads_note_caller(void);

/* Reports whether the calling thread is one of them. */
bool is_own_thread(void);

#endif
