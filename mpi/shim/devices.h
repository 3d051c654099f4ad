/* Device memory is the host's to touch. Tutti calls no GPU runtime: once one is loaded, it asks Linux about addresses. */
#ifndef TUTTI_DEVICES_H
#define TUTTI_DEVICES_H

#include <stdbool.h>

/* Call it once, when the engine has been loaded. */
void devices_watch(void);

/* Reports whether this rank may have a GPU runtime loaded. It costs next to nothing. */
bool devices_possible(void);

/* Reports whether it has one. */
bool devices_present(void);

/* Reports whether it has one, or runs on a machine where it might load one. */
bool devices_expected(void);

/* Reports whether an address is not the CPU's ordinary memory, in a rank that has one. */
bool devices_hold(const void *address);

#endif
